"""Tell observers about each firing: its bindings, its facts and what it changed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from time import monotonic

from expert.bridge.clips.binding.native import Clips
from expert.bridge.clips.callbacks import Callbacks
from expert.bridge.clips.instrument import Instrumented
from expert.bridge.clips.outside import RECORDED
from expert.bridge.clips.recording.bindings import Variables, fact_addresses
from expert.bridge.clips.recording.tracker import FactTracker
from expert.bridge.clips.run_state import Run
from expert.bridge.outcome import Observer, Step
from expert.bridge.probe import ADDRESS
from expert.language.program import Program
from expert.language.syntax.tree import Node
from expert.language.syntax.values import Text, Value, written
from expert.language.usage import Construct

_COMMANDS = {"focus", "pop-focus", "clear-focus-stack", "set-strategy", "refresh"}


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
        self._facts = FactTracker(clips, text.program)
        self._step: Step | None = None
        for rule, number in text.numbers.items():
            begin = partial(self._begin, rule, number, text.variables[rule])
            clips.define(f"expert-step-{number}", begin, raw=True)
        clips.define("expert-touch", self._touch, raw=True)
        callbacks.on_resume = self._resume
        if text.program.host and text.program.host.is_program:
            callbacks.on_answer = lambda line: self._command(f"read the answer {written(line)}")
        clips.define("expert-set", self._set)
        clips.define("expert-command", self._command)

    @contextmanager
    def recording(self, run: Run, observers: Sequence[Observer]) -> Iterator[None]:
        started = monotonic()
        self._run, self._observers, self.last_step = run, observers, None
        self._votes, self._printed = len(run.counter.votes), len(self._clips.output)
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
        self._run, self._votes, self._printed = run, len(run.counter.votes), len(self._clips.output)
        given = self._facts.between_runs()
        for observer in self._observers:
            observer.on_start(given)

    def _begin(self, rule: Construct, number: int, variables: Variables) -> None:
        started, clips = monotonic(), self._clips
        self.end_firing()
        last = self.last_step
        self._callbacks.begin_firing(rule)
        if clips.errors:
            self._callbacks.note_reports()
        bindings, matched = variables.read(clips, self._facts.records)
        self._step = Step(last.number + 1 if last else 1, number, bindings, matched)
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

    def _command(self, text: Value) -> None:
        if (step := self._step) and text not in step.commands:
            step.commands = [*step.commands, str(text)]

    def _end(self, step: Step) -> None:
        self._step, self.last_step = None, step
        self._facts.end(step)
        run = self._run
        votes, output = run.counter.votes, self._clips.output
        if len(votes) > self._votes:
            step.votes, self._votes = votes[self._votes :], len(votes)
        if len(output) > self._printed:
            step.output = output[self._printed :].decode(errors="replace")
            self._printed = len(output)
        step.halted, step.drew_random = run.halted, run.draws > self._draws
        for observer in self._observers:
            observer.on_step(step)
