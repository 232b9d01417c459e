"""The options with which rule files are loaded."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from expert.language.syntax.tree import Source
from expert.language.workspace import DISK, Workspace
from expert.support.limits import DEFAULT_LIMITS, Limits


class LoadOptions(NamedTuple):
    limits: Limits = DEFAULT_LIMITS
    trust: bool = False  # Rules may reach files and the shell.
    isolated: bool = False  # Rules run in a supervised process.
    workspace: Workspace = DISK
    leave_out: tuple[str, ...] = ()  # Rules to drop, in addition to those of an agent file.
    part: int = -1  # Which of the parts of a batch file, between which it clears CLIPS.

    def read(self, path: Path) -> Source:
        return self.workspace.read(path, self.limits)

    def with_buffers(self, buffers: Mapping[Path, str]) -> "LoadOptions":
        """The same options, with these texts in place of the files or their earlier buffers."""
        return self._replace(workspace=self.workspace.with_buffers(buffers))


DEFAULT_OPTIONS = LoadOptions()
