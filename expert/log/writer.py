"""Append decisions to a JSON Lines file that is complete in itself."""

import os
import weakref
from contextlib import ExitStack, suppress
from hashlib import blake2b
from io import FileIO
from pathlib import Path
from stat import S_ISREG
from time import time
from typing import Any

import msgspec

from expert.engine.persistent_objects import PersistentObjects
from expert.engine.turn import EngineConfig, Turn
from expert.log.format import LOG_VERSION, LoggedFile, LogLine, StoredTurn, to_json
from expert.support.errors import FileError
from expert.support.files import failing_as
from expert.support.text import printable
from expert.support.writing import open_to_append, take_back, write_whole

# Rules that stand this near the end of a log are not written again by a new writer.
_RECENT_BYTES = 2**20


class LogWriter:
    """Each decision is one write, so several processes can share a log.

    A decision relies on earlier lines for its rules, its kept facts and its session. If the file
    is emptied or moved away, or a write fails, the next decision brings all of those again.
    """

    def __init__(self, path: Path) -> None:
        self.process = os.getpid()
        self._path = path
        self._files = ExitStack()
        self.close = weakref.finalize(self, self._files.close)
        self._open()

    def add(
        self,
        config: EngineConfig,
        turn: Turn,
        kept: PersistentObjects | None,
        outcome: dict[str, Any],
    ) -> None:
        try:
            with failing_as(self._path, "written"):
                while True:
                    size = self._follow_the_file()
                    rules = self._missing_rules(config, size)
                    decision = self._decision_line(turn, kept, outcome)
                    if self._append(rules, decision, size):
                        return
                    self._forget_the_content()
        except BaseException:
            self._forget_the_content()
            if kept:
                kept.changes = None
            raise

    def _open(self) -> None:
        """If this fails, the file that was open stays so, and the next decision tries again."""
        self._require_a_log()
        file = open_to_append(self._path)
        self._files.close()
        self._file: FileIO = self._files.enter_context(file)
        self._opened = os.fstat(file.fileno())
        self._forget_the_content()

    def _require_a_log(self) -> None:
        start = _bytes_at(self._path, 0, 100)
        if start and not (b'"rules":' in start and start.startswith(b'{"version":')):
            raise FileError(
                "this is not a decision log, and is left as it is", file=str(self._path)
            )

    def _forget_the_content(self) -> None:
        self._config: EngineConfig | None = None  # That of the last decision.
        self._rules = ""  # Its name in the log.
        self._logged_rules: set[str] = set()
        self._stream = ""
        self._sessions: set[str] = set()
        self._end = -1  # Where our last line ended.
        self._mark = 0, b""  # Where our first decision stands, and its line.

    def _has_our_lines(self) -> bool:
        offset, line = self._mark
        return bool(line) and _bytes_at(self._path, offset, len(line)) == line

    def _follow_the_file(self) -> int:
        """Notice whether the log was moved or emptied, and return its size. A pipe has none."""
        if not S_ISREG(self._opened.st_mode):
            return 0
        try:
            now = os.stat(self._path)
        except OSError:
            now = None
        if not now or not os.path.samestat(now, self._opened):
            self._open()
            return self._opened.st_size
        if now.st_size != self._end and not self._has_our_lines():
            self._forget_the_content()
            self._require_a_log()
        return now.st_size

    def _missing_rules(self, config: EngineConfig, size: int) -> bytes:
        """Return the line that defines these rules, or nothing if the log has it."""
        if config is self._config:
            return b""
        self._config = config
        self._rules, line = _rules_line(config)
        if self._rules in self._logged_rules:
            return b""
        self._logged_rules.add(self._rules)
        recent = min(size, _RECENT_BYTES + len(line))
        return b"" if line in _bytes_at(self._path, size - recent, recent) else line

    def _decision_line(
        self,
        turn: Turn,
        kept: PersistentObjects | None,
        outcome: dict[str, Any],
    ) -> bytes:
        line = LogLine(LOG_VERSION, self._rules, time=round(time(), 3), **outcome)
        line.store(turn)
        if turn.session:
            line.session = turn.session
            if turn.session not in self._sessions:
                line.earlier = [StoredTurn().store(each) for each in turn.earlier]
            self._sessions.add(turn.session)
        changes = kept.changes if kept else None
        if turn.kept and (changes is None or not self._stream):
            self._stream = os.urandom(6).hex()
            changes = list(turn.kept.facts.items())
        if self._stream and changes is not None:
            line.stream = self._stream
            line.kept = changes
        if kept:
            kept.changes = [] if changes is not None else None
        return to_json(line) + b"\n"

    def _append(self, rules: bytes, decision: bytes, size: int) -> bool:
        """Return False, and take the lines back, if the log was emptied since it had this size."""
        data = rules + decision
        if size and size != self._end and _bytes_at(self._path, size - 1, 1) != b"\n":
            data = b"\n" + data  # A crash cut the last line short.
        write_whole(self._path, self._file, data)
        if not S_ISREG(self._opened.st_mode):
            return True
        self._end = self._file.tell()
        start = self._end - len(data)
        is_first = not self._mark[1]
        # Other writers may have filled an emptied log beyond its old size.
        if start < size or (start > size and not is_first and not self._has_our_lines()):
            take_back(self._file, len(data))
            return False
        if is_first:
            self._mark = self._end - len(decision), decision
        return True


def _rules_line(config: EngineConfig) -> tuple[str, bytes]:
    """Return the name of this version of the rules, and the line that defines it."""
    program = config.program
    files = [
        LoggedFile(
            printable(each.name),
            each.text,
            own=each in program.user_sources,
            path=printable(str(each.path)) if each.path and each in program.user_sources else "",
        )
        for each in program.sources[1:]
        if each not in program.host_sources and each not in program.loaded.values()
    ]
    files += (
        LoggedFile(printable(each.name), each.text, own=False, loaded_as=name)
        for name, each in program.loaded.items()
    )
    calls = list(config.loading_calls or ())
    line = LogLine(
        LOG_VERSION, "", interface=msgspec.to_builtins(program.host), files=files, calls=calls
    )
    line.rules = blake2b(to_json(line), digest_size=8).hexdigest()
    return line.rules, to_json(line) + b"\n"


def _bytes_at(path: Path, offset: int, count: int) -> bytes:
    """A pipe has nothing to read, nor has a log that was moved away a moment ago."""
    if not path.is_file():
        return b""
    with failing_as(path, "read"), suppress(FileNotFoundError), path.open("rb") as file:
        file.seek(offset)
        return file.read(count)
    return b""
