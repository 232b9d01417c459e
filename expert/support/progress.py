"""What long work shares: how it reports its progress, and how many cores it may take."""

import os
from collections.abc import Callable

# Takes the work done and, where it is known, the work there is.
Progress = Callable[[int, int | None], None]


def no_progress(done: int, total: int | None) -> None:
    """For callers that show none."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
