"""Write to the terminal. Text from users' files is escaped here, and never read as markup."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from time import monotonic
from typing import TYPE_CHECKING, Any

from expert.support.errors import CheckError, ExpertError
from expert.support.text import printable

if TYPE_CHECKING:
    from rich.console import Console

    from expert.support.diagnostics import Diagnostic
    from expert.support.long_work import Progress

Piece = str | tuple[str, str]  # A piece is plain text, or text with a style.
_SECONDS_BETWEEN_LINES = 10


@cache
def console(stderr: bool = False) -> "Console":
    from rich.console import Console

    stream: Any = sys.stderr if stderr else sys.stdout
    if hasattr(stream, "reconfigure"):
        stream.reconfigure(errors="replace")
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)


def print_line(*pieces: Piece, stderr: bool = False, end: str = "\n") -> None:
    from rich.text import Text

    styled = ((each, "") if isinstance(each, str) else each for each in pieces)
    text = Text.assemble(*((printable(words), style) for words, style in styled))
    console(stderr).print(text, end=end)


def warn(message: str) -> None:
    print_line(("warning: ", "yellow"), message, stderr=True)


def print_faults(faults: "Iterable[Diagnostic]", stderr: bool = True) -> None:
    for fault in faults:
        heading, _, rest = str(fault).partition("\n")
        style = "bold red" if fault.severity == "error" else "bold yellow"
        print_line((heading, style), f"\n{rest}\n" if rest else "\n", stderr=stderr)


def report(error: ExpertError) -> None:
    if isinstance(error, CheckError):
        print_faults(error.diagnostics)
    else:
        print_line(("error: ", "bold red"), str(error), stderr=True)


def print_json(data: object) -> None:
    """Print one line of JSON and flush it. It is ASCII, so control codes are escaped."""
    import json

    import msgspec

    print(json.dumps(msgspec.to_builtins(data)), flush=True)


def print_table(header: list[str], rows: list[list[str]], left: tuple[int, ...] = (0,)) -> None:
    """Print a table without wrapping. Columns align right, except for those in `left`."""
    cells = [[printable(cell).replace("\n", " ") for cell in row] for row in (header, *rows)]
    widths = [max(len(row[column]) for row in cells) for column in range(len(header))]
    for number, row in enumerate(cells):
        padded = (
            cell.ljust(width) if column in left else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths))
        )
        print_line(("  ".join(padded).rstrip(), "" if number else "bold"))


@contextmanager
def progress(label: str) -> Iterator["Progress"]:
    """Show progress on standard error: a bar on a terminal, and occasional lines elsewhere."""
    if not console(stderr=True).is_terminal:
        last = monotonic()

        def log(done: int, total: int | None) -> None:
            nonlocal last
            if monotonic() - last > _SECONDS_BETWEEN_LINES:
                last = monotonic()
                print_line(f"{label}: {done:,}" + (f" of {total:,}" if total else ""), stderr=True)

        yield log
        return
    from rich import progress as bars

    columns = (bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeElapsedColumn())
    with bars.Progress(
        bars.TextColumn(printable(label), markup=False),
        *columns,
        console=console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
