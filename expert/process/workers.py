"""Supervised processes, for work that may hang, crash or eat all memory.

A worker is a plain subprocess on every system: nothing is forked, and `__main__` is not imported
again. It starts by importing this module, so what only its supervisor needs is imported late.

It takes pickled calls on a pipe, and writes its deadline and the firing rule to a page of shared
memory, which the parent can read after killing it.
"""

import math
import mmap
import os
import pickle
import signal
import struct
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from importlib import import_module
from time import monotonic, sleep, time
from typing import IO, TYPE_CHECKING, Any, Literal, Self, TypeVar

from expert.support.errors import FileError

if TYPE_CHECKING:
    from subprocess import Popen

Result = TypeVar("Result")
Cause = Literal["time", "memory", "crash"]

# The engine stops itself where it can, with a better message. This is for where it cannot.
GRACE_SECONDS = 1.0
_POLL_SECONDS = 0.02
_QUICK_SECONDS = 0.2  # A call this short cannot fill the memory, and is spared the look.
_SHARED = "expert-shared"  # The callback that gives a large object's pickle.
# The size of the status page, and where its fields begin.
_SIZE = 1 << 16
_DEADLINE = 0
_PROCESS = 8
_RULE = 16
_STEP = 4096


class WorkerDied(Exception):
    """`step` is what the worker last said it was doing, and `rule` the rule that fired last."""

    item: Any = None  # In a batch job, the item that it was working on.

    def __init__(self, cause: Cause, step: str, rule: str) -> None:
        super().__init__(cause, step, rule)
        self.cause = cause
        self.step = step
        self.rule = rule

    def __str__(self) -> str:
        ending = {"time": "hung", "memory": "ran out of memory", "crash": "crashed"}[self.cause]
        rule = f" after the rule {self.rule} fired" if self.rule else ""
        return f"a worker {ending}{rule}"


class Interrupted(Exception):
    """The pool was interrupted, or the deadline passed, before the call had ended."""


@contextmanager
def _new_page() -> Iterator[tuple[str, list[int]]]:
    """Yield a handle for `Status`, and the descriptors that a worker must inherit to use it.

    The page is in no folder, so nothing is left behind however the processes end.
    """
    if sys.platform == "win32":
        yield f"expert-{os.urandom(16).hex()}", []
    else:
        import fcntl

        with ExitStack() as stack:
            try:
                file = stack.enter_context(tempfile.TemporaryFile(buffering=0))
                # Touching a page that a full disk has no room for would be a crash.
                while missing := _SIZE - file.tell():
                    file.write(bytes(missing))
            except OSError as error:
                message = f"a worker's temporary file cannot be written: {error.strerror}"
                raise FileError(f"{message}; free some space, or set TMPDIR") from None
            # If standard input is closed, the file has its number, which the worker's pipe needs.
            descriptor = fcntl.fcntl(file, fcntl.F_DUPFD_CLOEXEC, 3)
            stack.callback(os.close, descriptor)
            yield str(descriptor), [descriptor]


class Status:
    """A page of shared memory on which a worker tells its supervisor what it is doing.

    Writing to it costs no system call, and it can still be read after the worker has crashed.
    """

    def __init__(self, handle: str) -> None:
        """Map the page that `_new_page` made, in either process."""
        if sys.platform == "win32":
            self._page = mmap.mmap(-1, _SIZE, tagname=handle)
        else:
            self._page = mmap.mmap(int(handle), _SIZE)
        self._deadline = math.inf

    def close(self) -> None:
        self._page.close()

    def begin(self, step: str, seconds: float) -> None:
        """Start a step that must end within `seconds`."""
        self._deadline = monotonic() + seconds
        struct.pack_into("d", self._page, _DEADLINE, self._deadline)
        self._write(_STEP, _SIZE, step)
        self._write(_RULE, _STEP, "")

    def allow_extra(self, seconds: float) -> None:
        """Let the step end this much later than `begin` said."""
        struct.pack_into("d", self._page, _DEADLINE, self._deadline + seconds)

    @property
    def overdue(self) -> bool:
        deadline: float = struct.unpack_from("d", self._page, _DEADLINE)[0]
        return 0 < deadline < monotonic()

    @property
    def step(self) -> str:
        return self._read(_STEP)

    @property
    def rule(self) -> str:
        """The rule that fired last in this step."""
        return self._read(_RULE)

    @rule.setter
    def rule(self, name: str) -> None:
        self._write(_RULE, _STEP, name)

    @property
    def process(self) -> int:
        """The worker's own id. On Windows, the process that was started is only a launcher."""
        return int(struct.unpack_from("q", self._page, _PROCESS)[0])

    @process.setter
    def process(self, number: int) -> None:
        struct.pack_into("q", self._page, _PROCESS, number)

    def _write(self, start: int, end: int, text: str) -> None:
        data = text.encode(errors="replace")[: end - start - 1] + b"\0"
        self._page[start : start + len(data)] = data

    def _read(self, start: int) -> str:
        return self._page[start : self._page.find(b"\0", start)].decode(errors="replace")


class _Watch:
    """Kills the process when its step is overdue or it grows too large."""

    def __init__(self, process: "Popen[bytes]", status: Status) -> None:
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
        import subprocess

        # -P keeps the working folder, which may hold strangers' files, off the import path.
        command = [sys.executable, "-P", "-c", "import expert.process.workers as w; w.serve()"]
        if getattr(sys, "frozen", False):  # Our hook for PyInstaller answers to this.
            command = [sys.executable, "--expert-worker"]
        with _new_page() as (handle, descriptors):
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
        """Run `function` in the process. It sets its own deadlines, on `status`."""
        watch = self._watch
        self._status.begin("", float("inf"))
        watch.memory_mb = memory_mb
        watch.since = monotonic()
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
        requests = self._process.stdin
        replies = self._process.stdout
        assert requests and replies
        _send(requests, "call", request)
        while True:
            kind, payload = pickle.load(replies)
            if kind not in ("ask", "tell"):
                return kind, payload
            name, arguments = payload
            result = callbacks[name](*arguments)
            if kind == "ask":
                _send(requests, "return", result)


def _stop(watch: _Watch, owner: int) -> None:
    if os.getpid() != owner:  # A forked copy must leave the original's worker alone.
        return
    watch.over.set()
    watch.process.kill()
    for pipe in filter(None, (watch.process.stdin, watch.process.stdout)):
        with suppress(OSError):
            pipe.close()
    watch.process.wait()


_spare: list[Worker] = []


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

        `shared` has large pickles by key. A worker loads one with `shared`, and keeps it.
        The deadline is as `time.time` counts, so that it means the same on every machine.
        """
        if time() >= deadline:
            raise Interrupted
        worker = self._take()
        is_late = threading.Event()

        def stop() -> None:
            is_late.set()
            worker.interrupt()

        timer = threading.Timer(deadline - time(), stop) if deadline < math.inf else None
        try:
            if timer:
                timer.start()
            callbacks = {**callbacks, _SHARED: shared.__getitem__}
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


# In the supervised process, which alone sets these three

status: Status | None = None
_requests: IO[bytes]
_replies: IO[bytes]


@contextmanager
def unsupervised() -> Iterator[None]:
    """Run a user's whole program as in its own process, where no rule base sets a deadline."""
    global status
    page = status
    status = None
    try:
        yield
    finally:
        status = page


def _send(stream: IO[bytes], kind: str, payload: object) -> None:
    stream.write(pickle.dumps((kind, payload), pickle.HIGHEST_PROTOCOL))
    stream.flush()


def tell(name: str, *arguments: object) -> None:
    """Call one of the supervisor's callbacks, without waiting for it."""
    _send(_replies, "tell", (name, arguments))


def ask(name: str, *arguments: object) -> Any:
    """Call one of the supervisor's callbacks, and return its result."""
    _send(_replies, "ask", (name, arguments))
    kind, payload = pickle.load(_requests)
    if kind == "raise":
        raise payload
    return payload


@lru_cache(maxsize=9)  # A game, and eight agents.
def shared(key: str) -> Any:
    """One of the large objects that came with the call. It crosses the pipe only once."""
    return pickle.loads(ask(_SHARED, key))


def serve() -> None:
    """Run the calls that arrive on standard input."""
    global status, _requests, _replies
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the supervisor's to handle.
    # Whatever the job reads or prints must not touch the two pipes.
    _requests = os.fdopen(os.dup(0), "rb")
    _replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    handle = sys.argv[1]
    supervisor = int(sys.argv[2])
    try:
        status = Status(handle)
        status.process = os.getpid()
        threading.Thread(target=_end_with, args=(supervisor,), daemon=True).start()
        import_module("expert.engine.local")  # while the supervisor is still reading the rules
        while True:
            _answer(*pickle.load(_requests)[1])
    except (EOFError, OSError):
        os._exit(0)


def _answer(function: Any, arguments: tuple[object, ...]) -> None:
    try:
        result = function(*arguments)
    except Exception as error:
        _send(_replies, "raise", error)
    else:
        _send(_replies, "return", result)


def _end_with(supervisor: int) -> None:
    """A supervisor that is killed outright cannot stop us, so watch for that."""
    parent = os.getppid()
    while True:
        sleep(0.5)
        import psutil

        if os.getppid() != parent or not psutil.pid_exists(supervisor):
            os._exit(1)
