"""Find and read text files."""

import codecs
import math
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from io import BufferedIOBase
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from expert.support.errors import FileError
from expert.support.file_changes import note_read
from expert.support.limits import DEFAULT_LIMITS, Limits

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

KNOWLEDGE = Path(import_module("expert.knowledge").__path__[0])

# Notepad adds .txt to whatever it saves.
RULE_SUFFIXES = (".clp", ".clp.txt")
_YAML_SUFFIXES = (".yaml", ".yml", ".yaml.txt")
# With ASCII in the list, the library stops at plausible UTF-8. Latin-1 takes the five bytes that
# Windows-1252 leaves undefined, so any file has a match.
_ENCODINGS = ["ascii", "utf_8", "cp1252", "latin_1", "utf_16", "utf_32"]
_WITHOUT_A_MARK = ["utf_16_le", "utf_16_be"]
_LINE_END = re.compile(r"\r?\r\n|\r|\n")
_CHUNK_BYTES = 2**20


def decode(data: bytes) -> str:
    return plain_text(str(_best_match(data, _ENCODINGS + _WITHOUT_A_MARK, len(data))))


def plain_text(text: str) -> str:
    """Give text plain line ends, and drop the marks that editors leave in it."""
    # Joining files leaves byte order marks in the middle, and DOS editors end a file with Ctrl-Z.
    text = text.replace("\ufeff", "").rstrip("\x1a\0")
    text = text.removeprefix(codecs.BOM_UTF8.decode("cp1252"))
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def detect_encoding(data: bytes) -> str:
    """ASCII counts as UTF-8, since more text may be added to it."""
    match = _best_match(data, _ENCODINGS + _WITHOUT_A_MARK, len(data))
    return match.encoding.replace("ascii", "utf_8")


def _encoding_of_lines(start: bytes) -> str:
    """A line is too short to judge by its looks, so the first encoding that can read it counts."""
    return _best_match(start, _ENCODINGS, judged=1).encoding.replace("ascii", "utf_8")


def decode_lines(
    stream: BufferedIOBase,
    encoding_of: Callable[[bytes], str] = _encoding_of_lines,
    errors: str = "replace",
) -> Iterator[str]:
    """Yield each line as soon as it has ended. The first bytes that arrive tell the encoding."""
    chunks = iter(partial(stream.read1, _CHUNK_BYTES), b"")
    first = next(chunks, b"")
    if not first:  # A terminal would wait again after the end of its input.
        return
    texts = codecs.iterdecode(chain([first], chunks), encoding_of(first), errors)
    # `TextIOWrapper` would hold a line back until it has seen what follows a carriage return.
    line = ""
    after_return = False
    for text in texts:
        *ends, rest = _LINE_END.split(text.removeprefix("\n") if after_return else text)
        for end in ends:
            yield (line + end).removeprefix("\ufeff")
            line = ""
        line += rest
        after_return = text.endswith("\r")
    if line := line.removeprefix("\ufeff").rstrip("\x1a"):
        yield line


def _best_match(data: bytes, encodings: list[str], judged: int) -> "CharsetMatch":
    """The library decodes all the data, and ranks the results by their first `judged` bytes."""
    from charset_normalizer import from_bytes

    match = from_bytes(
        data,
        steps=1,  # Samples would miss the one accent of a long file.
        chunk_size=judged,
        cp_isolation=encodings,
        threshold=math.inf,  # Source code does not look like prose.
        preemptive_behaviour=False,
    ).best()
    assert match is not None
    return match


@contextmanager
def failing_as(name: str | Path, verb: Literal["read", "written"]) -> Iterator[None]:
    if "\0" in str(name):
        raise FileError(f"cannot be {verb}: its name holds a zero byte", file=str(name))
    try:
        yield
    except OSError as error:
        raise FileError(f"cannot be {verb}: {error.strerror or error}", file=str(name)) from None


def read_text(path: Path, limits: Limits = DEFAULT_LIMITS) -> str:
    name = shown(path)
    most = limits.file_kb * 1024
    note_read(path)
    if exists(path) and not path.is_file():
        kind = "a folder" if is_folder(path) else "a device or a pipe"
        raise FileError(f"this is {kind}, not a file", file=name)
    with failing_as(name, "read"), path.open("rb") as stream:
        data = stream.read(most + 1)
    if len(data) > most:
        raise FileError(f"is larger than the limit, file_kb={limits.file_kb}", file=name)
    return decode(data)


def json_lines(path: Path) -> list[str]:
    """Read a log or saved games, which have no limit on their size.

    JSON is UTF-8, so a line that was cut inside a character spoils only itself.
    """
    note_read(path)
    with failing_as(path, "read"):
        data = path.read_bytes()
    if 0 < data[:4].count(0) < 4:  # Wide characters, as in a copy that PowerShell made.
        return decode(data).split("\n")
    lines = (line.decode("utf_8_sig", "surrogateescape") for line in data.splitlines())
    return [line.strip("\0\x1a") for line in lines]


def is_rule_file(path: Path) -> bool:
    return path.name.lower().endswith(RULE_SUFFIXES)


def is_yaml(name: str) -> bool:
    return name.lower().endswith(_YAML_SUFFIXES)


def rule_files_in(folder: Path, pattern: str = "*") -> list[Path]:
    note_read(folder)
    # macOS keeps a file's attributes in a twin whose name begins with "._".
    named = (path for path in folder.glob(pattern) if not path.name.startswith("._"))
    found = sorted(path for path in named if is_rule_file(path) and not is_folder(path))
    if not found:
        raise FileError("this folder holds no .clp file", file=str(folder))
    return found


def own_files(folder: Path) -> Iterator[Path]:
    """Yield the files under a folder, but none from a hidden folder or an installed package."""
    for root, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name[0] != "." and name != "site-packages"]
        yield from (Path(root, name) for name in files)


def is_folder(path: str | Path) -> bool:
    return os.path.isdir(path)


def exists(path: str | Path) -> bool:
    """Unlike `Path.exists`, this does not raise for text that is too long to be a path."""
    return bool(str(path)) and os.path.exists(path)


def same_file(a: Path, b: Path) -> bool:
    """Return whether two paths lead to one file, which need not exist yet."""
    if exists(a) and exists(b):
        return os.path.samefile(a, b)
    first, second = (os.path.normcase(os.path.realpath(path)) for path in (a, b))
    # A Mac's disk ignores case, though `normcase` does not know that.
    return first.lower() == second.lower() if sys.platform == "darwin" else first == second


def is_shipped(path: Path) -> bool:
    return path.resolve().is_relative_to(KNOWLEDGE.resolve())


def shown(path: Path) -> str:
    """Return the path for use in a message: relative if it is under the working folder."""
    try:
        return str(path.relative_to(Path.cwd()))
    except (ValueError, OSError):
        return str(path)


def cache_folder() -> Path | None:
    """Return the folder for compiled grammars and kernels, or None if it cannot be written."""
    from platformdirs import user_cache_path

    folder = Path(os.environ.get("EXPERT_CACHE") or user_cache_path("expert", appauthor=False))
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None
