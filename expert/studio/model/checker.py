"""Try each edit, and keep the last version of the rules that worked."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any

from expert.process.pool import start_spare
from expert.studio.background import Latest, in_thread
from expert.studio.model.players import Player, Rules
from expert.support.diagnostics import Diagnostic
from expert.support.errors import CheckError, ExpertError
from expert.support.files import shown


class Checker:
    def __init__(self, on_checked: Callable[[], object]) -> None:
        self.player: Player | None = None
        self.checked: Rules | None = None  # The version that `faults` are about.
        self.faults: Sequence[Diagnostic] = ()
        self.task = Latest(on_checked)

    @property
    def failed(self) -> bool:
        return any(fault.severity == "error" for fault in self.faults)

    def check(self, rules: Rules, state: Any, pause: float = 0) -> None:
        """A later check overtakes this one, so a runaway rule holds nothing up."""
        if self.checked and self.checked.path != rules.path:
            self._use(None)
            self.checked, self.faults = None, ()
        self.task.start(self._check(rules, state, pause))

    def try_again(self, state: Any) -> None:
        """Rules that failed as they ran may work in another position."""
        if self.checked and not self.task.running and any(f.code == "run" for f in self.faults):
            self.check(self.checked, state)

    async def _check(self, rules: Rules, state: Any, pause: float) -> None:
        await asyncio.sleep(pause)
        try:
            if not (self.player and self.player.is_version(rules)):
                self._use(await self._trial(rules, state))
            self.faults = self.player.agent.warnings if self.player else ()
        except CheckError as error:
            self.faults = error.diagnostics
        except ExpertError as error:
            file = error.file or shown(rules.path)
            self.faults = [Diagnostic(file, error.line or 1, 1, "run", "error", error.message)]
        self.checked = rules

    async def _trial(self, rules: Rules, state: Any) -> Player:
        player = await in_thread(rules.load)
        try:
            await in_thread(player.open)
            if rules.game.moves(state):
                await in_thread(player.decide, state, 0)
        except BaseException:
            player.retire()
            raise
        finally:
            if rules.options.isolated:
                start_spare()  # The next edit will need a worker.
        return player

    def _use(self, player: Player | None) -> None:
        if self.player:
            self.player.retire()
        self.player = player
