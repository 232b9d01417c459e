"""Parse the words that name a game: a name, a file, or a class in a Python file."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from expert.support.files import KNOWLEDGE, exists, is_yaml


class GameSpec(NamedTuple):
    """`name` is a shipped game, a plugin or a class. A game file has none."""

    name: str
    path: Path | None = None
    argument: str = ""

    @classmethod
    def parse(cls, words: str, folder: Path = Path()) -> "GameSpec":
        """A path starts from `folder`."""
        if words.lower() in shipped_games():
            return cls(words.lower())
        if is_yaml(words) or exists(folder / words / "game.yaml"):
            return cls("", folder / words)
        if python := re.fullmatch(r"(.*\.py)(?::([^:]*):?(.*))?", words, re.DOTALL):
            return cls(python[2] or "", folder / python[1], python[3] or "")
        name, _, argument = words.partition(":")
        return cls(name, None, argument)

    @property
    def is_python(self) -> bool:
        return self.path is not None and self.path.suffix == ".py"

    def written(self, write_path: Callable[[Path], str] = str) -> str:
        parts = (write_path(self.path) if self.path else "", self.name, self.argument)
        return ":".join(filter(None, parts))


def shipped_games() -> list[str]:
    return sorted(path.parent.name for path in KNOWLEDGE.glob("*/game.yaml"))
