"""Settle a position without search, by the parity rules of Allis's thesis.

The follower answers each move in the same column, and so gets every second square (claimeven).
Columns with an odd number of free squares are paired, and a first move in one is answered in the
other (baseinverse). If the squares left to the mover hold no line, the mover cannot win.
"""

from ..compiled import count_bits, inline, lowest_bit
from .board import EVEN_ROWS, ODD_ROWS, above, has_line, playable


@inline
def _has_line_despite_pairing(squares: int, paired: int) -> bool:
    if not has_line(squares):
        return False
    if count_bits(paired) != 2:
        return True
    one = paired & -paired
    return has_line(squares & ~one) or has_line(squares & ~(paired ^ one))


@inline
def upper_bound(mover: int, follower: int, free: int, follower_threats: int) -> int:
    """Return the most that the mover can get: 1 if the rules say nothing, or else 0 or -1."""
    moves = playable(free)
    waiting = follower_threats & ~moves
    if count_bits(free) & 1 == 0:
        claimed = free & EVEN_ROWS & ~moves
        left = free & ~claimed & ~above(waiting & claimed)
        if _has_line_despite_pairing(mover | left, moves & EVEN_ROWS):
            return 1
        return -1 if has_line(follower | claimed) else 0

    # The follower began the game, and needs a threat on an odd row. In that column it takes the
    # odd rows, and the mover must in the end play under the threat.
    odd_threats = waiting & ODD_ROWS
    while odd_threats:
        column = 255 << (lowest_bit(odd_threats) & 56)
        odd_threats &= ~column
        rows = EVEN_ROWS & ~column | ODD_ROWS & column
        claimed = free & rows & ~moves
        left = free & ~claimed & ~above(waiting & claimed)
        if not _has_line_despite_pairing(mover | left, moves & rows):
            return -1
    return int(has_line(mover | free))
