"""Read text files, and write them atomically."""

import codecs
import itertools
import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from expert.support.errors import FileError
from expert.support.limits import DEFAULT_LIMITS, Limits
from expert.support.watch import note_read

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

KNOWLEDGE = Path(import_module("expert.knowledge").__path__[0])

# Notepad adds .txt to whatever it saves.
RULE_SUFFIXES = (".clp", ".clp.txt")
_YAML_SUFFIXES = (".yaml", ".yml", ".yaml.txt")
# Latin-1 takes the five bytes that Windows-1252 leaves undefined, so any file can be read.
_BYTE_ENCODINGS = ["utf_8", "cp1252", "latin_1"]
_WIDE_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]


def decode(data: bytes) -> str:
    """Decode a file, and give it plain line ends."""
    from charset_normalizer import from_bytes

    # Any two bytes are a character in UTF-16, but source code in UTF-16 has a mark or zero bytes.
    may_be_wide = b"\0" in data or data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    matches = from_bytes(
        data.removeprefix(codecs.BOM_UTF8),
        cp_isolation=_BYTE_ENCODINGS + _WIDE_ENCODINGS * may_be_wide,
        threshold=math.inf,  # Source code does not look like prose.
        preemptive_behaviour=False,
    )
    # Joining files leaves byte order marks in the middle, and DOS editors end a file with Ctrl-Z.
    text = str(min(matches, key=_preference)).replace("\ufeff", "").rstrip("\x1a\0")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def _preference(match: "CharsetMatch") -> tuple[bool, bool, int]:
    """`best()` judges by samples, and takes a long UTF-8 file with one accent for Windows-1252."""
    ranks = (n for n, name in enumerate(_BYTE_ENCODINGS) if name in match.could_be_from_charset)
    return "\0" in str(match).rstrip("\0"), not match.bom, next(ranks, len(_BYTE_ENCODINGS))


@contextmanager
def failing_as(name: str | Path, verb: Literal["read", "written"]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileError(f"cannot be {verb}: {error.strerror or error}", file=str(name)) from None


def read_text(path: Path, limits: Limits = DEFAULT_LIMITS) -> str:
    name, most = shown(path), limits.file_kb * 1024
    note_read(path)
    if exists(path) and not path.is_file():
        kind = "a folder" if is_folder(path) else "a device or a pipe"
        raise FileError(f"this is {kind}, not a file", file=name)
    with failing_as(name, "read"), path.open("rb") as stream:
        data = stream.read(most + 1)
    if len(data) > most:
        raise FileError(f"is larger than the limit, file_kb={limits.file_kb}", file=name)
    return decode(data)


def lines_of(path: Path) -> list[str]:
    """Read a file that has no limit on its size, such as saved games."""
    note_read(path)
    with failing_as(path, "read"):
        return decode(path.read_bytes()).split("\n")


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace the file in one step, so that no reader and no crash sees half of it."""
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    with failing_as(path, "written"):
        try:
            draft.write_bytes(content.encode() if isinstance(content, str) else content)
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def back_up(path: Path) -> Path | None:
    """Copy the file, if it has any content, to the first of NAME.1.bak and so on that is free."""
    with failing_as(path, "read"):
        content = path.read_bytes() if path.is_file() else b""
    if not content:
        return None
    copies = (path.with_name(f"{path.name}.{number}.bak") for number in itertools.count(1))
    copy = next(each for each in copies if not exists(each))
    write_atomically(copy, content)
    return copy


def write_new(files: Mapping[Path, str]) -> None:
    """Write all of the files, or none if one is already there."""
    for path in files:
        check_new(path)
    for path, text in files.items():
        with failing_as(path, "written"), path.open("x", encoding="utf-8") as file:
            file.write(text)


def check_new(path: Path) -> None:
    check_writable(path)
    if os.path.lexists(path):
        raise FileError("already exists, and is left as it is; choose another name", file=str(path))


def check_writable(path: Path) -> None:
    if is_folder(path):
        raise FileError("this is a folder, not a file", file=str(path))
    if not (is_folder(path.parent) and os.access(path.parent, os.W_OK)):
        raise FileError(f"cannot be written: no writable folder {path.parent}", file=str(path))


def check_outputs(*paths: Path | None) -> None:
    """Check before long work that its results would replace only earlier results.

    In `--csv a.clp b.clp`, where the table's name was forgotten, a.clp would be lost.
    """
    given = [path for path in paths if path]
    for path in given:
        if given.count(path) > 1:
            raise FileError("two results cannot go to one file", file=str(path))
        is_source = is_rule_file(path) or is_yaml(path.name) or path.suffix == ".py"
        (check_new if is_source else check_writable)(path)


def is_rule_file(path: Path) -> bool:
    return path.name.lower().endswith(RULE_SUFFIXES)


def is_yaml(name: str) -> bool:
    return name.lower().endswith(_YAML_SUFFIXES)


def rule_files_in(folder: Path, pattern: str = "*") -> list[Path]:
    note_read(folder)
    found = sorted(
        path for path in folder.glob(pattern) if is_rule_file(path) and not is_folder(path)
    )
    if not found:
        raise FileError("this folder holds no .clp file", file=str(folder))
    return found


def is_folder(path: str | Path) -> bool:
    return os.path.isdir(path)


def exists(path: str | Path) -> bool:
    """Unlike `Path.exists`, this does not raise for text that is too long to be a path."""
    return bool(str(path)) and os.path.exists(path)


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
