"""Find the facts that come nearest to matching a pattern. CLIPS says only what matched."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import accumulate, islice
from typing import NamedTuple

from expert.bridge.outcome import Bindings, FactRecord
from expert.language.constructs import constraints, slot_forms, terms
from expert.language.tree import Node
from expert.language.values import Value, constant, fields, same

_MOST_COMPARISONS = 500
_MOST_SHOWN = 3
_Cost = Callable[[Value, Bindings], int]


class _Part(NamedTuple):
    """A slot of a pattern, or the whole of an ordered pattern, which has no name."""

    name: str
    variables: list[str]
    cost: _Cost


def nearest(
    pattern: Node, records: Sequence[FactRecord], matches: Sequence[Bindings]
) -> tuple[Bindings, list[FactRecord]]:
    """The match that comes closest, and the facts that nearly fit it.

    Each slot in turn keeps the facts in which fewest fields differ, because the first slots of a
    pattern say which fact is meant. A function call counts as fitting: only CLIPS can judge it.
    """
    parts = _parts(pattern)
    used = [variable for part in parts for variable in part.variables]
    distinct = {tuple(map(match.get, used)): match for match in matches}.values()
    tried = islice(distinct, 1 + _MOST_COMPARISONS // len(records))
    pairs = [(match, record) for match in tried for record in records]
    for name, _, cost in parts:
        if len(pairs) == 1:
            break
        costs = [
            0 if value is None else cost(value, match)
            for match, record in pairs
            for value in [record.fact.get(name) if name else record.fact.values]
        ]
        least = min(costs)
        pairs = [pair for pair, each in zip(pairs, costs) if each == least]
    best = pairs[0][0]
    return best, [record for match, record in pairs if match is best][:_MOST_SHOWN]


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

    def cost(value: Value, bindings: Bindings) -> int:
        values = fields(value)
        if is_slot and (len(values) < fixed or len(values) > fixed == len(groups)):
            return 1  # A slot costs no more than this.
        if len(groups) == len(values) == 1:
            return groups[0](values[0], bindings) if groups[0] else 0
        # costs[n] is the least cost of matching the groups so far with the first n values.
        costs = list(range(len(values) + 1))
        for group in groups:
            if group is None:
                costs = list(accumulate(costs, min))
                continue
            before, costs = costs, [costs[0] + 1]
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

    def cost(value: Value, bindings: Bindings) -> int:
        for tests in alternatives:
            for variable, literal, is_negated in tests:
                wanted = bindings.get(variable, literal)
                if wanted is not None and same(wanted, value) == is_negated:
                    break
            else:
                return 0
        return 1

    return cost


def _binds_first(group: list[Node]) -> bool:
    return len(group) > 2 and bool(group[0].variable) and group[1].text == "&"
