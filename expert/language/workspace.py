"""Where the text of a rule file comes from: an editor's buffer if it is open, else the disk."""

from collections.abc import Mapping
from pathlib import Path

from expert.language.syntax.tree import Source
from expert.support.limits import DEFAULT_LIMITS, Limits
from expert.support.reading.files import exists, read_text, shown


class Workspace:
    def __init__(self, buffers: Mapping[Path, str] = {}) -> None:
        self._buffers = {path.resolve(): text for path, text in buffers.items()}

    def with_buffers(self, buffers: Mapping[Path, str]) -> "Workspace":
        return Workspace({**self._buffers, **{p.resolve(): text for p, text in buffers.items()}})

    def has(self, path: Path) -> bool:
        return (exists(path) and path.is_file()) or self._buffer(path) is not None

    def read(self, path: Path, limits: Limits = DEFAULT_LIMITS) -> Source:
        text = self._buffer(path)
        return Source(
            shown(path), read_text(path, limits) if text is None else text, path.absolute()
        )

    def _buffer(self, path: Path) -> str | None:
        return self._buffers.get(path.resolve()) if self._buffers else None


DISK = Workspace()
