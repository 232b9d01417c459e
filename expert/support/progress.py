"""Progress callbacks, and the number of cores, for long-running work."""

import os
from collections.abc import Callable

# Called with the amount of work done, and the total if it is known.
Progress = Callable[[int, int | None], None]


def no_progress(done: int, total: int | None) -> None:
    """Ignore progress reports."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
