"""Q-learning, over a table or over features.

One feature says whether any reply wins, so that form is a search of two plies with learned values.
"""

from collections.abc import Sequence
from functools import singledispatch
from pathlib import Path
from random import Random
from typing import Any, Literal, NamedTuple

import numpy as np
from msgspec import Struct

from expert import Advice, Game
from expert.games.quarto import Quarto
from expert.play.stage import Episode
from expert.support.errors import UsageError

from .learning.modelfile import Arrays, Trained, pack_texts, unpack_texts
from .learning.value_functions import FeatureValues, Values, value_table
from .options import Count, Probability

Form = Literal["table", "features"]
_GAMES_TO_HALVE_THE_RATE = 2000


class Settings(Struct, frozen=True):
    form: Form = "table"
    win_reward: float = 100
    loss_reward: float = -100
    draw_reward: float = -50
    discount_factor: float = 0.98
    exploration: float = 0.1
    rate: float = 0.3
    entries: int = 500_000


class _Plan(NamedTuple):
    """How to train, where the options do not say."""

    settings: Settings
    games: int
    opponent: str | None = None  # None is self-play.
    tries_wins: bool = False  # whether training always tries a move that wins at once


@singledispatch
def _plan(game: Game[Any], form: Form) -> _Plan:
    games = 30_000 if game.fits_value_table() else 2500
    if form == "features":
        return _Plan(Settings("features", exploration=0.05, rate=0.1), games)
    return _Plan(Settings(exploration=0.3), games)


@_plan.register
def _quarto_plan(game: Quarto, form: Form) -> _Plan:
    if form == "features":
        return _plan.dispatch(Game)(game, form)
    # Positions come back only if the table keeps to a few openings, which self-play refutes. Even
    # then they come too seldom for a winning square to be found by chance.
    return _Plan(Settings(exploration=0.05, rate=0.1), 150_000, "random", tries_wins=True)


class QLearning(Trained[Settings]):
    """Learns what each move is worth from the rewards at the end of games."""

    name = "qlearning"

    def __init__(
        self,
        game: Game[Any],
        model: Path | None = None,
        blank: bool = False,
        form: Form | None = None,
        win_reward: float | None = None,
        loss_reward: float | None = None,
        draw_reward: float | None = None,
        discount_factor: Probability | None = None,
        exploration: Probability | None = None,
        rate: Probability | None = None,
        entries: Count | None = None,
    ) -> None:
        defaults = _plan(
            game, form or ("table" if game.fits_value_table() else "features")
        ).settings
        self._weights: dict[str, float] = {}
        super().__init__(
            game,
            model,
            blank,
            defaults,
            win_reward=win_reward,
            loss_reward=loss_reward,
            draw_reward=draw_reward,
            discount_factor=discount_factor,
            exploration=exploration,
            rate=rate,
            entries=entries,
        )
        if form and form != self.settings.form:
            raise UsageError(f"this model has form={self.settings.form}, which cannot change")
        self._values: Values
        if self.settings.form == "features":
            self._values = FeatureValues(game, self._weights)
        else:
            self._values = value_table(game, self._weights, self.settings.entries)
        plan = _plan(game, self.settings.form)
        self.default_games, self.default_opponent = plan.games, plan.opponent
        self._tries_wins = plan.tries_wins

    def advise(self, state: Any, moves: Sequence[str], seed: int) -> Advice:
        values = dict(zip(moves, self._values.of(state, moves)))
        best = max(values.values())
        how = "its table" if self.settings.form == "table" else "a search of two plies"
        note = f"it expects a reward of {best:.3g}, by {how}"
        return Advice([move for move in moves if values[move] == best], values, note)

    def explore(self, state: Any, moves: Sequence[str], rng: Random) -> str:
        if self._tries_wins:
            game, player = self.game, self.game.to_move(state)
            if wins := [move for move in moves if game.winner(game.play(state, move)) == player]:
                return rng.choice(wins)
        at_random = rng.random() < self.settings.exploration
        return rng.choice(moves if at_random else self.advise(state, moves, 0).keep)

    def learn(self, episode: Episode) -> None:
        """Update each side's steps in reverse, so that the reward reaches the first move."""
        game, settings, rate = self.game, self.settings, self.settings.rate
        if settings.form == "features":  # Shared weights settle only if the steps shrink.
            rate /= 1 + self.games / _GAMES_TO_HALVE_THE_RATE
        rewards = {1: settings.win_reward, 0: settings.draw_reward, -1: settings.loss_reward}
        for player in (0, 1):
            target = rewards[game.value(episode.end, player)]
            steps = episode.steps_of(game, player)
            for step, before in reversed(list(zip(steps, [None, *steps]))):
                self._values.move_towards(step, before, target, rate)
                target = settings.discount_factor * max(self._values.of(step.state, step.open))
        self.games += 1

    def _to_arrays(self) -> Arrays:
        weights = np.array(list(self._weights.values()), np.float64)
        return {"texts": pack_texts(list(self._weights)), "weights": weights}

    def _from_arrays(self, arrays: Arrays) -> None:
        if arrays["weights"].ndim != 1 or not np.isfinite(arrays["weights"]).all():
            raise ValueError("a weight is not a number")
        self._weights.update(
            zip(unpack_texts(arrays["texts"]), arrays["weights"].tolist(), strict=True)
        )
