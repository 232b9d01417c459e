"""Pass the values of a rule's variables to Python."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from expert.bridge.clips.binding.native import Clips
from expert.bridge.outcome import Bindings, FactRecord
from expert.bridge.probe import ADDRESS
from expert.language.syntax.constructs import Condition, bound_by, constraints, slot_forms, terms
from expert.language.syntax.tree import Node


class Variables:
    """The variables that some conditions bind, as the arguments of a raw function.

    Each argument costs a call, so the facts and single fields go together in the first. A variable
    that is a whole slot of one of those facts is not passed at all.
    """

    def __init__(
        self,
        conditions: Sequence[Condition],
        facts: Sequence[tuple[str, list[Node]]] = (),
        extra: Iterable[str] = (),
    ) -> None:
        """`facts` comes from `fact_addresses`, where the caller has a record of each fact."""
        self._names = dict.fromkeys([*bound_by(conditions), *extra], "")
        self._count = len(facts)
        self._facts = [(name, at) for at, (name, _) in enumerate(facts) if name in self._names]
        self._slots = [
            (groups[0][0].variable, at, slot.head, groups[0][0].kind == "multivariable")
            for at, (_, patterns) in enumerate(facts)
            for slot in (slot_forms(patterns[0]) if len(patterns) == 1 else ())
            if len(groups := constraints(slot)) == 1
            and groups[0][0].variable
            and len(groups[0]) == 1
        ]
        known = {name for name, *_ in (*self._facts, *self._slots)}
        multifields = {
            term.variable
            for condition in conditions
            for each in condition.walk()
            if each.node.kind == "pattern"
            for term in terms(each.node)
            if term.kind == "multivariable"
        }
        self._multifields = [name for name in self._names if name in multifields - known]
        self._singles = [name for name in self._names if name not in multifields | known]
        first = " ".join([*(name for name, _ in facts), *self._singles])
        self.arguments = f"(create$ {first}) {' '.join(self._multifields)}"

    def read(
        self, clips: Clips, records: Mapping[int, FactRecord]
    ) -> tuple[Bindings, list[FactRecord]]:
        """The bindings, and the record of each of the facts."""
        addresses, count = clips.next_addresses(), self._count
        matched = list(map(records.__getitem__, addresses[:count]))
        bindings: Bindings = self._names.copy()  # type: ignore[assignment]
        if self._singles:
            bindings.update(zip(self._singles, map(clips.reader.__getitem__, addresses[count:])))
        for name in self._multifields:
            bindings[name] = clips.next_value()
        for name, at in self._facts:
            bindings[name] = matched[at].fact
        for name, at, slot, is_multifield in self._slots:
            _, slots, values = matched[at].fact
            value = values[slots.index(slot)]  # type: ignore[union-attr]
            # A single-field variable may stand for the only field of a multislot.
            bindings[name] = value[0] if not is_multifield and type(value) is tuple else value
        return bindings, matched


def fact_addresses(conditions: Sequence[Condition]) -> list[tuple[str, list[Node]]]:
    """A variable for each fact that a match holds, with its pattern in each branch.

    The branches of an `or` share variables, so they give as many facts as the shortest does.
    """
    found = []
    for index, condition in enumerate(conditions):
        branches = condition.inner if condition.node.kind == "or" else [condition]
        for place, patterns in enumerate(zip(*map(_fact_patterns, branches))):
            taken = {each.address for each in patterns if each.address}
            if len(taken) < 2 and (not taken or all(each.address for each in patterns)):
                name = (
                    taken.pop() if taken else f"{ADDRESS}{index}" + (f"-{place}" if place else "")
                )
                found.append((name, [each.node for each in patterns]))
    return found


def _fact_patterns(condition: Condition) -> Iterator[Condition]:
    if condition.node.kind == "pattern" and condition.node.head != "object":
        yield condition
    elif condition.node.kind in ("and", "logical"):
        for each in condition.inner:
            yield from _fact_patterns(each)
