"""Select `choose` rules: search for a list of conjunctions that loses little against the labels.

The first rule that matches some move decides a position. A step puts the best conjunction at the
best place in the list; a beam search over conditions finds it. Between steps, rules are taken out
and put back, so that an early broad rule can give way to better ones.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float32]
Conjunction = tuple[int, ...]  # condition 2n says that feature n holds, and 2n + 1 that it does not

_MAX_CONDITIONS = 3
_BEAM = 8
_REGRESSION_LOSS = 50.0  # This is the loss in a position that a repair makes worse.
_ROUNDS_WITHOUT_GAIN = 30


class MoveClasses(NamedTuple):
    """A position as the search sees it.

    `moves` counts the moves that have the same features and regret. `before` lists the regrets of
    the moves that are played if no new rule matches.
    """

    moves: tuple[tuple[tuple[frozenset[int], int], int], ...]
    before: tuple[int, ...]


class ListProblem:
    def __init__(
        self, positions: Sequence[MoveClasses], costs: Sequence[float], exact: bool, protect: bool
    ) -> None:
        """Build the matrices for these positions.

        With `exact`, any chance of a mistake counts. With `protect`, no position may get worse.
        `costs` are what each condition adds to a rule. A usual one adds 1.
        """
        counted = Counter(positions)
        width = max((len(position.moves) for position in counted), default=1)
        self.weights = np.array(list(counted.values()), np.float32)
        self.holds = np.zeros((len(counted), width, len(costs)), np.float32)
        self.counts = np.zeros((len(counted), width), np.float32)
        self.regrets = np.zeros_like(self.counts)
        self.exact = exact
        for row, position in enumerate(counted):
            for column, ((features, regret), count) in enumerate(position.moves):
                self.holds[row, column, [2 * feature for feature in features]] = 1
                self.counts[row, column] = count
                regresses = protect and regret > max(position.before)
                self.regrets[row, column] = _REGRESSION_LOSS * count if regresses else regret
        self.holds[..., 1::2] = 1 - self.holds[..., ::2]
        self.before = self._loss(np.array([np.mean(p.before) for p in counted], np.float32))
        # On a sample, conditions cost more, to prevent overfitting. Otherwise they break ties.
        self.unit = 0.02 if exact else 0.5 + 0.0005 * len(positions)
        self.costs = np.array(costs, np.float32) * self.unit

    def _loss(self, mean_regret: _Floats) -> _Floats:
        return mean_regret + (mean_regret > 0) if self.exact else mean_regret

    def matches(self, rule: Conjunction) -> _Floats:
        return self.counts * self.holds[..., rule].prod(axis=2)  # type: ignore[no-any-return]

    def losses(self, rules: Sequence[Conjunction]) -> tuple[_Floats, _Floats]:
        """Return each position's loss, and the weights that reach each place in the list."""
        loss = self.before.copy()
        reaching = [self.weights]
        for rule in rules:
            matched = self.matches(rule)
            count = matched.sum(axis=1)
            decides = (count > 0) & (reaching[-1] > 0)
            loss[decides] = self._loss(
                (matched * self.regrets).sum(axis=1)[decides] / count[decides]
            )
            reaching.append(reaching[-1] * ~decides)
        return loss, np.array(reaching)

    def total(self, rules: Sequence[Conjunction]) -> float:
        return float(self.losses(rules)[0] @ self.weights) + sum(map(self._cost, rules))

    def _cost(self, rule: Conjunction) -> float:
        return self.unit + float(self.costs[list(rule)].sum())

    def with_best_rule(
        self, rules: list[Conjunction], rng: Random, noise: float
    ) -> list[Conjunction] | None:
        """Return the list with the most useful new rule inserted, or None if no rule helps."""
        loss, reaching = self.losses(rules)
        # Fresh noise each time keeps the search from putting back the same rules.
        reaching = reaching * np.array([rng.lognormvariate(0, noise) for _ in loss], np.float32)
        beam: list[Conjunction] = [()]
        best_gain = 1e-4
        best = None
        for _ in range(_MAX_CONDITIONS):
            ranked: dict[Conjunction, tuple[float, float]] = {}
            for prefix in beam:
                gains, potential = self._extensions(prefix, loss, reaching)
                for condition, (gain, place) in enumerate(
                    zip(gains.max(axis=0), gains.argmax(axis=0))
                ):
                    if condition not in prefix and potential[condition] > best_gain:
                        rule = tuple(sorted((*prefix, condition)))
                        ranked[rule] = gain, potential[condition]
                        if gain > best_gain:
                            best_gain = gain
                            best = [*rules[:place], rule, *rules[place:]]
            beam = _most_promising(ranked, rng)
        return best

    def _extensions(
        self, prefix: Conjunction, loss: _Floats, reaching: _Floats
    ) -> tuple[_Floats, _Floats]:
        """For each added condition, return its gain at each place and its best possible gain."""
        matched = self.matches(prefix)
        rows = np.flatnonzero(matched.any(axis=1))
        matched = matched[rows]
        regrets = self.regrets[rows]
        loss = loss[rows, None]
        sums = (
            np.stack([matched, matched * regrets, matched * (regrets == 0)], axis=1)
            @ self.holds[rows]
        )
        count, regret, good = sums.transpose(1, 0, 2)
        gained = (loss - self._loss(regret / np.maximum(count, 1))) * (count > 0)
        price = self._cost(prefix) + self.costs
        return reaching[:, rows] @ gained - price, self.weights[rows] @ (loss * (good > 0)) - price


def _most_promising(
    ranked: dict[Conjunction, tuple[float, float]], rng: Random
) -> list[Conjunction]:
    """Pick by gain, by possible gain, and at random. Rules with equal scores count once."""
    distinct = list({score: rule for rule, score in reversed(ranked.items())}.values())
    by_gain = sorted(distinct, key=lambda rule: -ranked[rule][0])
    by_potential = sorted(distinct, key=lambda rule: -ranked[rule][1] - 0.01 * ranked[rule][0])
    sampled = rng.sample(by_potential[: 10 * _BEAM], min(_BEAM // 2, len(by_potential)))
    return list(dict.fromkeys(by_gain[:_BEAM] + by_potential[:_BEAM] + sampled))


def search_lists(problem: ListProblem, most_rules: int, seed: int) -> Iterator[list[Conjunction]]:
    """Yield the best list so far after each step, until more search stops helping."""
    rng = Random(seed)
    idle = 0
    best: list[Conjunction] = []
    rules: list[Conjunction] = []
    while idle < _ROUNDS_WITHOUT_GAIN and len(problem.weights) and len(problem.costs):
        noise = rng.choice((0, 1)) if problem.exact else 0
        while len(rules) < most_rules and (longer := problem.with_best_rule(rules, rng, noise)):
            shorter = rules
            rules = _pruned(problem, longer)
            if problem.total(rules) < problem.total(best) - 1e-3:
                best = rules
                idle = 0
            yield best
            if problem.total(rules) >= problem.total(shorter):
                break
        idle += 1 if problem.losses(best)[0].any() else 3
        start = rules if problem.total(rules) <= 1.1 * problem.total(best) + 2 else best
        dropped = rng.sample(start, min(len(start), rng.choice((1, 2, 2, 3))))
        rules = [rule for rule in start if rule not in dropped]


def _pruned(problem: ListProblem, rules: list[Conjunction]) -> list[Conjunction]:
    """Drop every rule and condition that does not improve the list."""
    total = problem.total(rules)
    for index, rule in enumerate(rules):
        shorter = [[tuple(c for c in rule if c != gone)] for gone in rule if len(rule) > 1]
        for replacement in ([], *shorter):
            simpler = [*rules[:index], *replacement, *rules[index + 1 :]]
            if problem.total(simpler) < total:
                return _pruned(problem, simpler)
    return rules
