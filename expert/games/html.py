"""Draw a position as HTML, with the priority of each move."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from expert.games.game import Game
from expert.games.view import Cell
from expert.support.html import Markup, tag

# Notebooks drop style sheets, and may be light or dark.
_CELL = "min-width: 2.4em; height: 2.4em; padding: 2px; text-align: center; border: 1px solid gray"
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

    def cell(each: Cell) -> Markup:
        parts = [] if each.content == "." else [tag("div", tag("b", each.content))]
        parts += (
            tag("div", tag("small", " ".join(each.traits[n : n + 2])))
            for n in (0, 2)
            if each.traits
        )
        parts += [rating(each.move)] if each.move and each.move in chosen else []
        style = f"{_CELL}; {_BEST}" if each.move in best else _CELL
        return tag("td", *parts, style=style, title=each.move or each.name)

    def grid(cells: Sequence[Cell], columns: int, heads: Sequence[int] = ()) -> Markup:
        rows = (
            [tag("tr", *(tag("th", n, style="text-align: center") for n in heads))] if heads else []
        )
        rows += (
            tag("tr", *map(cell, cells[n : n + columns])) for n in range(0, len(cells), columns)
        )
        return tag("table", *rows, style="border-collapse: collapse; margin: 0 0 1em")

    if (view := game.board_view(state)) is None:
        moves = sorted(chosen, key=lambda move: move not in best)[:_MOST_MOVES]
        rated = (tag("span", f"{move}: ", rating(move), " \u2003") for move in moves)
        return tag("div", tag("pre", game.draw_for(state, game.to_move(state))), tag("p", *rated))
    parts = [grid(view.cells, view.columns, range(1, view.columns + 1) if view.gravity else ())]
    if view.hand:
        parts += tag("p", "In hand"), grid([view.hand], 1)
    elif view.spare:
        parts += tag("p", "To give"), grid(view.spare, 8)
    return tag("div", *parts)
