"""Search for `prefer` rules whose weights improve a rule base's own priorities on labels.

The loss is that of `expert tune`. Each step adds the rule and weight that lower it most, and then
fits the earlier weights again.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from expert.lab.fit.choices import HOPELESS, Choices, Scores, softmax
from expert.lab.fit.rule_lists import Conjunction

Floats = NDArray[np.float32]
_STRIDES = (0.5, 1, 2, 4)  # Multiples of Newton's step.
_SHORTLIST = 8
_LEAST_GAIN = 6.0  # Summed over the positions. Chance alone gives the best of 300 features about 5.
_REFITS = 3
_LEAST_SHARE = 0.004  # The share of the differences that a second weight must account for.
_LEAST_CHANGED = 0.01  # The share of the positions in which a rule must change the move.
_POINTS = 1000  # The priority of one unit of value.


class Weighted(NamedTuple):
    conjunction: Conjunction
    weight: float


def search_weights(
    positions: Choices,
    base: Scores,
    columns: Floats,
    costs: Sequence[float],
    conditions: int,
    most_rules: int,
) -> Iterator[list[Weighted]]:
    """Yield the rules after each step.

    `columns` is by position, move and column. The first columns are conditions, which are 0 or 1,
    and the others are numbers.
    """
    spread = float(np.ma.masked_invalid(base).std(axis=1).mean()) or 1
    temperatures = spread * np.logspace(-3, 1, 25)
    temperature = min(temperatures, key=lambda each: positions.loss(base, each))
    if not np.ptp([positions.loss(base, each) for each in temperatures]):
        temperature = 10  # The rule base has no priorities here, so any unit will do.
    prices, rules = np.array(costs), list[Weighted]()

    def column_of(conjunction: Conjunction) -> Floats:
        return columns[..., conjunction].prod(axis=2, keepdims=True)  # type: ignore[no-any-return]

    def best_step(within: Floats, prices: NDArray[np.float64]) -> tuple[float, int, float]:
        """The gain, the column and the weight that are best to add to the rules so far."""
        scores = base + sum(each.weight * column_of(each.conjunction)[..., 0] for each in rules)
        chances = softmax(scores, temperature)
        right = (chances * positions.is_best).sum(axis=1, keepdims=True)
        pull = chances * (positions.is_best - right) / (right + HOPELESS)
        slope = np.tensordot(pull.astype(np.float32), within, 2)
        means = np.einsum("pm,pmc->pc", chances, within)
        variance = np.einsum("pm,pmc,pmc->c", chances, within, within) - (means**2).sum(axis=0)
        newton = slope / (variance + 1)
        loss, found = positions.loss(scores, temperature), []
        for column in np.argsort(prices - newton * slope / 2)[:_SHORTLIST].tolist():
            for stride in _STRIDES:
                weight = float(stride * newton[column] * temperature)
                gain = loss - positions.loss(scores + weight * within[..., column], temperature)
                found.append((gain * len(scores) - prices[column], column, weight))
        return max(found)

    while len(rules) < most_rules and columns.size:
        gain, first, weight = best_step(columns, prices)
        found = Weighted((first,), weight)
        if conditions:
            narrowed = columns[..., :conditions] * columns[..., [first]]
            both, second, weight = best_step(narrowed, prices[:conditions] + prices[first])
            if both > gain + _LEAST_GAIN:
                gain, found = both, Weighted(tuple(sorted({first, second})), weight)
        if gain < _LEAST_GAIN or found.conjunction in (each.conjunction for each in rules):
            return
        rules.append(found)
        for index in list(range(len(rules))) * _REFITS:
            conjunction, weight = rules[index]
            gain, _, change = best_step(column_of(conjunction), np.zeros(1))
            rules[index] = Weighted(conjunction, weight + change if gain > 0 else weight)
        yield [_without_lone_negation(each, conditions) for each in rules]


def _without_lone_negation(rule: Weighted, conditions: int) -> Weighted:
    """To favour the moves that lack a feature is to disfavour those that have it."""
    first, *others = rule.conjunction
    is_lone = first < conditions and first % 2 and not others
    return Weighted((first - 1,), -rule.weight) if is_lone else rule


class Selection:
    """The columns are the terms, the terms times the game's progress, and the old priority."""

    def __init__(self, columns: Any, target: Any, sizes: Any, ease: Any) -> None:
        """`sizes` are the numbers of rows in each position. `ease` favours readable terms."""
        self._columns, self._ease, self._count = columns, ease, len(ease)
        self._gram, self._target = columns.T @ columns, columns.T @ target
        self._least = _LEAST_SHARE * float(target @ target)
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
            scale = max(scale, 10 * np.sqrt(self._gram[old, old] * _LEAST_SHARE / self._least))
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
