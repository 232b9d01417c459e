"""Files as people save them, and writes that lose nothing."""

import codecs
import itertools
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Literal

from expert.support.errors import FileError
from expert.support.limits import DEFAULT_LIMITS, Limits
from expert.support.watch import note_read

KNOWLEDGE = Path(import_module("expert.knowledge").__path__[0])

# Notepad adds .txt to whatever it saves.
RULE_SUFFIXES = (".clp", ".clp.txt")
_YAML_SUFFIXES = (".yaml", ".yml", ".yaml.txt")
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode(data: bytes) -> str:
    """Text with plain line ends, from UTF-8, UTF-16, UTF-32 or Windows-1252."""
    try:
        text = data.decode(_encoding(data))
    except UnicodeDecodeError:
        text = data.removeprefix(codecs.BOM_UTF8).decode("cp1252", errors="replace")
    # Joining files leaves marks in the middle, and DOS editors end a file with Ctrl-Z.
    text = text.replace("\ufeff", "").rstrip("\x1a\0")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    even, odd = data[:400:2].count(0), data[1:400:2].count(0)
    if max(even, odd) > len(data[:400]) // 4:
        return "utf-16-le" if odd > even else "utf-16-be"
    return "utf-8"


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


def lines_of(path: Path) -> Iterator[str]:
    """For files of any length."""
    note_read(path)
    with failing_as(path, "read"):
        with path.open("rb") as start:
            encoding = _encoding(start.read(400)).replace("utf-8", "utf-8-sig")
        with path.open(encoding=encoding, errors="replace") as file:
            yield from file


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
    """Before long work: its results may replace earlier ones, but nothing that a person wrote.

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
    """Unlike `Path.exists`, this takes any text, however long."""
    return bool(str(path)) and os.path.exists(path)


def is_shipped(path: Path) -> bool:
    return path.resolve().is_relative_to(KNOWLEDGE.resolve())


def shown(path: Path) -> str:
    """The path as messages give it: relative where it lies under the working folder."""
    try:
        return str(path.relative_to(Path.cwd()))
    except (ValueError, OSError):
        return str(path)


def cache_folder() -> Path | None:
    """Where compiled things are kept between runs; None if nowhere can be written."""
    home = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or "~/.cache"
    folder = Path(os.environ.get("EXPERT_CACHE") or Path(os.path.expanduser(home), "expert"))
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None
