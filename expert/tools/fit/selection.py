"""Select `prefer` rules, and fit their weights beside the priorities that the old rules give.

Each step adds the rule that lowers a loss most, once all the weights have been fitted again. Labels
and self-play differ only in the loss. Arrays have a row for each position and a column for each
move, and scores are in the loss's own units.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from expert.tools.fit.choices import HOPELESS, Choices, Floats, Scores, softmax
from expert.tools.fit.rule_lists import Conjunction

_SHORTLIST = 8
_NEWTON_STEPS = 6
_TRIAL_STEPS = 3  # These are enough to rank the candidates on the shortlist.
_STRIDES = (1, 0.3, 0.1)  # The shares of Newton's step to try.
_RIDGE = 0.01  # Without it, the weight of a rule that is always right would have no limit.
_SECOND_WEIGHT = 4  # It must gain so many times as much as a rule must.


class Loss(Protocol):
    is_open: NDArray[np.bool_]  # The moves between which the priorities decide.
    least_gain: float  # By which a rule must lower the loss.
    least_changed: float  # The share of the positions in which a rule must matter.
    points: float  # The priority of one unit of score, if the old rules do not set it.

    def unit(self, old: Floats) -> float:
        """A first guess at the old priority that is worth one unit of score."""

    def value(self, scores: Floats) -> float: ...

    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        """How much each move's score should rise, and each move's share in the curvature."""

    def verdicts(self, scores: Floats) -> NDArray[np.bool_]:
        """What the scores say of each position. A rule matters where it changes that."""


class LabelLoss:
    """The log loss of picking a best move by softmax, as in `expert tune`."""

    least_gain = 6.0  # Chance alone gives the best of 300 features about 5.
    least_changed = 0.0
    points = 10.0

    def __init__(self, choices: Choices, old: Scores) -> None:
        self.is_open = np.isfinite(old)
        self._choices = choices
        self._closed = np.where(self.is_open, 0, -np.inf)

    def unit(self, old: Floats) -> float:
        spread = float(np.ma.masked_array(old, ~self.is_open).std(axis=1).mean()) or 1
        units = spread * np.logspace(-3, 1, 25)
        return float(min(units, key=lambda unit: self.value(old / unit)))

    def value(self, scores: Floats) -> float:
        return self._choices.loss(scores + self._closed, 1) * len(scores)

    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        is_best = self._choices.is_best
        chances = softmax(scores + self._closed, 1)
        right = (chances * is_best).sum(axis=1, keepdims=True)
        return chances * (is_best - right) / (right + HOPELESS), chances

    def verdicts(self, scores: Floats) -> NDArray[np.bool_]:
        return _best_moves(scores, self.is_open)


class ValueLoss:
    """The squared error against the moves' values, for the differences within each position.

    The last move of each stands for a draw, and has the value 0 and no amounts. So a rule also
    gains by saying how good the position is, which a search needs.
    """

    least_changed = 0.01
    points = 1000.0

    def __init__(self, values: Floats, is_open: NDArray[np.bool_]) -> None:
        self.is_open = is_open
        self._values = values
        self.least_gain = 0.0002 * self.value(np.zeros_like(values))

    def unit(self, old: Floats) -> float:
        return _spread(old, self.is_open) or 1

    def value(self, scores: Floats) -> float:
        return float((self.derivatives(scores)[0] ** 2).sum() / 2)

    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        shares = self.is_open.astype(np.float64)
        return _centred(self._values - scores, shares) * shares, shares

    def verdicts(self, scores: Floats) -> NDArray[np.bool_]:
        """Which moves are best, and whether they are better than a draw."""
        is_ahead = ~_best_moves(scores, self.is_open)[:, -1:]
        return np.hstack([_best_moves(scores[:, :-1], self.is_open[:, :-1]), is_ahead])


def _best_moves(scores: Floats, is_open: NDArray[np.bool_]) -> NDArray[np.bool_]:
    scores = np.where(is_open, scores.round(9), -np.inf)
    return np.asarray(scores == scores.max(axis=1, keepdims=True))


class Candidates(NamedTuple):
    """What rules can be made of. A rule's merit is its gain times its ease, less its cost."""

    # By position, move, candidate and weight. A second weight is for the progress of the game.
    amounts: NDArray[np.float32]
    ease: Floats
    costs: Floats
    conditions: int = 0  # So many of the first are 0 or 1, each followed by its negation.
    progress: Floats | None = None  # By position, if there are second weights.


class Period(NamedTuple):
    """The part of a game before or after some progress. A weight grows with the distance to it."""

    is_early: bool
    turn: float


class WeightedRule(NamedTuple):
    conjunction: Conjunction
    weights: list[float]  # If there are two, they are for the start and for the end of a game.
    changes: int  # The positions in which it matters.
    period: Period | None = None


class _Rule(NamedTuple):
    conjunction: Conjunction
    period: Period | None = None


class _Fit(NamedTuple):
    """The first column is the old priority. Each other one is a weight of one of the rules."""

    rules: list[_Rule | None]
    columns: Floats
    weights: Floats
    loss: float


def select_weighted(
    loss: Loss, old: Scores, candidates: Candidates, most_rules: int
) -> Iterator[list[WeightedRule]]:
    """Yield the rules after each step. `old` has the priorities that the old rules give."""
    old = _centred(np.where(loss.is_open, old, 0), loss.is_open) * loss.is_open
    unit = loss.unit(old)
    fit = _refit(loss, [None], old[..., None] / unit, np.ones(1))
    singles = [(number,) for number in range(len(candidates.costs))]
    for _ in range(most_rules if candidates.amounts.size else 0):
        merit, first, longer = _best_addition(loss, fit, candidates, singles)
        if candidates.conditions and merit > -loss.least_gain:
            narrow_merit, _, narrow = _best_addition(loss, fit, *_narrowed(candidates, first))
            if narrow_merit > merit + loss.least_gain:
                merit = narrow_merit
                longer = narrow
        if merit <= loss.least_gain:
            return
        fit = _refit(loss, longer.rules, longer.columns, longer.weights)
        rules = _in_priorities(loss, _simplified(loss, fit, candidates.progress), unit)
        if len(rules) > most_rules:  # One that was split in two took the last place.
            return
        yield [_without_lone_negation(rule, candidates.conditions) for rule in rules]


def _best_addition(
    loss: Loss, fit: _Fit, candidates: Candidates, rules: Sequence[Conjunction]
) -> tuple[float, int, _Fit]:
    """Return the best candidate's merit, its number, and the fit that includes it."""
    gains = _estimated_gains(loss, fit, candidates.amounts)
    found = []
    for number in np.argsort(candidates.costs - gains * candidates.ease)[:_SHORTLIST].tolist():
        rule = _Rule(rules[number])
        amounts = candidates.amounts[:, :, number]
        size = amounts.shape[-1]
        longer = _refit(
            loss,
            [*fit.rules, *[rule] * size],
            np.concatenate([fit.columns, amounts], axis=-1),
            np.append(fit.weights, np.zeros(size)),
            steps=_TRIAL_STEPS,
        )
        merit = (fit.loss - longer.loss) * candidates.ease[number] - candidates.costs[number]
        found.append((-np.inf if rule in fit.rules else merit, number, longer))
    # Of equal candidates, one that favours a move reads best, and then the one that came first.
    return max(found, key=lambda each: (round(each[0], 6), each[2].weights[-1] > 0, -each[1]))


def _estimated_gains(loss: Loss, fit: _Fit, amounts: NDArray[np.float32]) -> Floats:
    """For each candidate, what one step of Newton's method on all the weights promises."""
    pull, shares = loss.derivatives(fit.columns @ fit.weights)
    weighted, hessian = _curvature(fit.columns, shares)
    shares32 = shares.astype(np.float32)
    slopes = np.tensordot(pull.astype(np.float32), amounts, 2)
    sums = np.einsum("pm,pmci->pci", shares32, amounts)
    curvature = np.einsum("pm,pmci,pmcj->cij", shares32, amounts, amounts, dtype=float)
    curvature -= np.einsum("p,pci,pcj->cij", 1 / shares.sum(axis=1), sums, sums)
    # What the rules so far can express as well is no gain.
    cross = np.tensordot(weighted.astype(np.float32), amounts, ((0, 1), (0, 1)))
    curvature -= np.einsum("kci,kl,lcj->cij", cross, np.linalg.inv(hessian), cross, optimize=True)
    curvature += _RIDGE * np.eye(amounts.shape[-1])
    steps = np.linalg.solve(curvature, slopes[..., None])[..., 0]
    return np.asarray((steps * slopes).sum(axis=1) / 2)


def _narrowed(candidates: Candidates, first: int) -> tuple[Candidates, list[Conjunction]]:
    """The candidate `first` together with each condition, and the rule that each pair makes."""
    # Alone, a condition and its negation are worth the same, so either may be the one to narrow.
    firsts = [first, first ^ 1] if first < candidates.conditions else [first]
    pairs = list(product(firsts, range(candidates.conditions)))
    left, right = np.array(pairs).T
    conditions = candidates.amounts[:, :, None, : candidates.conditions]
    amounts = candidates.amounts[:, :, firsts, None] * conditions
    narrowed = Candidates(
        amounts=amounts.reshape(*amounts.shape[:2], len(pairs), -1),
        ease=candidates.ease[left] * candidates.ease[right],
        costs=candidates.costs[left] + candidates.costs[right],
    )
    return narrowed, [tuple(sorted(set(pair))) for pair in pairs]


def _refit(
    loss: Loss,
    rules: list[_Rule | None],
    columns: Floats,
    weights: Floats,
    steps: int = _NEWTON_STEPS,
) -> _Fit:
    def with_weights(weights: Floats) -> _Fit:
        value = loss.value(columns @ weights) + _RIDGE * float(weights @ weights) / 2
        return _Fit(rules, columns, weights, value)

    best = with_weights(weights)
    for _ in range(steps):
        pull, shares = loss.derivatives(columns @ best.weights)
        slopes = np.tensordot(pull, columns, 2) - _RIDGE * best.weights
        step = np.linalg.solve(_curvature(columns, shares)[1], slopes)
        if slopes @ step <= loss.least_gain / 100:
            break
        for stride in _STRIDES:
            tried = with_weights(best.weights + stride * step)
            if tried.loss < best.loss:
                break
        else:
            break
        best = tried
    return best


def _curvature(columns: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """Return the columns, centred and weighted by the shares, and the Hessian of their weights."""
    weighted = _centred(columns, shares[..., None]) * shares[..., None]
    hessian = np.tensordot(weighted, columns, ((0, 1), (0, 1)))
    return weighted, hessian + _RIDGE * np.eye(len(hessian))


def _simplified(loss: Loss, fit: _Fit, progress: Floats | None) -> _Fit:
    """Drop the second weights that gain little, and the rules that seldom matter.

    A weight that changes its sign becomes two rules, so that the sentence of each can be true.
    """
    for rule in _columns_by_rule(fit):
        if second := _columns_by_rule(fit)[rule][1:]:
            shorter = _without(loss, fit, second)
            if shorter.loss - fit.loss <= _SECOND_WEIGHT * loss.least_gain:
                fit = shorter
    while changes := _changes(loss, fit):
        columns = _columns_by_rule(fit)
        idle = min(changes, key=changes.__getitem__)
        ends = {rule: fit.weights[each].cumsum() for rule, each in columns.items()}
        if turning := [rule for rule in ends if ends[rule].min() < 0 < ends[rule].max()]:
            assert progress is not None
            fit = _split(loss, fit, turning[0], progress)
        elif changes[idle] < loss.least_changed * len(fit.columns):
            fit = _without(loss, fit, columns[idle])
        else:
            break
    return fit


def _without(loss: Loss, fit: _Fit, columns: Sequence[int]) -> _Fit:
    kept = [column for column in range(len(fit.rules)) if column not in columns]
    rules = [fit.rules[column] for column in kept]
    return _refit(loss, rules, fit.columns[..., kept], fit.weights[kept])


def _split(loss: Loss, fit: _Fit, rule: _Rule, progress: Floats) -> _Fit:
    """One rule for before the weight passes 0, and one for after, unless that gains little."""
    early, late = _columns_by_rule(fit)[rule]
    turn = round(float(-fit.weights[early] / fit.weights[late]), 2)
    rules = fit.rules.copy()
    columns = fit.columns.copy()
    for column, distance in (early, turn - progress), (late, progress - turn):
        rules[column] = rule._replace(period=Period(column == early, turn))
        columns[..., column] = fit.columns[..., early] * distance.clip(0)[:, None]
    both = _refit(loss, rules, columns, fit.weights)
    one = min((_without(loss, both, [each]) for each in (early, late)), key=lambda each: each.loss)
    return one if one.loss - both.loss <= _SECOND_WEIGHT * loss.least_gain else both


def _columns_by_rule(fit: _Fit) -> dict[_Rule, list[int]]:
    return {
        rule: [column for column, owner in enumerate(fit.rules) if owner == rule]
        for rule in filter(None, fit.rules)
    }


def _changes(loss: Loss, fit: _Fit) -> dict[_Rule, int]:
    """For each rule, in how many positions it matters."""

    def verdicts_without(columns: list[int]) -> Any:
        weights = fit.weights.copy()
        weights[columns] = 0
        return loss.verdicts(fit.columns @ weights)

    with_all = verdicts_without([])
    return {
        rule: int((verdicts_without(columns) != with_all).any(axis=1).sum())
        for rule, columns in _columns_by_rule(fit).items()
    }


def _in_priorities(loss: Loss, fit: _Fit, unit: float) -> list[WeightedRule]:
    """Put the weights in the units of the old rules. The rule that changes most comes first."""
    old_spread = unit * _spread(fit.columns[..., 0], loss.is_open)
    if old_spread and fit.weights[0] > 0:
        scale = unit / fit.weights[0]
    else:  # If there are old priorities, they should not prevail.
        spread = _spread(fit.columns @ fit.weights, loss.is_open) or 1
        scale = max(loss.points, 10 * old_spread / spread)
    changes = _changes(loss, fit)
    rules = [
        WeightedRule(
            conjunction=rule.conjunction,
            weights=(scale * fit.weights[columns].cumsum()).tolist(),
            changes=changes[rule],
            period=rule.period,
        )
        for rule, columns in _columns_by_rule(fit).items()
    ]
    return sorted(rules, key=lambda rule: -rule.changes)


def _without_lone_negation(rule: WeightedRule, conditions: int) -> WeightedRule:
    """To favour the moves that lack a feature is to disfavour those that have it."""
    first, *others = rule.conjunction
    if others or first >= conditions or first % 2 == 0:
        return rule
    return WeightedRule((first - 1,), [-weight for weight in rule.weights], rule.changes)


def _centred(values: Floats, shares: NDArray[Any]) -> Floats:
    """Less their weighted mean in each position."""
    means = (values * shares).sum(axis=1, keepdims=True) / shares.sum(axis=1, keepdims=True)
    return np.asarray(values - means)


def _spread(scores: Floats, is_open: NDArray[np.bool_]) -> float:
    return float(_centred(scores, is_open)[is_open].std())
