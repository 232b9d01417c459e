"""Rank the facts that come near to a pattern. Whether one matches is for CLIPS to say."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import accumulate, islice, takewhile
from typing import NamedTuple

from expert.engine.outcome import Bindings, FactRecord
from expert.language.syntax.constructs import constraints, slot_forms, terms
from expert.language.syntax.tree import Node
from expert.language.syntax.values import (
    Fact,
    Value,
    constant,
    fields,
    is_address,
    looks_like,
    same,
    written,
)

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
    match: int  # An index into the matches.
    records: list[FactRecord]  # The nearest comes first.
    distance: float  # It is 0 if the facts may match, and below 1 if only types or capitals differ.


def filled(pattern: Node, match: Mapping[str, Value]) -> str:
    """The pattern as text, with the values of its variables."""

    def field(group: list[Node]) -> str:
        if group[0].variable in match and (len(group) == 1 or group[1].text == "&"):
            return written(match[group[0].variable])
        return "".join(map(term, group))

    def term(node: Node) -> str:
        return written(match[node.variable]) if node.variable in match else str(node)

    slots = slot_forms(pattern)
    parts = [filled(slot, match) for slot in slots] or list(map(field, constraints(pattern)))
    return f"({' '.join(filter(None, [pattern.head, *parts]))})"


def nearest(pattern: Node, records: Sequence[FactRecord], matches: Sequence[Bindings]) -> Nearest:
    """The match that comes closest, and the facts that nearly fit it.

    Each slot in turn keeps the facts in which fewest fields differ, because the first slots of a
    pattern say which fact is meant. What only CLIPS can judge, such as a call, counts as fitting.
    """
    parts = _parts(pattern)
    tried = [0]
    if len(matches) > 1:
        used = [variable for part in parts for variable in part.variables]
        distinct = {tuple(map(match.get, used)): index for index, match in enumerate(matches)}
        tried = list(islice(distinct.values(), 1 + _MOST_COMPARISONS // len(records)))
    pairs = [(index, record) for index in tried for record in records]
    distance = 0.0
    for name, _, cost in parts:
        if len(pairs) == 1 and distance >= 1:
            break
        costs = [
            0 if value is None else cost(value, matches[index])
            for index, record in pairs
            for value in [record.fact.get(name) if name else record.fact.values]
        ]
        least = min(costs)
        distance += least
        pairs = [pair for pair, each in zip(pairs, costs) if each == least]
    if len(pairs) > 1 and any(record.ended_by for _, record in pairs):
        pairs.sort(key=lambda pair: _rank_of_version(pattern, pair[1], matches[pair[0]]))
    best = pairs[0][0]
    return Nearest(best, [record for index, record in pairs if index == best], distance)


def _rank_of_version(pattern: Node, record: FactRecord, match: Bindings) -> tuple[float, float]:
    """Of the versions of a fact, the nearest has the closest numbers, or else lasted longest."""
    gap = sum(
        min(abs(value - number) for number in numbers)
        for value, wanted in _side_by_side(pattern, record.fact, match)
        if isinstance(value, int | float)
        and (numbers := [each for each in wanted if isinstance(each, int | float)])
    )
    return gap, -(record.ended_by or float("inf"))


def type_clashes(pattern: Node, fact: Fact, match: Bindings) -> list[tuple[Value, Value]]:
    """Pairs of a value in the fact and one that the pattern wants, which differ only in type."""
    clashes = []
    for form in slot_forms(pattern) or [pattern]:
        values = fields(fact.values if form is pattern else fact.get(form.head) or ())
        for wanted in (match.get(term.variable, constant(term)) for term in terms(form)):
            if wanted is not None and not any(same(wanted, value) for value in values):
                clashes += [(value, wanted) for value in values if looks_like(value, wanted)]
    return clashes


def _side_by_side(
    pattern: Node, fact: Fact, match: Bindings
) -> Iterator[tuple[Value, list[Value | None]]]:
    """Each field before any multifield, with the values that its constraint mentions."""
    for form in slot_forms(pattern) or [pattern]:
        values = fact.values if form is pattern else fact.get(form.head)
        groups = takewhile(lambda group: not group[0].text.startswith("$"), constraints(form))
        for group, value in zip(groups, () if values is None else fields(values)):
            words = (node for term in group for node in term.walk())
            yield value, [match.get(word.variable, constant(word)) for word in words]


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
    only = groups[0] if len(groups) == 1 else None

    def cost(value: Value, bindings: Bindings) -> float:
        if only and type(value) is not tuple:
            return only(value, bindings)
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
    if len(group) == 1:  # Most are like this, and every fact is ranked against them.
        return partial(_cost_of_one_word, group[0].variable, constant(group[0]))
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
                if wanted is None or (is_negated and is_address(value)):
                    continue
                total += same(wanted, value) if is_negated else _difference(wanted, value)
            least = min(least, total)
        return least

    return cost


def _cost_of_one_word(
    variable: str, literal: Value | None, value: Value, bindings: Bindings
) -> float:
    wanted = bindings.get(variable, literal)
    return 0 if wanted is None else _difference(wanted, value)


def _difference(wanted: Value, value: Value) -> float:
    if type(wanted) is type(value):
        if wanted == value:
            return 0
    elif is_address(value) and isinstance(wanted, Fact):
        return 0
    elif looks_like(wanted, value):
        return _OTHER_TYPE
    is_text = isinstance(wanted, str) and isinstance(value, str)
    return _OTHER_CASE if is_text and str(wanted).lower() == str(value).lower() else 1


def _binds_first(group: list[Node]) -> bool:
    return len(group) > 2 and bool(group[0].variable) and group[1].text == "&"
