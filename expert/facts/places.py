"""Find the constants that the rules compare with each place that a host can fill.

A place is a slot, a field of an ordered fact, or the result of a host function. A constant counts
for the place in which it is written, and for those whose values a variable carries to it.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from expert.language.lookahead import RENAMED
from expert.language.program import Program
from expert.language.syntax.constructs import ROUTINES, bare, constraints, parameters_of, slot_forms
from expert.language.syntax.tree import Node
from expert.language.syntax.values import Value, constant
from expert.language.usage import QUERIES, Construct

_COMPARE = {"eq", "neq", "member$", "subsetp", "intersection$", "difference$", "delete-member$"}
_PASS_ON = {"create$", "first$", "rest$", "union$", "expand$"}
_ORIGINAL = {renamed: slot for slot, renamed in RENAMED.items()}


class Place(NamedTuple):
    relation: str
    field: str | int | None = None  # A slot, or an index. With None, any field.


MOVE = Place("candidate", "move")


def result_of(function: str) -> Place:
    return Place(f"({function})")


class Places:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._ahead = program.look_ahead.relations if program.look_ahead else {}
        self._written: dict[Hashable, list[Value]] = defaultdict(list)
        self._leads_to: dict[Hashable, list[Hashable]] = defaultdict(list)
        for construct in program.constructs:
            self._read(construct)

    def constants(self, place: Place) -> dict[Value, Value | None]:
        """Each constant, under any value that Python calls equal. The nearest one counts.

        It is None where the rules write that value in two types, such as 1 and 1.0.
        """
        found: dict[Value, Value | None] = {}
        level: list[Hashable] = [place]
        seen = set(level)
        while level:
            nearest: dict[Value, Value | None] = {}
            for value in (value for each in level for value in self._written.get(each, ())):
                if type(nearest.setdefault(value, value)) is not type(value):
                    nearest[value] = None
            found = nearest | found
            level = [far for each in level for far in self._next(each) if far not in seen]
            seen.update(level := list(dict.fromkeys(level)))
        return found

    def _next(self, node: Hashable) -> Iterator[Hashable]:
        yield from self._leads_to.get(node, ())
        if isinstance(node, Place) and isinstance(node.field, int):
            yield Place(node.relation)
        elif isinstance(node, Place) and node.relation.lower() in self._program.classes:
            yield Place("object", str(node.field).replace("_", "-"))

    def _read(self, construct: Construct) -> None:
        self._construct = construct
        self._relations: dict[str, list[str]] = defaultdict(list)  # Of each address variable.
        conditions = list(construct.rule.all_conditions()) if construct.rule else []
        for each in conditions:
            self._relations[each.address].append(bare(each.node.head))
        for call in (call for call in construct.calls if call.head in QUERIES and call.arguments):
            for member in (each for each in call.items[1].items if each.items):
                self._relations[member.items[0].variable] += [t.text for t in member.arguments]
        for pattern in (each.node for each in conditions if each.node.kind == "pattern"):
            for place, terms in self._fields(pattern):
                # A form after a colon is a test, and so is the colon. One after = is a value.
                self._link([place], self._values(t for t in terms if t.text not in (":", "=")))
        for use in construct.asserts:
            for place, terms in self._fields(use.node, has_slots=use.template is not None):
                self._store(place, terms)
        for call in construct.calls:
            self._read_call(call)
        self._read_declaration(construct.node)

    def _read_declaration(self, node: Node) -> None:
        name = self._construct.name
        if node.kind == "deftemplate":
            for slot in node.forms():
                facets = (f for f in slot.forms() if f.head.startswith(("default", "allowed-")))
                values = [value for facet in facets for value in facet.arguments]
                self._store(Place(name, slot.items[1].text), values)
        elif node.kind == "defglobal":
            for variable, sign, value in zip(node.items, node.items[1:], node.items[2:]):
                if sign.text == "=":
                    self._store(variable.text, [value])
        elif node.kind in ROUTINES:
            for index, parameter in enumerate(parameters_of(node)):
                self._leads_to[name, index] += self._values([parameter])[0]

    def _read_call(self, call: Node) -> None:
        arguments = call.arguments
        if not arguments:
            return
        if call.head in _COMPARE:
            self._link(self._values(arguments[:1])[0], self._values(arguments[1:]))
            self._link(self._values(arguments[1:])[0], self._values(arguments[:1]))
        elif call.head == "switch":
            cases = [case.items[1] for case in call.forms("case") if case.arguments]
            self._link(self._values(arguments[:1])[0], self._values(cases))
        elif call.head in ("bind", "foreach"):
            given = arguments[1:] if call.head == "bind" else arguments[1:2]
            for variable in self._values(arguments[:1])[0]:
                self._store(variable, given)
        elif call.head in ("modify", "duplicate"):
            for relation in self._relations.get(arguments[0].variable, ()):
                for slot in call.forms():
                    self._store(Place(relation, slot.head), slot.arguments)
        elif call.head in self._program.routines:
            for index, argument in enumerate(arguments):
                for node in self._values([argument])[0]:
                    self._leads_to[node].append((call.head, index))

    def _link(self, nodes: Sequence[Hashable], values: tuple[list[Hashable], list[Value]]) -> None:
        """The nodes are compared with the values, so each needs the type of the others."""
        others, constants = values
        for node in nodes:
            self._written[node] += constants
            self._leads_to[node] += others
            for other in others:
                self._leads_to[other].append(node)

    def _store(self, target: Hashable, terms: Iterable[Node]) -> None:
        """Values that go into one place need its type, but not each other's."""
        nodes, constants = self._values(terms)
        self._written[target] += constants
        for node in nodes:
            self._leads_to[node].append(target)

    def _values(self, terms: Iterable[Node]) -> tuple[list[Hashable], list[Value]]:
        """The variables and the places among some expressions, and the constants."""
        nodes: list[Hashable] = []
        constants: list[Value] = []
        pending = list(terms)
        for term in pending:
            address, _, slot = term.variable.partition(":")
            if term.head == "fact-slot-value" and len(term.arguments) == 2:
                address, slot = term.items[1].variable, term.items[2].text
            if slot:
                nodes += (Place(each, slot) for each in self._relations.get(address, ()))
            elif term.variable:
                nodes.append((self._construct, term.variable))
            elif term.kind == "global":
                nodes.append(term.text.removeprefix("$"))
            elif term.head in _PASS_ON or term.head == "nth$":
                pending += term.arguments[term.head == "nth$" :]
            elif self._program.host and term.head in self._program.host.functions:
                nodes.append(result_of(term.head))
            elif (value := constant(term)) is not None:
                constants.append(value)
        return nodes, constants

    def _fields(
        self, fact: Node, has_slots: bool | None = None
    ) -> Iterator[tuple[Place, Sequence[Node]]]:
        """Each place of a pattern or an asserted fact, with what is written there."""
        name = bare(fact.head)
        relation = self._ahead.get(name, name)
        if slot_forms(fact) if has_slots is None else has_slots:
            for slot in slot_forms(fact):
                own = slot.head.replace("_", "-") if name == "object" else slot.head
                if name not in self._ahead:
                    yield Place(relation, own), slot.arguments
                else:
                    place = MOVE if own == "move" else Place(relation, _ORIGINAL.get(own, own))
                    yield place, slot.arguments
            return
        groups = constraints(fact)
        if name in self._ahead and groups:
            yield MOVE, groups.pop(0)
        is_counted = True  # After a multifield, it is unknown which field is which.
        for index, group in enumerate(groups):
            is_counted = is_counted and not group[0].text.startswith("$")
            yield Place(relation, index if is_counted else None), group
