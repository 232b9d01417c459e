"""A decision together with the traces of the runs that made it, with or without a game."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Protocol

from msgspec import structs

from expert.bridge.decision import Advice, Decision
from expert.bridge.explain.conclusions import about_fact, headline_without_moves
from expert.bridge.explain.data import FinalFact, Firing, Miss, Statement, Table, WhyNot
from expert.bridge.explain.explanation import Explanation
from expert.bridge.explain.headline import Headline, group_of, groups_of, headline_of, why_it_lost
from expert.bridge.explain.stages import RecordedStage, recorded_stages
from expert.bridge.explain.too_early import fired_too_early
from expert.bridge.explain.trace import Trace
from expert.bridge.explain.whynot import misses
from expert.bridge.scorecard import Rival
from expert.bridge.votes import names_by_key, played_moves, read_move, unit_of
from expert.facts.clips_text import move_from_text
from expert.facts.moves import NamedMove, names_of
from expert.language.syntax.values import Fact, word
from expert.language.verbs import VERBS
from expert.support.errors import MoveError
from expert.support.text import count

_MOST_RIVALS_IN_A_TABLE = 7


class Position(Protocol):
    """What a game adds to a record."""

    game: Any
    state: Any

    def moves(self) -> Sequence[str]: ...

    def move_names(self) -> dict[str, str]:
        """The name that people read, for each move whose own text is not that."""

    def read_move(self, text: str) -> str: ...

    def all_facts(self, trace: Trace) -> Iterable[Fact]:
        """The game's facts for a run, with those that were not asserted as no rule reads them."""

    def as_html(self, decision: Decision) -> object:
        """An element of htpy, which only a notebook needs to import."""


class Record:
    """It can be explained at any later time, and nothing is decided again."""

    def __init__(
        self,
        decision: Decision,
        traces: Sequence[Trace | None],
        ties: str,
        position: Position | None = None,
        played: Sequence[str] | None = None,
    ) -> None:
        """`traces` has an entry for each stage that was asked. For an advisor it is None."""
        self.decision = decision
        self.traces = traces
        self.ties = ties
        self.position = position
        self.game: Any = position.game if position else None
        self.state: Any = position.state if position else None
        self.played = [decision.move] if played is None else played

    @classmethod
    def of_turn(cls, trace: Trace, label: str = "", seconds: float = 0) -> "Record":
        """The record of a host's turn. `label` says which, as in `decision 3`."""
        outcome, program = trace.outcome, trace.program
        played = played_moves(outcome, program.ties)
        warnings = outcome.warnings()
        advice = Advice(outcome.keep, outcome.chosen, warnings=warnings, output=outcome.output)
        by, stages = program.name if played else "ties", ((program.name, advice),)
        move = "; ".join(played)
        decision = Decision(label, move, outcome.keep, outcome.chosen, by, seconds, stages)
        return cls(decision, [trace], program.ties, None, played)

    @cached_property
    def move_names(self) -> dict[str, str]:
        if self.position:
            return self.position.move_names()
        trace = next(filter(None, self.traces), None)
        if not (trace and trace.program.host and (keys := trace.program.host.keys)):
            return {}
        outcome = trace.outcome
        return names_by_key(outcome.turn, outcome.words, keys)

    @cached_property
    def stages(self) -> list[RecordedStage]:
        return recorded_stages(self.decision, self.traces, self.move_names)

    @cached_property
    def fired(self) -> tuple[Firing, ...]:
        """The firings of all stages, numbered in one sequence."""
        fired: tuple[Firing, ...] = ()
        for trace in filter(None, self.traces):
            fired += tuple(each.after(len(fired)) for each in trace.fired) if fired else trace.fired
        return fired

    def facts(self) -> list[FinalFact]:
        """The facts at the end of each rule stage, and the game's facts that no rule reads."""
        facts: list[FinalFact] = []
        for stage in self.stages:
            if trace := stage.trace:
                facts += trace.final_facts(stage.earlier)
                given = self.position.all_facts(trace) if self.position else ()
                unread = (fact for fact in given if fact.relation not in trace.history)
                facts += (FinalFact(fact.relation, str(fact)) for fact in unread)
        return list(dict.fromkeys(facts))

    # The played move against its rivals

    @cached_property
    def dropped_by(self) -> dict[str, RecordedStage]:
        """The stage that dropped each move. The moves of the final tie have none."""
        found: dict[str, RecordedStage] = {}
        for stage in reversed(self.stages):
            found |= {move: stage for move in self._candidates if move not in stage.kept}
        return found

    @cached_property
    def rivals(self) -> tuple[Rival, ...]:
        """The other candidates, closest first. A move that a later stage dropped came closer."""
        played = {self._unit(move): move for move in self.played}
        rivals = [
            self.rival(own, move)
            for move in self._candidates
            if (own := played.get(self._unit(move), move)) != move
        ]
        order = {stage: number for number, stage in enumerate([*self.stages, None])}
        return tuple(sorted(rivals, key=lambda r: (-order[self.dropped_by.get(r.move)], r.margin)))

    def rival(self, played: str, move: str) -> Rival:
        if not (stage := self.dropped_by.get(move)):
            return Rival(move, 0, (), "tie", played)
        if stage.trace:
            return stage.scorecard.rival(played, move, stage.name)
        chosen = self.decision.chosen
        margin = chosen[played] - chosen[move] if played in chosen and move in chosen else 0
        return Rival(move, margin, (), "advisor", played, stage.name)

    @property
    def summary(self) -> str:
        return " ".join(map(str, self._headline.statements))

    @property
    def brief(self) -> str:
        """The move and its main reason."""
        headline = self._headline
        return " ".join(map(str, headline.statements[: 1 if headline.opens_with_reason else 2]))

    def firings_of(self, row: str) -> list[Firing]:
        """The firings behind a row of the scorecard."""
        return [
            self.fired[stage.earlier + step.number - 1]
            for stage in self.stages
            if stage.trace and (rule := stage.rule(row))
            for step in stage.trace.steps
            if stage.rules[step.rule] is rule
        ]

    @cached_property
    def _candidates(self) -> Sequence[str]:
        return self.position.moves() if self.position else list(self.decision.chosen)

    @cached_property
    def _has_units(self) -> bool:
        return any(trace and trace.outcome.turn.units is not None for trace in self.traces)

    def _unit(self, move: str) -> str:
        if not (self._has_units and (trace := self.traces[0])):
            return ""
        words = trace.outcome.words
        known = words if move in words else {move: tuple(map(word, move.split()))}
        return unit_of(move, trace.outcome.turn, known)

    @cached_property
    def _headline(self) -> Headline:
        if not self.played and (trace := self.traces[0]) and not has_moves(trace):
            return headline_without_moves(trace)
        if not self.played:
            return Headline((Statement("No rule voted for any move"),))
        by_move: dict[str, list[Rival]] = {move: [] for move in self.played}
        for rival in self.rivals:
            by_move[rival.played].append(rival)
        decider = next((each for each in self.stages if each.name == self.decision.by), None)
        headlines = [
            headline_of(move, rivals, self.dropped_by, self.stages, decider, self.ties)
            for move, rivals in by_move.items()
        ]
        if not self._has_units:
            return headlines[0]
        statement = Statement(f"Gives a move to {count(len(self.played), 'unit')}")
        return Headline((statement,), tuple(n for each in headlines for n in each.firings))

    def _table(self, rivals: Sequence[Rival]) -> Table | None:
        """The played move beside those of these rivals that lost to its priority in one stage."""
        rivals = [each for each in rivals if each.reason == "priority"]
        if not rivals:
            return None
        stage = self.dropped_by[rivals[0].move]
        rivals = [each for each in rivals if self.dropped_by[each.move] is stage]
        main = groups_of(rivals, self.dropped_by)[0].strongest
        # The rival of the main reason may be far behind, and must not be cut off with the far ones.
        first = [rivals[0], *([main] if main is not rivals[0] else [])]
        rivals = [*first, *(r for r in rivals if r not in first)][:_MOST_RIVALS_IN_A_TABLE]
        card, moves = stage.scorecard, (rivals[0].played, *(each.move for each in rivals))
        rows = {rule: tuple(row.get(move, 0) for move in moves) for rule, row in card.rows.items()}
        reasons = [rule for each in first for rule in each.rules[:1]] + list(rivals[0].rules)
        reasons += (rule for each in rivals for rule in each.rules[:1])
        by_effect = sorted(
            (rule for rule, row in rows.items() if len(set(row)) > 1),
            key=lambda rule: (
                -abs(rows[rule][0] - rows[rule][1]),
                min(rows[rule]) - max(rows[rule]),
            ),
        )
        ordered = {rule: rows[rule] for rule in (*reasons, *by_effect)}
        return Table(moves, ordered, tuple(map(card.total, moves)))

    # Explanations

    @cached_property
    def at_a_glance(self) -> Explanation:
        """All of the explanation that needs no second run."""
        explanation = Explanation(
            **structs.asdict(self.decision),
            summary=self.summary,
            fired=self.fired,
            not_fired=(),
            scorecard={k: v for stage in self.stages for k, v in stage.scorecard.rows.items()},
            rivals=self.rivals,
            headline=self._headline.statements,
            table=None if self._has_units else self._table(self.rivals),
            deciding=self._headline.firings,
            move_names=self.move_names,
            too_early=tuple(m for t in filter(None, self.traces) for m in fired_too_early(t)),
        )
        vars(explanation)["_position"] = self.position
        return explanation

    def explain(self, why_not: str | None = None) -> Explanation:
        """Add the reasons why the other rules did not fire, which takes a run with probes."""
        if why_not is None:
            return self.explain_label(None)
        if self._is_fact(why_not):
            return self.explain_fact(why_not)
        if self.position:
            return self.explain_label(self.position.read_move(why_not))
        (trace,) = filter(None, self.traces)
        turn, record = trace.outcome.turn, self
        labels = {name: label for label, name in self.move_names.items()}
        if (name := " ".join(why_not.split())) in labels:
            return self.explain_label(labels[name])
        label = read_move(turn, why_not)
        if turn.moves is None:  # The probes must know the ways to name this move.
            names = names_of([NamedMove.of(move_from_text(why_not))])
            again = Trace(trace.rules, structs.replace(turn, names=names))
            record = Record(self.decision, [again], self.ties, None, self.played)
        return record.explain_label(label)

    def _is_fact(self, text: str) -> bool:
        """A move may be written in parentheses too, and a legal move wins."""
        relation = next(iter(re.findall(r"^\s*\(\s*([^\s()]+)", text)), "")
        traces = list(filter(None, self.traces))
        if not (relation and traces):
            return False
        turn, is_known = traces[0].outcome.turn, any(relation in t.program.owners for t in traces)
        if not self.position and turn.moves is None:
            derived = {
                use.relation for each in traces[0].program.constructs for use in each.asserts
            }
            is_open = "?" in text
            return not has_moves(traces[0]) or is_open or relation in derived
        try:
            self.position.read_move(text) if self.position else read_move(turn, text)
        except MoveError:
            return is_known or relation[0].isalpha()
        return False

    def about_fact(self, pattern: str) -> WhyNot:
        return about_fact(pattern, self.stages, self.fired)

    def explain_fact(self, pattern: str) -> Explanation:
        """As `explain`, and say why such a fact holds or does not."""
        explanation = structs.replace(self.explain_label(None), why_not=self.about_fact(pattern))
        vars(explanation)["_position"] = self.position
        return explanation

    def explain_label(self, why_not: str | None) -> Explanation:
        """As `explain`, for a move that is written as the record writes it."""
        not_fired: tuple[Miss, ...] = ()
        would_choose: tuple[Miss, ...] = ()
        for trace in filter(None, self.traces):
            silent, near = misses(trace, why_not)
            not_fired, would_choose = not_fired + silent, would_choose + near
        answer = self._why_not(why_not, would_choose) if why_not else None
        explanation = structs.replace(self.at_a_glance, not_fired=not_fired, why_not=answer)
        vars(explanation)["_position"] = self.position
        return explanation

    def _why_not(self, move: str, would_choose: tuple[Miss, ...]) -> WhyNot:
        votes = [(f, [vote for vote in f.votes if vote.move == move]) for f in self.fired]
        spoke_for = tuple(firing for firing, own in votes if any(vote.favours for vote in own))
        against = tuple(firing for firing, own in votes if any(vote.opposes for vote in own))
        rival = next((each for each in self.rivals if each.move == move), None)
        if not rival:
            verdict = "It is the move played." if move in self.played else "No rule voted for it."
            if move in self._candidates and move not in self.played and against:
                verdict = f"{against[0].rule} avoided it."
            return WhyNot(move, verdict, spoke_for, against, would_choose)
        stage = self.dropped_by.get(move)
        verdict = why_it_lost(rival, stage, self.stages[0].name_of(rival.played))
        if rival.reason == "choose" and any(v.chooses for _, own in votes for v in own):
            played = self.stages[0].name_of(rival.played)
            verdict = f"{rival.rules[0]} chose {played} at a higher salience."
        deciding = group_of(rival, stage).firings() if stage else ()
        table = self._table([rival])
        return WhyNot(move, verdict, spoke_for, against, would_choose, table, deciding)


def has_moves(trace: Trace) -> bool:
    """Whether the host offered moves, or the rules can name some."""
    program = trace.program
    can_vote = program.sets_chosen or any(map(program.has_our, program.called.intersection(VERBS)))
    return trace.outcome.turn.moves is not None or can_vote
