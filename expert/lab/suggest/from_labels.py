"""Label positions, search for rules, and measure the resulting rule file by running it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from random import Random
from time import monotonic
from typing import Any, Literal, TypeVar

import numpy as np
from msgspec import Struct

from expert.games.game import Game
from expert.lab.fitting.budget import Budget
from expert.lab.fitting.choices import Positions, Priorities, priorities_in, totals
from expert.lab.labels.examples import Example, Unlabelled, from_games, label
from expert.lab.labels.judge import Judge
from expert.lab.labels.positions import all_positions
from expert.lab.strategy_tree import never_loses
from expert.lab.suggest.base_program import REACHED, Base
from expert.lab.suggest.rule_lists import Conjunction, Position, Problem, search
from expert.lab.suggest.rule_text import as_source, make_rules, role_of
from expert.lab.suggest.suggestion import Score, SuggestedRule, Suggestion, find_ambiguous_pair
from expert.lab.suggest.vocabulary import Feature, PositionFacts, Vocabulary, complexity
from expert.lab.suggest.weights import search_weights
from expert.language.options import LoadOptions
from expert.play.agent import Agent
from expert.process.jobs import Executor
from expert.support.errors import UsageError

Found = TypeVar("Found")
MAX_RULES, MAX_REPAIRS = 8, 4
_MAX_FEATURES = 150
_MOST_MOVES_AHEAD = 10  # With more moves in a position, look-ahead is used only on request.
_MOST_FACTS_AHEAD = 3  # for each move and relation, on average
_TRIAL = 40  # positions
# The shares of the time by which labelling, reading the facts, the search and measuring must end.
_LABEL_UNTIL, _DESCRIBE_UNTIL, _SEARCH_UNTIL, _MEASURE_UNTIL = 0.35, 0.6, 0.75, 0.88
_SECONDS_PER_POSITION = 1.0
_SEARCH_AFTER_A_STOP = 2.0  # seconds, so that Ctrl-C during labelling still gives rules


class Settings(Struct, frozen=True):
    seed: int = 0
    samples: int = 6000
    rules: int | None = None
    verb: Literal["choose", "prefer"] | None = None
    look_ahead: bool | None = None


class Suggester:
    def __init__(
        self,
        game: Game[Any],
        teacher: Agent | None,
        agent: Agent | None,
        out: Path,
        options: LoadOptions,
        settings: Settings,
        budget: Budget,
        executor: Executor | None = None,
    ) -> None:
        """Without a teacher the solver labels. A stopped budget cuts the work short."""
        self.game = game
        self.teacher = teacher
        self.agent = agent
        self.settings = settings
        self.base = Base(game, agent, out, options)
        self._budget, self._executor = budget, executor
        self._decisions: dict[int, tuple[Sequence[str], Priorities]] = {}  # By the position's id.

    def suggest(self) -> Suggestion:
        """Find the rules. This writes nothing, but the text's includes are relative to `out`."""
        game, base, settings = self.game, self.base, self.settings
        states = all_positions(game, progress=self._budget.tick)
        labelled = self._label(states)
        exhaustive = states is not None and len(labelled) == len(states)
        training = [each for each in labelled if not each.held_out]
        evaluation = [each for each in labelled if each.held_out] or labelled
        most = settings.rules or (MAX_REPAIRS if base.has_choices else MAX_RULES)
        # In a small game the aim is a proof, and only `choose` can promise one.
        prefers = settings.verb == "prefer" or (
            not settings.verb and not states and base.gives_priorities
        )
        saliences = base.gaps(most)[0] if prefers else self._choose_saliences(most, training)
        ahead = self._ahead(training, saliences[0]) if self._looks_ahead(states is None) else []

        cases = self._snapshots(training, saliences[0], ahead)
        vocabulary = Vocabulary([position for _, position in cases], ahead)
        described = [vocabulary.features(position) for _, position in cases]
        features = _distinct(described)
        learned = [each for each, _ in cases]
        columns = [(feature, holds) for feature in features for holds in (True, False)]
        amounts = [vocabulary.amounts(position) for _, position in cases] if prefers else []
        columns += ((each, True) for each in list(dict.fromkeys(chain(*amounts)))[:_MAX_FEATURES])
        costs = [
            vocabulary.reading_cost(feature, holds) + bool(role_of(feature, base.program.templates))
            for feature, holds in columns
        ]
        if prefers:
            found, weights = self._weighted(learned, described, amounts, columns, costs, most)
        else:
            problem = self._problem(learned, described, features, costs, exact=states is not None)
            found, weights = self._best_of(search(problem, most, settings.seed)), []

        conditions = [[columns[number] for number in rule] for rule in found]
        rules = make_rules(
            conditions, weights, saliences, vocabulary.binder, base.program, base.taken_names
        )
        plays, decided = self._run(as_source(base.header, rules, {}, 0), evaluation, exhaustive)
        evaluation = evaluation[: len(plays)]
        old = [self._plays(each) for each in evaluation]
        worse = sum(
            _regret(e, new) > _regret(e, was) for e, new, was in zip(evaluation, plays, old)
        )
        imperfect = any(_regret(each, moves) for each, moves in zip(evaluation, plays))
        # Some rule fits any handful of positions, so it counts only if a handful was asked for.
        fewest = min(_TRIAL, settings.samples) if rules else _TRIAL
        return Suggestion(
            text=as_source(base.header, rules, decided, len(evaluation)),
            addition=as_source(base.libraries, rules, decided, len(evaluation)),
            rules=[SuggestedRule(rule.name, rule.sentence, decided[rule.name]) for rule in rules],
            exhaustive=exhaustive,
            sampled=states is None,
            learned_from=len(training),
            before=self._score(evaluation, old, exhaustive) if self.agent else None,
            after=self._score(evaluation, plays, exhaustive),
            worse=worse if self.agent else None,
            twins=find_ambiguous_pair(game, learned, described) if imperfect else None,
            too_late=base.too_late(saliences[0]),
            interrupted=self._budget.stopped(),
            too_short=len(labelled) < fewest and not exhaustive,
        )

    def _label(self, states: list[Any] | None) -> list[Example]:
        """All the states are shuffled, so that any first part of them is a fair sample."""
        game, budget, seed, labelled = self.game, self._budget, self.settings.seed, []
        seconds = min(_SECONDS_PER_POSITION, budget.seconds / 20) if states is None else None
        judge = Judge.of(game, self.teacher, seconds)
        # A strategy that weighs moves is already good, and errs in the positions of its own games.
        pick = self.agent.pick if self.agent and self.base.gives_priorities else None
        positions = from_games(game, judge, seed, pick)
        if states is not None:
            positions = map(Unlabelled, Random(seed).sample(states, len(states)))
        for each in label(game, judge, positions, self._executor, budget.deadline(_LABEL_UNTIL)):
            labelled.append(each)
            if budget.is_past(1) or (states is None and len(labelled) >= self.settings.samples):
                break
        if not labelled and not budget.is_past(_LABEL_UNTIL):
            raise UsageError(f"the solver reaches no position of {game.name}; give a --teacher")
        return labelled

    def _looks_ahead(self, is_large: bool) -> bool:
        if self.settings.look_ahead is not None:
            return self.settings.look_ahead
        is_narrow = len(self.game.moves(self.game.start())) <= _MOST_MOVES_AHEAD
        return bool(self.base.program.look_ahead) or (is_large and is_narrow)

    def _ahead(self, training: Sequence[Example], salience: int) -> list[str]:
        """Leave out the `after-` relations that have many facts, such as every line of the board.

        That one such fact exists says little about a move, and reading them all is slow.
        """
        ahead = self.base.relations_ahead()
        trial = [position for _, position in self._snapshots(training[:_TRIAL], salience, ahead)]
        facts = Counter(fact.relation for position in trial for fact in position.facts)
        moves = sum(len(position.moves) for position in trial)
        return [name for name in ahead if facts[name] <= _MOST_FACTS_AHEAD * moves]

    def _before(self, each: Example) -> tuple[Sequence[str], Priorities]:
        """Return the moves that the agent might play without the new rules, and its priorities."""
        if not self.agent:
            return list(each.regrets), {move: {} for move in each.regrets}
        if id(each) not in self._decisions:
            outcome = self.agent.rule_stages[0].run(each.state, list(each.regrets), self.agent.seed)
            self._decisions[id(each)] = outcome.keep, priorities_in(outcome)
            self._budget.tick()
        return self._decisions[id(each)]

    def _plays(self, each: Example) -> Sequence[str]:
        return self._before(each)[0]

    def _choose_saliences(self, rules: int, training: Sequence[Example]) -> list[int]:
        """Return the lowest saliences at which new rules can fix as many mistakes as any."""
        mistakes = (each for each in training if _regret(each, self._plays(each)))
        gaps = self.base.gaps(rules)
        reached: Counter[object] = Counter()
        stage = self.base.salience_probe(gap[0] for gap in gaps)
        for each in mistakes if len(gaps) > 1 else ():
            results = stage.run(each.state, list(each.regrets), 0).results
            reached.update(fact.values[0] for fact in results)
        stage.close()
        return max(gaps, key=lambda gap: reached[gap[0]])

    def _snapshots(
        self, training: Sequence[Example], salience: int, ahead: Sequence[str]
    ) -> list[tuple[Example, PositionFacts]]:
        """Return the facts of the positions that reach the new rules and where moves differ."""
        stage, cases = self.base.snapshot(salience, ahead), []
        for each in (each for each in training if any(each.regrets.values())):
            facts = stage.run(each.state, list(each.regrets), 0).results
            others = [fact for fact in facts if fact.relation != REACHED]
            if len(others) < len(facts):
                self._before(each)
                names = self.game.for_rules.move_names(each.state)
                cases.append((each, PositionFacts(others, list(each.regrets), names)))
            is_stopped = self._budget.stopped()
            if self._budget.is_past(_DESCRIBE_UNTIL) and (
                not is_stopped or (ahead and len(cases) >= 50)
            ):
                break
        stage.close()
        return cases

    def _weighted(
        self,
        cases: Sequence[Example],
        described: Sequence[dict[str, set[Feature]]],
        amounts: Sequence[dict[Feature, dict[str, float]]],
        columns: Sequence[tuple[Feature, bool]],
        costs: Sequence[float],
        most: int,
    ) -> tuple[list[Conjunction], list[float]]:
        if not cases:
            return [], []
        best = ([move for move, regret in each.regrets.items() if not regret] for each in cases)
        positions = Positions([list(each) for each in described], best)
        values = np.zeros((*positions.is_best.shape, len(columns)), np.float32)
        places = {feature: n for n, (feature, holds) in enumerate(columns) if holds}
        for row, (by_move, numbers) in enumerate(zip(described, amounts)):
            for move, own in enumerate(by_move.values()):
                values[row, move, [places[f] for f in own if f in places]] = 1
            for feature in numbers.keys() & places.keys():
                values[row, : len(by_move), places[feature]] = list(numbers[feature].values())
        conditions = sum(not feature.factor for feature, _ in columns)
        values[..., 1:conditions:2] = 1 - values[..., :conditions:2]
        base = positions.scores(totals(self._before(each)[1]) for each in cases)
        found = self._best_of(search_weights(positions, base, values, costs, conditions, most))
        return [each.conjunction for each in found], [each.weight for each in found]

    def _problem(
        self,
        cases: Sequence[Example],
        described: Sequence[dict[str, set[Feature]]],
        features: Sequence[Feature],
        costs: Sequence[float],
        exact: bool,
    ) -> Problem:
        numbers = {feature: number for number, feature in enumerate(features)}
        positions = []
        for each, by_move in zip(cases, described):
            moves = Counter(
                (frozenset(numbers[f] for f in by_move[move] if f in numbers), regret)
                for move, regret in each.regrets.items()
            )
            ordered = sorted(moves.items(), key=lambda item: (sorted(item[0][0]), item[0][1]))
            positions.append(
                Position(tuple(ordered), tuple(sorted(each.regrets[m] for m in self._plays(each))))
            )
        return Problem(positions, costs, exact, protect=exact and self.base.has_choices)

    def _best_of(self, improving: Iterator[list[Found]]) -> list[Found]:
        """Return the best rules found in time."""
        budget, best, at_least_until = self._budget, [], monotonic() + _SEARCH_AFTER_A_STOP
        for best in improving:  # noqa: B007
            if budget.is_past(_SEARCH_UNTIL) and (
                not budget.stopped() or monotonic() > at_least_until
            ):
                break
        return best

    def _run(
        self, text: str, positions: Sequence[Example], needs_all: bool
    ) -> tuple[list[Sequence[str]], Counter[str]]:
        """Return the moves that the new rules play, and how many positions each rule decides."""
        plays: list[Sequence[str]] = []
        decided: Counter[str] = Counter()
        with self.base.agent_for(text) as agent:
            for each in positions:
                outcome = agent.rule_stages[0].run(each.state, list(each.regrets), 0)
                plays.append(outcome.keep)
                decided.update({str(vote.rule) for vote in outcome.votes})
                self._before(each)
                is_late = self._budget.is_past(_MEASURE_UNTIL) and not self._budget.stopped()
                if is_late and not needs_all:
                    break
        return plays, decided

    def _score(
        self, positions: Sequence[Example], plays: Sequence[Sequence[str]], whole: bool
    ) -> Score:
        optimal = sum(not _regret(each, moves) for each, moves in zip(positions, plays))
        by_position = {self.game.format(each.state): moves for each, moves in zip(positions, plays)}
        return Score(
            len(positions), optimal, never_loses(self.game, by_position) if whole else None
        )


def _regret(each: Example, moves: Sequence[str]) -> int:
    return max(each.regrets[move] for move in moves)


def _distinct(described: Sequence[dict[str, set[Feature]]]) -> list[Feature]:
    """Keep one of each group of equivalent features, and drop those that are always true."""
    where: dict[Feature, list[int]] = {}
    moves = [features for by_move in described for features in by_move.values()]
    for number, features in enumerate(moves):
        for feature in features:
            where.setdefault(feature, []).append(number)
    kept: dict[tuple[int, ...], Feature] = {}
    for feature in sorted(where, key=lambda f: (not f.move_slot, complexity(f))):
        if len(where[feature]) < len(moves):
            kept.setdefault(tuple(where[feature]), feature)
    return sorted(kept.values(), key=lambda f: len(f.constants) + bool(f.extreme))[:_MAX_FEATURES]
