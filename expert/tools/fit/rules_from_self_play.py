"""Learn weighted rules from games against itself, in a game that no solver can judge.

A value is fitted to every term that the facts after a move give. Rules are then picked for the few
terms that come closest to that value, and that best tell the moves of one position apart by it.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from expert.engine.lines import Evaluation
from expert.engine.votes import Scorecard
from expert.language.options import DISK
from expert.language.syntax import constructs
from expert.language.syntax.reader import parse
from expert.language.syntax.values import Fact
from expert.play.agent import Agent
from expert.play.search.tree import Node
from expert.process.jobs import share
from expert.support.errors import UsageError
from expert.support.files import KNOWLEDGE
from expert.tools.fit.base_program import BaseProgram
from expert.tools.fit.choices import Floats
from expert.tools.fit.features import Feature, Terms
from expert.tools.fit.position_values import descriptions_in, exploration_after, fit_values, recent
from expert.tools.fit.rule_text import Rule, as_source, unused_name, write_rule
from expert.tools.fit.searching_explorer import SearchingExplorer
from expert.tools.fit.selection import Candidates, ValueLoss, WeightedRule, select_weighted
from expert.tools.fit.self_play import FEWEST_GAMES, Episode, SelfPlay
from expert.tools.fit.trial import GameTrial

LEARNED_BY = 0.85  # As a share of the time budget.
_ROUND_ENDS = (0.05, 0.15, 0.28, 0.44, 0.62, 0.81, 1)  # As shares of the time for learning.
_RULES_IN_TRAINING = 8  # Fewer rules play more games, which teach more than better games would.
_COMPARED_SHARE = 0.1  # Of the positions. Rules are picked by the moves of these.
_MOST_FACTS = 40  # Of one relation after one move, on average.
_LEAST_NARROWED = 0.004  # The share of the positions in which a tactical rule must matter.
_TACTICS = KNOWLEDGE / "suggest" / "tactics.clp"


class _Description(Struct):
    """The position after a move. Its facts give way to its terms, which take less room."""

    facts: list[Fact]
    old_priority: float  # From the rules that were there before.
    progress: float  # Of the game, before the move.
    terms: NDArray[np.float32] | None = None  # By column. Those that were found later are 0.


class _RuleExplorer(SearchingExplorer):
    def __init__(
        self, base: BaseProgram, agent: Agent, new_rules: Sequence[Rule], ahead: Sequence[str]
    ) -> None:
        super().__init__(agent, base.options, runs_to_describe=1)
        self.compared_share = _COMPARED_SHARE
        self._snapshot = base.snapshot_ahead(ahead)
        self._new_rules = {rule.name for rule in new_rules}

    def describe(self, node: Node[Evaluation], moves: Sequence[str]) -> list[_Description]:
        seen = self._snapshot.run(node.state, moves, 0)
        facts: dict[str, list[Fact]] = {move: [] for move in moves}
        progress = 0.0
        for fact in seen.results:
            if fact.relation == "phase":
                progress = fact.values[0]  # type: ignore[assignment]
            elif fact.slots and fact.slots[0] == "move":
                facts[seen.turn.names[fact.values[:1]]].append(_without_move_and_lists(fact))
        card = Scorecard(node.detail.votes, dict.fromkeys(moves, 0))
        return [_Description(facts[m], self._old_priority(card, m), progress) for m in moves]

    def _old_priority(self, card: Scorecard, move: str) -> float:
        column = card.column(move)
        return sum(amount for rule, amount in column.items() if rule not in self._new_rules)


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
        self._ahead = [name for name in base.relations_to_weigh() if name != "after-game-over"]
        self._terms: Terms | None = None
        self._columns: dict[Feature, int] = {}
        self.episodes: list[Episode] = []
        self.compared = 0  # The positions by whose moves the rules were picked.
        self.decides: Counter[str] = Counter()  # In how many of those each rule matters.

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
            explorer = share(_RuleExplorer(base, agent, rules, self._ahead))
            until = began + (LEARNED_BY - began) * end
            exploration = exploration_after(self.episodes)
            self._keep(play.round(explorer, f"round {number}", until, setting=exploration))
            if len(self.episodes) >= FEWEST_GAMES and end < 1:
                rules = self._select(min(self._most, len(self._tactics) + _RULES_IN_TRAINING))
        return self._select(self._most) if len(self.episodes) >= FEWEST_GAMES else rules

    def _keep(self, episodes: Sequence[Episode]) -> None:
        described: list[_Description] = descriptions_in(episodes)
        if described and not self._terms:
            sample = [fact for each in described for fact in each.facts]
            sizes = Counter(fact.relation for fact in sample)
            most = _MOST_FACTS * len(described)
            self._ahead = [name for name in self._ahead if sizes[name] <= most]
            self._terms = Terms(sample)
        wanted = set(self._ahead)
        for each in described:
            each.terms = self._row([fact for fact in each.facts if fact.relation in wanted])
            each.facts = []
        self.episodes += episodes

    def _row(self, facts: Sequence[Fact]) -> NDArray[np.float32]:
        assert self._terms
        row = [0.0] * len(self._columns)
        for fact in facts:
            for term, amount in self._terms.of(fact).items():
                column = self._columns.setdefault(term, len(row))
                if column == len(row):
                    row.append(0)
                row[column] += amount
        return np.array(row, np.float32)

    def _tactical_rules(self) -> list[Rule]:
        """They are used from the start, and dropped if the games show that they seldom matter."""
        searches = [search for each in recent(self.episodes) for search in each.notes]
        narrowed = Counter(name for search in searches for name in search.narrowed_by)
        rules = []
        for (relation, rule), salience in zip(list(self._tactics.items()), self._saliences):
            name = unused_name([rule.name], self._base.taken_names)
            if narrowed[name] < _LEAST_NARROWED * len(searches):
                del self._tactics[relation]
                continue
            rules.append(rule._replace(name=name, salience=salience))
            self.decides[name] = round(narrowed[name] / max(1, len(searches)) * self.compared)
        return rules[: self._most - 1]

    def _select(self, most: int) -> list[Rule]:
        if not self._columns:
            raise UsageError(
                f"no solver can judge {self._base.game.name}, and its facts give nothing to weigh; "
                "derive some facts in --agent, or give a --teacher"
            )
        episodes = recent(self.episodes)
        searches = (search for each in episodes for search in each.notes)
        samples = ([move.description for move in each.moves[: each.compared]] for each in searches)
        compared = [sample for sample in samples if sample and None not in sample]
        self.compared = len(compared)
        rules = self._tactical_rules()
        if not compared:
            return rules
        value = fit_values(episodes, self._matrix(descriptions_in(episodes))).weights
        terms = [each._replace(move_slot="move", is_ahead=True) for each in self._columns]
        for found in self._weigh(terms, compared, value, most - len(rules)):
            rule = write_rule(
                [(terms[found.conjunction[0]], True)],
                found.weights,
                salience=self._saliences[len(rules)],
                program=self._base.program,
                taken=self._base.taken_names | {each.name for each in rules},
                period=found.period,
            )
            rules.append(rule)
            self.decides[rule.name] = found.changes
        return rules

    def _weigh(
        self,
        terms: Sequence[Feature],
        compared: Sequence[Sequence[_Description]],
        value: Floats,
        most: int,
    ) -> list[WeightedRule]:
        """Select the terms that come closest to the value of the moves of each position."""
        rows = self._matrix(list(chain(*compared)))
        sizes = np.array([len(moves) for moves in compared])
        is_open = np.arange(sizes.max() + 1) < sizes[:, None]
        by_move = np.zeros((*is_open.shape, rows.shape[1]), np.float32)
        by_move[is_open] = rows
        is_open[:, -1] = True  # The draw.
        candidates = Candidates(
            amounts=np.stack(np.split(by_move[..., :-1], 2, axis=-1), axis=-1),
            ease=_ease(terms, in_use=(rows != 0).mean(axis=0)),
            costs=np.zeros(len(terms)),
            progress=np.array([moves[0].progress for moves in compared]),
        )
        loss = ValueLoss(by_move @ value, is_open)
        steps = list(select_weighted(loss, by_move[..., -1].astype(float), candidates, most))
        return steps[-1] if steps else []

    def _matrix(self, described: Sequence[_Description]) -> NDArray[np.float32]:
        """Each term, then each term times the progress of the game, and last the old priority."""
        terms = np.zeros((len(described), len(self._columns)), np.float32)
        for row, each in zip(terms, described):
            assert each.terms is not None
            row[: len(each.terms)] = each.terms
        pairs = [(each.progress, each.old_priority) for each in described]
        progress, old = np.hsplit(np.array(pairs, np.float32), 2)
        old = old.clip(*np.quantile(old, (0.02, 0.98)))  # A veto is no weight.
        return np.hstack([terms, terms * progress, old], dtype=np.float32)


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
