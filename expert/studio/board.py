"""The board, with the priorities as a heat map. Nothing is said by colour alone."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

from nicegui import ui

from expert.games.game import Game
from expert.games.view import Cell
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
        self.decision = decision
        self.lit = lit
        self.on_click = on_click
        self.buttons: dict[str, ui.element] = {}
        view = game.board_view(state)
        if view is None:
            ui.label(game.draw(state)).classes("drawing")
            self._tray([Cell(move, ".", move) for move in game.moves(state)])
            return
        kind = "gravity" if view.gravity else ""
        with ui.element("div").classes(f"board {kind}").style(f"--columns: {view.columns}"):
            for cell in view.cells:
                self._square(cell)
        if view.hand:
            with ui.element("div").classes("hand"):
                _piece(view.hand.traits)
                ui.label(f"In hand: {view.hand.content}, {', '.join(view.hand.traits)}")
        if view.spare is not None:
            self._tray(view.spare)

    def _tray(self, cells: Sequence[Cell]) -> None:
        with ui.element("div").classes("tray"):
            for cell in cells:
                self._square(cell)

    def _square(self, cell: Cell) -> None:
        name, content, move, traits = cell
        square = ui.element("button" if move else "div").classes("square")
        said = [name]
        with square:
            ui.label(move or name).classes("name")
            if content == ".":
                said.append("empty")
            elif traits:
                said.append(" ".join(traits))
                _piece(traits)
                if content != name:
                    ui.label(content).classes("name of-piece")
            else:
                said.append(content)
                kind = content if content in _GLYPHS else ""
                ui.label(_GLYPHS.get(content, content)).classes(f"mark {kind}")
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


def _piece(traits: Sequence[str]) -> None:
    ui.element("div").classes(" ".join(["piece", *(f"is-{trait}" for trait in traits)]))
