"""The button that starts a job, with its progress and a way to cancel it."""

from collections.abc import Callable
from typing import Any

from nicegui import ui

from expert.studio.jobs import Job
from expert.studio.page.widgets import Region, button, error_box


class JobControls:
    def __init__(
        self, label: str, job: Callable[[], Job[Any]], start: Callable[[], object]
    ) -> None:
        """`job` gives the job of the game that is on show."""
        self._job = job
        with ui.row().classes("bar"):
            self._start = button(label, start)
            self._cancel = button("Cancel", lambda: job().cancel(), "flat")
            self._bar = ui.linear_progress(show_value=False).classes("grow")
        self._error = Region("result").props("role=alert")

    def draw(self, subject: object = None) -> None:
        """An error is shown for as long as the job's subject is this one."""
        job = self._job()
        error = job.error if job.subject == subject else ""
        self._start.enabled = not job.running
        self._cancel.visible = self._bar.visible = job.running
        self._bar.value = job.share
        self._error.show(error, lambda: error_box(error))
