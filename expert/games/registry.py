"""Finds a game by its name, its `game.yaml`, its Python file or its entry point."""

import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from expert.errors import ExpertError, FileError, UsageError
from expert.files import KNOWLEDGE, exists, read_text, shown
from expert.games.game import Game
from expert.games.kinarow import KInARow
from expert.games.quarto import Quarto
from expert.wording import listed, unknown
from expert.yamlfile import SUFFIXES, YamlFile

GAME_FILE_VERSION = 1
_MODULE_PREFIX = "expert_game_"
_Size = Annotated[int, Meta(ge=1, le=26)]


class _GameFile(Struct, forbid_unknown_fields=True):
    name: str = ""
    kind: Literal["k-in-a-row", "quarto"] = "k-in-a-row"
    rows: _Size | None = None
    columns: _Size | None = None
    k: Annotated[int, Meta(ge=2)] | None = None
    gravity: bool = False
    agent: str = ""
    libraries: list[str] = []


def shipped_games() -> list[str]:
    return sorted(path.parent.name for path in KNOWLEDGE.glob("*/game.yaml"))


def game_plugins() -> dict[str, Any]:
    from importlib.metadata import entry_points

    return {point.name: point for point in entry_points(group="expert.games")}


def load_game(game: "str | Path | Game[Any]") -> Game[Any]:
    if isinstance(game, Game):
        return game
    words = str(game)
    if words.lower() in shipped_games():
        return _from_yaml(KNOWLEDGE / words.lower() / "game.yaml")
    if words.lower().endswith(SUFFIXES):
        return _from_yaml(Path(words))
    if exists(Path(words, "game.yaml")):
        return _from_yaml(Path(words, "game.yaml"))
    file, _, class_name = words.rpartition(":")
    if file.endswith(".py"):
        return _from_python(read_text(Path(file)), Path(file).absolute(), class_name)
    if words.endswith(".py"):
        raise UsageError(f"name the class too, as in {words}:MyGame")
    plugins = game_plugins()
    name, _, argument = words.partition(":")
    if name in plugins:
        return _adopt(plugins[name].load(), name, [argument] if argument else [])
    choices = unknown("game", words, [*shipped_games(), *plugins])
    raise UsageError(f"{choices} A game.yaml, or a class as in mygame.py:MyGame, will do too.")


def _from_yaml(path: Path) -> Game[Any]:
    file = YamlFile(path, _GameFile, GAME_FILE_VERSION)
    told, folder = file.content, path.absolute().parent
    game: Game[Any]
    if told.kind == "quarto":
        game = Quarto()
    else:
        if not (told.rows and told.columns and told.k):
            missing = [key for key in ("rows", "columns", "k") if not getattr(told, key)]
            raise file.error("", f"a k-in-a-row game needs {listed(missing)}")
        if told.k > max(told.rows, told.columns):
            raise file.error(".k", f"no line of {told.k} fits on {told.rows} by {told.columns}")
        game = KInARow(told.rows, told.columns, told.k, told.gravity)
    stem = path.name.partition(".")[0]
    game.name = told.name or (folder.name if stem == "game" else stem)
    game.folders, game.default_agent, game.libraries = [folder], told.agent, told.libraries
    if folder.parent != KNOWLEDGE:
        _inherit(game)
    return game


def k_in_a_row(rows: int, columns: int, k: int, gravity: bool) -> KInARow:
    game = KInARow(rows, columns, k, gravity)
    game.name, game.default_agent = f"{k} in a row on {rows}x{columns}", ""
    _inherit(game)
    return game


def _inherit(game: Game[Any]) -> None:
    """A user's game starts with the rule bases of its shipped kin, the nearest first."""
    kin = ["quarto"]
    if isinstance(game, KInARow):
        kin = ["connect4", "tictactoe"] if game.gravity else ["tictactoe", "connect4"]
    model = load_game(kin[0])
    game.folders = [*game.folders, *(KNOWLEDGE / name for name in kin)]
    game.default_agent = game.default_agent or model.default_agent
    game.libraries = game.libraries or model.libraries


def _from_python(text: str, path: Path, class_name: str) -> Game[Any]:
    module = ModuleType(_MODULE_PREFIX + path.stem)
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # Dataclasses and pickle look for it there.
    try:
        exec(compile(text, path, "exec"), vars(module))
    except Exception as error:
        unparsed = FileError(repr(error), file=shown(path), line=getattr(error, "lineno", None))
        raise fault_in_game_file(error) or unparsed from error
    classes = [name for name, each in vars(module).items() if hasattr(each, "moves")]
    if class_name not in vars(module):
        raise FileError(unknown("class", class_name, classes), file=shown(path))
    # The copy in another process is made from the text, since the file may not be there.
    recipe = (_from_python, (text, path, class_name))
    game = _adopt(getattr(module, class_name), class_name.lower(), [], __reduce__=lambda _: recipe)
    game.folders = [*game.folders, path.parent]
    return game


def _adopt(factory: Callable[..., Any], name: str, arguments: list[str], **extra: Any) -> Game[Any]:
    """Make the game. A class with the right methods need not inherit from Game."""
    if isinstance(factory, type) and not issubclass(factory, Game):
        recipe = (_adopt, (factory, name, arguments))
        extra = {"__reduce__": lambda _: recipe} | extra
        factory = type(factory.__name__, (factory, Game), extra)
    elif isinstance(factory, type) and extra:
        factory = type(factory.__name__, (factory,), extra)
    if missing := sorted(getattr(factory, "__abstractmethods__", ())):
        raise UsageError(f"{factory.__name__} is not a game: it lacks {listed(missing)}")
    try:
        game = factory(*arguments)
    except ExpertError:
        raise
    except Exception as error:
        raise UsageError(f"cannot make the game {name}: {error!r}") from error
    if not isinstance(game, Game):
        raise UsageError(f"{name} is not a game")
    if game.name == Game.name:
        game.name = name
    return game


def fault_in_game_file(error: Exception) -> FileError | None:
    """Where a user's game file raised the error, if one did."""
    from traceback import walk_tb

    for frame, line in reversed(list(walk_tb(error.__traceback__))):
        if frame.f_globals.get("__name__", "").startswith(_MODULE_PREFIX):
            return FileError(repr(error), file=shown(Path(frame.f_code.co_filename)), line=line)
    return None
