"""Append decisions to a JSON Lines file that is complete in itself."""

import mmap
import os
import weakref
from contextlib import ExitStack, suppress
from hashlib import blake2b
from pathlib import Path
from time import time

from expert.bridge.codec import to_json
from expert.bridge.embedding.interface import Interface
from expert.bridge.embedding.kept import KeptObjects
from expert.bridge.turn import Setup, Turn
from expert.support.errors import FileError
from expert.support.reading.files import failing_as
from expert.support.saving.writing import appending
from expert.support.text import printable

LOG_VERSION = 2  # It adds sessions and programs. Other lines keep version 1, for older readers.


class LogWriter:
    """Each line is one write, so several processes can share a log."""

    def __init__(self, path: Path) -> None:
        self.process = os.getpid()
        self._path = path
        self._setup: Setup | None = None
        self._stream = ""
        start, end = _ends_of(path)
        if start and not (b'"rules":' in start and start.startswith(b'{"version":')):
            raise FileError("this is not a decision log, and is left as it is", file=str(path))
        files = ExitStack()
        self._write = files.enter_context(appending(path))
        self.close = weakref.finalize(self, files.close)
        if end not in (b"", b"\n"):  # A crash cut the last line short.
            self._write(b"\n")

    def add(
        self,
        setup: Setup,
        interface: Interface,
        turn: Turn,
        kept: KeptObjects | None,
        outcome: dict[str, object],
    ) -> None:
        if setup is not self._setup:
            self._rules, self._setup = self._add_rules(setup, interface), setup
        version = LOG_VERSION if turn.session else _version_for(setup, interface)
        line = {"version": version, "rules": self._rules, "time": round(time(), 3), **outcome}
        if turn.session:
            line["session"] = turn.session
        given = {"facts": turn.facts, "memory": turn.memory, "calls": turn.calls, "seed": turn.seed}
        line |= {name: value for name, value in given.items() if value}
        if type(turn.seed) is not int:
            line["seed"] = str(turn.seed)  # A seed is used as it prints.
        if turn.offered is not None:
            line["moves"] = turn.offered
        if turn.later is not None:
            line["after"] = [(each.move, each.facts, each.replaces) for each in turn.later]
        if turn.units is not None:
            line["each"] = True
        changes = kept.changes if kept else None
        if turn.kept and (changes is None or not self._stream):
            self._stream, changes = os.urandom(6).hex(), list(turn.kept.facts.items())
        if self._stream and changes is not None:
            line["stream"], line["kept"] = self._stream, changes
        self._write(to_json(line) + b"\n")
        if kept:
            kept.changes = [] if changes is not None else None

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
            self._write(to_json({"version": version, "rules": name, **record}) + b"\n")
        return name


def _version_for(setup: Setup, interface: Interface) -> int:
    return LOG_VERSION if interface.is_program or setup.program.loaded else 1


def _ends_of(path: Path) -> tuple[bytes, bytes]:
    if not path.is_file() or not path.stat().st_size:
        return b"", b""
    with failing_as(path, "read"), path.open("rb") as file:
        start = file.read(100)
        file.seek(-1, os.SEEK_END)
        return start, file.read(1)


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
