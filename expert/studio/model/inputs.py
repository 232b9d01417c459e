"""The files that something was computed from, and those that were looked for in vain."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from expert.language.options import DISK, LoadOptions, Workspace
from expert.language.syntax.tree import Source
from expert.support.errors import FileError
from expert.support.file_changes import FileWatch
from expert.support.files import is_shipped
from expert.support.limits import DEFAULT_LIMITS, Limits


class Inputs(Workspace):
    """Stands between a loader and the workspace, and keeps each answer that it passes on.

    Rule files are compared by their text, so a save changes nothing and an undo brings a result
    back. Any other file, such as an agent file or a game's templates, is watched on disk.
    """

    def __init__(self) -> None:
        super().__init__()
        self._workspace = DISK
        self._found: dict[Path, bool] = {}
        self._texts: dict[Path, str | None] = {}  # None if it could not be read.
        self._libraries: set[Path] = set()  # Shipped ones never change, and are most of the files.
        self._unsaved: list[Path] = []
        self._watch = FileWatch()

    @contextmanager
    def recording(self, options: LoadOptions) -> Iterator[LoadOptions]:
        """Give the options with which to load."""
        self._workspace = options.workspace
        with self._watch:
            yield options._replace(workspace=self)

    def are_current(self, options: LoadOptions) -> bool:
        """Whether loading again with these options would find and read the same."""
        return (
            all(options.workspace.has(path) == found for path, found in self._found.items())
            and all(text_of(path, options) == text for path, text in self._texts.items())
            and not self._watch.changed(but=self._found.keys() | self._texts.keys())
        )

    def unsaved(self, limits: Limits) -> list[Path]:
        """The files for which an edit was read, if that is still not saved."""
        saved = LoadOptions(limits)
        return [path for path in self._unsaved if text_of(path, saved) != self._texts[path]]

    def with_buffers(self, buffers: Mapping[Path, str]) -> Workspace:
        return self._workspace.with_buffers(buffers)

    def has(self, path: Path) -> bool:
        found = self._workspace.has(path)
        if is_shipped(path):
            self._libraries.add(path.absolute())
        else:
            self._found.setdefault(path.absolute(), found)
        return found

    def read(self, path: Path, limits: Limits = DEFAULT_LIMITS) -> Source:
        key = path.absolute()
        if key in self._libraries or key in self._texts:
            return self._workspace.read(path, limits)
        self._texts[key] = None
        source = self._workspace.read(path, limits)
        self._texts[key] = source.text
        if self._workspace is not DISK and text_of(path, LoadOptions(limits)) != source.text:
            self._unsaved.append(key)
        return source


def text_of(path: Path, options: LoadOptions) -> str | None:
    try:
        return options.read(path).text
    except FileError:
        return None
