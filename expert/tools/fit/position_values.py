"""Learn how good positions are from games in which the rules search, as TreeStrap does.

The value of the position after a move is tanh of a weighted sum. Every position that a search
opens is an example. Its target is the lambda-return along the moves that follow it: those of the
game if it was played, and else those that the search expects. See Veness and others, "Bootstrapping
from game tree search", 2009.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from expert.tools.fit.choices import Floats
from expert.tools.fit.self_play import EXPLORATION, Episode

_EXPLORATION_IF_ALL_DRAWN = 0.7
_LAMBDA = 0.85
_UNPROVED_LINE = 0.2
_PASSES = 5
_RIDGE = 100.0  # On features that are scaled to a deviation of 1.
_RECENT = 0.65  # The share of the games that is used. The earliest were played badly.
_PLIES_A_STAGE = 6
_STAGES = 16


def exploration_after(episodes: Sequence[Episode]) -> float:
    """The share of random moves. A drawn game says little, and mistakes make draws rarer."""
    drawn = [each.scores[0] == each.scores[1] for each in recent(episodes)]
    share = sum(drawn) / max(1, len(drawn))
    return EXPLORATION + share * (_EXPLORATION_IF_ALL_DRAWN - EXPLORATION)


def recent(episodes: Sequence[Episode]) -> Sequence[Episode]:
    return episodes[int((1 - _RECENT) * len(episodes)) :]


def descriptions_in(episodes: Sequence[Episode]) -> list[Any]:
    moves = (move for each in episodes for search in each.notes for move in search.moves)
    return [move.description for move in moves if move.description is not None]


class Regression(NamedTuple):
    """The weights, and the normal equations that they solve: `gram @ weights = target`."""

    weights: Floats
    gram: Floats
    target: Floats


class _Link(NamedTuple):
    """A move, among all those of all searches."""

    ply: int  # That of its search.
    seat: int
    is_played: bool
    is_described: bool
    result: float | None  # For seat 0, if it is known.
    following: int | None  # The place of the next move, which is a later one.


def fit_values(
    episodes: Sequence[Episode], features: NDArray[np.floating], are_few: bool = False
) -> Regression:
    """`features` has a row for each of `descriptions_in(episodes)`.

    If they `are_few`, they may tell only a part of the value. Each seat then gets a level for each
    stage of the game, so that no weight has to stand for the time or the turn. And a target that
    rests only on other values counts for less, since it has their bias.
    """
    links = list(_links(episodes))
    plies, seats, is_played = np.array([each[:3] for each in links if each.is_described]).T
    signs = 1 - 2 * seats
    size = features.shape[1]
    rows = features.astype(np.float32, copy=False)
    least = 0.1 * np.abs(rows).max(axis=0)  # A rare feature must not look like a small one.
    ridge = _RIDGE * np.where(least > 0, np.maximum(rows.std(axis=0), least), 1.0) ** 2
    if are_few:
        stages = np.minimum(plies // _PLIES_A_STAGE, _STAGES - 1)
        levels = np.eye(2 * _STAGES, dtype=np.float32)[2 * stages + seats]
        rows = np.hstack([rows - rows.mean(axis=0), levels])
        ridge = np.append(ridge, np.ones(2 * _STAGES))
    weights = np.zeros(rows.shape[1])
    for number in range(_PASSES):
        sums = rows @ weights.astype(np.float32)
        values = np.tanh(sums)
        # At first there are no values to go by, but only results.
        estimates = signs * values if number else np.full(len(values), math.nan)
        returns = signs * _returns(links, estimates)
        counts = np.isfinite(returns).astype(np.float32)
        if are_few:
            counts[(is_played == 0) & (np.abs(returns) < 1)] *= _UNPROVED_LINE
        slopes = counts * np.maximum(1 - values**2, 0.05)  # This is one step of Newton's method.
        errors = counts * np.nan_to_num(returns - values)
        gram = (rows.T * slopes) @ rows + np.diag(ridge.astype(float))
        weights = np.linalg.solve(gram, rows.T @ (slopes * sums + errors).astype(np.float32))
    without_levels = np.linalg.solve(gram[size:, size:], gram[size:, :size])
    gram = gram[:size, :size] - gram[:size, size:] @ without_levels
    return Regression(weights[:size], gram, gram @ weights[:size])


def _links(episodes: Sequence[Episode]) -> Iterator[_Link]:
    first = 0
    for episode in episodes:
        for ply, search in enumerate(episode.notes):
            for place, move in enumerate(search.moves):
                result = None if move.result is None else move.result * (1 - 2 * move.seat)
                following = None if move.reply is None else first + move.reply
                if not place and ply + 1 < len(episode.notes):
                    following = first + len(search.moves)
                elif not place:
                    result = int(np.sign(episode.scores[0] - episode.scores[1]))
                yield _Link(
                    ply, move.seat, not place, move.description is not None, result, following
                )
            first += len(search.moves)


def _returns(links: Sequence[_Link], values: Floats) -> Floats:
    """For each described move, its lambda-return for seat 0. Where a line ends, that is NaN."""
    estimates = values.tolist()
    passed_back = [math.nan] * len(links)
    returns = []
    for place in reversed(range(len(links))):
        *_, is_described, result, following = links[place]
        value = estimates.pop() if is_described else math.nan
        later = math.nan if following is None else passed_back[following]
        if result is not None:
            later = passed_back[place] = result
        elif math.isnan(later) or math.isnan(value):
            passed_back[place] = later if math.isnan(value) else value
        else:
            passed_back[place] = _LAMBDA * later + (1 - _LAMBDA) * value
        if is_described:
            returns.append(later)
    return np.array(returns[::-1])
