"""Predict the priorities for any values from a few runs, if they are linear in the globals.

That is so for the usual `(prefer ?move (* ?count ?*weight*))`. A fit then needs no more runs.
"""

from collections.abc import Mapping, Sequence
from random import Random
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from expert.games.game import History
from expert.lab.fitting.choices import Priorities, priorities_in, totals
from expert.lab.fitting.self_play import SelfPlay, explored
from expert.lab.tune.tuned_agent import Subject
from expert.language.program import Program
from expert.language.tunables import Tunable, Values
from expert.language.verbs import WEIGHING
from expert.play.agent import Agent
from expert.process.jobs import share
from expert.process.workers import GRACE_SECONDS

_MOST_MISPREDICTED = 0.02
_TRIAL_GAMES, _TRIAL_POSITIONS = 40, 150
_Group = list[tuple[Tunable, set[str] | None]]  # Each global, with the rules that use it.


def priorities(
    agent: Agent, state: Any, history: History, moves: Sequence[str] | None = None
) -> Priorities:
    moves = moves or agent.game.moves(state)
    return priorities_in(agent.rule_stages[0].outcome(state, moves, 0, history=history))


class Model:
    """The agent with some values, and copies of it in each of which a few globals are moved."""

    def __init__(self, subject: Subject, values: Values) -> None:
        self.game, self.agent = subject.game, subject.agent_with(values)
        self.names = [each.name for each in subject.tunables]
        self.values = np.array([values[name] for name in self.names], float)
        self._probes: list[tuple[Agent, list[tuple[int, float, set[str] | None]]]] = []
        for group in _separable(subject.program, subject.tunables):
            far = {t.name: _far_end(t, values[t.name]) for t, _ in group}
            steps = [(self.names.index(t.name), far[t.name] - values[t.name], r) for t, r in group]
            self._probes.append((subject.agent_with({**values, **far}), steps))
        self.timeout = (len(self._probes) + 2) * self.agent.timeout + GRACE_SECONDS

    def slopes(
        self, state: Any, history: History, first: Priorities, only: str | None = None
    ) -> NDArray[np.float64]:
        """For each move of `first`, or just one, how its priority grows with each global."""
        moves = [only] if only else list(first)
        slopes = np.zeros((len(moves), len(self.names)))
        for agent, steps in self._probes:
            moved = priorities(agent, state, history, moves if only else None)
            for row, move in enumerate(moves):
                for column, step, rules in steps if move in moved else ():
                    change = _part(moved[move], rules) - _part(first[move], rules)
                    slopes[row, column] = change / step
        return slopes


def _far_end(tunable: Tunable, value: float) -> float:
    return max(tunable.low, tunable.high, key=lambda end: abs(end - value))


def _part(parts: Mapping[str, float], rules: set[str] | None) -> float:
    return sum(parts.values() if rules is None else (parts.get(rule, 0) for rule in rules))


class _Predictor(NamedTuple):
    """A learner whose note says whether the model foresaw the priorities for other values."""

    model: Model
    other: Agent
    change: NDArray[np.float64]
    rounds: bool  # Whether the rules round, which costs up to half a unit of each weight.

    @property
    def game(self) -> Any:
        return self.model.game

    @property
    def timeout(self) -> float:
        return self.model.timeout

    def move(self, state: Any, history: History, rng: Random, setting: None) -> tuple[str, bool]:
        first = priorities(self.model.agent, state, history)
        own, actual = totals(first), totals(priorities(self.other, state, history))
        slopes = self.model.slopes(state, history, first)
        errors = slopes @ self.change + [own[move] - actual.get(move, 0) for move in own]
        allowed = 1e-6 * np.abs(slopes) @ np.abs(self.change) + 1e-9
        allowed += self.rounds * (2 * np.abs(slopes).sum(axis=1) + 1)
        is_right = own.keys() == actual.keys() and bool((np.abs(errors) <= allowed).all())
        return explored(own, history, rng), is_right


def linear_model(subject: Subject, play: SelfPlay, until: float) -> Model | None:
    """Return None if a trial with random values shows that the priorities are not linear."""
    model, rng = Model(subject, subject.start), Random(0)
    trial = {t.name: t.nearest(rng.uniform(t.low, t.high)) for t in subject.tunables}
    change = np.array(list(trial.values())) - model.values
    rounds = "round" in subject.program.called
    learner, notes = (
        share(_Predictor(model, subject.agent_with(trial), change, rounds)),
        list[bool](),
    )
    width = play.executor.width
    for number in range(0, _TRIAL_GAMES, width):
        games = play.round(learner, f"linear {number}", width, until if notes else play.last_share)
        notes += [note for each in games for note in each.notes]
        if len(notes) >= _TRIAL_POSITIONS or not games:
            break
    return model if notes and np.mean(notes) >= 1 - _MOST_MISPREDICTED else None


def users_of(program: Program, tunable: Tunable) -> dict[Any, set[str]]:
    """Each rule that uses the global, with all the words in it and in the functions it calls."""
    words = (
        (rule, {node.text for each in program.reach(rule) for node in each.node.walk()})
        for rule in program.rules
    )
    return {rule: own for rule, own in words if f"?*{tunable.global_name}*" in own}


def _separable(program: Program, tunables: Sequence[Tunable]) -> list[_Group]:
    """Globals that no rule shares can be moved in one run, since each vote names its rule."""
    groups: list[_Group] = []
    for tunable in tunables:
        users = users_of(program, tunable)
        names = {rule.name for rule in users}
        if not users or any(
            rule.asserts or WEIGHING.isdisjoint(own) for rule, own in users.items()
        ):
            groups.append([(tunable, None)])  # It may reach the priorities through any rule.
            continue
        fits = (g for g in groups if all(other and other.isdisjoint(names) for _, other in g))
        if group := next(fits, None):
            group.append((tunable, names))
        else:
            groups.append([(tunable, names)])
    return groups
