"""A program that is ready to run turns, in this process or in a supervised one."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

from msgspec import structs

from expert.bridge.after_facts import looked_ahead, setup_ahead, without_idle_callers
from expert.bridge.isolated import IsolatedRunner
from expert.bridge.outcome import Observer, Outcome
from expert.bridge.probe import Matches, Probe
from expert.bridge.turn import Call, Functions, IncompleteRecord, Setup, Turn
from expert.process import workers
from expert.support.errors import RuleError

# It runs the turn after a move with these rules.
RunAhead = Callable[["RuleBase", str, Turn], Outcome]


class _Runner(Protocol):
    setup: Setup

    def run(self, turn: Turn, observers: Sequence[Observer] = ()) -> Outcome: ...

    def probe(self, outcome: Outcome, probes: Sequence[Probe]) -> list[Matches] | None: ...

    def matching_costs(self) -> dict[int, int]: ...

    def close(self) -> None: ...


class RuleBase:
    """CLIPS starts on first use, so a rule base can be sent to another process before that."""

    def __init__(self, setup: Setup, functions: Functions, isolated: bool) -> None:
        self.setup = setup
        self.program = setup.program
        self._functions = functions
        self._isolated = isolated
        self._runner: _Runner | None = None
        self._ahead: RuleBase | None = None
        self._without_callers: RuleBase | None = None

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_runner": None, "_ahead": None, "_without_callers": None}

    def run(
        self, turn: Turn, observers: Sequence[Observer] = (), run_ahead: RunAhead | None = None
    ) -> Outcome:
        """Every decision goes through here. A trace gives `run_ahead`, to record those runs too."""
        runner = self._runner or self.open()
        if not self.program.look_ahead or self.setup.is_ahead:
            return runner.run(turn, observers)
        calls: list[Call] = []
        try:
            run = partial(self._run_later, run_ahead or _run_unobserved)
            outcome = runner.run(
                looked_ahead(turn, self.setup, run, calls, timed=not run_ahead), observers
            )
        except RuleError as error:
            error.turn = _with_calls(error.turn or turn, calls)
            raise
        return structs.replace(outcome, turn=_with_calls(outcome.turn, calls))

    def _run_later(self, run: RunAhead, move: str, turn: Turn) -> Outcome:
        assert self._ahead
        try:
            return run(self._ahead, move, turn)
        except IncompleteRecord:
            if not self._without_callers:
                self._without_callers = self._like(without_idle_callers(self._ahead.setup))
            return run(self._without_callers, move, turn)

    def _like(self, setup: Setup) -> "RuleBase":
        return RuleBase(setup, self._functions, self._isolated)

    def probe(self, outcome: Outcome, probes: Sequence[Probe]) -> list[Matches] | None:
        """Find how far some rules matched in the run that had this outcome.

        No host function is called. The result is None if the run cannot be repeated.
        """
        return self.open().probe(outcome, probes) if probes else []

    def matching_costs(self) -> dict[int, int]:
        """By rule number, the work of matching in the observed runs since the last call.

        It is CLIPS's count of comparisons, and of partial matches that were added or removed.
        """
        return self.open().matching_costs()

    def open(self) -> _Runner:
        if not self._runner and self._isolated and not workers.status:
            self._runner = IsolatedRunner(self.setup, self._functions)
        elif not self._runner:
            from expert.bridge.local import LocalRunner  # A supervisor never loads CLIPS.

            self._runner = LocalRunner(self.setup, self._functions, workers.status)
        self.setup = self._runner.setup
        plan = self.program.look_ahead
        if plan and plan.runs_rules and not (self.setup.is_ahead or self._ahead):
            self._ahead = self._like(setup_ahead(self.setup))
            self._ahead.open()
        return self._runner

    @property
    def is_open(self) -> bool:
        return self._runner is not None

    def close(self) -> None:
        """Free CLIPS and any supervised process. A later run starts them again."""
        for each in filter(None, (self._runner, self._ahead, self._without_callers)):
            each.close()
        self._runner = self._ahead = self._without_callers = None


def _run_unobserved(rules: RuleBase, move: str, turn: Turn) -> Outcome:
    return rules.run(turn)


def _with_calls(turn: Turn, calls: Sequence[Call]) -> Turn:
    return structs.replace(turn, calls=[*calls, *(turn.calls or ())]) if calls else turn
