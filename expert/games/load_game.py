"""Load a game by its name, its `game.yaml`, its Python file or its entry point."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct

from expert.games.game import Game
from expert.games.kinarow import KInARow
from expert.games.python_games import from_python, instantiate_game, smoke_tested
from expert.games.quarto import Quarto
from expert.language.directives import Includes
from expert.language.syntax.tree import Source
from expert.support.errors import UsageError, wrong_type
from expert.support.files import KNOWLEDGE, exists, is_yaml
from expert.support.python_files import PythonName, PythonObject, is_importable
from expert.support.text import listed, printable, unknown
from expert.support.yamlfile import YamlFile

GAME_FILE_VERSION = 1
_Size = Annotated[int, Meta(ge=1, le=26)]


class GameSpec(NamedTuple):
    """It has one of the three: the name of a shipped game or a plugin, a game file, or Python."""

    name: str = ""
    argument: str = ""
    file: Path | None = None
    python: PythonName | None = None

    @classmethod
    def parse(cls, spec: str, folder: Path = Path()) -> "GameSpec":
        """A path starts from `folder`."""
        if spec.lower() in shipped_games():
            return cls(spec.lower())
        if is_yaml(spec) or exists(folder / spec / "game.yaml"):
            return cls(file=folder / spec)
        name, _, argument = spec.partition(":")
        python = PythonName.parse(spec, folder)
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


class _GameFile(Struct, forbid_unknown_fields=True):
    name: str = ""
    kind: Literal["k-in-a-row", "quarto"] = "k-in-a-row"
    rows: _Size | None = None
    columns: _Size | None = None
    k: Annotated[int, Meta(ge=2)] | None = None
    gravity: bool = False
    agent: str = ""
    libraries: list[str] = []


def load_game(game: "str | Path | Game[Any]") -> Game[Any]:
    if isinstance(game, Game):
        return game
    if not isinstance(game, str | PathLike):
        raise wrong_type("game", "a name, a path or an instance of expert.Game", game)
    name, argument, path, python = GameSpec.parse(str(game))
    if python and (python.path or is_importable(python)):
        found = PythonObject(python, "MyGame")
        return smoke_tested(from_python(found, python.name, python.argument))
    if path:
        return _from_yaml(path if is_yaml(str(path)) else path / "game.yaml")
    if name in shipped_games() and not argument:
        return _from_yaml(KNOWLEDGE / name / "game.yaml")
    plugins = game_plugins()
    if name in plugins:
        return smoke_tested(
            instantiate_game(plugins[name].load(), name, [argument] if argument else [])
        )
    choices = unknown("game", str(game), [*shipped_games(), *plugins])
    raise UsageError(f"{choices} You can also give a game.yaml, or mygame.py:MyGame.")


def _from_yaml(path: Path) -> Game[Any]:
    file = YamlFile(path, _GameFile, GAME_FILE_VERSION)
    config = file.content
    folder = path.absolute().parent
    game: Game[Any]
    if config.kind == "quarto":
        game = Quarto()
        similar = ["quarto"]
    else:
        if not (config.rows and config.columns and config.k):
            missing = [key for key in ("rows", "columns", "k") if not getattr(config, key)]
            raise file.error("", f"a k-in-a-row game needs {listed(missing)}")
        if config.k > max(config.rows, config.columns):
            raise file.error(
                ".k", f"no line of {config.k} fits on {config.rows} by {config.columns}"
            )
        game = KInARow(config.rows, config.columns, config.k, config.gravity)
        similar = _shipped_k_in_a_row(config.gravity)
    stem = path.name.partition(".")[0]
    game.name = config.name or printable(folder.name if stem == "game" else stem)
    game.folders = [folder]
    game.default_agent = config.agent
    game.libraries = config.libraries
    if folder.parent != KNOWLEDGE:
        _inherit(game, similar)
        for name in dict.fromkeys(config.libraries):  # One at a time, to stop at the first fault.
            includes = Includes(game.folders)
            includes.add(Source(file.name, f"; include: {name}\n"))
            for fault in includes.faults:
                if fault.file == file.name:
                    raise file.error(".libraries", fault.message)
    return game


def k_in_a_row(rows: int, columns: int, k: int, gravity: bool) -> KInARow:
    game = KInARow(rows, columns, k, gravity)
    game.name = f"{k} in a row on {rows}x{columns}"
    game.default_agent = ""
    _inherit(game, _shipped_k_in_a_row(gravity))
    return game


def _shipped_k_in_a_row(gravity: bool) -> list[str]:
    return ["connect4", "tictactoe"] if gravity else ["tictactoe", "connect4"]


def _inherit(game: Game[Any], similar: list[str]) -> None:
    """Give a user's game the rule bases of similar shipped games, and the defaults of the first."""
    closest = load_game(similar[0])
    game.folders = [*game.folders, *(KNOWLEDGE / name for name in similar)]
    # The sentences of tic-tac-toe's rule bases are true only of its own board.
    is_other_board = similar[0] == "tictactoe" and game.model_identity() != closest.model_identity()
    usual_agent = (load_game("connect4") if is_other_board else closest).default_agent
    game.default_agent = game.default_agent or usual_agent
    game.libraries = game.libraries or closest.libraries
