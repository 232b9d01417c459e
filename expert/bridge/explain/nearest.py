"""Find the facts that come nearest to matching a pattern. CLIPS says only what matched."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import islice

from expert.bridge.outcome import Bindings, FactRecord
from expert.language.constructs import constraints, slot_forms, terms
from expert.language.tree import Node
from expert.language.values import Fact, Value, constant, fields, same

_MOST_COMPARISONS = 500
_MOST_SHOWN = 3
_UNSURE = 1e-6  # for a function call, which only CLIPS can judge
_constraints, _slot_forms = lru_cache(1000)(constraints), lru_cache(1000)(slot_forms)


def nearest(
    pattern: Node, records: Sequence[FactRecord], matches: Sequence[Bindings]
) -> tuple[Bindings, list[FactRecord]]:
    """The match that comes closest, and the facts that nearly fit it."""
    used = _variables(pattern)
    distinct = {tuple(map(match.get, used)): match for match in matches}.values()
    best: tuple[float, Bindings, list[float]] | None = None
    for match in islice(distinct, 1 + _MOST_COMPARISONS // len(records)):
        distances = _distances(pattern, [record.fact for record in records], match)
        if not best or min(distances) < best[0]:
            best = min(distances), match, distances
    assert best
    least, match, distances = best
    return match, [record for record, far in zip(records, distances) if far == least][:_MOST_SHOWN]


@lru_cache(1000)
def _variables(pattern: Node) -> list[str]:
    return [node.variable for node in terms(pattern) if node.variable]


def _distances(pattern: Node, facts: Sequence[Fact], bindings: Bindings) -> list[float]:
    """Count the fields that differ. A slot outweighs all after it: the first say what is meant."""
    if not _slot_forms(pattern):
        groups = _constraints(pattern)
        return [0.0 if f.slots else _sequence(groups, f.values, bindings) for f in facts]
    totals = [0.0] * len(facts)
    for index, slot in enumerate(_slot_forms(pattern)):
        groups, costs = _constraints(slot), dict[object, float]()
        for at, fact in enumerate(facts):
            value = fact.get(slot.head)
            if (cost := costs.get((value, type(value)))) is None:
                cost = (
                    0.0 if value is None else min(1.0, _sequence(groups, fields(value), bindings))
                )
                costs[value, type(value)] = cost
            totals[at] += cost / 2**index
    return totals


def _sequence(
    groups: Sequence[list[Node]], values: Sequence[Value], bindings: Mapping[str, Value]
) -> float:
    if len(groups) == len(values) == 1:
        return 0.0 if groups[0][0].text.startswith("$") else _field(groups[0], values[0], bindings)
    # costs[n] is the least cost of matching the groups so far with the first n values.
    costs = [float(skipped) for skipped in range(len(values) + 1)]
    for group in groups:
        if group[0].text.startswith("$"):
            costs = [min(costs[: end + 1]) for end in range(len(costs))]
        else:
            before, costs = costs, [costs[0] + 1]
            for end, value in enumerate(values, 1):
                matched = before[end - 1] + _field(group, value, bindings)
                costs.append(min(matched, before[end] + 1, costs[-1] + 1))
    return costs[-1]


def _field(group: list[Node], value: Value, bindings: Mapping[str, Value]) -> float:
    if len(group) == 1:
        wanted = bindings.get(group[0].variable) if group[0].variable else constant(group[0])
        return float(wanted is not None and not same(wanted, value))
    if len(group) > 2 and group[0].variable and group[1].text == "&":
        return max(_field(group[:1], value, bindings), _field(group[2:], value, bindings))
    alternatives, negated = [0.0], False
    for term, following in zip(group, [*group[1:], None], strict=True):
        if term.text == "|":
            alternatives.append(0.0)
        elif term.is_form:
            alternatives[-1] = max(alternatives[-1], _UNSURE)
        elif term.kind != "connective" and not (following and following.is_form):
            wanted = bindings.get(term.variable) if term.variable else constant(term)
            if wanted is not None and same(wanted, value) == negated:
                alternatives[-1] = 1.0
        negated = term.text == "~"
    return min(alternatives)
