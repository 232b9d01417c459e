"""Ratings, intervals and the sequential test."""

import math
from collections.abc import Sequence
from typing import Literal

Z_95 = 1.959964
_ELO_PER_UNIT = 400 / math.log(10)
_SPRT_BOUND = math.log(0.95 / 0.05)  # Both error rates are 5%.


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


def ratings(
    players: int, results: Sequence[tuple[int, int, int, int, int]]
) -> list[tuple[float, float]]:
    """Return each player's Elo, centred on 0, and the half-width of its 95% interval.

    Each result is (a, b, wins, draws, losses). This is a Bradley-Terry fit in which a draw is half
    a win. Each pairing gets an extra half win and half loss, so that a clean sweep stays finite.
    The variance is the observed one, since draws make it smaller than the model's.
    """
    import numpy as np

    if not results:
        return [(0.0, math.inf)] * players
    design = np.zeros((len(results), players))
    for row, (a, b, *_) in enumerate(results):
        design[row, a], design[row, b] = 1, -1
    counts = np.array([result[2:] for result in results]) + np.array([0.5, 0, 0.5])
    points, games = np.array([1, 0.5, 0]), counts.sum(axis=1)
    strength = np.zeros(players)
    for _ in range(200):
        expected = 1 / (1 + np.exp(-design @ strength))
        inverse = np.linalg.pinv(design.T * (games * expected * (1 - expected)) @ design, 1e-10)
        step = inverse @ design.T @ (counts @ points - games * expected)
        strength += step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 1e-9:
            break
    squared_error = (counts * (points - expected[:, None]) ** 2).sum(axis=1)
    variance = np.diag(inverse @ (design.T * squared_error @ design) @ inverse)
    return [
        (float(value * _ELO_PER_UNIT), Z_95 * math.sqrt(max(0, variance_of_rating)) * _ELO_PER_UNIT)
        for value, variance_of_rating in zip(strength, variance)
    ]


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
        better = 1 / (1 + 10 ** (-self.elo / 400))

        def squared_error(centre: float) -> float:
            return sum(n * (score / 4 - centre) ** 2 for score, n in enumerate(self._pairs))

        return total / 2 * math.log(squared_error(0.5) / squared_error(better))

    @property
    def verdict(self) -> Literal["stronger", "not stronger", "undecided"]:
        ratio = self.log_likelihood_ratio
        if abs(ratio) < _SPRT_BOUND:
            return "undecided"
        return "stronger" if ratio > 0 else "not stronger"
