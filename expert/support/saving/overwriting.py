"""Decide whether a file may be written. Commands ask before long work, so that they fail early."""

import os
from itertools import combinations
from pathlib import Path

from expert.support.errors import FileError
from expert.support.reading.files import (
    exists,
    failing_as,
    is_folder,
    is_rule_file,
    is_yaml,
    same_file,
)
from expert.support.reading.watch import files_read


def check_outputs(*paths: Path | None) -> None:
    """Check that these results would replace only earlier results, and not each other.

    In `--csv a.clp b.clp`, where the table's name was forgotten, a.clp would be lost.
    """
    files = [path for path in paths if path and not is_stream(path)]
    for path in files:
        target = Path(os.path.realpath(path))
        check_writable(path)
        if _is_source(path):
            check_new(path)
        elif _is_source(target) and exists(target):
            raise FileError(f"is a link to {target}, which is left as it is", file=str(path))
        elif exists(path) and any(same_file(path, each) for each in files_read()):
            raise FileError("is an input of this command, and is left as it is", file=str(path))
    for path, other in combinations(files, 2):
        if same_file(path, other):
            raise FileError("two results cannot go to one file", file=str(other))


def check_new(path: Path) -> None:
    if os.path.lexists(path) and not is_folder(path):
        raise FileError("already exists, and is left as it is; choose another name", file=str(path))
    check_writable(path)


def check_writable(path: Path) -> None:
    if is_folder(path):
        raise FileError("this is a folder, not a file", file=str(path))
    if is_stream(path):
        return
    folder = Path(os.path.realpath(path)).parent if os.path.islink(path) else path.parent
    if not is_folder(folder):
        raise FileError(f"cannot be written: there is no folder {folder}", file=str(path))
    if not os.access(folder, os.W_OK):
        raise FileError(f"cannot be written: the folder {folder} is read-only", file=str(path))
    with failing_as(path, "written"):
        try:
            mode = path.stat().st_mode
        except FileNotFoundError:
            return
    # Renaming over a file ignores its permissions, and `access` allows root everything.
    if not (mode & 0o222 and os.access(path, os.W_OK)):
        raise FileError("is read-only, and is left as it is", file=str(path))
    if not os.path.isfile(path):
        raise FileError("this is a disk or a socket, not a file", file=str(path))


def is_stream(path: Path) -> bool:
    """Return whether this is a pipe or a device, which is written to and never replaced."""
    # These may lead to a file that the shell has open, as after `>> log`.
    is_descriptor = path.as_posix().startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/"))
    return exists(path) and (is_descriptor or path.is_fifo() or path.is_char_device())


def _is_source(path: Path) -> bool:
    return is_rule_file(path) or is_yaml(path.name) or path.suffix.lower() == ".py"
