"""Follow the natural policy gradient, in games whose moves are drawn by their priorities."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from random import Random
from typing import NamedTuple

import numpy as np

from expert.language.tunables import Tunable, Values
from expert.tools.fit.budget import Budget
from expert.tools.fit.choices import Floats, Priorities, softmax, totals
from expert.tools.fit.self_play import Episode
from expert.tools.fit.trial import FitReport
from expert.tools.fit.tunable_rules import TunableRules, late_mean

_MOST_STEPS = 300


class Step(NamedTuple):
    gradient: Floats  # Of the logarithm of the played move's probability.
    covariance: Floats
    lead: float  # Of the favourite over the next move.


class Pace(NamedTuple):
    """The size of a step is how far it changes a move's odds, as a KL divergence."""

    first_step: float
    last_step: float
    close_calls: float  # In this share of the moves, the favourite leads by under the temperature.
    fewest_games: int  # For a step.
    until: float  # The share of the budget by which it ends.


class Policy(NamedTuple):
    """It picks moves by the softmax of the priorities that its values would give."""

    change: Floats  # From the values of the model.
    temperature: float

    def pick(self, first: Priorities, slopes: Floats, rng: Random) -> tuple[str, Step | None]:
        """There is no step if the values make no difference here."""
        scores = list(totals(first).values()) + slopes @ self.change
        chances = softmax(scores, self.temperature)
        (index,) = rng.choices(range(len(first)), chances.tolist())
        centred = (slopes - chances @ slopes) / self.temperature
        lead = scores.max() - max(scores[scores < scores.max()], default=scores.max())
        step = Step(centred[index], centred.T * chances @ centred, float(lead))
        return list(first)[index], step if np.ptp(slopes, axis=0).any() else None


PlayRound = Callable[[str, Policy], Sequence[Episode]]  # Each name gives other games.


def by_gradient(
    tunable: TunableRules, play: PlayRound, pace: Pace, budget: Budget, report: FitReport
) -> Iterator[Values]:
    """Yield the values after each step."""
    tunables = tunable.tunables
    began = budget.share_spent
    low, high = np.array([(each.low, each.high) for each in tunables], float).T
    start = np.array(list(tunable.start.values()), float)
    values = start.clip(low, high)
    temperature = float(np.median(high - low)) / 20
    path = []
    for number in count():
        if number >= _MOST_STEPS or budget.is_past(pace.until):
            return
        done = max(number / _MOST_STEPS, (budget.share_spent - began) / (pace.until - began))
        episodes = play(f"step {number}", Policy(values - start, temperature))
        report.played += len(episodes)
        steps = [note for each in episodes for note in each.notes if note]
        if len(episodes) < pace.fewest_games or not steps:
            return
        leads = [each.lead for each in steps if each.lead]
        if not number and leads:  # The first games only show how far apart the priorities lie.
            temperature = float(np.quantile(leads, pace.close_calls))
            continue
        size = pace.first_step * (pace.last_step / pace.first_step) ** done
        values = (values + _natural_step(episodes, steps, size, tunables)).clip(low, high)
        path.append(values)
        yield late_mean(tunables, path)


def _natural_step(
    episodes: Sequence[Episode], steps: Sequence[Step], size: float, tunables: Sequence[Tunable]
) -> Floats:
    scores = np.array([each.scores for each in episodes])
    advantages = scores - scores.mean(axis=0)
    gradient = np.zeros(len(tunables))
    for episode, advantage in zip(episodes, advantages):
        for seat, step in zip(episode.seats, episode.notes):
            if step:
                gradient += advantage[seat] * step.gradient
    fisher = np.mean([each.covariance for each in steps], axis=0)
    # Without this, a weight that seldom matters would leap across its whole range.
    fisher += np.diag([200 * size / (each.high - each.low) ** 2 for each in tunables])
    direction = np.linalg.solve(fisher, gradient)
    length = float(gradient @ direction)
    return np.asarray(direction * (np.sqrt(2 * size / length) if length > 0 else 0), float)
