"""Draw sections as HTML, for a notebook."""

from collections.abc import Sequence

import htpy as h

from expert.explain.sections import Entry, Grid, Section
from expert.support.text import printable, shortened

_MOST_ENTRIES = 30  # A notebook stores its output.
_WIDEST = 600
_CELL = "text-align: left; vertical-align: top"
_NUMBER = "text-align: right"


def as_html(sections: Sequence[Section], warnings: Sequence[str], board: h.Node) -> str:
    headline, *others = map(_section, sections)
    notices = (h.p[f"Warning: {each}"] for each in warnings)
    # Without these classes, Jupyter takes the text between two $?variables for a formula.
    whole = h.div(class_="tex2jax_ignore mathjax_ignore")[board, headline, notices, others]
    return printable(f"{whole}")


def _section(section: Section) -> h.Element:
    parts = [h.p[each if n else h.b[each]] for n, each in enumerate(section.sentences)]
    if section.grid:
        parts.append(_grid(section.grid))
    if section.entries:
        parts.append(h.table[map(_entry, section.entries[:_MOST_ENTRIES])])
    if len(section.entries) > _MOST_ENTRIES:
        parts.append(h.p[f"These are the first {_MOST_ENTRIES}."])
    if section.note:
        parts.append(h.p[section.note])
    if not section.title:
        return h.div[parts]
    title = h.summary[f"{section.title} ({len(section.entries):,})"]
    return h.details(open=None if section.is_minor else "open")[title, parts]


def _grid(grid: Grid) -> h.Element:
    rows = [h.tr[[h.th(style=_NUMBER)[cell] for cell in grid.header]]]
    for name, *cells in grid.rows:
        numbers = (h.td(style=_NUMBER)[cell] for cell in cells)
        rows.append(h.tr[h.th(style=_CELL)[name], numbers])
    return h.table[rows]


def _entry(entry: Entry) -> h.Element:
    code = [text for row in entry.rows for text in (row.bindings, f"=> {row.effects}", *row.notes)]
    lines = (h.div[h.code[shortened(each, _WIDEST)]] for each in [*code, *entry.notes] if each)
    name = h.div[h.b[entry.name]], h.small[entry.location]
    text = shortened(entry.text, _WIDEST)
    return h.tr[h.td(style=_CELL)[name], h.td(style=_CELL)[text, lines]]
