"""The one pool of supervised workers, for isolated rule bases, `verify` and the arena."""

import math
import threading
from collections.abc import Callable, Mapping
from time import time
from typing import Self, TypeVar

from expert.process.child import SHARED
from expert.process.worker import Worker

Result = TypeVar("Result")
_spare: list[Worker] = []


class Interrupted(Exception):
    """The pool was interrupted, or the deadline passed, before the call had ended."""


def start_spare() -> None:
    """Start a worker ahead of need, so that it loads CLIPS while this process reads its input."""
    if not _spare:
        _spare.append(Worker())


class WorkerPool:
    """It has a worker for each thread that is calling, and replaces the workers that die."""

    def __init__(self) -> None:
        self._idle: list[Worker] = []
        self._busy: set[Worker] = set()
        self._lock = threading.Lock()
        self._interrupted = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.interrupt()

    def call(
        self,
        function: Callable[..., Result],
        *arguments: object,
        memory_mb: int,
        callbacks: Mapping[str, Callable[..., object]] = {},
        shared: Mapping[str, bytes] = {},
        deadline: float = math.inf,
    ) -> Result:
        """Run `function` in a worker. If the worker dies, this raises `WorkerDied`.

        `shared` has large pickles by key. A worker loads one with `child.shared`, and keeps it.
        The deadline is as `time.time` counts, so that it means the same on every machine.
        """
        if time() >= deadline:
            raise Interrupted
        worker, is_late = self._take(), threading.Event()

        def stop() -> None:
            is_late.set()
            worker.interrupt()

        timer = threading.Timer(deadline - time(), stop) if deadline < math.inf else None
        try:
            if timer:
                timer.start()
            callbacks = {**callbacks, SHARED: shared.__getitem__}
            return worker.call(function, *arguments, memory_mb=memory_mb, callbacks=callbacks)
        except Exception:
            if self._interrupted or is_late.is_set():
                raise Interrupted from None
            raise
        finally:
            if timer:
                timer.cancel()
                timer.join()
            if is_late.is_set():
                worker.close()
            self._give_back(worker)

    def interrupt(self) -> None:
        """From any thread: end the calls in progress, and refuse new ones."""
        with self._lock:
            self._interrupted = True
            for worker in self._busy:
                worker.interrupt()
        self.close()

    def close(self) -> None:
        """End the idle workers. A later call starts a new one."""
        with self._lock:
            while self._idle:
                self._idle.pop().close()

    def _take(self) -> Worker:
        with self._lock:
            if self._interrupted:
                raise Interrupted
            try:
                worker = (self._idle or _spare).pop()
            except IndexError:
                worker = Worker()
            self._busy.add(worker)
            return worker

    def _give_back(self, worker: Worker) -> None:
        with self._lock:
            self._busy.remove(worker)
            if worker.alive and not self._interrupted:
                self._idle.append(worker)
            else:
                worker.close()
