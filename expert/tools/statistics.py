"""Ratings, intervals and the sequential test."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

Z_95 = 1.959964
_ELO_PER_UNIT = 400 / math.log(10)
_SPRT_BOUND = math.log(0.95 / 0.05)  # Both error rates are 5%.


class Estimate(Struct, frozen=True):
    """A score with its 95% interval, which is infinite if there was only one sample."""

    score: float
    low: float
    high: float

    @property
    def has_interval(self) -> bool:
        return math.isfinite(self.high)

    @property
    def margin(self) -> float:
        return self.high - self.score

    def rounded(self, digits: int) -> "Estimate":
        # Adding 0 turns -0.0 into 0.0.
        return Estimate(*(round(each, digits) + 0.0 for each in (self.score, self.low, self.high)))

    def text(self, has_scores: bool = False, sign: str = "") -> str:
        form = f"{sign}.2f" if has_scores else f"{sign}.1%"
        if has_scores and 0 < max(abs(self.low), abs(self.high)) < 0.01:
            form = f"{sign}.2g"
        return f"{self.score:{form}} ({self.low:{form}} to {self.high:{form}})"


def as_fields(
    estimate: Estimate | None, score: str, low: str, high: str
) -> dict[str, float | None]:
    """An estimate as three fields of JSON or CSV, with these names."""
    fields: dict[str, float | None] = dict.fromkeys([score, low, high])
    if estimate:
        fields[score] = estimate.score
        if estimate.has_interval:
            fields[low] = estimate.low
            fields[high] = estimate.high
    return fields


def _around(score: float, margin: float) -> Estimate:
    return Estimate(score, score - margin, score + margin)


def expected_score(lead: float) -> float:
    """Return the share of the points that goes with a lead of so many Elo."""
    return 1 / (1 + math.pow(10, -lead / 400))


def match_score(elo: float) -> float:
    """The same for a rating from a match. Its two ratings are centred on 0."""
    return expected_score(2 * elo)


def wilson(hits: int, trials: int) -> Estimate:
    """Return a proportion with its Wilson interval."""
    if not trials:
        return Estimate(0.0, 0.0, 1.0)
    proportion = hits / trials
    correction = Z_95**2 / trials
    margin = Z_95 * math.sqrt(proportion * (1 - proportion) / trials + correction / (4 * trials))
    middle = proportion + correction / 2
    low = max(0.0, (middle - margin) / (1 + correction))
    high = min(1.0, (middle + margin) / (1 + correction))
    return Estimate(proportion, low, high)


class PairScores:
    """One player's results against another, by deal. The games of a deal share their opening."""

    def __init__(self) -> None:
        self.games = array("I")  # A deal that was cut short has fewer than the others.
        self.half_points = array("I")

    def add(self, deal: int, half_points: int) -> None:
        for each, amount in ((self.games, 1), (self.half_points, half_points)):
            each.extend([0] * (deal + 1 - len(each)))
            each[deal] += amount


class MeanScore:
    """A player's scores. The games of a deal share their luck, so a deal is one sample."""

    def __init__(self) -> None:
        self._games = Counter[int]()
        self._totals = defaultdict[int, float](float)

    def add(self, deal: int, score: float) -> None:
        self._games[deal] += 1
        self._totals[deal] += score

    @property
    def games(self) -> int:
        return self._games.total()

    def estimate(self, digits: int | None = 4) -> Estimate | None:
        """Return the mean, if there were games. Its interval takes two deals."""
        if not (games := self.games):
            return None
        mean = sum(self._totals.values()) / games
        deals = len(self._games)
        margin = math.inf
        if deals > 1:
            squares = sum((self._totals[deal] - n * mean) ** 2 for deal, n in self._games.items())
            margin = _student_95(deals - 1) * math.sqrt(squares * deals / (deals - 1)) / games
        found = _around(mean, margin)
        return found if digits is None else found.rounded(digits)


def _student_95(freedom: int) -> float:
    """The two-sided 95% quantile of Student's t, by a series that is poor only below 4."""
    if freedom < 4:
        return (12.706, 4.303, 3.182)[freedom - 1]
    return Z_95 + 2.3723 / freedom + 2.8225 / freedom**2 + 2.5558 / freedom**3


def ratings(players: int, results: Sequence[tuple[int, int, PairScores]]) -> list[Estimate]:
    """Return each player's Elo, centred on 0.

    Each result is (a, b, a's scores). This is a Bradley-Terry fit in which a draw is half a win.
    Each pairing gets an extra half win and half loss, so that a clean sweep stays finite. The
    variance is the one observed over pairs, since an opening that decides both games cancels out.
    """
    import numpy as np

    if not results:
        return [_around(0.0, math.inf)] * players
    design = np.zeros((len(results), players))
    played = np.zeros((len(results), max(len(scores.games) for _, _, scores in results)))
    scored = np.zeros_like(played)
    for row, (a, b, scores) in enumerate(results):
        design[row, a] = 1
        design[row, b] = -1
        played[row, : len(scores.games)] = scores.games
        scored[row, : len(scores.games)] = np.divide(scores.half_points, 2)
    points = scored.sum(axis=1) + 0.5
    games = played.sum(axis=1) + 1
    strength = np.zeros(players)
    for _ in range(200):
        expected = 1 / (1 + np.exp(-design @ strength))
        inverse = np.linalg.pinv(design.T * (games * expected * (1 - expected)) @ design, 1e-10)
        step = inverse @ design.T @ (points - games * expected)
        strength += step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 1e-9:
            break
    influence = inverse @ design.T
    errors = scored - played * expected[:, None]
    # Pairings share their openings too, so their errors may add up. A few openings cannot show
    # whether they do, so the variance is at least that of independent pairings.
    observed = np.maximum(
        ((influence @ errors) ** 2).sum(axis=1), influence**2 @ (errors**2).sum(axis=1)
    )
    variance = observed + influence**2 @ (((1 - expected) ** 2 + expected**2) / 2)
    # A variance from few pairs is itself uncertain, so this approximates Student's t.
    freedom = np.maximum(1, np.abs(design).T @ (played > 0).sum(axis=1) - 1)
    quantile = Z_95 + (Z_95**3 + Z_95) / (4 * freedom)
    margin = quantile * np.sqrt(variance * (freedom + 1) / freedom)
    elos = (strength * _ELO_PER_UNIT).tolist()
    return list(map(_around, elos, (margin * _ELO_PER_UNIT).tolist()))


class Sprt:
    """Tests whether A is stronger than B by `elo`, or not at all. A sample is a pair of games."""

    def __init__(self, elo: float) -> None:
        self.elo = elo
        # A small prior on every score keeps the first few pairs from looking certain.
        self._pairs = [0.2] * 5

    def add(self, half_points: int) -> None:
        """Add A's result in one pair of games, from 0 to 4 half points."""
        self._pairs[half_points] += 1

    @property
    def log_likelihood_ratio(self) -> float:
        total = sum(self._pairs)
        better = expected_score(self.elo)

        def squared_error(centre: float) -> float:
            return sum(n * (score / 4 - centre) ** 2 for score, n in enumerate(self._pairs))

        return total / 2 * math.log(squared_error(0.5) / squared_error(better))

    @property
    def verdict(self) -> Literal["stronger", "not stronger", "undecided"]:
        ratio = self.log_likelihood_ratio
        if abs(ratio) < _SPRT_BOUND:
            return "undecided"
        return "stronger" if ratio > 0 else "not stronger"
