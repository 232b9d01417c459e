"""Learn weighted rules from games against itself, in a game that no solver can judge.

A value is fitted to every term that the facts after a move give. Rules are then picked for the few
terms that best tell the moves of one position apart by that value. So a term that only foretells
the result, and is the same for all moves, gets no rule.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from random import Random
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from expert.games.game import Game, History
from expert.language.options import DISK
from expert.language.syntax import constructs
from expert.language.syntax.reader import parse
from expert.language.syntax.values import Fact
from expert.play.agent import Agent
from expert.play.rule_stage import RuleStage
from expert.process.jobs import share
from expert.process.workers import GRACE_SECONDS
from expert.support.errors import UsageError
from expert.support.files import KNOWLEDGE
from expert.tools.fit.base_program import BaseProgram
from expert.tools.fit.choices import Floats, rank, totals
from expert.tools.fit.features import Feature, Terms
from expert.tools.fit.rule_text import Rule, as_source, unused_name, write_rule
from expert.tools.fit.selection import Candidates, ValueLoss, WeightedRule, select_weighted
from expert.tools.fit.self_play import FEWEST_GAMES, Episode, SelfPlay, explored, fit_values, recent
from expert.tools.fit.trial import GameTrial

LEARNED_BY = 0.9  # As a share of the time budget.
_ROUND_ENDS = (0.05, 0.15, 0.28, 0.44, 0.62, 0.81, 1)  # As shares of the time for learning.
_RULES_IN_TRAINING = 6  # Fewer rules play more games, which teach more than better games would.
# In this share of the positions, so many moves are described.
_COMPARED_SHARE = 0.04
_COMPARED_MOVES = 5
_MOST_FACTS = 40  # Of one relation after one move, on average.
_LEAST_NARROWED = 0.004  # The share of the positions in which a tactical rule must matter.
_TACTICS = KNOWLEDGE / "suggest" / "tactics.clp"


class _Note(NamedTuple):
    """The played move comes first. Each move has its facts, and its priority from the old rules."""

    facts: list[Any]
    priorities: list[float]
    progress: float
    narrowed_by: list[str]  # The rules whose `choose` or `avoid` ruled out some moves.


class _RuleExplorer(NamedTuple):
    agent: Agent
    snapshot: RuleStage
    new_rules: frozenset[str]

    @property
    def game(self) -> Game[Any]:
        return self.agent.game

    @property
    def timeout(self) -> float:
        return 2 * self.snapshot.limits.seconds + GRACE_SECONDS

    def move(self, state: Any, history: History, rng: Random, setting: None) -> tuple[str, _Note]:
        ranking = rank(self.agent, state, history)
        left = ranking.priorities
        move = explored(totals(left), history, rng)
        described = [move]
        if rng.random() < _COMPARED_SHARE:
            rivals = [each for each in left if each != move]
            described += rng.sample(rivals, min(len(rivals), _COMPARED_MOVES - 1))
        seen = self.snapshot.run(state, described, 0)
        facts: dict[str, list[Fact]] = {each: [] for each in described}
        progress = 0.0
        for fact in seen.results:
            if fact.relation == "phase":
                progress = fact.values[0]  # type: ignore[assignment]
            elif fact.slots and fact.slots[0] == "move":
                facts[seen.turn.names[fact.values[:1]]].append(_without_move_and_lists(fact))
        old = [
            sum(amount for rule, amount in left[each].items() if rule not in self.new_rules)
            for each in described
        ]
        is_narrowed = bool(ranking.narrowers) and len(left) < len(self.game.moves(state))
        narrowed_by = list(ranking.narrowers) if is_narrowed else []
        return move, _Note(list(facts.values()), old, progress, narrowed_by)


def _without_move_and_lists(fact: Fact) -> Fact:
    """Such facts recur often, so they are quick to send and to look up."""
    slots = {
        slot: value
        for slot, value in zip(fact.slots or (), fact.values)
        if slot != "move" and type(value) is not tuple
    }
    return Fact(fact.relation, tuple(slots), tuple(slots.values()))


def _read_tactics() -> dict[str, Rule]:
    """Each by the relation in its first condition."""
    forms, _ = parse(DISK.read(_TACTICS))
    tactics = {}
    for rule in map(constructs.Rule, forms):
        patterns = [each.node for each in rule.conditions]
        (action,) = rule.actions
        tactics[patterns[0].head] = Rule(
            name=rule.name,
            sentence=rule.comment,
            salience=0,
            patterns=[each.written() for each in patterns],
            verb=action.head,
        )
    return tactics


class RulesFromSelfPlay:
    def __init__(self, base: BaseProgram, most_rules: int) -> None:
        self._base = base
        self._most = most_rules
        self._saliences = base.gaps(most_rules)[0]
        self.top_salience = self._saliences[0]
        tactics = _read_tactics()
        self._tactics = {
            relation: rule
            for relation, rule in tactics.items()
            if relation.removeprefix("after-") in base.program.templates and not base.has_choices
        }
        self._ahead = [name for name in base.relations_to_weigh() if name not in tactics]
        self._terms: Terms | None = None
        self._columns: dict[Feature, int] = {}
        self.episodes: list[Episode] = []
        self.compared = 0  # The positions in which several moves were described.
        self.decides: Counter[str] = Counter()  # In how many of those each rule changes the move.

    def fit(self, play: SelfPlay, trial: GameTrial) -> list[Rule]:
        base = self._base
        budget = play.workers.budget
        began = budget.share_spent
        rules = self._tactical_rules()
        for number, end in enumerate(_ROUND_ENDS):
            if budget.is_past(LEARNED_BY):
                break
            agent = base.agent_for(as_source(base.header, rules))
            if trial.wants_a_point:
                trial.add_point(agent)
            names = frozenset(rule.name for rule in rules)
            explorer = share(_RuleExplorer(agent, base.snapshot_ahead(self._ahead), names))
            self._keep(play.round(explorer, f"round {number}", began + (LEARNED_BY - began) * end))
            if len(self.episodes) >= FEWEST_GAMES and end < 1:
                rules = self._select(min(self._most, len(self._tactics) + _RULES_IN_TRAINING))
        return self._select(self._most) if len(self.episodes) >= FEWEST_GAMES else rules

    def _keep(self, episodes: Sequence[Episode]) -> None:
        """Turn the facts into rows of numbers, which take less room."""
        notes: list[_Note] = [note for each in episodes for note in each.notes]
        if notes and not self._terms:
            sample = [fact for note in notes for fact in note.facts[0]]
            sizes = Counter(fact.relation for fact in sample)
            self._ahead = [name for name in self._ahead if sizes[name] <= _MOST_FACTS * len(notes)]
            self._terms = Terms(sample)
        wanted = set(self._ahead)
        for note in notes:
            kept = ([fact for fact in facts if fact.relation in wanted] for facts in note.facts)
            note.facts[:] = map(self._row, kept)
        self.episodes += episodes

    def _row(self, facts: Sequence[Fact]) -> dict[int, float]:
        assert self._terms
        row: dict[int, float] = {}
        for fact in facts:
            for term, amount in self._terms.of(fact).items():
                column = self._columns.setdefault(term, len(self._columns))
                row[column] = row.get(column, 0) + amount
        return row

    def _tactical_rules(self) -> list[Rule]:
        """They are used from the start, and dropped if the games show that they seldom matter."""
        notes = [note for each in recent(self.episodes) for note in each.notes]
        narrowed = Counter(name for note in notes for name in note.narrowed_by)
        rules = []
        for (relation, rule), salience in zip(list(self._tactics.items()), self._saliences):
            name = unused_name([rule.name], self._base.taken_names)
            if narrowed[name] < _LEAST_NARROWED * len(notes):
                del self._tactics[relation]
                continue
            rules.append(rule._replace(name=name, salience=salience))
            self.decides[name] = round(narrowed[name] / max(1, len(notes)) * self.compared)
        return rules[: self._most - 1]

    def _select(self, most: int) -> list[Rule]:
        if not self._columns:
            raise UsageError(
                f"no solver can judge {self._base.game.name}, and its facts give nothing to weigh; "
                "derive some facts in --agent, or give a --teacher"
            )
        episodes = [_without_last_note(each) for each in recent(self.episodes)]
        notes = [note for each in episodes for note in each.notes if note]
        compared = [note for note in notes if len(note.facts) > 1]
        self.compared = len(compared)
        rules = self._tactical_rules()
        if not compared:
            return rules
        value = fit_values(episodes, self._matrix(notes, moves=1), sparse=True).weights
        terms = [each._replace(move_slot="move", is_ahead=True) for each in self._columns]
        for (column,), weights, changed in self._weigh(terms, compared, value, most - len(rules)):
            rule = write_rule(
                [(terms[column], True)],
                weights,
                salience=self._saliences[len(rules)],
                program=self._base.program,
                taken=self._base.taken_names | {each.name for each in rules},
            )
            rules.append(rule)
            self.decides[rule.name] = changed
        return rules

    def _weigh(
        self, terms: Sequence[Feature], notes: Sequence[_Note], value: Floats, most: int
    ) -> list[WeightedRule]:
        """Select the terms that best tell the moves of each note apart by their value."""
        rows = self._matrix(notes)
        sizes = np.array([len(note.facts) for note in notes])
        is_open = np.arange(sizes.max()) < sizes[:, None]
        by_move = np.zeros((*is_open.shape, rows.shape[1]), np.float32)
        by_move[is_open] = rows
        candidates = Candidates(
            amounts=np.stack(np.split(by_move[..., :-1], 2, axis=-1), axis=-1),
            ease=_ease(terms, in_use=(rows != 0).mean(axis=0)),
            costs=np.zeros(len(terms)),
        )
        loss = ValueLoss(by_move @ value, is_open)
        steps = list(select_weighted(loss, by_move[..., -1].astype(float), candidates, most))
        return steps[-1] if steps else []

    def _matrix(self, notes: Sequence[_Note], moves: int | None = None) -> NDArray[np.float32]:
        """Each term, then each term times the progress of the game, and last the old priority."""
        terms = _dense([row for note in notes for row in note.facts[:moves]], len(self._columns))
        pairs = [(note.progress, each) for note in notes for each in note.priorities[:moves]]
        progress, old = np.hsplit(np.array(pairs, np.float32), 2)
        old = old.clip(*np.quantile(old, (0.02, 0.98)))  # A veto is no weight.
        return np.hstack([terms, terms * progress * self._base.has_phases, old])


def _dense(rows: Sequence[Mapping[int, float]], width: int) -> NDArray[np.float32]:
    matrix = np.zeros((len(rows), width), np.float32)
    numbers = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
    columns = np.fromiter((column for row in rows for column in row), int)
    matrix[numbers, columns] = [amount for row in rows for amount in row.values()]
    return matrix


def _ease(terms: Sequence[Feature], in_use: Floats) -> Floats:
    """A lead is the easiest to read, unless only one side ever has anything to count."""
    shares = list(zip(terms, in_use))
    seldom_mine = {term.relation for term, used in shares if term.number == "mine" and used < 0.05}
    theirs = {term.relation for term, used in shares if term.number == "theirs" and used > 0.05}
    one_sided = seldom_mine & theirs

    def ease(term: Feature) -> float:
        if term.number != "lead":
            return 0.8
        return 0.6 if term.relation in one_sided else 1

    return np.array([ease(term) for term in terms])


def _without_last_note(episode: Episode) -> Episode:
    """A finished game needs no value."""
    return episode._replace(notes=[*episode.notes[:-1], None])
