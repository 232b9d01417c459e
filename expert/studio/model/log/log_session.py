"""Everything that one browser tab shows of a log."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from expert.language.editor.index import Scope
from expert.play.decision_log import DecisionLog
from expert.studio.model.checker import Checker
from expert.studio.model.documents import Document
from expert.studio.model.drafts import Draft
from expert.studio.model.editing_session import EditingSession
from expert.studio.model.log.listing import DecisionList
from expert.studio.model.log.replay import EditedRules, EditedVersion, Replay
from expert.studio.model.project import Project
from expert.studio.model.versions import Analysis


class LogSession(EditingSession):
    def __init__(self, project: Project, log: DecisionLog, paths: Sequence[Path]) -> None:
        super().__init__(project)
        self.log = log
        self.decisions = DecisionList(log, self.changed)
        self.replay = Replay(log, project.options, self.changed)
        self._checker = Checker[EditedVersion](self._checked)
        self._compared: EditedVersion | None = None
        self._own = list(map(self.documents.open, paths))
        self._show(self._own[-1])
        self.pick(1)

    @property
    def checker(self) -> Checker[EditedVersion]:
        return self._checker

    @property
    def shown(self) -> Analysis | None:
        return self.replay.shown

    @property
    def why_not(self) -> str | None:
        return self.replay.why_not

    def pick(self, number: int) -> None:
        self.decisions.turn_to(number)
        self.replay.pick(number)

    def ask(self, move: str | None) -> None:
        self.replay.ask(move)

    def close(self) -> None:
        self.decisions.search.cancel()
        self.decisions.changes.cancel()
        self.replay.close()
        if self._checker.player:
            self._checker.player.close()

    def _show(self, document: Document) -> None:
        self._own = [document if each.path == document.path else each for each in self._own]
        super()._show(document)

    def scope(self) -> Scope:
        log, paths, options = self.rules
        others = [options.read(path) for path in paths if path != self.document.path]
        return Scope(options.read(self.document.path), log.host(), options, others)

    @property
    def rules(self) -> EditedRules:
        paths = tuple(each.path for each in self._own)
        # A file outside the folder, or one that was deleted, is known only to its document.
        unsaved = {each.path: each.text for each in self._own if each.edited or each.disk is None}
        options = self.documents.options(self.document).with_buffers(unsaved)
        return EditedRules(self.log, paths, options)

    def _check(self, pause: float = 0) -> None:
        self._checker.check(self.rules, None, pause)
        self.changed()

    def _checked(self) -> None:
        player = self._checker.player
        if player and player is not self._compared:
            self._compared = player
            self.replay.use_edit(player)
            self.decisions.compare(player.edit)
        self._list_files()
        self.changed()

    def _paths(self) -> Iterable[Path]:
        """The log's rule files, and the user's own files that they include."""
        sources = self._compared.sources.values() if self._compared else ()
        included = (each.path.resolve() for each in sources if each.path and not each.shipped)
        return dict.fromkeys([*(each.path for each in self._own), *included])

    def _drafts(self) -> list[Draft]:
        paths = set(self._paths())
        return [draft for draft in super()._drafts() if draft.path in paths]
