"""Tell observers about each firing: its bindings, the facts that it matched and what it changed."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from time import monotonic

from expert.engine.clips.binding import (
    Clips,
    Pointer,
    address_of,
    fact_exists,
    fact_index,
    release,
    retain,
)
from expert.engine.clips.callbacks import Callbacks
from expert.engine.clips.instrument import Instrumented
from expert.engine.clips.outside import RECORDED
from expert.engine.clips.run_state import Run
from expert.engine.outcome import ADDRESS, Bindings, Change, FactRecord, Observer, Step
from expert.language.builtins import BY_NAME, REFUSED
from expert.language.effects import called_name
from expert.language.program import Program
from expert.language.syntax.constructs import (
    NEGATIONS,
    Condition,
    bare,
    bound_by,
    constraints,
    slot_forms,
    terms,
)
from expert.language.syntax.tree import Node
from expert.language.syntax.values import Text, Value, written
from expert.language.usage import Construct

_COMMANDS = {"focus", "pop-focus", "clear-focus-stack", "set-strategy", "refresh"}


class Variables:
    """The variables that some conditions bind, as the arguments of a raw function.

    Each argument costs a call, so the facts and single fields go together in the first. A variable
    that is a whole slot of one of those facts is not passed at all.
    """

    def __init__(
        self,
        conditions: Sequence[Condition],
        facts: Sequence[tuple[str, list[Node]]] = (),
    ) -> None:
        """`facts` comes from `fact_addresses`, where the caller has a record of each fact."""
        self._names = dict.fromkeys(bound_by(conditions), "")
        self._count = len(facts)
        self._facts = [(name, at) for at, (name, _) in enumerate(facts) if name in self._names]
        self._slots = [
            (groups[0][0].variable, at, slot.head, groups[0][0].kind == "multivariable")
            for at, (_, patterns) in enumerate(facts)
            for slot in (slot_forms(patterns[0]) if len(patterns) == 1 else ())
            if len(groups := constraints(slot)) == 1
            and groups[0][0].variable
            and len(groups[0]) == 1
        ]
        known = {name for name, *_ in (*self._facts, *self._slots)}
        multifields = {
            term.variable
            for condition in conditions
            for each in condition.walk()
            if each.node.kind == "pattern"
            for term in terms(each.node)
            if term.kind == "multivariable"
        }
        self._multifields = [name for name in self._names if name in multifields - known]
        self._singles = [name for name in self._names if name not in multifields | known]
        first = " ".join([*(name for name, _ in facts), *self._singles])
        self.arguments = f"(create$ {first}) {' '.join(self._multifields)}"

    def read(
        self, clips: Clips, records: Mapping[int, FactRecord]
    ) -> tuple[Bindings, list[FactRecord]]:
        """The bindings, and the record of each of the facts."""
        addresses = clips.next_addresses()
        count = self._count
        matched = list(map(records.__getitem__, addresses[:count]))
        bindings: Bindings = self._names.copy()  # type: ignore[assignment]
        if self._singles:
            bindings.update(zip(self._singles, map(clips.reader.__getitem__, addresses[count:])))
        for name in self._multifields:
            bindings[name] = clips.next_value()
        for name, at in self._facts:
            bindings[name] = matched[at].fact
        for name, at, slot, is_multifield in self._slots:
            _, slots, values = matched[at].fact
            value = values[slots.index(slot)]  # type: ignore[union-attr]
            # A single-field variable may stand for the only field of a multislot.
            bindings[name] = value[0] if not is_multifield and type(value) is tuple else value
        return bindings, matched


def fact_addresses(conditions: Sequence[Condition]) -> list[tuple[str, list[Node]]]:
    """A variable for each fact that a match holds, with its pattern in each branch.

    The branches of an `or` share variables, so they give as many facts as the shortest does.
    """
    found = []
    for index, condition in enumerate(conditions):
        branches = condition.inner if condition.node.kind == "or" else [condition]
        for place, patterns in enumerate(zip(*map(_fact_patterns, branches))):
            taken = {each.address for each in patterns if each.address}
            nodes = [each.node for each in patterns]
            if not taken:
                suffix = f"-{place}" if place else ""
                found.append((f"{ADDRESS}{index}{suffix}", nodes))
            elif len(taken) == 1 and all(each.address for each in patterns):
                found.append((taken.pop(), nodes))
    return found


def _fact_patterns(condition: Condition) -> Iterator[Condition]:
    if condition.node.kind == "pattern" and condition.node.head != "object":
        yield condition
    elif condition.node.kind in ("and", "logical"):
        for each in condition.inner:
            yield from _fact_patterns(each)


class RecordingText(Instrumented):
    """Each rule reports its facts and bindings, and says which facts it is about to change."""

    def __init__(self, program: Program, report_all: bool, votes_count: bool) -> None:
        super().__init__(program, report_all, votes_count)
        self.variables: dict[Construct, Variables] = {}
        self._added: dict[Node, str] = {}
        for each in program.numbered_rules:
            assert each.rule
            addresses = fact_addresses(each.rule.conditions)
            self.variables[each] = Variables(each.rule.conditions, addresses)
            self._added |= {
                pattern: name
                for name, patterns in addresses
                for pattern in patterns
                if name.startswith(ADDRESS)
            }

    def _data(self, form: Node, parts: list[str]) -> str | None:
        name = self._added.get(form)
        return f"{name} <- ({' '.join(parts)})" if name else None

    def _is_outside_action(self, within: Construct, call: Node) -> bool:
        given = self.program.host.functions if self.program.host else ()
        is_outside = call.head in given or call.head in RECORDED
        return is_outside and within.rule is not None and within.rule.is_action(call)

    def _report(self, rule: Construct) -> str:
        return f"(expert-step-{self.numbers[rule]} {self.variables[rule].arguments})"

    def _call(self, within: Construct, form: Node, parts: list[str]) -> str:
        text = super()._call(within, form, parts)
        is_global = form.head == "bind" and form.arguments and form.items[1].kind == "global"
        if is_global and not self.program.is_ours(form):
            name = form.items[1].text
            return f"(progn {text} (expert-set {written(Text(name))} {name}) {name})"
        if form.head in _COMMANDS or self._is_outside_action(within, form):
            command = " ".join(map(str, form.items)) if form.head in _COMMANDS else f"call {form}"
            return f"(progn (expert-command {written(Text(command))}) {text})"
        if form.head not in ("retract", "modify"):
            return text
        targets = form.arguments if form.head == "retract" else form.arguments[:1]
        names = " ".join(each.variable or "unknown" for each in targets)
        return f"(progn (expert-touch (create$ {names})) {text})"


class Recorder:
    def __init__(self, clips: Clips, text: RecordingText, callbacks: Callbacks) -> None:
        self.last_step: Step | None = None
        self._clips = clips
        self._callbacks = callbacks
        self._facts = _FactTracker(clips, text.program)
        self._step: Step | None = None
        for rule, number in text.numbers.items():
            begin = partial(self._begin, rule, number, text.variables[rule])
            clips.define(f"expert-step-{number}", begin, raw=True)
        clips.define("expert-touch", self._touch, raw=True)
        callbacks.on_resume = self._resume
        if text.program.host and text.program.host.is_program:
            callbacks.on_answer = self._answer
        clips.define("expert-set", self._set)
        clips.define("expert-command", self._command)

    @contextmanager
    def recording(self, run: Run, observers: Sequence[Observer]) -> Iterator[None]:
        started = monotonic()
        self._observers = observers
        self.last_step = None
        self._runs = 1
        self._follow(run)
        try:
            given = self._facts.start()
            for observer in observers:
                observer.on_start(given)
            run.observer_seconds += monotonic() - started
            yield
        finally:
            try:
                self.end_firing()
            finally:
                self._facts.release()

    def end_firing(self) -> None:
        if self._step:
            self._end(self._step)

    def catch_up(self, run: Run) -> None:
        """Between two runs: note what the host or a command did to the facts."""
        self._runs += run is not self._run
        self._follow(run)
        given = self._facts.between_runs(self.last_step.number if self.last_step else 0)
        for observer in self._observers:
            observer.on_start(given)

    def _follow(self, run: Run) -> None:
        """The votes and the output so far belong to no step."""
        self._run = run
        self._votes_seen = len(run.counter.votes)
        self._output_seen = len(self._clips.output)

    def _begin(self, rule: Construct, number: int, variables: Variables) -> None:
        started = monotonic()
        clips = self._clips
        self.end_firing()
        last = self.last_step
        self._callbacks.begin_firing(rule)
        if clips.errors:
            self._callbacks.note_reports()
        bindings, matched = variables.read(clips, self._facts.records)
        self._step = Step(last.number + 1 if last else 1, number, bindings, matched)
        self._step.run = self._runs
        self._draws = self._run.draws
        self._run.observer_seconds += monotonic() - started

    def _touch(self) -> None:
        if self._step:
            started = monotonic()
            self._facts.touch(self._step, self._clips.next_addresses())
            self._run.observer_seconds += monotonic() - started

    def _resume(self) -> None:
        if step := self._step or self.last_step:
            step.resumes = True

    def _set(self, name: Value, value: Value) -> None:
        if step := self._step:  # A loop may set one global many times, so keep its last value.
            step.globals_set = list((dict(step.globals_set) | {str(name): value}).items())

    def _answer(self, line: Value) -> None:
        if step := self._step:
            printed = self._clips.output[self._output_seen :].decode(errors="replace")
            step.prompts = [*step.prompts, printed[sum(map(len, step.prompts)) :]]
            step.answers = [*step.answers, str(line)]

    def _command(self, text: Value) -> None:
        if (step := self._step) and text not in step.commands:
            step.commands = [*step.commands, str(text)]

    def _end(self, step: Step) -> None:
        self._step = None
        self.last_step = step
        self._facts.end(step)
        run = self._run
        votes = run.counter.votes
        if len(votes) > self._votes_seen:
            step.votes = votes[self._votes_seen :]
            self._votes_seen = len(votes)
        output = self._clips.output
        if len(output) > self._output_seen:
            step.output = output[self._output_seen :].decode(errors="replace")
            self._output_seen = len(output)
        step.halted = run.halted
        step.drew_random = run.draws > self._draws
        for observer in self._observers:
            observer.on_step(step)


class _FactTracker:
    """Follows the changes to the facts during a run.

    clipspy has no hook for them. But new facts are at the end of CLIPS's list, and the rules
    announce which old ones they are about to touch, so a step costs no more than what it changes.
    """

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

    def between_runs(self, moment: int) -> list[FactRecord]:
        """Return the facts that came from outside the rules, and mark those that went."""
        outside = Step(0, -1, {}, ())
        self._touched = list(self.records)
        self.end(outside)
        for before, after in outside.changes:
            if before:
                before.ended_by = None
                before.withdrawn_at = moment
            if after:
                after.made_by = None
                after.given_at = moment
        return [after for _, after in outside.changes if after]

    def release(self) -> None:
        for pointer in self._pointers.values():
            release(pointer)
        self._pointers = {}
        self.records = {}
        self._touched = []
        self._supported = set()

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
                self._lose_support(address_of(pointer), step)

    def _compare_instances(self, number: int | None, changes: list[Change]) -> None:
        """CLIPS says only that some instance has changed, so this reads them all."""
        old = self._instances
        self._instances = {}
        self._clips.forget_instance_changes()
        for instance in self._clips.instances():
            record = before = old.pop(instance.values[0], None)
            if not record or record.fact != instance:
                record = FactRecord(instance, instance.values[0], number)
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
            while self.records:
                last = next(reversed(self.records))
                if fact_exists(self._pointers[last]):
                    break
                self._lose_support(last, step)
        self._add_new_facts(step, step.changes)

    def _lose_support(self, address: int, step: Step) -> None:
        self.records[address].lost_support = True
        self._compare(address, step)

    def _compare(self, address: int, step: Step) -> None:
        """A modified fact keeps its address, so compare its contents."""
        if not (before := self.records.get(address)):
            return
        pointer = self._pointers[address]
        after = None
        if fact_exists(pointer):
            fact = self._clips.reader.fact(pointer)
            if fact == before.fact and str(fact) == str(before.fact):  # In Python, 1 == 1.0.
                return
            after = FactRecord(fact, before.id, step.number, module=before.module)
            self.records[address] = after
            if step.rule in self._logical:
                self._supported.add(address)
        else:
            del self.records[address]
            self._supported.discard(address)
            release(self._pointers.pop(address))  # CLIPS looks over all that we hold.
        before.ended_by = step.number
        step.changes.append((before, after))

    def _add_new_facts(self, step: Step | None, changes: list[Change]) -> None:
        clips = self._clips
        pointers = self._pointers
        made_by = step.number if step else None
        for pointer in clips.facts_after(next(reversed(pointers.values()), None)):
            retain(pointer)
            address = address_of(pointer)
            pointers[address] = pointer
            record = FactRecord(clips.reader.fact(pointer), fact_index(pointer), made_by)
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
    rules = set()
    relations = set()
    for number, each in enumerate(program.numbered_rules):
        assert each.rule
        for logical in (c for c in each.rule.all_conditions() if c.node.kind == "logical"):
            rules.add(number)
            negated = (c for c in logical.walk() if c.node.kind in NEGATIONS)
            relations |= {bare(c.node.head) for negation in negated for c in negation.walk()}
            relations |= {"object"} & {c.node.head for c in logical.walk()}
    return rules, relations
