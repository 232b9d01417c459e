"""Keep the moves that are nearly the best, and draw the one to play."""

import math
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate

from expert.support.seeds import SEEDS

# A move that is more than so many temperatures behind has a chance that a float cannot add to 1.
_FARTHEST = 36
_ROUNDING = 1 + 1e-9  # In floats, 0.8 - 0.7 is more than 0.1.


def reach_of(margin: float, temperature: float) -> float:
    """How far a move may be behind the best, and still be kept."""
    reach = min(margin or math.inf, _FARTHEST * temperature) if temperature else margin
    return reach * _ROUNDING if reach % 1 else reach


def highest(priority: Mapping[str, float], reach: float = 0) -> tuple[str, ...]:
    top = max(priority.values())
    if reach:
        return tuple([move for move, value in priority.items() if top - value <= reach])
    return tuple([move for move, value in priority.items() if value == top])


def chances_of(
    moves: Sequence[str], ties: str, temperature: float, priority: Mapping[str, float]
) -> list[float]:
    """The chance that `draw` gives each of the moves."""
    if not temperature:
        is_first = ties == "first"
        return [float(n == 0) if is_first else 1 / len(moves) for n in range(len(moves))]
    top = max(priority[move] for move in moves)
    weights = [math.exp((priority[move] - top) / temperature) for move in moves]
    whole = math.fsum(weights)
    return [weight / whole for weight in weights]


def draw(
    moves: Sequence[str],
    ties: str,
    seed: Callable[[], int],
    temperature: float = 0,
    priority: Mapping[str, float] = {},
) -> str:
    """The move to play of those that were kept. The seed is computed only if it is needed."""
    if len(moves) == 1:
        return moves[0]
    if not temperature:
        return moves[0] if ties == "first" else moves[seed() % len(moves)]
    sums = list(accumulate(chances_of(moves, ties, temperature, priority)))
    return moves[bisect_right(sums, seed() / SEEDS * sums[-1], hi=len(moves) - 1)]
