"""Run an ordinary CLIPS program or a batch file, and answer questions about the run."""

import codecs
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from msgspec import structs

from expert.engine.checking import check, load
from expert.engine.live import run_live
from expert.engine.outcome import LiveOutcome
from expert.engine.rulebase import RuleBase
from expert.engine.turn import INPUT, STOP, WHY, Call, Turn, never_called
from expert.language.builtins import KEYBOARD
from expert.language.host import Host
from expert.language.load_program import accepted
from expert.language.options import LoadOptions
from expert.language.syntax.values import Text, Value
from expert.support.errors import RuleError
from expert.support.long_work import deferring_interrupt

if TYPE_CHECKING:
    from expert.explain.data import Firing
    from expert.explain.record import Record

_HOST = Host(has_input=True, is_program=True)


class Terminal(Protocol):
    def write(self, text: str, is_error: bool) -> None: ...

    def read_line(self) -> str | None:
        """None at the end of the input."""

    def explain_question(self, firings: "Sequence[Firing]", prompt: str) -> None:
        """The rule that is asking comes first, and then those that made its facts."""


class ProgramRunner:
    """CLIPS runs the program as it is written. An explanation comes from a silent second run."""

    def __init__(self, paths: Sequence[Path], options: LoadOptions, terminal: Terminal) -> None:
        self.program = load(list(map(options.read, paths)), _HOST, options)
        self._options = options
        self._terminal = terminal
        decoder = codecs.getincrementaldecoder("utf-8")
        self._decoders = {is_error: decoder("replace") for is_error in (False, True)}

    def run(self, *, seed: int, log: Path | None, records: bool, wants_facts: bool) -> LiveOutcome:
        """`explain` needs a run that `records`. So does `:why`, which may follow any question."""
        assert self.program.script
        commands = self.program.script.commands
        may_ask = any(each.calls.intersection(KEYBOARD) for each in commands)
        with self._logging(log) as add_to_log, deferring_interrupt() as is_pressed:

            def show(pieces: Sequence[tuple[bytes, bytes]]) -> bool:
                self._show(pieces)
                return is_pressed()

            outcome = run_live(
                self._replay.config,
                {INPUT: self._answer, WHY: self._explain_question},  # type: ignore[dict-item]
                show,
                seed=seed,
                records=records or bool(log) or may_ask,
                wants_facts=wants_facts,
            )
            if outcome.is_refused:  # A check says where, and finds the other faults too.
                accepted(*check(self.program.user_sources, _HOST, self._options))
            if not outcome.is_interrupted:
                add_to_log(outcome)
        return outcome

    @contextmanager
    def explaining(self, turn: Turn) -> "Iterator[Record]":
        from expert.log.replay import record_turn

        with closing(self._replay):
            yield record_turn(self._replay, turn)

    @cached_property
    def _replay(self) -> RuleBase:
        return RuleBase(self.program, self._options, {INPUT: never_called})

    @contextmanager
    def _logging(self, path: Path | None) -> "Iterator[Callable[[LiveOutcome], None]]":
        """The log is opened first, so that nobody answers a consultation that cannot be kept."""
        if not path:
            yield lambda outcome: None
            return
        from expert.log.writer import LogWriter

        with closing(LogWriter(path)) as writer:

            def add(outcome: LiveOutcome) -> None:
                told: dict[str, object] = {"error": str(outcome.error)} if outcome.error else {}
                writer.add(self._replay.config, outcome.turn, None, told)

            yield add

    def _show(self, pieces: Sequence[tuple[bytes, bytes]]) -> None:
        for is_error, group in groupby(pieces, lambda piece: piece[0] == b"stderr"):
            text = self._decoders[is_error].decode(b"".join(data for _, data in group))
            self._terminal.write(text, is_error)

    def _answer(self, prompt: Value) -> Value:
        """At a question nothing is looping, so Ctrl-C ends the command at once."""
        deferring = signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            line = self._terminal.read_line()
        finally:
            signal.signal(signal.SIGINT, deferring)
        return "EOF" if line is None else Text(line.replace("\0", ""))

    def _explain_question(self, prompt: Text, so_far: Turn) -> None:
        from expert.explain.why_fact import behind_question

        calls = [*(so_far.calls or ()), Call("input", (), STOP)]
        fired: Sequence[Firing] = ()
        # After an error in a rule, the program goes on but cannot be repeated.
        with suppress(RuleError), self.explaining(structs.replace(so_far, calls=calls)) as record:
            fired = record.fired
        self._terminal.explain_question(behind_question(fired), prompt)
