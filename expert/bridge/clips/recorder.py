"""An engine that records each firing, each change to the facts, and how far each rule got."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from expert.bridge.clips.engine import Engine
from expert.bridge.clips.loader import Loaded
from expert.bridge.clips.native import Pointer
from expert.bridge.data import Outcome, Turn, Vote
from expert.language.constructs import Condition, bound_by
from expert.language.usage import Construct
from expert.language.values import Fact, Value, written

Bindings = dict[str, Value]
ADDRESS = "?expert-fact-"
_PROBE = "expert-probe"


@dataclass
class Step:
    rule: Construct
    bindings: Bindings
    facts: list[Fact]
    made_by: list[int | None]
    votes: list[Vote] = field(default_factory=list)
    changes: list[tuple[Fact | None, Fact | None]] = field(default_factory=list)
    output: str = ""
    halted: bool = False


@dataclass
class Record:
    """`reached[rule, n]` lists the matches of a rule's first n conditions, at any time between
    firings. `at_end` lists those that still held when the run was over."""

    steps: list[Step] = field(default_factory=list)
    reached: dict[tuple[Construct, int], list[Bindings]] = field(
        default_factory=lambda: defaultdict(list)
    )
    at_end: dict[tuple[Construct, int], list[Bindings]] = field(
        default_factory=lambda: defaultdict(list)
    )
    made_by: dict[Fact, int | None] = field(default_factory=dict)  # every fact that ever existed
    ended_by: dict[Fact, int] = field(default_factory=dict)


class TracingEngine(Engine):
    def _start(self, turn: Turn) -> None:
        super()._start(turn)
        self.record = Record()
        self._is_over = False
        self._facts: dict[Pointer, Fact] = {}  # held, in the order of their indexes
        self._pointers: dict[Fact, Pointer] = {}
        self._votes_seen = 0
        self._printed_seen = 0

    def _decide(self, loaded: Loaded, turn: Turn) -> Outcome:
        outcome = super()._decide(loaded, turn)
        self._is_over = True
        for module in dict.fromkeys(rule.module for rule, _ in self._probes):
            names = (f"{_PROBE}-{n}" for n, (r, _) in enumerate(self._probes) if r.module == module)
            self.clips.run_again(module, names)
        self.clips.enter("MAIN")
        self.clips.printed.clear()
        for pointer in self._facts:
            self.clips.release(pointer)
        return outcome

    def _fire(self, loaded: Loaded) -> None:
        super()._fire(loaded)
        self._finish_step()

    # LoadOptions

    def _load(self) -> Loaded:
        self._probes: list[tuple[Construct, int]] = []
        self._variables: dict[tuple[Construct, int], list[str]] = {}
        loaded = super()._load()
        for rule in self.program.rules:
            conditions = _addressed(rule)
            for length in range(len(conditions) + 1):
                self._add_probe(rule, conditions[:length])
        self.clips.enter("MAIN")
        # Only these can change a fact that the firing rule did not match.
        queries = any(each.queried for each in self.program.constructs)
        self._changes_any_fact = queries or any(
            condition.node.kind in ("logical", "or")
            for each in self.rules
            if each.rule
            for condition in each.rule.all_conditions()
        )
        return loaded

    def _callbacks(self) -> dict[str, Callable[..., Value | None]]:
        return super()._callbacks() | {"expert-traced": self._traced, _PROBE: self._probed}

    def _text_of(self, construct: Construct) -> str:
        if not construct.rule:
            return super()._text_of(construct)
        conditions = _addressed(construct)
        names = self._variables[construct, -1] = bound_by(conditions)
        logical = _logical_count(construct.rule.written_conditions)
        text = self.text.conditions(construct, conditions[logical:])
        if logical:
            text = f"(logical {self.text.conditions(construct, conditions[:logical])}) {text}"
        report = f"(expert-traced {self.text.numbers[construct]} {' '.join(names)})"
        return self.text.rule(construct, text, report)

    def _add_probe(self, rule: Construct, conditions: list[Condition]) -> None:
        """A rule that reports each match of these conditions before any real rule goes on."""
        number, names = len(self._probes), bound_by(conditions)
        if self.clips.build(
            f"(defrule {rule.module}::{_PROBE}-{number} (declare (salience 10000))"
            f" {self.text.conditions(rule, conditions)} => ({_PROBE} {number} {' '.join(names)}))"
        ):
            self._probes.append((rule, len(conditions)))
            self._variables[rule, len(conditions)] = names
        self.clips.printed.clear()

    # Recording

    def _probed(self, number: int, *values: Value) -> None:
        self.unreal_firings += 1
        probe = self._probes[number]
        bindings = dict(zip(self._variables[probe], values, strict=True))
        self.record.reached[probe].append(bindings)
        if self._is_over:
            self.record.at_end[probe].append(bindings)

    def _traced(self, number: int, *values: Value) -> None:
        self._finish_step()
        self._begin_firing(number)
        rule = self.rules[number]
        bindings = dict(zip(self._variables[rule, -1], values, strict=True))
        facts = [value for value in values if isinstance(value, Fact)]
        made_by = [self.record.made_by.get(fact) for fact in facts]
        self.record.steps.append(Step(rule, bindings, facts, made_by))

    def _finish_step(self) -> None:
        record = self.record
        step, number = (record.steps[-1], len(record.steps)) if record.steps else (None, None)
        changes = self._changes(step.facts if step else [])
        for before, after in changes:
            if after:
                record.made_by[after] = number
                record.ended_by.pop(after, None)
            if before and number:
                record.ended_by[before] = number
        if step:
            step.changes, step.halted = changes, self.halted
            step.votes = self.ballot.votes[self._votes_seen :]
            printed = self.clips.printed[self._printed_seen :]
            step.output = b"".join(text for _, text in printed).decode(errors="replace")
        self._votes_seen, self._printed_seen = len(self.ballot.votes), len(self.clips.printed)

    def _changes(self, matched: Iterable[Fact]) -> list[tuple[Fact | None, Fact | None]]:
        """Pairs of before and after. A modified fact keeps its address, so compare contents."""
        clips, known = self.clips, self._facts
        changes: list[tuple[Fact | None, Fact | None]] = []
        suspects = [self._pointers[fact] for fact in matched if fact in self._pointers]
        for pointer in list(known) if self._changes_any_fact else dict.fromkeys(suspects):
            before = known[pointer]
            after = clips.read_fact(pointer) if clips.exists(pointer) else None
            if after != before:
                changes.append((before, after))
                self._note(pointer, after)
        last = next((pointer for pointer in reversed(known) if clips.exists(pointer)), None)
        for pointer in clips.facts(last) if last else clips.facts():
            clips.hold(pointer)
            changes.append((None, clips.read_fact(pointer)))
            self._note(pointer, changes[-1][1])
        return changes

    def _note(self, pointer: Pointer, fact: Fact | None) -> None:
        if fact:
            self._facts[pointer], self._pointers[fact] = fact, pointer
        else:
            self._pointers.pop(self._facts.pop(pointer), None)
            self.clips.release(pointer)


def plain(bindings: Mapping[str, Value]) -> dict[str, object]:
    """The user's own variables, as JSON can hold them."""
    return {name: _plain(value) for name, value in bindings.items() if not name.startswith(ADDRESS)}


def _plain(value: Value) -> object:
    if type(value) is tuple:
        return [_plain(field) for field in value]
    return value if isinstance(value, int | float) else written(value)


def _addressed(rule: Construct) -> list[Condition]:
    """The rule's conditions, with a variable for the fact of every plain pattern."""
    return [
        Condition(each.node, each.address or f"{ADDRESS}{index}")
        if each.node.kind == "pattern"
        else each
        for index, each in enumerate(rule.rule.conditions if rule.rule else ())
    ]


def _logical_count(conditions: Iterable[Condition], within: bool = False) -> int:
    """How many of the flattened conditions are logical. CLIPS has them come first."""
    return sum(
        _logical_count(each.inner, within or each.node.kind == "logical")
        if each.node.kind in ("and", "logical")
        else within
        for each in conditions
    )
