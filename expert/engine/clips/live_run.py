"""Run an ordinary program for a person, with nothing between it and CLIPS but a watchdog.

CLIPS runs in a thread of its own, so that this one can pass its output on, watch the clock and
interrupt it. That thread may never end, so all of this belongs in a worker that is then closed.

If the run may have to be explained, the calls that reach outside are renamed so that they can be
recorded, and the names are changed back in whatever CLIPS prints or saves. The explanation comes
from the ordinary engine, which follows the same commands with that record.
"""

import ctypes
import os
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Callable
from time import monotonic

from msgspec import structs

from expert.engine.clips.binding import Clips
from expert.engine.clips.callbacks import Callbacks
from expert.engine.clips.failures import (
    complaint,
    error_at,
    halted_in,
    has_stopped,
    loop_error,
    rule_named,
    run_error,
)
from expert.engine.clips.instrument import Instrumented
from expert.engine.clips.outside import without_guards
from expert.engine.clips.prompt import Prompt
from expert.engine.clips.run_state import Exited, Run
from expert.engine.clips.wide_fields import WIDE_FIELD
from expert.engine.outcome import LiveOutcome, Show
from expert.engine.turn import SEED, Call, EngineConfig, Functions, Turn
from expert.language.batch import Command
from expert.language.syntax.values import Value
from expert.process.workers import GRACE_SECONDS
from expert.support.errors import LimitError, RuleError, TimeLimitError

_LOOK_SECONDS = 0.05
_LINES_AT_ONCE = 100  # Between two looks, so many lines are sent as they end, in case of a crash.
_MOST_UNSENT = 1 << 16
_LONGEST_PROMPT = 1 << 16
_FIRINGS_SAMPLED = 128
_LEAST_STACK_KB = 256  # Python runs in that thread too.
_BELOW_DRIBBLE = 1
_PAST_THE_ROUTERS = {"put-char", "system"}
_C_LIBRARY = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)


class LiveRun:
    def __init__(
        self, config: EngineConfig, functions: Functions, show: Show, seed: int, records: bool
    ) -> None:
        assert config.program.script
        self._program = config.program
        self._script = config.program.script
        self._limits = config.limits
        self._show = show
        self._clips = clips = Clips(_BELOW_DRIBBLE)
        self._run = Run(Turn((), seed=seed), config.limits.seconds)
        self._run.clips_seed = seed
        self._callbacks = Callbacks(
            clips,
            Instrumented(self._program, report_all=False, votes_count=True),
            config.limits,
            {name: self._asking(function) for name, function in functions.items()},
            status=None,
            run=self._run,
        )
        records |= any(WIDE_FIELD.search(each.text) for each in self._program.sources)
        self._prompt = Prompt(clips, self._program, self._callbacks, records)
        self._records = records
        self._pipe = threading.RLock()  # Only one thread may talk to the supervisor.
        self._unsent: deque[tuple[bytes, bytes]] = deque()
        self._unsent_size = 0
        self._lines_sent = 0
        self._command = self._script.commands[0]
        self._fired = 0
        self._is_late = False
        self._ended = threading.Event()
        self._stop: RuleError | None = None  # Why the watchdog is interrupting CLIPS.
        self._outcome = LiveOutcome(Turn(()))
        self._direct_output = None
        if any(each.calls & _PAST_THE_ROUTERS for each in self._script.commands):
            self._direct_output = _DirectOutput()
        clips.on_output = self._on_output
        clips.on_exit = self._on_exit

    def run(self, wants_facts: bool) -> LiveOutcome:
        threading.stack_size(max(self._limits.stack_kb, _LEAST_STACK_KB) * 1024)
        threading.Thread(target=self._follow, daemon=True).start()
        while not self._stop and not self._ended.wait(_LOOK_SECONDS):
            self._look()
        give_up = monotonic() + GRACE_SECONDS
        while self._stop and not self._ended.is_set() and monotonic() < give_up:
            self._clips.interrupt()  # A `try`, or the next command, clears it again.
            self._ended.wait(_LOOK_SECONDS / 10)
        outcome = self._outcome
        if self._stop:
            outcome.is_stuck = not self._ended.is_set()
            outcome.error = self._located(self._stop)
        elif wants_facts:
            facts = map(self._clips.reader.fact, self._clips.facts_after(None))
            outcome.facts = [*facts, *self._clips.instances()]
        self._send()
        outcome.turn = self._recorded_turn()
        return outcome

    # The watchdog's thread

    def _look(self) -> None:
        self._send()
        self._lines_sent = 0
        # An answer that has just come has not moved the deadline yet, so it takes two looks.
        was_late = self._is_late
        self._is_late = self._run.is_late()
        if self._outcome.is_interrupted:
            self._stop = RuleError("stopped by Ctrl-C")
        elif was_late and self._is_late:
            self._stop = TimeLimitError(self._callbacks.too_slow())

    def _located(self, error: RuleError) -> RuleError:
        rule, node = halted_in(self._program, self._clips.take_errors())
        if not node and self._ended.is_set():  # It was stopped between two firings.
            rule = rule_named(self._program, *self._clips.next_rule())
            node = rule.node if rule else None
        message = error.message
        if self._fired > _FIRINGS_SAMPLED:
            message += f", after {self._fired:,} firings"
        return error_at(type(error), message, rule, node or self._command.node)

    def _recorded_turn(self) -> Turn:
        turn = self._run.recorded_turn()
        if not (self._run.draws or any("set-strategy" in c.calls for c in self._script.commands)):
            return turn
        return structs.replace(turn, calls=[Call(SEED, (turn.seed,)), *(turn.calls or ())])

    # Either thread

    def _flush(self) -> None:
        with self._pipe:
            _C_LIBRARY.fflush(None)  # This process may be killed at any moment.
            if self._direct_output and (text := self._direct_output.take()):
                self._unsent.append((b"stdout", text))
                self._unsent_size += len(text)

    def _send(self) -> None:
        with self._pipe:
            self._flush()
            self._unsent_size = 0
            pieces = [self._unsent.popleft() for _ in range(len(self._unsent))]
            with self._callbacks.waiting():
                self._outcome.is_interrupted |= self._show(pieces)

    # CLIPS's thread

    def _follow(self) -> None:
        try:
            self._prompt.seed(self._run.turn.seed)
            for place, command in enumerate(self._script.commands):
                self._command = command
                if place == self._script.part.start:
                    self._prompt.begin_part()
                self._hand(command)
                if self._stop:
                    return
                self._check()
        except RuleError as error:
            self._outcome.error = error
        except Exited:
            self._outcome.status = self._run.exit_status
        except BaseException as error:
            self._outcome.error = RuleError(f"the run failed: {error!r}")
        finally:
            self._ended.set()

    def _hand(self, command: Command) -> None:
        if command.head != "run" or command.node.arguments:
            self._prompt.hand(command)
            return
        with self._prompt.answering(command):
            self._fire()

    def _fire(self) -> None:
        """It is one run, since only CLIPS knows of a `halt`, and `watch` counts for each run."""
        clips = self._clips
        limit = self._limits.firings
        # The number is odd, because CLIPS complains if a run ends at exactly half of its limit.
        self._fired += clips.run((limit + 1 - self._fired) | 1)
        if self._fired <= limit or self._stop or clips.failure:
            return
        clips.on_output = None
        clips.read_lines_with(lambda: b"")
        recent = []
        for _ in range(_FIRINGS_SAMPLED):  # A few more show which rules keep coming up.
            recent.append(clips.next_rule())
            clips.run(1)
        message = f"the rules fire past the limit, firings={limit}"
        looping = loop_error(LimitError, message, self._program, recent)
        raise looping or error_at(LimitError, message, None, self._command.node)

    def _check(self) -> None:
        """As CLIPS does, go on after an error. The first one is also reported at the end."""
        clips = self._clips
        if clips.failure:
            raise clips.failure
        is_stopped = has_stopped(clips.errors)
        errors = clips.take_errors()
        error = run_error(self._program, errors) if is_stopped else None
        if self._command.constructs and "\nERROR:\n" in errors:
            error = error_at(RuleError, complaint(errors), None, self._command.node)
            if self._command.file in self._program.user_sources:  # No batch file asked for more.
                self._outcome.is_refused = True
                raise error
        self._outcome.error = self._outcome.error or error

    def _on_output(self, stream: bytes, text: bytes) -> None:
        if self._stop or self._clips.failure:  # CLIPS only complains of being stopped.
            return
        if self._direct_output:  # What went past the router came first.
            self._flush()
        self._unsent.append((stream, without_guards(text) if self._records else text))
        self._unsent_size += len(text)
        if self._unsent_size > _MOST_UNSENT:
            self._send()
        elif self._lines_sent < _LINES_AT_ONCE and b"\n" in text:
            self._lines_sent += 1
            self._send()
        output = self._clips.output  # It is kept only to name a question.
        if len(output) > 2 * _LONGEST_PROMPT:
            del output[:-_LONGEST_PROMPT]
            self._run.prompted = 0

    def _on_exit(self, status: int) -> None:
        """CLIPS would end the process as soon as this returned."""
        self._outcome.status = status
        self._ended.set()
        threading.Event().wait()

    def _asking(self, function: Callable[..., Value]) -> Callable[..., Value]:
        def ask(prompt: Value, *so_far: Turn) -> Value:
            with self._pipe:
                self._send()
                return function(prompt, self._recorded_turn()) if so_far else function(prompt)

        return ask


class _DirectOutput:
    """Catches what C or a child process writes to the standard output."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        os.dup2(self._file.fileno(), 1)
        self._taken = 0

    def take(self) -> bytes:
        if os.fstat(1).st_size == self._taken:
            return b""
        self._file.seek(self._taken)
        text = self._file.read()
        self._taken += len(text)
        return text
