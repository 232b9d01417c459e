"""Long work on the page, with progress and a way to cancel."""

from collections.abc import Callable
from typing import Any

from nicegui import run, ui

from expert.studio.widgets import button
from expert.support.errors import ExpertError, UsageError
from expert.support.progress import Progress


class Job:
    """A button that starts work in a thread, and the place where its result is drawn."""

    def __init__(
        self, label: str, work: Callable[[Progress], Any], draw: Callable[[Any], None]
    ) -> None:
        self._work, self._draw = work, draw
        self._share, self._cancelled = 0.0, False
        with ui.row().classes("bar"):
            self._start = button(label, self._run)
            self._cancel = button("Cancel", self._stop, "flat")
            self._bar = ui.linear_progress(show_value=False).classes("grow w-0")
        self._timer = ui.timer(0.2, lambda: self._bar.set_value(self._share), active=False)
        self._result = ui.element("div").classes("result").props("aria-live=polite")
        self._show_running(False)

    def discard(self) -> None:
        """Stop, and take away a result that no longer applies."""
        self._stop()
        self._result.clear()

    def _show_running(self, running: bool) -> None:
        self._start.enabled = not running
        self._cancel.visible = self._bar.visible = self._timer.active = running

    def _stop(self) -> None:
        self._cancelled = True

    def _progress(self, done: int, total: int | None) -> None:
        if self._cancelled or self._start.is_deleted:
            raise UsageError("Cancelled.")
        self._share = done / (total or 1)

    async def _run(self) -> None:
        self._share, self._cancelled = 0.0, False
        self._show_running(True)
        self._result.clear()
        try:
            found = await run.io_bound(self._work, self._progress)
            if found is not None and not (self._cancelled or self._start.is_deleted):
                with self._result:
                    self._draw(found)
        except ExpertError as error:
            with self._result:
                ui.label(str(error)).classes("notice")
        finally:
            self._show_running(False)
