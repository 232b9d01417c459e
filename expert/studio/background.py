"""Run slow work without holding up the page. A job has progress, and can be cancelled."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from threading import Event, Thread
from typing import Any, Generic, TypeVar

from expert.support.errors import ExpertError, UsageError
from expert.support.long_work import Progress
from expert.support.python_files import reporting_user_code_errors

Result = TypeVar("Result")
_REPORT_SECONDS = 0.3


async def in_thread(function: Callable[..., Result], *arguments: object) -> Result:
    """Unlike `asyncio.to_thread`, this lets Ctrl-C end the command in the middle of a search."""
    future: Future[Result] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            with reporting_user_code_errors():
                future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)

    Thread(target=work, daemon=True).start()
    return await asyncio.wrap_future(future)


class LatestTask:
    """One task at a time. Starting another cancels it, so that a late result is never used."""

    def __init__(self, on_done: Callable[[], object]) -> None:
        self._on_done = on_done
        self._task: asyncio.Task[None] | None = None

    @property
    def running(self) -> bool:
        return self._task is not None and not self._task.done()

    def start(self, work: Coroutine[Any, Any, None]) -> None:
        self.cancel()
        self._task = asyncio.create_task(work)
        self._task.add_done_callback(self._done)

    def cancel(self) -> None:
        if self._task:
            self._task.cancel()
        self._task = None

    async def wait(self) -> None:
        while self._task and self.running:
            await asyncio.wait([self._task])

    def _done(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled():
            self._on_done()
            task.result()  # An unexpected exception goes to the log.


class BackgroundJob(Generic[Result]):
    def __init__(self, on_change: Callable[[], object]) -> None:
        self.result: Result | None = None
        self.error = ""
        self.subject: object = None  # What the last run was about.
        self.stopped = ""  # Why the last run was ended early.
        self.done = 0
        self.total: int | None = None
        self._on_change = on_change
        self._task = LatestTask(on_change)
        self._cancelled = Event()

    @property
    def running(self) -> bool:
        return self._task.running

    @property
    def share(self) -> float:
        return self.done / (self.total or 1)

    def start(self, work: Callable[[Progress], Result], subject: object = None) -> None:
        self._cancelled.set()
        self.subject = subject
        self.result = None
        self.error = ""
        self.stopped = ""
        self.done = 0
        self.total = None
        self._cancelled = Event()
        self._task.start(self._run(work, self._cancelled))
        self._on_change()

    def cancel(self, reason: str = "") -> None:
        if self.running:
            self._cancelled.set()
            self._task.cancel()
            self.stopped = f"Stopped, because {reason}." if reason else "Cancelled."
            self._on_change()

    async def _run(self, work: Callable[[Progress], Result], cancelled: Event) -> None:
        def progress(done: int, total: int | None) -> None:
            if cancelled.is_set():
                raise UsageError("Cancelled.")
            self.done = done
            self.total = total

        thread = asyncio.create_task(in_thread(work, progress))
        try:
            while not (await asyncio.wait([thread], timeout=_REPORT_SECONDS))[0]:
                self._on_change()
            self.result = thread.result()
        except ExpertError as error:
            self.error = str(error)
        finally:
            thread.cancel()
