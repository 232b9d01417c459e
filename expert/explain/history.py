"""The life of each fact in a recorded run: which firing made it, and which ended it."""

from collections import defaultdict
from functools import cached_property
from itertools import chain

from expert.engine.outcome import FactId, FactRecord, Outcome, Recording, Step
from expert.language.program import Program
from expert.language.syntax.values import Fact, Instance
from expert.language.usage import Construct


class History(Recording):
    program: Program
    outcome: Outcome

    # Firings

    @cached_property
    def earlier(self) -> int:
        """The number of steps that only replayed earlier moves of the game."""
        if not (self.outcome.turn.resumes_after or self.outcome.turn.earlier):
            return 0
        return next((step.number for step in self.steps if step.resumes), 0)

    def earlier_run(self, number: int) -> int:
        """The run of a step, if it is one of a session's earlier runs. Otherwise it is 0."""
        is_earlier = number <= self.earlier and self.outcome.turn.earlier
        return self.steps[number - 1].run if is_earlier else 0

    def rule_of(self, step: Step | int) -> Construct:
        """The rule of a step, or of the step with this number."""
        step = self.steps[step - 1] if isinstance(step, int) else step
        return self.program.numbered_rules[step.rule]

    @cached_property
    def steps_by_rule(self) -> dict[int, list[Step]]:
        """Without the earlier steps."""
        found = defaultdict(list)
        for step in self.steps[self.earlier :]:
            found[step.rule].append(step)
        return dict(found)

    @cached_property
    def last_word(self) -> Step | None:
        """The step that ended the run early, by a `halt` or a `choose`."""
        steps = self.steps[self.earlier :]
        if steps and steps[-1].halted:
            return steps[-1]
        if (cutoff := self.outcome.cutoff_salience) is None:
            return None
        for step in steps:
            if any(vote.chooses and vote.move in self.outcome.best for vote in step.votes):
                rule = self.rule_of(step).rule
                if rule and rule.salience in (cutoff, None):
                    return step
        return None

    def is_too_low(self, rule: Construct) -> bool:
        """Whether a rule of higher salience in its module ended the run."""
        if not (step := self.last_word):
            return False
        other = self.rule_of(step)
        assert rule.rule and other.rule
        tier = other.rule.salience if step.halted else self.outcome.cutoff_salience
        salience = rule.rule.salience
        if tier is None or salience is None:
            return False
        return salience < tier and other.module == rule.module

    @cached_property
    def changes_to(self) -> dict[str, list[int]]:
        """By global or relation, the numbers of the steps that changed it."""
        found = defaultdict(list)
        for step in self.steps:
            names = {name for name, _ in step.globals_set}
            names.update(record.fact.relation for record in chain(*step.changes) if record)
            for name in names:
                found[name].append(step.number)
        return dict(found)

    # Facts

    @cached_property
    def _records(self) -> list[FactRecord]:
        """In the order in which they came."""
        made = [after for step in self.steps for _, after in step.changes if after]
        if self.given and self.given[-1].given_at:
            return sorted([*made, *self.given], key=lambda record: record.start)
        return [*self.given, *made]

    @cached_property
    def history(self) -> dict[str, list[FactRecord]]:
        """By relation, every fact that existed at some time, unless the host withdrew it."""
        found = defaultdict(list)
        for record in self._records:
            if record.withdrawn_at is None:
                found[record.fact.relation].append(record)
        return dict(found)

    def versions(self, relation: str) -> list[FactRecord]:
        """With those that a command of a batch file removed."""
        if not self.program.script or self.outcome.turn.earlier:
            return self.history.get(relation, [])
        return [record for record in self._records if record.fact.relation == relation]

    def visible(self, module: str, relation: str) -> list[FactRecord]:
        """The versions that a module could see, since the earlier steps."""
        records = self.versions(relation)
        if self.earlier:
            records = [
                each for each in records if not each.ended_by or each.ended_by > self.earlier
            ]
        if not records or not records[0].module:
            return records
        owner = self.program.owner(module, relation)
        return [record for record in records if record.module == owner]

    @cached_property
    def age(self) -> dict[int, int]:
        """The place of each record in the order in which facts arrived, by the record's id."""
        return {id(record): index for index, record in enumerate(self._records)}

    def record_at(self, fact_id: FactId, moment: int) -> FactRecord | None:
        """The version that existed after so many steps."""
        records = reversed(self._by_id.get(fact_id, ()))
        return next((record for record in records if record.exists_at(moment)), None)

    @cached_property
    def _by_id(self) -> dict[FactId, list[FactRecord]]:
        found = defaultdict(list)
        for record in self._records:
            found[record.id].append(record)
        return found

    def ended_before(self, gone: FactRecord, other: Fact) -> bool:
        """Whether a record had ended before there was any fact like the other."""
        assert gone.ended_by
        first = next(each for each in self.versions(other.relation) if each.fact == other)
        if first.made_by != gone.ended_by:
            return first.start >= gone.ended_by
        if isinstance(other, Instance) or isinstance(gone.fact, Instance):
            return False  # Within a firing, the order of changes to instances is not recorded.
        order = [id(each) for each in chain(*self.steps[gone.ended_by - 1].changes)]
        return order.index(id(first)) > len(order) - 1 - order[::-1].index(id(gone))

    def verb_of(self, record: FactRecord) -> str:
        """For what a firing did to make this version of a fact."""
        assert record.made_by
        changes = self.steps[record.made_by - 1].changes
        is_new = any(after is record and not before for before, after in changes)
        return "asserted" if is_new and not isinstance(record.fact, Instance) else "made"

    def ending_of(self, record: FactRecord) -> str:
        """The verb for what a firing did to end this version of a fact."""
        assert record.ended_by
        if record.lost_support:
            return "took away the support of"
        changes = self.steps[record.ended_by - 1].changes
        if any(before is record and after for before, after in changes):
            return "changed"
        return "deleted" if isinstance(record.fact, Instance) else "retracted"
