"""A program that is ready to run turns, in this process or in a supervised one."""

from collections.abc import Sequence
from typing import Protocol

from expert.bridge.isolated import IsolatedRunner
from expert.bridge.outcome import Observer, Outcome
from expert.bridge.probe import Matches, Probe
from expert.bridge.turn import Functions, Setup, Turn
from expert.process import child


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

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_runner": None}

    def run(self, turn: Turn, observers: Sequence[Observer] = ()) -> Outcome:
        """Every decision goes through here."""
        return (self._runner or self.open()).run(turn, observers)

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
        return self._runner

    @property
    def is_open(self) -> bool:
        return self._runner is not None

    def close(self) -> None:
        """Free CLIPS and any supervised process. A later run starts them again."""
        if self._runner:
            self._runner.close()
            self._runner = None
