"""A page of shared memory on which a worker tells its supervisor what it is doing.

Writing to it costs no system call, and it can still be read after the worker has crashed.
"""

import math
import mmap
import struct
from time import monotonic

SIZE = 1 << 16
_DEADLINE, _PROCESS, _RULE, _STEP = 0, 8, 16, 4096


class Status:
    def __init__(self, descriptor: int) -> None:
        self._page = mmap.mmap(descriptor, SIZE)
        self._deadline = math.inf

    def close(self) -> None:
        self._page.close()

    def begin(self, step: str, seconds: float) -> None:
        """Start a step that must end within `seconds`."""
        self._deadline = monotonic() + seconds
        struct.pack_into("d", self._page, _DEADLINE, self._deadline)
        self._write(_STEP, SIZE, step)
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
        data = text.encode()[: end - start - 1] + b"\0"
        self._page[start : start + len(data)] = data

    def _read(self, start: int) -> str:
        return self._page[start : self._page.find(b"\0", start)].decode(errors="replace")
