"""Guess which move has the shortest proof."""

from pathlib import Path

import numpy as np

from ..compiled import count_bits, inline
from .board import EVEN_ROWS, ODD_ROWS, THROUGH, above, playable, safe_moves

# `connect4_ordering` fits these. The file has a row for each feature, and a column for each task.
WEIGHTS_FILE = Path(__file__).with_name("ordering.tsv")
_WEIGHTS = np.loadtxt(WEIGHTS_FILE, np.int64, encoding="utf-8")


@inline
def task_of(need: int, free: int) -> int:
    """Number the second and the first player in need of a draw, and then those in need of a win."""
    return 2 * need + (count_bits(free) & 1)


@inline
def features_of(
    square: int,
    mine: int,
    free: int,
    lines: tuple[int, int, int, int],
    threats: tuple[int, int, int],
) -> tuple[int, ...]:
    """Describe the move to `square`, which leaves the squares `free`."""
    my_lines, their_lines, ones, twos = lines
    old, now, dangers = threats
    own, other, higher = my_lines & THROUGH[square], their_lines & THROUGH[square], square + 1
    began, moves, new = count_bits(free) & 1, playable(free), now & ~old
    rows = ODD_ROWS if began else EVEN_ROWS
    lasting = new & ~moves & ~(dangers << 1)
    return (
        count_bits(own),  # My open lines through the square
        count_bits(own & ones),  # Those of them that have a disc
        count_bits(own & twos),  # Those that have two
        count_bits(other),  # Their open lines through the square
        count_bits(other & ones),  # Those of them that have a disc
        count_bits(other & twos),  # Those that have two
        count_bits(my_lines & THROUGH[higher] & twos),  # Mine with two, through the square above
        count_bits(their_lines & THROUGH[higher] & ones),  # Theirs with one, through that
        count_bits(lasting & rows),  # New threats on my rows, odd for the first player
        count_bits(lasting & ~rows),  # New threats on the other rows
        count_bits(lasting & rows & ~above(dangers | old)),  # Mine, with no threat below
        count_bits(new & moves),  # New threats that must be blocked at once
        count_bits(old & moves),  # Old threats that the move lets them block
        count_bits(safe_moves(free, now)),  # Their safe replies
        square & 1,  # The square is on an even row
        abs((square >> 3) - 3),  # Its distance from the middle column
        mine << 1 >> square & 1,  # It is on top of my own disc
        old >> 2 >> square & 1,  # It is two below a threat of mine
        count_bits(new & (now << 1 | old >> 1)),  # New threats next to one in their column
    )


@inline
def promise(task: int, features: tuple[int, ...]) -> int:
    score = 0
    for number in range(len(features)):
        score += _WEIGHTS[number, task] * features[number]
    return score
