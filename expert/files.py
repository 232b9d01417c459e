"""Files as people save them, and writes that lose nothing."""

import codecs
import os
from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path

from expert.changes import note_read
from expert.errors import FileError
from expert.limits import DEFAULT_LIMITS, Limits

KNOWLEDGE = Path(import_module("expert.knowledge").__path__[0])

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


def read_text(path: Path, limits: Limits = DEFAULT_LIMITS) -> str:
    name, most = shown(path), limits.file_kb * 1024
    note_read(path)
    try:
        if path.is_dir():
            raise FileError("this is a folder, not a file", file=name)
        if path.exists() and not path.is_file():
            raise FileError("this is a device or a pipe, not a file", file=name)
        with path.open("rb") as stream:
            data = stream.read(most + 1)
    except OSError as error:
        raise FileError(f"cannot be read: {error.strerror}", file=name) from None
    if len(data) > most:
        raise FileError(f"is larger than the limit, file_kb={limits.file_kb}", file=name)
    return decode(data)


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace the file in one step, so that no reader and no crash sees half of it."""
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    except OSError as error:
        raise FileError(f"cannot be written: {error.strerror}", file=str(path)) from None
    finally:
        if draft.exists():
            draft.unlink()


def write_new(files: Mapping[Path, str]) -> None:
    """Write all of the files, or none if one is already there."""
    for path in files:
        check_new(path)
    for path, text in files.items():
        try:
            with path.open("x", encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            raise FileError(f"cannot be written: {error.strerror}", file=str(path)) from None


def check_new(path: Path | None) -> None:
    check_writable(path)
    if path and os.path.lexists(path):
        raise FileError("already exists, and is left as it is; choose another name", file=str(path))


def check_writable(path: Path | None) -> None:
    """For use before long work whose result goes there."""
    if path and os.path.isdir(path):
        raise FileError("this is a folder, not a file", file=str(path))
    if path and not (os.path.isdir(path.parent) and os.access(path.parent, os.W_OK)):
        raise FileError(f"cannot be written: no writable folder {path.parent}", file=str(path))


def lines_of(path: Path) -> Iterator[str]:
    """For files of any length."""
    note_read(path)
    try:
        with path.open("rb") as start:
            encoding = _encoding(start.read(400)).replace("utf-8", "utf-8-sig")
        with path.open(encoding=encoding, errors="replace") as file:
            yield from file
    except OSError as error:
        raise FileError(f"cannot be read: {error.strerror}", file=str(path)) from None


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
