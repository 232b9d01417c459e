"""Draws a position, with the priority of each move on it."""

from collections.abc import Collection, Mapping
from typing import Any

from expert.cli.output import Piece, say
from expert.games.board import BoardGame, Cell
from expert.games.game import Game
from expert.games.kinarow import KInARow
from expert.games.quarto import Quarto, traits

_MARK_STYLES = {"x": "bold red", "o": "bold blue", ".": "dim"}
_SHAPES = {
    ("solid", "square"): "\u25a0",
    ("hollow", "square"): "\u25a1",
    ("solid", "round"): "\u25cf",
    ("hollow", "round"): "\u25cb",
}
_LEGEND = (
    "tall: drawn twice   coloured: *   solid \u25a0\u25cf or hollow \u25a1\u25cb   square or round"
)


def say_board(
    game: Game[Any], state: Any, chosen: Mapping[str, float] = {}, best: Collection[str] = ()
) -> None:
    def rated(move: str) -> tuple[str, str]:
        text = f"{chosen[move]:.3g}" if isinstance(chosen[move], float) else str(chosen[move])
        return (f"[{text}]", "bold green") if move in best else (text, "green")

    def shown(cell: Cell) -> tuple[str, str]:
        if cell.move and cell.move in chosen:
            return rated(cell.move)
        is_piece = isinstance(game, Quarto) and cell.content != "."
        return _piece(cell.content) if is_piece else (cell.content, _MARK_STYLES[cell.content])

    if not isinstance(game, BoardGame):
        say(game.draw(state))
        if chosen:
            say(*(piece for move in chosen for piece in (f"  {move}: ", rated(move))))
        return
    _say_grid(game, [shown(cell) for cell in game.cells(state)])
    if isinstance(game, Quarto):
        if state.hand:
            say("  in hand: ", _piece(state.hand), f"  {' '.join(traits(state.hand))}")
        spare = game.spare(state)
        for first in range(0, len(spare), 6):
            row: list[Piece] = ["  spare:   " if first == 0 else " " * 11]
            for piece in spare[first : first + 6]:
                value, style = rated(piece) if piece in chosen else ("", "")
                row += [_piece(piece), " ", (value.ljust(7 if value else 1), style)]
            say(*row)
        say(("  " + _LEGEND, "dim"))


def _piece(piece: str) -> tuple[str, str]:
    height, colour, fill, shape = traits(piece)
    drawn = _SHAPES[fill, shape] * (2 if height == "tall" else 1)
    coloured = colour == "coloured"
    return f"{piece} {drawn}{'*' * coloured}".ljust(5), "bold magenta" if coloured else "bold"


def _say_grid(game: BoardGame[Any], cells: list[tuple[str, str]]) -> None:
    width = max(3, *(len(text) for text, _ in cells)) + 1
    gravity = isinstance(game, KInARow) and game.gravity
    heads = (str(column + gravity).center(width) for column in range(game.columns))
    say((("     " + "".join(heads)).rstrip(), "dim"))
    for row in range(game.rows):
        squares = cells[row * game.columns : (row + 1) * game.columns]
        padded = [(text.center(width), style) for text, style in squares]
        padded[-1] = padded[-1][0].rstrip(), padded[-1][1]
        say(("     " if gravity else f"{row:>3}  ", "dim"), *padded)
