"""Convert CLIPS values and facts to Python objects."""

import typing
from collections.abc import Mapping
from enum import EnumType
from typing import Any

from expert.facts.classes import alternatives, annotations, collection_in, field_names, origin
from expert.language.values import Fact, Text, Value
from expert.support.errors import ConversionError

_CONSTANTS: dict[Value, object] = {"TRUE": True, "FALSE": False, "nil": None}


def to_python(value: Value, classes: Mapping[str, type], hint: Any = None) -> Any:
    """Convert a CLIPS value to Python.

    TRUE, FALSE and nil become True, False and None, and a multifield becomes a tuple. A fact
    becomes an object of its relation's class if there is one, and otherwise a dict or a tuple.
    """
    if isinstance(value, Fact):
        return _object(value, classes)
    if isinstance(value, tuple):
        collection = collection_in(hint)
        collect = origin(collection) if origin(collection) in (list, set, frozenset) else tuple
        item_hint = next(iter(typing.get_args(collection)), None)
        return collect(to_python(item, classes, item_hint) for item in value)
    kinds = alternatives(hint)
    for kind in kinds:
        if isinstance(kind, EnumType):
            members: Any = kind.__members__
            found = (each for each in members.values() if value in (each.name, each.value))
            return next(found, _CONSTANTS.get(value, value))
    if isinstance(value, Text) or kinds == (str,):
        return str(value)
    if type(value) is int and float in kinds and int not in kinds:
        return float(value)
    return _CONSTANTS.get(value, value)


def _object(fact: Fact, classes: Mapping[str, type]) -> Any:
    if fact.slots is None:
        return to_python(fact.values, classes)
    kind = classes.get(fact.relation)
    hints, names = (annotations(kind), field_names(kind)) if kind else ({}, None)
    slots = {
        slot: to_python(value, classes, hints.get(slot))
        for slot, value in zip(fact.slots, fact.values)
        if slot != "chosen" or slot in (names or hints)
    }
    if not kind or names is None or not slots.keys() >= set(names):
        return slots
    try:
        return kind(**{name: slots[name] for name in names})
    except Exception as error:
        raise ConversionError(f"{fact} does not make a {kind.__name__}: {error!r}") from error
