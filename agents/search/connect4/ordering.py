"""Guess which move has the shortest proof."""

import numpy as np

from ..compiled import count_bits, inline
from .board import EVEN_ROWS, ODD_ROWS, THROUGH, above, playable, safe_moves

# A row for each feature. The columns are for the second and the first player in need of a draw,
# and then of a win. They were fitted to the sizes of the proofs in 14,000 positions.
_WEIGHTS = np.array(
    [
        [15, 11, 11, 11],  # My open lines through the square
        [30, 34, 24, 30],  # Those of them that have a disc
        [-11, 14, 16, -6],  # Those that have two
        [15, 3, 12, 7],  # Their open lines through the square
        [30, 25, 25, 26],  # Those of them that have a disc
        [10, 27, -15, 21],  # Those that have two
        [-33, -18, -6, -15],  # My lines with two discs, through the square above
        [19, 11, 13, 23],  # Their lines with a disc, through the square above
        [
            40,
            65,
            53,
            24,
        ],  # New threats on my rows: odd for the first player, and even for the second
        [10, -2, -11, 31],  # New threats on the other rows
        [44, 54, 52, 26],  # New threats on my rows with no threat under them
        [49, 53, 47, 69],  # New threats that must be blocked at once
        [-48, -58, -57, -81],  # Old threats that the move lets them block
        [-38, -37, -26, -38],  # Their safe replies
        [-12, -19, 29, -8],  # The square is on an even row
        [19, 13, -1, 19],  # Its distance from the middle column
        [25, 24, 46, 17],  # It is on top of my own disc
        [7, 25, 16, 22],  # It is two below a threat of mine
        [15, 24, 39, 20],  # New threats next to another in the same column
    ],
    np.int64,
)


@inline
def promise(
    square: int,
    need: int,
    mine: int,
    free: int,
    lines: tuple[int, int, int, int],
    threats: tuple[int, int, int],
) -> int:
    """Score the move to `square`, which leaves the squares `free`."""
    my_lines, their_lines, ones, twos = lines
    old, now, dangers = threats
    own, other, higher = my_lines & THROUGH[square], their_lines & THROUGH[square], square + 1
    began, moves, new = count_bits(free) & 1, playable(free), now & ~old
    rows = ODD_ROWS if began else EVEN_ROWS
    lasting = new & ~moves & ~(dangers << 1)
    features = (
        count_bits(own),
        count_bits(own & ones),
        count_bits(own & twos),
        count_bits(other),
        count_bits(other & ones),
        count_bits(other & twos),
        count_bits(my_lines & THROUGH[higher] & twos),
        count_bits(their_lines & THROUGH[higher] & ones),
        count_bits(lasting & rows),
        count_bits(lasting & ~rows),
        count_bits(lasting & rows & ~above(dangers | old)),
        count_bits(new & moves),
        count_bits(old & moves),
        count_bits(safe_moves(free, now)),
        square & 1,
        abs((square >> 3) - 3),
        mine << 1 >> square & 1,
        old >> 2 >> square & 1,
        count_bits(new & (now << 1 | old >> 1)),
    )
    score = 0
    for number in range(len(features)):
        score += _WEIGHTS[number, 2 * need + began] * features[number]
    return score
