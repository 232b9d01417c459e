"""Write results as JSON, CSV and plots."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec

from expert.support.errors import FileError
from expert.support.extras import require
from expert.support.text import printable
from expert.support.writing import Output

_PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def write_json(out: Output, content: object) -> None:
    out.write(msgspec.json.encode(content))


def write_csv(out: Output, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    out.write(as_csv(header, rows))


def write_rows(out: Output, rows: Sequence[Mapping[str, object]]) -> None:
    """Write CSV whose header is the keys that the rows share."""
    write_csv(out, list(rows[0]), (list(row.values()) for row in rows))


def as_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([_cell(value) for value in row] for row in (header, *rows))
    content = text.getvalue()
    # Excel needs a byte order mark to read accents. ASCII files go without one.
    return content.encode("ascii" if content.isascii() else "utf-8-sig")


def _cell(value: object) -> object:
    """Escape text that a spreadsheet would run as a formula."""
    if not isinstance(value, str):
        return value
    return ("'" if value.lstrip().startswith(("=", "+", "-", "@")) else "") + printable(value)


def check_plot(path: Path | None) -> None:
    """Check that the plot can be drawn, so that a long job does not fail at the end."""
    if not path:
        return
    require("matplotlib", "learn")
    if path.suffix.lower() not in _PLOT_SUFFIXES:
        raise FileError(f"a plot is one of {', '.join(_PLOT_SUFFIXES)}", file=str(path))
    import_module("matplotlib.figure")  # It is slow, and should come out of any time budget.


@contextmanager
def plot(out: Output, columns: int = 1, height: float = 4.0) -> Iterator[list[Any]]:
    """Yield a row of axes, and save the figure when the block ends."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context({"text.parse_math": False, "axes.grid": True, "grid.alpha": 0.3}):
        figure = Figure(figsize=(4 + 3.5 * columns, height), layout="constrained")
        yield list(figure.subplots(1, columns, squeeze=False)[0])
        image = io.BytesIO()
        figure.savefig(image, format=out.path.suffix[1:].lower(), dpi=120)
    out.write(image.getvalue())
