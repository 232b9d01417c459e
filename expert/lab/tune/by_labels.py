"""Fit the globals so that the rules favour the moves that the solver or a teacher finds best."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from expert.games.game import History
from expert.lab.fitting.choices import Positions, Scores, totals
from expert.lab.fitting.trial import Trial
from expert.lab.labels.judge import JUDGE_MB, Judge
from expert.lab.saved_games import AgentGame
from expert.lab.tune.cma_search import Search, neighbours
from expert.lab.tune.linear_model import Model, priorities
from expert.lab.tune.tuned_agent import Subject
from expert.language.tunables import Tunable, Values
from expert.play.agent import Agent
from expert.process.jobs import Job, allow, run_jobs, share
from expert.process.workers import GRACE_SECONDS
from expert.support.python_files import reporting_user_code_errors

FEWEST_POSITIONS = 10
_LABELLED_BY = 0.55  # As a share of the time budget.
_OPENING_LENGTHS = 4  # Longer random openings vary the positions.
_POSITIONS_WITHOUT_A_MODEL = 400
_POSITIONS_A_JOB = 50
_MOST_GENERATIONS = 400
_PULL = 0.003
_TEMPERATURE = Tunable(" temperature", -1.5, 1.5, 0.0, 0, 0, "")  # Its logarithm is fitted too.


class Labelled(NamedTuple):
    """A position in which the priorities decide between a better and a worse move."""

    state: Any
    history: History
    best: frozenset[str]
    scores: dict[str, float]
    slopes: NDArray[np.float64] | None  # By move and global, if the priorities are linear.


class _Labeller(NamedTuple):
    agent: Agent
    model: Model | None
    judge: Judge


class LabelFit:
    def __init__(self, subject: Subject, model: Model | None, trial: Trial, until: float) -> None:
        self._subject, self._model, self._trial, self._until = subject, model, trial, until
        self._budget, self._memory_mb = trial.budget, trial.settings.memory_mb + JUDGE_MB
        self.labelled: list[Labelled] = []
        self.optimal: tuple[float, float] | None = None  # The share of them, before and after.

    def label(self, judge: Judge, samples: int) -> None:
        """Take positions from the agent's own games, since those are the ones that it meets."""
        subject, trial, seen = self._subject, self._trial, set[str]()
        agent = self._model.agent if self._model else subject.agent_with(subject.start)
        entrant, labeller = (
            subject.with_values(subject.start),
            share(_Labeller(agent, self._model, judge)),
        )
        deadline = self._budget.deadline(_LABELLED_BY)

        def job(seated: AgentGame) -> Job:
            history, plies = list(seated.record.replay(subject.game)), []
            for ply in seated.own_turns(subject.game, history):
                if (key := subject.game.key(history[ply][0])) not in seen:
                    seen.add(key)
                    plies.append(ply)
            return Job(_label, labeller, (seated, plies, deadline), self._memory_mb, last_moment)

        last_moment = self._budget.deadline(_LABELLED_BY + 0.1)
        for number in count():
            # Early on, the games leave the judge most of the time.
            until = (self._budget.spent / self._budget.seconds + _LABELLED_BY) / 2
            longer, known = number % _OPENING_LENGTHS * subject.game.is_classic, len(seen)
            games = trial.play(entrant, f"label {number}", until, longer=longer)
            self.labelled += chain(*run_jobs(trial.executor, map(job, games), self._budget.tick))
            is_dry = number >= _OPENING_LENGTHS and (not self.labelled or len(seen) == known)
            if len(self.labelled) >= samples or is_dry or self._budget.is_past(_LABELLED_BY):
                break
        del self.labelled[samples if self._model else min(samples, _POSITIONS_WITHOUT_A_MODEL) :]

    def fit(self) -> Iterator[Values]:
        """Yield each set of values that is better than all before it."""
        subject, (positions, scores_for) = self._subject, self._scorer()
        first = positions.scores(each.scores for each in self.labelled)
        # The temperature starts from the usual spread of priorities, which the user's units set.
        middle = scores_for({t.name: t.nearest((t.low + t.high) / 2) for t in subject.tunables})
        spreads = (np.ma.masked_invalid(each).std(axis=1).compressed() for each in (first, middle))
        unit = next((float(np.median(s[s > 0])) for s in spreads if s.any()), 1.0)
        losses = {
            power: positions.loss(first, unit * 10**power) for power in np.linspace(-1.5, 1.5, 13)
        }
        power = min(losses, key=losses.__getitem__)
        least, best = losses[power], {**subject.start, _TEMPERATURE.name: power}
        self.optimal = (before := positions.accuracy(first)), before

        def tried(candidates: Sequence[Values], losses: list[float]) -> Iterator[Values]:
            nonlocal least, best
            for candidate in candidates:
                if self._budget.is_past(self._until):
                    return
                values = {name: candidate[name] for name in subject.start}
                scores = scores_for(values)
                losses.append(positions.loss(scores, unit * 10 ** candidate[_TEMPERATURE.name]))
                if losses[-1] < least - 1e-9 and not self._budget.is_past(self._until):
                    least, best = losses[-1], dict(candidate)
                    self.optimal = before, positions.accuracy(scores)
                    yield values

        tunables = [t._replace(value=subject.start[t.name]) for t in subject.tunables]
        search = Search([*tunables, _TEMPERATURE], self._trial.settings.seed, _PULL)
        for _ in range(_MOST_GENERATIONS):
            yield from tried(candidates := search.ask(), found := list[float]())
            if len(found) < len(candidates) or search.is_finished:
                break
            search.tell(found)
        yield from tried(list(neighbours(tunables, best)), [])

    def _scorer(self) -> tuple[Positions, Callable[[Values], Scores]]:
        labelled, model = self.labelled, self._model
        moves = [list(e.scores) if model else self._subject.game.moves(e.state) for e in labelled]
        positions = Positions(moves, (each.best for each in labelled))
        if not model:
            return positions, lambda values: positions.scores(self._run(values))
        base = positions.scores(each.scores for each in labelled)
        slopes = np.zeros((*base.shape, len(model.names)))
        for row, each in enumerate(labelled):
            slopes[row, : len(each.scores)] = each.slopes
        return positions, lambda v: base + slopes @ ([v[n] for n in model.names] - model.values)

    def _run(self, values: Values) -> Iterator[dict[str, float]]:
        agent, executor = share(self._subject.agent_with(values)), self._trial.executor
        states = [(each.state, each.history) for each in self.labelled]
        size = min(_POSITIONS_A_JOB, math.ceil(len(states) / executor.width))
        deadline = self._budget.deadline(self._until)
        jobs = (
            Job(_score, agent, (states[n : n + size],), self._memory_mb, deadline)
            for n in range(0, len(states), size)
        )
        return chain.from_iterable(run_jobs(executor, jobs, self._budget.tick))


# In the supervised process


@reporting_user_code_errors()
def _label(
    labeller: _Labeller, seated: AgentGame, plies: Sequence[int], deadline: float
) -> list[Labelled]:
    (agent, model, judge), found = labeller, []
    history, firsts = list(seated.record.replay(agent.game)), {}

    def has_a_choice(ply: int) -> bool:
        allow(agent.timeout + GRACE_SECONDS, agent.game.format(history[ply][0]))
        firsts[ply] = priorities(agent, history[ply][0], history[:ply])
        return len(firsts[ply]) > 1 or not model  # Other values may leave other moves.

    for ply, verdict in judge.from_the_end(history, plies, has_a_choice, deadline):
        (state, _), first, values = history[ply], firsts[ply], verdict.values
        moves = first if model else values
        top = max(map(values.__getitem__, moves))
        if any(values[move] < top for move in moves):
            allow(model.timeout if model else GRACE_SECONDS, agent.game.format(state))
            slopes = model.slopes(state, history[:ply], first) if model else None
            best = frozenset(move for move in values if values[move] >= top)
            earlier = history[:ply] if agent.has_memory and not model else ()
            found.append(Labelled(state, earlier, best, totals(first), slopes))
    return found


@reporting_user_code_errors()
def _score(agent: Agent, states: Sequence[tuple[Any, History]]) -> list[dict[str, float]]:
    found = []
    for state, history in states:
        allow(agent.timeout + GRACE_SECONDS, agent.game.format(state))
        found.append(totals(priorities(agent, state, history)))
    return found
