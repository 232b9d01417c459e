"""The input of a decision: everything that a rule base can see, as one value."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, TypeAlias

from msgspec import Struct, structs

from expert.language.program import Program
from expert.language.values import Fact, Key, Text, Value
from expert.support.limits import Limits
from expert.support.seeds import derive_seed

Functions: TypeAlias = Mapping[str, Callable[..., Value]]


class Setup(Struct, frozen=True):
    """What stays the same from one turn to the next."""

    program: Program
    limits: Limits
    fixed: Sequence[Fact] = ()  # Facts that every turn has, such as the board's geometry.
    usual: Sequence[Fact] = ()  # Objects that turns hold again and again. They are converted once.
    scored: Sequence[str] = ()  # Templates whose `chosen` slot is read back.
    results: Sequence[str] = ()  # Relations whose facts are read back.


class Call(Struct, frozen=True):
    """A call of a host function, the clock or a file, and what it returned or raised."""

    function: str
    arguments: tuple[Value, ...]
    result: Value = "FALSE"
    error: str = ""


class Turn(Struct, frozen=True):
    """The same turn always gives the same outcome.

    Where `calls` is None, host functions are called. Otherwise they are answered from it.
    """

    facts: Sequence[Fact]
    moves: Sequence[str] | None = None  # With None, the rules may name any move.
    names: Mapping[Key, str] = {}  # The move that each key stands for.
    key_slots: Mapping[str, tuple[str, ...]] = {}  # By template. The default is all but `chosen`.
    seed: int = 0
    position: str | None = None  # The game's own name for these facts, if it has one.
    memory: Sequence[Fact] = ()
    seconds: float | None = None
    calls: Sequence[Call] | None = None

    def random_seed(self) -> int:
        """The seed of `(random)` and of tie-breaking. It differs from one turn to another."""
        if self.position is not None:
            return derive_seed(self.seed, self.position)
        facts = sorted(map(str, (*self.memory, *self.facts)))  # A set's order must not matter.
        return derive_seed(self.seed, (facts, sorted(self.moves or ())))

    def to_json(self) -> str:
        calls = None if self.calls is None else list(map(structs.astuple, self.calls))
        fields = structs.asdict(self) | {"names": list(self.names.items()), "calls": calls}
        return json.dumps({name: _encoded(value) for name, value in fields.items()})

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = {name: _decoded(value) for name, value in json.loads(text).items()}
        fields["calls"] = fields["calls"] and tuple(Call(*each) for each in fields["calls"])
        fields["names"] = dict(fields["names"])
        return cls(**fields)


def _encoded(value: Any) -> Any:
    """JSON has one kind of text, so a CLIPS string and a fact become tagged objects."""
    if isinstance(value, Text):
        return {"$string": value}
    if isinstance(value, Fact):
        return {"$fact": _encoded(tuple(value))}
    return list(map(_encoded, value)) if isinstance(value, tuple | list) else value


def _decoded(value: Any) -> Any:
    match value:
        case {"$string": str(text)}:
            return Text(text)
        case {"$fact": list(parts)}:
            return Fact(*_decoded(parts))
        case dict():
            return {name: _decoded(each) for name, each in value.items()}
        case list():
            return tuple(map(_decoded, value))
    return value
