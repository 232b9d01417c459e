"""A supervised process, for work that may hang, crash or eat all memory.

It is a plain subprocess on every system: nothing is forked, and `__main__` is not imported again.
"""

import contextlib
import os
import pickle
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable, Mapping
from time import monotonic
from typing import Any, Literal, TypeVar

from expert.process.child import send
from expert.process.status import Status, new_page

Result = TypeVar("Result")
Cause = Literal["time", "memory", "crash"]
_POLL_SECONDS = 0.02
_QUICK_SECONDS = 0.2  # A call this short cannot fill the memory, and is spared the look.


class WorkerDied(Exception):
    def __init__(self, cause: Cause, step: str, rule: str) -> None:
        super().__init__(cause, step, rule)
        self.cause = cause
        self.step = step
        self.rule = rule


class _Watch:
    """Kills the process when its step is overdue or it grows too large."""

    def __init__(self, process: "subprocess.Popen[bytes]", status: Status) -> None:
        self.process = process
        self.status = status
        self.cause: Cause = "crash"
        self.memory_mb = 0
        self.since: float | None = None
        self.over = threading.Event()
        self.thread = threading.Thread(target=self._watch, daemon=True)
        self.thread.start()

    def _watch(self) -> None:
        while not self.over.wait(_POLL_SECONDS):
            since = self.since
            if since is None or monotonic() - since < _QUICK_SECONDS:
                continue
            if self.status.overdue or self._megabytes() > self.memory_mb:
                self.cause = "time" if self.status.overdue else "memory"
                self.process.kill()
                return

    def _megabytes(self) -> float:
        import psutil

        try:
            process = psutil.Process(self.status.process or self.process.pid)
            return float(process.memory_info().rss) / 2**20
        except psutil.Error:
            return 0


class Worker:
    def __init__(self) -> None:
        # -P keeps the working folder, which may hold strangers' files, off the import path.
        command = [sys.executable, "-P", "-c", "import expert.process.child as c; c.serve()"]
        if getattr(sys, "frozen", False):  # Our hook for PyInstaller answers to this.
            command = [sys.executable, "--expert-worker"]
        with new_page() as (handle, descriptors):
            self._status = Status(handle)
            self._process = subprocess.Popen(
                [*command, handle, str(os.getpid())],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                start_new_session=True,
                pass_fds=descriptors,
            )
        self._watch = _Watch(self._process, self._status)
        self._finalizer = weakref.finalize(self, _stop, self._watch, os.getpid())

    @property
    def alive(self) -> bool:
        return self._finalizer.alive

    def close(self) -> None:
        self._finalizer()

    def interrupt(self) -> None:
        """From any thread: make the call in progress raise `WorkerDied`."""
        self._process.kill()

    def call(
        self,
        function: Callable[..., Result],
        *arguments: object,
        memory_mb: int,
        callbacks: Mapping[str, Callable[..., object]] = {},
    ) -> Result:
        """Run `function` in the process. It sets its own deadlines, on `child.status`."""
        watch = self._watch
        self._status.begin("", float("inf"))
        watch.memory_mb, watch.since = memory_mb, monotonic()
        try:
            kind, payload = self._converse((function, arguments), callbacks)
        except (EOFError, OSError, pickle.UnpicklingError):
            died = WorkerDied(watch.cause, self._status.step, self._status.rule)
            self.close()
            raise died from None
        except BaseException:
            self.close()
            raise
        watch.since = None
        if kind == "raise":
            raise payload
        return payload  # type: ignore[no-any-return]

    def _converse(
        self, request: object, callbacks: Mapping[str, Callable[..., object]]
    ) -> tuple[str, Any]:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        send(requests, "call", request)
        while True:
            kind, payload = pickle.load(replies)
            if kind not in ("ask", "tell"):
                return kind, payload
            result = callbacks[payload[0]](*payload[1])
            if kind == "ask":
                send(requests, "return", result)


def _stop(watch: _Watch, owner: int) -> None:
    if os.getpid() != owner:  # A forked copy must leave the original's worker alone.
        return
    watch.over.set()
    watch.process.kill()
    for pipe in filter(None, (watch.process.stdin, watch.process.stdout)):
        with contextlib.suppress(OSError):
            pipe.close()
    watch.process.wait()
