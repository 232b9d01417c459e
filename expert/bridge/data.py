"""What goes into the bridge and what comes out: plain data that crosses a pipe."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal, Protocol, TypeAlias

from msgspec import Struct, structs

from expert.language.program import Program
from expert.language.values import Fact, Value
from expert.support.limits import Limits
from expert.support.text import assignments

# How a rule names a move: the arguments of a verb, or the identifying slots of a fact.
Key: TypeAlias = tuple[Value, ...]
Functions: TypeAlias = Mapping[str, Callable[..., Value]]


class Setup(Struct, frozen=True):
    """What stays the same from one decision to the next."""

    program: Program
    limits: Limits
    fixed: Sequence[Fact] = ()
    usual: Sequence[Fact] = ()  # objects that turns will hold again and again; converted once
    scored: Sequence[str] = ()  # templates whose `chosen` slot is read back
    results: Sequence[str] = ()  # relations whose facts are read back


class Turn(Struct, frozen=True):
    facts: Sequence[Fact]
    moves: Sequence[str] | None = None  # in the running; None lets the rules name any
    names: Mapping[Key, str] = {}  # the move that each key stands for
    key_slots: Mapping[str, tuple[str, ...]] = {}  # by template; else all slots but `chosen`
    seed: int = 0
    seconds: float | None = None


class Vote(Struct, frozen=True):
    """One use of a verb. The verb is `set` where a rule wrote to the `chosen` slot."""

    verb: Literal["prefer", "choose", "avoid", "set"]
    move: str
    amount: float = 0
    rule: str | None = None

    @property
    def favours(self) -> bool:
        return self.verb == "choose" or self.amount > 0

    def ignored(self, because_it_is: str) -> str:
        who = f"the rule {self.rule}" if self.rule else "a rule"
        verb = "preferred" if self.verb == "prefer" else "chose"
        return f"{who} {verb} {self.move}, which is {because_it_is}; that was ignored"

    def __str__(self) -> str:
        if self.verb == "set":
            return f"set chosen of {self.move} to {self.amount}"
        return f"{self.verb} {self.move}" + (f" by {self.amount}" if self.verb == "prefer" else "")


class Outcome(Struct, frozen=True):
    keep: tuple[str, ...]
    chosen: dict[str, float]
    votes: list[Vote]
    words: dict[str, Key]  # what the rules wrote for each move, where the turn listed none
    results: list[Fact]
    output: str


class Firing(Struct, frozen=True):
    """`made_by` gives, for each of `facts`, the number of the firing that made it, if one did."""

    number: int
    rule: str
    file: str
    line: int
    comment: str
    library: bool
    bindings: dict[str, object]
    facts: tuple[str, ...]
    made_by: tuple[int | None, ...]
    effects: tuple[str, ...]
    votes: tuple[Vote, ...]

    @property
    def effects_in_words(self) -> str:
        return "; ".join(self.effects) or "no effect"

    def favours(self, move: str) -> bool:
        return any(vote.move == move and vote.favours for vote in self.votes)

    def after(self, earlier: int) -> "Firing":
        """The same firing, numbered to follow so many others."""
        made_by = tuple(number and number + earlier for number in self.made_by)
        return structs.replace(self, number=self.number + earlier, made_by=made_by)


class Miss(Struct, frozen=True):
    """Why a rule did not fire. `line` is that of the condition that failed."""

    rule: str
    file: str
    line: int
    comment: str
    library: bool
    reason: str
    below_the_deciding_tier: bool = False
    condition: str = ""
    bindings: dict[str, object] = {}
    nearest: tuple[str, ...] = ()

    @property
    def reason_in_words(self) -> str:
        """With the values that the variables had by then, without which it can mislead."""
        if self.condition and self.bindings:
            return f"{self.reason}, where {assignments(self.bindings)}"
        return self.reason


class WhyNot(Struct, frozen=True):
    move: str
    verdict: str
    spoke_for: tuple[Firing, ...]
    spoke_against: tuple[Firing, ...]
    would_choose: tuple[Miss, ...]


class Trace(Struct, frozen=True):
    outcome: Outcome
    fired: tuple[Firing, ...]
    not_fired: tuple[Miss, ...]
    would_choose: tuple[Miss, ...] = ()  # for the move asked about


class Runner(Protocol):
    """A loaded program, in this process or in a supervised one."""

    def run(self, turn: Turn) -> Outcome: ...

    def trace(self, turn: Turn, why_not: str | None = None) -> Trace: ...

    def close(self) -> None: ...
