"""The board as bits: a byte for each column, with the bottom row in its lowest bit."""

import numpy as np

from ..compiled import inline, portable, swap_bytes

ROWS, COLUMNS = 6, 7
BOTTOM = 0x01010101010101
BOARD = 0b111111 * BOTTOM
# Players count the rows from 1, at the bottom.
ODD_ROWS, EVEN_ROWS = 0b010101 * BOTTOM, 0b101010 * BOTTOM
# A set of lines is one word, without the 21 upright lines. A mirror image is this many bits away.
_HALF = 24


@inline
def mirrored(squares: int) -> int:
    return swap_bytes(squares << 8)


@inline
def playable(free: int) -> int:
    return free & ~(free << 1)


@portable
def _completions(discs: int, step: int) -> int:
    before, after = discs << step & discs << 2 * step, discs >> step & discs >> 2 * step
    return before & (discs << 3 * step | discs >> step) | after & (
        discs >> 3 * step | discs << step
    )


@portable
def threats(discs: int, free: int) -> int:
    """Return the free squares that would complete a line of these discs."""
    upright = discs << 1 & discs << 2 & discs << 3
    return free & (
        upright | _completions(discs, 7) | _completions(discs, 8) | _completions(discs, 9)
    )


@inline
def line_starts(squares: int, step: int) -> int:
    pairs = squares & squares >> step
    return pairs & pairs >> 2 * step


@inline
def has_line(squares: int) -> bool:
    slanted = line_starts(squares, 7) | line_starts(squares, 9)
    return (line_starts(squares, 1) | line_starts(squares, 8) | slanted) != 0


@inline
def above(squares: int) -> int:
    """Return the squares that lie above any of these."""
    squares = squares << 1 & BOARD
    squares |= squares << 1 & BOARD
    squares |= squares << 2 & BOARD
    return squares | squares << 2 & BOARD


@inline
def safe_moves(free: int, dangers: int) -> int:
    """Return the moves after which the opponent, who threatens `dangers`, cannot win at once."""
    moves = playable(free)
    forced = moves & dangers
    if forced:
        moves = 0 if forced & (forced - 1) else forced
    return moves & ~(dangers >> 1)


def _lines() -> list[list[int]]:
    level = [[(c + n, r) for n in range(4)] for c in range(2) for r in range(ROWS)]
    rising = [[(c + n, r + n) for n in range(4)] for c in range(4) for r in range(ROWS - 3)]
    images = [[(COLUMNS - 1 - c, r) for c, r in line] for line in level + rising]
    return [[8 * c + r for c, r in line] for line in level + rising + images]


THROUGH = np.array(
    [sum(1 << n for n, line in enumerate(_lines()) if square in line) for square in range(64)],
    np.int64,
)
ALL_LINES = (1 << 2 * _HALF) - 1


@inline
def mirrored_lines(lines: int) -> int:
    return (lines >> _HALF | lines << _HALF) & ALL_LINES
