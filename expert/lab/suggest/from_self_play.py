"""Learn weighted rules from games against itself, in a game that no solver can judge.

A value is fitted to every term that the facts after a move give. Rules are then picked for the few
terms that best tell the moves of one position apart by that value. So a term that only foretells
the result, and is the same for all moves, gets no rule.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from random import Random
from typing import Any, NamedTuple

import numpy as np

from expert.bridge.scorecard import Scorecard
from expert.games.game import Game, History
from expert.lab.entrants import Entrant
from expert.lab.fitting.afterstate_values import Floats, fit_values, recent
from expert.lab.fitting.self_play import FEWEST_GAMES, Episode, SelfPlay, explored
from expert.lab.fitting.trial import Trial
from expert.lab.labels.judge import solver_judges
from expert.lab.labels.positions import all_positions
from expert.lab.suggest.base_program import Base
from expert.lab.suggest.rule_text import Rule, as_source, unused_name
from expert.lab.suggest.suggestion import Score, SuggestedRule, Suggestion
from expert.lab.suggest.terms import Selection, Terms, describe, without_move_and_lists
from expert.lab.suggest.vocabulary import Feature
from expert.language.syntax.values import Fact
from expert.language.verbs import WEIGHING
from expert.play.agent import Agent
from expert.play.rule_stage import RuleStage
from expert.process.jobs import share
from expert.process.workers import GRACE_SECONDS
from expert.support.errors import UsageError

_LEARNED_BY = 0.9  # As a share of the time budget.
_ROUND_ENDS = (0.05, 0.15, 0.28, 0.44, 0.62, 0.81, 1)  # As shares of the time for learning.
_MOST_GAMES_A_ROUND = 600
_RULES_IN_TRAINING = 6  # Fewer rules play more games, which teach more than better games would.
_COMPARED_SHARE, _COMPARED_MOVES = 0.04, 5  # In so many positions, so many moves are described.
_MOST_FACTS = 40  # Of one relation after one move, on average.
_LEAST_NARROWED = 0.004  # The share of the positions in which a tactical rule must matter.
_TACTICS = {
    "after-game-over": Rule(
        "win", "This move wins the game.", 0, ["(after-game-over (move ?move) (winner me))"]
    ),
    "after-can-win": Rule(
        "allow-no-win",
        "They could then win at once.",
        0,
        ["(after-can-win (move ?move) (side them))"],
        verb="avoid",
    ),
}


def prefers_labels(game: Game[Any], agent: Agent | None, deadline: float) -> bool:
    """A strategy that already weighs later positions errs too seldom for labels to teach it."""
    programs = [stage.program for stage in agent.rule_stages] if agent else []
    weighs_positions = any(each.look_ahead and each.called & WEIGHING for each in programs)
    return solver_judges(game, deadline) and not (weighs_positions and not all_positions(game))


class _Note(NamedTuple):
    """The played move comes first. Each move has its facts, and its priority from the old rules."""

    facts: list[Any]
    priorities: list[float]
    progress: float
    narrowed_by: list[str]  # The rules whose `choose` or `avoid` ruled out some moves.


class _Player(NamedTuple):
    rules: RuleStage
    snapshot: RuleStage
    new_rules: frozenset[str]

    @property
    def game(self) -> Game[Any]:
        return self.rules.game

    @property
    def timeout(self) -> float:
        return 2 * self.rules.limits.seconds + GRACE_SECONDS

    def move(self, state: Any, history: History, rng: Random, setting: None) -> tuple[str, _Note]:
        moves = self.game.moves(state)
        outcome = self.rules.outcome(state, moves, 0, history=history)
        card = Scorecard(outcome.votes, outcome.chosen)
        left = card.contenders()
        move = explored({each: card.total(each) for each in left}, history, rng)
        rivals = [each for each in left if each != move] if rng.random() < _COMPARED_SHARE else []
        described = [move, *rng.sample(rivals, min(len(rivals), _COMPARED_MOVES - 1))]
        seen = self.snapshot.run(state, described, 0)
        facts, progress = {each: list[Fact]() for each in described}, 0.0
        for fact in seen.results:
            if fact.relation == "phase":
                progress = fact.values[0]  # type: ignore[assignment]
            elif fact.slots and fact.slots[0] == "move":
                facts[seen.turn.names[fact.values[:1]]].append(without_move_and_lists(fact))
        old = [
            sum(amount for rule, amount in card.column(each).items() if rule not in self.new_rules)
            for each in described
        ]
        voters = chain(*card.choosers.values(), *card.avoiders.values())
        narrowed_by = list(set(voters)) if len(left) < len(moves) else []
        return move, _Note(list(facts.values()), old, progress, narrowed_by)


class RuleLearner:
    def __init__(self, base: Base, most_rules: int, trial: Trial) -> None:
        self._base, self._most, self._trial, self._budget = base, most_rules, trial, trial.budget
        self._saliences = base.gaps(most_rules)[0]
        templates = base.program.templates
        self._tactics = {
            relation: rule
            for relation, rule in _TACTICS.items()
            if relation.removeprefix("after-") in templates and not base.has_choices
        }
        self._ahead = [name for name in base.relations_to_weigh() if name not in _TACTICS]
        self._has_phases = "by-phase" in base.program.routines
        self._terms: Terms | None = None
        self._episodes: list[Episode] = []
        self._compared, self._decides = 0, Counter[str]()

    def suggest(self) -> Suggestion:
        base, trial, budget = self._base, self._trial, self._budget
        seed, memory_mb = trial.settings.seed, trial.settings.memory_mb
        play = SelfPlay(trial.executor, budget, seed, memory_mb, _LEARNED_BY + 0.03)
        rules, began = self._tactical_rules(), budget.spent / budget.seconds
        for number, end in enumerate(_ROUND_ENDS):
            if budget.is_past(_LEARNED_BY):
                break
            agent = base.agent_for(as_source(base.header, rules, {}, 0))
            if trial.wants_a_point:
                trial.add_point(Entrant(agent.name, agent.name, agent))
            snapshot = base.snapshot_ahead(self._ahead)
            player = _Player(agent.rule_stages[0], snapshot, frozenset(r.name for r in rules))
            until = began + (_LEARNED_BY - began) * end
            self._keep(play.round(share(player), f"round {number}", _MOST_GAMES_A_ROUND, until))
            if len(self._episodes) >= FEWEST_GAMES and end < 1:
                rules = self._fit(min(self._most, len(self._tactics) + _RULES_IN_TRAINING))
        rules = self._fit(self._most) if len(self._episodes) >= FEWEST_GAMES else rules
        decides, compared = self._decides, self._compared
        return Suggestion(
            text=as_source(base.header, rules, decides, compared, "Changes the move in"),
            addition=as_source(base.libraries, rules, decides, compared, "Changes the move in"),
            rules=[SuggestedRule(rule.name, rule.sentence, decides[rule.name]) for rule in rules],
            exhaustive=False,
            sampled=True,
            learned_from=sum(len(each.notes) for each in self._episodes),
            before=None,
            after=Score(0, 0, None),
            worse=None,
            twins=None,
            too_late=base.too_late(self._saliences[0]),
            interrupted=budget.stopped(),
            method="self-play",
            played=len(self._episodes),
            compared=compared,
            too_short=len(self._episodes) < FEWEST_GAMES,
        )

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
            assert self._terms
            own = ([fact for fact in facts if fact.relation in wanted] for facts in note.facts)
            note.facts[:] = map(self._terms.row, own)
        self._episodes += episodes

    def _tactical_rules(self) -> list[Rule]:
        """They are used from the start, and dropped if the games show that they seldom matter."""
        notes = [note for each in recent(self._episodes) for note in each.notes]
        narrowed = Counter(name for note in notes for name in note.narrowed_by)
        rules = []
        for (relation, rule), salience in zip(list(self._tactics.items()), self._saliences):
            name = unused_name([rule.name], self._base.taken_names)
            if narrowed[name] < _LEAST_NARROWED * len(notes):
                del self._tactics[relation]
                continue
            rules.append(rule._replace(name=name, salience=salience))
            self._decides[name] = round(narrowed[name] / max(1, len(notes)) * self._compared)
        return rules[: self._most - 1]

    def _fit(self, most: int) -> list[Rule]:
        assert self._terms
        if not self._terms.features:
            raise UsageError(
                f"no solver can judge {self._base.game.name}, and its facts give nothing to weigh; "
                "derive some facts in --agent, or give a --teacher"
            )
        episodes = [_without_last_note(each) for each in recent(self._episodes)]
        notes = [note for each in episodes for note in each.notes if note]
        compared = [note for note in notes if len(note.facts) > 1]
        self._compared = len(compared)
        rules = self._tactical_rules()
        if not compared:
            return rules
        value = fit_values(episodes, self._columns(notes, 1), sparse=True).weights
        sizes = np.array([len(note.facts) for note in compared])
        starts, columns = np.cumsum(sizes) - sizes, self._columns(compared, None).astype(float)
        features = list(self._terms.features)
        ease = _ease(features, (columns != 0).mean(axis=0))
        columns -= np.repeat(np.add.reduceat(columns, starts) / sizes[:, None], sizes, axis=0)
        selection = Selection(columns, columns @ value, sizes, ease)
        taken = {*self._base.taken_names, *(rule.name for rule in rules)}
        for term, weights, changed in selection.terms(most - len(rules)):
            name, sentence = describe(features[term], weights, self._base.program.templates)
            taken.add(name := unused_name([name], taken))
            patterns, factor = [features[term].pattern()], features[term].factor
            rules.append(
                Rule(
                    name, sentence, self._saliences[len(rules)], patterns, weights, factor, "prefer"
                )
            )
            self._decides[name] = changed
        return rules

    def _columns(self, notes: Sequence[_Note], moves: int | None) -> Any:
        """Each term, then each term times the progress of the game, and last the old priority."""
        assert self._terms
        terms = self._terms.matrix([row for note in notes for row in note.facts[:moves]])
        more = np.array([(n.progress, p) for n in notes for p in n.priorities[:moves]], np.float32)
        old = more[:, 1:].clip(*np.quantile(more[:, 1], (0.02, 0.98)))  # A veto is no weight.
        return np.hstack([terms, terms * more[:, :1] * self._has_phases, old])


def _ease(features: Sequence[Feature], in_use: Floats) -> Floats:
    """A lead is the easiest to read, unless only one side ever has anything to count."""
    one_sided = {
        f.relation for f, used in zip(features, in_use) if f.number == "mine" and used < 0.05
    }
    one_sided &= {
        f.relation for f, used in zip(features, in_use) if f.number == "theirs" and used > 0.05
    }
    leads = (1 if each.relation not in one_sided else 0.6 for each in features)
    return np.array([lead if each.number == "lead" else 0.8 for each, lead in zip(features, leads)])


def _without_last_note(episode: Episode) -> Episode:
    """A finished game needs no value."""
    return episode._replace(notes=[*episode.notes[:-1], None])
