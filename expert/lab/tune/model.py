"""Predict the priorities for any values from a few runs, if they are linear in the globals.

That is so for the usual `(prefer ?move (* ?count ?*weight*))`. A fit then needs no more runs.
"""

from collections.abc import Callable, Sequence
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from expert.lab.tune.labels import Labelled, Priorities
from expert.language.directives.tunables import Tunable, Values
from expert.language.program import Program

Scores = NDArray[np.float64]  # A row for each position. A move that cannot be played has -inf.
Run = Callable[[Values], Sequence[Priorities]]
_MOST_MISPREDICTED = 0.02
_HOPELESS = 0.02  # This much probability is given free, so that no one position dominates.


def softmax(scores: Scores, temperature: float) -> Scores:
    top = scores.max(axis=1, keepdims=True)
    weights = np.exp((scores - np.where(np.isfinite(top), top, 0)) / temperature)
    return weights / np.maximum(weights.sum(axis=1, keepdims=True), 1)  # type: ignore[no-any-return]


def log_loss(chance_of_best: NDArray[Any]) -> NDArray[Any]:
    return -np.log(chance_of_best + _HOPELESS)  # type: ignore[no-any-return]


class Positions:
    def __init__(self, labelled: Sequence[Labelled], moves: Sequence[Sequence[str]]) -> None:
        self.moves = moves
        self.is_best = np.zeros((len(moves), max(map(len, moves))), bool)
        for row, (each, own) in enumerate(zip(labelled, moves)):
            self.is_best[row, : len(own)] = [move in each.best for move in own]

    def scores(self, run: Sequence[Priorities], rules: set[str] | None = None) -> Scores:
        """The total priority of each move, or the part of it that these rules give."""
        scores = np.full(self.is_best.shape, -np.inf)
        for row, (moves, priorities) in enumerate(zip(self.moves, run)):
            for column, move in enumerate(moves):
                if (parts := priorities.get(move)) is not None:
                    scores[row, column] = sum(
                        amount for rule, amount in parts.items() if rules is None or rule in rules
                    )
        return scores

    def loss(self, scores: Scores, temperature: float) -> float:
        """The log loss of picking moves by softmax. Unlike a count of mistakes, it is smooth."""
        return float(log_loss((softmax(scores, temperature) * self.is_best).sum(axis=1)).mean())

    def accuracy(self, scores: Scores) -> float:
        kept = scores == scores.max(axis=1, keepdims=True)
        return float(((kept & self.is_best).sum(axis=1) / kept.sum(axis=1)).mean())


def linear_model(
    program: Program, tunables: Sequence[Tunable], positions: Positions, run: Run
) -> Callable[[Values], Scores] | None:
    """Return None if a trial with random values shows that the priorities are not linear."""
    start = {each.name: each.value for each in tunables}
    first = run(start)
    base, slopes = positions.scores(first), {}
    with np.errstate(invalid="ignore"):
        for group in _separable(program, tunables):
            far = {t.name: max(t.low, t.high, key=lambda end: abs(end - t.value)) for t, _ in group}
            moved = run({**start, **far})
            for each, rules in group:
                change = positions.scores(moved, rules) - positions.scores(first, rules)
                slopes[each.name] = np.nan_to_num(change, posinf=0, neginf=0) / (
                    far[each.name] - each.value
                )
    stacked = np.stack([slopes[name] for name in start], axis=-1)

    def predict(values: Values) -> Scores:
        return base + stacked @ np.array([values[name] - start[name] for name in start])  # type: ignore[no-any-return]

    rng = Random(0)
    trial = {each.name: each.nearest(rng.uniform(each.low, each.high)) for each in tunables}
    is_right = np.isclose(predict(trial), positions.scores(run(trial))).all(axis=1)
    return predict if is_right.mean() >= 1 - _MOST_MISPREDICTED else None


_Group = list[tuple[Tunable, set[str] | None]]


def _separable(program: Program, tunables: Sequence[Tunable]) -> list[_Group]:
    """Globals that no rule shares can be moved in one run, since each vote names its rule."""
    words = {
        rule: {node.text for each in program.reach(rule) for node in each.node.walk()}
        for rule in program.rules
    }
    groups: list[_Group] = []
    for tunable in tunables:
        users = [rule for rule, own in words.items() if f"?*{tunable.name}*" in own]
        names = {rule.name for rule in users}
        if not users or any(rule.asserts or "prefer" not in words[rule] for rule in users):
            groups.append([(tunable, None)])  # It may reach the priorities through any rule.
            continue
        fits = (g for g in groups if all(other and other.isdisjoint(names) for _, other in g))
        if group := next(fits, None):
            group.append((tunable, names))
        else:
            groups.append([(tunable, names)])
    return groups
