"""A loaded rule base, which runs turns in this process or in a supervised one.

Every host runs its rules through this class, and only encodes its own input as a `Turn`.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from threading import RLock
from typing import Any, Protocol

from msgspec import structs

from expert.engine.isolated import IsolatedRunner, Result
from expert.engine.lookahead import config_ahead, looked_ahead, without_idle_callers
from expert.engine.outcome import Observer, Outcome
from expert.engine.probes import Matches, PatternProbe, Probe
from expert.engine.turn import Call, EngineConfig, Functions, IncompleteRecord, Turn
from expert.engine.turn_encoding import MoveEncoding
from expert.language.options import LoadOptions
from expert.language.program import Program
from expert.language.syntax.values import Fact
from expert.process import workers
from expert.support.errors import RuleError

# It runs the turn after a move with these rules.
RunAhead = Callable[["RuleBase", str, Turn], Outcome]


class _Runner(Protocol):
    config: EngineConfig

    def run(self, turn: Turn, observers: Sequence[Observer] = ()) -> Outcome: ...

    def probe(
        self, outcome: Outcome, probes: Sequence[Probe | PatternProbe]
    ) -> list[Matches] | None: ...

    def matching_costs(self) -> dict[int, int]: ...

    def close(self) -> None: ...


class RuleBase:
    """CLIPS starts on first use, so a rule base can be sent to another process before that."""

    def __init__(
        self,
        program: Program,
        options: LoadOptions,
        functions: Functions,
        *,
        fixed: Sequence[Fact] = (),
        results: Collection[str] = (),
        loading_calls: Sequence[Call] | None = None,
        asks_host: bool = False,
    ) -> None:
        """The keywords are those of `EngineConfig`."""
        self.program = program
        self.config = EngineConfig(
            program,
            options.limits,
            fixed=fixed,
            scored=program.scored,
            results=list(dict.fromkeys([*program.results, *results])),
            loading_calls=loading_calls,
            asks_host=asks_host,
        )
        self.lock = RLock()  # A decision may be explained later, from any thread.
        self._options = options
        self._functions = functions
        self._runner: _Runner | None = None
        self._ahead: RuleBase | None = None
        self._without_callers: RuleBase | None = None

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | dict.fromkeys(["lock", "_runner", "_ahead", "_without_callers"])

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state, lock=RLock())

    @cached_property
    def moves(self) -> MoveEncoding:
        """For a host whose moves are values, and not a game's notation."""
        return MoveEncoding(self.program)

    def run(
        self, turn: Turn, observers: Sequence[Observer] = (), run_ahead: RunAhead | None = None
    ) -> Outcome:
        """Every decision goes through here. A trace gives `run_ahead`, to record those runs too."""
        runner = self._runner or self.open()
        if not self.program.look_ahead or self.config.is_ahead:
            return runner.run(turn, observers)
        calls: list[Call] = []
        try:
            run = partial(self._run_after_move, run_ahead or _run_unobserved)
            completed = looked_ahead(turn, self.config, run, calls, timed=not run_ahead)
            outcome = runner.run(completed, observers)
        except RuleError as error:
            error.turn = _with_calls(error.turn or turn, calls)
            raise
        return structs.replace(outcome, turn=_with_calls(outcome.turn, calls))

    def memory_after(self, outcome: Outcome) -> list[Fact]:
        """The facts that the next turn starts with."""
        return [fact for fact in outcome.results if fact.relation in self.program.memory]

    def probe(
        self, outcome: Outcome, probes: Sequence[Probe | PatternProbe]
    ) -> list[Matches] | None:
        """Find how far some rules matched in the run that had this outcome.

        No host function is called. The result is None if the run cannot be repeated.
        """
        if not probes:
            return []
        with self.borrowed():
            return self.open().probe(outcome, probes)

    @contextmanager
    def borrowed(self) -> Iterator[None]:
        """For work on an earlier decision. If the rules have been closed since, they are again."""
        with self.lock:
            was_open = self.is_open
            try:
                yield
            finally:
                if not was_open:
                    self.close()

    def matching_costs(self) -> dict[int, int]:
        """By rule number, the work of matching in the observed runs since the last call.

        It is CLIPS's count of comparisons, and of partial matches that were added or removed.
        """
        return self.open().matching_costs()

    def open(self) -> _Runner:
        if not self._runner and self._options.isolated and not workers.status:
            self._runner = IsolatedRunner(self.config, self._functions)
        elif not self._runner:
            from expert.engine.local import LocalRunner  # A supervisor never loads CLIPS.

            self._runner = LocalRunner(self.config, self._functions, workers.status)
        self.config = self._runner.config
        plan = self.program.look_ahead
        if plan and plan.runs_rules and not (self.config.is_ahead or self._ahead):
            self._ahead = self.copy(config_ahead(self.config))
            self._ahead.open()
        return self._runner

    @property
    def is_open(self) -> bool:
        return self._runner is not None

    @property
    def is_remote(self) -> bool:
        """Whether each run is a trip to a supervised process."""
        return isinstance(self.open(), IsolatedRunner)

    def call_in_worker(
        self, function: Callable[..., Result], arguments: Sequence[Any], shared: Mapping[str, bytes]
    ) -> Result:
        """Call `function(seconds, *arguments)` in that process. It sets its own deadline.

        `shared` has the pickles that it loads with `workers.shared`.
        """
        runner = self.open()
        assert isinstance(runner, IsolatedRunner)
        return runner.call(function, arguments, shared)

    def close(self) -> None:
        """Free CLIPS and any supervised process. A later run starts them again."""
        for each in filter(None, (self._runner, self._ahead, self._without_callers)):
            each.close()
        self._runner = self._ahead = self._without_callers = None

    def copy(self, config: EngineConfig | None = None) -> "RuleBase":
        """The same rules and functions, with a CLIPS of their own."""
        other = RuleBase(self.program, self._options, self._functions)
        other.config = config or self.config
        return other

    def _run_after_move(self, run: RunAhead, move: str, turn: Turn) -> Outcome:
        assert self._ahead
        try:
            return run(self._ahead, move, turn)
        except IncompleteRecord:
            if not self._without_callers:
                self._without_callers = self.copy(without_idle_callers(self._ahead.config))
            return run(self._without_callers, move, turn)


def _run_unobserved(rules: RuleBase, move: str, turn: Turn) -> Outcome:
    return rules.run(turn)


def _with_calls(turn: Turn, calls: Sequence[Call]) -> Turn:
    return structs.replace(turn, calls=[*calls, *(turn.calls or ())]) if calls else turn
