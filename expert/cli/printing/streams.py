"""Keep a full disk or a closed pipe on standard output from ending in a traceback."""

import errno
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any

_CLOSED_PIPE = 141  # A shell gives this status to any program that a closed pipe ends.


class _Guarded:
    """A stream that hands its errors to `on_error`, whoever writes: we, rich or typer."""

    def __init__(self, stream: Any, on_error: Callable[[OSError], None]) -> None:
        self._stream = stream
        self._on_error = on_error

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    @property
    def buffer(self) -> "_Guarded":
        return _Guarded(self._stream.buffer, self._on_error)

    def write(self, data: Any) -> int:
        try:
            return int(self._stream.write(data))
        except OSError as error:
            self._fail(error)
            return len(data)

    def flush(self) -> None:
        try:
            self._stream.flush()
        except OSError as error:
            self._fail(error)

    def _fail(self, error: OSError) -> None:
        # Python flushes the stream again at exit, which must not fail.
        with suppress(OSError), open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), self._stream.fileno())
        self._on_error(error)


@contextmanager
def guarding_streams() -> Iterator[None]:
    """End the command if its output cannot be written. A lost warning does not end it."""
    with (
        open(os.devnull, "w", encoding="utf-8") as nowhere,  # for a stream that was never open
        redirect_stderr(_Guarded(sys.stderr or nowhere, lambda error: None)),
        redirect_stdout(_Guarded(sys.stdout or nowhere, _stop)),
    ):
        try:
            yield
        finally:
            sys.stdout.flush()


def _stop(error: OSError) -> None:
    # Windows reports a closed pipe as EINVAL.
    if error.errno == errno.EPIPE or (sys.platform == "win32" and error.errno == errno.EINVAL):
        sys.exit(_CLOSED_PIPE)
    print(f"error: standard output: cannot be written: {error.strerror}", file=sys.stderr)
    sys.exit(2)
