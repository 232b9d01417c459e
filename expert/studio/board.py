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
        chosen = self.decision.chosen if self.decision else {}
        is_piece = content != "." and isinstance(self.game, Quarto)
        said = [name, " ".join(traits(content)) if is_piece else content.replace(".", "empty")]
        button = ui.element("button" if move else "div").classes("square")
        button.props["data-name"] = name
        with button:
            ui.label(
                move or (f"{name} {content}" if is_piece and content != name else name)
            ).classes("name")
            if is_piece:
                _piece(content)
            elif content != ".":
                ui.label(_GLYPHS[content]).classes(f"mark {content}")
            if self.decision and move and move in chosen:
                low, high = min(0, *chosen.values()), max(chosen.values())
                button.style(f"--heat: {(chosen[move] - low) / (high - low or 1):.2f}")
                star = (
                    "\u2605"
                    if move == self.decision.move
                    else "\u2606" * (move in self.decision.best)
                )
                ui.label(f"{star} {chosen[move]:.4g}").classes("priority")
                button.classes(add="played" if move == self.decision.move else "")
                said += [f"priority {chosen[move]:.4g}", "best" * (move in self.decision.best)]
        button.classes(add="lit" if name in self.lit else "")
        button.props["aria-label"] = ", ".join(
            filter(None, [*said, "matched" * (name in self.lit)])
        )
        if move:
            self.buttons[name] = button.on("click", partial(self.on_click, name, move))
        else:
            button.props["role"] = "img"


def _piece(piece: str) -> None:
    ui.element("div").classes(" ".join(["piece", *(f"is-{trait}" for trait in traits(piece))]))
