"""What a run gives back: its outcome, and the steps that observers get."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, TypeAlias

from msgspec import Struct

from expert.engine.turn import Turn
from expert.language.syntax.values import Fact, Key, Value
from expert.language.verbs import AVOIDING, CHOOSING, VERBS, WEIGHING
from expert.support.errors import RuleError

Bindings: TypeAlias = dict[str, Value]
SET = "set"  # It stands in place of a verb where a rule wrote to the `chosen` slot.
# The prefix of the variables that we add to a rule, to learn which facts it matched.
ADDRESS = "?expert-fact-"
FactId: TypeAlias = Value  # The index of a fact, or the name of an instance.


class Vote(Struct, frozen=True):
    """One use of a verb."""

    verb: str
    move: str
    amount: float = 0
    rule: str | None = None
    previous: float = 0  # What the slot held before it was set.
    counted: bool = True  # False if a choice had already ended the voting for its unit.

    @property
    def chooses(self) -> bool:
        return self.verb in CHOOSING

    @property
    def avoids(self) -> bool:
        return self.verb in AVOIDING

    @property
    def sets(self) -> bool:
        return self.verb == SET

    @property
    def change(self) -> float:
        """What it adds to the move's priority."""
        return self.amount - self.previous

    @property
    def favours(self) -> bool:
        return self.chooses or self.change > 0

    @property
    def opposes(self) -> bool:
        return self.avoids or self.change < 0

    def warning(self, because_it_is: str) -> str:
        who = f"the rule {self.rule}" if self.rule else "a rule"
        verb = "set the chosen slot of" if self.sets else VERBS[self.verb].past
        return f"{who} {verb} {self.move}, which is {because_it_is}; that was ignored"

    def __str__(self) -> str:
        if self.sets:
            return f"set chosen of {self.move} to {self.amount}"
        return f"{self.verb} {self.move}" + (f" by {self.amount}" if self.verb in WEIGHING else "")


class Outcome(Struct, frozen=True):
    turn: Turn  # It has the results of host functions, so it can be run again.
    best: tuple[str, ...]  # The moves that share the first place, or are nearly as good.
    chosen: dict[str, float]  # The priority of each move, as its `chosen` slot would hold it.
    votes: Sequence[Vote] = ()
    words: dict[str, Key] = {}  # What the rules wrote for each move, if the turn listed no moves.
    results: Sequence[Fact] = ()
    output: str = ""
    reports: Sequence[str] = ()  # Errors that CLIPS printed without stopping.
    firings: int = 0
    cutoff_salience: int | None = None  # The salience at which a `choose` ended the run.
    temperature: float = 0  # Above 0, a move is drawn from the best by its priority.

    def ignored(self, describe: Callable[[Vote], str]) -> dict[str, str | None]:
        """The warning for each vote for a move that was not offered, with its rule if known.

        `describe` gives the warning, or "" for none.
        """
        stray = (vote for vote in self.votes if vote.move not in self.chosen and vote.favours)
        return {warning: vote.rule for vote in stray if (warning := describe(vote))}

    def warnings(self) -> list[str]:
        """Those for a host that cannot say why a move is not legal."""
        return [
            *self.error_warnings(),
            *self.ignored(lambda vote: vote.warning("not a legal move")),
        ]

    def error_warnings(self) -> list[str]:
        return [f"CLIPS reported an error and went on: {report}" for report in self.reports]


class FactRecord(Struct, gc=False):
    """One version of a fact. `made_by` and `ended_by` are numbers of steps."""

    fact: Fact
    id: FactId
    made_by: int | None = None
    ended_by: int | None = None
    module: str = ""  # It is set only where several modules have a relation of this name.
    # Between two runs, after so many steps, the host or a command added or removed it.
    given_at: int = 0
    withdrawn_at: int | None = None
    lost_support: bool = False  # It ended because the conditions in a `logical` did.

    @property
    def start(self) -> int:
        return self.made_by or self.given_at

    def exists_at(self, moment: int) -> bool:
        """Whether it did after so many steps."""
        if moment < self.start or (self.ended_by and self.ended_by <= moment):
            return False
        return self.withdrawn_at is None or moment <= self.withdrawn_at


Change: TypeAlias = tuple[FactRecord | None, FactRecord | None]  # The fact before and after.


class Step(Struct, gc=False):
    """One firing of a rule. `rule` is an index into `Program.numbered_rules`."""

    number: int
    rule: int
    bindings: Bindings
    facts: Sequence[FactRecord]
    changes: list[Change] = []
    votes: Sequence[Vote] = ()
    output: str = ""
    halted: bool = False
    drew_random: bool = False  # Whether `random` was called during it.
    resumes: bool = False  # Up to here, the run has only replayed earlier moves of the game.
    globals_set: Sequence[tuple[str, Value]] = ()
    commands: Sequence[str] = ()  # Other calls that change something, such as `focus`.
    answers: Sequence[str] = ()  # The lines that the user typed.
    prompts: Sequence[str] = ()  # For each of them, the part of `output` that led up to it.
    run: int = 1  # In a session, the number of its turn.


class Observer(Protocol):
    """Listens to a run. It cannot change the outcome."""

    def on_start(self, facts: Sequence[FactRecord]) -> None:
        """Receive the facts from before the first firing, and those that come between runs."""

    def on_step(self, step: Step) -> None:
        """Receive a firing that has ended."""


class Recording:
    """An observer that keeps everything."""

    def __init__(self) -> None:
        self.given: Sequence[FactRecord] = ()
        self.steps: list[Step] = []

    def on_start(self, facts: Sequence[FactRecord]) -> None:
        self.given = [*self.given, *facts] if self.given else facts

    def on_step(self, step: Step) -> None:
        self.steps.append(step)

    def send_to(self, observers: Iterable[Observer]) -> None:
        for observer in observers:
            observer.on_start(self.given)
            for step in self.steps:
                observer.on_step(step)


class LiveOutcome(Struct):
    """How a run of an ordinary program ended."""

    turn: Turn  # If the run was recorded, a `RuleBase` can repeat it from this.
    status: int = 0  # What the program gave to `exit`.
    facts: Sequence[Fact] = ()
    error: RuleError | None = None
    is_refused: bool = False  # The error is that CLIPS did not take a construct.
    is_interrupted: bool = False
    is_stuck: bool = False  # CLIPS went on when it was interrupted, as it does while it matches.


# It shows pieces of text, each with the name of its stream, and says whether Ctrl-C was pressed.
Show: TypeAlias = Callable[[Sequence[tuple[bytes, bytes]]], bool]
