"""Append decisions to a JSON Lines file that is complete in itself."""

import mmap
import os
import weakref
from contextlib import ExitStack, suppress
from hashlib import blake2b
from pathlib import Path
from stat import S_ISREG
from time import time

from expert.bridge.codec import to_json
from expert.bridge.embedding.interface import Interface
from expert.bridge.embedding.kept_objects import KeptObjects
from expert.bridge.turn import Setup, Turn
from expert.support.errors import FileError
from expert.support.files import failing_as
from expert.support.text import printable
from expert.support.writing import open_log, write_whole

LOG_VERSION = 2  # It adds sessions and programs. Other lines keep version 1, for older readers.


class LogWriter:
    """Each line is one write, so several processes can share a log.

    If the file is emptied or moved away, the writer starts again, so each part is complete.
    """

    def __init__(self, path: Path) -> None:
        self.process = os.getpid()
        self._path = path
        self._setup: Setup | None = None  # The version of the rules that was last written.
        self._stream: str = ""
        self._files = ExitStack()
        self.close = weakref.finalize(self, self._files.close)
        self._start()

    def add(
        self,
        setup: Setup,
        interface: Interface,
        turn: Turn,
        kept: KeptObjects | None,
        outcome: dict[str, object],
    ) -> None:
        self._follow_the_file()
        if setup is not self._setup:
            self._rules, self._setup = self._add_rules(setup, interface), setup
        version = LOG_VERSION if turn.session else _version_for(setup, interface)
        line = {"version": version, "rules": self._rules, "time": round(time(), 3), **outcome}
        line |= _input_of(turn)
        if turn.session:
            line["session"] = turn.session
            if turn.earlier and turn.session not in self._sessions:
                line["earlier"] = list(map(_input_of, turn.earlier))
            self._sessions.add(turn.session)
        changes = kept.changes if kept else None
        if turn.kept and (changes is None or not self._stream):
            self._stream, changes = os.urandom(6).hex(), list(turn.kept.facts.items())
        if self._stream and changes is not None:
            line["stream"], line["kept"] = self._stream, changes
        self._add_line(line)
        if kept:
            kept.changes = [] if changes is not None else None

    def _start(self) -> None:
        """Open the file, and assume nothing of what it holds."""
        self._files.close()
        start = _bytes_at(self._path, 0, 100)
        if start and not (b'"rules":' in start and start.startswith(b'{"version":')):
            raise FileError(
                "this is not a decision log, and is left as it is", file=str(self._path)
            )
        self._file = self._files.enter_context(open_log(self._path))
        self._opened = os.fstat(self._file.fileno())
        self._setup, self._stream, self._sessions = None, "", set[str]()
        self._end = 0  # Where our last line ended.
        self._mark = 0, b""  # Where our first decision stands, and its first bytes.

    def _follow_the_file(self) -> None:
        if not S_ISREG(self._opened.st_mode):
            return
        try:
            now = os.stat(self._path)
        except OSError:
            now = None
        if not now or not os.path.samestat(now, self._opened):
            self._start()
        elif now.st_size == self._end:
            return
        elif _bytes_at(self._path, self._mark[0], len(self._mark[1])) != self._mark[1]:
            self._start()
        size = os.fstat(self._file.fileno()).st_size
        if size and _bytes_at(self._path, size - 1, 1) != b"\n":  # A crash cut the line short.
            write_whole(self._path, self._file, b"\n")

    def _add_line(self, line: dict[str, object]) -> None:
        write_whole(self._path, self._file, data := to_json(line) + b"\n")
        if S_ISREG(self._opened.st_mode):
            start = self._file.tell() - len(data)
            # If the file was emptied just before this write, the next look must notice.
            self._end = start + len(data) if start >= self._end else -1
            if "time" in line and not self._mark[1]:
                self._mark = start, data[:100]

    def _add_rules(self, setup: Setup, interface: Interface) -> str:
        program = setup.program
        ours = program.host.sources if program.host else ()
        files = [
            {"name": printable(each.name), "text": each.text, "own": each in program.own}
            | ({"path": printable(str(each.path))} if each.path and each in program.own else {})
            for each in program.sources[1:]
            if each not in ours and each not in program.loaded.values()
        ]
        files += (
            {"name": printable(each.name), "text": each.text, "own": False, "loaded_as": name}
            for name, each in program.loaded.items()
        )
        record = {"interface": interface, "files": files, "calls": setup.calls}
        name = blake2b(to_json(record), digest_size=8).hexdigest()
        if not _holds(self._path, f'"rules":"{name}","interface"'.encode()):
            version = _version_for(setup, interface)
            self._add_line({"version": version, "rules": name, **record})
        return name


def _version_for(setup: Setup, interface: Interface) -> int:
    return LOG_VERSION if interface.is_program or setup.program.loaded else 1


def _input_of(turn: Turn) -> dict[str, object]:
    given = {"facts": turn.facts, "memory": turn.memory, "calls": turn.calls, "seed": turn.seed}
    line: dict[str, object] = {name: value for name, value in given.items() if value}
    if type(turn.seed) is not int:
        line["seed"] = str(turn.seed)  # A seed is used as it prints.
    if turn.offered is not None:
        line["moves"] = turn.offered
    if turn.later is not None:
        line["after"] = [(each.move, each.facts, each.replaces) for each in turn.later]
    if turn.units is not None:
        line["each"] = True
    if turn.is_partial:
        line |= {"facts": (), "partial": True}
    return line


def _bytes_at(path: Path, offset: int, count: int) -> bytes:
    if not path.is_file():
        return b""
    with failing_as(path, "read"), path.open("rb") as file:
        file.seek(offset)
        return file.read(count)


def _holds(path: Path, start: bytes) -> bool:
    """Whether a whole line has this text. A pipe or an empty file cannot be searched."""
    with suppress(OSError, ValueError):
        if path.is_file():
            with (
                path.open("rb") as file,
                mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
            ):
                at = data.rfind(start)
                return at >= 0 and data[at : data.find(b"\n", at)].endswith(b"]}")
    return False
