"""The files that the running command writes."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from expert.cli.printing.output import report, warn
from expert.support.errors import FileError, UsageError
from expert.support.files import is_rule_file, same_file
from expert.support.writing import Output, is_stream

_paths: list[Path] = []
_conflicts: list[FileError] = []


def open_output(path: Path, kind: str, is_edit: bool = False) -> Output:
    """Refuse the file now if it may not be written. Open it after the inputs have been read."""
    if not is_stream(path) and any(same_file(path, other) for other in _paths):
        raise FileError("two results cannot go to one file", file=str(path))
    _paths.append(path)
    return Output(path, kind, is_edit=is_edit, on_conflict=_report_conflict)


def optional_output(path: Path | None, kind: str) -> Output | None:
    return open_output(path, kind) if path else None


def open_rule_output(path: Path, kind: str, is_edit: bool = False) -> Output:
    if not is_rule_file(path):
        raise UsageError(f"--out is a .clp file, and {path} is not")
    return open_output(path, kind, is_edit)


def back_up_after_ctrl_c(out: Output) -> None:
    """The best result so far may be much worse than the earlier one."""
    if copy := out.back_up():
        warn(f"the work was cut short, so the earlier {out.path} is kept as {copy}")


@contextmanager
def tracking_outputs() -> Iterator[None]:
    """A command finishes even if a result had to go to another file, but it does not succeed."""
    _paths.clear()
    _conflicts.clear()
    try:
        yield
    except SystemExit as ended:
        if _conflicts and ended.code in (0, 1):
            sys.exit(2)
        raise


def _report_conflict(error: FileError) -> None:
    _conflicts.append(error)
    report(error)
