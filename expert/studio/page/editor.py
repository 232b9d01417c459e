"""The editor's pane. The text belongs to static/editor.js, and this side only gets copies.

The server can only propose a change, which the browser refuses if the user has typed since.
"""

from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from msgspec import structs
from nicegui import ui
from nicegui.elements import codemirror  # noqa: F401  (It registers the bundled CodeMirror.)
from nicegui.events import GenericEventArguments

from expert.explain.data import Firing, Miss
from expert.language.editor.assistance import Option, complete
from expert.language.editor.formatting import formatted
from expert.language.syntax.tree import Source
from expert.studio.background import in_thread
from expert.studio.model.documents import ChangedOnDisk, Document
from expert.studio.model.editing_session import EditingSession
from expert.studio.model.versions import Analysis
from expert.studio.page.widgets import PHONE, Region, ask, code, error_box, error_text, reveal
from expert.support.diagnostics import Diagnostic
from expert.support.edited_text import EncodingError
from expert.support.errors import CheckError, ExpertError
from expert.support.files import shown

_MOST_FAULTS = 20
# The ways past each obstacle to saving, each with its argument of `Document.save`.
_AS_COPY = {"Save mine as a copy": "as_copy"}
_DOWNLOAD = "Download my text"
_WAYS: dict[type[ExpertError], dict[str, str]] = {
    ChangedOnDisk: {**_AS_COPY, "Overwrite it with mine": "overwrite"},
    EncodingError: {"Save as UTF-8": "as_utf8"},
}


class PickedRule(NamedTuple):
    analysis: Analysis
    rule: Firing | Miss


class _Code(
    ui.element,
    component="../static/editor.js",
    dependencies=["../static/clips.js", "../static/completion.js"],
):
    pass


class EditorPane:
    def __init__(self, session: EditingSession) -> None:
        self._session = session
        self._is_ready = False
        self._sent: dict[str, tuple[object, ...]] = {}  # The last arguments of each method.
        self._open: Document | None = None
        self._draft_error = ""
        self._is_asking = False
        self._code = (
            _Code().on("ready", self._ready).on("edit", self._edited).on("save", self._save)
        )
        self._code.on("complete", self._complete).on("format", self._format)
        self._excerpt = Region("included")
        self._faults = Region("faults").props("role=alert")

    def draw(self, picked: PickedRule | None) -> None:
        if not self._is_ready:
            return
        document = self._session.document
        checker = self._session.checker
        if self._open is not document:
            self._open = document
            self._sent = {}
            self._code.run_method("open", self._description(document), document.text)
        self._send("describe", self._description(document))
        if document.changed_on_disk and not (document.edited or document.read_error):
            self._send("propose", document.id, document.text, document.disk, False)
        else:
            self._sent.pop("propose", None)
        in_editor = picked is not None and self._is_in_editor(picked)
        elsewhere = None if in_editor else picked
        self._excerpt.show(elsewhere, lambda: _excerpt(elsewhere) if elsewhere else None)
        if not checker.task.running:  # Until then, the old marks move with the text.
            marks = [_mark(fault) for fault in checker.faults if fault.file == shown(document.path)]
            if picked and in_editor:
                marks.append({"line": picked.rule.line, "style": "lit-line"})
            self._send("mark", document.id, document.text, marks)
        if not (checker.task.running and checker.checked):
            versions = [self._session.documents.describe(fault.file) for fault in checker.faults]
            self._faults.show((checker.faults, checker.player, versions), self._build_faults)

    def reveal(self, picked: PickedRule, not_on_a_phone: bool = False) -> None:
        if self._is_in_editor(picked):
            reveal(self._code, not_on_a_phone=not_on_a_phone)
            self._code.run_method("reveal", picked.rule.line, PHONE if not_on_a_phone else "")
        else:
            reveal(self._excerpt, not_on_a_phone=not_on_a_phone)

    async def propose(self, expected: str, text: str) -> bool:
        """Change the text, unless the user has typed since it was `expected`."""
        id = self._session.document.id
        done = await self._code.run_method("propose", id, expected, text, True, timeout=30)
        reveal(self._code)
        return bool(done)

    def _send(self, method: str, *arguments: object) -> None:
        if self._sent.get(method) != arguments:
            self._sent[method] = arguments
            self._code.run_method(method, *arguments)

    def _ready(self) -> None:
        self._is_ready = True
        self.draw(None)

    def _is_in_editor(self, picked: PickedRule) -> bool:
        """Line numbers hold only for the very text that made the decision."""
        source = picked.analysis.player.sources.get(picked.rule.file)
        document = self._open
        if not (source and document) or source.text != document.text:
            return False
        return not source.path or source.path.resolve() == document.path.resolve()

    def _description(self, document: Document) -> dict[str, object]:
        project = self._session.project
        name = project.short_name(document.path)
        notice = ""
        if self._draft_error:
            notice = f"No draft can be kept, so save often. {self._draft_error}"
        elif document.is_from_log:
            notice = f"These rules come from the log, and are not on disk. Save writes {name}."
        elif document.read_error:
            notice = error_text(f"{name} on disk {document.read_error}")
        elif document.disk is None:
            notice = f"{name} has been renamed or deleted. Save writes it again."
        elif document.edited and document.changed_on_disk:
            notice = (
                f"{name} has changed on disk since you began to edit. Revert loads that version."
            )
        elif document.edited and document.restored:
            notice = "These unsaved edits were restored from a draft."
        return {
            "id": document.id,
            "path": str(document.path),
            "name": name,
            "disk": document.disk,
            "read_only": document.is_read_only,
            "most_kb": project.options.limits.file_kb,
            "notice": notice,
        }

    def _build_faults(self) -> None:
        session = self._session
        checker = self._session.checker
        for file, group in groupby(checker.faults[:_MOST_FAULTS], lambda fault: fault.file):
            faults = list(group)
            is_broken = any(fault.severity == "error" for fault in faults)
            verdict = "does not work" if is_broken else "has warnings"
            ui.label(f"{session.documents.describe(file)} {verdict}.").classes("fault-title")
            for fault in faults:
                error_box(structs.replace(fault, file=session.project.short_name(Path(file))))
        if checker.failed and checker.player:
            ui.label("The last version that worked is still in use.").classes("faint")

    def _edited(self, event: GenericEventArguments) -> None:
        """A copy names its document, which may no longer be the one on show."""
        if document := self._session.documents.by_id.get(event.args["id"]):
            try:
                self._session.edit(document, event.args["text"])
            except ExpertError as error:
                self._draft_error = str(error)
            else:
                self._draft_error = ""
                self._code.run_method("received", event.args["path"], event.args["serial"])

    async def _complete(self, event: GenericEventArguments) -> None:
        """The copy of the text came before this event, so the offset is in the session's text."""
        typed = ""
        options = list[Option]()
        if event.args["id"] == self._session.document.id:
            with suppress(ExpertError):  # The check reports it.
                scope = self._session.scope()
                offset = event.args["offset"]
                start, options = await in_thread(complete, scope, offset)
                typed = scope.source.text[start:offset]
        self._code.run_method("completed", event.args["request"], typed, list(map(list, options)))

    async def _format(self, event: GenericEventArguments) -> None:
        document = self._session.documents.by_id[event.args["id"]]
        source = Source(document.path.name, document.text)
        try:
            text = await in_thread(formatted, source, self._session.project.options.limits)
        except CheckError as error:
            ui.notify(f"Nothing was formatted, because line {error.line} has a syntax error.")
        else:
            self._code.run_method("formatted", document.id, source.text, text)

    async def _save(self, event: GenericEventArguments) -> None:
        document = self._session.documents.by_id[event.args["id"]]
        choices: dict[str, bool] = {}
        while not self._is_asking:
            try:
                document.save(**choices)
            except ExpertError as error:
                ways = _WAYS.get(type(error), {} if choices.get("as_copy") else _AS_COPY)
                self._is_asking = True
                try:
                    answer = await ask(f"{error}. Nothing has been saved yet.", *ways, _DOWNLOAD)
                finally:
                    self._is_asking = False
                if answer == _DOWNLOAD:
                    self._code.run_method("download")
                if not answer or answer not in ways:
                    return
                choices[ways[answer]] = True
            else:
                self._session.saved()
                return


def _mark(fault: Diagnostic) -> dict[str, object]:
    return {
        "line": fault.line,
        "column": fault.column,
        "width": fault.width,
        "style": f"line-{fault.severity}",
        "title": error_text(f"{fault.message}. {fault.hint}".strip()),
    }


def _excerpt(picked: PickedRule) -> None:
    """A rule of another file or version is shown below the editor, which keeps its place."""
    analysis, rule = picked
    ui.label(f"From {Path(rule.file).name}, as it was for this decision").classes("faint")
    for number, line in analysis.excerpt(rule.file, rule.rule):
        with ui.element("div").classes("line lit-line" if number == rule.line else "line"):
            code(str(number)).classes("line-number")
            code(line)
