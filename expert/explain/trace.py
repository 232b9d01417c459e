"""What happened in one run of a rule base, and in each stage of a decision."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from weakref import WeakKeyDictionary

from msgspec import structs

from expert.engine.decision import Advice
from expert.engine.lines import ExpectedLine, SearchResult
from expert.engine.outcome import SET, FactRecord, Outcome, Step, Vote
from expert.engine.rulebase import RuleBase
from expert.engine.turn import Turn
from expert.engine.votes import Rival, Scorecard, VoteCounter
from expert.explain.data import Derivation, FinalFact, Firing, lineage
from expert.explain.history import History
from expert.language.syntax.values import Fact, Value, fields
from expert.language.usage import Construct
from expert.support.files import is_rule_file

_Event = tuple[str, str, int, str, bool]
_events: WeakKeyDictionary[Construct, _Event] = WeakKeyDictionary()


class Trace(History):
    """Every firing of one run, and every version of each fact."""

    # If a search went on from this run: its result, and how to record the end of a move's line.
    search: SearchResult | None = None
    end: "Callable[[str], Trace]"

    def __init__(self, rules: RuleBase, turn: Turn) -> None:
        """Run the turn, and record it."""
        super().__init__()
        self.rules = rules
        self.program = rules.program
        self.later: dict[str, Trace] = {}  # By move, the runs that derived the `after-` facts.
        self.outcome = rules.run(turn, [self], self._run_later)
        if self.program.sets_chosen:
            self._add_set_votes()
        if turn.earlier:
            for step in self.steps[: self.earlier]:
                step.votes = [vote for vote in step.votes if vote.sets]  # A `chosen` slot stays.

    def _run_later(self, rules: RuleBase, move: str, turn: Turn) -> Outcome:
        self.later[move] = Trace(rules, turn)
        return self.later[move].outcome

    @property
    def with_later(self) -> list["Trace"]:
        return [self, *self.later.values()]

    @property
    def steps_that_count(self) -> list[Step]:
        """After a move, a rule that derives nothing may fire too, but to no effect."""
        plan = self.program.look_ahead
        if not (plan and self.rules.config.is_ahead):
            return self.steps
        return [step for step in self.steps if self.rule_of(step) in plan.deriving]

    def is_answer(self, step: Step) -> bool:
        """Whether a step gave a mapping its move, which ends the run."""
        return bool(self.program.listeners and step.votes)

    def is_random(self, step: Step) -> bool:
        """Whether a firing drew a random number, in its actions or in its conditions."""
        construct = self.rule_of(step)
        if not any("random" in each.called for each in self.program.reach(construct)):
            return False
        arrow = construct.rule.arrow.start if construct.rule else 0
        in_conditions = (call.head for call in construct.calls if call.start < arrow)
        return step.drew_random or any(
            name == "random" or name in self.program.routines for name in in_conditions
        )

    @cached_property
    def votes(self) -> list[tuple[Construct | None, Vote]]:
        """Each vote with its rule. Priorities that came with the facts have none."""
        found = [(self.rule_of(step), vote) for step in self.steps for vote in step.votes]
        cast = [vote for vote in self.outcome.votes if not vote.sets]
        # A condition may cast a vote before the first firing.
        others = cast[: len(cast) - sum(not vote.sets for _, vote in found)]
        rest: dict[str, list[float]] = defaultdict(list)
        for vote in self.outcome.votes:
            amounts = rest[vote.move]  # The moves keep the order of their first votes.
            if vote.sets:
                amounts.append(vote.amount)
        for _, vote in found:
            if vote.sets:
                rest[vote.move].append(-vote.change)
        others += (
            Vote(SET, m, left) for m, parts in rest.items() if (left := round(sum(parts), 9))
        )
        return [*((None, vote) for vote in others), *found]

    @cached_property
    def fired(self) -> tuple[Firing, ...]:
        return self._firings(self.steps)

    def event(self, construct: Construct) -> _Event:
        """The fields that every firing and miss of a rule begins with."""
        if not (event := _events.get(construct)):
            rule = construct.rule
            assert rule
            is_library = self.program.is_library(construct)
            event = rule.name, rule.node.source.name, rule.line, rule.comment, is_library
            _events[construct] = event
        return event

    def final_facts(self, firings_before: int) -> list[FinalFact]:
        """The facts at the end, by relation. The firings of this run follow so many others."""
        found = []
        for relation, records in self.history.items():
            for record in records:
                if record.ended_by:
                    continue
                text = str(record.fact)
                if maker := record.made_by:
                    rule = self.rule_of(maker).name
                    found.append(FinalFact(relation, text, firings_before + maker, rule))
                else:
                    found.append(FinalFact(relation, text))
        return found

    def _firings(self, steps: Sequence[Step]) -> tuple[Firing, ...]:
        """A long run has many, of which few are shown. So each only wraps its step."""
        program = self.program
        rules = {step.rule for step in steps}
        events = {number: self.event(program.numbered_rules[number]) for number in rules}
        scored = self.rules.config.scored
        keys = program.host.keys if program.host else {}
        earlier = self.earlier
        firings = [
            Firing(
                *events[step.rule],
                step.number,
                step,
                scored,
                keys,
                step.halted and not self.is_answer(step),
                step.number <= earlier,
                self.derivations(step.facts) if program.look_ahead else (),
                self._move_numbers(step) if step.votes else {},
                self._left_from(step) if earlier else (),
            )
            for step in steps
        ]
        return tuple(firings)

    def _left_from(self, step: Step) -> tuple[tuple[Fact, int], ...]:
        made = ((each.fact, self.earlier_run(each.made_by)) for each in step.facts if each.made_by)
        return tuple((fact, run) for fact, run in made if run and run != step.run)

    def _move_numbers(self, step: Step) -> dict[str, int]:
        """A move may be a letter, and a number in the facts."""
        names = self.outcome.turn.names
        numbers = (value for value in step.bindings.values() if type(value) is int)
        named = ((names.get((number,), ""), number) for number in numbers)
        return {move: number for move, number in named if len(move) == 1 and move.isalpha()}

    def move_named(self, value: Value) -> str | None:
        """The move that an `after-` fact names by this value."""
        later = self.outcome.turn.later or ()
        return next((each.move for each in later if fields(each.value) == fields(value)), None)

    def derivations(self, records: Iterable[FactRecord]) -> tuple[Derivation, ...]:
        """How each `after-` fact among these came about in the position after its move."""
        relations = self.program.look_ahead.relations if self.program.look_ahead else {}
        return tuple(
            self._derivation(relations[fact.relation], fact)
            for fact in (record.fact for record in records)
            if fact.relation in relations
        )

    def _derivation(self, relation: str, fact: Fact) -> Derivation:
        move = self.move_named(fact.values[0]) or ""
        template = self.program.templates.get(relation)
        there = Fact(relation, tuple(template.slots) if template else None, fact.values[1:])
        later = self.later.get(move)
        return Derivation(move, there, later._firings_behind(there) if later else ())

    def _firings_behind(self, fact: Fact) -> tuple[Firing, ...]:
        records = self.history.get(fact.relation, ())
        makers = [r.made_by for r in records if r.made_by and not r.ended_by and r.fact == fact]
        numbers = lineage(makers, lambda n: [record.made_by for record in self.steps[n - 1].facts])
        return self._firings([self.steps[number - 1] for number in numbers])

    def _add_set_votes(self) -> None:
        """A run reads the `chosen` slots at its end. The steps show which rules set them."""
        counter = VoteCounter(self.outcome.turn)

        def priority(record: FactRecord | None) -> dict[str, float]:
            is_scored = record and record.fact.relation in self.rules.config.scored
            value = record.fact.get("chosen") if record and is_scored else 0
            if record and value and isinstance(value, int | float):
                return {counter.name_of(record.fact): value}
            return {}

        for step in self.steps:
            name = self.rule_of(step).name
            for old, new in (map(priority, change) for change in step.changes):
                changed = (move for move in old | new if old.get(move) != new.get(move))
                votes = [Vote(SET, m, new.get(m, 0), name, old.get(m, 0)) for m in changed]
                if votes:
                    step.votes = [*step.votes, *votes]
        setters = {v.move: v.rule for step in self.steps for v in step.votes if v.sets}
        named = [
            structs.replace(vote, rule=setters.get(vote.move)) if vote.sets else vote
            for vote in self.outcome.votes
        ]
        self.outcome = structs.replace(self.outcome, votes=named)


class RecordedStage:
    """One stage's part in a decision: its scorecard, and the firings behind each row.

    An advisor has no trace, and its scorecard is empty.
    """

    lines: Mapping[str, ExpectedLine] = {}  # By first move, if the stage searched.

    def __init__(
        self,
        name: str,
        advice: Advice,
        trace: Trace | None,
        firings_before: int,
        move_names: Mapping[str, str],
    ) -> None:
        self._move_names = move_names
        self.name = name
        self.advice = advice
        self.kept = set(advice.keep)
        self.trace = trace
        self.firings_before = firings_before  # Those of the stages before this one.
        self.rules = dict(enumerate(trace.program.numbered_rules)) if trace else {}
        self.row_names: dict[Construct | None, str] = {}  # Where a rule's own name is ambiguous.

    @property
    def short_name(self) -> str:
        return Path(self.name).name if is_rule_file(Path(self.name)) else self.name

    @cached_property
    def scorecard(self) -> Scorecard:
        if not self.trace:
            return Scorecard((), self.advice.values)
        return Scorecard(self.votes_by_row(), self.trace.outcome.chosen)

    @cached_property
    def votes(self) -> list[tuple[Construct | None, Vote]]:
        """Those that make the scorecard, each with its rule."""
        return self.trace.votes if self.trace else []

    def votes_by_row(self) -> list[Vote]:
        return [
            structs.replace(vote, rule=name) if (name := self.row_names.get(rule)) else vote
            for rule, vote in self.votes
        ]

    def source(self, row: str, move: str) -> "tuple[RecordedStage, str]":
        """The run in which the votes of a cell were cast, and the move that they were cast on."""
        return self, move

    def name_of(self, move: str) -> str:
        return self._move_names.get(move, move)

    def steps(self, row: str, move: str) -> list[Step]:
        """The firings in which the rule of a row voted on a move."""
        return list(self._steps.get((row, move), {}).values())

    def firing_numbers(self, row: str, move: str) -> tuple[int, ...]:
        """The numbers that those firings have in the whole decision."""
        return tuple(self.firings_before + step.number for step in self.steps(row, move))

    def rule(self, row: str) -> Construct | None:
        return self._rules_by_row.get(row)

    def comment(self, row: str) -> str:
        construct = self.rule(row)
        return construct.rule.comment if construct and construct.rule else ""

    def subject(self, rival: Rival, row: str) -> str:
        """The move that a reason is about: the one that it lifted, or that it pushed down."""
        if rival.reason == "priority":
            amounts = self.scorecard.rows[row]
            is_penalty = abs(amounts.get(rival.move, 0)) > abs(amounts.get(rival.played, 0))
        else:
            is_penalty = rival.reason == "avoid"
        return str(rival.move if is_penalty else rival.played)

    @cached_property
    def _steps(self) -> dict[tuple[str, str], dict[int, Step]]:
        found: dict[tuple[str, str], dict[int, Step]] = defaultdict(dict)
        if not self.trace:
            return found
        for step in self.trace.steps:
            for vote in step.votes:
                row = self.row_names.get(self.rules[step.rule]) or vote.rule or ""
                found[row, vote.move][step.number] = step
        return found

    @cached_property
    def _rules_by_row(self) -> dict[str, Construct]:
        steps = ((row, next(iter(by_step.values()))) for (row, _), by_step in self._steps.items())
        return {row: self.rules[step.rule] for row, step in steps}


def name_rows(stages: Sequence[RecordedStage]) -> None:
    """Two rules of one name, in two modules or two stages, get rows of their own."""
    voters = [
        (number, stage, rule)
        for number, stage in enumerate(stages, 1)
        for rule in dict.fromkeys(rule for rule, _ in stage.votes)
        if rule
    ]
    uses = Counter(rule.name for _, _, rule in voters)
    uses_in_stage = Counter((number, rule.name) for number, _, rule in voters)
    for number, stage, rule in voters:
        within = uses_in_stage[number, rule.name]
        name = f"{rule.module}::{rule.name}" if within > 1 else rule.name
        if uses[rule.name] > 1:
            stage.row_names[rule] = f"{name} (stage {number})" if uses[rule.name] > within else name
