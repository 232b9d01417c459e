"""A position as plain data, for the terminal and the studio to draw."""

from collections.abc import Sequence
from typing import NamedTuple


class Cell(NamedTuple):
    """A square of the board, or a piece beside the board."""

    name: str
    content: str  # The mark or piece as the position's notation writes it, or "." if empty.
    move: str | None  # The legal move that picks this cell, if there is one.
    traits: tuple[str, ...] = ()  # A Quarto piece is drawn from its traits, and a mark has none.


class BoardView(NamedTuple):
    """A grid of cells in row order, and any pieces that are not on it yet."""

    columns: int
    cells: Sequence[Cell]
    gravity: bool = False  # Moves name columns, counted from 1, rather than squares.
    hand: Cell | None = None  # The piece that must be placed now.
    spare: Sequence[Cell] | None = None  # The unused pieces, or None in a game played with marks.
    winning: Sequence[str] = ()  # The names of the cells in the lines that won the game.
