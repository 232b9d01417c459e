"""Read a pattern, and find the facts that come nearest to it. CLIPS says only what matched."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import accumulate, islice
from typing import NamedTuple

from expert.engine.outcome import Bindings, FactRecord
from expert.language.program import Program
from expert.language.syntax.constructs import bare, constraints, slot_forms, terms
from expert.language.syntax.reader import parse
from expert.language.syntax.tree import Node, Source
from expert.language.syntax.values import Fact, Value, constant, fields, looks_like, same, written
from expert.support.errors import UsageError
from expert.support.text import shortened, unknown

_MOST_COMPARISONS = 500
# What it costs that a value differs from the wanted one only in this way.
_OTHER_TYPE = 0.001
_OTHER_CASE = 0.9
_Cost = Callable[[Value, Bindings], float]


class _Part(NamedTuple):
    """A slot of a pattern, or the whole of an ordered pattern, which has no name."""

    name: str
    variables: list[str]
    cost: _Cost


class Nearest(NamedTuple):
    match: Bindings
    records: list[FactRecord]
    distance: float  # It is 0 if the facts fit, and below 1 if only types or capitals differ.


def read_pattern(text: str, programs: Sequence[Program]) -> Node:
    """The pattern in a question. A relation that stands alone matches all its facts."""
    inner = text.strip() if text.lstrip().startswith("(") else f"({text})"
    forms, faults = parse(Source("", f"(defrule question {inner}\n=>)"))
    patterns = forms[0].forms() if len(forms) == 1 and not faults else []
    if (
        len(patterns) != 1
        or patterns[0].kind != "pattern"
        or any(t.is_form for t in terms(patterns[0]))
    ):
        raise UsageError(
            f"{shortened(text)} is not one fact; write it like (fix battery) or (fix ?)"
        )
    pattern = patterns[0]
    relation = bare(pattern.head)
    known = {name for each in programs for name in each.owners}
    is_open = any(
        each.called & {"assert-string", "eval", "build", "load-facts"} for each in programs
    )
    if relation not in known and relation != "object" and not is_open:
        raise UsageError(unknown("relation", relation, sorted(known)))
    if template := next((p.templates[relation] for p in programs if relation in p.templates), None):
        for item in pattern.arguments:
            if item.head not in template.slots:
                raise UsageError(
                    f"{relation}: {unknown('slot', item.head or item.text, template.slots)}"
                )
    elif slot_forms(pattern) and relation != "object" and not is_open:
        raise UsageError(f"{relation} facts have no slots; write their fields in order")
    return pattern


def filled(pattern: Node, match: Bindings) -> str:
    """The pattern as text, with the values of its variables."""

    def rewrite(form: Node, parts: list[str]) -> str | None:
        is_plain = all(item.kind != "connective" for item in form.items)
        values = (
            written(match[i.variable]) if i.variable in match else part
            for i, part in zip(form.items, parts)
        )
        return f"({' '.join(values)})" if is_plain else None

    return pattern.written(rewrite)


def fits(pattern: Node, record: FactRecord) -> bool:
    """Whether a fact of the pattern's relation fits it, if no variable is bound."""
    return not pattern.arguments or not nearest(pattern, [record], [{}]).distance


def nearest(pattern: Node, records: Sequence[FactRecord], matches: Sequence[Bindings]) -> Nearest:
    """The match that comes closest, and the facts that nearly fit it.

    Each slot in turn keeps the facts in which fewest fields differ, because the first slots of a
    pattern say which fact is meant. A function call counts as fitting: only CLIPS can judge it.
    """
    parts = _parts(pattern)
    used = [variable for part in parts for variable in part.variables]
    distinct = {tuple(map(match.get, used)): match for match in matches}.values()
    tried = islice(distinct, 1 + _MOST_COMPARISONS // len(records))
    pairs = [(match, record) for match in tried for record in records]
    distance = 0.0
    for name, _, cost in parts:
        if len(pairs) == 1 and distance >= 1:
            break
        costs = [
            0 if value is None else cost(value, match)
            for match, record in pairs
            for value in [record.fact.get(name) if name else record.fact.values]
        ]
        least = min(costs)
        distance += least
        pairs = [pair for pair, each in zip(pairs, costs) if each == least]
    best = pairs[0][0]
    return Nearest(best, [record for match, record in pairs if match is best], distance)


def type_clashes(pattern: Node, fact: Fact, bindings: Bindings) -> list[tuple[Value, Value]]:
    """Pairs of a value in the fact and one that the pattern wants, which differ only in type."""
    clashes = []
    for form in slot_forms(pattern) or [pattern]:
        values = fields(fact.values if form is pattern else fact.get(form.head) or ())
        for wanted in (bindings.get(term.variable, constant(term)) for term in terms(form)):
            if wanted is not None and not any(same(wanted, value) for value in values):
                clashes += [(value, wanted) for value in values if looks_like(value, wanted)]
    return clashes


@lru_cache(1000)
def _parts(pattern: Node) -> list[_Part]:
    slots = slot_forms(pattern)
    return [
        _Part(
            form.head if slots else "",
            [t.variable for t in terms(form) if t.variable],
            _sequence(form, bool(slots)),
        )
        for form in slots or [pattern]
    ]


def _sequence(form: Node, is_slot: bool) -> _Cost:
    """None stands for a multifield constraint, which takes any number of fields."""
    groups = [
        None if group[0].text.startswith("$") else _field(group) for group in constraints(form)
    ]

    fixed = len(groups) - groups.count(None)

    def cost(value: Value, bindings: Bindings) -> float:
        values = fields(value)
        if form.head == "is-a" and groups and groups[0]:  # An object is of all its classes.
            return min(groups[0](each, bindings) for each in values)
        if is_slot and (len(values) < fixed or len(values) > fixed == len(groups)):
            return 1  # A slot costs no more than this.
        if len(groups) == len(values) == 1:
            return groups[0](values[0], bindings) if groups[0] else 0
        # costs[n] is the least cost of matching the groups so far with the first n values.
        costs = list(map(float, range(len(values) + 1)))
        for group in groups:
            if group is None:
                costs = list(accumulate(costs, min))
                continue
            before = costs
            costs = [before[0] + 1]
            for end, each in enumerate(values, 1):
                costs.append(
                    min(before[end - 1] + group(each, bindings), before[end] + 1, costs[-1] + 1)
                )
        return min(1, costs[-1]) if is_slot else costs[-1]

    return cost


def _field(group: list[Node]) -> _Cost:
    """A leading `?x&` applies to all the alternatives after it."""
    shared, rest = (group[:1], group[2:]) if _binds_first(group) else ([], group)
    first = [(term.variable, None, False) for term in shared]
    alternatives: list[list[tuple[str, Value | None, bool]]] = [list(first)]
    negated = False
    for term, following in zip(rest, [*rest[1:], None]):
        if term.text == "|":
            alternatives.append(list(first))
        elif not (term.is_form or term.kind == "connective" or (following and following.is_form)):
            alternatives[-1].append((term.variable, constant(term), negated))
        negated = term.text == "~"

    def cost(value: Value, bindings: Bindings) -> float:
        least = 1.0
        for tests in alternatives:
            total = 0.0
            for variable, literal, is_negated in tests:
                wanted = bindings.get(variable, literal)
                if wanted is not None and same(wanted, value) == is_negated:
                    total += 1 if is_negated else _difference(wanted, value)
            least = min(least, total)
        return least

    return cost


def _difference(wanted: Value, value: Value) -> float:
    if looks_like(wanted, value):
        return _OTHER_TYPE
    is_text = isinstance(wanted, str) and isinstance(value, str)
    return _OTHER_CASE if is_text and str(wanted).lower() == str(value).lower() else 1


def _binds_first(group: list[Node]) -> bool:
    return len(group) > 2 and bool(group[0].variable) and group[1].text == "&"
