"""Detect changes to the files that something was loaded from."""

from collections.abc import Callable, Collection
from contextvars import ContextVar
from pathlib import Path
from typing import Generic, Self, TypeVar

Loaded = TypeVar("Loaded")
_open: ContextVar[tuple["FileWatch", ...]] = ContextVar("watches", default=())


class FileWatch:
    """Remembers the size and time of every file that expert reads inside its `with` block."""

    def __init__(self) -> None:
        self._stamps: dict[Path, object] = {}

    def __enter__(self) -> Self:
        _open.set((*_open.get(), self))
        return self

    def __exit__(self, *raised: object) -> None:
        _open.set(_open.get()[:-1])

    def changed(self, but: Collection[Path] = ()) -> bool:
        return any(_stamp(path) != stamp for path, stamp in self._stamps.items() if path not in but)


class Reloadable(Generic[Loaded]):
    """Something that follows its files, and stays as it was when an edit fails."""

    def __init__(self, load: Callable[[], Loaded]) -> None:
        self._load = load
        with FileWatch() as self._watch:
            self.current = load()

    def is_stale(self) -> bool:
        """An edit that failed does not count until the files change again."""
        return self._watch.changed()

    def reload(self, try_out: Callable[[Loaded], object] = lambda loaded: None) -> Loaded:
        """Return what was replaced. If loading or `try_out` raises, nothing is."""
        with FileWatch() as self._watch:
            edited = self._load()
        try_out(edited)
        replaced = self.current
        self.current = edited
        return replaced


def note_read(path: Path) -> None:
    for watch in _open.get():
        watch._stamps.setdefault(path.absolute(), _stamp(path))


def note_missing(path: Path) -> None:
    """A file was looked for here in vain, so a new one would be used in place of another."""
    if _open.get() and _stamp(path) is None:
        note_read(path)


def files_read() -> list[Path]:
    """Return the files that have been read inside the watches that are open."""
    return [path for watch in _open.get() for path, stamp in watch._stamps.items() if stamp]


def _stamp(path: Path) -> object:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino
