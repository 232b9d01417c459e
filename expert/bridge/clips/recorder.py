"""Tell observers about each firing: its bindings, its facts and what it changed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from time import monotonic

from clips._clips import ffi, lib

from expert.bridge.clips.callbacks import Callbacks
from expert.bridge.clips.convert import Pointer, address_of
from expert.bridge.clips.instrument import Instrumented
from expert.bridge.clips.native import Clips
from expert.bridge.clips.run import Run
from expert.bridge.clips.variables import Variables, fact_addresses
from expert.bridge.outcome import Change, FactRecord, Observer, Step
from expert.language.builtins import BY_NAME, REFUSED
from expert.language.constructs import NEGATIONS, bare
from expert.language.program import Program
from expert.language.tree import Node
from expert.language.usage import Construct


class RecordingText(Instrumented):
    """Each rule reports its facts and bindings, and says which facts it is about to change."""

    def __init__(self, program: Program, report_all: bool = False) -> None:
        super().__init__(program, report_all)
        self.variables: dict[Construct, Variables] = {}
        self.addresses: dict[Construct, list[str]] = {}
        self._added: dict[Node, str] = {}
        for each in program.numbered_rules:
            assert each.rule
            addresses = fact_addresses(each.rule.conditions)
            self.variables[each] = Variables(each.rule.conditions)
            self.addresses[each] = [name for name, _ in addresses]
            self._added |= {pattern: name for name, patterns in addresses for pattern in patterns}

    def _data(self, form: Node, parts: list[str]) -> str | None:
        name = self._added.get(form)
        return f"{name} <- ({' '.join(parts)})" if name else None

    def _report(self, rule: Construct) -> str:
        values = " ".join([*self.addresses[rule], self.variables[rule].expression()])
        return f"(expert-step-{self.numbers[rule]} (create$ {values}))"

    def _call(self, within: Construct, form: Node, parts: list[str]) -> str:
        text = super()._call(within, form, parts)
        if form.head not in ("retract", "modify"):
            return text
        targets = form.arguments if form.head == "retract" else form.arguments[:1]
        names = " ".join(each.variable or "unknown" for each in targets)
        return f"(progn (expert-touch (create$ {names})) {text})"


class Recorder:
    """CLIPS has no hook for changes to facts. New facts are at the end of its list, and the rules
    announce which old ones they touch, so a step costs no more than what it changed."""

    def __init__(self, clips: Clips, text: RecordingText, callbacks: Callbacks) -> None:
        self._clips = clips
        self._callbacks = callbacks
        self._run: Run | None = None
        self.last_step: Step | None = None
        program = text.program
        self._hidden_changes = bool(
            program.called & {"reset", *REFUSED.keys() - set(BY_NAME)}
        ) or any(
            call.head in BY_NAME and bare(call.items[1].text) == "retract"
            for each in program.constructs
            for call in each.calls
        )
        self._logical, self._undermining = _logical_support(program)
        for rule, number in text.numbers.items():
            begin = partial(
                self._begin, rule, number, len(text.addresses[rule]), text.variables[rule]
            )
            clips.define(f"expert-step-{number}", begin, raw=True)
        clips.define("expert-touch", self._touch, raw=True)

    @contextmanager
    def recording(self, run: Run, observers: Sequence[Observer]) -> Iterator[None]:
        started = monotonic()
        self._run, self._observers = run, observers
        self._step: Step | None = None
        self.last_step = None
        self._records: dict[int, FactRecord] = {}  # By address, in the order of CLIPS's list.
        self._pointers: dict[int, Pointer] = {}  # We hold these, so no address is used again.
        self._touched: list[int] = []
        self._supported: set[int] = set()  # Facts that go when their logical support does.
        self._is_logical = False
        self._votes, self._printed = len(run.ballot.votes), len(self._clips.output)
        try:
            self._add_new_facts(None, [])
            for observer in observers:
                observer.on_start(list(self._records.values()))
            run.excused += monotonic() - started
            yield
        finally:
            try:
                self._end_step(run)
            finally:
                self._run = None
                for pointer in self._pointers.values():
                    lib.ReleaseFact(pointer)

    def _begin(self, rule: Construct, number: int, facts: int, variables: Variables) -> None:
        started, clips, run = monotonic(), self._clips, self._run
        assert run
        count = self._end_step(run)
        self._callbacks.begin_firing(rule)
        if clips.errors:
            self._callbacks.note_reports()
        addresses, records, reader = clips.argument_addresses(), self._records, clips.reader
        values = [records[at].fact if at in records else reader[at] for at in addresses[facts:]]
        matched = [records[address] for address in addresses[:facts]]
        self._step = Step(count + 1, number, variables.bindings(tuple(values)), matched)
        self._is_logical = rule in self._logical
        run.excused += monotonic() - started

    def _touch(self) -> None:
        if self._run and self._step:
            started = monotonic()
            self._note_changes(self._step)
            addresses = self._clips.argument_addresses()
            is_known = all(address in self._pointers for address in addresses)
            self._touched = addresses if is_known else list(self._records)
            self._run.excused += monotonic() - started

    def _end_step(self, run: Run) -> int:
        """Finish the step in progress, and return its number."""
        if not (step := self._step):
            return 0
        self._step, self.last_step = None, step
        if self._hidden_changes:
            self._touched = list(self._records)
        self._note_changes(step)
        if self._supported and self._may_lose_support(step):
            gone = (self._pointers[at] for at in self._supported)
            gone = (pointer for pointer in gone if not lib.FactExistp(pointer))
            self._touched = list(map(address_of, sorted(gone, key=lib.FactIndex)))
            self._note_changes(step)
        votes, output = run.ballot.votes, self._clips.output
        if len(votes) > self._votes:
            step.votes, self._votes = votes[self._votes :], len(votes)
        if len(output) > self._printed:
            step.output = output[self._printed :].decode(errors="replace")
            self._printed = len(output)
        step.halted = run.halted
        for observer in self._observers:
            observer.on_step(step)
        return step.number

    def _may_lose_support(self, step: Step) -> bool:
        undermining = self._undermining
        return "object" in undermining or any(
            before or (after and after.fact.relation in undermining)
            for before, after in step.changes
        )

    def _note_changes(self, step: Step) -> None:
        for address in self._touched:
            self._compare(address, step)
        self._touched = []
        records = self._records
        while records and not lib.FactExistp(self._pointers[last := next(reversed(records))]):
            self._compare(last, step)
        self._add_new_facts(step.number, step.changes)

    def _compare(self, address: int, step: Step) -> None:
        """A modified fact keeps its address, so compare its contents."""
        if not (before := self._records.get(address)):
            return
        pointer, after = self._pointers[address], None
        if lib.FactExistp(pointer):
            fact = self._clips.reader.fact(pointer)
            if fact == before.fact and str(fact) == str(before.fact):  # In Python, 1 == 1.0.
                return
            after = self._records[address] = FactRecord(fact, step.number)
            self._supported.update([address] * self._is_logical)
        else:
            del self._records[address]
            self._supported.discard(address)
            lib.ReleaseFact(self._pointers.pop(address))  # CLIPS looks over all that we hold.
        before.ended_by = step.number
        step.changes.append((before, after))

    def _add_new_facts(self, maker: int | None, changes: list[Change]) -> None:
        env, read, records = self._clips.env, self._clips.reader.fact, self._records
        pointer = self._pointers[next(reversed(records))] if records else ffi.NULL
        while pointer := lib.GetNextFact(env, pointer):
            lib.RetainFact(pointer)
            address = address_of(pointer)
            self._pointers[address] = pointer
            records[address] = record = FactRecord(read(pointer), maker)
            changes.append((None, record))
            if self._is_logical:
                self._supported.add(address)


def _logical_support(program: Program) -> tuple[set[Construct], set[str]]:
    """The rules with `logical`, and the relations of which a new fact may end their support."""
    rules, relations = set(), set()
    for each in program.numbered_rules:
        assert each.rule
        for logical in (c for c in each.rule.all_conditions() if c.node.kind == "logical"):
            rules.add(each)
            negated = (c for c in logical.walk() if c.node.kind in NEGATIONS)
            relations |= {bare(c.node.head) for negation in negated for c in negation.walk()}
            relations |= {"object"} & {c.node.head for c in logical.walk()}
    return rules, relations
