"""CLIPS values and facts as plain Python data."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from expert.language.syntax.tree import Node


class Text(str):
    """A CLIPS string. A plain `str` is a symbol."""

    __slots__ = ()


class InstanceName(str):
    """The name of an instance, without its brackets."""

    __slots__ = ()


class Address(str):
    """The address of a fact that was not read. Runs number their facts differently, so in Python
    all addresses look the same and are equal. `number` tells those of one run apart.
    """

    number: int

    def __new__(cls, number: int) -> Address:
        address = super().__new__(cls, ANY_ADDRESS)
        address.number = number
        return address

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return Address, (self.number,)


class Infinity(float):
    """An infinite float. JSON has none, so its encoder must be able to tell it by its type."""

    __slots__ = ()


ANY_ADDRESS = "<Fact>"
_INTEGER = re.compile(r"[+-]?[0-9]+")
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_SYMBOL = re.compile(r'(?!\$?\?|\[.+\]$)[^\x00-\x20\x7f"()&|~;][^\x00-\x20\x7f"()&|<~;]*')


class Fact(NamedTuple):
    """A template fact, or an ordered one if `slots` is None."""

    relation: str
    slots: tuple[str, ...] | None
    values: tuple[Value, ...]

    def __str__(self) -> str:
        if self.slots is None:
            return _form(self.relation, self.values)
        slots = [
            f"({slot} {value})" if type(value) is int else _form(slot, value)
            for slot, value in zip(self.slots, self.values)
        ]
        return f"({' '.join([self.relation, *slots])})"

    def get(self, slot: str) -> Value | None:
        return self.values[self.slots.index(slot)] if self.slots and slot in self.slots else None


class Instance(Fact):
    """An object as a fact of the relation `object`, so that it compares with an object pattern.

    Its first slots are `name`, and `is-a` with its class and then its superclasses.
    """

    __slots__ = ()

    def __str__(self) -> str:
        name, classes, *values = self.values
        slots = map(_form, (self.slots or ())[2:], values)
        return " ".join([f"[{name}] of {fields(classes)[0]}", *slots])


# A tuple is a multifield, and a Fact stands for its own address.
Value: TypeAlias = str | int | float | tuple["Value", ...] | Fact
# How a rule names a move: the arguments of a verb, or the identifying slots of a fact.
Key: TypeAlias = tuple[Value, ...]


def fact(relation: str, /, **slots: Value) -> Fact:
    return Fact(relation, tuple(slots), tuple(slots.values()))


def fields(value: Value) -> tuple[Value, ...]:
    """A multifield's fields, or a single value as the only field."""
    return value if type(value) is tuple else (value,)  # type: ignore[return-value]


@lru_cache(maxsize=4096)
def is_symbol(text: str) -> bool:
    """Whether CLIPS would read `text` back as one symbol."""
    return bool(_SYMBOL.fullmatch(text)) and not _NUMBER.fullmatch(text)


def word(text: str) -> Value:
    """The value that stands for a piece of notation: an integer, a symbol or a string."""
    if _INTEGER.fullmatch(text) and len(text) < 18 and str(int(text)) == text:
        return int(text)
    return text if is_symbol(text) else Text(text)


def written(value: Value) -> str:
    """The value as CLIPS source. Text that is no symbol is quoted, so it stays text."""
    if type(value) is str and is_symbol(value):
        return value
    if type(value) is tuple:
        return " ".join([str(v) if type(v) is int else written(v) for v in fields(value)])
    if type(value) is InstanceName:
        return f"[{value}]"
    if type(value) is Address:
        return ANY_ADDRESS
    if isinstance(value, str):
        return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
    return str(value)


def constant(node: Node) -> Value | None:
    """The value of a literal; None for any other node."""
    match node.kind:
        case "symbol":
            return node.text
        case "string":
            return Text(re.sub(r"\\(.)", r"\1", node.text[1:-1], flags=re.DOTALL))
        case "instance":
            return InstanceName(node.text[1:-1])
        case "integer":
            return int(node.text[:100])
        case "float":
            return float(node.text)
    return None


def plain(bindings: Mapping[str, Value]) -> dict[str, object]:
    """The values of some variables, in a form that JSON can hold."""
    return {name: _plain(value) for name, value in bindings.items()}


def _plain(value: Value) -> object:
    kind = type(value)
    if kind is int or kind is float or (kind is str and is_symbol(value)):
        return value
    if kind is InstanceName:
        return written(value)[1:-1]
    return list(map(_plain, fields(value))) if kind is tuple else written(value)


def looks_like(one: Value, other: Value) -> bool:
    """Whether two values differ only in type, as `red` and `"red"` do, or `2` and `2.0`."""
    is_atom = not isinstance(one, tuple) and not isinstance(other, tuple)
    return is_atom and type(one) is not type(other) and (one == other or str(one) == str(other))


def is_address(value: Value) -> bool:
    """Whether it stands for the address of an instance, or of a fact that was not read."""
    return type(value) in (str, Address) and str(value).startswith((ANY_ADDRESS, "<Instance"))


def instance_at(address: Value) -> InstanceName | None:
    found = re.fullmatch("<Instance-(.+)>", address) if type(address) is str else None
    return InstanceName(found[1]) if found else None


def with_type(value: Value) -> str:
    kinds = {
        Text: "a string",
        int: "an integer",
        float: "a float",
        InstanceName: "an instance name",
    }
    return f"{written(value)} is {kinds.get(type(value), 'a symbol')}"


def same(one: Value | None, other: Value | None) -> bool:
    """Equality as CLIPS has it: 1 is not 1.0, and a string is not a symbol."""
    return one == other and type(one) is type(other)


def _form(head: str, value: Value) -> str:
    return f"({head} {written(value)})" if value != () else f"({head})"
