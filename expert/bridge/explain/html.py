"""Write the sections of an explanation as HTML, for a notebook."""

from expert.bridge.explain.data import ExplanationData
from expert.bridge.explain.layout import OWN_RULES, Entry, Grid, Section, sections
from expert.support.html import Markup, tag
from expert.support.text import shortened

_MOST_ENTRIES = 30  # A notebook stores its output.
_WIDEST = 600
_CELL = "text-align: left; vertical-align: top"
_NUMBER = "text-align: right"


def as_html(explanation: ExplanationData, board: str = "") -> str:
    """`board` is `Markup`."""
    headline, *others = map(_section, sections(explanation, OWN_RULES))
    warnings = (tag("p", f"Warning: {each}") for each in explanation.warnings)
    # Without these classes, Jupyter takes the text between two $?variables for a formula.
    return tag("div", board, headline, *warnings, *others, class_="tex2jax_ignore mathjax_ignore")


def _section(section: Section) -> Markup:
    parts = [tag("p", each if n else tag("b", each)) for n, each in enumerate(section.sentences)]
    if section.grid:
        parts.append(_grid(section.grid))
    if section.entries:
        parts.append(tag("table", *map(_entry, section.entries[:_MOST_ENTRIES])))
    if len(section.entries) > _MOST_ENTRIES:
        parts.append(tag("p", f"These are the first {_MOST_ENTRIES}."))
    if section.note:
        parts.append(tag("p", section.note))
    if not section.title:
        return tag("div", *parts)
    title = tag("summary", f"{section.title} ({len(section.entries):,})")
    return tag("details", title, *parts, **({} if section.is_minor else {"open": ""}))


def _grid(grid: Grid) -> Markup:
    rows = [tag("tr", *(tag("th", cell, style=_NUMBER) for cell in grid.header))]
    for name, *cells in grid.rows:
        numbers = (tag("td", cell, style=_NUMBER) for cell in cells)
        rows.append(tag("tr", tag("th", name, style=_CELL), *numbers))
    return tag("table", *rows)


def _entry(entry: Entry) -> Markup:
    code = [text for row in entry.rows for text in (row.bindings, f"=> {row.effects}", *row.notes)]
    lines = (
        tag("div", tag("code", shortened(each, _WIDEST))) for each in [*code, *entry.notes] if each
    )
    name = tag("div", tag("b", entry.name)), tag("small", entry.location)
    text = shortened(entry.text, _WIDEST)
    return tag("tr", tag("td", *name, style=_CELL), tag("td", text, *lines, style=_CELL))
