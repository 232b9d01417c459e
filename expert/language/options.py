"""The options with which rule files are loaded, and the editor's buffers that stand in for them."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from expert.language.syntax.tree import Source
from expert.support.files import exists, read_text, shown
from expert.support.limits import DEFAULT_LIMITS, Limits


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


class LoadOptions(NamedTuple):
    limits: Limits = DEFAULT_LIMITS
    trust: bool = False  # Rules may reach files and the shell.
    isolated: bool = False  # Rules run in a supervised process.
    workspace: Workspace = DISK
    leave_out: tuple[str, ...] = ()  # Rules to drop, in addition to those of an agent file.
    part: int = -1  # Which of the parts of a batch file, between which it clears CLIPS.
    draws: bool = True  # Whether `margin` and `temperature` count. A fit is about the best move.
    reads_settings: bool = True  # In the rules of an older log, their lines are only comments.
    settings: tuple[tuple[str, float], ...] = ()  # They override `search`, `margin` and the like.

    def read(self, path: Path) -> Source:
        return self.workspace.read(path, self.limits)

    def with_buffers(self, buffers: Mapping[Path, str]) -> "LoadOptions":
        """The same options, with these texts in place of the files or their earlier buffers."""
        return self._replace(workspace=self.workspace.with_buffers(buffers))


DEFAULT_OPTIONS = LoadOptions()
