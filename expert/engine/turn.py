"""The input of a decision: everything that a rule base can see, as one value."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import TypeAlias

from msgspec import Struct

from expert.facts.copies import union
from expert.language.program import Program
from expert.language.syntax.values import Fact, Key, Value
from expert.support.errors import ExpertError, RuleError, described
from expert.support.limits import Limits
from expert.support.seeds import derive_seed

Functions: TypeAlias = Mapping[str, Callable[..., Value]]
INPUT = "expert-input"  # Among the functions, this one answers `read` and `readline`.
WHY = "expert-why"  # This one gets the question and the turn so far, if the answer is `:why`.
SEED = "expert-seed"  # As a call in a record, it has the seed of CLIPS's random numbers.
STOP = "expert-stop"  # As a recorded answer, it ends the run at that question.


class Call(Struct, frozen=True):
    """A call of a host function, the clock or a file, and what it returned or raised."""

    function: str
    arguments: tuple[Value, ...]
    result: Value = "FALSE"
    error: str = ""
    after: str = ""  # If it was made while looking ahead, the move that was looked at.


class CallFailed(ExpertError):
    """A call gave no result. The message follows the function's name in a sentence."""

    @classmethod
    def of(cls, error: Exception) -> "CallFailed":
        return error if isinstance(error, CallFailed) else cls(f"raised {described(error)}")


class NotRecorded(CallFailed):
    """The turn's record has no result for a call."""


class IncompleteRecord(RuleError):
    """A rule made a call for which the turn's record has no result."""


def never_called(*arguments: Value) -> Value:
    """Stands for a host function where every turn brings the record of its calls."""
    raise NotRecorded("has no recorded result for this call, and the bridge has no such function")


class EngineConfig(Struct, frozen=True):
    """What a `RuleBase` builds an engine from, in any process."""

    program: Program
    limits: Limits
    fixed: Sequence[Fact] = ()  # Facts that every turn has, such as the board's geometry.
    scored: Sequence[str] = ()  # Templates whose `chosen` slot is read back.
    results: Sequence[str] = ()  # Relations whose facts are read back.
    # By relation, the only slots that anything reads of those facts. The default is all.
    result_slots: Mapping[str, tuple[str, ...]] = {}
    loading_calls: Sequence[Call] | None = None  # They are None until a first load has made them.
    asks_host: bool = False  # Whether a call that a turn's record lacks goes to the host.
    unused: Collection[int] = ()  # The numbers of the rules to take out once all are loaded.
    is_ahead: bool = False  # Whether its turns are positions after a move.


class PersistentFacts(Struct, frozen=True):
    """Facts that stay from turn to turn, each under its relation and key."""

    facts: Mapping[Hashable, Fact]
    relations: frozenset[str]
    hashes: dict[Hashable, tuple[Fact, int]] = {}  # A cache, which successive turns share.
    # The id of this snapshot, that of the one before, and the keys that differ between the two.
    id: bytes = b""
    previous: bytes = b""
    changed: Sequence[Hashable] = ()

    def checksum(self) -> int:
        hashes = self.hashes
        for key, fact in self.facts.items():
            if key not in hashes or hashes[key][0] is not fact:
                hashes[key] = fact, derive_seed(0, fact)
        return sum([hashes[key][1] for key in self.facts])


class PositionAfterMove(Struct, frozen=True):
    """The facts after one move, as the side that moves now sees them."""

    move: str
    facts: Sequence[Fact]
    value: Value = ()  # How an `after-` fact names the move.
    replaces: Collection[Hashable] = ()  # The keys of the kept facts that these replace.


# A move, and the wanted facts that hold after it, still under their own names.
AfterFacts: TypeAlias = tuple[Value, Sequence[Fact]]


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
    kept: PersistentFacts | None = None
    offered: Sequence[Value] | None = None  # A host's moves, from which `moves` and `names` come.
    move_facts: Sequence[Fact] = ()
    units: Mapping[str, str] | None = None  # If each unit gets a move: the unit of each move.
    resumes_after: int = 0  # This many lines of input only replay earlier moves of the game.
    spent: float = 0  # The part of `seconds` that went on making this turn.
    later: Sequence[PositionAfterMove] | None = None  # It is given only to rules that look ahead.
    after_facts: Sequence[AfterFacts] = ()  # The rule base derives these from `later`.
    remembers: bool = False  # It is not the first, so `memory` takes the place of the deffacts.
    is_partial: bool = False  # The time ran out, or a fault came, before all its facts were made.
    session: str = ""  # The turns of one session share this.
    earlier: Sequence["Turn"] = ()  # Its turns before this one. CLIPS is not reset between them.

    def all_facts(self) -> Sequence[Fact]:
        """All but the `after-` facts."""
        if not (self.memory or self.kept or self.move_facts):
            return self.facts
        kept = list(self.kept.facts.values()) if self.kept else ()
        return union(self.memory, kept, self.facts, self.move_facts)

    def random_seed(self) -> int:
        """The seed of `(random)` and of tie-breaking. It differs from one turn to another."""
        if self.position is not None:
            return derive_seed(self.seed, self.position)
        # A sum is the same in any order, and whether a fact is kept or given.
        checksum = sum([derive_seed(0, fact) for fact in (*self.memory, *self.facts)])
        checksum += self.kept.checksum() if self.kept else 0
        return derive_seed(self.seed, (checksum, sorted(self.moves or ())))
