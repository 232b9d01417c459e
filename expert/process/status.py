"""A page of shared memory on which a worker tells its supervisor what it is doing.

Writing to it costs no system call, and it can still be read after the worker has crashed.
"""

import math
import mmap
import os
import struct
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from time import monotonic

from expert.support.errors import FileError

# The engine stops itself where it can, with a better message. This is for where it cannot.
GRACE_SECONDS = 1.0
_SIZE = 1 << 16
_DEADLINE, _PROCESS, _RULE, _STEP = 0, 8, 16, 4096


@contextmanager
def new_page() -> Iterator[tuple[str, list[int]]]:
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
    def __init__(self, handle: str) -> None:
        """Map the page that `new_page` made, in either process."""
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
