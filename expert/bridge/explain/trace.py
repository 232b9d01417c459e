"""The record of one run, from which every explanation of it is made."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from msgspec import structs

from expert.bridge.explain.data import Derivation, FinalFact, Firing
from expert.bridge.outcome import FactRecord, Outcome, Recording, Step, Vote
from expert.bridge.rulebase import RuleBase
from expert.bridge.turn import Turn
from expert.bridge.votes import Ballot
from expert.language.syntax.values import Fact, Instance, Value, fields, plain, written
from expert.language.usage import Construct


class Trace(Recording):
    def __init__(self, rules: RuleBase, turn: Turn) -> None:
        """Run the turn, and record it."""
        super().__init__()
        self.rules = rules
        self.program = rules.program
        self.later: dict[str, Trace] = {}  # By move, the runs that derived the `after-` facts.
        self.outcome = self._with_setters(rules.run(turn, [self], self._run_later))
        self._texts: dict[int, str] = {}

    def _run_later(self, move: str, turn: Turn) -> Outcome:
        assert self.rules.ahead
        self.later[move] = Trace(self.rules.ahead, turn)
        return self.later[move].outcome

    @property
    def with_later(self) -> list["Trace"]:
        return [self, *self.later.values()]

    @cached_property
    def earlier(self) -> int:
        """The number of steps that only replayed earlier moves of the game."""
        if not self.outcome.turn.resumes_after:
            return 0
        return next((step.number for step in self.steps if step.resumes), 0)

    def rule_of(self, step: Step | int) -> Construct:
        """The rule of a step, or of the step with this number."""
        step = self.steps[step - 1] if isinstance(step, int) else step
        return self.program.numbered_rules[step.rule]

    def is_answer(self, step: Step) -> bool:
        """Whether a step gave a mapping its move, which ends the run."""
        return bool(self.program.listeners and step.votes)

    @cached_property
    def history(self) -> dict[str, list[FactRecord]]:
        """By relation, every fact that existed at some time."""
        found = defaultdict(list)
        made = (after for step in self.steps for _, after in step.changes if after)
        for record in (*self.given, *made):
            found[record.fact.relation].append(record)
        return dict(found)

    @cached_property
    def age(self) -> dict[int, int]:
        """The place of each record in the order in which facts arrived, by the record's id."""
        made = (after for step in self.steps for _, after in step.changes if after)
        return {id(record): index for index, record in enumerate((*self.given, *made))}

    @cached_property
    def fired(self) -> tuple[Firing, ...]:
        return tuple(map(self._firing, self.steps))

    def final_facts(self, earlier: int = 0) -> list[FinalFact]:
        """The facts at the end, by relation. `earlier` firings come before those of this run."""
        return [
            FinalFact(relation, str(record.fact), made + earlier, self.rule_of(made).name)
            if (made := record.made_by)
            else FinalFact(relation, str(record.fact))
            for relation, records in self.history.items()
            for record in records
            if not record.ended_by
        ]

    def _firing(self, step: Step) -> Firing:
        construct = self.rule_of(step)
        rule = construct.rule
        assert rule
        return Firing(
            step.number,
            rule.name,
            rule.node.source.name,
            rule.line,
            rule.comment,
            self.program.is_library(construct),
            plain(step.bindings),
            tuple(map(self._text, step.facts)),
            tuple([record.made_by for record in step.facts]),
            tuple(self._effects(step)),
            tuple(step.votes),
            step.number <= self.earlier,
            self.derivations(step.facts) if self.program.look_ahead else (),
        )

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
        move, values = self.move_named(fact.values[0]) or "", fact.values[1:]
        template = self.program.templates.get(relation)
        there = Fact(relation, tuple(template.slots) if template else None, values)
        later = self.later.get(move)
        records = later.history.get(relation, ()) if later else ()
        steps = [r.made_by for r in records if r.made_by and not r.ended_by and r.fact == there]
        if not later:
            return Derivation(move, str(there), ())
        for number in steps:
            made_by = (each.made_by for each in later.steps[number - 1].facts)
            steps += [each for each in dict.fromkeys(made_by) if each and each not in steps]
        return Derivation(move, str(there), tuple(later._firing(later.steps[n - 1]) for n in steps))

    def _text(self, record: FactRecord) -> str:
        if (text := self._texts.get(id(record))) is None:
            text = self._texts[id(record)] = str(record.fact)
        return text

    def _effects(self, step: Step) -> Iterator[str]:
        yield from map(str, step.votes)
        for before, after in step.changes:
            if before and after:
                is_scored = after.fact.relation in self.rules.setup.scored
                if not is_scored or _changed(before.fact, after.fact) != ["chosen"]:
                    yield f"modify {self._text(before)} to {self._text(after)}"
            elif record := after or before:
                verbs = (
                    ("make", "delete") if type(record.fact) is Instance else ("assert", "retract")
                )
                yield f"{verbs[not after]} {self._text(record)}"
        for name, value in step.globals_set:
            text = f"({written(value)})" if type(value) is tuple else written(value)
            yield f"set {name} to {text}"
        yield from step.commands
        if step.output.strip():
            yield f"print {step.output.strip()}"
        if step.halted and not self.is_answer(step):
            yield "halt"

    def _with_setters(self, outcome: Outcome) -> Outcome:
        """A run reads the `chosen` slots at its end. The steps show which rules set them."""
        if not self.program.sets_chosen:
            return outcome
        ballot, setters = Ballot(outcome.turn), {}
        for step in self.steps:
            name = self.rule_of(step).name
            for before, after in step.changes:
                if not after or after.fact.relation not in self.rules.setup.scored:
                    continue
                priority, old = after.fact.get("chosen"), before.fact.get("chosen") if before else 0
                if isinstance(priority, int | float) and priority != old:
                    step.votes = [
                        *step.votes,
                        Vote("set", ballot.name_of(after.fact), priority, name),
                    ]
                    setters[step.votes[-1].move] = name
        votes = [
            structs.replace(vote, rule=setters.get(vote.move)) if vote.verb == "set" else vote
            for vote in outcome.votes
        ]
        return structs.replace(outcome, votes=votes)


def _changed(before: Fact, after: Fact) -> list[str]:
    return [slot for slot in after.slots or () if before.get(slot) != after.get(slot)]
