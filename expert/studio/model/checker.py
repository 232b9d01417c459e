"""Try each edit, and keep the last version of the rules that worked."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from expert.language.load_program import accepted
from expert.language.options import LoadOptions
from expert.language.program import Program
from expert.process.workers import start_spare
from expert.studio.background import LatestTask, in_thread
from expert.studio.model.versions import Inputs, Version
from expert.support.diagnostics import Diagnostic
from expert.support.errors import CheckError, ExpertError, RuleError, TimeLimitError
from expert.support.files import shown

Loaded = TypeVar("Loaded", bound=Version)


class Checkable(Protocol[Loaded]):
    """The rules as they stand in the editor, for a game or for a log."""

    @property
    def path(self) -> Path: ...

    @property
    def options(self) -> LoadOptions: ...

    def load(self, inputs: Inputs) -> Loaded: ...

    def is_loaded_in(self, player: Loaded) -> bool: ...

    def try_out(self, player: Loaded, state: Any) -> None: ...

    def check(self) -> tuple[Program, list[Diagnostic]]:
        """What `expert check` would say."""


class Checker(Generic[Loaded]):
    def __init__(self, on_checked: Callable[[], object]) -> None:
        self.player: Loaded | None = None
        self.checked: Checkable[Loaded] | None = None  # The version that `faults` are about.
        self.faults: Sequence[Diagnostic] = ()
        self.task = LatestTask(on_checked)
        self._inputs = Inputs()  # Those of the last check, even if it failed.

    @property
    def failed(self) -> bool:
        return any(fault.severity == "error" for fault in self.faults)

    def is_behind(self, options: LoadOptions) -> bool:
        """Whether a file has changed since the last check."""
        return not (self.task.running or self._inputs.are_current(options))

    def check(self, rules: Checkable[Loaded], state: Any, pause: float = 0) -> None:
        """A later check overtakes this one, so a runaway rule holds nothing up."""
        if self.checked and self.checked.path != rules.path:
            self.forget()
        self.task.start(self._check(rules, state, pause))

    def forget(self) -> None:
        self.task.cancel()
        self._use(None)
        self.checked = None
        self.faults = ()

    def try_again(self, state: Any) -> None:
        """Rules that failed as they ran may work in another position."""
        if self.checked and not self.task.running and any(f.code == "run" for f in self.faults):
            self.check(self.checked, state)

    async def _check(self, rules: Checkable[Loaded], state: Any, pause: float) -> None:
        await asyncio.sleep(pause)
        try:
            if self.player and rules.is_loaded_in(self.player):
                self._inputs = self.player.inputs
            else:
                self._inputs = Inputs()
                self._use(await self._trial(rules, state))
            self.faults = self.player.warnings if self.player else ()
        except CheckError as error:
            self.faults = error.diagnostics
        except ExpertError as error:
            file = error.file or shown(rules.path)
            self.faults = [Diagnostic(file, error.line or 1, 1, "run", "error", error.message)]
        self.checked = rules

    async def _trial(self, rules: Checkable[Loaded], state: Any) -> Loaded:
        player = await in_thread(rules.load, self._inputs)
        try:
            await in_thread(_open, rules, player)
            await in_thread(rules.try_out, player, state)
        except BaseException:
            player.retire()
            raise
        finally:
            if rules.options.isolated:
                start_spare()  # The next edit will need a worker.
        return player

    def _use(self, player: Loaded | None) -> None:
        if self.player:
            self.player.retire()
        self.player = player


def _open(rules: Checkable[Loaded], player: Loaded) -> None:
    """CLIPS stops at the first construct that it refuses, and a check finds them all."""
    try:
        player.open()
    except TimeLimitError:
        raise  # A check would only wait as long again.
    except RuleError:
        accepted(*rules.check())
        raise
