"""What the steps of a fit share: one time limit, and the workers that keep to it."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from time import time
from typing import Any, NamedTuple

from expert.process.jobs import Executor, Job, Shared, run_jobs
from expert.support.long_work import Progress, deferring_interrupt, no_progress


class Budget:
    """A phase ends by a share of the whole time. Asking about the time also reports progress."""

    def __init__(
        self, seconds: float, progress: Progress = no_progress, started: float | None = None
    ) -> None:
        """`started` is as `time.time` counts. An exception from `progress` cancels the work."""
        self.seconds = seconds
        self.progress = progress
        self.stopped: Callable[[], bool] = lambda: False
        self._started = time() if started is None else started

    @property
    def spent(self) -> float:
        return time() - self._started

    @property
    def share_spent(self) -> float:
        return self.spent / self.seconds

    def deadline(self, share: float) -> float:
        return self._started + share * self.seconds

    def is_past(self, share: float) -> bool:
        self.tick()
        return self.stopped() or time() > self.deadline(share)

    def tick(self, *_: object) -> None:
        self.progress(int(min(self.spent, self.seconds)), round(self.seconds))

    @contextmanager
    def stopping_on_ctrl_c(self) -> Iterator[None]:
        """In this block, Ctrl-C makes all the time count as spent, so that the work winds up."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        with deferring_interrupt() as is_pressed:
            self.stopped = is_pressed
            yield


class Workers(NamedTuple):
    executor: Executor
    budget: Budget
    memory_mb: int

    def map(
        self,
        function: Callable[..., Any],
        shared: Shared,
        arguments: Iterable[tuple[Any, ...]],
        until: float,
        extra_mb: int = 0,
    ) -> Iterator[Any]:
        """Yield the results in order. They end at the share `until` of the budget."""
        deadline = self.budget.deadline(until)
        memory_mb = self.memory_mb + extra_mb
        jobs = (Job(function, shared, each, memory_mb, deadline) for each in arguments)
        return run_jobs(self.executor, jobs, self.budget.tick)
