"""A program loaded in a supervised process, which is replaced if the rules kill it."""

from functools import partial
from threading import Lock
from typing import Any

from expert.bridge.clips.failures import error_at, shared_error
from expert.bridge.data import Functions, Outcome, Runner, Setup, Trace, Turn
from expert.language.program import Program
from expert.language.usage import Construct
from expert.language.values import Value
from expert.process import child
from expert.process.worker import WorkerDied, take_worker
from expert.support.errors import ExpertError, LimitError, RuleError, TimeLimitError, described
from expert.support.limits import Limits

# The engine stops itself where it can, with a better message. This is for where it cannot.
GRACE_SECONDS = 1.0
_runner: Runner  # in the supervised process


def open_runner(setup: Setup, functions: Functions, isolated: bool) -> Runner:
    if isolated and not child.status:
        return IsolatedRunner(setup, functions)
    from expert.bridge.local import LocalRunner  # so that a supervisor never loads CLIPS

    return LocalRunner(setup, functions, _note_rule if child.status else None)


class IsolatedRunner:
    def __init__(self, setup: Setup, functions: Functions) -> None:
        self._setup = setup
        self._callbacks = {name: partial(self._relay, each) for name, each in functions.items()}
        self._cause: Exception | None = None
        self._in_use = Lock()
        self._start()

    def run(self, turn: Turn) -> Outcome:
        return self._decide("run", turn)  # type: ignore[no-any-return]

    def trace(self, turn: Turn, why_not: str | None = None) -> Trace:
        return self._decide("trace", turn, why_not)  # type: ignore[no-any-return]

    def close(self) -> None:
        self._worker.close()

    def _start(self) -> None:
        self._worker = take_worker()
        try:
            self._call(_load, self._setup.limits.seconds, self._setup, list(self._callbacks))
        except ExpertError:
            self.close()
            raise

    def _decide(self, method: str, turn: Turn, *more: object) -> Any:
        if not self._in_use.acquire(blocking=False):
            raise shared_error()
        try:
            if not self._worker.alive:
                self._start()
            seconds = self._setup.limits.seconds if turn.seconds is None else turn.seconds
            return self._call(_use, seconds, method, turn, *more)
        finally:
            self._in_use.release()

    def _call(self, function: Any, seconds: float, *arguments: object) -> Any:
        limits, self._cause = self._setup.limits, None
        try:
            return self._worker.call(
                function, seconds, *arguments, memory_mb=limits.memory_mb, callbacks=self._callbacks
            )
        except WorkerDied as death:
            raise cause_of_death(death, self._setup.program, limits, seconds) from None
        except RuleError as error:
            raise error from self._cause

    def _relay(self, function: Any, *values: Value) -> tuple[Value | None, str]:
        """Python functions run here, so they need not pickle, and nor need what they raise."""
        try:
            return function(*values), ""
        except Exception as error:
            self._cause = error
            return None, described(error)


def cause_of_death(
    death: WorkerDied, program: Program, limits: Limits, seconds: float
) -> RuleError:
    kind, message = {
        "time": (TimeLimitError, f"the rules run past the limit, seconds={seconds:g}"),
        "memory": (LimitError, f"the rules grow past the limit, memory_mb={limits.memory_mb}"),
        "crash": (RuleError, "the rules ended or crashed the process that ran them"),
    }[death.cause]
    last = next((rule for rule in program.rules if rule.name == death.rule), None)
    theirs = [rule for rule in program.rules if not program.is_ours(rule.node)]
    widest = max(theirs, key=lambda rule: len(rule.patterns), default=None)
    # Matching happens inside an assert, and CLIPS cannot say on which rule's behalf.
    if widest and len(widest.patterns) > 2 and death.cause != "crash":
        message += f"\n  this rule has the widest join, of {len(widest.patterns)} patterns"
        message += f"; {last.name} fired last" if last and last is not widest else ""
        return error_at(kind, message, widest, widest.node)
    return error_at(kind, message, last, last.node) if last else kind(message, file=program.name)


def _note_rule(rule: Construct) -> None:
    assert child.status
    child.status.rule = rule.name


def _load(seconds: float, setup: Setup, functions: list[str]) -> None:
    global _runner
    assert child.status
    child.status.begin("", max(seconds, Limits().seconds) + GRACE_SECONDS)
    _runner = open_runner(setup, {name: partial(_ask, name) for name in functions}, False)


def _use(seconds: float, method: str, *arguments: object) -> object:
    assert child.status
    child.status.begin("", seconds + GRACE_SECONDS)
    return getattr(_runner, method)(*arguments)


def _ask(name: str, *values: Value) -> Value:
    result, raised = child.ask(name, *values)
    if raised:
        raise ExpertError(raised)
    return result  # type: ignore[no-any-return]
