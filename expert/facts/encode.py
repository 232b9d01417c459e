"""Python objects as CLIPS values and facts."""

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
_MOST_REMEMBERED = 10_000
_new_tuple = tuple.__new__  # spares each fact the Python call in a named tuple's constructor


class Converter:
    """Converts values to the types that a program's rules will match.

    CLIPS never matches "red" with red, nor 1.0 with 1. A slot's declared type decides; failing
    that, the way in which the rules write the value; failing that, a symbol and an integer.
    """

    def __init__(self, program: Program, classes: Mapping[str, type] = {}) -> None:
        self._templates = program.templates
        self._relations = {kind: name for name, kind in classes.items()}
        self._written = _as_written(program)
        self._texts: dict[str, Value] = {}
        self._by_class: dict[type, tuple[_Plan, Callable[[Any], Sequence[Any]]]] = {}
        self._plans: dict[tuple[str, tuple[str, ...]], _Plan] = {}

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_plans": {}, "_by_class": {}}

    def relation(self, kind: type) -> str:
        return self._relations.get(kind) or relation_of(kind)

    def facts(self, things: Any) -> list[Fact]:
        """From a mapping of relation to content, or from objects and tuples that name their own."""
        if isinstance(things, Mapping):
            return [fact for name, content in things.items() for fact in self._named(name, content)]
        if field_names(type(things)):
            return [self.fact(things)]
        if isinstance(things, str) or not isinstance(things, Iterable):
            raise ConversionError(f"facts come in a list or a dict, not as {_quoted(things)}")
        return [self.fact(thing) for thing in things]

    def fact(self, thing: Any, relation: str | None = None) -> Fact:
        kind = type(thing)
        if not relation and (known := self._by_class.get(kind)):
            plan, read = known
            return plan(read(thing))
        if kind is Fact:
            return thing  # type: ignore[no-any-return]
        if (names := field_names(kind)) is not None:
            plan, read = self._plan(relation or self.relation(kind), names), field_reader(kind)
            if not relation:
                self._by_class[kind] = plan, read
            return plan(read(thing))
        if relation and isinstance(thing, Mapping):
            return self._plan(relation, tuple(thing))(tuple(thing.values()))
        if isinstance(thing, tuple | list) and thing and isinstance(thing[0], str):
            if len(thing) == 2 and isinstance(thing[1], Mapping):
                return self.fact(thing[1], thing[0])
            return self._ordered(thing[0], thing[1:])
        raise ConversionError(
            f"{_quoted(thing)} does not say what fact it is. Use a dataclass, a named tuple, "
            'a tuple such as ("turn", 3), or a dict such as {"turn": 3} around it'
        )

    def value(self, thing: Any, field: str) -> Value:
        """Any value, as a single field or a multifield."""
        return _naming(field, self._many if _is_many(thing) else self._one, thing, frozenset())

    def _named(self, relation: Any, content: Any) -> Iterator[Fact]:
        if hasattr(content, "tolist"):  # numpy, without importing it
            names = content.dtype.names if hasattr(content, "dtype") else None
            content = (
                [dict(zip(names, row)) for row in content.tolist()] if names else content.tolist()
            )
        if _is_record(content):
            yield self.fact(content, relation)
        elif not _is_many(content):
            yield self._ordered(relation, [content])
        elif (items := _in_order(content)) and _is_record(items[0]):
            yield from (self.fact(item, relation) for item in items)
        elif items and all(type(item) is tuple for item in items):
            yield from (self._ordered(relation, item) for item in items)
        elif items and _is_many(items[0]):
            yield from (self._ordered(relation, cell) for cell in _cells(items, ()))
        elif items:
            yield self._ordered(relation, items)

    def _ordered(self, relation: str, values: Sequence[Any]) -> Fact:
        """Values in order; for a template, they fill its slots in order."""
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
            if type(value) is int and abs(value) < 2**63 and value not in self._written:
                converted.append(value)
            else:
                converted += fields(self.value(value, f"{relation}[{index}]"))
        return Fact(relation, None, tuple(converted))

    def _plan(self, relation: str, names: tuple[str, ...]) -> _Plan:
        """A function from the values of these slots to the fact."""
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
        converters = [self._for(template.slots[name], f"{relation}.{name}") for name in names]

        def make(values: Sequence[Any]) -> Fact:
            return _new_tuple(Fact, (relation, names, tuple(map(call, converters, values))))

        self._plans[relation, names] = make
        return make

    def _for(self, slot: Slot, field: str) -> Callable[[Any], Value]:
        types, texts = slot.types, self._texts
        if slot.multi:
            return lambda value: _naming(field, self._many, value, types)
        takes_integers = not types or "INTEGER" in types
        takes_any_text = not types or {"SYMBOL", "STRING"} <= types
        floats = self._written

        def convert(value: Any) -> Value:
            kind = type(value)
            if kind is int and takes_integers and value.bit_length() < 64 and value not in floats:
                return value  # type: ignore[no-any-return]
            if kind is str and takes_any_text and value in texts:
                return texts[value]
            return _naming(field, self._one, value, types)

        return convert

    def _many(self, things: Any, types: frozenset[str]) -> Value:
        things = things.tolist() if hasattr(things, "tolist") else things
        items = _in_order(things) if _is_many(things) else [] if things is None else [things]
        return tuple([self._one(item, types) for item in items])

    def _one(self, thing: Any, types: frozenset[str]) -> Value:
        if isinstance(thing, Enum):
            by_name = not isinstance(thing, int | str) or (
                types == {"SYMBOL"} and isinstance(thing, int)
            )
            thing = thing.name if by_name else thing.value
        if getattr(thing, "ndim", None) == 0:
            thing = thing.item()
        value: Value
        if thing is None or isinstance(thing, bool):
            value = "nil" if thing is None else "TRUE" if thing else "FALSE"
        elif isinstance(thing, str):
            value = self._text(thing)
            if types and ("STRING" in types) != ("SYMBOL" in types):
                value = Text(thing) if "STRING" in types else "".join(thing)
        elif isinstance(thing, numbers.Real):
            value = self._number(thing, types)
        else:
            raise ConversionError(
                f"cannot put {_quoted(thing)}, a {type(thing).__name__}, in a field"
            )
        kind = {int: "INTEGER", float: "FLOAT", Text: "STRING"}.get(type(value), "SYMBOL")
        if types and kind not in types:
            raise ConversionError(
                f"the slot holds {' or '.join(sorted(types))}, not {_quoted(thing)}"
            )
        return value

    def _text(self, text: str) -> Value:
        if (value := self._texts.get(text)) is None:
            if re.search("[\0\ud800-\udfff]", text):
                raise ConversionError(f"CLIPS cannot hold the text {_quoted(text)}")
            plain = "".join(text)
            value = self._written.get(plain, plain if is_symbol(plain) else Text(plain))
            if len(self._texts) < _MOST_REMEMBERED:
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
        return self._written.get(int(number), int(number))


def _naming(
    field: str, convert: Callable[[Any, frozenset[str]], Value], thing: Any, types: frozenset[str]
) -> Value:
    try:
        return convert(thing, types)
    except ConversionError as error:
        raise ConversionError(f"{field}: {error}") from None


def _as_written(program: Program) -> dict[Value, Value]:
    """The values that the rules match only as a string or only as a float."""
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


def _is_record(thing: object) -> bool:
    return isinstance(thing, Mapping) or field_names(type(thing)) is not None


def _is_many(thing: object) -> bool:
    if isinstance(thing, str | bytes | bytearray | Enum) or _is_record(thing):
        return False
    return isinstance(thing, Iterable) and getattr(thing, "ndim", 1) > 0


def _in_order(things: Any) -> list[Any]:
    """A set's order changes from run to run, and a decision must not."""
    return sorted(things, key=repr) if isinstance(things, set | frozenset) else list(things)


def _cells(grid: Iterable[Any], index: tuple[int, ...]) -> Iterator[tuple[Any, ...]]:
    for number, item in enumerate(grid):
        if _is_many(item):
            yield from _cells(item, (*index, number))
        else:
            yield (*index, number, item)


def _quoted(thing: object) -> str:
    return shortened(repr(thing))
