"""The board, with the priorities as a heat map. Nothing is said by colour alone."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from nicegui import ui

from expert.games.board import BoardGame
from expert.games.game import Game
from expert.games.kinarow import KInARow
from expert.games.quarto import Quarto, traits
from expert.play.decision import Decision

_GLYPHS = {"x": "\u2715", "o": "o"}


class Board:
    """`buttons` are the legal moves, by square where a move is one."""

    def __init__(
        self,
        game: Game[Any],
        state: Any,
        decision: Decision | None,
        lit: Collection[str],
        on_click: Callable[[str, str], object],
    ) -> None:
        self.game = game
        self.decision = decision
        self.lit = lit
        self.on_click = on_click
        self.buttons: dict[str, ui.element] = {}
        if not isinstance(game, BoardGame):
            ui.label(game.draw(state)).classes("drawing")
            with ui.element("div").classes("tray"):
                for move in game.moves(state):
                    self._square(move, ".", move)
            return
        kind = "gravity" if isinstance(game, KInARow) and game.gravity else ""
        with ui.element("div").classes(f"board {kind}").style(f"--columns: {game.columns}"):
            for cell in game.cells(state):
                self._square(*cell)
        if isinstance(game, Quarto):
            self._pieces(game, state)

    def _pieces(self, game: Quarto, state: Any) -> None:
        if state.hand:
            with ui.element("div").classes("hand"):
                _piece(state.hand)
                ui.label(f"In hand: {state.hand}, {', '.join(traits(state.hand))}")
        with ui.element("div").classes("tray"):
            for piece in game.spare(state):
                self._square(piece, piece, piece if piece in game.moves(state) else None)

    def _square(self, name: str, content: str, move: str | None) -> None:
        square = ui.element("button" if move else "div").classes("square")
        said = [name]
        with square:
            ui.label(move or name).classes("name")
            if content == ".":
                said.append("empty")
            elif isinstance(self.game, Quarto):
                said.append(" ".join(traits(content)))
                _piece(content)
                if content != name:
                    ui.label(content).classes("name of-piece")
            else:
                said.append(content)
                ui.label(_GLYPHS[content]).classes(f"mark {content}")
            if self.decision and move and move in self.decision.chosen:
                said.append(_priority(square, self.decision, move))
        if name in self.lit:
            square.classes("lit")
            said.append("matched")
        square.props["data-name"], square.props["aria-label"] = name, ", ".join(said)
        if move:
            self.buttons[name] = square.on("click", partial(self.on_click, name, move))
        else:
            square.props["role"] = "img"


def _priority(square: ui.element, decision: Decision, move: str) -> str:
    """Shows the move's priority, and returns it in words.

    Heat goes by rank: on a scale, one avoided move would make all the others look alike.
    """
    value, is_best = decision.chosen[move], move in decision.best
    levels = sorted({*decision.chosen.values(), min(0, *decision.chosen.values())})
    square.style(f"--heat: {levels.index(value) / max(1, len(levels) - 1):.2f}")
    star = "\N{WHITE STAR} " if is_best else ""
    if move == decision.move:
        star = "\N{BLACK STAR} "
        square.classes("played")
    ui.label(f"{star}{value:.4g}").classes("priority")
    return f"priority {value:.4g}" + (", best" if is_best else "")


def _piece(piece: str) -> None:
    ui.element("div").classes(" ".join(["piece", *(f"is-{trait}" for trait in traits(piece))]))
