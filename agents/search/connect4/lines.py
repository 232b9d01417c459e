"""Sets of lines as bits. The 21 upright lines are left out, so that a set fits one word.

A line's mirror image is 24 bits away from it.
"""

import numpy as np

from ..compiled import inline
from .board import COLUMNS, ROWS

_HALF = 24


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
