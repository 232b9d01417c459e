"""The board as bits: a byte for each column, with the bottom row in its lowest bit."""

from ..compiled import inline, portable, swap_bytes

ROWS, COLUMNS = 6, 7
BOTTOM = 0x01010101010101
BOARD = 0b111111 * BOTTOM
# Players count the rows from 1, at the bottom.
ODD_ROWS, EVEN_ROWS = 0b010101 * BOTTOM, 0b101010 * BOTTOM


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
