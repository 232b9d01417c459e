"""Convert Python values to fields, in the types that the rules compare each place with."""

import math
import numbers
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from enum import Enum, Flag
from typing import Any, NamedTuple
from uuid import UUID

from expert.facts.template import declared_fields
from expert.language.lookahead import RENAMED
from expert.language.program import Program
from expert.language.syntax.constructs import ROUTINES, bare, constraints, parameters_of, slot_forms
from expert.language.syntax.tree import Node
from expert.language.syntax.values import Infinity, InstanceName, Text, Value, constant, is_symbol
from expert.language.usage import QUERIES, Construct
from expert.support.errors import ConversionError
from expert.support.text import shortened

_COMPARE = {"eq", "neq", "member$", "subsetp", "intersection$", "difference$", "delete-member$"}
_PASS_ON = {"create$", "first$", "rest$", "union$", "expand$"}
_ORIGINAL = {renamed: slot for slot, renamed in RENAMED.items()}
_MAX_CACHED = 10_000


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
                address = term.items[1].variable
                slot = term.items[2].text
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
                slot_name = slot.head.replace("_", "-") if name == "object" else slot.head
                if name not in self._ahead:
                    yield Place(relation, slot_name), slot.arguments
                else:
                    place = (
                        MOVE
                        if slot_name == "move"
                        else Place(relation, _ORIGINAL.get(slot_name, slot_name))
                    )
                    yield place, slot.arguments
            return
        groups = constraints(fact)
        if name in self._ahead and groups:
            yield MOVE, groups.pop(0)
        is_counted = True  # After a multifield, it is unknown which field is which.
        for index, group in enumerate(groups):
            is_counted = is_counted and not group[0].text.startswith("$")
            yield Place(relation, index if is_counted else None), group


class Field:
    """One place that a host fills. CLIPS never matches "red" with red, nor 1.0 with 1.

    Its declared types come first, and then the way in which the rules write that value in that
    place. Otherwise text becomes a symbol, and a number keeps its type.
    """

    def __init__(
        self,
        name: str,
        constants: Mapping[Value, Value | None],
        types: frozenset[str] = frozenset(),
        renamed: Mapping[str, str] = {},
    ) -> None:
        """Each word in `renamed` is replaced by another."""
        self._name = name
        self._constants = {key: value for key, value in constants.items() if value is not None}
        self._types = types
        self._renamed = renamed
        self._takes_integers = not types or "INTEGER" in types
        self._takes_floats = not types or "FLOAT" in types
        self._floats = {value for value in self._constants.values() if type(value) is float}
        self._texts: dict[str, Value] = {}

    def value(self, obj: Any) -> Value:
        """Convert any value to a single field or a multifield."""
        is_plain = type(obj) is int or type(obj) is str
        return self.single(obj) if is_plain or not is_collection(obj) else self.multifield(obj)

    def multifield(self, objects: Any) -> Value:
        objects = as_lists(objects)
        if not is_collection(objects):
            return () if objects is None else (self.single(objects),)
        return tuple(map(self.single, in_order(objects)))

    def single(self, obj: Any) -> Value:
        kind = type(obj)
        if kind is int:
            if self._takes_integers and obj.bit_length() < 64 and obj not in self._floats:
                return obj  # type: ignore[no-any-return]
        elif kind is str:
            if obj in self._texts:
                return self._texts[obj]
        elif kind is float and self._takes_floats and 0 < obj % 1 < 1:
            return obj  # type: ignore[no-any-return]
        try:
            value = self._converted(obj)
        except ConversionError as error:
            raise ConversionError(f"{self._name}: {error}") from None
        if kind is str and len(self._texts) < _MAX_CACHED:
            self._texts[obj] = value
        return value

    def _converted(self, obj: Any) -> Value:
        types = self._types
        if isinstance(obj, Enum):
            by_name = not isinstance(obj, int | str) or (
                types == {"SYMBOL"} and isinstance(obj, int)
            )
            is_empty_flag = isinstance(obj, Flag) and obj.name is None
            obj = obj.name if by_name and not is_empty_flag else obj.value
        if getattr(obj, "ndim", None) == 0:
            obj = obj.item()
        value: Value
        if type(obj) is InstanceName and (not types or "INSTANCE-NAME" in types):
            return obj
        if obj is None or isinstance(obj, bool):
            value = "nil" if obj is None else "TRUE" if obj else "FALSE"
        elif isinstance(obj, str | UUID):
            value = self._text("".join(obj) if isinstance(obj, str) else str(obj))
        elif isinstance(obj, numbers.Real):
            value = self._number(obj)
        else:
            raise ConversionError(
                f"cannot put {quoted(obj)}, a {type(obj).__name__}, in a field. "
                "With expert.Template, pick a part of it or give a converter"
            )
        kind = {int: "INTEGER", Text: "STRING", str: "SYMBOL"}.get(type(value), "FLOAT")
        if types and kind not in types:
            raise ConversionError(f"the slot holds {' or '.join(sorted(types))}, not {quoted(obj)}")
        return value

    def _text(self, text: str) -> Value:
        if re.search("[\0\ud800-\udfff]", text):
            raise ConversionError(f"CLIPS cannot hold the text {quoted(text)}")
        text = self._renamed.get(text, text)
        if ("STRING" in self._types) != ("SYMBOL" in self._types):
            return Text(text) if "STRING" in self._types else text
        return self._constants.get(text, text if is_symbol(text) else Text(text))

    def _number(self, number: Any) -> Value:
        is_integer = isinstance(number, numbers.Integral)
        if is_integer and not -(2**63) <= number < 2**63:
            raise ConversionError(f"{shortened(hex(number), 24)} does not fit in 64 bits")
        if math.isnan(number):
            raise ConversionError("NaN equals nothing, so no rule could match it")
        if math.isinf(number):
            return Infinity(number)
        if not is_integer and not (float(number).is_integer() and abs(number) < 2**53):
            return float(number)
        if self._takes_floats != self._takes_integers:
            return float(number) if self._takes_floats else int(number)
        return self._constants.get(int(number), int(number) if is_integer else float(number))


def as_lists(obj: Any) -> Any:
    """Turn an array into lists, without importing numpy. Other classes have a `tolist` too."""
    return obj.tolist() if hasattr(obj, "ndim") and hasattr(obj, "tolist") else obj


def is_collection(obj: object) -> bool:
    if isinstance(obj, str | bytes | bytearray | Enum | Mapping):
        return False
    return (
        isinstance(obj, Iterable)
        and getattr(obj, "ndim", 1) > 0
        and declared_fields(type(obj)) is None
    )


def in_order(objects: Any) -> list[Any]:
    """List a collection. A set is sorted, because its order changes from run to run."""
    return sorted(objects, key=repr) if isinstance(objects, set | frozenset) else list(objects)


def quoted(obj: object) -> str:
    return shortened(repr(obj))
