"""Derive templates from the names, fields and type annotations of Python classes."""

import dataclasses
import re
import typing
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from operator import attrgetter
from types import NoneType, UnionType
from typing import Any, TypeVar

from expert.support.errors import ConversionError

_COLLECTIONS = (list, tuple, set, frozenset, range, Sequence)
_Result = TypeVar("_Result")
# mypy does not know that a class can be hashed.
_cached: Callable[[Callable[[type], _Result]], Callable[[type], _Result]] = cache


@_cached
def relation_of(kind: type) -> str:
    """Return a class's relation name, such as `enemy-unit` for `EnemyUnit`."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", kind.__name__).lower().strip("_")


@_cached
def field_names(kind: type) -> tuple[str, ...] | None:
    """Return the fields of a dataclass or a named tuple, or None for any other class."""
    if dataclasses.is_dataclass(kind):
        return tuple(field.name for field in dataclasses.fields(kind))
    return getattr(kind, "_fields", None)


@_cached
def field_reader(kind: type) -> Callable[[Any], Sequence[Any]]:
    names = field_names(kind) or ()
    if len(names) > 1:
        return attrgetter(*names)
    return lambda obj: [getattr(obj, name) for name in names]


@_cached
def annotations(kind: type) -> dict[str, Any]:
    try:
        return typing.get_type_hints(kind)
    except NameError:  # A quoted annotation may name a class that is local to a function.
        return {}


def origin(hint: Any) -> Any:
    return typing.get_origin(hint) or hint


def alternatives(hint: Any) -> tuple[Any, ...]:
    return typing.get_args(hint) if origin(hint) in (typing.Union, UnionType) else (hint,)


def collection_in(hint: Any) -> Any:
    """Return the member of a type hint that is a collection, or None if there is none."""
    return next((each for each in alternatives(hint) if origin(each) in _COLLECTIONS), None)


def derive_template(kind: type, relation: str, with_chosen: bool) -> str:
    hints = annotations(kind)
    names = field_names(kind) or (tuple(hints) if typing.is_typeddict(kind) else None)
    if names is None:
        raise ConversionError(f"{kind!r} is not a dataclass, a named tuple or a TypedDict")
    slots = [_derive_slot(name, hints.get(name), kind) for name in names]
    if with_chosen and "chosen" not in names:
        slots.append("(slot chosen (type NUMBER) (default 0))")
    return f"(deftemplate {relation} {' '.join(slots)})"


def _derive_slot(name: str, hint: Any, owner: type) -> str:
    if collection_in(hint):
        return f"(multislot {name})"
    kinds = [_clips_type(each, f"{owner.__name__}.{name}") for each in alternatives(hint)]
    if not all(kinds):
        return f"(slot {name})"
    return f"(slot {name} (type {' '.join(dict.fromkeys(kinds))}))"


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
