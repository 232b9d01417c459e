"""The editor: checks as you type, marks faults in place, and saves without losing anything."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from nicegui import ui

from expert.errors import ExpertError
from expert.files import shown
from expert.studio.session import Session
from expert.studio.workspace import ChangedOnDisk

Act = Callable[..., Awaitable[None]]  # runs a slow function, and then draws the page again
_PAUSE_SECONDS = 0.1
_MOST_FAULTS = 20


class Editor:
    def __init__(self, session: Session, act: Act) -> None:
        self.session = session
        self.act = act
        self._document = session.document
        with ui.row().classes("bar"):
            self._status = ui.label().classes("faint grow").props("role=status")
            ui.button("Save", on_click=lambda: self.save()).props("unelevated no-caps")
        self.code = ui.codemirror(
            session.document.text,
            on_change=self._typed,
            keymap={"Mod-s": lambda: self.save()},
            language="Clojure",
            indent="   ",
            line_wrapping=True,
        ).classes("editor")
        self._faults = ui.element("div").classes("faults").props("role=alert")

    def draw(self, lit_line: int | None = None) -> None:
        session, document = self.session, self.session.document
        if self._document is not document:
            self._document, self.code.value = document, document.text
            self.code.reveal_line(1)
        where = "shipped: Save makes a copy" if not session.workspace.owns(document.path) else ""
        state = "edited" if document.edited else "" if where else "saved"
        self._status.text = " \u00b7 ".join(filter(None, [document.path.name, state, where]))
        own = [fault for fault in session.faults if fault.file == shown(document.path)]
        lines = document.text.split("\n")
        marks: list[dict[str, Any]] = (
            [{"kind": "line", "line": lit_line, "class": "lit-line"}] if lit_line else []
        )
        for fault in (each for each in own if each.line <= len(lines)):
            start = sum(len(line) + 1 for line in lines[: fault.line - 1]) + fault.column - 1
            marks.append({"kind": "line", "line": fault.line, "class": f"line-{fault.severity}"})
            if start < (end := min(start + fault.width, len(document.text))):
                marks.append({"kind": "mark", "from": start, "to": end, "class": "fault-mark"})
        self.code.decorations = marks
        self.code.line_tooltips = {f.line: f"{f.message}. {f.hint}".strip() for f in own}
        if lit_line:
            self.code.reveal_line(lit_line)
        with self._faults.clear():
            if session.problem:
                ui.label(session.problem).classes("notice")
            for fault in session.faults[:_MOST_FAULTS]:
                place = f"line {fault.line}" if fault in own else f"{fault.file}:{fault.line}"
                hint = f" ({fault.hint})" if fault.hint else ""
                ui.label(f"{fault.severity}, {place}: {fault.message}{hint}").classes("code")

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
                ui.button("Cancel", on_click=dialog.close).props("flat no-caps autofocus")
                ui.button("Load the one on disk", on_click=lambda: dialog.submit("disk")).props(
                    "flat no-caps"
                )
                ui.button("Overwrite it with mine", on_click=lambda: dialog.submit("mine")).props(
                    "no-caps"
                )
        answer = await dialog
        if answer == "mine":
            await self.save(overwrite=True)
        elif answer == "disk":
            await self.act(self.session.open, self.session.document.path, True)
