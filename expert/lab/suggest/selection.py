"""Pick the few terms that account for the differences in value between the moves of a position."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from expert.lab.fitting.values import Floats

_LEAST_GAIN = 0.004  # The share of the differences that a second weight must account for.
_LEAST_CHANGED = 0.01  # The share of the positions in which a rule must change the move.
_POINTS = 1000  # The priority of one unit of value.


class Selection:
    """The columns are the terms, the terms times the game's progress, and the old priority."""

    def __init__(self, columns: Floats, target: Floats, sizes: Any, ease: Floats) -> None:
        """`sizes` are the numbers of rows in each position. `ease` favours readable terms."""
        self._columns, self._ease, self._count = columns, ease, len(ease)
        self._gram, self._target = columns.T @ columns, columns.T @ target
        self._least = _LEAST_GAIN * float(target @ target)
        self._has_place = np.arange(sizes.max()) < sizes[:, None]

    def terms(self, most: int) -> Iterator[tuple[int, list[float], int]]:
        """Each term, with its weights, and the number of positions in which it changes the move."""
        old, size = 2 * self._count, self._count
        chosen, unused = [old], set(range(size))
        while unused and len(chosen) < 2 * most:
            fit = self._fit(chosen)[1]
            gains = {
                n: (self._fit([*chosen, n, size + n])[1] - fit) * self._ease[n] for n in unused
            }
            term = max(gains, key=gains.__getitem__)
            if gains[term] <= self._least / 4:
                break
            unused.remove(term)
            chosen += [term, size + term]
        for column in [each for each in chosen if size <= each < old]:
            constant = [each for each in chosen if each != column]
            if self._fit(chosen)[1] - self._fit(constant)[1] <= self._least:
                chosen = constant
        while changed := self._changes(chosen):
            idle = min(changed, key=changed.__getitem__)
            if changed[idle] >= _LEAST_CHANGED * len(self._has_place):
                break
            chosen = [each for each in chosen if each not in (idle, size + idle)]
        weights = dict(zip(chosen, self._fit(chosen)[0].tolist()))
        scale = 1 / weights[old] if weights[old] > 0 else _POINTS
        if self._gram[old, old] and weights[old] <= 0:  # The old priorities should not prevail.
            scale = max(scale, 10 * np.sqrt(self._gram[old, old] * _LEAST_GAIN / self._least))
        for term in sorted(changed, key=changed.__getitem__, reverse=True):
            late = [weights[term] + weights[size + term]] if size + term in weights else []
            yield term, [scale * each for each in (weights[term], *late)], changed[term]

    def _fit(self, chosen: list[int]) -> tuple[Any, float]:
        """The weights of these columns, and how much they account for."""
        gram = self._gram[np.ix_(chosen, chosen)]
        weights = np.linalg.solve(
            gram + np.diag(1e-4 * gram.diagonal() + 1e-9), self._target[chosen]
        )
        return weights, float(weights @ self._target[chosen])

    def _changes(self, chosen: list[int]) -> dict[int, int]:
        """For each term, in how many positions the best moves are others without it."""
        parts = self._columns[:, chosen] * self._fit(chosen)[0]

        def best(left_out: int) -> Any:
            kept = [column not in (left_out, left_out + self._count) for column in chosen]
            scores = np.full(self._has_place.shape, -np.inf)
            scores[self._has_place] = parts[:, kept].sum(axis=1).round(9)
            return scores == scores.max(axis=1, keepdims=True)

        with_all = best(-1 - self._count)
        terms = (each for each in chosen if each < self._count)
        return {term: int((best(term) != with_all).any(axis=1).sum()) for term in terms}
