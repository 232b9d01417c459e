"""Find rules that play the moves which the solver or a teacher found best."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from time import monotonic
from typing import Any, NamedTuple, TypeVar

import numpy as np
from msgspec import Struct

from expert.games.game import Game
from expert.play.agent import Agent
from expert.tools.fit.base_program import REACHED, BaseProgram
from expert.tools.fit.budget import Budget
from expert.tools.fit.choices import Choices, Ranking, rank, totals
from expert.tools.fit.examples import Example
from expert.tools.fit.features import Condition, Feature, PositionFacts, Vocabulary, complexity
from expert.tools.fit.rule_lists import ListProblem, MoveClasses, search_lists
from expert.tools.fit.rule_text import Rule, write_rule
from expert.tools.fit.selection import Candidates, LabelLoss, select_weighted
from expert.tools.fit.sentences import role_of

Found = TypeVar("Found")
FEW_POSITIONS = 40
_MAX_FEATURES = 150
_MOST_FACTS_AHEAD = 3  # for each move and relation, on average
# The shares of the time by which reading the facts and the search must end.
_DESCRIBE_UNTIL = 0.6
_SEARCH_UNTIL = 0.75
# So that Ctrl-C during labelling still gives rules.
_POSITIONS_AFTER_A_STOP = 50
_SECONDS_AFTER_A_STOP = 2.0


class AmbiguousPair(Struct, frozen=True):
    """A `good` move in `position`, and a `bad` move in `bad_position`, with the same facts."""

    position: str
    good: str
    bad_position: str
    bad: str
    facts: list[str]

    def __str__(self) -> str:
        where = "" if self.bad_position == self.position else f"in {self.bad_position}, "
        good = f"In the position {self.position}, the move {self.good} is good"
        return f"{good}, but {where}{self.bad} is bad."


class _Case(NamedTuple):
    """An example in which moves differ, and which the new rules get to see."""

    example: Example
    facts: PositionFacts
    conditions: dict[str, set[Feature]]  # By move.


class RulesFromLabels:
    def __init__(self, base: BaseProgram, agent: Agent | None, budget: Budget) -> None:
        """A stopped budget cuts the work short."""
        self._base = base
        self._agent = agent
        self._budget = budget
        self._rankings: dict[int, Ranking] = {}  # By the example's id.
        self._cases: list[_Case] = []
        self.top_salience = 0

    def fit(
        self,
        examples: Sequence[Example],
        most: int,
        *,
        prefers: bool,
        looks_ahead: bool,
        exact: bool,
        seed: int,
    ) -> list[Rule]:
        """`exact` says that the examples are all of a game, and not a sample."""
        base = self._base
        saliences = base.gaps(most)[0] if prefers else self._choose_saliences(most, examples)
        self.top_salience = saliences[0]
        ahead = self._ahead(examples) if looks_ahead else []
        snapshots = self._snapshots(examples, ahead)
        vocabulary = Vocabulary([facts for _, facts in snapshots], ahead)
        self._cases = [
            _Case(each, facts, vocabulary.conditions(facts)) for each, facts in snapshots
        ]
        features = _distinct(self._cases)
        if prefers:
            found = self._select_weighted(vocabulary, features, most)
        else:
            found = self._select_list(vocabulary, features, most, exact, seed)
        rules = []
        taken = base.taken_names
        for (conditions, weights), salience in zip(found, saliences):
            rule = write_rule(
                conditions,
                weights,
                salience=salience,
                program=base.program,
                taken=taken,
                binder=vocabulary.binder,
            )
            rules.append(rule)
            taken.add(rule.name)
        return rules

    def before(self, example: Example) -> Ranking:
        """What the agent makes of the position without the new rules."""
        moves = list(example.values)
        if not self._agent:
            return Ranking(moves, {move: {} for move in moves}, set())
        if id(example) not in self._rankings:
            ranking = rank(self._agent, example.state, moves=moves, seed=self._agent.seed)
            self._rankings[id(example)] = ranking
            self._budget.tick()
        return self._rankings[id(example)]

    def ambiguous_pair(self) -> AmbiguousPair | None:
        return _ambiguous_pair(self._base.game, self._cases)

    def _choose_saliences(self, rules: int, examples: Sequence[Example]) -> list[int]:
        """Return the lowest saliences at which new rules can fix as many mistakes as any."""
        gaps = self._base.gaps(rules)
        if len(gaps) == 1:
            return gaps[0]
        reached: Counter[object] = Counter()
        stage = self._base.salience_probe(gap[0] for gap in gaps)
        for each in examples:
            if each.worst_regret(self.before(each).best):
                results = stage.run(each.state, list(each.values), 0).results
                reached.update(fact.values[0] for fact in results)
        stage.close()
        return max(gaps, key=lambda gap: reached[gap[0]])

    def _ahead(self, examples: Sequence[Example]) -> list[str]:
        """Leave out the `after-` relations that have many facts, such as every line of the board.

        That one such fact exists says little about a move, and reading them all is slow.
        """
        ahead = self._base.relations_ahead()
        trial = [facts for _, facts in self._snapshots(examples[:FEW_POSITIONS], ahead)]
        facts = Counter(fact.relation for position in trial for fact in position.facts)
        moves = sum(len(position.moves) for position in trial)
        return [name for name in ahead if facts[name] <= _MOST_FACTS_AHEAD * moves]

    def _snapshots(
        self, examples: Sequence[Example], ahead: Sequence[str]
    ) -> list[tuple[Example, PositionFacts]]:
        """Return the facts of the positions that reach the new rules and where moves differ."""
        stage = self._base.snapshot(self.top_salience, ahead)
        found = []
        for each in examples:
            moves = list(each.values)
            if not each.worst_regret(moves):
                continue
            facts = stage.run(each.state, moves, 0).results
            others = [fact for fact in facts if fact.relation != REACHED]
            if len(others) < len(facts):
                self.before(each)  # Now, so that its time counts for this phase.
                names = self._base.game.for_rules.move_names(each.state)
                found.append((each, PositionFacts(others, moves, names)))
            has_enough = bool(ahead) and len(found) >= _POSITIONS_AFTER_A_STOP
            if self._must_end(_DESCRIBE_UNTIL, has_enough):
                break
        stage.close()
        return found

    def _costs(self, vocabulary: Vocabulary, columns: Sequence[Condition]) -> list[float]:
        templates = self._base.program.templates
        return [
            vocabulary.reading_cost(feature, holds) + bool(role_of(feature, templates))
            for feature, holds in columns
        ]

    def _select_weighted(
        self, vocabulary: Vocabulary, features: Sequence[Feature], most: int
    ) -> list[tuple[list[Condition], list[float]]]:
        cases = self._cases
        if not cases:
            return []
        sums = [vocabulary.terms(case.facts) for case in cases]
        # A count that never passes 1 says no more than its condition.
        terms = dict.fromkeys(
            term
            for by_term in sums
            for term, by_move in by_term.items()
            if not term.is_count or max(by_move.values()) > 1
        )
        conditions = _with_negations(features)
        columns = conditions + [(term, True) for term in list(terms)[:_MAX_FEATURES]]
        places = {feature: place for place, (feature, holds) in enumerate(columns) if holds}
        choices = Choices(
            [case.facts.moves for case in cases], (case.example.best for case in cases)
        )
        values = np.zeros((*choices.is_best.shape, len(columns)), np.float32)
        for row, (case, by_term) in enumerate(zip(cases, sums)):
            for move, of_move in enumerate(case.conditions.values()):
                values[row, move, [places[each] for each in of_move if each in places]] = 1
            for term in by_term.keys() & places.keys():
                values[row, : len(case.conditions), places[term]] = list(by_term[term].values())
        values[..., 1 : len(conditions) : 2] = 1 - values[..., : len(conditions) : 2]
        old = choices.scores(totals(self.before(case.example).priorities) for case in cases)
        candidates = Candidates(
            amounts=values[..., None],
            ease=np.ones(len(columns)),
            costs=np.array(self._costs(vocabulary, columns)),
            conditions=len(conditions),
        )
        found = self._best_of(select_weighted(LabelLoss(choices, old), old, candidates, most))
        return [([columns[n] for n in each.conjunction], each.weights) for each in found]

    def _select_list(
        self, vocabulary: Vocabulary, features: Sequence[Feature], most: int, exact: bool, seed: int
    ) -> list[tuple[list[Condition], list[float]]]:
        numbers = {feature: number for number, feature in enumerate(features)}
        positions = []
        for example, _, by_move in self._cases:
            moves = Counter(
                (frozenset(numbers[each] for each in by_move[move] if each in numbers), regret)
                for move, regret in example.regrets.items()
            )
            ordered = sorted(moves.items(), key=lambda item: (sorted(item[0][0]), item[0][1]))
            before = sorted(example.regrets[move] for move in self.before(example).best)
            positions.append(MoveClasses(tuple(ordered), tuple(before)))
        columns = _with_negations(features)
        costs = self._costs(vocabulary, columns)
        problem = ListProblem(positions, costs, exact, protect=exact and self._base.has_choices)
        found = self._best_of(search_lists(problem, most, seed))
        return [([columns[n] for n in conjunction], []) for conjunction in found]

    def _best_of(self, improving: Iterator[list[Found]]) -> list[Found]:
        """Return the best rules found in time."""
        best: list[Found] = []
        at_least_until = monotonic() + _SECONDS_AFTER_A_STOP
        for best in improving:  # noqa: B007
            if self._must_end(_SEARCH_UNTIL, has_enough=monotonic() > at_least_until):
                break
        return best

    def _must_end(self, share: float, has_enough: bool) -> bool:
        """After Ctrl-C, a phase goes on until it has enough for some rules."""
        return self._budget.is_past(share) and (has_enough or not self._budget.stopped())


def _with_negations(features: Sequence[Feature]) -> list[Condition]:
    return [(feature, holds) for feature in features for holds in (True, False)]


def _distinct(cases: Sequence[_Case]) -> list[Feature]:
    """Keep one of each group of equivalent features, and drop those that are always true."""
    where: dict[Feature, list[int]] = {}
    moves = [features for case in cases for features in case.conditions.values()]
    for number, features in enumerate(moves):
        for feature in features:
            where.setdefault(feature, []).append(number)
    kept: dict[tuple[int, ...], Feature] = {}
    for feature in sorted(where, key=lambda f: (not f.move_slot, complexity(f))):
        if len(where[feature]) < len(moves):
            kept.setdefault(tuple(where[feature]), feature)
    return sorted(kept.values(), key=lambda f: len(f.constants) + bool(f.extreme))[:_MAX_FEATURES]


def _ambiguous_pair(game: Game[Any], cases: Sequence[_Case]) -> AmbiguousPair | None:
    """Return the simplest pair: within one position if possible, and with few legal moves."""
    labelled = [case.example for case in cases]
    good: dict[frozenset[Feature], dict[int, str]] = defaultdict(dict)
    bad: dict[frozenset[Feature], dict[int, str]] = defaultdict(dict)
    for number, (each, _, by_move) in enumerate(cases):
        for move, regret in each.regrets.items():
            (bad if regret else good)[frozenset(by_move[move])][number] = move
    pairs = [
        (number, number if number in bad[features] else min(bad[features]), features)
        for features in good
        if features in bad
        for number in good[features]
    ]
    if not pairs:
        return None
    one, other, features = min(pairs, key=lambda p: (p[0] != p[1], len(labelled[p[0]].regrets)))
    move_conditions = sorted(
        (f for f in features if f.move_slot and not f.number), key=lambda f: len(f.constants)
    )
    most = {f.relation: len(f.constants) for f in move_conditions}
    return AmbiguousPair(
        game.format(labelled[one].state),
        good[features][one],
        game.format(labelled[other].state),
        bad[features][other],
        sorted(f.pattern() for f in move_conditions if len(f.constants) == most[f.relation]),
    )
