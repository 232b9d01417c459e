"""A decision together with the traces of the runs that made it, with or without a game."""

import re
from collections.abc import Iterable, Sequence
from copy import copy
from functools import cached_property, partial
from itertools import accumulate
from typing import Any, Protocol

from msgspec import structs

from expert.engine.decision import Advice, Decision
from expert.engine.draw import chances_of
from expert.engine.lines import ExpectedLine
from expert.engine.votes import LEAST_STEP, Rival, names_by_key, played_moves, read_move
from expert.explain import why, why_line
from expert.explain.data import FactAnswer, FinalFact, Firing, MoveAnswer, chain_behind
from expert.explain.explanation import Explanation
from expert.explain.line_sections import RESULTS, ChainAtTheEnd
from expert.explain.not_fired import NotFired
from expert.explain.searched import SearchedStage
from expert.explain.too_early import fired_too_early
from expert.explain.trace import RecordedStage, Trace, name_rows
from expert.explain.units import Units, headline_of_units
from expert.explain.why_fact import about_fact
from expert.explain.why_not import could_have_favoured, unfired
from expert.explain.why_not_unit import unfired_for
from expert.explain.wording import Wording
from expert.facts.clips_text import move_from_text
from expert.facts.moves import NamedMove, names_of
from expert.language.move_values import MoveValues, move_values
from expert.language.syntax.values import Fact
from expert.language.verbs import VERBS
from expert.support.errors import MoveError, UsageError
from expert.support.text import priority_text


class PositionInGame(Protocol):
    """What a game adds to a record."""

    game: Any
    state: Any

    def moves(self) -> Sequence[str]: ...

    def after(self, moves: Sequence[str]) -> "PositionInGame": ...

    def move_names(self) -> dict[str, str]:
        """The name that people read, for each move whose own text is not that."""

    def read_move(self, text: str) -> str: ...

    def all_facts(self, trace: Trace) -> Iterable[Fact]:
        """The game's facts for a run, with those that were not asserted as no rule reads them."""

    def squares(self) -> frozenset[str]: ...

    def as_html(self, explanation: Explanation) -> object:
        """An element of htpy, which only a notebook needs to import."""


class Record:
    """It can be explained at any later time. Probes run its turn again, but cannot change it."""

    def __init__(
        self,
        decision: Decision,
        traces: Sequence[Trace | None],
        ties: str,
        position: PositionInGame | None = None,
        played: Sequence[str] | None = None,
        unit: str | None = None,
    ) -> None:
        """`traces` has an entry for each stage that was asked. For an advisor it is None."""
        self.unit = unit  # If it is given, the decision has only this unit's moves.
        self.decision = decision
        self.traces = traces
        self.ties = ties
        self.position = position
        self.game: Any = position.game if position else None
        self.state: Any = position.state if position else None
        self.played = [decision.move] if played is None else played
        self._rule_traces = [trace for trace in traces if trace]

    @classmethod
    def of_turn(cls, trace: Trace, label: str = "", seconds: float = 0) -> "Record":
        """The record of a host's turn. `label` says which, as in `decision 3`."""
        outcome = trace.outcome
        program = trace.program
        played = played_moves(outcome, program.ties)
        warnings = outcome.warnings()
        advice = Advice(outcome.best, outcome.chosen, warnings=warnings, output=outcome.output)
        decision = Decision(
            position=label,
            move="; ".join(played),
            best=outcome.best,
            chosen=outcome.chosen,
            by=program.name if played else "ties",
            seconds=seconds,
            stages=((program.name, advice),),
        )
        return cls(decision, [trace], program.ties, played=played)

    def of_unit(self, text: str) -> "Record":
        """The part of the decision that is about one unit, as a user typed it."""
        units = self.units
        if not units:
            raise UsageError("this decision has no units; they come from each=True")
        unit = units.read(text)
        whole = self.decision
        played = [move for move in self.played if units.of(move) == unit]
        best = tuple(move for move in whole.best if units.of(move) == unit)
        chosen = {move: value for move, value in whole.chosen.items() if units.of(move) == unit}
        ((name, advice),) = whole.stages
        stages = ((name, structs.replace(advice, keep=best, values=chosen)),)
        decision = structs.replace(
            whole, move="; ".join(played), best=best, chosen=chosen, stages=stages
        )
        return Record(decision, self.traces, self.ties, played=played, unit=unit)

    @property
    def unit_name(self) -> str:
        assert self.units and self.unit is not None
        return self.units.names.get(self.unit, self.unit)

    def own_moves(self, moves: Iterable[str]) -> list[str]:
        """Those of the unit that this record is about, or all if it is about the whole."""
        return [move for move in moves if self.unit is None or self._unit(move) == self.unit]

    def require_own(self, move: str) -> None:
        if not self.own_moves([move]):
            name = self.wording.move(move)
            raise MoveError(
                f"{name} is not a move of {self.unit_name}; a move starts with its unit"
            )

    # What happened

    @cached_property
    def units(self) -> Units | None:
        """There are none unless each unit gets a move."""
        trace = self.traces[0]
        if not trace or trace.outcome.turn.units is None:
            return None
        return Units(trace.outcome, trace.program.host.keys if trace.program.host else {})

    @cached_property
    def move_names(self) -> dict[str, str]:
        if self.position:
            return self.position.move_names()
        trace = next(iter(self._rule_traces), None)
        if not (trace and trace.program.host and (keys := trace.program.host.keys)):
            return {}
        outcome = trace.outcome
        return names_by_key(outcome.turn, outcome.words, keys)

    @cached_property
    def wording(self) -> Wording:
        if not self.position:
            return Wording(self.move_names)
        rules: dict[tuple[str, str], MoveValues] = {}
        if self.move_names:
            for trace in self._rule_traces:
                rules |= move_values(trace.program)
        lines = {name: self._line_names(advice.line) for name, advice in self.decision.stages}
        return Wording(self.move_names, rules, self.position.squares(), lines)

    def _line_names(self, line: Sequence[str]) -> list[str]:
        """An advisor's line need not be legal, and then the rest stays as it is."""
        if not self.move_names:
            return list(line)
        names: list[str] = []
        state = self.state
        for move in line:
            if move not in self.game.moves(state):
                break
            names.append(self.game.displayed_move_name(state, move))
            state = self.game.play(state, move)
        return [*names, *line[len(names) :]]

    @cached_property
    def notes(self) -> dict[str, str]:
        """Each priority in short. A word stands for one that is mostly the step of a verdict."""
        chosen = self.decision.chosen
        notes = {move: priority_text(priority) for move, priority in chosen.items()}
        stage = next((each for each in self.stages if each.advice.values), None)
        if stage and self.position:
            card = stage.scorecard
            contenders = set(card.contenders())
            notes |= {m: "avoided" for m in card.avoiders if m not in contenders}
            notes |= {
                m: "chosen" for m in card.choosers if m in contenders and chosen[m] != LEAST_STEP
            }
            notes |= {m: RESULTS[line.result] for m, line in stage.lines.items() if line.result}
        return notes

    @cached_property
    def stages(self) -> list[RecordedStage]:
        stages: list[RecordedStage] = []
        firings_before = 0
        for (name, advice), trace in zip(self.decision.stages, self.traces):
            if trace and trace.search:
                lines = {move: self._named(line) for move, line in trace.search.lines.items()}
                stages.append(
                    SearchedStage(name, advice, trace, firings_before, self.move_names, lines)
                )
            else:
                stages.append(RecordedStage(name, advice, trace, firings_before, self.move_names))
            firings_before += len(trace.steps) if trace else 0
        name_rows(stages)
        return stages

    def _named(self, line: ExpectedLine) -> ExpectedLine:
        states = accumulate(line.moves[:-1], self.game.play, initial=self.state)
        names = map(self.game.displayed_move_name, states, line.moves)
        return structs.replace(line, names=tuple(names))

    @cached_property
    def lines(self) -> dict[str, ExpectedLine]:
        """For each move that was searched, the line that the last stage to search it expects."""
        return {move: line for stage in self.stages for move, line in stage.lines.items()}

    def end_of_line(self, move: str) -> "Record | None":
        """The run that weighed the last move of a move's line, as if it had played that move.

        A line that ends the game has none. This may take another run of the rules.
        """
        stage = next(each for each in reversed(self.stages) if move in each.lines)
        line = stage.lines[move]
        assert isinstance(stage, SearchedStage) and self.position
        if line.result is not None:
            return None
        trace = copy(stage.trace.end(move) if stage.has_end(move) else stage.trace)
        trace.search = None
        position = self.position.after(line.moves[:-1])
        last = line.moves[-1]
        chosen = trace.outcome.chosen
        decision = Decision(
            position=self.game.format(position.state),
            move=last,
            best=(last,),
            chosen=chosen,
            by=stage.name,
            seconds=0,
            stages=((stage.name, Advice((last,), chosen)),),
        )
        return Record(decision, [trace], self.ties, position)

    @cached_property
    def fired(self) -> tuple[Firing, ...]:
        """The firings of all stages, numbered in one sequence."""
        fired: tuple[Firing, ...] = ()
        for trace in self._rule_traces:
            if fired:
                fired += tuple(each.renumbered(len(fired)) for each in trace.fired)
            else:
                fired = trace.fired
        return fired

    @cached_property
    def relevant_firings(self) -> tuple[Firing, ...]:
        """All of them, or else those behind the votes on the moves of the one unit."""
        if self.unit is None:
            return self.fired
        moves = self.decision.chosen
        voters = (f.number for f in self.fired if any(vote.move in moves for vote in f.votes))
        behind = chain_behind(voters, self.fired, into_earlier_moves=True)
        return tuple(sorted(behind, key=lambda firing: firing.number))

    def firings_of(self, row: str) -> list[Firing]:
        """The firings behind a row of the scorecard."""
        return [
            self.fired[stage.firings_before + step.number - 1]
            for stage in self.stages
            if stage.trace and (rule := stage.rule(row))
            for step in stage.trace.steps
            if stage.rules[step.rule] is rule
        ]

    def facts(self) -> list[FinalFact]:
        """The facts at the end of each rule stage, and the game's facts that no rule reads."""
        facts: list[FinalFact] = []
        for stage in self.stages:
            if trace := stage.trace:
                facts += trace.final_facts(stage.firings_before)
        facts += (FinalFact(fact.relation, str(fact)) for fact in self._unread_facts)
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
    def ranked_by(self) -> dict[str, RecordedStage]:
        """The stage that dropped each rival, or whose priorities set it apart in the draw."""
        drawn = (rival for rival in self.rivals if rival.reason == "draw")
        stages = {rival.move: self.stage_that_ranks(rival.played, rival.move) for rival in drawn}
        return self.dropped_by | {move: stage for move, stage in stages.items() if stage}

    def stage_that_ranks(self, move: str, other: str) -> RecordedStage | None:
        """The stage that kept both moves although their priorities differ, if one did."""
        for stage in self._stages_with_leeway:
            values = stage.advice.values
            if move in stage.kept and other in stage.kept and values[move] != values[other]:
                return stage
        return None

    def lead(self, move: str, other: str) -> float:
        """How far one move of the final draw is ahead of another."""
        stage = self.stage_that_ranks(move, other)
        return stage.advice.values[move] - stage.advice.values[other] if stage else 0

    @cached_property
    def _stages_with_leeway(self) -> list[RecordedStage]:
        """The draw follows the priorities of the last with a temperature, which comes first."""
        stages = [each for each in self.stages if why.leeway(each)]
        drawing = [each for each in stages if each.trace and each.trace.program.temperature][-1:]
        return list(dict.fromkeys([*drawing, *stages]))

    @cached_property
    def draw(self) -> why.FinalDraw:
        stage = next(iter(self._stages_with_leeway), None)
        temperature = stage.trace.program.temperature if stage and stage.trace else 0
        priorities = stage.advice.values if stage else {}
        by_unit: dict[str, list[str]] = {self._unit(move): [] for move in self.played}
        for move in self.decision.best:
            by_unit.get(self._unit(move), []).append(move)
        chances: dict[str, float] = {}
        for moves in by_unit.values():
            chances.update(zip(moves, chances_of(moves, self.ties, temperature, priorities)))
        return why.FinalDraw(self.ties, temperature, chances)

    @cached_property
    def rivals(self) -> tuple[Rival, ...]:
        """The other candidates, closest first. A move that a later stage dropped came closer."""
        played = {self._unit(move): move for move in self.played}
        rivals = [
            self._rival(played_move, move)
            for move in self._candidates
            if (played_move := played.get(self._unit(move), move)) != move
        ]
        if lines := self.lines:
            rivals = [
                structs.replace(each, line=lines[each.move].moves) if each.move in lines else each
                for each in rivals
            ]
        order = {stage: number for number, stage in enumerate([*self.stages, None])}
        return tuple(sorted(rivals, key=lambda r: (-order[self.dropped_by.get(r.move)], r.margin)))

    def _rival(self, played: str, move: str) -> Rival:
        if not (stage := self.dropped_by.get(move)):
            if not (stage := self.stage_that_ranks(played, move)):
                return Rival(move, 0, (), "tie", played)
            lead = self.lead(played, move)
            rules = stage.scorecard.rival(played, move).rules if lead > 0 else ()
            return Rival(move, lead, rules, "draw", played)
        if stage.trace:
            return stage.scorecard.rival(played, move, stage.name)
        chosen = self.decision.chosen
        margin = chosen[played] - chosen[move] if played in chosen and move in chosen else 0
        return Rival(move, margin, (), "advisor", played, stage.name)

    @cached_property
    def _candidates(self) -> Sequence[str]:
        return self.position.moves() if self.position else list(self.decision.chosen)

    def _unit(self, move: str) -> str:
        return self.units.of(move) if self.units else ""

    # The headline

    @property
    def summary(self) -> str:
        return " ".join(map(str, self._headline.statements))

    def brief(self, verb: str = "Plays") -> str:
        """The move and its main reason, in a sentence that begins with `verb`."""
        headline = self._headline_with(verb)
        return " ".join(map(str, headline.statements[: 1 if headline.opens_with_reason else 2]))

    @cached_property
    def _headline(self) -> why.Headline:
        return self._headline_with("Plays")

    def _headline_with(self, verb: str) -> why.Headline:
        if not self.played and self.unit is not None:
            return why.without_a_move(self.unit_name, self.relevant_firings)
        if not self.played:
            trace = self.traces[0]
            return why.concluded(trace) if trace and not has_moves(trace) else why.NO_VOTES
        by_move: dict[str, list[Rival]] = {move: [] for move in self.played}
        for rival in self.rivals:
            by_move[rival.played].append(rival)
        decider = next((each for each in self.stages if each.name == self.decision.by), None)
        headlines = {
            move: why.played(
                move,
                rivals,
                self.dropped_by,
                self.stages,
                decider=decider,
                draw=self.draw,
                verb=verb,
            )
            for move, rivals in by_move.items()
        }
        if self.units and self.unit is None:
            return headline_of_units(self.units, headlines, self.fired, self.move_names)
        return headlines[self.played[0]]

    # Questions

    @cached_property
    def at_a_glance(self) -> Explanation:
        """All of the explanation that needs no second run."""
        return self._with_position(self._unprobed)

    def explain(self, why_not: str | None = None) -> Explanation:
        """Add the rules that did not fire. To read their reasons takes a run with probes.

        `why_not` is a move or a fact, as a user typed it.
        """
        if why_not is None:
            return self.explain_label(None)
        if self._is_fact(why_not):
            return self.explain_fact(why_not)
        if self.position:
            return self.explain_label(self.position.read_move(why_not))
        labels = {name: label for label, name in self.move_names.items()}
        if (name := " ".join(why_not.split())) in labels:
            return self.explain_label(labels[name])
        (trace,) = self._rule_traces
        turn = trace.outcome.turn
        label = read_move(turn, why_not)
        if turn.moves is not None:
            return self.explain_label(label)
        # The probes must know the ways to name this move.
        names = names_of([NamedMove.of(move_from_text(why_not))])
        again = Trace(trace.rules, structs.replace(turn, names=names))
        record = Record(self.decision, [again], self.ties, played=self.played, unit=self.unit)
        return record.explain_label(label)

    def explain_label(self, move: str | None) -> Explanation:
        """As `explain`, for a move that is written as the record writes it."""
        if move:
            self.require_own(move)
        answer = self._about_move(move) if move else None
        return self._explanation(answer, self._chain_at_the_end(move))

    def explain_fact(self, pattern: str) -> Explanation:
        """As `explain`, and say why such a fact holds or does not."""
        return self._explanation(self.about_fact(pattern))

    def about_fact(self, pattern: str) -> FactAnswer:
        return about_fact(pattern, self.stages, self.fired, self._unread_facts)

    @cached_property
    def _unread_facts(self) -> list[Fact]:
        """The game's facts that were not asserted, because no rule reads them."""
        if not self.position:
            return []
        facts = (fact for trace in self._rule_traces for fact in self.position.all_facts(trace))
        asserted = {relation for trace in self._rule_traces for relation in trace.history}
        return [fact for fact in dict.fromkeys(facts) if fact.relation not in asserted]

    def _about_move(self, move: str) -> MoveAnswer:
        would_choose = could_have_favoured(self._rule_traces, move)
        rival = next((each for each in self.rivals if each.move == move), None)
        if rival:
            # The rule that voted for the played move, and not for this one, is the likeliest cause.
            missed = tuple(sorted(would_choose, key=lambda miss: miss.rule not in rival.rules))
            return why.about_rival(
                rival, self.ranked_by, self.stages, self.fired, missed, self.draw
            )
        return why.about_other_move(
            move,
            self.fired,
            would_choose,
            is_played=move in self.played,
            is_candidate=move in self._candidates,
        )

    def _chain_at_the_end(self, asked: str | None) -> ChainAtTheEnd | None:
        """The firings behind the reason that a rival lost, if they are in a later position."""
        move = asked or self._headline.searched_rival
        rival = next((each for each in self.rivals if each.move == move and each.rules), None)
        stage = self.ranked_by[rival.move] if rival else None
        if not (rival and self.position and isinstance(stage, SearchedStage)):
            return None
        if rival.move in stage.lines and stage.lines[rival.move].discount:
            return None
        row = rival.rules[0]
        subject = why_line.subject(stage, rival)
        end, last = stage.source(row, subject)
        if end is stage or not end.trace:
            return None
        line = stage.lines[subject]
        names = self.position.after(line.moves[:-1]).move_names()
        firings = chain_behind(end.firing_numbers(row, last), end.trace.fired)
        return ChainAtTheEnd(line, firings, structs.replace(self.wording, move_names=names))

    def _explanation(
        self,
        answer: MoveAnswer | FactAnswer | None,
        chain_at_the_end: ChainAtTheEnd | None = None,
    ) -> Explanation:
        traces = self._rule_traces
        questions = partial(unfired, traces)
        if self.units and self.unit is not None:
            unit = self.units.value(self.unit)
            questions = partial(unfired_for, traces[0], self.decision.chosen, unit)
        explanation = structs.replace(
            self._unprobed,
            not_fired=NotFired(questions),
            too_early=tuple(miss for trace in traces for miss in fired_too_early(trace)),
            why_not=answer,
            chain_at_the_end=chain_at_the_end,
        )
        return self._with_position(explanation)

    def _with_position(self, explanation: Explanation) -> Explanation:
        vars(explanation)["_position"] = self.position  # No field, as a game may not pickle.
        return explanation

    @cached_property
    def _unprobed(self) -> Explanation:
        """What all the explanations of this decision share."""
        scorecard = {k: v for stage in self.stages for k, v in stage.scorecard.rows.items()}
        if self.unit is not None:
            moves = self.decision.chosen
            rows = {rule: {m: row[m] for m in moves if m in row} for rule, row in scorecard.items()}
            scorecard = {rule: row for rule, row in rows.items() if row}
        table = None
        if not self.units or self.unit is not None:
            table = why.table_of(self.rivals, self.ranked_by, self.draw)
        first = (self.decision.move, self._headline.searched_rival)
        in_order = (*first, *(rival.move for rival in self.rivals))
        return Explanation(
            **structs.asdict(self.decision),
            summary=self.summary,
            fired=self.relevant_firings,
            not_fired=NotFired(),
            scorecard=scorecard,
            rivals=self.rivals,
            headline=self._headline.statements,
            table=table,
            deciding=self._headline.firings,
            wording=self.wording,
            chances=dict(self.draw.chances),
            unit=self.unit,
            notes=self.notes,
            lines={move: self.lines[move] for move in in_order if move in self.lines},
        )

    def _is_fact(self, text: str) -> bool:
        """A move may be written in parentheses too, and a legal move wins."""
        opening = re.match(r"\s*\(\s*([^\s()]+)", text)
        if not (opening and self._rule_traces):
            return False
        relation = opening[1]
        first = self._rule_traces[0]
        turn = first.outcome.turn
        if not self.position and turn.moves is None:
            derived = {use.relation for each in first.program.constructs for use in each.asserts}
            is_open = "?" in text
            return not has_moves(first) or is_open or relation in derived
        try:
            if self.position:
                self.position.read_move(text)
            else:
                read_move(turn, text)
        except MoveError:
            is_known = any(relation in trace.program.owners for trace in self._rule_traces)
            return is_known or relation[0].isalpha()
        return False


def has_moves(trace: Trace) -> bool:
    """Whether the host offered moves, or the rules can name some."""
    program = trace.program
    can_vote = program.sets_chosen or any(map(program.has_our, program.called.intersection(VERBS)))
    return trace.outcome.turn.moves is not None or can_vote
