"""Convert Python objects to facts."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import Enum
from functools import lru_cache, partial
from itertools import chain, groupby, islice
from operator import attrgetter, call
from types import NoneType
from typing import Any

from expert.facts.fields import (
    MOVE,
    Field,
    Place,
    Places,
    as_lists,
    in_order,
    is_collection,
    quoted,
)
from expert.facts.template import (
    Source,
    Template,
    alternatives,
    collection_in,
    declared_fields,
    has_fixed_length,
    relation_of,
)
from expert.language.program import Program
from expert.language.syntax import constructs
from expert.language.syntax.values import Fact, Value, fields, is_symbol
from expert.support.errors import ConversionError
from expert.support.text import unknown

_Plan = Callable[[Any], Fact]
_new_tuple = tuple.__new__  # This skips the Python call in a named tuple's constructor.
OTHER_SIDE = {"me": "them", "them": "me", "mine": "theirs", "theirs": "mine"}
_SMALLEST_BATCH = 4
_LARGEST_BATCH = 128
_MOST_KNOWN = 20_000
_PLAIN = (str, int, float, bool, NoneType, tuple, list, dict)


class Converter:
    def __init__(
        self, program: Program, templates: Iterable[Template] = (), other_side: bool = False
    ) -> None:
        """For the `other_side`, the words me and them, and mine and theirs, change places."""
        self._renamed = OTHER_SIDE if other_side else {}
        self._program = program
        self._declared = program.templates
        self._listed = {template.cls: template for template in templates}
        self._places = Places(program)
        self._fields: dict[Place, Field] = {}
        self._ordered_fields: dict[str, list[Field]] = {}
        self._move = self.field(MOVE, "a move")
        self._by_class: dict[type, _Plan] = {}
        self._in_bulk: dict[type, Callable[[list[Any]], Iterable[Fact]]] = {}
        self._by_relation: dict[tuple[type, str], _Plan] = {}
        self._by_slots: dict[tuple[str, tuple[str, ...]], _Plan] = {}

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_by_class": {}, "_by_relation": {}, "_by_slots": {}, "_in_bulk": {}}

    def field(self, place: Place, name: str) -> Field:
        """`name` is what an error calls the place."""
        if place not in self._fields:
            self._fields[place] = Field(name, self._places.constants(place), renamed=self._renamed)
        return self._fields[place]

    def template_of(self, kind: type) -> Template | None:
        """None for a class whose objects are values, and not facts."""
        if kind in _PLAIN or kind is Fact:
            return None
        listed = next((self._listed[base] for base in kind.__mro__ if base in self._listed), None)
        # A subclass with a deftemplate of its own is a relation of its own.
        if listed and (listed.cls is kind or relation_of(kind) not in self._declared):
            return listed
        is_record = declared_fields(kind) is not None or relation_of(kind) in self._declared
        return Template(kind) if is_record and not issubclass(kind, str | int | float) else None

    def is_object(self, obj: object) -> bool:
        kind = type(obj)
        return kind in self._by_class or (kind not in _PLAIN and self.template_of(kind) is not None)

    def facts(self, objects: Any, rows: Iterable[str] = ()) -> Iterator[Fact]:
        """Convert a mapping from relation to content, or a collection of objects and tuples.

        For the relations in `rows`, a list of lists is a list of facts, and not a grid.
        """
        if isinstance(objects, Mapping):
            named = (self._facts_named(name, each, name in rows) for name, each in objects.items())
            return (fact for facts in named for fact in facts)
        if self.is_object(objects):
            return iter([self.fact(objects)])
        if isinstance(objects, str) or not isinstance(objects, Iterable):
            raise ConversionError(f"facts come in a list or a dict, not as {quoted(objects)}")
        return chain.from_iterable(self._in_batches(objects))

    def _in_batches(self, objects: Iterable[Any]) -> Iterator[Iterable[Fact]]:
        """A batch is of one class, and small enough for the caller to keep a deadline."""
        for kind, same in groupby(objects, type):
            while batch := list(islice(same, _LARGEST_BATCH)):
                make = self._in_bulk.get(kind) if len(batch) >= _SMALLEST_BATCH else None
                yield make(batch) if make else map(self.fact, batch)

    def fact(self, obj: Any, relation: str | None = None) -> Fact:
        kind = type(obj)
        if plan := (
            self._by_relation.get((kind, relation)) if relation else self._by_class.get(kind)
        ):
            return plan(obj)
        if kind is Fact:
            return self._for_this_side(obj) if self._renamed else obj
        if template := self.template_of(kind):
            plan = self._object_plan(template, relation or template.name, obj, not relation)
            if relation:
                self._by_relation[kind, relation] = plan
            else:
                self._by_class[kind] = plan
            return plan(obj)
        if relation and isinstance(obj, Mapping):
            return self._slots_plan(relation, tuple(obj))(obj.values())
        if isinstance(obj, tuple | list) and obj and isinstance(obj[0], str):
            if len(obj) == 2 and isinstance(obj[1], Mapping):
                return self.fact(obj[1], obj[0])
            return self._ordered(obj[0], obj[1:])
        raise ConversionError(
            f"{quoted(obj)} does not say what fact it is. List its class in templates, or use "
            'a tuple such as ("turn", 3), or a dict such as {"turn": 3} around it'
        )

    def move(self, move: Any) -> Value:
        """An object becomes a fact, a dict a fact without a relation, and a tuple its parts."""
        kind = type(move)
        if kind is int or kind is str:
            return self._move.single(move)
        if kind is tuple:
            return tuple(map(self.move, move))
        if kind in self._by_class:
            return self.fact(move)
        if isinstance(move, Mapping):
            return self._untyped("", move)
        if template := None if kind in _PLAIN else self.template_of(kind):
            if template.name in self._declared:
                return self.fact(move)
            public = {s: p for s, p in template.sources.items() if s not in template.private}
            return self._untyped(template.name, {s: _reader(p)(move) for s, p in public.items()})
        if isinstance(move, tuple | list):
            return tuple(map(self.move, move))
        return self._move.value(move)

    def _untyped(self, relation: str, slots: Mapping[Any, Any]) -> Fact:
        return Fact(relation, tuple(map(str, slots)), tuple(map(self._move.value, slots.values())))

    def _facts_named(self, relation: Any, content: Any, as_rows: bool) -> Iterator[Fact]:
        if names := getattr(getattr(content, "dtype", None), "names", None):  # A structured array.
            content = [dict(zip(names, row)) for row in content.tolist()]
        content = as_lists(content)
        if isinstance(content, Mapping) or self.is_object(content):
            yield self.fact(content, relation)
        elif not is_collection(content):
            yield self._ordered(relation, [content])
        elif (items := in_order(content)) and (
            isinstance(items[0], Mapping) or self.is_object(items[0])
        ):
            yield from (self.fact(item, relation) for item in items)
        elif items and all(
            type(item) is tuple or (as_rows and type(item) is list) for item in items
        ):
            yield from (self._ordered(relation, item) for item in items)
        elif items and is_collection(items[0]):
            yield from (self._ordered(relation, cell) for cell in _cells(items, ()))
        elif items:
            yield self._ordered(relation, items)

    def _ordered(self, relation: str, values: Sequence[Any]) -> Fact:
        """Make an ordered fact. If the relation has a template, fill its slots in order."""
        if declared := self._declared.get(relation):
            if len(values) > len(declared.slots):
                raise ConversionError(
                    f"{relation} has {len(declared.slots)} slots, not {len(values)}"
                )
            return self._slots_plan(relation, tuple(declared.slots)[: len(values)])(values)
        if not _can_name_a_fact(relation):
            raise ConversionError(f"{quoted(relation)} cannot name a fact")
        known_fields = self._ordered_fields.setdefault(relation, [])
        converted: list[Value] = []
        for value in values:
            if type(value) is int or type(value) is str or not is_collection(value):
                items: Sequence[Any] = (value,)
            else:
                items = in_order(as_lists(value))
            for item in items:
                if (index := len(converted)) == len(known_fields):
                    known_fields.append(self.field(Place(relation, index), f"{relation}[{index}]"))
                converted.append(known_fields[index].single(item))
        return Fact(relation, None, tuple(converted))

    def _declaration(self, relation: str) -> constructs.Template:
        if not (declared := self._declared.get(relation)):
            message = unknown("template", relation, self._declared)
            raise ConversionError(
                f"{message} Declare it in the rules, or list its class in templates."
            )
        return declared

    def _slots_plan(self, relation: str, keys: tuple[str, ...]) -> _Plan:
        """Return a function that makes the fact from the values of these slots."""
        if plan := self._by_slots.get((relation, keys)):
            return plan
        slots = self._declaration(relation).slots
        names = tuple(key if key in slots else str(key).replace("_", "-") for key in keys)
        for key, name in zip(keys, names):
            if name not in slots:
                raise ConversionError(f"{relation}: {unknown('slot', str(key), slots)}")
        converters = [self._for_slot(slots[name], relation) for name in names]
        names = self._slot_names(names)

        def make(values: Iterable[Any]) -> Fact:
            return _new_tuple(Fact, (relation, names, tuple(map(call, converters, values))))

        self._by_slots[relation, keys] = make
        return make

    def _object_plan(
        self, template: Template, relation: str, sample: object, is_by_class: bool
    ) -> _Plan:
        """Return a function that fills each slot for which the object has a field."""
        slots = self._declaration(relation).slots
        rank = {name.replace("_", "-"): index for index, name in enumerate(template.sources)}
        sources = {
            slot: source
            for slot in sorted(slots, key=lambda slot: rank.get(slot.replace("_", "-"), len(rank)))
            if (source := _source_of(template, slot, sample))
        }
        if not sources and slots.keys() - {"chosen"}:
            raise ConversionError(f"{template.cls.__name__} has none of the slots of {relation}")
        names = tuple(sources)
        paths = [each for each in sources.values() if isinstance(each, str)]
        converters = [self._slot_converter(template, slots[name], relation) for name in names]
        names = self._slot_names(names)
        readers = list(map(_reader, sources.values()))
        read: Callable[[Any], Any] = (
            attrgetter(*paths)
            if len(paths) == len(names) > 1
            else lambda obj: tuple([r(obj) for r in readers])
        )

        def make(obj: object) -> Fact:
            try:
                return _new_tuple(Fact, (relation, names, tuple(map(call, converters, read(obj)))))
            except AttributeError as error:
                raise ConversionError(f"{relation}: {error}") from error

        if hidden := template.private - {slot.replace("-", "_") for slot in names}:
            return partial(template.noting_private_fields, make, hidden)
        known: dict[tuple[Any, ...], Fact] = {}

        def make_many(objects: list[Any]) -> Iterable[Fact]:
            """The same values come again and again, as in the positions after each move."""
            try:
                rows = list(map(read, objects))
                kinds = map(type, chain.from_iterable(rows))  # In Python, 1 equals True.
                keys = list(zip(rows, zip(*[kinds] * len(names))))
                facts: list[Any] = list(map(known.get, keys))
            except (AttributeError, TypeError):
                return map(make, objects)
            if len(known) > _MOST_KNOWN:
                known.clear()
            if not all(facts):
                for index in range(len(facts)):
                    if not facts[index]:
                        facts[index] = make(objects[index])
                        if _are_immutable(keys[index][1]):
                            known[keys[index]] = facts[index]
            return facts

        if names and not template.converters and is_by_class and self._program.is_reusable:
            self._in_bulk[type(sample)] = make_many
        return make

    def _slot_names(self, names: tuple[str, ...]) -> tuple[str, ...]:
        has_both = self._renamed and {"mine", "theirs"} <= set(names)
        return tuple(map(self._renamed.get, names, names)) if has_both else names

    def _for_this_side(self, fact: Fact) -> Fact:
        def renamed(value: Value) -> Value:
            if type(value) is tuple:
                return tuple(map(renamed, fields(value)))
            return self._renamed.get(value, value) if type(value) is str else value

        slots = fact.slots and self._slot_names(fact.slots)
        return Fact(fact.relation, slots, tuple(map(renamed, fact.values)))

    def _slot_converter(
        self, template: Template, slot: constructs.Slot, relation: str
    ) -> Callable[[Any], Value]:
        convert = self._for_slot(slot, relation, template.key)
        if converter_of_slot := template.converters.get(slot.name) or template.converters.get(
            slot.name.replace("-", "_")
        ):
            return lambda value: convert(converter_of_slot(value))
        hint = template.hint(slot.name)
        many = collection_in(hint)
        if many and NoneType in alternatives(hint) and not has_fixed_length(many):
            return lambda value: (
                ("nil",) if value is None else convert(value)
            )  # () is an empty one.
        return convert

    def _for_slot(
        self, slot: constructs.Slot, relation: str, key: str | None = None
    ) -> Callable[[Any], Value]:
        name = f"{relation}.{slot.name}"
        place = Place(relation, slot.name)
        field = Field(name, self._places.constants(place), slot.types, self._renamed)
        convert = field.multifield if slot.multi else field.single
        if slot.name in (key, "chosen") or slot.name in self._program.slots_named:
            return convert

        def convert_if_possible(value: Any) -> Value:
            """No rule names this slot, so a sprite or a bitboard in it must do no harm."""
            try:
                return convert(value)
            except ConversionError:
                return () if slot.multi else "nil"

        return convert_if_possible


def _source_of(template: Template, slot: str, sample: object) -> Source | None:
    """A plain class may have attributes that it does not announce, and lack some that it does."""
    source = template.source(slot)
    if template.is_explicit or (source and declared_fields(template.cls) is not None):
        return source
    if slot == "chosen":
        return source if source and hasattr(sample, slot) else None
    for path in filter(None, (source, slot.replace("-", "_"), slot.replace("-", "."))):
        try:
            if not callable(_reader(path)(sample)):
                return path
        except AttributeError:
            continue
    return None


@lru_cache(maxsize=1000)
def _are_immutable(kinds: tuple[type, ...]) -> bool:
    return all(
        kind in (int, str, bool, float, NoneType) or issubclass(kind, Enum) for kind in kinds
    )


def _reader(source: Source) -> Callable[[Any], Any]:
    return attrgetter(source) if isinstance(source, str) else source


@lru_cache(maxsize=1000)
def _can_name_a_fact(relation: object) -> bool:
    return isinstance(relation, str) and relation.isprintable() and is_symbol(relation)


def _cells(grid: Iterable[Any], index: tuple[int, ...]) -> Iterator[tuple[Any, ...]]:
    for number, item in enumerate(grid):
        if is_collection(item):
            yield from _cells(item, (*index, number))
        else:
            yield (*index, number, item)
