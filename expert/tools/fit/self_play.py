"""Let a player play itself in the workers, and fit the values of positions to those games.

The value of the position after a move is tanh of a weighted sum. Its target is the lambda-return,
which mixes the result with the values of the later positions, and so is far less noisy.
"""

from collections.abc import Iterator, Sequence
from random import Random
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from expert.games.chance import play_out
from expert.games.game import Game, History
from expert.process.jobs import Shared, set_deadline
from expert.support.python_files import reporting_user_code_errors
from expert.support.seeds import derive_seed
from expert.tools.fit.budget import Workers
from expert.tools.fit.choices import Floats

FEWEST_GAMES = 20  # Nothing can be learned from fewer.
_MOST_GAMES_A_ROUND = 600
_RANDOM_OPENING = 4
_EXPLORATION = 0.1
_LAMBDA = 0.8
_PASSES = 6
_RIDGE = 60.0  # On features that are scaled to a deviation of 1.
_CORRELATION = 4.0  # About so many rows in a row tell as much as one independent result.
_SHRINKINGS = 12
_RECENT = 0.65  # The share of the games that is used. The earliest were played badly.
_PLIES_A_STAGE = 6
_STAGES = 16


class Explorer(Protocol):
    """A player that notes something about each of its moves."""

    @property
    def game(self) -> Game[Any]: ...

    @property
    def timeout(self) -> float:
        """After how many seconds a move is taken to hang."""

    def move(self, state: Any, history: History, rng: Random, setting: Any) -> tuple[str, Any]:
        """Return the move to play, and a note on it or None."""


class Episode(NamedTuple):
    seats: list[int]  # Of each move that a player made.
    notes: list[Any]
    scores: list[float]  # By seat.


class SelfPlay(NamedTuple):
    workers: Workers
    seed: int
    last_share: float  # A game that is still going on at this share of the budget is dropped.

    def round(
        self,
        explorer: Shared,
        name: str,
        until: float,
        games: int | None = None,
        setting: Any = None,
    ) -> list[Episode]:
        """Play up to so many games. None begins after the share `until` of the budget."""

        def arguments() -> Iterator[tuple[int, Any]]:
            for number in range(games or _MOST_GAMES_A_ROUND):
                if self.workers.budget.is_past(until):
                    return
                yield derive_seed(self.seed, f"{name} {number}"), setting

        return list(self.workers.map(_play, explorer, arguments(), self.last_share))


def explored(scores: dict[str, float], history: History, rng: Random) -> str:
    """A best move, except in the opening and now and then, so that the games differ."""
    top = max(scores.values())
    explores = len(history) < _RANDOM_OPENING or rng.random() < _EXPLORATION
    return rng.choice([move for move, score in scores.items() if explores or score == top])


@reporting_user_code_errors()
def _play(explorer: Explorer, seed: int, setting: Any) -> Episode:
    game = explorer.game
    rng = Random(seed)
    history: list[tuple[Any, str]] = []
    seats = []
    notes = []

    def pick(state: Any, moves: Sequence[str]) -> str:
        set_deadline(explorer.timeout, game.format(state))
        move, note = explorer.move(state, history, rng, setting)
        seats.append(game.to_move(state))
        notes.append(note)
        return move

    start = game.start()
    *_, end = start, *play_out(game, start, history, pick, rng)
    return Episode(seats, notes, list(game.final_scores(end)))


# The values of positions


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
    signs = 1 - 2 * seats
    size = features.shape[1]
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
    returns = []
    game = -1
    later = 0.0
    for game_number, value in zip(games[::-1].tolist(), values[::-1].tolist()):
        if game_number != game:
            game = game_number
            later = float(results[game_number])
        returns.append(later)
        later = decay * later + (1 - decay) * value
    return np.array(returns[::-1])
