"""The editor: checks as you type, marks faults in place, and saves without losing anything."""

import asyncio
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from nicegui import ui

from expert.bridge.explain.data import Firing, Miss
from expert.studio.session import Session
from expert.studio.widgets import Act, button
from expert.studio.workspace import ChangedOnDisk
from expert.support.diagnostics import Diagnostic
from expert.support.errors import ExpertError
from expert.support.files import shown

_PAUSE_SECONDS = 0.1
_MOST_FAULTS = 20


class Editor:
    def __init__(self, session: Session, act: Act) -> None:
        self.session = session
        self.act = act
        self._document = session.document
        with ui.row().classes("bar"):
            self._status = ui.label().classes("faint grow").props("role=status")
            button("Save", self.save)
        self.code = ui.codemirror(
            session.document.text,
            on_change=self._typed,
            keymap={"Mod-s": lambda: self.save()},
            language="Clojure",
            indent="   ",
            line_wrapping=True,
        ).classes("editor")
        self._included = ui.element("div").classes("included")
        self._faults = ui.element("div").classes("faults").props("role=alert")

    def draw(self, picked: Firing | Miss | None = None) -> None:
        session, document = self.session, self.session.document
        if self._document is not document:
            self._document, self.code.value = document, document.text
            self.code.reveal_line(1)
        where = "shipped: Save makes a copy" if not session.workspace.owns(document.path) else ""
        state = "edited" if document.edited else "" if where else "saved"
        self._status.text = " \u00b7 ".join(filter(None, [document.path.name, state, where]))
        own = [fault for fault in session.faults if fault.file == shown(document.path)]
        marks = list(_fault_marks(own, document.text))
        with self._included.clear():
            if picked and picked.file == shown(document.path):
                marks.append({"kind": "line", "line": picked.line, "class": "lit-line"})
                self.code.reveal_line(picked.line)
            elif picked:
                self._draw_included(picked)
        self.code.decorations = marks
        self.code.line_tooltips = {f.line: f"{f.message}. {f.hint}".strip() for f in own}
        with self._faults.clear():
            if session.problem:
                ui.label(session.problem).classes("notice")
            for fault in session.faults[:_MOST_FAULTS]:
                place = f"line {fault.line}" if fault in own else f"{fault.file}:{fault.line}"
                hint = f" ({fault.hint})" if fault.hint else ""
                ui.label(f"{fault.severity}, {place}: {fault.message}{hint}").classes("code")

    def append(self, rules: str) -> None:
        before = self.session.document.text.rstrip()
        self.code.value = f"{before}\n\n{rules}"
        self.code.reveal_line(before.count("\n") + 3)

    def _draw_included(self, picked: Firing | Miss) -> None:
        """A rule from another file is shown below the editor, which keeps its place."""
        ui.label(f"From {Path(picked.file).name}").classes("faint")
        for number, line in self.session.source_of(picked.rule):
            ui.label(line).classes("code lit-line" if number == picked.line else "code")

    async def _typed(self) -> None:
        text, document = self.code.value, self._document
        if text != document.text:
            document.text = text
            await asyncio.sleep(_PAUSE_SECONDS)
            if document.text is text:
                await self.act(self.session.apply_edit)

    async def save(self, overwrite: bool = False) -> None:
        session = self.session
        try:
            saved = session.workspace.save(session.document, overwrite)
        except ChangedOnDisk as conflict:
            await self._settle(conflict)
        except ExpertError as error:
            ui.notify(str(error), type="negative")
        else:
            ui.notify(f"Saved {saved.path.name}", type="positive")
            await self.act(session.open, saved.path)

    async def _settle(self, conflict: ChangedOnDisk) -> None:
        with ui.dialog() as dialog, ui.card():
            ui.label(f"{conflict}. Which version should stay?")
            with ui.row():
                button("Cancel", dialog.close, "flat").props("autofocus")
                button("Load the one on disk", partial(dialog.submit, "disk"), "flat")
                button("Overwrite it with mine", partial(dialog.submit, "mine"))
        answer = await dialog
        if answer == "mine":
            await self.save(overwrite=True)
        elif answer == "disk":
            await self.act(self.session.open, self.session.document.path, True)


def _fault_marks(faults: Sequence[Diagnostic], text: str) -> Iterator[dict[str, Any]]:
    lines = text.split("\n")
    for fault in (each for each in faults if each.line <= len(lines)):
        start = sum(len(line) + 1 for line in lines[: fault.line - 1]) + fault.column - 1
        yield {"kind": "line", "line": fault.line, "class": f"line-{fault.severity}"}
        if start < (end := min(start + fault.width, len(text))):
            yield {"kind": "mark", "from": start, "to": end, "class": "fault-mark"}
