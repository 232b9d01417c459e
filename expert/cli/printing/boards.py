"""Draw a picture of a position in the terminal."""

from collections.abc import Iterator, Mapping, Sequence
from textwrap import wrap
from typing import Any

from expert.cli.printing.output import Piece, print_line
from expert.explain.explanation import Explanation
from expert.games.game import Game
from expert.games.picture import Picture, Square, picture_of

_OWNER_STYLES = {0: "bold red", 1: "bold blue"}
_LINE_WIDTH = 100
_MOST_LINES_OF_MOVES = 4  # Beside a board. The best moves are always among them.


def print_board(
    game: Game[Any],
    state: Any,
    explanation: Explanation | None = None,
    last: tuple[Any, str] | None = None,
) -> int:
    """Show what the player to move sees, or all once the game is over. Return the lines used."""
    if explanation:
        picture = picture_of(game, state, explanation.notes, explanation.best, last)
    else:
        picture = picture_of(game, state, last=last)
    lines = [*_board(picture), *_listed(picture, explanation.chosen if explanation else {})]
    for line in lines:
        print_line(*line)
    return len(lines)


def _note(text: str, is_best: bool) -> tuple[str, str]:
    return (f"[{text}]", "bold green") if is_best else (text, "green")


def _piece(square: Square) -> tuple[str, str]:
    cell = square.cell
    if cell.content == ".":
        return ".", "dim"
    text = f"{cell.content} {cell.glyph}".ljust(5) if cell.glyph else cell.content
    style = _OWNER_STYLES.get(-1 if cell.owner is None else cell.owner, "bold")
    return (f"({text.strip()})", style) if square.is_last else (text, style)


def _shown(square: Square) -> tuple[str, str]:
    if not square.note:
        return _piece(square)
    text, style = _note(square.note, square.is_best)
    return (text if square.cell.content == "." else f"{square.cell.content}:{text}"), style


def _board(picture: Picture) -> Iterator[Sequence[Piece]]:
    if not picture.rows:
        yield from ([line] for line in picture.text.split("\n"))
        return
    rows = [list(map(_shown, row)) for row in picture.rows]
    width = max(3, *(len(text) for row in rows for text, _ in row)) + 1
    yield [(("     " + "".join(n.center(width) for n in picture.column_names)).rstrip(), "dim")]
    for name, row in zip(picture.row_names, rows):
        padded = [(text.center(width), style) for text, style in row]
        padded[-1] = padded[-1][0].rstrip(), padded[-1][1]
        yield [(f"{name:>3}  ", "dim"), *padded]
    if hand := picture.hand:
        yield "  in hand: ", _piece(hand), f"  {' '.join(hand.cell.traits)}"
    spare = picture.spare or ()
    for first in range(0, len(spare), 6):
        line: list[Piece] = ["  spare:   " if first == 0 else " " * 11]
        for each in spare[first : first + 6]:
            text, style = _note(each.note, each.is_best) if each.note else ("", "")
            line += [_piece(each), " ", (text.ljust(7 if text else 1), style)]
        yield line
    has_last = any(
        each.is_last and each.cell.content != "." for row in picture.rows for each in row
    )
    parts = [picture.caption, *picture.legend, "( ): just changed" if has_last else ""]
    text = "   ".join(filter(None, parts))
    yield from (
        [(each, "dim")]
        for each in wrap(text, _LINE_WIDTH, initial_indent="  ", subsequent_indent="  ")
    )


def _listed(picture: Picture, chosen: Mapping[str, float]) -> Iterator[Sequence[Piece]]:
    moves = [each for each in picture.listed if each.note]
    per_line = max(1, _LINE_WIDTH // (max((len(each.name) for each in moves), default=0) + 10))
    if picture.rows:
        moves.sort(key=lambda each: -chosen[each.move])
        del moves[per_line * _MOST_LINES_OF_MOVES :]
    for first in range(0, len(moves), per_line):
        some = moves[first : first + per_line]
        yield [
            piece for each in some for piece in (f"  {each.name}: ", _note(each.note, each.is_best))
        ]
