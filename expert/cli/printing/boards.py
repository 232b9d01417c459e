"""Draw a position in the terminal, with the priority of each move."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from expert.cli.printing.output import Piece, say
from expert.games.game import Game
from expert.games.view import BoardView, Cell

_MARK_STYLES = {"x": "bold red", "o": "bold blue", ".": "dim"}
_LINE_WIDTH = 100
_SHAPES = {
    ("solid", "square"): "\u25a0",
    ("hollow", "square"): "\u25a1",
    ("solid", "round"): "\u25cf",
    ("hollow", "round"): "\u25cb",
}
_LEGEND = (
    "tall: drawn twice   coloured: *   solid \u25a0\u25cf or hollow \u25a1\u25cb   "
    "in facts, a to f are 10 to 15"
)


def say_board(
    game: Game[Any], state: Any, chosen: Mapping[str, float] = {}, best: Collection[str] = ()
) -> int:
    """Return the number of lines."""
    lines = list(_lines(game, state, chosen, best))
    for line in lines:
        say(*line)
    return len(lines)


def _lines(
    game: Game[Any], state: Any, chosen: Mapping[str, float], best: Collection[str]
) -> Iterator[Sequence[Piece]]:
    """It shows what the player to move sees, and everything once the game is over."""

    def rated(move: str) -> tuple[str, str]:
        text = f"{chosen[move]:.3g}" if isinstance(chosen[move], float) else str(chosen[move])
        return (f"[{text}]", "bold green") if move in best else (text, "green")

    def shown(cell: Cell) -> tuple[str, str]:
        if cell.move and cell.move in chosen:
            return rated(cell.move)
        if cell.traits:
            return _piece(cell)
        return cell.content, _MARK_STYLES.get(cell.content, "bold")

    view = game.board_view(state)
    if view is None:
        text = game.draw_for(state, game.to_move(state)) if game.moves(state) else game.draw(state)
        yield from ([line] for line in text.split("\n"))
        moves = list(chosen)
        per_line = max(1, _LINE_WIDTH // (max(map(len, moves), default=0) + 10))
        for first in range(0, len(moves), per_line):
            yield [p for m in moves[first : first + per_line] for p in (f"  {m}: ", rated(m))]
        return
    yield from _grid(view, [shown(cell) for cell in view.cells])
    if view.hand:
        yield "  in hand: ", _piece(view.hand), f"  {' '.join(view.hand.traits)}"
    if view.spare is not None:
        for first in range(0, len(view.spare), 6):
            row: list[Piece] = ["  spare:   " if first == 0 else " " * 11]
            for cell in view.spare[first : first + 6]:
                value, style = rated(cell.name) if cell.name in chosen else ("", "")
                row += [_piece(cell), " ", (value.ljust(7 if value else 1), style)]
            yield row
        yield [("  " + _LEGEND, "dim")]


def _piece(cell: Cell) -> tuple[str, str]:
    height, colour, fill, shape = cell.traits
    glyph = _SHAPES[fill, shape] * (2 if height == "tall" else 1)
    coloured = colour == "coloured"
    text = f"{cell.content} {glyph}{'*' * coloured}"
    return text.ljust(5), "bold magenta" if coloured else "bold"


def _grid(view: BoardView, cells: list[tuple[str, str]]) -> Iterator[Sequence[Piece]]:
    width = max(3, *(len(text) for text, _ in cells)) + 1
    heads = (str(column + view.gravity).center(width) for column in range(view.columns))
    yield [(("     " + "".join(heads)).rstrip(), "dim")]
    for row, first in enumerate(range(0, len(cells), view.columns)):
        squares = cells[first : first + view.columns]
        padded = [(text.center(width), style) for text, style in squares]
        padded[-1] = padded[-1][0].rstrip(), padded[-1][1]
        yield [("     " if view.gravity else f"{row:>3}  ", "dim"), *padded]
