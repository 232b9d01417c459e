"""The globals that `; tune: NAME LOW HIGH` marks, and the same text with other values for them."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from expert.language.directives import directives
from expert.language.syntax.reader import parse
from expert.language.syntax.tree import Node, Source
from expert.support.diagnostics import Diagnostic
from expert.support.errors import UsageError
from expert.support.text import did_you_mean, unknown

Values = Mapping[str, float]


class Tunable(NamedTuple):
    """If the bounds and the value are all integers, it stays an integer."""

    name: str
    low: float
    high: float
    value: float
    start: int  # Where the value stands in the text.
    end: int
    global_name: str  # The numbers of a list, such as (create$ 5 9), are NAME-1 and NAME-2.

    @property
    def is_whole(self) -> bool:
        return all(type(each) is int for each in (self.low, self.high, self.value))

    def nearest(self, value: float) -> float:
        """The nearest value that it can take. A float keeps about four digits of its range."""
        value = min(self.high, max(self.low, value))
        if self.is_whole:
            return round(value)
        return round(float(value), 3 - math.floor(math.log10(self.high - self.low)))


def tunables_in(
    source: Source, forms: Sequence[Node] | None = None
) -> tuple[list[Tunable], list[Diagnostic]]:
    """To CLIPS the directive is a comment, so its faults are only warnings."""
    found: dict[str, Tunable] = {}
    faults = []
    marks = directives(source, "tune")
    values = _global_values(source, parse(source)[0] if forms is None else forms) if marks else {}
    for text, start, end in marks:
        first, *bounds = text.split() or [""]
        name = first.strip("?*")
        (low, high) = map(number, bounds if len(bounds) == 2 else ["", ""])
        node = values.get(name)
        parts = node.arguments if node and node.head == "create$" else [node] if node else []
        numbers = [value for part in parts if (value := number(part.text)) is not None]
        if low is None or high is None or low >= high:
            message = "this needs a name and two bounds"
            hint = "write  ; tune: centre 0 20"
        elif not node:
            message = f"this file defines no ?*{name}*"
            hint = did_you_mean(name, values)
        elif not parts or len(numbers) < len(parts):
            message = f"?*{name}* is not defined as a plain number, or a list of them"
            hint = ""
        else:
            for place, (part, value) in enumerate(zip(parts, numbers), 1):
                full_name = f"{name}-{place}" if node.is_form else name
                found[full_name] = Tunable(
                    name=full_name,
                    low=low,
                    high=high,
                    value=value,
                    start=part.start,
                    end=part.end,
                    global_name=name,
                )
            continue
        faults.append(source.fault(start, end, "bad-directive", message, hint, "warning"))
    return list(found.values()), faults


def with_values(source: Source, values: Values) -> str:
    """The text, in which only these numbers differ."""
    tunables = {each.name: each for each in tunables_in(source)[0]}
    for name in values.keys() - tunables.keys():
        if not tunables:
            raise UsageError(f"to set {name}, mark it:  ; tune: {name} LOW HIGH", file=source.name)
        raise UsageError(unknown("tunable global", name, tunables), file=source.name)
    text = source.text
    for each in sorted(map(tunables.__getitem__, values), key=lambda each: -each.start):
        if (value := values[each.name]) != each.value:
            written = float(value) if type(each.value) is float else value
            text = f"{text[: each.start]}{written}{text[each.end :]}"
    return text


def sources_with_values(sources: Sequence[Source], values: Values) -> list[Source]:
    """Each value goes into every file that marks it. The last is blamed for one that none does."""
    marked = [{each.name for each in tunables_in(source)[0]} for source in sources]
    marked[-1] |= values.keys() - set().union(*marked)
    found = []
    for source, names in zip(sources, marked):
        text = with_values(source, {name: values[name] for name in names & values.keys()})
        found.append(changed := Source(source.name, text, source.path))
        changed.includes = source.includes
        changed.loads = source.loads
    return found


def parse_values(texts: Mapping[str, str], file: str) -> dict[str, float]:
    """The values of `FILE:NAME=NUMBER,...`."""
    values = {}
    for name, text in texts.items():
        if (value := number(text)) is None:
            raise UsageError(f"{name} takes a number, not {text!r}", file=file)
        values[name] = value
    return values


def number(text: str) -> float | None:
    try:
        value = int(text) if text.lstrip("+-").isdecimal() else float(text)
    except ValueError:
        return None
    return value if abs(value) < 1e15 else None


def _global_values(source: Source, forms: Sequence[Node]) -> dict[str, Node]:
    return {
        name.text[2:-1]: value
        for form in forms
        if form.kind == "defglobal" and form.source is source
        for name, equals, value in zip(form.items, form.items[1:], form.items[2:])
        if name.kind == "global" and equals.text == "="
    }
