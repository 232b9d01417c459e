"""Draw a position as HTML, with the priority of each move."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from expert.games.game import Game
from expert.games.view import Cell
from expert.support.html import Markup, tag

# Notebooks drop style sheets, and may be light or dark.
_CELL = "padding: 2px; text-align: center; border: 1px solid gray"
_MARK_SIZE = "width: 2.4em; height: 2.4em"
_PIECE_SIZE = "width: 6.5em; height: 4.5em"
_BEST = "background-color: #117733; color: white"
_MOST_MOVES = 100


def board_html(
    game: Game[Any], state: Any, chosen: Mapping[str, float], best: Collection[str]
) -> Markup:
    """It shows what the player to move sees."""

    def rating(move: str) -> Markup:
        value = chosen[move]
        text = f"{value:.3g}" if isinstance(value, float) else str(value)
        return tag("small", f"[{text}]" if move in best else text)

    if (view := game.board_view(state)) is None:
        moves = sorted(chosen, key=lambda move: move not in best)[:_MOST_MOVES]
        rated = (tag("span", f"{move}: ", rating(move), " \u2003") for move in moves)
        return tag("div", tag("pre", game.draw_for(state, game.to_move(state))), tag("p", *rated))
    style = f"{_CELL}; {_MARK_SIZE if view.spare is None else _PIECE_SIZE}"

    def cell(each: Cell) -> Markup:
        parts = [] if each.content == "." else [tag("div", tag("b", each.content))]
        parts += [tag("div", tag("small", " ".join(each.traits)))] if each.traits else []
        parts += [rating(each.move)] if each.move and each.move in chosen else []
        own_style = f"{style}; {_BEST}" if each.move in best else style
        return tag("td", *parts, style=own_style, title=each.move or each.name)

    def grid(cells: Sequence[Cell], columns: int, is_numbered: bool = False) -> Markup:
        numbers = (tag("th", n + 1, style="text-align: center") for n in range(columns))
        rows = [tag("tr", *numbers)] if is_numbered else []
        for first in range(0, len(cells), columns):
            rows.append(tag("tr", *map(cell, cells[first : first + columns])))
        return tag("table", *rows, style="border-collapse: collapse; margin: 0 0 1em")

    parts = [grid(view.cells, view.columns, view.gravity)]
    if view.hand:
        parts += tag("p", "In hand"), grid([view.hand], 1)
    elif view.spare:
        parts += tag("p", "To give"), grid(view.spare, 8)
    return tag("div", *parts)
