"""Write values, facts and calls as JSON, and read them back with their types.

A fact is `[relation, slots, values]`, a multifield is a list, and a symbol is a JSON string.
"""

import re
from collections.abc import Sequence
from typing import Any

import msgspec

from expert.bridge.turn import Call
from expert.language.syntax.values import Fact, Infinity, InstanceName, Text, Value


def _tagged(value: object) -> object:
    if isinstance(value, Text):
        return {"string": "".join(value)}
    if isinstance(value, InstanceName):
        return {"instance": "".join(value)}
    if isinstance(value, Infinity):
        return {"float": str(value)}
    raise NotImplementedError(type(value))


to_json = msgspec.json.Encoder(enc_hook=_tagged).encode


def read_value(data: Any) -> Value:
    """Raise ValueError for anything that CLIPS could not hold."""
    match data:
        case str() if not re.search("[\0\ud800-\udfff]", data):
            return data
        case int() if type(data) is int and -(2**63) <= data < 2**63:
            return data
        case float():
            return data
        case [str(relation), None | [*_] as slots, [*values]] if _are_slots(slots, values):
            return Fact(relation, None if slots is None else tuple(slots), read_values(values))
        case [*values]:
            return read_values(values)
        case {"string": str(text)}:
            return Text(read_value(text))
        case {"instance": str(name)}:
            return InstanceName(read_value(name))
        case {"float": "inf" | "-inf" | "nan" as text}:
            return Infinity(text)
    raise ValueError(f"{str(data)[:40]} is no CLIPS value")


def _are_slots(slots: list[Any] | None, values: list[Any]) -> bool:
    return slots is None or (len(slots) == len(values) and all(type(s) is str for s in slots))


def read_values(data: Sequence[Any]) -> tuple[Value, ...]:
    return tuple(map(read_value, data))


def read_facts(data: Sequence[Any]) -> list[Fact]:
    facts = [each for each in read_values(data) if isinstance(each, Fact)]
    nested = (
        v for f in facts for value in f.values for v in (value if type(value) is tuple else [value])
    )
    if len(facts) < len(data) or any(isinstance(value, tuple) for value in nested):
        raise ValueError("a fact is [relation, slots, values], and holds no other fact")
    return facts


def read_calls(data: Sequence[Any]) -> list[Call]:
    try:
        return [
            Call(
                str(each["function"]),
                read_values(each["arguments"]),
                read_value(each["result"]),
                str(each["error"]),
                str(each.get("after", "")),
            )
            for each in data
        ]
    except (KeyError, TypeError, AttributeError):
        raise ValueError("a call has a function, arguments, a result and an error") from None
