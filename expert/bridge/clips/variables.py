"""Pass the values of a rule's variables to Python, in one multifield."""

from collections.abc import Iterable, Iterator, Sequence

from expert.bridge.outcome import Bindings
from expert.bridge.probe import ADDRESS
from expert.language.constructs import Condition, bound_by, terms
from expert.language.tree import Node
from expert.language.values import Value


class Variables:
    """Some of the variables that these conditions bind. A multifield goes after its length."""

    def __init__(self, conditions: Sequence[Condition], extra: Iterable[str] = ()) -> None:
        self.names = [*bound_by(conditions), *extra]
        self._multifields = {
            term.variable
            for condition in conditions
            for each in condition.walk()
            if each.node.kind == "pattern"
            for term in terms(each.node)
            if term.kind == "multivariable"
        }.intersection(self.names)

    def expression(self) -> str:
        return " ".join(
            f"(length$ (create$ {name})) {name}" if name in self._multifields else name
            for name in self.names
        )

    def bindings(self, values: tuple[Value, ...]) -> Bindings:
        if not self._multifields:
            return dict(zip(self.names, values))
        bindings: Bindings = {}
        at = 0
        for name in self.names:
            if name in self._multifields:
                end: int = at + 1 + values[at]  # type: ignore[operator, assignment]
                bindings[name], at = values[at + 1 : end], end
            else:
                bindings[name], at = values[at], at + 1
        return bindings


def fact_addresses(conditions: Sequence[Condition]) -> list[tuple[str, list[Node]]]:
    """A variable for each fact that a match holds, and the patterns to which it must be added.

    The branches of an `or` share variables, so they give as many facts as the shortest does.
    """
    found = []
    for index, condition in enumerate(conditions):
        branches = condition.inner if condition.node.kind == "or" else [condition]
        for place, patterns in enumerate(zip(*map(_fact_patterns, branches))):
            taken = {each.address for each in patterns if each.address}
            if len(taken) < 2 and (not taken or all(each.address for each in patterns)):
                name = taken.pop() if taken else f"{ADDRESS}{index}" + f"-{place}" * bool(place)
                found.append((name, [each.node for each in patterns if not each.address]))
    return found


def _fact_patterns(condition: Condition) -> Iterator[Condition]:
    if condition.node.kind == "pattern" and condition.node.head != "object":
        yield condition
    elif condition.node.kind in ("and", "logical"):
        for each in condition.inner:
            yield from _fact_patterns(each)
