"""The versions of a host's rules: those in its log, and the one in the editor."""

from pathlib import Path
from typing import NamedTuple

from expert.bridge.checking import check
from expert.bridge.turn import Turn
from expert.language.options import LoadOptions
from expert.language.program import Program
from expert.play.replay.hosted import HostedRules
from expert.play.replay.logs import DecisionLog
from expert.studio.model.versions import Analysis, Version
from expert.support.diagnostics import Diagnostic


class HostedVersion(Version):
    def __init__(self, rules: HostedRules) -> None:
        super().__init__(Path(rules.program.name).name, [rules.program])
        self._rules = rules

    @property
    def texts(self) -> list[str]:
        return [source.text for source in self._rules.program.sources]

    def open(self) -> None:
        with self.using():
            self._rules.rule_base.open()

    def decide(self, turn: Turn, number: int) -> Analysis:
        with self.using():
            return Analysis(self, self._rules.record(turn, f"decision {number}"))

    def _end_worker(self) -> None:
        self._rules.close()


class EditedRules(NamedTuple):
    """The log's rule files as they are at one moment. Its options hold any unsaved text."""

    log: DecisionLog
    paths: tuple[Path, ...]
    options: LoadOptions

    @property
    def path(self) -> Path:
        return self.paths[-1]

    def load(self) -> "EditedVersion":
        return EditedVersion(self, self.log.last_version)

    def is_loaded_in(self, player: "EditedVersion") -> bool:
        return player.edit.paths == self.paths and player.matches(self.options)

    def try_out(self, player: "EditedVersion", state: None) -> None:
        """An error in one decision is shown with that decision, and does not reject the edit."""

    def check(self) -> tuple[Program, list[Diagnostic]]:
        interface, own = self.log.interface(), list(map(self.options.read, self.paths))
        return check(own, interface.host(), self.options, interface.leave_out)


class EditedVersion(HostedVersion):
    def __init__(self, edit: EditedRules, version: str) -> None:
        """It gets the templates and functions that this logged version had."""
        super().__init__(edit.log.with_options(edit.options).rules(version, edit.paths))
        # Loading it again must give the same rules, even if the files have changed by then.
        texts = {s.path: s.text for s in self.sources.values() if s.path and not s.shipped}
        self.edit = edit._replace(options=edit.options.with_buffers(texts))
