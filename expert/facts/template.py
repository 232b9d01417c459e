"""`expert.Template`: how the objects of one class become facts."""

import dataclasses
import inspect
import re
import typing
from collections.abc import Callable, Collection, Container, Hashable, Iterable, Mapping, Sequence
from enum import Enum, Flag
from functools import cache, cached_property
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar

from expert.language.syntax.values import Fact, is_symbol
from expert.support.errors import UsageError
from expert.support.text import unknown

_COLLECTIONS = (list, tuple, set, frozenset, range, Sequence)
_Result = TypeVar("_Result")
# mypy does not know that a class can be hashed.
_cached: Callable[[Callable[[type], _Result]], Callable[[type], _Result]] = cache
Source = str | Callable[[Any], Any]  # An attribute, a dotted path, or a function of the object.
_MOST_NOTED = 100_000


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
        given = _hints(initialiser)
        parameters = inspect.signature(initialiser).parameters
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


class Template:
    """An entry of a bridge's `templates` that says which of a class's fields become slots.

    `fields` lists attributes or dotted paths; `pos.x` becomes the slot `pos-x`. As a dict, it maps
    each slot's name to a path or to a function of the object. `converters` maps a slot to a
    function of its value. `key` names the slot that identifies an object.
    """

    def __init__(
        self,
        cls: type,
        fields: Iterable[str] | Mapping[str, Source] | None = None,
        key: str | None = None,
        *,
        name: str | None = None,
        converters: Mapping[str, Callable[[Any], Any]] | None = None,
    ) -> None:
        if not isinstance(cls, type):
            raise UsageError(f"Template takes a class first, not {cls!r}")
        self.cls = cls
        self.name = name or relation_of(cls)
        self.is_explicit = fields is not None
        paths = (
            field_names(cls) if fields is None else [fields] if isinstance(fields, str) else fields
        )
        self.sources: dict[str, Source] = (
            dict(paths) if isinstance(paths, Mapping) else {_slot(path): path for path in paths}
        )
        self.key = _slot(key) if key else "id" if "id" in self.sources else None
        if key:  # A verb can name an object by its first slot.
            self.sources = {_slot(key): key} | self.sources
        self.converters = {_slot(slot): each for slot, each in (converters or {}).items()}
        # These get a slot only if a rule names it, so that they stay out of logs.
        self.private = frozenset() if self.is_explicit else private_fields(cls) - {self.key}
        self._private_values: dict[Hashable, dict[str, Any]] = {}
        for slot in self.converters.keys() - self.sources.keys():
            raise UsageError(f"converters: {unknown('field', slot, self.sources)}")
        for slot, source in self.sources.items():
            if not is_symbol(slot) or not (isinstance(source, str) or callable(source)):
                raise UsageError(f"fields: {slot!r}: {source!r} is no attribute, path or function")

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_private_values": {}}

    def __repr__(self) -> str:
        return f"Template({self.cls.__name__}, {list(self.sources)}, key={self.key!r})"

    def hint(self, slot: str) -> Any:
        """The type of a slot's values in Python, or None if it is unknown."""
        source = self.source(slot)
        is_plain = isinstance(source, str) and slot not in self.converters
        return hint_at(self.cls, str(source)) if is_plain else None

    def source(self, slot: str) -> Source | None:
        """A deftemplate may write `total-mines` for `total_mines`, and may name a property."""
        attribute = slot.replace("-", "_")
        found = self.sources.get(slot) or self.sources.get(attribute)
        return found or (attribute if attribute in properties(self.cls) else None)

    def noting_private_fields(
        self, make: Callable[[Any], Fact], hidden: Collection[str], obj: Any
    ) -> Fact:
        """Make the object's fact, and keep what it lacks for when the rules hand it back."""
        fact = make(obj)
        noted = self._private_values
        if len(noted) > _MOST_NOTED:
            noted = self._private_values = dict(list(noted.items())[_MOST_NOTED // 2 :])
        for identity in self._identities(fact):
            noted.pop(identity, None)  # The newest stay longest.
            noted[identity] = {name: getattr(obj, name) for name in hidden if hasattr(obj, name)}
        return fact

    def private_values(self, fact: Fact) -> dict[str, Any]:
        """Those of the object that this fact came from. One that the rules made has none."""
        return next(filter(None, map(self._private_values.get, self._identities(fact))), {})

    def _identities(self, fact: Fact) -> list[Hashable]:
        pairs = zip(fact.slots or (), fact.values)
        values = {slot.replace("-", "_"): value for slot, value in pairs if slot != "chosen"}
        by_key = [values.get(self.key.replace("-", "_"))] if self.key else []
        return [frozenset(values.items()), *by_key]

    def declaration(
        self, words: Container[str], with_chosen: bool, hidden: Container[str] = ()
    ) -> str:
        """The deftemplate. A property gets a slot only if it is among the rules' `words`."""
        names = [s for s in self.sources if s in words or not is_composite(self.hint(s))]
        names = [slot for slot in names if slot not in hidden]
        if not self.is_explicit:
            spellings = (s for name in properties(self.cls) for s in (name, name.replace("_", "-")))
            names += [
                slot for slot in dict.fromkeys(spellings) if slot in words and slot not in names
            ]
        slots = [_declared(slot, self.hint(slot)) for slot in names]
        if with_chosen and "chosen" not in names:
            slots.append("(slot chosen (type NUMBER) (default 0))")
        return f"(deftemplate {self.name} {' '.join(slots)})"

    def symbols(self, slot: str) -> list[str] | None:
        """All that a slot of an enum or a bool can hold. It is None for any other type."""
        found = []
        for hint in alternatives(self.hint(slot)):
            if hint in (bool, NoneType):
                found += ["TRUE", "FALSE"] if hint is bool else ["nil"]
            elif origin(hint) is Literal and all(type(v) is str for v in typing.get_args(hint)):
                found += typing.get_args(hint)
            elif (
                isinstance(hint, type)
                and issubclass(hint, Enum)
                and not issubclass(hint, Flag | int)
            ):
                found += [each.value if isinstance(each, str) else each.name for each in hint]
            else:
                return None
        return found


def is_composite(hint: Any) -> bool:
    """Whether no slot can hold values of this type, as with a dict or a vector."""
    many = collection_in(hint)
    kinds = map(origin, typing.get_args(many) if many else alternatives(hint))
    return any(
        isinstance(kind, type)
        and (
            bool(declared_fields(kind))
            or issubclass(kind, Mapping)
            or (many and collection_in(kind))
        )
        for kind in kinds
    )


def _slot(path: str) -> str:
    return str(path).replace(".", "-")


def _declared(name: str, hint: Any) -> str:
    if collection_in(hint):
        return f"(multislot {name})"
    kinds = list(map(_clips_type, alternatives(hint)))
    return (
        f"(slot {name} (type {' '.join(dict.fromkeys(kinds))}))" if all(kinds) else f"(slot {name})"
    )


def _clips_type(hint: Any) -> str:
    if not isinstance(hint, type):
        return ""
    if hint in (bool, NoneType):
        return "SYMBOL"
    if issubclass(hint, int):
        return "INTEGER"
    return "NUMBER" if issubclass(hint, float) else ""
