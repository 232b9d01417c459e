"""Python objects as CLIPS facts, and templates from their type annotations."""

import dataclasses
import math
import numbers
import re
import typing
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import Enum, EnumType
from functools import cache, lru_cache
from operator import attrgetter
from types import NoneType, UnionType
from typing import Any, TypeVar

from expert.errors import ConversionError
from expert.language.constructs import Slot
from expert.language.facts import Fact, Text, Value, constant, fields, is_symbol
from expert.language.program import Program
from expert.wording import shortened, unknown

_MANY = (list, tuple, set, frozenset, range, Sequence)
_MOST_REMEMBERED = 10_000
_new_tuple = tuple.__new__  # spares each fact the Python call in a named tuple's constructor
_WORDS: dict[Value, object] = {"TRUE": True, "FALSE": False, "nil": None}
_Result = TypeVar("_Result")
_by_class: Callable[[Callable[[type], _Result]], Callable[[type], _Result]] = cache


@_by_class
def relation_of(kind: type) -> str:
    """`EnemyUnit` is `enemy-unit`."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", kind.__name__).lower().strip("_")


@_by_class
def field_names(kind: type) -> tuple[str, ...] | None:
    """None unless `kind` is a dataclass or a named tuple."""
    if dataclasses.is_dataclass(kind):
        return tuple(field.name for field in dataclasses.fields(kind))
    return getattr(kind, "_fields", None)


@_by_class
def annotations(kind: type) -> dict[str, Any]:
    try:
        return typing.get_type_hints(kind)
    except NameError:  # a class that is local to a function, named in quotes
        return {}


def derive_template(kind: type, relation: str, with_chosen: bool) -> str:
    hints = annotations(kind)
    names = field_names(kind) or (tuple(hints) if typing.is_typeddict(kind) else None)
    if names is None:
        raise ConversionError(f"{kind!r} is not a dataclass, a named tuple or a TypedDict")
    slots = [_derive_slot(name, hints.get(name), kind) for name in names]
    if with_chosen and "chosen" not in names:
        slots.append("(slot chosen (type NUMBER) (default 0))")
    return f"(deftemplate {relation} {' '.join(slots)})"


def _origin(hint: Any) -> Any:
    return typing.get_origin(hint) or hint


def _options(hint: Any) -> tuple[Any, ...]:
    return typing.get_args(hint) if _origin(hint) in (typing.Union, UnionType) else (hint,)


def _derive_slot(name: str, hint: Any, owner: type) -> str:
    if any(_origin(option) in _MANY for option in _options(hint)):
        return f"(multislot {name})"
    kinds = [_clips_type(option, f"{owner.__name__}.{name}") for option in _options(hint)]
    return (
        f"(slot {name} (type {' '.join(dict.fromkeys(kinds))}))" if all(kinds) else f"(slot {name})"
    )


def _clips_type(hint: Any, field: str) -> str:
    if not isinstance(hint, type) or hint is Any:
        return ""
    if field_names(hint) or issubclass(hint, Mapping):
        raise ConversionError(f"{field}: a slot cannot hold a {hint.__name__}; hold its id")
    if hint in (bool, NoneType):
        return "SYMBOL"
    if issubclass(hint, int):
        return "INTEGER"
    return "NUMBER" if issubclass(hint, float) else ""


class Converter:
    """Converts values to the types that a program's rules will match.

    CLIPS never matches "red" with red, nor 1.0 with 1. A slot's declared type decides; failing
    that, the way in which the rules write the value; failing that, a symbol and an integer.
    """

    def __init__(self, program: Program, classes: Mapping[str, type] = {}) -> None:
        self._templates = program.templates
        self._classes = classes
        self._relations = {kind: name for name, kind in classes.items()}
        self._written = _as_written(program)
        self._texts: dict[str, Value] = {}
        self._by_class: dict[type, tuple[str, tuple[str, ...], Callable[[Any], Sequence[Any]]]] = {}
        self._plans: dict[tuple[str, tuple[str, ...]], list[Callable[[Any], Value]]] = {}

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_plans": {}, "_by_class": {}}

    def relation(self, kind: type) -> str:
        return self._relations.get(kind) or relation_of(kind)

    def to_python(self, value: Value, hint: Any = None) -> Any:
        """TRUE, FALSE and nil are True, False and None, and a multifield is a tuple.

        A fact is an object of its template's class if there is one, else a dict or a tuple.
        """
        kinds = _options(hint)
        if isinstance(value, Fact):
            return self._object(value)
        if isinstance(value, tuple):
            many = next((kind for kind in kinds if _origin(kind) in _MANY), None)
            items = (
                self.to_python(item, next(iter(typing.get_args(many)), None)) for item in value
            )
            return (_origin(many) if _origin(many) in (list, set, frozenset) else tuple)(items)
        for kind in kinds:
            if isinstance(kind, EnumType):
                members: Any = kind.__members__
                found = (m for m in members.values() if value == m.name or value == m.value)
                return next(found, _WORDS.get(value, value))
        if isinstance(value, Text) or kinds == (str,):
            return str(value)
        return (
            float(value)
            if float in kinds and int not in kinds and type(value) is int
            else _WORDS.get(value, value)
        )

    def _object(self, fact: Fact) -> Any:
        kind = self._classes.get(fact.relation)
        if fact.slots is None:
            return self.to_python(fact.values)
        hints = annotations(kind) if kind else {}
        slots = {s: self.to_python(v, hints.get(s)) for s, v in zip(fact.slots, fact.values)}
        names = field_names(kind) if kind else None
        if not kind or names is None or not slots.keys() >= set(names):
            return {
                slot: value for slot, value in slots.items() if slot != "chosen" or slot in hints
            }
        try:
            return kind(**{name: slots[name] for name in names})
        except Exception as error:
            raise ConversionError(f"{fact} does not make a {kind.__name__}: {error!r}") from error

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
            return self._record(known[0], known[1], known[2](thing))
        if kind is Fact:
            return thing  # type: ignore[no-any-return]
        if (names := field_names(kind)) is not None:
            self._by_class[kind] = self.relation(kind), names, _getter(kind)
            return self._record(relation or self.relation(kind), names, _getter(kind)(thing))
        if relation and isinstance(thing, Mapping):
            return self._record(relation, tuple(thing), tuple(thing.values()))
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
        try:
            return self._many(thing, frozenset()) if _is_many(thing) else self._one(thing)
        except ConversionError as error:
            raise ConversionError(f"{field}: {error}") from None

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
            return self._record(relation, tuple(template.slots)[: len(values)], values)
        if not _can_name_a_fact(relation):
            raise ConversionError(f"{_quoted(relation)} cannot name a fact")
        converted: list[Value] = []
        for index, value in enumerate(values):
            if type(value) is int and abs(value) < 2**63 and value not in self._written:
                converted.append(value)
            else:
                converted += fields(self.value(value, f"{relation}[{index}]"))
        return Fact(relation, None, tuple(converted))

    def _record(self, relation: str, names: tuple[str, ...], values: Sequence[Any]) -> Fact:
        plan = self._plans.get((relation, names)) or self._plan(relation, names)
        converted = []
        try:
            for convert, value in zip(plan, values):
                converted.append(convert(value))
        except ConversionError as error:
            raise ConversionError(f"{relation}.{names[len(converted)]}: {error}") from None
        return _new_tuple(Fact, (relation, names, tuple(converted)))

    def _plan(self, relation: str, names: tuple[str, ...]) -> list[Callable[[Any], Value]]:
        if not (template := self._templates.get(relation)):
            message = unknown("template", relation, self._templates)
            raise ConversionError(
                f"{message} Declare it in the rules, or list its class in templates."
            )
        for name in names:
            if name not in template.slots:
                raise ConversionError(f"{relation}: {unknown('slot', str(name), template.slots)}")
        plan = self._plans[relation, names] = [self._for(template.slots[name]) for name in names]
        return plan

    def _for(self, slot: Slot) -> Callable[[Any], Value]:
        types, texts = slot.types, self._texts
        if slot.multi:
            return lambda value: self._many(value, types)
        takes_integers = not types or "INTEGER" in types
        takes_any_text = not types or {"SYMBOL", "STRING"} <= types
        floats = self._written

        def convert(value: Any) -> Value:
            kind = type(value)
            if kind is int and takes_integers and value.bit_length() < 64 and value not in floats:
                return value  # type: ignore[no-any-return]
            if kind is str and takes_any_text and value in texts:
                return texts[value]
            return self._one(value, types)

        return convert

    def _many(self, things: Any, types: frozenset[str]) -> Value:
        things = things.tolist() if hasattr(things, "tolist") else things
        items = _in_order(things) if _is_many(things) else [] if things is None else [things]
        return tuple([self._one(item, types) for item in items])

    def _one(self, thing: Any, types: frozenset[str] = frozenset()) -> Value:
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


def _as_written(program: Program) -> dict[Value, Value]:
    """The values that the rules match only as a string or only as a float."""
    literals = [
        value
        for construct in program.constructs
        for form in (
            *(use.node for use in construct.patterns + construct.asserts),
            *(call for call in construct.calls if call.head in ("eq", "neq", "member$", "switch")),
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


@_by_class
def _getter(kind: type) -> Callable[[Any], Sequence[Any]]:
    names = field_names(kind) or ()
    return (
        attrgetter(*names) if len(names) > 1 else lambda thing: [getattr(thing, n) for n in names]
    )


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
