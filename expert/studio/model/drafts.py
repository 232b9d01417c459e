"""Unsaved edits, kept on disk so that they outlive the page and the command."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from time import time
from typing import NamedTuple

from platformdirs import user_state_path

from expert.support.reading.files import failing_as
from expert.support.saving.writing import rewrite


class Draft(NamedTuple):
    id: str
    path: Path
    base: str  # The file's text when the edit began.
    text: str
    time: float


class Drafts:
    """The drafts of one opened folder. Each has a file, so two tabs never write to the same one."""

    def __init__(self, opened: Path) -> None:
        name = hashlib.sha256(os.fsencode(opened)).hexdigest()[:16]
        self.folder = user_state_path("expert", appauthor=False) / "drafts" / name
        self.in_use: set[str] = set()  # The ids of the documents in connected tabs.

    def keep(self, id: str, path: Path, base: str, text: str) -> None:
        with failing_as(self.folder, "written"):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        content = {"path": str(path), "base": base, "text": text, "time": time()}
        rewrite(self.folder / f"{id}.json", json.dumps(content))

    def drop(self, id: str) -> None:
        with suppress(OSError):
            (self.folder / f"{id}.json").unlink()

    def left_behind(self) -> list[Draft]:
        """The drafts that no connected tab has open, newest first."""
        return sorted(self._read(), key=lambda draft: -draft.time)

    def _read(self) -> Iterator[Draft]:
        for file in self.folder.glob("*.json"):
            if file.stem not in self.in_use:
                with suppress(OSError, ValueError, LookupError, TypeError):
                    kept = json.loads(file.read_bytes())
                    path = Path(kept["path"])
                    yield Draft(file.stem, path, kept["base"], kept["text"], kept["time"])
