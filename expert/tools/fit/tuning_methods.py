"""The four ways to fit an agent's globals. Each yields better and better values."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, count
from random import Random
from typing import Any, cast

import numpy as np

from expert.engine.lines import Evaluation
from expert.engine.votes import Scorecard
from expert.games.game import History
from expert.language.tunables import Tunable, Values
from expert.play.agent import Agent
from expert.play.search.tree import Node
from expert.process.jobs import set_deadline, share
from expert.process.workers import GRACE_SECONDS
from expert.support.python_files import reporting_user_code_errors
from expert.tools.fit.budget import Budget, Workers
from expert.tools.fit.choices import Choices, Floats, Scores, rank, totals
from expert.tools.fit.cma_search import CmaSearch, neighbours
from expert.tools.fit.examples import Example, Labeller, Unlabelled, collect
from expert.tools.fit.gradient import Pace, Policy, Step, by_gradient
from expert.tools.fit.judge import JUDGE_MB, Judge
from expert.tools.fit.position_values import (
    Regression,
    descriptions_in,
    exploration_after,
    fit_values,
    recent,
)
from expert.tools.fit.searching_explorer import SearchingExplorer
from expert.tools.fit.self_play import FEWEST_GAMES, Episode, SelfPlay
from expert.tools.fit.trial import FitReport, GameTrial
from expert.tools.fit.tunable_agent import AgentModel, ModelExplorer, TunableAgent
from expert.tools.fit.tunable_rules import late_mean

# The shares of the time budget by which labelling and fitting end. The test gets the rest.
_LABELLED_BY = 0.55
FITTED_BY = 0.8
_MOST_GENERATIONS = 400
# Few globals need few generations. Each then has more games, and so sees the rare disasters.
_GENERATIONS = 10
_GENERATIONS_A_GLOBAL = 2

_OPENING_LENGTHS = 4  # Longer random openings vary the positions.
_POSITIONS_WITHOUT_A_MODEL = 400
_POSITIONS_A_JOB = 50
_PULL = 0.003
_TEMPERATURE = Tunable(
    name=" temperature", low=-1.5, high=1.5, value=0.0, start=0, end=0, global_name=""
)  # Its logarithm is fitted too.

_ROUNDS = 7
_SWEEPS = 200

_GAMES_A_STEP = 20
_PACE = Pace(
    first_step=0.1, last_step=0.01, close_calls=0.15, fewest_games=FEWEST_GAMES, until=FITTED_BY
)


# Labels: favour the moves that the solver or a teacher finds best


@dataclass(frozen=True)
class _RankedExample(Example):
    """A position in which the priorities decide between a better and a worse move."""

    history: History = ()
    scores: dict[str, float] = field(default_factory=dict)
    slopes: Floats | None = None  # By move and global, if the priorities are linear.


class _RankingLabeller(Labeller):
    def __init__(self, judge: Judge, agent: Agent, model: AgentModel | None) -> None:
        super().__init__(judge)
        self._agent = agent
        self._model = model

    def label(self, position: Unlabelled) -> _RankedExample | None:
        model = self._model
        state = position.state
        position_text = self._agent.game.format(state)
        set_deadline(self._agent.timeout + GRACE_SECONDS, position_text)
        first = rank(self._agent, state, position.history).priorities
        if model and len(first) < 2:
            return None
        example = super().label(position)
        if not example:
            return None
        # Without a model, other values may leave other moves.
        values = {move: example.values[move] for move in first} if model else example.values
        if len(set(values.values())) == 1:
            return None
        set_deadline(model.timeout if model else GRACE_SECONDS, position_text)
        return _RankedExample(
            state,
            example.key,
            values,
            history=() if model else position.history,
            scores=totals(first),
            slopes=model.slopes(state, position.history, first) if model else None,
        )


class LabelFit:
    def __init__(self, tunable: TunableAgent, model: AgentModel | None, workers: Workers) -> None:
        self._tunable = tunable
        self._model = model
        self._workers = workers
        self._budget = workers.budget
        self.examples: list[_RankedExample] = []
        self.optimal: tuple[float, float] | None = None  # The share of them, before and after.

    def collect(self, judge: Judge, trial: GameTrial, samples: int) -> None:
        """Take positions from the agent's own games, since those are the ones that it meets."""
        game = self._tunable.game
        agent = self._model.agent if self._model else self._tunable.with_values(self._tunable.start)
        labeller = _RankingLabeller(judge, agent, self._model)
        deadline = self._budget.deadline(_LABELLED_BY)
        seen: set[str] = set()

        def is_new(position: Unlabelled) -> bool:
            known = len(seen)
            seen.add(game.key(position.state))
            return len(seen) > known

        for number in count():
            # Early on, the games leave the judge most of the time.
            until = (self._budget.share_spent + _LABELLED_BY) / 2
            extra_opening = number % _OPENING_LENGTHS if game.is_classic else 0
            played = trial.positions(agent, f"label {number}", until, extra_opening)
            games = [list(filter(is_new, positions)) for positions in played]
            examples = collect(labeller, games, deadline, self._workers, _LABELLED_BY + 0.1)
            self.examples += cast(Iterator[_RankedExample], examples)
            is_dry = number >= _OPENING_LENGTHS and not (self.examples and any(games))
            if len(self.examples) >= samples or is_dry or self._budget.is_past(_LABELLED_BY):
                break
        del self.examples[samples if self._model else min(samples, _POSITIONS_WITHOUT_A_MODEL) :]

    def fit(self, seed: int) -> Iterator[Values]:
        """Yield each set of values that is better than all before it."""
        tunable = self._tunable
        moves = [list(each.values) for each in self.examples]
        choices = Choices(moves, (each.best for each in self.examples))
        first = choices.scores(each.scores for each in self.examples)
        scores_for = self._scorer(choices, first)
        # The temperature starts from the usual spread of priorities, which the user's units set.
        middle = scores_for({t.name: t.nearest((t.low + t.high) / 2) for t in tunable.tunables})
        unit = _usual_spread(first) or _usual_spread(middle) or 1.0
        powers = np.linspace(_TEMPERATURE.low, _TEMPERATURE.high, 13)
        least, power = min((choices.loss(first, unit * 10**each), each) for each in powers)
        best = {**tunable.start, _TEMPERATURE.name: power}
        before = choices.accuracy(first)
        self.optimal = before, before

        def try_each(candidates: Sequence[Values], losses: list[float]) -> Iterator[Values]:
            nonlocal least, best
            for candidate in candidates:
                if self._budget.is_past(FITTED_BY):
                    return
                values = {name: candidate[name] for name in tunable.start}
                scores = scores_for(values)
                losses.append(choices.loss(scores, unit * 10 ** candidate[_TEMPERATURE.name]))
                if losses[-1] < least - 1e-9 and not self._budget.is_past(FITTED_BY):
                    least = losses[-1]
                    best = dict(candidate)
                    self.optimal = before, choices.accuracy(scores)
                    yield values

        search = CmaSearch([*tunable.starting_at(tunable.start), _TEMPERATURE], seed, _PULL)
        for _ in range(_MOST_GENERATIONS):
            candidates = search.ask()
            losses: list[float] = []
            yield from try_each(candidates, losses)
            if len(losses) < len(candidates) or search.is_finished:
                break
            search.tell(losses)
        yield from try_each(list(neighbours(tunable.tunables, best)), [])

    def _scorer(self, choices: Choices, first: Scores) -> Callable[[Values], Scores]:
        model = self._model
        if not model:
            return lambda values: choices.scores(self._run(values))
        slopes = np.zeros((*first.shape, len(model.names)))
        for row, each in enumerate(self.examples):
            slopes[row, : len(each.scores)] = each.slopes
        return lambda values: first + slopes @ ([values[n] for n in model.names] - model.values)

    def _run(self, values: Values) -> Iterator[dict[str, float]]:
        agent = share(self._tunable.with_values(values))
        states = [(each.state, each.history) for each in self.examples]
        size = min(_POSITIONS_A_JOB, math.ceil(len(states) / self._workers.executor.width))
        batches = ((states[start : start + size],) for start in range(0, len(states), size))
        scored = self._workers.map(_score, agent, batches, FITTED_BY, extra_mb=JUDGE_MB)
        return chain.from_iterable(scored)


def _usual_spread(scores: Scores) -> float:
    spreads = np.ma.masked_invalid(scores).std(axis=1).compressed()
    return float(np.median(spreads[spreads > 0])) if spreads.any() else 0.0


@reporting_user_code_errors()
def _score(agent: Agent, states: Sequence[tuple[Any, History]]) -> list[dict[str, float]]:
    found = []
    for state, history in states:
        set_deadline(agent.timeout + GRACE_SECONDS, agent.game.format(state))
        found.append(totals(rank(agent, state, history).priorities))
    return found


# Self-play: make the priorities the values of positions


class _ValueExplorer(SearchingExplorer):
    def __init__(self, tunable: TunableAgent, values: Values) -> None:
        self._model = AgentModel(tunable, values)
        super().__init__(self._model.agent, tunable.fit_options, len(self._model.probes))

    def describe(self, node: Node[Evaluation], moves: Sequence[str]) -> list[Floats | None]:
        """A move's slopes, and then the priority that no global changes."""
        card = Scorecard(node.detail.votes, dict.fromkeys(moves, 0))
        first = {move: card.column(move) for move in moves}
        described: list[Floats | None] = []
        for move, slopes in zip(moves, self._model.slopes(node.state, (), first, moves)):
            fixed = card.total(move) - slopes @ self._model.values
            is_unweighed = move in card.choosers and not slopes.any()  # The choice came first.
            row = np.append(slopes, fixed * (abs(fixed) > np.abs(slopes).sum()))
            described.append(None if is_unweighed else row)
        return described


def by_values(tunable: TunableAgent, play: SelfPlay, report: FitReport) -> Iterator[Values]:
    """Yield the values after each round."""
    budget = play.workers.budget
    began = budget.share_spent
    values = tunable.start
    episodes: list[Episode] = []
    for number in range(1, _ROUNDS + 1):
        explorer = share(_ValueExplorer(tunable, values))
        until = began + (FITTED_BY - began) * number / _ROUNDS
        exploration = exploration_after(episodes)
        episodes += play.round(explorer, f"values {number}", until, setting=exploration)
        report.played = len(episodes)
        features = np.array(descriptions_in(recent(episodes)))
        if len(episodes) >= FEWEST_GAMES and features.size:
            fit = fit_values(recent(episodes), features, are_few=True)
            values = _within_bounds(tunable, fit, features)
            yield values
        if budget.is_past(FITTED_BY):
            return


def _within_bounds(tunable: TunableAgent, fit: Regression, features: Floats) -> Values:
    """Turn the fitted weights into the user's units, and fit again where a bound holds one back."""
    tunables = tunable.tunables
    weights = fit.weights.copy()
    ends = [t.high if w > 0 else t.low for t, w in zip(tunables, weights)]
    room = [end / w for end, w in zip(ends, weights) if end * w > 0]
    scale = max(min(room), float(np.median(room)) / 4) if room else 1.0
    if np.mean(features[:, -1] != 0) > 0.2 and weights[-1] > 0:
        scale = 1 / weights[-1]  # The numbers that are not tuned set the unit.
    low, high = np.array([(each.low, each.high) for each in tunables], float).T / scale
    for column in [*range(len(weights))] * _SWEEPS:
        residual = fit.target[column] - fit.gram[column] @ weights
        weights[column] += residual / fit.gram[column, column]
        weights[:-1] = weights[:-1].clip(low, high)
    return {
        t.name: t.nearest(scale * weight) if varies else tunable.start[t.name]
        for t, weight, varies in zip(tunables, weights, features.std(axis=0) > 0)
    }


# Gradient: the agent explores in games against itself


class _PolicyExplorer(ModelExplorer):
    def move(
        self, state: Any, history: History, rng: Random, setting: Policy
    ) -> tuple[str, Step | None]:
        first = self.model.priorities(state, history)
        return setting.pick(first, self.model.slopes(state, history, first), rng)


def by_gradient_against_itself(
    tunable: TunableAgent, model: AgentModel, play: SelfPlay, report: FitReport
) -> Iterator[Values]:
    explorer = share(_PolicyExplorer(model))

    def play_round(name: str, policy: Policy) -> list[Episode]:
        return play.round(explorer, name, FITTED_BY, _GAMES_A_STEP, policy)

    return by_gradient(tunable, play_round, _PACE, play.workers.budget, report)


# Matches: play each set of values


# It plays the same games with each set of values, in about some share of the budget for them all.
# A score is None where somebody forfeited.
PlayEach = Callable[[str, Sequence[Values], float], Iterable[Sequence[float | None]]]


def by_matches(
    tunables: Sequence[Tunable],
    play: PlayEach,
    budget: Budget,
    seed: int,
    report: FitReport,
    until: float = FITTED_BY,
) -> Iterator[Values]:
    """The candidates of a generation share their openings. Each generation gets new ones."""
    search = CmaSearch(tunables, seed)
    generations = _GENERATIONS + _GENERATIONS_A_GLOBAL * len(tunables)
    share_of_each = (until - budget.share_spent) / generations
    path = []
    for generation in range(_MOST_GENERATIONS):
        if search.is_finished:
            return
        candidates = search.ask()
        sums = []
        for scores in play(f"fit {generation}", candidates, share_of_each):
            report.played += len(scores)
            if budget.is_past(until):
                return
            sums.append(-math.inf if None in scores else sum(filter(None, scores)))
        if len(sums) < len(candidates):
            return
        # Ranks, because a forfeit has no finite loss.
        search.tell([sum(other > each for other in sums) / len(sums) for each in sums])
        path.append(np.array(list(search.best.values()), float))
        yield late_mean(tunables, path)
