"""How near a fact comes to matching a pattern. CLIPS says only what matched."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from expert.language.constructs import constraints, slot_forms
from expert.language.tree import Node
from expert.language.values import Fact, Value, constant, fields, same

_UNSURE = 1e-6  # for a function call, which only CLIPS can judge
_constraints, _slot_forms = lru_cache(1000)(constraints), lru_cache(1000)(slot_forms)


def distance(pattern: Node, fact: Fact, bindings: Mapping[str, Value]) -> float:
    """Counts the fields that differ. A slot outweighs all after it: the first say what is meant."""
    if fact.slots is None:
        return _sequence(_constraints(pattern), fact.values, bindings)
    return sum(
        min(1.0, _sequence(_constraints(slot), fields(value), bindings)) / 2**index
        for index, slot in enumerate(_slot_forms(pattern))
        if (value := fact.get(slot.head)) is not None
    )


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
