"""Search for `prefer` rules: conjunctions whose weights improve a rule base's own priorities.

The loss is that of `expert tune`. Each step adds the conjunction and weight that lower it most,
and then fits the earlier weights again.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from expert.lab.suggest.search import Conjunction
from expert.lab.tune.model import Positions, Scores, log_loss, softmax

Floats = NDArray[np.float32]
_STEPS = np.array([0.1, 0.25, 0.5, 1, 2, 3, 5])  # Changes of a weight, in units of temperature.
_LEAST_GAIN = 6.0  # Summed over the positions. Chance alone gives the best of 300 features about 5.
_REFITS = 3


class Weighted(NamedTuple):
    conjunction: Conjunction
    weight: float


def search_weights(
    positions: Positions, base: Scores, holds: Floats, costs: Sequence[float], most_rules: int
) -> Iterator[list[Weighted]]:
    """Yield the rules after each step. `holds` is by position, move and condition."""
    spread = float(np.ma.masked_invalid(base).std(axis=1).mean()) or 1
    temperatures = spread * np.logspace(-3, 1, 25)
    temperature = min(temperatures, key=lambda each: positions.loss(base, each))
    if not np.ptp([positions.loss(base, each) for each in temperatures]):
        temperature = 10  # The rule base has no priorities here, so any unit will do.
    prices = np.repeat(np.array(costs), 2)
    rules: list[Weighted] = []

    def best_step(within: Floats) -> tuple[float, int, float]:
        """The gain, the condition and the weight that are best to add to the rules so far."""
        scores = base + sum(r.weight * holds[..., r.conjunction].prod(axis=2) for r in rules)
        chances = softmax(scores, temperature).astype(np.float32)
        right = (chances * positions.is_best).sum(axis=1, keepdims=True)
        moved, moved_right = np.einsum(
            "kpm,pmc->kpc", [chances, chances * positions.is_best], within
        )
        steps = np.concatenate([_STEPS, -_STEPS])
        gains = np.array(
            [
                log_loss(right).sum() - log_loss((right + e * moved_right) / (1 + e * moved)).sum(0)
                for e in np.expm1(steps)
            ]
        ) - (prices if within.shape[2] > 1 else 0)
        step, condition = np.unravel_index(gains.argmax(), gains.shape)
        return gains[step, condition], int(condition), float(steps[step] * temperature)

    while len(rules) < most_rules and holds.size:
        gain, first, weight = best_step(holds)
        found = Weighted((first,), weight)
        both, second, weight = best_step(holds * holds[..., [first]])
        if both > gain + _LEAST_GAIN:
            gain, found = both, Weighted(tuple(sorted({first, second})), weight)
        if gain < _LEAST_GAIN or found.conjunction in (each.conjunction for each in rules):
            return
        rules.append(found)
        for index in list(range(len(rules))) * _REFITS:
            conjunction, weight = rules[index]
            gain, _, change = best_step(holds[..., conjunction].prod(axis=2, keepdims=True))
            rules[index] = Weighted(conjunction, weight + change if gain > 0 else weight)
        yield list(map(_without_lone_negation, rules))


def _without_lone_negation(rule: Weighted) -> Weighted:
    """To favour the moves that lack a feature is to disfavour those that have it."""
    first, *others = rule.conjunction
    return Weighted((first - 1,), -rule.weight) if first % 2 and not others else rule
