"""Convert values between Python and one CLIPS environment.

CLIPS keeps one copy of each symbol, string and integer. While we hold that copy its address
stands for it, so most conversions are a dictionary lookup.
"""

import math
from collections import deque
from collections.abc import Callable, Sequence
from itertools import repeat
from typing import Any

from clips._clips import ffi, lib
from msgspec import Struct

from expert.language.syntax.values import (
    Fact,
    Infinity,
    Instance,
    InstanceName,
    Text,
    Value,
    fields,
)

Pointer = Any
FLOAT, INTEGER, SYMBOL, STRING, MULTIFIELD = range(5)
FACT, INSTANCE, INSTANCE_NAME = range(6, 9)
_ADDRESS, _ADDRESSES = ffi.typeof("uintptr_t"), ffi.typeof("uintptr_t *")
_ADDRESS_SIZE = ffi.sizeof(_ADDRESS)
_MOST_HELD = 5000
_LONGEST_HELD = 40
_FEW_VALUES = 10
_WORDS = frozenset((int, str))


def address_of(pointer: Pointer) -> int:
    return int(ffi.cast(_ADDRESS, pointer))


def cell_of(kind: str = "CLIPSValue") -> tuple[Pointer, Pointer]:
    """A new cell, and a view of it whose element 0 is the address of the value in it."""
    cell = ffi.new(f"{kind} *")
    return cell, ffi.cast(_ADDRESSES, ffi.addressof(cell, "value"))


def addresses_in(argument: Pointer) -> list[int]:
    """The addresses of the fields of a function's multifield argument."""
    first = ffi.cast(_ADDRESSES, argument.multifieldValue.contents + argument.begin)
    return ffi.unpack(first, argument.range)  # type: ignore[no-any-return]


def text_of(characters: Pointer) -> str:
    return ffi.string(characters).decode(errors="replace")  # type: ignore[no-any-return]


def _may_hold(value: Value) -> bool:
    """`gensym*` skips the symbols that exist, so holding one would change later decisions."""
    is_word = isinstance(value, str) and len(value) < _LONGEST_HELD and not value.startswith("gen")
    return is_word or type(value) is int


class FactPointer(Struct):
    """A fact in CLIPS, as the result of a function."""

    pointer: Pointer


class Reader(dict[int, Value]):
    """The Python value for each address."""

    def __init__(self, keeper: Pointer) -> None:
        self._keeper = keeper
        self._cell, self._address = cell_of()
        self._shapes: dict[Pointer, tuple[str, tuple[str, ...] | None, list[bytes]]] = {}
        self._classes: dict[Pointer, tuple[tuple[Value, ...], tuple[str, ...]]] = {}
        self._multifields: dict[bytes, tuple[Value, ...]] = {}
        self._in_fact = False
        self.last_facts: deque[int] = deque(maxlen=_FEW_VALUES)  # Their addresses.

    def __missing__(self, address: int) -> Value:
        cell, self._address[0] = self._cell, address
        kind = cell.header.type
        value: Value
        if kind == MULTIFIELD:
            multifield = cell.multifieldValue
            return self.multifield(multifield, 0, multifield.length)
        if kind == FACT:  # Facts may point at each other in a ring, so follow one address only.
            if self._in_fact or not lib.FactExistp(cell.factValue):
                return "<Fact>"
            self.last_facts.append(address)
            return self.fact(cell.factValue)
        if kind == FLOAT:
            number: float = cell.floatValue.contents
            return number if math.isfinite(number) else Infinity(number)
        if kind == INTEGER:
            value = cell.integerValue.contents
        elif kind == SYMBOL:
            value = text_of(cell.lexemeValue.contents)
        elif kind == INSTANCE_NAME:
            value = InstanceName(text_of(cell.lexemeValue.contents))
        elif kind == STRING:
            value = Text(text_of(cell.lexemeValue.contents))
        elif kind == INSTANCE:
            name = lib.InstanceName(cell.instanceValue)  # A deleted instance has none.
            return f"<Instance-{text_of(name)}>" if name else "<Instance>"
        else:
            return "nil"
        if len(self) < _MOST_HELD and _may_hold(value):
            lib.FCBAppend(self._keeper, cell)
            self[address] = value
        return value

    def multifield(self, multifield: Pointer, begin: int, count: int) -> tuple[Value, ...]:
        """A board's slots are read again and again, so we remember the values for their bytes."""
        key = ffi.buffer(multifield.contents + begin, count * _ADDRESS_SIZE)[:]
        if (values := self._multifields.get(key)) is None:
            addresses = memoryview(key).cast("P").tolist()
            values = tuple(map(self.__getitem__, addresses))
            if all(map(self.__contains__, addresses)):
                if len(self._multifields) >= _MOST_HELD:
                    self._multifields.clear()
                self._multifields[key] = values
        return values

    def fact(self, pointer: Pointer) -> Fact:
        template = lib.FactDeftemplate(pointer)
        relation, slots, names = self._shapes.get(template) or self._shape(template)
        cell, address, read_slot = self._cell, self._address, lib.GetFactSlot
        values = []
        self._in_fact = True
        for name in names:
            read_slot(pointer, name, cell)
            values.append(self[address[0]])
        self._in_fact = False
        return tuple.__new__(Fact, (relation, slots, values[0] if slots is None else tuple(values)))

    def facts_of(self, template: Pointer) -> list[Fact]:
        if not (pointer := lib.GetNextFactInTemplate(template, ffi.NULL)):
            return []
        relation, slots, names = self._shapes.get(template) or self._shape(template)
        cell, address, facts = self._cell, self._address, []
        read_slot, following, new = lib.GetFactSlot, lib.GetNextFactInTemplate, tuple.__new__
        self._in_fact = True
        while pointer:
            values = []
            for name in names:
                read_slot(pointer, name, cell)
                values.append(self[address[0]])
            facts.append(
                new(Fact, (relation, slots, values[0] if slots is None else tuple(values)))
            )
            pointer = following(template, pointer)
        self._in_fact = False
        return facts

    def instance(self, pointer: Pointer) -> Instance:
        kind, cell, address = lib.InstanceClass(pointer), self._cell, self._address
        if kind not in self._classes:
            lib.ClassSuperclasses(kind, cell, True)
            classes = (text_of(lib.DefclassName(kind)), *fields(self[address[0]]))
            lib.ClassSlots(kind, cell, True)
            self._classes[kind] = classes, tuple(map(str, fields(self[address[0]])))
        classes, slots = self._classes[kind]
        values: list[Value] = [InstanceName(text_of(lib.InstanceName(pointer))), classes]
        for slot in slots:
            lib.DirectGetSlot(pointer, slot.encode(), cell)
            values.append(self[address[0]])
        return Instance("object", ("name", "is-a", *slots), tuple(values))

    def _shape(self, template: Pointer) -> tuple[str, tuple[str, ...] | None, list[bytes]]:
        relation = text_of(lib.DeftemplateName(template))
        if lib.ImpliedDeftemplate(template):
            self._shapes[template] = relation, None, [b"implied"]
        else:
            lib.DeftemplateSlotNames(template, self._cell)
            slots = tuple(map(str, fields(self[self._address[0]])))
            self._shapes[template] = relation, slots, [slot.encode() for slot in slots]
        return self._shapes[template]


class Writer(dict[Value, Pointer]):
    """A cell for each integer and symbol."""

    def __init__(self, env: Pointer, keeper: Pointer, multifield_builder: Pointer) -> None:
        self._env = env
        self._keeper = keeper
        self._multifield = multifield_builder
        self._cell = ffi.new("CLIPSValue *")
        self._strings: dict[Value, Pointer] = {}  # In Python, a string equals its symbol.

    def __missing__(self, value: Value) -> Pointer:
        return self._word(value, self)

    def fill(self, append: Callable[..., None], builder: Pointer, values: Sequence[Value]) -> None:
        if len(values) > _FEW_VALUES and _WORDS.issuperset(map(type, values)):
            deque(map(append, repeat(builder), map(self.__getitem__, values)), 0)  # It runs in C.
            return
        strings, last, cell = self._strings.get, None, None
        for value in values:
            if (kind := type(value)) is str or kind is int:
                cell = self[value]
            elif value is not last:
                cell = (kind is Text and strings(value)) or self.cell(value)
            append(builder, cell)
            last = value

    def cell(self, value: Any) -> Pointer:
        """A cell that holds the value. It is valid until the next conversion."""
        kind, cell = type(value), self._cell
        if kind in _WORDS:
            return self[value]
        if kind is tuple:
            self.fill(lib.MBAppend, self._multifield, value)
            cell.multifieldValue = lib.MBCreate(self._multifield)
        elif kind is Text:
            return self._strings.get(value) or self._word(value, self._strings)
        elif kind is InstanceName:
            cell.lexemeValue = lib.CreateInstanceName(self._env, value.encode())
        elif isinstance(value, str):
            return self["".join(value)]
        elif kind is FactPointer:
            cell.factValue = value.pointer
        elif isinstance(value, Fact):  # A fact of another run has no address in this one.
            return self.cell(Text(value))
        else:
            cell.floatValue = lib.CreateFloat(self._env, value)
        return cell

    def _word(self, value: Any, known: dict[Value, Pointer]) -> Pointer:
        hold = len(known) < _MOST_HELD and _may_hold(value)
        cell = ffi.new("CLIPSValue *") if hold else self._cell
        if type(value) is int:
            cell.integerValue = lib.CreateInteger(self._env, value)
        else:
            create = lib.CreateString if type(value) is Text else lib.CreateSymbol
            cell.lexemeValue = create(self._env, value.encode())
        if hold:
            lib.FCBAppend(self._keeper, cell)
            known[value] = cell
        return cell
