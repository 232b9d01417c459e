"""Search for `prefer` rules whose weights improve a rule base's own priorities on labels.

The loss is that of `expert tune`. Each step adds the rule and weight that lower it most, and then
fits the earlier weights again.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from expert.lab.fitting.choices import HOPELESS, Positions, Scores, softmax
from expert.lab.suggest.rule_lists import Conjunction

Floats = NDArray[np.float32]
_STRIDES = (0.5, 1, 2, 4)  # Multiples of Newton's step.
_SHORTLIST = 8
_LEAST_GAIN = 6.0  # Summed over the positions. Chance alone gives the best of 300 features about 5.
_REFITS = 3


class Weighted(NamedTuple):
    conjunction: Conjunction
    weight: float


def search_weights(
    positions: Positions,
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
