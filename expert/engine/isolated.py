"""Run a program in a supervised process, which is replaced if the rules kill it."""

import pickle
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from threading import Lock
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import structs

from expert.engine.clips.failures import error_at, shared_error
from expert.engine.outcome import Observer, Outcome, Recording
from expert.engine.probes import TIME_FACTOR, Matches, PatternProbe, Probe
from expert.engine.turn import Call, CallFailed, EngineConfig, Functions, Turn
from expert.language.program import Program
from expert.language.syntax.values import Value
from expert.process import workers
from expert.process.workers import GRACE_SECONDS, WorkerDied, WorkerPool
from expert.support.errors import ExpertError, LimitError, RuleError, TimeLimitError
from expert.support.limits import DEFAULT_LIMITS, Limits

if TYPE_CHECKING:
    from expert.engine.local import LocalRunner

Result = TypeVar("Result")
_RULES = "rules"


class IsolatedRunner:
    def __init__(self, config: EngineConfig, functions: Functions) -> None:
        self._config = config
        self._callbacks = {name: partial(self._relay, each) for name, each in functions.items()}
        self._shared = {_RULES: pickle.dumps(_Remote(config, list(functions)))}
        self._pool = WorkerPool()
        self._cause: Exception | None = None
        self._holds: tuple[str, int] | None = None  # The worker has so many turns of this session.
        self._in_use = Lock()
        try:
            self.config = structs.replace(
                config, loading_calls=self._call(_load, config.limits.seconds)
            )
        except ExpertError:
            self.close()
            raise

    def run(self, turn: Turn, observers: Sequence[Observer] = ()) -> Outcome:
        seconds = self._config.limits.seconds if turn.seconds is None else turn.seconds
        held = self._holds
        self._holds = None
        goes_on = held == (turn.session, len(turn.earlier))
        sent = structs.replace(turn, earlier=()) if goes_on else turn
        outcome, recording = self._call(_run, seconds, sent, bool(observers), goes_on)
        if turn.session:
            self._holds = turn.session, len(turn.earlier) + 1
        outcome = structs.replace(outcome, turn=structs.replace(turn, calls=outcome.turn.calls))
        recording.send_to(observers)
        return outcome

    def probe(
        self, outcome: Outcome, probes: Sequence[Probe | PatternProbe]
    ) -> list[Matches] | None:
        try:
            return self._call(_probe, TIME_FACTOR * self._config.limits.seconds, outcome, probes)
        except RuleError:
            return None

    def matching_costs(self) -> dict[int, int]:
        return self._call(_matching_costs, self._config.limits.seconds)

    def call(
        self, function: Callable[..., Result], arguments: Sequence[Any], shared: Mapping[str, bytes]
    ) -> Result:
        self._shared |= shared
        return self._call(function, self._config.limits.seconds, *arguments)

    def close(self) -> None:
        self._holds = None
        self._pool.close()

    def _call(self, function: Callable[..., Result], seconds: float, *arguments: object) -> Result:
        if not self._in_use.acquire(blocking=False):
            raise shared_error()
        limits = self._config.limits
        self._cause = None
        try:
            return self._pool.call(
                function,
                seconds,
                *arguments,
                memory_mb=limits.memory_mb,
                callbacks=self._callbacks,
                shared=self._shared,
            )
        except WorkerDied as death:
            self._holds = None
            raise cause_of_death(death, self._config.program, limits, seconds) from None
        except RuleError as error:
            raise error from self._cause
        finally:
            self._in_use.release()

    def _relay(self, function: Any, *values: Value) -> tuple[Value | None, str]:
        """Host functions run here, so neither they nor what they raise need to pickle."""
        try:
            return function(*values), ""
        except Exception as error:
            self._cause = error
            return None, CallFailed.of(error).message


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


# In the supervised process


class _Remote:
    def __init__(self, config: EngineConfig, functions: list[str]) -> None:
        self._config = config
        self._functions = functions
        self.earlier: list[Turn] = []  # Those of the last session, which cross the pipe only once.

    @cached_property
    def runner(self) -> "LocalRunner":
        from expert.engine.local import LocalRunner

        assert workers.status
        seconds = max(self._config.limits.seconds, DEFAULT_LIMITS.seconds)
        workers.status.begin("", seconds + GRACE_SECONDS)
        functions = {name: partial(_ask, name) for name in self._functions}
        return LocalRunner(self._config, functions, workers.status)


def _runner(seconds: float) -> "LocalRunner":
    runner: LocalRunner = workers.shared(_RULES).runner
    assert workers.status
    workers.status.begin("", seconds + GRACE_SECONDS)
    return runner


def _load(seconds: float) -> Sequence[Call] | None:
    return _runner(seconds).config.loading_calls


def _run(seconds: float, turn: Turn, observed: bool, goes_on: bool) -> tuple[Outcome, Recording]:
    recording = Recording()
    remote: _Remote = workers.shared(_RULES)
    if not goes_on:
        remote.earlier = list(turn.earlier)
    turn = structs.replace(turn, earlier=remote.earlier)
    outcome = _runner(seconds).run(turn, [recording] if observed else [])
    if turn.session:
        remote.earlier.append(structs.replace(outcome.turn, earlier=()))
    # The caller has the rest of the turn already.
    return structs.replace(outcome, turn=Turn((), calls=outcome.turn.calls)), recording


def _probe(
    seconds: float, outcome: Outcome, probes: Sequence[Probe | PatternProbe]
) -> list[Matches] | None:
    return _runner(seconds).probe(outcome, probes)


def _matching_costs(seconds: float) -> dict[int, int]:
    return _runner(seconds).matching_costs()


def _ask(name: str, *values: Value) -> Value:
    result, raised = workers.ask(name, *values)
    if raised:
        raise CallFailed(raised)
    return result  # type: ignore[no-any-return]
