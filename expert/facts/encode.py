"""Convert Python objects to CLIPS values and facts."""

import math
import numbers
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import Enum
from functools import lru_cache
from operator import call
from typing import Any

from expert.facts.classes import field_names, field_reader, relation_of
from expert.language.constructs import Slot
from expert.language.program import Program
from expert.language.values import Fact, Text, Value, constant, fields, is_symbol
from expert.support.errors import ConversionError
from expert.support.text import shortened, unknown

_Plan = Callable[[Sequence[Any]], Fact]
_MAX_CACHED = 10_000
_new_tuple = tuple.__new__  # This skips the Python call in a named tuple's constructor.


class Converter:
    """Converts values to the types that a program's rules will match.

    CLIPS never matches "red" with red, nor 1.0 with 1. A slot's declared type comes first, and then
    the way in which the rules write the value. By default, text becomes a symbol and a whole number
    becomes an integer.
    """

    def __init__(self, program: Program, classes: Mapping[str, type] = {}) -> None:
        self._templates = program.templates
        self._relations = {kind: name for name, kind in classes.items()}
        self._literals = _literal_types(program)
        self._texts: dict[str, Value] = {}
        self._by_class: dict[type, tuple[_Plan, Callable[[Any], Sequence[Any]]]] = {}
        self._plans: dict[tuple[str, tuple[str, ...]], _Plan] = {}

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_plans": {}, "_by_class": {}}

    def relation(self, kind: type) -> str:
        return self._relations.get(kind) or relation_of(kind)

    def facts(self, objects: Any) -> list[Fact]:
        """Convert a mapping from relation to content, or a collection of objects and tuples."""
        if isinstance(objects, Mapping):
            return [
                fact
                for name, content in objects.items()
                for fact in self._facts_named(name, content)
            ]
        if field_names(type(objects)):
            return [self.fact(objects)]
        if isinstance(objects, str) or not isinstance(objects, Iterable):
            raise ConversionError(f"facts come in a list or a dict, not as {_quoted(objects)}")
        return [self.fact(obj) for obj in objects]

    def fact(self, obj: Any, relation: str | None = None) -> Fact:
        kind = type(obj)
        if not relation and (known := self._by_class.get(kind)):
            plan, read = known
            return plan(read(obj))
        if kind is Fact:
            return obj  # type: ignore[no-any-return]
        if (names := field_names(kind)) is not None:
            plan, read = self._plan(relation or self.relation(kind), names), field_reader(kind)
            if not relation:
                self._by_class[kind] = plan, read
            return plan(read(obj))
        if relation and isinstance(obj, Mapping):
            return self._plan(relation, tuple(obj))(tuple(obj.values()))
        if isinstance(obj, tuple | list) and obj and isinstance(obj[0], str):
            if len(obj) == 2 and isinstance(obj[1], Mapping):
                return self.fact(obj[1], obj[0])
            return self._ordered(obj[0], obj[1:])
        raise ConversionError(
            f"{_quoted(obj)} does not say what fact it is. Use a dataclass, a named tuple, "
            'a tuple such as ("turn", 3), or a dict such as {"turn": 3} around it'
        )

    def value(self, obj: Any, field: str) -> Value:
        """Convert any value to a single field or a multifield."""
        return _convert_field(
            field, self._multifield if _is_collection(obj) else self._single_field, obj, frozenset()
        )

    def _facts_named(self, relation: Any, content: Any) -> Iterator[Fact]:
        if hasattr(content, "tolist"):  # This detects numpy without importing it.
            names = content.dtype.names if hasattr(content, "dtype") else None
            content = (
                [dict(zip(names, row)) for row in content.tolist()] if names else content.tolist()
            )
        if _is_record(content):
            yield self.fact(content, relation)
        elif not _is_collection(content):
            yield self._ordered(relation, [content])
        elif (items := _in_order(content)) and _is_record(items[0]):
            yield from (self.fact(item, relation) for item in items)
        elif items and all(type(item) is tuple for item in items):
            yield from (self._ordered(relation, item) for item in items)
        elif items and _is_collection(items[0]):
            yield from (self._ordered(relation, cell) for cell in _cells(items, ()))
        elif items:
            yield self._ordered(relation, items)

    def _ordered(self, relation: str, values: Sequence[Any]) -> Fact:
        """Make an ordered fact. If the relation has a template, fill its slots in order."""
        if template := self._templates.get(relation):
            if len(values) > len(template.slots):
                raise ConversionError(
                    f"{relation} has {len(template.slots)} slots, not {len(values)}"
                )
            return self._plan(relation, tuple(template.slots)[: len(values)])(values)
        if not _can_name_a_fact(relation):
            raise ConversionError(f"{_quoted(relation)} cannot name a fact")
        converted: list[Value] = []
        for index, value in enumerate(values):
            if type(value) is int and abs(value) < 2**63 and value not in self._literals:
                converted.append(value)
            else:
                converted += fields(self.value(value, f"{relation}[{index}]"))
        return Fact(relation, None, tuple(converted))

    def _plan(self, relation: str, names: tuple[str, ...]) -> _Plan:
        """Return a function that makes the fact from the values of these slots."""
        if plan := self._plans.get((relation, names)):
            return plan
        if not (template := self._templates.get(relation)):
            message = unknown("template", relation, self._templates)
            raise ConversionError(
                f"{message} Declare it in the rules, or list its class in templates."
            )
        for name in names:
            if name not in template.slots:
                raise ConversionError(f"{relation}: {unknown('slot', str(name), template.slots)}")
        converters = [
            self._slot_converter(template.slots[name], f"{relation}.{name}") for name in names
        ]

        def make(values: Sequence[Any]) -> Fact:
            return _new_tuple(Fact, (relation, names, tuple(map(call, converters, values))))

        self._plans[relation, names] = make
        return make

    def _slot_converter(self, slot: Slot, field: str) -> Callable[[Any], Value]:
        types, texts = slot.types, self._texts
        if slot.multi:
            return lambda value: _convert_field(field, self._multifield, value, types)
        takes_integers = not types or "INTEGER" in types
        takes_any_text = not types or {"SYMBOL", "STRING"} <= types
        floats = self._literals

        def convert(value: Any) -> Value:
            kind = type(value)
            if kind is int and takes_integers and value.bit_length() < 64 and value not in floats:
                return value  # type: ignore[no-any-return]
            if kind is str and takes_any_text and value in texts:
                return texts[value]
            return _convert_field(field, self._single_field, value, types)

        return convert

    def _multifield(self, objects: Any, types: frozenset[str]) -> Value:
        objects = objects.tolist() if hasattr(objects, "tolist") else objects
        items = (
            _in_order(objects) if _is_collection(objects) else [] if objects is None else [objects]
        )
        return tuple([self._single_field(item, types) for item in items])

    def _single_field(self, obj: Any, types: frozenset[str]) -> Value:
        if isinstance(obj, Enum):
            by_name = not isinstance(obj, int | str) or (
                types == {"SYMBOL"} and isinstance(obj, int)
            )
            obj = obj.name if by_name else obj.value
        if getattr(obj, "ndim", None) == 0:
            obj = obj.item()
        value: Value
        if obj is None or isinstance(obj, bool):
            value = "nil" if obj is None else "TRUE" if obj else "FALSE"
        elif isinstance(obj, str):
            value = self._text(obj)
            if types and ("STRING" in types) != ("SYMBOL" in types):
                value = Text(obj) if "STRING" in types else "".join(obj)
        elif isinstance(obj, numbers.Real):
            value = self._number(obj, types)
        else:
            raise ConversionError(f"cannot put {_quoted(obj)}, a {type(obj).__name__}, in a field")
        kind = {int: "INTEGER", float: "FLOAT", Text: "STRING"}.get(type(value), "SYMBOL")
        if types and kind not in types:
            raise ConversionError(
                f"the slot holds {' or '.join(sorted(types))}, not {_quoted(obj)}"
            )
        return value

    def _text(self, text: str) -> Value:
        if (value := self._texts.get(text)) is None:
            if re.search("[\0\ud800-\udfff]", text):
                raise ConversionError(f"CLIPS cannot hold the text {_quoted(text)}")
            plain = "".join(text)
            value = self._literals.get(plain, plain if is_symbol(plain) else Text(plain))
            if len(self._texts) < _MAX_CACHED:
                self._texts[plain] = value
        return value

    def _number(self, number: Any, types: frozenset[str]) -> Value:
        whole = isinstance(number, numbers.Integral)
        if whole and not -(2**63) <= number < 2**63:
            raise ConversionError(f"{shortened(hex(number), 24)} does not fit in 64 bits")
        if math.isnan(number):
            raise ConversionError("NaN equals nothing, so no rule could match it")
        if not whole and not (float(number).is_integer() and abs(number) < 2**53):
            return float(number)
        if types and ("FLOAT" in types) != ("INTEGER" in types):
            return float(number) if "FLOAT" in types else int(number)
        return self._literals.get(int(number), int(number))


def _convert_field(
    field: str, convert: Callable[[Any, frozenset[str]], Value], obj: Any, types: frozenset[str]
) -> Value:
    try:
        return convert(obj, types)
    except ConversionError as error:
        raise ConversionError(f"{field}: {error}") from None


def _literal_types(program: Program) -> dict[Value, Value]:
    """Return the values that the rules write only as a string or only as a float."""
    literals = [
        value
        for construct in program.constructs
        for form in (
            *(use.node for use in construct.patterns + construct.asserts),
            *(each for each in construct.calls if each.head in ("eq", "neq", "member$", "switch")),
        )
        for part in (form, *(each for each in form.forms() if each not in construct.calls))
        for item in part.arguments
        if (value := constant(item)) is not None
    ]
    usual = {value for value in literals if type(value) in (str, int)}
    return {value: value for value in literals if value not in usual}


@lru_cache(maxsize=1000)
def _can_name_a_fact(relation: object) -> bool:
    return isinstance(relation, str) and relation.isprintable() and is_symbol(relation)


def _is_record(obj: object) -> bool:
    return isinstance(obj, Mapping) or field_names(type(obj)) is not None


def _is_collection(obj: object) -> bool:
    if isinstance(obj, str | bytes | bytearray | Enum) or _is_record(obj):
        return False
    return isinstance(obj, Iterable) and getattr(obj, "ndim", 1) > 0


def _in_order(objects: Any) -> list[Any]:
    """List a collection. A set is sorted, because its order changes from run to run."""
    return sorted(objects, key=repr) if isinstance(objects, set | frozenset) else list(objects)


def _cells(grid: Iterable[Any], index: tuple[int, ...]) -> Iterator[tuple[Any, ...]]:
    for number, item in enumerate(grid):
        if _is_collection(item):
            yield from _cells(item, (*index, number))
        else:
            yield (*index, number, item)


def _quoted(obj: object) -> str:
    return shortened(repr(obj))
