"""Games that others wrote in Python: from a file, or from a package's entry point."""

import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from expert.errors import ExpertError, FileError, UsageError
from expert.files import shown
from expert.games.game import Game
from expert.wording import listed, unknown

_MODULE_PREFIX = "expert_game_"


def from_python(text: str, path: Path, class_name: str) -> Game[Any]:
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
    recipe = (from_python, (text, path, class_name))
    game = adopt(getattr(module, class_name), class_name.lower(), [], __reduce__=lambda _: recipe)
    game.folders = [*game.folders, path.parent]
    return game


def adopt(factory: Callable[..., Any], name: str, arguments: list[str], **extra: Any) -> Game[Any]:
    """Make the game. A class with the right methods need not inherit from Game."""
    if isinstance(factory, type) and not issubclass(factory, Game):
        recipe = (adopt, (factory, name, arguments))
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
