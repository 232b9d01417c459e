"""Unsaved edits, kept on disk so that they outlive the page and the command."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from time import time
from typing import NamedTuple

import psutil
from platformdirs import user_state_path

from expert.support.files import failing_as
from expert.support.writing import rewrite

DRAFT_VERSION = 1


class Draft(NamedTuple):
    file: Path  # Where the draft is kept.
    path: Path
    base: str  # The file's text when the edit began.
    text: str
    time: float
    is_borrowed: bool  # Another studio that is still running wrote it.

    @property
    def id(self) -> str:
        return self.file.stem


class Drafts:
    """The drafts of one opened folder. Each has a file, so two tabs never write to the same one."""

    def __init__(self, opened: Path) -> None:
        name = hashlib.sha256(os.fsencode(opened)).hexdigest()[:16]
        self.folder = user_state_path("expert", appauthor=False) / "drafts" / name
        self.in_use: set[str] = set()  # The ids of the documents in connected tabs.
        self._opened = opened

    def keep(self, id: str, path: Path, base: str, text: str) -> None:
        with failing_as(self.folder, "written"):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        content = {"path": str(path), "base": base, "text": text, "time": time()}
        content |= {"version": DRAFT_VERSION, "process": _identity(os.getpid())}
        rewrite(self._file(id), json.dumps(content))

    def has(self, id: str) -> bool:
        return self._file(id).exists()

    def drop(self, id: str) -> None:
        with suppress(OSError):
            self._file(id).unlink()

    def take_over(self, draft: Draft) -> None:
        """Its text has a new draft now. One that another studio still has open stays."""
        with suppress(OSError):
            if not draft.is_borrowed:
                draft.file.unlink()

    def left_behind(self) -> list[Draft]:
        """The drafts that no connected tab has open, newest first."""
        return sorted(self._read(), key=lambda draft: -draft.time)

    def _file(self, id: str) -> Path:
        return self.folder / f"{id}.json"

    def _read(self) -> Iterator[Draft]:
        """A file may have been edited while a folder above or below it was open."""
        for file in self.folder.parent.glob("*/*.json"):
            if file.stem not in self.in_use:
                with suppress(OSError, ValueError, LookupError, TypeError):
                    kept = json.loads(file.read_bytes())
                    path = Path(kept["path"])
                    writer = kept.get("process")
                    if file.parent == self.folder or path.is_relative_to(self._opened):
                        runs = (
                            bool(writer)
                            and os.getpid() != writer[0]
                            and writer == _identity(writer[0])
                        )
                        yield Draft(file, path, kept["base"], kept["text"], kept["time"], runs)


def _identity(process: int) -> list[float] | None:
    """A process's number is used again, so its start belongs to it too."""
    try:
        return [process, psutil.Process(process).create_time()]
    except psutil.Error:
        return None
