"""Run slow work without holding up the page."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from threading import Thread
from typing import Any, TypeVar

from expert.games.custom import reporting_game_errors

Result = TypeVar("Result")


async def in_thread(function: Callable[..., Result], *arguments: object) -> Result:
    """Unlike `asyncio.to_thread`, this lets Ctrl-C end the command in the middle of a search."""
    future: Future[Result] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            with reporting_game_errors():
                future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)

    Thread(target=work, daemon=True).start()
    return await asyncio.wrap_future(future)


class Latest:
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
