"""Parse the words that name a game: a name, a file, or a class in a Python file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from expert.support.files import KNOWLEDGE, exists, is_yaml
from expert.support.python_files import PythonName


class GameSpec(NamedTuple):
    """It has one of the three: the name of a shipped game or a plugin, a game file, or Python."""

    name: str = ""
    argument: str = ""
    file: Path | None = None
    python: PythonName | None = None

    @classmethod
    def parse(cls, words: str, folder: Path = Path()) -> "GameSpec":
        """A path starts from `folder`."""
        if words.lower() in shipped_games():
            return cls(words.lower())
        if is_yaml(words) or exists(folder / words / "game.yaml"):
            return cls(file=folder / words)
        name, _, argument = words.partition(":")
        python = PythonName.parse(words, folder)
        if python and (python.path or name not in (*shipped_games(), *game_plugins())):
            return cls(python=python)
        return cls(name, argument)

    @property
    def path(self) -> Path | None:
        return self.python.path if self.python else self.file

    def written(self, write_path: Callable[[Path], str] = str) -> str:
        place = write_path(self.path) if self.path else ""
        if self.python:
            parts = [place or self.python.place, self.python.name, self.python.argument]
        else:
            parts = [place, self.name, self.argument]
        return ":".join(filter(None, parts))


def game_plugins() -> dict[str, Any]:
    from importlib.metadata import entry_points

    return {point.name: point for point in entry_points(group="expert.games")}


def shipped_games() -> list[str]:
    return sorted(path.parent.name for path in KNOWLEDGE.glob("*/game.yaml"))
