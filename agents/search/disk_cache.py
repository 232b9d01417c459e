"""Keep solved values on disk between runs. The file is only a cache, so no fault in it is fatal."""

import sqlite3
import threading
import weakref
import zlib
from contextlib import suppress
from pathlib import Path

from expert.support.files import cache_folder

FILE_NAME = "solved-1.sqlite"
_MAX_ROWS = 1_000_000  # About 200 MB. The oldest rows go first.
_WAIT_SECONDS = 0.5
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")


class SolvedValues:
    """Remembers whether the side to move gets a draw at least (`need` 0), or a win (`need` 1)."""

    def __init__(self, rules: str) -> None:
        self._rules = rules
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        folder = cache_folder()
        self._path = folder / FILE_NAME if folder else None

    def get(self, key: str, need: int) -> bool | None:
        question = f"{self._rules} {key} {need}"
        rows = self._execute("SELECT seal FROM solved WHERE question = ?", question)
        return next((gets for gets in (True, False) if (_seal(question, gets),) in rows), None)

    def put(self, key: str, need: int, gets: bool) -> None:
        question = f"{self._rules} {key} {need}"
        self._execute("REPLACE INTO solved VALUES (?, ?)", question, _seal(question, gets))

    def _execute(self, statement: str, *values: object) -> list[tuple[object, ...]]:
        if not self._path:
            return []
        with self._lock:
            try:
                self._connection = self._connection or self._connect(self._path)
                return self._connection.execute(statement, values).fetchall()
            except (sqlite3.Error, UnicodeError) as error:
                if self._connection:
                    self._connection.close()
                self._connection = None
                if getattr(error, "sqlite_errorname", "SQLITE_CORRUPT").startswith(_DAMAGED):
                    with suppress(OSError):
                        self._path.unlink()  # The next statement starts a new file.
                return []

    def _connect(self, path: Path) -> sqlite3.Connection:
        connection = sqlite3.connect(
            path, _WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        weakref.finalize(self, connection.close)
        self._connection = connection
        connection.execute("PRAGMA synchronous = OFF")
        connection.execute("CREATE TABLE IF NOT EXISTS solved (question TEXT PRIMARY KEY, seal)")
        connection.execute(
            "DELETE FROM solved WHERE rowid <= (SELECT max(rowid) FROM solved) - ?", [_MAX_ROWS]
        )
        return connection


def _seal(question: str, gets: bool) -> int:
    """An answer is stored as a checksum, so that a damaged row is no answer, not a wrong one."""
    return zlib.crc32(f"{question} {gets}".encode())
