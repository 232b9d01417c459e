"""Find the name, the fields and the type annotations of a Python class."""

import dataclasses
import inspect
import re
import typing
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from types import UnionType
from typing import Any, TypeVar

_COLLECTIONS = (list, tuple, set, frozenset, range, Sequence)
_Result = TypeVar("_Result")
# mypy does not know that a class can be hashed.
_cached: Callable[[Callable[[type], _Result]], Callable[[type], _Result]] = cache


@_cached
def relation_of(kind: type) -> str:
    """Return a class's relation name, such as `enemy-unit` for `EnemyUnit`."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", kind.__name__).lower().strip("_")


@_cached
def declared_fields(kind: type) -> tuple[str, ...] | None:
    """Return the fields of a dataclass, a named tuple, or an attrs, pydantic or msgspec class."""
    if dataclasses.is_dataclass(kind):
        return tuple(field.name for field in dataclasses.fields(kind))
    if hasattr(kind, "__attrs_attrs__"):
        return tuple(field.name for field in kind.__attrs_attrs__)
    for name in ("_fields", "model_fields", "__struct_fields__"):
        if isinstance(found := getattr(kind, name, None), tuple | dict):
            return tuple(found)
    return None


@_cached
def field_names(kind: type) -> tuple[str, ...]:
    """Return a class's fields. For a plain class, these are the attributes that it announces."""
    if (declared := declared_fields(kind)) is not None:
        return declared
    names = [
        name for name, hint in annotations(kind).items() if origin(hint) is not typing.ClassVar
    ]
    for base in reversed(kind.__mro__):
        slots = vars(base).get("__slots__", ())
        names += [slots] if isinstance(slots, str) else slots
    return tuple(name for name in dict.fromkeys(names) if not name.startswith("_"))


@_cached
def private_fields(kind: type) -> frozenset[str]:
    """Return the fields that begin with an underscore, or that a class keeps out of its repr."""
    described: dict[str, Any] = {}
    if dataclasses.is_dataclass(kind):
        described = {field.name: field for field in dataclasses.fields(kind)}
    elif hasattr(kind, "__attrs_attrs__"):
        described = {field.name: field for field in kind.__attrs_attrs__}
    elif isinstance(model_fields := getattr(kind, "model_fields", None), dict):
        described = model_fields
    return frozenset(
        name
        for name in field_names(kind)
        if name.startswith("_") or not getattr(described.get(name), "repr", True)
    )


@_cached
def properties(kind: type) -> tuple[str, ...]:
    members = inspect.getmembers_static(kind)
    found = (name for name, member in members if isinstance(member, property | cached_property))
    return tuple(name for name in found if not name.startswith("_"))


@_cached
def annotations(kind: type) -> dict[str, Any]:
    """Return the type of each field that has one. A plain class may give them in `__init__`."""
    hints = _hints(kind)
    initialiser = inspect.getattr_static(kind, "__init__")
    if declared_fields(kind) is None and inspect.isfunction(initialiser):
        given, parameters = _hints(initialiser), inspect.signature(initialiser).parameters
        named = (
            p.name for p in parameters.values() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
        )
        hints = {name: given.get(name) for name in list(named)[1:]} | hints
    return hints


def _hints(owner: Any) -> dict[str, Any]:
    try:
        return typing.get_type_hints(owner)
    except NameError:  # A quoted annotation may name a class that is local to a function.
        return dict.fromkeys(getattr(owner, "__annotations__", ()))


def hint_at(kind: type, path: str) -> Any:
    """Return the type of a field, a property or a dotted path. It is None if it is unknown."""
    hint: Any = kind
    for name in path.split("."):
        if not isinstance(hint, type):
            return None
        member = inspect.getattr_static(hint, name, None)
        if isinstance(member, property | cached_property):
            hint = _hints(member.fget if isinstance(member, property) else member.func).get(
                "return"
            )
        else:
            hint = annotations(hint).get(name)
    return hint


def origin(hint: Any) -> Any:
    return typing.get_origin(hint) or hint


def alternatives(hint: Any) -> tuple[Any, ...]:
    return typing.get_args(hint) if origin(hint) in (typing.Union, UnionType) else (hint,)


def collection_in(hint: Any) -> Any:
    """Return the member of a type hint that is a collection, or None if there is none."""
    return next((each for each in alternatives(hint) if origin(each) in _COLLECTIONS), None)


def has_fixed_length(collection: Any) -> bool:
    arguments = typing.get_args(collection)
    return origin(collection) is tuple and bool(arguments) and arguments[-1] is not Ellipsis
