"""Ratings, intervals and the sequential test."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Literal

Z_95 = 1.959964
_ELO_PER_UNIT = 400 / math.log(10)
_SPRT_BOUND = math.log(0.95 / 0.05)  # Both error rates are 5%.


def expected_score(lead: float) -> float:
    """Return the share of the points that goes with a lead of so many Elo."""
    return 1 / (1 + math.pow(10, -lead / 400))


def match_score(elo: float) -> float:
    """The same for a rating from a match. Its two ratings are centred on 0."""
    return expected_score(2 * elo)


def wilson(hits: int, trials: int) -> tuple[float, float]:
    """Return the 95% Wilson interval for a proportion."""
    if not trials:
        return 0.0, 1.0
    proportion, correction = hits / trials, Z_95**2 / trials
    margin = Z_95 * math.sqrt(proportion * (1 - proportion) / trials + correction / (4 * trials))
    middle = proportion + correction / 2
    return max(0.0, (middle - margin) / (1 + correction)), min(
        1.0, (middle + margin) / (1 + correction)
    )


class PairScores:
    """One player's results against another, by deal. The games of a deal share their opening."""

    def __init__(self) -> None:
        self.games = array("I")  # A deal that was cut short has fewer than the others.
        self.half_points = array("I")

    def add(self, number: int, half_points: int, games_a_deal: int = 2) -> None:
        """Add the game with this number, from 0."""
        deal = number // games_a_deal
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

    def estimate(self) -> tuple[float | None, float | None, float | None]:
        """Return the mean and the ends of its 95% interval, which takes two deals."""
        if not (games := self.games):
            return None, None, None
        mean, deals = sum(self._totals.values()) / games, len(self._games)
        if deals < 2:
            return round(mean, 4) + 0.0, None, None
        squares = sum((self._totals[deal] - n * mean) ** 2 for deal, n in self._games.items())
        margin = _student_95(deals - 1) * math.sqrt(squares * deals / (deals - 1)) / games
        middle, low, high = (round(each, 4) + 0.0 for each in (mean, mean - margin, mean + margin))
        return middle, low, high


def _student_95(freedom: int) -> float:
    """The two-sided 95% quantile of Student's t, by a series that is poor only below 4."""
    if freedom < 4:
        return (12.706, 4.303, 3.182)[freedom - 1]
    return Z_95 + 2.3723 / freedom + 2.8225 / freedom**2 + 2.5558 / freedom**3


def ratings(
    players: int, results: Sequence[tuple[int, int, PairScores]]
) -> list[tuple[float, float]]:
    """Return each player's Elo, centred on 0, and the half-width of its 95% interval.

    Each result is (a, b, a's scores). This is a Bradley-Terry fit in which a draw is half a win.
    Each pairing gets an extra half win and half loss, so that a clean sweep stays finite. The
    variance is the one observed over pairs, since an opening that decides both games cancels out.
    """
    import numpy as np

    if not results:
        return [(0.0, math.inf)] * players
    design = np.zeros((len(results), players))
    played = np.zeros((len(results), max(len(scores.games) for _, _, scores in results)))
    scored = np.zeros_like(played)
    for row, (a, b, scores) in enumerate(results):
        design[row, a], design[row, b] = 1, -1
        played[row, : len(scores.games)] = scores.games
        scored[row, : len(scores.games)] = np.divide(scores.half_points, 2)
    points, games = scored.sum(axis=1) + 0.5, played.sum(axis=1) + 1
    strength = np.zeros(players)
    for _ in range(200):
        expected = 1 / (1 + np.exp(-design @ strength))
        inverse = np.linalg.pinv(design.T * (games * expected * (1 - expected)) @ design, 1e-10)
        step = inverse @ design.T @ (points - games * expected)
        strength += step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 1e-9:
            break
    influence, errors = inverse @ design.T, scored - played * expected[:, None]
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
    return list(zip((strength * _ELO_PER_UNIT).tolist(), (margin * _ELO_PER_UNIT).tolist()))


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
