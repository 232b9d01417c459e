"""Label positions, search for rules, and measure the resulting rule file by running it."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from time import monotonic
from typing import Any

from msgspec import Struct

from expert.games.game import Game
from expert.lab.positions import all_positions
from expert.lab.suggest.ambiguity import find_ambiguous_pair
from expert.lab.suggest.base import REACHED, Base
from expert.lab.suggest.labels import LabelledPosition, label
from expert.lab.suggest.search import Conjunction, Position, Problem, search
from expert.lab.suggest.suggestion import Score, SuggestedRule, Suggestion
from expert.lab.suggest.vocabulary import Feature, PositionFacts, Vocabulary, complexity
from expert.lab.suggest.writing import as_source, make_rules, role_of
from expert.lab.verify.defeats import never_loses
from expert.language.options import LoadOptions
from expert.play.agent import Agent
from expert.play.loading import plan_agent
from expert.play.oracle import Oracle
from expert.support.errors import UsageError
from expert.support.progress import Progress, no_progress

_MAX_RULES, _MAX_REPAIRS = 8, 4
_MAX_FEATURES = 150
# The shares of the time limit by which labelling, and then the search, must end.
_LABEL_UNTIL, _SEARCH_UNTIL = 0.4, 0.8
_SHORTEST_SEARCH = 2.0  # seconds, so that a stop during labelling still gives rules


class Settings(Struct, frozen=True):
    seed: int = 0
    seconds: float = 150
    samples: int = 6000
    rules: int | None = None


class Suggester:
    def __init__(
        self,
        game: Game[Any],
        teacher: Agent | Oracle,
        agent: Agent | None,
        out: Path,
        options: LoadOptions,
        settings: Settings,
        progress: Progress = no_progress,
        stopped: Callable[[], bool] = lambda: False,
    ) -> None:
        """Once `stopped` returns true, the work is cut short, and uses what it has so far."""
        self.game = game
        self.teacher = teacher
        self.agent = agent
        self.settings = settings
        self.base = Base(game, agent, out, options)
        self._progress = progress
        self._stopped = stopped
        self._started = monotonic()

    def suggest(self) -> Suggestion:
        """Find the rules. This writes nothing, but the text's includes are relative to `out`."""
        game, base, settings = self.game, self.base, self.settings
        states = all_positions(game)
        labelled = self._label(states)
        exhaustive = states is not None and len(labelled) == len(states)
        training = [each for each in labelled if not each.held_out]
        evaluation = [each for each in labelled if each.held_out] or labelled
        before = [self._plays(each) for each in training]
        most = settings.rules or (_MAX_REPAIRS if base.has_choices else _MAX_RULES)
        saliences = self._choose_saliences(
            most, [e for e, moves in zip(training, before) if _regret(e, moves)]
        )

        cases = self._snapshots(training, before, saliences[0])
        vocabulary = Vocabulary([position for _, _, position in cases])
        described = [vocabulary.features(position) for _, _, position in cases]
        features = _distinct(described)
        costs = [
            vocabulary.reading_cost(f) + bool(role_of(f, base.program.templates)) for f in features
        ]
        problem = self._problem(cases, described, features, costs, exact=states is not None)
        found = self._search(problem, most)

        conditions = [[(features[c // 2], c % 2 == 0) for c in rule] for rule in found]
        taken = [rule.name for rule in base.program.rules]
        rules = make_rules(conditions, saliences, vocabulary.binder, base.program.templates, taken)
        plays, decided = self._run(as_source(base.header, rules, {}, 0), evaluation)
        old = before if evaluation is labelled else [self._plays(each) for each in evaluation]
        worse = sum(
            _regret(e, new) > _regret(e, was) for e, new, was in zip(evaluation, plays, old)
        )
        imperfect = any(_regret(each, moves) for each, moves in zip(evaluation, plays))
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
            twins=find_ambiguous_pair(game, [e for e, _, _ in cases], described)
            if imperfect
            else None,
            too_late=base.too_late(saliences[0]),
            interrupted=self._stopped(),
        )

    def _report_progress(self) -> None:
        total = round(self.settings.seconds)
        self._progress(min(total, int(monotonic() - self._started)), total)

    def _label(self, states: list[Any] | None) -> list[LabelledPosition]:
        labelled, deadline = [], self._started + _LABEL_UNTIL * self.settings.seconds
        for each in label(self.game, self.teacher, states, self.settings.seed):
            labelled.append(each)
            self._report_progress()
            enough = states is None and len(labelled) >= self.settings.samples
            if enough or self._stopped() or (monotonic() > deadline and len(labelled) >= 50):
                break
        if not labelled:
            raise UsageError(
                f"the solver reaches no position of {self.game.name}; give a --teacher"
            )
        return labelled

    def _plays(self, each: LabelledPosition) -> Sequence[str]:
        """Return the moves that the agent might play without the new rules."""
        return self.agent.decide_state(each.state).best if self.agent else list(each.regrets)

    def _choose_saliences(self, rules: int, mistakes: Sequence[LabelledPosition]) -> list[int]:
        """Return the lowest saliences at which new rules can fix as many mistakes as any."""
        gaps = self.base.gaps(rules)
        reached: Counter[object] = Counter()
        stage = self.base.salience_probe(gap[0] for gap in gaps)
        for each in mistakes if len(gaps) > 1 else ():
            results = stage.run(each.state, list(each.regrets), 0).results
            reached.update(fact.values[0] for fact in results)
        stage.close()
        return max(gaps, key=lambda gap: reached[gap[0]])

    def _snapshots(
        self, training: Sequence[LabelledPosition], before: Sequence[Sequence[str]], salience: int
    ) -> list[tuple[LabelledPosition, Sequence[str], PositionFacts]]:
        """Return the facts of the positions that reach the new rules and where moves differ."""
        stage, cases = self.base.snapshot(salience), []
        for each, moves in zip(training, before):
            if any(each.regrets.values()):
                facts = stage.run(each.state, list(each.regrets), 0).results
                others = [fact for fact in facts if fact.relation != REACHED]
                if len(others) < len(facts):
                    position = PositionFacts(
                        others, list(each.regrets), self.game.move_names(each.state)
                    )
                    cases.append((each, moves, position))
                self._report_progress()
        stage.close()
        return cases

    def _problem(
        self,
        cases: Sequence[tuple[LabelledPosition, Sequence[str], PositionFacts]],
        described: Sequence[dict[str, set[Feature]]],
        features: Sequence[Feature],
        costs: Sequence[float],
        exact: bool,
    ) -> Problem:
        numbers = {feature: number for number, feature in enumerate(features)}
        positions = []
        for (each, before, _), by_move in zip(cases, described):
            moves = Counter(
                (frozenset(numbers[f] for f in by_move[move] if f in numbers), regret)
                for move, regret in each.regrets.items()
            )
            ordered = sorted(moves.items(), key=lambda item: (sorted(item[0][0]), item[0][1]))
            positions.append(
                Position(tuple(ordered), tuple(sorted(each.regrets[m] for m in before)))
            )
        return Problem(positions, costs, exact, protect=exact and self.base.has_choices)

    def _search(self, problem: Problem, most: int) -> list[Conjunction]:
        """Return the best rules found in time."""
        deadline, best = self._started + _SEARCH_UNTIL * self.settings.seconds, []
        at_least_until = monotonic() + _SHORTEST_SEARCH
        for found in search(problem, most, self.settings.seed):
            best = found
            self._report_progress()
            if monotonic() > (min(deadline, at_least_until) if self._stopped() else deadline):
                break
        return best

    def _run(
        self, text: str, positions: Sequence[LabelledPosition]
    ) -> tuple[list[Sequence[str]], Counter[str]]:
        """Return the moves that the new rules play, and how many positions each rule decides."""
        out = self.base.out.resolve()
        plays: list[Sequence[str]] = []
        decided: Counter[str] = Counter()
        with plan_agent(self.game, out, self.base.options.with_buffers({out: text})) as agent:
            for each in positions:
                outcome = agent.rule_stages[0].run(each.state, list(each.regrets), 0)
                plays.append(outcome.keep)
                decided.update({str(vote.rule) for vote in outcome.votes if vote.verb == "choose"})
                self._report_progress()
        return plays, decided

    def _score(
        self, positions: Sequence[LabelledPosition], plays: Sequence[Sequence[str]], whole: bool
    ) -> Score:
        optimal = sum(not _regret(each, moves) for each, moves in zip(positions, plays))
        by_position = {self.game.format(each.state): moves for each, moves in zip(positions, plays)}
        return Score(
            len(positions), optimal, never_loses(self.game, by_position) if whole else None
        )


def _regret(each: LabelledPosition, moves: Sequence[str]) -> int:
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
    return sorted(kept.values(), key=lambda f: len(f.constants))[:_MAX_FEATURES]
