"""The record of one run, from which every explanation of it is made."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from msgspec import structs

from expert.bridge.explain.data import Derivation, FinalFact, Firing
from expert.bridge.outcome import SET, Bindings, FactRecord, Outcome, Recording, Step, Vote
from expert.bridge.rulebase import RuleBase
from expert.bridge.turn import Turn
from expert.bridge.votes import VoteCounter
from expert.facts.moves import by_key
from expert.language.syntax.values import Fact, Instance, Value, fields, plain, written
from expert.language.usage import Construct


class Trace(Recording):
    def __init__(self, rules: RuleBase, turn: Turn) -> None:
        """Run the turn, and record it."""
        super().__init__()
        self.rules = rules
        self.program = rules.program
        self.later: dict[str, Trace] = {}  # By move, the runs that derived the `after-` facts.
        self.outcome = rules.run(turn, [self], self._run_later)
        if self.program.sets_chosen:
            self._add_set_votes()
        for step in self.steps[: self.earlier] if turn.earlier else ():
            step.votes = [vote for vote in step.votes if vote.sets]  # A `chosen` slot stays.
        self._texts: dict[int, str] = {}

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

    @cached_property
    def earlier(self) -> int:
        """The number of steps that only replayed earlier moves of the game."""
        if not (self.outcome.turn.resumes_after or self.outcome.turn.earlier):
            return 0
        return next((step.number for step in self.steps if step.resumes), 0)

    def rule_of(self, step: Step | int) -> Construct:
        """The rule of a step, or of the step with this number."""
        step = self.steps[step - 1] if isinstance(step, int) else step
        return self.program.numbered_rules[step.rule]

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
            rest[vote.move] += [vote.amount] if vote.sets else []
        for _, vote in found:
            rest[vote.move] += [-vote.change] if vote.sets else []
        others += (Vote(SET, m, left) for m, own in rest.items() if (left := round(sum(own), 9)))
        return [*((None, vote) for vote in others), *found]

    @cached_property
    def history(self) -> dict[str, list[FactRecord]]:
        """By relation, every fact that existed at some time."""
        found = defaultdict(list)
        made = (after for step in self.steps for _, after in step.changes if after)
        for record in (*self.given, *made):
            if not record.is_withdrawn:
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
            self._by_key(step.bindings),
        )

    def _by_key(self, bindings: Bindings) -> dict[str, str]:
        if not (self.program.host and (keys := self.program.host.keys)):
            return {}
        facts = ((name, value) for name, value in bindings.items() if isinstance(value, Fact))
        return {name: by_key(fact, keys) for name, fact in facts if fact.relation in keys}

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
        names = self.outcome.turn.names
        numbers = {names.get((v,)): v for v in step.bindings.values() if type(v) is int}
        for vote in step.votes:  # A move may be a letter, and a number in the facts.
            is_lettered = vote.move in numbers and len(vote.move) == 1 and vote.move.isalpha()
            move = f"{vote.move} ({numbers[vote.move]})" if is_lettered else vote.move
            yield str(structs.replace(vote, move=move) if is_lettered else vote)
        for before, after in step.changes:
            if before and after:
                is_scored = after.fact.relation in self.rules.config.scored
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
                step.votes = [*step.votes, *votes] if votes else step.votes
        setters = {v.move: v.rule for step in self.steps for v in step.votes if v.sets}
        named = [
            structs.replace(vote, rule=setters.get(vote.move)) if vote.sets else vote
            for vote in self.outcome.votes
        ]
        self.outcome = structs.replace(self.outcome, votes=named)


def _changed(before: Fact, after: Fact) -> list[str]:
    return [slot for slot in after.slots or () if before.get(slot) != after.get(slot)]
