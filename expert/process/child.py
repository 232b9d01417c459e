"""The inside of a supervised process: runs the calls that arrive on its standard input."""

import os
import pickle
import signal
import sys
import threading
import time
from functools import lru_cache
from importlib import import_module
from typing import IO, Any

from expert.process.status import Status

SHARED = "expert-shared"
# These are set only in a supervised process.
status: Status | None = None
_requests: IO[bytes]
_replies: IO[bytes]


def send(stream: IO[bytes], kind: str, payload: object) -> None:
    stream.write(pickle.dumps((kind, payload), pickle.HIGHEST_PROTOCOL))
    stream.flush()


def tell(name: str, *arguments: object) -> None:
    """Call one of the supervisor's callbacks, without waiting for it."""
    send(_replies, "tell", (name, arguments))


def ask(name: str, *arguments: object) -> Any:
    """Call one of the supervisor's callbacks, and return its result."""
    send(_replies, "ask", (name, arguments))
    kind, payload = pickle.load(_requests)
    if kind == "raise":
        raise payload
    return payload


@lru_cache(maxsize=8)
def shared(key: str) -> Any:
    """One of the large objects that came with the call. It crosses the pipe only once."""
    return pickle.loads(ask(SHARED, key))


def serve() -> None:
    global status, _requests, _replies
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the supervisor's to handle.
    # Whatever the job reads or prints must not touch the two pipes.
    _requests, _replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    handle, supervisor = sys.argv[1], int(sys.argv[2])
    try:
        status = Status(handle)
        status.process = os.getpid()
        threading.Thread(target=_end_with, args=(supervisor,), daemon=True).start()
        import_module("expert.bridge.local")  # while the supervisor is still reading the rules
        while True:
            _answer(*pickle.load(_requests)[1])
    except (EOFError, OSError):
        os._exit(0)


def _answer(function: Any, arguments: tuple[object, ...]) -> None:
    try:
        result = function(*arguments)
    except Exception as error:
        send(_replies, "raise", error)
    else:
        send(_replies, "return", result)


def _end_with(supervisor: int) -> None:
    """A supervisor that is killed outright cannot stop us, so watch for that."""
    parent = os.getppid()
    while True:
        time.sleep(0.5)
        import psutil

        if os.getppid() != parent or not psutil.pid_exists(supervisor):
            os._exit(1)
