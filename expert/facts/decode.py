"""Convert CLIPS values and facts to Python objects."""

import typing
from collections.abc import Mapping
from contextlib import suppress
from enum import EnumType, Flag
from types import NoneType
from typing import Any
from uuid import UUID

from expert.facts.template import (
    Template,
    alternatives,
    collection_in,
    field_names,
    has_fixed_length,
    origin,
)
from expert.language.syntax.values import Fact, Infinity, Text, Value, fields
from expert.support.errors import ConversionError

_WORDS: dict[Value, object] = {"TRUE": True, "FALSE": False, "nil": None}


def to_python(value: Value, templates: Mapping[str, Template], hint: Any = None) -> Any:
    """TRUE, FALSE and nil are True, False and None, and a multifield is a tuple.

    A fact is an object of its relation's class if it has all its fields, else a dict or a tuple.
    """
    if isinstance(value, Fact):
        return _object(value, templates)
    if isinstance(value, tuple):
        return _collection(fields(value), templates, hint)
    if isinstance(value, Infinity):
        return float(value)
    if hint is None:
        return str(value) if type(value) is Text else _WORDS.get(value, value)
    kinds = alternatives(hint)
    for kind in kinds:
        if isinstance(kind, EnumType) and (member := _member(kind, value)) is not None:
            return member
    if UUID in kinds:
        with suppress(ValueError):
            return UUID(str(value))
    if isinstance(value, Text) or kinds == (str,):
        return str(value)
    if type(value) is int and float in kinds and int not in kinds:
        return float(value)
    return _WORDS.get(value, value)


def _collection(values: tuple[Value, ...], templates: Mapping[str, Template], hint: Any) -> Any:
    if hint is None:
        return tuple([to_python(item, templates) for item in values])
    many = collection_in(hint)
    if (
        many
        and NoneType in alternatives(hint)
        and values == (() if has_fixed_length(many) else ("nil",))
    ):
        return None
    collect = origin(many) if origin(many) in (list, set, frozenset) else tuple
    hints = list(typing.get_args(many))
    if not has_fixed_length(many) or len(hints) != len(values):
        hints = (hints[:1] or [None]) * len(values)
    return collect(to_python(item, templates, each) for item, each in zip(values, hints))


def _member(kind: Any, value: Value) -> Any:
    """A combination of flags is written as their names with | between them."""
    members = kind.__members__
    if issubclass(kind, Flag):
        with suppress(KeyError, ValueError):
            is_number = type(value) is int
            return kind(
                value if is_number else sum(members[n].value for n in str(value).split("|"))
            )
    return next((each for each in members.values() if value in (each.name, each.value)), None)


def _object(fact: Fact, templates: Mapping[str, Template]) -> Any:
    if fact.slots is None:
        return to_python(fact.values, templates)
    if not (template := templates.get(fact.relation)):
        pairs = zip(fact.slots, fact.values)
        return {slot: to_python(value, templates) for slot, value in pairs if slot != "chosen"}
    slots = {
        slot: to_python(value, templates, template.hint(slot))
        for slot, value in zip(fact.slots, fact.values)
        if slot != "chosen" or slot in template.sources
    }
    by_field = {template.source(slot): value for slot, value in slots.items()}
    if template.private:
        by_field = {**template.private_values(fact), **by_field}  # type: ignore[dict-item]
    names = field_names(template.cls)
    missing = set(names) - by_field.keys()
    if template.converters or not missing <= template.private:
        return slots
    try:
        return template.cls(**{n: by_field[n] for n in names if n not in missing})
    except Exception as error:
        if missing:  # They have no defaults.
            return slots
        raise ConversionError(
            f"{fact} does not make a {template.cls.__name__}: {error!r}"
        ) from error
