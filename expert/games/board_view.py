"""The layout of a game's board in one position, from which a picture is made."""

from collections.abc import Sequence
from typing import NamedTuple


class Cell(NamedTuple):
    """A square of the board, or a piece beside the board."""

    name: str
    content: str  # The mark or piece as the position's notation writes it, or "." if empty.
    move: str | None  # The legal move that picks this cell, if there is one.
    traits: tuple[str, ...] = ()  # A Quarto piece is drawn from its traits, and a mark has none.
    owner: int | None = None  # Its side, counted from the one that begins.
    words: str = ""  # What stands there, for a screen reader.
    glyph: str = ""  # A drawing of its traits in text.


class Slide(NamedTuple):
    """The only move from one square to another."""

    move: str
    source: str
    target: str


class BoardView(NamedTuple):
    """A grid of cells in row order, and any pieces that are not on it yet."""

    columns: int
    cells: Sequence[Cell]
    gravity: bool = False  # Moves name columns, counted from 1, rather than squares.
    hand: Cell | None = None  # The piece that must be placed now.
    spare: Sequence[Cell] | None = None  # The unused pieces, or None in a game played with marks.
    winning: Sequence[str] = ()  # The names of the cells in the lines that won the game.
    row_names: Sequence[str] = ()  # By default, rows and columns are counted from 0.
    column_names: Sequence[str] = ()
    slides: Sequence[Slide] = ()
    legend: Sequence[str] = ()
