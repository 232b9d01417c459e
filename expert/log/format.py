"""The lines of a decision log, and its values, facts and calls as JSON with their exact types."""

import re
from collections.abc import Hashable, Sequence
from typing import Any, Self

import msgspec
from msgspec import Raw, Struct

from expert.engine.turn import Call, PersistentFacts, PositionAfterMove, Turn
from expert.language.syntax.values import Address, Fact, Infinity, InstanceName, Text, Value

# Version 2 adds sessions and programs. From version 3, equal facts stay apart, and the memory
# takes the place of its relations' deffacts.
LOG_VERSION = 3
_NO_FACTS = Raw(b"[]")


def _tagged(value: object) -> object:
    if isinstance(value, Text):
        return {"string": "".join(value)}
    if isinstance(value, InstanceName):
        return {"instance": "".join(value)}
    if isinstance(value, Address):
        return "".join(value)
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


class LoggedFile(Struct, omit_defaults=True):
    name: str
    text: str
    own: bool = True
    path: str = ""
    loaded_as: str = ""  # The path by which a batch file loads it.


class StoredTurn(Struct, kw_only=True, omit_defaults=True):
    """The input of a turn. Its facts are decoded only for the decisions that are replayed."""

    facts: Raw = _NO_FACTS
    memory: Raw = _NO_FACTS
    remembers: bool = False
    after: Raw = Raw(b"null")
    calls: list[Any] | None = None
    moves: list[Any] | None = None
    seed: int | str = 0  # Earlier releases took text too.
    each: bool = False
    partial: bool = False

    def store(self, turn: Turn) -> Self:
        if turn.facts:
            self.facts = Raw(to_json(turn.facts))
        if turn.memory:
            self.memory = Raw(to_json(turn.memory))
        if turn.later is not None:
            self.after = Raw(to_json([(e.move, e.facts, e.replaces) for e in turn.later]))
        self.remembers = turn.remembers
        self.calls = list(turn.calls) if turn.calls else None
        self.moves = None if turn.offered is None else list(turn.offered)
        self.seed = turn.seed
        self.each = turn.units is not None
        self.partial = turn.is_partial
        return self

    def turn(self, kept: dict[Hashable, Fact]) -> Turn:
        """Raise ValueError or msgspec's DecodeError if it holds anything that no turn could."""
        key_slots = {
            fact.relation: tuple(slot for slot in fact.slots or () if slot != "chosen")
            for fact in kept.values()
        }
        rows = msgspec.json.decode(self.after, type=list[tuple[str, list[Any], list[Any]]] | None)
        later = [
            PositionAfterMove(move, read_facts(f), (), read_values(keys))
            for move, f, keys in rows or ()
        ]
        return Turn(
            read_facts(msgspec.json.decode(self.facts, type=list)),
            key_slots=key_slots,
            seed=self.seed,  # type: ignore[arg-type]
            memory=read_facts(msgspec.json.decode(self.memory, type=list)),
            remembers=self.remembers,
            calls=read_calls(self.calls or ()),
            kept=PersistentFacts(kept, frozenset(key_slots)) if kept else None,
            offered=None if self.moves is None else read_values(self.moves),
            units={} if self.each else None,
            later=None if rows is None else later,
        )


class LogLine(StoredTurn, omit_defaults=True):
    """A version of the rules has `files`. A decision does not."""

    version: int
    rules: str
    interface: dict[str, Any] | None = None  # The host.
    files: list[LoggedFile] = []
    time: float = 0
    played: Sequence[str] = ()
    best: Sequence[str] = ()
    error: str = ""
    stream: str = ""
    kept: list[tuple[Any, Any]] = []
    session: str = ""
    earlier: list[
        StoredTurn
    ] = []  # The runs of its session that went to an earlier part of the log.
