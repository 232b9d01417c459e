"""Fit the globals from the agent's games against itself, with no judge but the results."""

from collections.abc import Iterator, Sequence
from itertools import count
from random import Random
from typing import Any, NamedTuple

import numpy as np

from expert.games.game import Game, History
from expert.lab.fitting.afterstate_values import Floats, Regression, fit_values, recent
from expert.lab.fitting.choices import softmax, totals
from expert.lab.fitting.self_play import FEWEST_GAMES, Episode, SelfPlay, explored
from expert.lab.tune.linear_model import Model, priorities, users_of
from expert.lab.tune.tuned_agent import Subject
from expert.language.tunables import Tunable, Values
from expert.process.jobs import share

_ROUNDS, _MOST_GAMES_A_ROUND = 7, 600
_SWEEPS = 200
_MOST_STEPS, _GAMES_A_STEP = 150, 40
_FIRST_STEP, _LAST_STEP = 0.02, 0.002  # How far a step changes a move's odds, as a KL divergence.
_CLOSE_CALLS = 0.15  # In this share of the moves, the favourite leads by less than the temperature.


def judges_positions(subject: Subject) -> bool:
    """Whether the weights add up to a value of the position after a move, in a game for two."""
    game, program = subject.game, subject.program
    ahead = program.look_ahead.relations if program.look_ahead else {}
    users = [rule for each in subject.tunables for rule in users_of(program, each)]
    is_duel = len(game.players) == 2 and not (game.has_hidden_information or game.is_cooperative)
    looks_ahead = (any(use.relation in ahead for use in rule.patterns) for rule in users)
    return is_duel and not program.memory and bool(users) and all(looks_ahead)


class _Learner(NamedTuple):
    model: Model

    @property
    def game(self) -> Game[Any]:
        return self.model.game

    @property
    def timeout(self) -> float:
        return self.model.timeout


# The values of positions


class _ValueLearner(_Learner):
    def move(self, state: Any, history: History, rng: Random, setting: None) -> tuple[str, Any]:
        """The note has the played move's slopes, and then the priority that no global changes."""
        first = priorities(self.model.agent, state, history)
        move = explored(scores := totals(first), history, rng)
        was_chosen = not first[move] or (len(first) == 1 < len(self.game.moves(state)))
        if not self.game.moves(self.game.play(state, move)):
            return move, None
        slopes = self.model.slopes(state, history, first, move)[0]
        if was_chosen and not slopes.any():  # The weighted rules never got to fire.
            return move, None
        fixed = scores[move] - slopes @ self.model.values
        return move, [*slopes, fixed * (abs(fixed) > np.abs(slopes).sum())]


def by_values(
    subject: Subject, play: SelfPlay, until: float, episodes: list[Episode]
) -> Iterator[Values]:
    """Yield the values after each round. The games are added to `episodes`."""
    values, began = subject.start, play.budget.spent / play.budget.seconds
    for number in range(1, _ROUNDS + 1):
        learner, end = (
            share(_ValueLearner(Model(subject, values))),
            began + (until - began) * number / _ROUNDS,
        )
        episodes += play.round(learner, f"values {number}", _MOST_GAMES_A_ROUND, end)
        notes = [note for each in recent(episodes) for note in each.notes if note is not None]
        if len(episodes) >= FEWEST_GAMES and notes:
            features = np.array(notes)
            values = _within_bounds(subject, fit_values(recent(episodes), features), features)
            yield values
        if play.budget.is_past(until):
            return


def _within_bounds(subject: Subject, fit: Regression, features: Floats) -> Values:
    """Turn the fitted weights into the user's units, and fit again where a bound holds one back."""
    tunables, weights = subject.tunables, fit.weights.copy()
    ends = [t.high if w > 0 else t.low for t, w in zip(tunables, weights)]
    room = [end / w for end, w in zip(ends, weights) if end * w > 0]
    scale = max(min(room), float(np.median(room)) / 4) if room else 1.0
    if np.mean(features[:, -1] != 0) > 0.2 and weights[-1] > 0:
        scale = 1 / weights[-1]  # The numbers that are not tuned set the unit.
    low, high = (np.array([getattr(t, end) / scale for t in tunables]) for end in ("low", "high"))
    for column in [*range(len(weights))] * _SWEEPS:
        weights[column] += (fit.target[column] - fit.gram[column] @ weights) / fit.gram[
            column, column
        ]
        weights[:-1] = weights[:-1].clip(low, high)
    return {
        t.name: t.nearest(scale * weight) if varies else subject.start[t.name]
        for t, weight, varies in zip(tunables, weights, features.std(axis=0) > 0)
    }


# A natural policy gradient


class _Step(NamedTuple):
    gradient: Floats  # Of the logarithm of the played move's probability.
    covariance: Floats
    lead: float  # Of the favourite over the next move.


class _PolicyLearner(_Learner):
    def move(
        self, state: Any, history: History, rng: Random, setting: tuple[Floats, float]
    ) -> tuple[str, _Step | None]:
        """Pick by softmax, with these values and this temperature."""
        first, (values, temperature) = priorities(self.model.agent, state, history), setting
        slopes = self.model.slopes(state, history, first)
        scores = list(totals(first).values()) + slopes @ (values - self.model.values)
        chances = softmax(scores, temperature)
        (index,) = rng.choices(range(len(first)), chances.tolist())
        centred = (slopes - chances @ slopes) / temperature
        lead = scores.max() - max(scores[scores < scores.max()], default=scores.max())
        step = _Step(centred[index], centred.T * chances @ centred, float(lead))
        return list(first)[index], step if np.ptp(slopes, axis=0).any() else None


def by_gradient(
    subject: Subject, model: Model, play: SelfPlay, until: float, played: list[Episode]
) -> Iterator[Values]:
    """Yield the mean of the later steps' values, which has less noise than the last."""
    tunables, learner, budget = subject.tunables, share(_PolicyLearner(model)), play.budget
    low, high = np.array([(each.low, each.high) for each in tunables], float).T
    values, path = model.values.clip(low, high), []
    temperature, began = float(np.median(high - low)) / 20, budget.spent / budget.seconds
    for number in count():
        done = max(number / _MOST_STEPS, (budget.spent / budget.seconds - began) / (until - began))
        if done >= 1:
            return
        episodes = play.round(
            learner, f"step {number}", _GAMES_A_STEP, until, (values, temperature)
        )
        played += (each._replace(notes=[]) for each in episodes)
        steps = [note for each in episodes for note in each.notes if note]
        if len(episodes) < FEWEST_GAMES or not steps:
            return
        leads = [each.lead for each in steps if each.lead]
        if not number and leads:  # The first games only show how far apart the priorities lie.
            temperature = float(np.quantile(leads, _CLOSE_CALLS))
            continue
        size = _FIRST_STEP * (_LAST_STEP / _FIRST_STEP) ** done
        values = (values + _natural_step(episodes, steps, size, tunables)).clip(low, high)
        path.append(values)
        mean = np.mean(path[-max(1, len(path) // 3) :], axis=0)
        yield {each.name: each.nearest(value) for each, value in zip(tunables, mean.tolist())}


def _natural_step(
    episodes: Sequence[Episode], steps: Sequence[_Step], size: float, tunables: Sequence[Tunable]
) -> Floats:
    scores = np.array([each.scores for each in episodes])
    advantages, gradient = scores - scores.mean(axis=0), np.zeros(len(tunables))
    for episode, advantage in zip(episodes, advantages):
        for seat, step in zip(episode.seats, episode.notes):
            gradient += advantage[seat] * step.gradient if step else 0
    fisher = np.mean([each.covariance for each in steps], axis=0)
    # Without this, a weight that seldom matters would leap across its whole range.
    fisher += np.diag([200 * size / (each.high - each.low) ** 2 for each in tunables])
    direction = np.linalg.solve(fisher, gradient)
    length = float(gradient @ direction)
    return np.asarray(direction * (np.sqrt(2 * size / length) if length > 0 else 0), float)
