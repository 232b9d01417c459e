"""The lines of a decision log, as both its writer and its reader see them."""

from collections.abc import Hashable, Sequence
from typing import Any, Self

import msgspec
from msgspec import Raw, Struct

from expert.bridge.codec import read_calls, read_facts, read_values, to_json
from expert.bridge.turn import Kept, Later, Turn
from expert.language.syntax.values import Fact

# Version 2 adds sessions and programs. From version 3, equal facts stay apart, and the memory
# takes the place of its relations' deffacts.
LOG_VERSION = 3
_NO_FACTS = Raw(b"[]")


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
        later = [Later(move, read_facts(f), (), read_values(keys)) for move, f, keys in rows or ()]
        return Turn(
            read_facts(msgspec.json.decode(self.facts, type=list)),
            key_slots=key_slots,
            seed=self.seed,  # type: ignore[arg-type]
            memory=read_facts(msgspec.json.decode(self.memory, type=list)),
            remembers=self.remembers,
            calls=read_calls(self.calls or ()),
            kept=Kept(kept, frozenset(key_slots)) if kept else None,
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
