"""Long work with progress, which can be cancelled and whose result outlives the page."""

import asyncio
from collections.abc import Callable
from threading import Event
from typing import Generic, TypeVar

from expert.studio.background import Latest, in_thread
from expert.support.errors import ExpertError, UsageError
from expert.support.progress import Progress

Result = TypeVar("Result")
_REPORT_SECONDS = 0.3


class Job(Generic[Result]):
    def __init__(self, on_change: Callable[[], object]) -> None:
        self.result: Result | None = None
        self.error = ""
        self.subject: object = None  # What the last run was about.
        self.share = 0.0
        self._on_change = on_change
        self._task = Latest(on_change)
        self._cancelled = Event()

    @property
    def running(self) -> bool:
        return self._task.running

    def start(self, work: Callable[[Progress], Result], subject: object = None) -> None:
        self._cancelled.set()
        self.subject = subject
        self.result, self.error, self.share, self._cancelled = None, "", 0.0, Event()
        self._task.start(self._run(work, self._cancelled))
        self._on_change()

    def cancel(self) -> None:
        if self.running:
            self._cancelled.set()
            self._task.cancel()
            self.error = "Cancelled."
            self._on_change()

    async def _run(self, work: Callable[[Progress], Result], cancelled: Event) -> None:
        def progress(done: int, total: int | None) -> None:
            if cancelled.is_set():
                raise UsageError("Cancelled.")
            self.share = done / (total or 1)

        thread = asyncio.create_task(in_thread(work, progress))
        try:
            while not (await asyncio.wait([thread], timeout=_REPORT_SECONDS))[0]:
                self._on_change()
            self.result = thread.result()
        except ExpertError as error:
            self.error = str(error)
        finally:
            thread.cancel()
