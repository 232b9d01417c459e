"""Fit the value of the position after a move to the results of games between two players.

The value is tanh of a weighted sum. Its target is the lambda-return, which mixes the result with
the values of the later positions, and so is far less noisy than the result alone.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from expert.lab.fitting.self_play import Episode

Floats = NDArray[np.float64]
_LAMBDA = 0.8
_PASSES = 6
_RIDGE = 60.0  # On features that are scaled to a deviation of 1.
_CORRELATION = 4.0  # About so many rows in a row tell as much as one independent result.
_SHRINKINGS = 12
_RECENT = 0.65  # The share of the games that is used. The earliest were played badly.
_PLIES_A_STAGE, _STAGES = 6, 16


class Regression(NamedTuple):
    """The weights, and the normal equations that they solve: `gram @ weights = target`."""

    weights: Floats
    gram: Floats
    target: Floats


def recent(episodes: Sequence[Episode]) -> Sequence[Episode]:
    return episodes[int((1 - _RECENT) * len(episodes)) :]


def fit_values(
    episodes: Sequence[Episode], features: NDArray[np.floating], sparse: bool = False
) -> Regression:
    """`features` has a row for each note that is not None, in order.

    If `sparse`, most features are expected not to matter, and their weights shrink towards 0.
    """
    noted = [
        (number, min(ply // _PLIES_A_STAGE, _STAGES - 1), each.seats[ply])
        for number, each in enumerate(episodes)
        for ply, note in enumerate(each.notes)
        if note is not None
    ]
    games, stages, seats = np.array(noted).T
    signs, size = 1 - 2 * seats, features.shape[1]
    # Each seat gets a level for each stage, so that no weight has to stand for the time.
    levels = np.eye(2 * _STAGES, dtype=np.float32)[2 * stages + seats]
    rows = np.hstack([features - features.mean(axis=0), levels]).astype(np.float32)
    deviation = features.std(axis=0)
    least = 0.1 * np.abs(features).max(axis=0)  # A rare feature must not look like a small one.
    scale = np.where(least > 0, np.maximum(deviation, least), 1)
    ridge = np.array([*_RIDGE * scale**2, *np.ones(2 * _STAGES)])
    results = [np.sign(each.scores[0] - each.scores[1]) for each in episodes]
    weights = np.zeros(rows.shape[1])
    for number in range(_PASSES):
        sums = rows @ weights.astype(np.float32)
        values = np.tanh(sums)
        returns = signs * _returns(games, signs * values, results, _LAMBDA if number else 1)
        slopes = np.maximum(1 - values**2, 0.05)  # This is one step of Newton's method.
        data = (rows.T * slopes) @ rows
        target = rows.T @ (slopes * sums + returns - values).astype(np.float32)
        gram = data + np.diag(_relevance(data, target, ridge, size) if sparse else ridge)
        weights = np.linalg.solve(gram, target)
    without_levels = np.linalg.solve(gram[size:, size:], gram[size:, :size])
    gram = gram[:size, :size] - gram[:size, size:] @ without_levels
    return Regression(weights[:size], gram, gram @ weights[:size])


def _relevance(data: Floats, target: Floats, ridge: Floats, size: int) -> Floats:
    """A ridge for each feature by automatic relevance determination, with the EM update."""
    ridge = ridge.copy()
    for _ in range(_SHRINKINGS):
        inverse = np.linalg.inv(data + np.diag(ridge))
        spread = (inverse @ target) ** 2 / _CORRELATION + inverse.diagonal()
        ridge[:size] = 1 / spread[:size]
    return ridge


def _returns(
    games: NDArray[np.int64], values: Floats, results: Sequence[float], decay: float
) -> Floats:
    """The lambda-returns for seat 0."""
    returns, game, later = [], -1, 0.0
    for own, value in zip(games[::-1].tolist(), values[::-1].tolist()):
        if own != game:
            game, later = own, float(results[own])
        returns.append(later)
        later = decay * later + (1 - decay) * value
    return np.array(returns[::-1])
