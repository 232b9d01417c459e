"""Follow the changes to the facts during a run.

clipspy has no hook for them. But new facts are at the end of CLIPS's list, and the rules announce
which old ones they are about to touch, so a step costs no more than what it changes.
"""

from expert.bridge.clips.binding.convert import Pointer, address_of
from expert.bridge.clips.binding.native import Clips, fact_exists, fact_index, release, retain
from expert.bridge.outcome import Change, FactRecord, Step
from expert.language.builtins import BY_NAME, REFUSED
from expert.language.effects import called_name
from expert.language.program import Program
from expert.language.syntax.constructs import NEGATIONS, bare
from expert.language.syntax.values import Value


class FactTracker:
    def __init__(self, clips: Clips, program: Program) -> None:
        self.records: dict[int, FactRecord] = {}  # By address, in the order of CLIPS's list.
        self._clips = clips
        self._pointers: dict[int, Pointer] = {}  # We hold these, so no address is used again.
        self._touched: list[int] = []
        self._supported: set[int] = set()  # The facts that go when their logical support does.
        self._instances: dict[Value, FactRecord] = {}  # By name.
        self._has_objects = any(each.kind == "defclass" for each in program.constructs)
        self._ambiguous = {name for name, owners in program.owners.items() if len(owners) > 1}
        self._unannounced = _changes_facts_unannounced(program)
        self._logical, self._undermining = _logical_support(program)

    def start(self) -> list[FactRecord]:
        """Read the facts before the first firing."""
        self._add_new_facts(None, [])
        if self._has_objects:
            self._instances = {}
            self._compare_instances(None, [])
        return [*self.records.values(), *self._instances.values()]

    def between_runs(self) -> list[FactRecord]:
        """Return the facts that came from outside the rules, and mark those that went."""
        outside = Step(0, -1, {}, ())
        self._touched = list(self.records)
        self.end(outside)
        for before, after in outside.changes:
            if before:
                before.ended_by, before.is_withdrawn = None, True
            if after:
                after.made_by = None
        return [after for _, after in outside.changes if after]

    def release(self) -> None:
        for pointer in self._pointers.values():
            release(pointer)
        self._pointers, self.records = {}, {}
        self._touched, self._supported = [], set()

    def touch(self, step: Step, addresses: list[int]) -> None:
        """The step is about to modify or retract these facts. Any other value may mean any fact."""
        self._catch_up(step)
        is_known = all(address in self.records for address in addresses)
        self._touched = addresses if is_known else list(self.records)

    def end(self, step: Step) -> None:
        if self._unannounced:
            self._touched = list(self.records)
        self._catch_up(step)
        if self._has_objects and self._clips.have_instances_changed():
            self._compare_instances(step.number, step.changes)
        if self._supported and self._may_lose_support(step):
            supported = (self._pointers[address] for address in self._supported)
            gone = [pointer for pointer in supported if not fact_exists(pointer)]
            for pointer in sorted(gone, key=fact_index):
                self._compare(address_of(pointer), step)

    def _compare_instances(self, number: int | None, changes: list[Change]) -> None:
        """CLIPS says only that some instance has changed, so this reads them all."""
        old, self._instances = self._instances, {}
        self._clips.forget_instance_changes()
        for instance in self._clips.instances():
            record = before = old.pop(instance.values[0], None)
            if not record or record.fact != instance:
                record = FactRecord(instance, number)
                changes.append((before, record))
                if before:
                    before.ended_by = number
            self._instances[instance.values[0]] = record
        for before in old.values():
            before.ended_by = number
            changes.append((before, None))

    def _may_lose_support(self, step: Step) -> bool:
        undermining = self._undermining
        return "object" in undermining or any(
            before or (after and after.fact.relation in undermining)
            for before, after in step.changes
        )

    def _catch_up(self, step: Step) -> None:
        if self._touched:
            for address in self._touched:
                self._compare(address, step)
            self._touched = []
        if self._logical:  # The last fact, from which the scan goes on, may have lost its support.
            while self.records and not fact_exists(
                self._pointers[at := next(reversed(self.records))]
            ):
                self._compare(at, step)
        self._add_new_facts(step, step.changes)

    def _compare(self, address: int, step: Step) -> None:
        """A modified fact keeps its address, so compare its contents."""
        if not (before := self.records.get(address)):
            return
        pointer, after = self._pointers[address], None
        if fact_exists(pointer):
            fact = self._clips.reader.fact(pointer)
            if fact == before.fact and str(fact) == str(before.fact):  # In Python, 1 == 1.0.
                return
            after = self.records[address] = FactRecord(fact, step.number, None, before.module)
            if step.rule in self._logical:
                self._supported.add(address)
        else:
            del self.records[address]
            self._supported.discard(address)
            release(self._pointers.pop(address))  # CLIPS looks over all that we hold.
        before.ended_by = step.number
        step.changes.append((before, after))

    def _add_new_facts(self, step: Step | None, changes: list[Change]) -> None:
        clips, pointers = self._clips, self._pointers
        for pointer in clips.facts_after(next(reversed(pointers.values()), None)):
            retain(pointer)
            pointers[address := address_of(pointer)] = pointer
            record = FactRecord(clips.reader.fact(pointer), step.number if step else None)
            self.records[address] = record
            if self._ambiguous and record.fact.relation in self._ambiguous:
                record.module = clips.module_of(pointer)
            changes.append((None, record))
            if step and step.rule in self._logical:
                self._supported.add(address)


def _changes_facts_unannounced(program: Program) -> bool:
    calls = (call for each in program.constructs for call in each.calls if call.head in BY_NAME)
    hidden = program.called & {"reset", *REFUSED.keys() - set(BY_NAME)}
    return bool(hidden) or "retract" in map(called_name, calls)


def _logical_support(program: Program) -> tuple[set[int], set[str]]:
    """The rules with `logical`, and the relations of which a new fact may end their support."""
    rules, relations = set(), set()
    for number, each in enumerate(program.numbered_rules):
        assert each.rule
        for logical in (c for c in each.rule.all_conditions() if c.node.kind == "logical"):
            rules.add(number)
            negated = (c for c in logical.walk() if c.node.kind in NEGATIONS)
            relations |= {bare(c.node.head) for negation in negated for c in negation.walk()}
            relations |= {"object"} & {c.node.head for c in logical.walk()}
    return rules, relations
