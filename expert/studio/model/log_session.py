"""What one browser tab shows of a log: its decisions, and what the editor's rules would change."""

import os
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from expert.engine.checking import check
from expert.engine.rulebase import RuleBase
from expert.engine.turn import Turn
from expert.explain.record import has_moves
from expert.language.editor.index import OpenFile
from expert.language.options import LoadOptions
from expert.language.program import Program
from expert.log.consultation import Consultation
from expert.log.format import LoggedFile
from expert.log.reader import ChangedDecision, DecisionLog, changed_decisions
from expert.log.replay import record_turn
from expert.log.search import Found, find
from expert.studio.background import BackgroundJob, LatestTask, in_thread
from expert.studio.model.checker import Checker
from expert.studio.model.documents import Document
from expert.studio.model.drafts import Draft
from expert.studio.model.editing_session import EditingSession
from expert.studio.model.project import Project
from expert.studio.model.versions import Analysis, Inputs, Version
from expert.support.diagnostics import Diagnostic
from expert.support.errors import ExpertError, MoveError
from expert.support.files import is_rule_file
from expert.support.long_work import Progress

PAGE = 50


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
        self.unit: str | None = None  # It stays from one decision to the next.
        self._consultation: Consultation | None = None
        self._options = options
        self._on_change = on_change
        self._edit: EditedVersion | None = None
        self._turn: tuple[str, Turn] | None = None  # With the version of the rules that had it.
        self._loaded: tuple[str, HostedVersion] | None = None
        self._task = LatestTask(on_change)

    @property
    def shows_edited(self) -> bool:
        return self.wants_edited and bool(self.edited or self.edit_error)

    @property
    def whole(self) -> Analysis | None:
        return self.edited if self.shows_edited else self.logged

    @property
    def shown(self) -> Analysis | None:
        whole = self.whole
        if whole and whole.record.units and self.unit is not None:
            with suppress(MoveError):
                return whole.of_unit(self.unit)
        return whole

    def follow_unit(self, unit: str | None) -> None:
        self.unit = unit
        self.ask(None)

    @property
    def change(self) -> ChangedDecision | None:
        """What the edit does differently in this decision."""
        if not self.edited:
            return None
        logged = self._consultation or self.played
        return ChangedDecision.by_edit(self.number, logged, self.edited.record)

    def pick(self, number: int) -> None:
        self._consultation = None
        self.number = number
        self._turn = None
        self.logged = None
        self.error = ""
        self.edited = None
        self.edit_error = ""
        self.ask(None)

    def use_edit(self, edit: EditedVersion) -> None:
        self._edit = edit
        self.edited = None
        self.edit_error = ""
        self.ask(self.why_not)

    def show_edited(self, on: bool) -> None:
        self.wants_edited = on
        self.ask(self.why_not)

    def ask(self, move: str | None) -> None:
        self.why_not = move
        self.question_error = ""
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
        version = decision.entry.rules
        self.played = decision.entry.played
        self._turn = version, await in_thread(self.log.turn, decision)
        if not self._loaded or self._loaded[0] != version:
            rules = await in_thread(self.log.with_options(self._options).rules, version)
            if self._loaded:
                self._loaded[1].retire()
            self._loaded = version, HostedVersion(rules, Inputs())
        logged = await in_thread(self._loaded[1].decide, self._turn[1], self.number)
        trace = logged.record.traces[0]
        if trace and not (self.played or has_moves(trace)):
            self._consultation = await in_thread(Consultation.of, trace)
        return logged

    async def _as_edited(self) -> Analysis | None:
        if not (self._edit and self._turn):
            return None
        edit = self._edit
        (version, turn) = self._turn
        if self.log.host(version) != self.log.host():
            edit = await in_thread(EditedVersion, edit.edit, version, Inputs())
            edit.retire()
        if self._loaded and (self._loaded[0], self._loaded[1].texts) == (version, edit.texts):
            return None
        return await in_thread(edit.decide, turn, self.number)

    async def _explain(self) -> None:
        shown = self.shown
        why_not = self.why_not
        if shown and why_not not in shown.explanations and not self.question_error:
            try:
                shown.explanations[why_not] = await in_thread(shown.explain, why_not)
            except ExpertError as error:
                self.question_error = str(error)
            self._on_change()


class DecisionList:
    def __init__(
        self, log: DecisionLog, options: LoadOptions, on_change: Callable[[], None]
    ) -> None:
        self.log = log
        self.text = ""
        self.only_changed = False
        self.search = BackgroundJob[Found](on_change)
        self.replaying = BackgroundJob[None](on_change)
        self.changes = BackgroundJob[dict[int, ChangedDecision]](on_change)
        self._start = 0
        self._asked: set[int] = set()  # Those of the last replay.
        self._options = options
        self._on_change = on_change

    @property
    def numbers(self) -> Sequence[int]:
        """The decisions that pass the filters."""
        found: Sequence[int] = range(1, len(self.log) + 1)
        if self.text:
            found = self.search.result.numbers if self.search.result else []
        changed = self.changes.result or {}
        return [number for number in found if number in changed] if self.only_changed else found

    @property
    def start(self) -> int:
        """The place in `numbers` of the page's first row."""
        return max(0, min(self._start, len(self.numbers) - 1)) // PAGE * PAGE

    def filter(self, text: str) -> None:
        def work(progress: Progress) -> Found:
            with self.log.with_options(self._options) as log:
                return find(log, text, progress) if text.strip() else Found([])

        self.text = text.strip()
        self._start = 0
        self.search.start(work)

    def outcome(self, number: int) -> str:
        return "…" if self.log.needs_replay(number) else self.log.outcome(number)

    def replay(self, numbers: Iterable[int]) -> None:
        """Find out in the background what the consultations among these concluded."""
        missing = set(filter(self.log.needs_replay, numbers))

        def work(progress: Progress) -> None:
            with self.log.with_options(self._options) as log:
                log.replay(missing, progress)

        if not missing <= self._asked:
            self._asked = missing
            self.replaying.start(work)

    def show_only_changed(self, on: bool) -> None:
        self.only_changed = on
        self._start = 0
        self._on_change()

    def turn_page(self, pages: int) -> None:
        self._start = self.start + pages * PAGE
        self._on_change()

    def turn_to(self, number: int) -> None:
        self._start = bisect_left(self.numbers, number)

    def compare(self, edit: EditedRules) -> None:
        def work(progress: Progress) -> dict[int, ChangedDecision]:
            with self.log.with_options(edit.options) as log:
                if _is_unchanged(log, edit):
                    return {}
                return {each.number: each for each in changed_decisions(log, edit.paths, progress)}

        self.changes.start(work)


def _is_unchanged(log: DecisionLog, edit: EditedRules) -> bool:
    """Whether these very rules made every decision, so that none needs to be replayed."""
    if len(log.versions) > 1:
        return False
    logged, edited = (log.rules(log.last_version, paths).program for paths in (None, edit.paths))
    return [each.text for each in logged.sources] == [each.text for each in edited.sources]


def open_log_project(
    log: DecisionLog, place: Path, options: LoadOptions
) -> tuple[Project, list[Path]]:
    """Return the project, and the path of each of the last version's own files."""
    beside = place.parent.resolve()
    sources = log.sources()
    found = [_on_disk(file, beside) for file in log.files() if file.own]
    project = Project(_folder(beside, [path for path in found if path]), options)
    paths: list[Path] = []
    for source, path in zip(sources, found):
        if not path:
            path = beside / Path(source.name).name
            if not _may_hold(project, path):
                path = project.unused_name(beside / f"{place.stem}.clp")
            project.logged[path] = source.text
            for included in source.includes or ():
                relative = os.path.relpath(included.name, Path(source.name).parent)
                wanted = Path(os.path.normpath(beside / relative))
                if not included.shipped and _may_hold(project, wanted):
                    project.logged[wanted] = included.text
        else:
            options.read(path)  # An unreadable file is reported now, and not in the page.
            project.logged[path] = source.text  # It may be deleted while the studio runs.
        paths.append(path)
    return project, paths


def _on_disk(file: LoggedFile, beside: Path) -> Path | None:
    """A log is untrusted, so it can open nothing but rule files."""
    for path in Path(file.path), beside / Path(file.name).name:
        if os.path.isfile(path) and is_rule_file(path.resolve()):
            return path.resolve()
    return None


def _may_hold(project: Project, path: Path) -> bool:
    is_free = path not in project.logged and not os.path.lexists(path)
    return is_free and str(path).isprintable() and is_rule_file(path) and project.owns(path)


def _folder(beside: Path, files: list[Path]) -> Path:
    """Logs and rules often lie in two subfolders of the place where the command is run."""
    here = Path.cwd().resolve()
    near = [path.parent for path in files if path.is_relative_to(here)]
    return Path(os.path.commonpath([beside, *near])) if beside.is_relative_to(here) else beside


class LogSession(EditingSession):
    def __init__(self, project: Project, log: DecisionLog, paths: Sequence[Path]) -> None:
        super().__init__(project)
        self.log = log
        self.decisions = DecisionList(log, project.options, self.changed)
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
        self.decisions.replaying.cancel()
        self.decisions.changes.cancel()
        self.replay.close()
        if self._checker.player:
            self._checker.player.close()

    def _show(self, document: Document) -> None:
        self._own = [document if each.path == document.path else each for each in self._own]
        super()._show(document)

    def scope(self) -> OpenFile:
        log, paths, options = self.rules
        others = [options.read(path) for path in paths if path != self.document.path]
        return OpenFile(options.read(self.document.path), log.host(), options, others)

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
