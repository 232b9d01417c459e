"""The opened folder, and the unsaved text of each file. It outlives any one page."""

from dataclasses import dataclass
from pathlib import Path

from expert.support.errors import FileError
from expert.support.files import is_rule_file, is_shipped, read_text
from expert.support.limits import Limits
from expert.support.writing import rewrite, write_new


class ChangedOnDisk(FileError):
    pass


@dataclass
class Document:
    path: Path
    saved: str  # as the file was when last read or written
    text: str

    @property
    def edited(self) -> bool:
        return self.text != self.saved


class Workspace:
    def __init__(self, folder: Path, limits: Limits) -> None:
        self.folder = folder.resolve()
        self.limits = limits
        self._documents: dict[Path, Document] = {}

    def rule_files(self) -> list[Path]:
        return [path for path in self._nearby() if is_rule_file(path)]

    def game_files(self) -> list[Path]:
        return [path for path in self._nearby() if path.name == "game.yaml"]

    def owns(self, path: Path) -> bool:
        """Whether it may be written. A link that leads out of the folder may not."""
        return path.resolve().is_relative_to(self.folder) and not is_shipped(path)

    def open(self, path: Path, afresh: bool = False) -> Document:
        """A file with unsaved edits keeps them."""
        known = self._documents.get(path)
        if afresh or not (known and known.edited):
            text = read_text(path, self.limits)
            self._documents[path] = Document(path, text, text)
        return self._documents[path]

    def save(self, document: Document, overwrite: bool = False) -> Document:
        """Returns the document to go on with, which for a shipped file is a new copy."""
        path, text = document.path, document.text
        if not self.owns(path):
            names = (f"my-{path.stem}{f'-{n}' * (n > 1)}.clp" for n in range(1, 1000))
            copy = next(self.folder / name for name in names if not (self.folder / name).exists())
            write_new({copy: text})
            document.text = document.saved
            return self.open(copy)
        if (
            not overwrite
            and path.exists()
            and read_text(path, self.limits) not in (document.saved, text)
        ):
            raise ChangedOnDisk("it has changed on disk since it was opened", file=path.name)
        rewrite(path, text)
        document.saved = text
        return document

    def _nearby(self) -> list[Path]:
        found = sorted([*self.folder.glob("*"), *self.folder.glob("[!.]*/*")])
        return [path for path in found if path.is_file() and self.owns(path)]
