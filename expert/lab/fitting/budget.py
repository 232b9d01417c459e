"""One time limit for work that has several phases."""

from collections.abc import Callable
from time import time

from expert.support.long_work import Progress, no_progress


class Budget:
    """A phase ends by a share of the whole time. Asking about the time also reports progress."""

    def __init__(
        self,
        seconds: float,
        progress: Progress = no_progress,
        stopped: Callable[[], bool] = lambda: False,
    ) -> None:
        """Once `stopped` returns true, all the time counts as spent."""
        self.seconds, self.progress, self.stopped = seconds, progress, stopped
        self._started = time()

    @property
    def spent(self) -> float:
        return time() - self._started

    def deadline(self, share: float) -> float:
        return self._started + share * self.seconds

    def is_past(self, share: float) -> bool:
        self.tick()
        return self.stopped() or time() > self.deadline(share)

    def tick(self, *_: object) -> None:
        self.progress(int(min(self.spent, self.seconds)), round(self.seconds))
