"""A program that is ready to run turns, in this process or in a supervised one."""

from collections.abc import Sequence
from typing import Protocol

from msgspec import structs

from expert.bridge.after_facts import RunLater, has_no_host_facts, looked_ahead, setup_ahead
from expert.bridge.isolated import IsolatedRunner
from expert.bridge.outcome import Observer, Outcome
from expert.bridge.probe import Matches, Probe
from expert.bridge.turn import Call, Functions, Setup, Turn
from expert.process import child
from expert.support.errors import RuleError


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
        self._ahead: dict[bool, RuleBase] = {}  # By whether it is the one for replays.

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_runner": None, "_ahead": {}}

    def run(
        self, turn: Turn, observers: Sequence[Observer] = (), run_later: RunLater | None = None
    ) -> Outcome:
        """Every decision goes through here. A trace gives `run_later`, to record those runs too."""
        runner = self._runner or self.open()
        if not self.program.look_ahead:
            return runner.run(turn, observers)
        calls: list[Call] = []
        try:
            run = run_later or self._run_later
            outcome = runner.run(
                looked_ahead(turn, self.setup, run, calls, not run_later), observers
            )
        except RuleError as error:
            error.turn = _with_calls(error.turn or turn, calls)
            raise
        return structs.replace(outcome, turn=_with_calls(outcome.turn, calls))

    def _run_later(self, move: str, turn: Turn) -> Outcome:
        return self.ahead(turn).run(turn)

    def ahead(self, turn: Turn) -> "RuleBase":
        """The rules that run this turn, which is that of a position after a move."""
        plan = self.program.look_ahead
        assert plan
        has_fewer = plan.for_replay is not plan.program and not self.setup.asks_host
        for_replay = has_fewer and has_no_host_facts(turn)
        if for_replay not in self._ahead:
            setup = setup_ahead(self.setup, for_replay)
            assert setup
            self._ahead[for_replay] = RuleBase(setup, self._functions, self._isolated)
        return self._ahead[for_replay]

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
        if not self._runner and self._isolated and not child.status:
            self._runner = IsolatedRunner(self.setup, self._functions)
        elif not self._runner:
            from expert.bridge.local import LocalRunner  # A supervisor never loads CLIPS.

            self._runner = LocalRunner(self.setup, self._functions, child.status)
        self.setup = self._runner.setup
        if self.program.look_ahead and self.program.look_ahead.program:
            self.ahead(Turn(())).open()
        return self._runner

    @property
    def is_open(self) -> bool:
        return self._runner is not None

    def close(self) -> None:
        """Free CLIPS and any supervised process. A later run starts them again."""
        for each in filter(None, (self._runner, *self._ahead.values())):
            each.close()
        self._runner, self._ahead = None, {}


def _with_calls(turn: Turn, calls: Sequence[Call]) -> Turn:
    return structs.replace(turn, calls=[*calls, *(turn.calls or ())]) if calls else turn
