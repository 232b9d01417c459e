"""Draw sections as lines of text, for the terminal and for `str`."""

from collections.abc import Iterable, Iterator
from textwrap import wrap

from expert.explain.data import Miss
from expert.explain.sections import Entry, Grid, Section
from expert.support.text import printable, shortened

Line = list[tuple[str, str]]  # Pieces of text, each with the name of a style that rich knows.
_WIDTH = 100


def as_text(sections: Iterable[Section]) -> str:
    written = ("".join(text for text, _ in line) for line in lines_of(sections))
    return printable("\n".join(written))


def lines_of(sections: Iterable[Section]) -> Iterator[Line]:
    for section in sections:
        if section.title or section.grid:
            yield []
        if section.title:
            yield [(section.title, "bold underline")]
        for number, sentence in enumerate(section.sentences):
            yield [(f"  {sentence}", "")] if number else [(sentence, "bold")]
        if section.grid:
            yield from _grid(section.grid)
        for entry in section.entries:
            yield from _entry(entry)
        yield from ([(f"  {note}", "dim")] for note in section.note.splitlines())


def _grid(grid: Grid) -> Iterator[Line]:
    rows = [[shortened(printable(cell), 40) for cell in row] for row in (grid.header, *grid.rows)]
    widths = [max(len(row[column]) for row in rows) for column in range(len(grid.header))]
    while len(widths) > 3 and sum(widths) + 3 * len(widths) > _WIDTH:
        widths.pop()
    for number, (name, *cells) in enumerate(rows):
        numbers = "".join(cell.rjust(width + 3) for cell, width in zip(cells, widths[1:]))
        is_rule = 0 < number < len(rows) - 1
        styles = ("cyan", "") if is_rule else ("bold", "bold")
        yield [(f"  {name.ljust(widths[0])}", styles[0]), (numbers, styles[1])]


def _entry(entry: Entry) -> Iterator[Line]:
    style = "cyan" if isinstance(entry.source, Miss) else "bold cyan"
    place = f"  {entry.location}" if entry.location else ""
    text = f"  {entry.text}" if entry.text else ""
    yield [(f"  {entry.name}", style), (place, "dim"), (text, "")]
    for row in entry.rows:
        bindings = f"{row.bindings}  " if row.bindings else ""
        yield [
            (f"  {row.firing.number:>4}  ", "dim"),
            (bindings, ""),
            (f"=> {row.effects}", "green"),
        ]
        yield from ([(f"          {note}", "dim")] for note in row.notes)
    yield from ([(f"        {note}", "dim")] for note in entry.notes)


def wrapped(line: Line) -> Iterator[Line]:
    """Break a long line at its spaces. Each piece keeps its style."""
    whole = "".join(text for text, _ in line).replace("\n", " ")
    if len(whole) <= _WIDTH:
        yield line
        return
    styles = [style for text, style in line for _ in text]
    indent = " " * (len(whole) - len(whole.lstrip()) + 2)
    start = 0
    for part in wrap(
        whole,
        _WIDTH,
        subsequent_indent=indent,
        break_on_hyphens=False,
        expand_tabs=False,
        replace_whitespace=False,
    ):
        words = part.lstrip()
        start = whole.index(words, start)
        yield [(part[: -len(words)], ""), *zip(words, styles[start:])]
        start += len(words)
