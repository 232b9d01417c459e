"""Write an explanation as HTML, for a notebook."""

from collections.abc import Sequence
from pathlib import Path

from expert.bridge.explain.data import Firing, Miss, WhyNot
from expert.support.html import Markup, tag
from expert.support.text import assignments, shortened

_MOST_ROWS = 30  # A notebook stores its output.
_WIDEST = 300
_CELL = "text-align: left; vertical-align: top"


def as_html(
    summary: str,
    chain: Sequence[Firing],
    fired: Sequence[Firing],
    not_fired: Sequence[Miss],
    asked: WhyNot | None,
    warnings: Sequence[str],
    board: str = "",
) -> str:
    """`chain` has the firings that led to the move, and `board` is `Markup`."""
    parts = [board, tag("p", tag("b", summary))]
    parts += (tag("p", f"Warning: {each}") for each in warnings)
    if asked:
        parts += [
            tag("p", tag("b", f"Why not {asked.move}? "), asked.verdict),
            _section(f"For {asked.move}", asked.spoke_for, True),
            _section(f"Against {asked.move}", asked.spoke_against, True),
            _section(f"Would have chosen {asked.move}", asked.would_choose, True),
        ]
    numbers = {each.number for each in chain}
    others = [f for f in fired if not (f.number in numbers or f.library or f.earlier)]
    parts += [
        _section("Why", chain, not asked),
        _section("Also fired" if chain else "Fired", others, not (asked or chain)),
        _section("Did not fire", [miss for miss in not_fired if not miss.library], False),
    ]
    # Without these classes, Jupyter takes the text between two $?variables for a formula.
    return tag("div", *parts, class_="tex2jax_ignore mathjax_ignore")


def _section(title: str, rules: Sequence[Firing | Miss], is_open: bool) -> Markup:
    if not rules:
        return Markup()
    parts = [
        tag("summary", f"{title} ({len(rules):,})"),
        tag("table", *map(_row, rules[:_MOST_ROWS])),
    ]
    if len(rules) > _MOST_ROWS:
        parts.append(tag("p", f"These are the first {_MOST_ROWS}."))
    return tag("details", *parts, **({"open": ""} if is_open else {}))


def _row(rule: Firing | Miss) -> Markup:
    if isinstance(rule, Firing):
        details = [assignments(rule.bindings), f"=> {rule.effects_in_words}"]
    else:
        details = [rule.reason_in_words, *(f"nearest: {f}" for f in rule.unnamed_nearest[:1])]
    name = tag("div", tag("b", rule.rule)), tag("small", f"{Path(rule.file).name}:{rule.line}")
    lines = (tag("div", tag("code", shortened(each, _WIDEST))) for each in details if each)
    return tag("tr", tag("td", *name, style=_CELL), tag("td", rule.comment, *lines, style=_CELL))
