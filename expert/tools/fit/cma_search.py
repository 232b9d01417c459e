"""Search for good values with CMA-ES, which needs no gradient and bears noise."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from cmaes import CMA
from numpy.typing import NDArray

from expert.language.tunables import Tunable, Values

_FIRST_STEP = 0.2  # As a share of each range.


class CmaSearch:
    """Call `ask` for a generation of candidates, and `tell` with their losses."""

    def __init__(self, tunables: Sequence[Tunable], seed: int, pull: float = 0) -> None:
        """`pull` is a loss for moving, which keeps a value that makes no difference as it was."""
        self._tunables = tunables
        self._pull = pull
        # Half a unit beyond each bound gives every whole number an equal share of the range.
        self._low = np.array([t.low - t.is_whole / 2 for t in tunables])
        self._range = np.array([t.high - t.low + t.is_whole for t in tunables])
        self._start = (([t.value for t in tunables] - self._low) / self._range).clip(0, 1)
        # The first steps must be long enough to reach the next whole number.
        steps = np.maximum(_FIRST_STEP, [t.is_whole for t in tunables] / self._range)
        cov = np.diag((steps / _FIRST_STEP) ** 2)
        self._cma = CMA(self._start.copy(), _FIRST_STEP, seed=seed % 2**32, cov=cov)
        self._asked: list[NDArray[np.float64]] = []

    @property
    def best(self) -> Values:
        """The centre of the search. Under noise it is safer than the luckiest candidate."""
        return self._values(self._cma.mean)

    @property
    def is_finished(self) -> bool:
        return bool(self._cma.generation and self._cma.should_stop())

    def ask(self) -> list[Values]:
        self._asked = [self._cma.ask() for _ in range(self._cma.population_size)]
        return list(map(self._values, self._asked))

    def tell(self, losses: Sequence[float]) -> None:
        self._cma.tell([(x, loss + self._penalty(x)) for x, loss in zip(self._asked, losses)])

    def _penalty(self, point: NDArray[np.float64]) -> float:
        moved = _mirrored(point) - self._start
        return float(self._pull * moved @ moved)

    def _values(self, point: NDArray[np.float64]) -> Values:
        values = (self._low + _mirrored(point) * self._range).tolist()
        return {t.name: t.nearest(value) for t, value in zip(self._tunables, values)}


def _mirrored(point: NDArray[np.float64]) -> NDArray[np.float64]:
    """Back into the bounds. If it were clipped, a value that starts on a bound would stay there."""
    return np.asarray(1 - np.abs(1 - point % 2))


def neighbours(tunables: Sequence[Tunable], values: Values) -> Iterator[Values]:
    """The values with one whole number a step away, which a search of small steps may miss."""
    for each, step in product(tunables, (-1, 1)):
        if each.is_whole and each.low <= values[each.name] + step <= each.high:
            yield {**values, each.name: values[each.name] + step}
