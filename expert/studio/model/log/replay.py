"""One logged decision, as it was decided and as the rules in the editor would decide it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from expert.bridge.checking import check
from expert.bridge.replay import record_turn
from expert.bridge.rulebase import RuleBase
from expert.bridge.turn import Turn
from expert.language.options import LoadOptions
from expert.language.program import Program
from expert.play.decision_log import DecisionLog
from expert.studio.background import Latest, in_thread
from expert.studio.model.inputs import Inputs
from expert.studio.model.versions import Analysis, Version
from expert.support.diagnostics import Diagnostic
from expert.support.errors import ExpertError


class HostedVersion(Version):
    def __init__(self, rules: RuleBase, inputs: Inputs) -> None:
        super().__init__(Path(rules.program.name).name, [rules.program], inputs)
        self._rules = rules

    @property
    def texts(self) -> list[str]:
        return [source.text for source in self._rules.program.sources]

    def open(self) -> None:
        with self.using():
            self._rules.open()

    def decide(self, turn: Turn, number: int) -> Analysis:
        with self.using():
            return Analysis(self, record_turn(self._rules, turn, f"decision {number}"))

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

    def load(self, inputs: Inputs) -> "EditedVersion":
        return EditedVersion(self, self.log.last_version, inputs)

    def is_loaded_in(self, player: "EditedVersion") -> bool:
        return player.edit.paths == self.paths and player.matches(self.options)

    def try_out(self, player: "EditedVersion", state: None) -> None:
        """An error in one decision is shown with that decision, and does not reject the edit."""

    def check(self) -> tuple[Program, list[Diagnostic]]:
        return check(list(map(self.options.read, self.paths)), self.log.host(), self.options)


class EditedVersion(HostedVersion):
    def __init__(self, edit: EditedRules, version: str, inputs: Inputs) -> None:
        """It gets the templates and functions that this logged version had."""
        with inputs.recording(edit.options) as options:
            super().__init__(edit.log.with_options(options).rules(version, edit.paths), inputs)
        # Loading it again must give the same rules, even if the files have changed by then.
        texts = {s.path: s.text for s in self.sources.values() if s.path and not s.shipped}
        self.edit = edit._replace(options=edit.options.with_buffers(texts))


class Replay:
    def __init__(
        self, log: DecisionLog, options: LoadOptions, on_change: Callable[[], None]
    ) -> None:
        self.log = log
        self.number = 1
        self.played: Sequence[str] = []  # What the log says.
        self.logged: Analysis | None = None
        self.edited: Analysis | None = None  # There is none if the editor has the logged text.
        self.error = self.edit_error = self.question_error = ""
        self.wants_edited = False
        self.why_not: str | None = None
        self._options = options
        self._on_change = on_change
        self._edit: EditedVersion | None = None
        self._turn: tuple[str, Turn] | None = None  # With the version of the rules that had it.
        self._loaded: tuple[str, HostedVersion] | None = None
        self._task = Latest(on_change)

    @property
    def shows_edited(self) -> bool:
        return self.wants_edited and bool(self.edited or self.edit_error)

    @property
    def shown(self) -> Analysis | None:
        return self.edited if self.shows_edited else self.logged

    def pick(self, number: int) -> None:
        self.number, self._turn, self.logged, self.error = number, None, None, ""
        self.edited, self.edit_error = None, ""
        self.ask(None)

    def use_edit(self, edit: EditedVersion) -> None:
        self._edit, self.edited, self.edit_error = edit, None, ""
        self.ask(self.why_not)

    def show_edited(self, on: bool) -> None:
        self.wants_edited = on
        self.ask(self.why_not)

    def ask(self, move: str | None) -> None:
        self.why_not, self.question_error = move, ""
        self._task.start(self._work_out())
        self._on_change()

    def close(self) -> None:
        if self._loaded:
            self._loaded[1].close()

    async def _work_out(self) -> None:
        """Each step is taken only if its answer is missing."""
        if not (self.logged or self.error):
            try:
                self.logged = await self._as_logged()
            except ExpertError as error:
                self.error = str(error)
            self._on_change()
        if not self.wants_edited:
            await self._explain()
        if not (self.edited or self.edit_error):
            try:
                self.edited = await self._as_edited()
            except ExpertError as error:
                self.edit_error = str(error)
            self._on_change()
        await self._explain()

    async def _as_logged(self) -> Analysis:
        decision = await in_thread(self.log.decision, self.number)
        version, self.played = decision.entry.rules, decision.entry.played
        self._turn = version, await in_thread(self.log.turn, decision)
        if not self._loaded or self._loaded[0] != version:
            rules = await in_thread(self.log.with_options(self._options).rules, version)
            if self._loaded:
                self._loaded[1].retire()
            self._loaded = version, HostedVersion(rules, Inputs())
        return await in_thread(self._loaded[1].decide, self._turn[1], self.number)

    async def _as_edited(self) -> Analysis | None:
        if not (self._edit and self._turn):
            return None
        edit, (version, turn) = self._edit, self._turn
        if self.log.host(version) != self.log.host():
            edit = await in_thread(EditedVersion, edit.edit, version, Inputs())
            edit.retire()
        if self._loaded and (self._loaded[0], self._loaded[1].texts) == (version, edit.texts):
            return None
        return await in_thread(edit.decide, turn, self.number)

    async def _explain(self) -> None:
        shown, why_not = self.shown, self.why_not
        if shown and why_not not in shown.explanations and not self.question_error:
            try:
                shown.explanations[why_not] = await in_thread(shown.explain, why_not)
            except ExpertError as error:
                self.question_error = str(error)
            self._on_change()
