"""Load a user's Python, as a game, a bridge or an advisor, and report its errors."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module, invalidate_caches
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from expert.support.errors import ExpertError, FileError, GameError, UsageError
from expert.support.file_changes import FileWatch, note_read
from expert.support.files import read_text, shown
from expert.support.text import unknown

_MODULE_PREFIX = "expert_file_"
_WORDS = re.compile(r"(?P<place>.*\.py|\w[\w.]*)(?::(?P<name>[^:]*):?(?P<argument>.*))?", re.DOTALL)
# The modules that users' files imported from beside them, each with its folder and its watch.
_neighbours: dict[str, tuple[Path, FileWatch]] = {}


class PythonName(NamedTuple):
    """`FILE.py:NAME` or `MODULE:NAME`, which may be followed by `:ARGUMENT`."""

    place: str
    name: str
    argument: str = ""
    folder: Path = Path()  # A file's path starts here, and a module is looked for here too.

    @classmethod
    def parse(cls, spec: str, folder: Path = Path()) -> "PythonName | None":
        found = _WORDS.fullmatch(spec)
        if not found or not (found["place"].endswith(".py") or found["name"]):
            return None
        return cls(found["place"], found["name"] or "", found["argument"] or "", folder)

    @property
    def path(self) -> Path | None:
        return self.folder / self.place if self.place.endswith(".py") else None


class PythonObject:
    """Something that a user's file or module defines. It pickles with the text of its file."""

    def __init__(self, name: PythonName, example: str, text: str | None = None) -> None:
        """`example` stands for the name in the hint, if that is missing."""
        if not name.name:
            raise UsageError(f"name what to take from the file too, as in {name.place}:{example}")
        self._name = name._replace(folder=name.folder.absolute())
        self._text = read_text(name.path) if name.path and text is None else text
        self.folder = self._name.path.parent if self._name.path else self._name.folder
        members = vars(self._module())
        if name.name not in members:
            known = [key for key, each in members.items() if _may_be_meant(key, each)]
            raise FileError(unknown("name", name.name, known), file=str(name.path or name.place))
        self.value = members[name.name]

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return PythonObject, (self._name, "", self._text)

    def factory(self, remake: Callable[..., object], *arguments: object) -> Any:
        """The class, changed so that its objects pickle as the call `remake(self, *arguments)`.

        Another process cannot import a class from a file that it may not even have.
        """
        if not isinstance(self.value, type):
            return self.value
        reduction = remake, (self, *arguments)
        return type(self.value.__name__, (self.value,), {"__reduce__": lambda _: reduction})

    def _module(self) -> ModuleType:
        path = self._name.path
        try:
            with _importing_from(self.folder):
                if not path:
                    return import_module(self._name.place)
                module = ModuleType(_MODULE_PREFIX + path.stem)
                module.__file__ = str(path)
                sys.modules[module.__name__] = module  # Dataclasses and pickle look for it there.
                exec(compile(self._text or "", path, "exec"), vars(module))
                return module
        except ExpertError:
            raise
        except Exception as error:
            raise self._located(error) from error

    def _located(self, error: Exception) -> GameError:
        if isinstance(error, SyntaxError) and error.filename:
            return GameError(repr(error), file=shown(Path(error.filename)), line=error.lineno)
        file = shown(self._name.path) if self._name.path else self._name.place
        return user_code_error(error, self.folder) or GameError(repr(error), file=file)


def is_importable(name: PythonName) -> bool:
    """Nothing is run to find out."""
    top = name.place.partition(".")[0]
    return top in sys.modules or bool(
        PathFinder.find_spec(top, [str(name.folder)]) or find_spec(top)
    )


def _may_be_meant(name: str, value: object) -> bool:
    return not name.startswith("_") and not isinstance(value, ModuleType)


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """The folder comes first while the file runs, as for a script.

    Afterwards it comes last, so that it cannot hide a library which expert imports later.
    """
    for name, (home, watch) in list(_neighbours.items()):
        if home != folder or watch.changed():
            sys.modules.pop(name, None)
            del _neighbours[name]
    invalidate_caches()
    before = set(sys.modules)
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        if str(folder) not in sys.path:
            sys.path.append(str(folder))
        for name in sys.modules.keys() - before:
            _note_neighbour(name, folder)
        for name in _neighbours.keys() & sys.modules.keys():
            note_read(Path(str(sys.modules[name].__file__)))


def _note_neighbour(name: str, folder: Path) -> None:
    file = Path(getattr(sys.modules[name], "__file__", None) or "")
    if _lies_in(folder, name, file):
        with FileWatch() as watch:
            note_read(file)
        _neighbours[name] = folder, watch


def _lies_in(folder: Path, module: str, file: Path) -> bool:
    """A virtual environment may lie in the folder too, so the path must follow from the name."""
    stem = folder.joinpath(*module.split("."))
    is_ours = module.startswith("expert.")
    return not is_ours and file in (stem.with_suffix(".py"), stem / "__init__.py")


@contextmanager
def reporting_user_code_errors() -> Iterator[None]:
    """Turn an exception from a user's file into an error with its file and line."""
    try:
        yield
    except ExpertError:
        raise
    except Exception as error:
        if fault := user_code_error(error):
            raise fault from error
        raise


def user_code_error(error: Exception, folder: Path | None = None) -> GameError | None:
    """The error at the innermost line of a user's code, which includes the modules in `folder`."""
    from traceback import walk_tb

    for frame, line in reversed(list(walk_tb(error.__traceback__))):
        module = frame.f_globals.get("__name__", "")
        file = Path(frame.f_code.co_filename)
        is_known = module.startswith(_MODULE_PREFIX) or module in _neighbours
        if is_known or (folder and module and _lies_in(folder, module, file)):
            return GameError(repr(error), file=shown(file), line=line)
    return None
