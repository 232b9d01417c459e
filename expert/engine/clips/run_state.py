"""The state of one run: its votes, its clock, its random numbers and its calls to the host."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from random import Random
from time import monotonic

from msgspec import structs

from expert.engine.turn import SEED, Call, CallFailed, NotRecorded, Turn
from expert.engine.votes import UnitVoteCounter, VoteCounter
from expert.language.builtins import builtins
from expert.language.syntax.values import Value, written
from expert.language.usage import Construct

_MOST_REPORTS = 10


class Exited(Exception):
    """It stops CLIPS in the middle of an action, and is no error."""


class Run:
    # A run is made for each decision, so what it seldom changes is not set in __init__.
    firing: Construct | None = None  # The last rule that reported its firing.
    halted = False  # A rule called `halt`.
    exited = False  # A rule called `exit`, so the rest of a script is skipped too.
    exit_status = 0
    paused = False  # We halted CLIPS, to fire one rule at a time from here on.
    shuffled = False  # The conflict strategy is random.
    salience = 0  # Of the firing, where some saliences are computed.
    has_copies = False  # The host gave some fact more than once.
    stack_top = 0
    waited = 0.0  # Seconds spent waiting for input, which the deadline has moved by.
    is_firing = False
    draws = 0  # Calls of `random`.
    lines_read = 0
    ends_read = 0  # How often the rules were told that the input has ended.
    resumed_at = 0  # How much of the output belongs to earlier moves of the game.
    prompted = 0  # How much of the output has been given to the input function.
    observer_seconds = 0.0  # They do not count against the limit.
    reports: tuple[str, ...] = ()

    def __init__(self, turn: Turn, seconds: float) -> None:
        self.turn = turn
        self.counter = VoteCounter(turn) if turn.units is None else UnitVoteCounter(turn)
        self.seconds = seconds
        self.deadline = monotonic() + seconds - turn.spent

    @cached_property
    def rng(self) -> Random:
        return Random(self.turn.random_seed())

    @cached_property
    def clips_seed(self) -> int | None:
        """A program at the prompt has CLIPS's own random numbers. Its record has their seed."""
        seeds = (
            n for call in self.turn.calls or () if call.function == SEED for n in call.arguments
        )
        return next((seed for seed in seeds if type(seed) is int), None)

    def is_late(self) -> bool:
        # The extra time has a limit, so that an observed run ends too.
        return monotonic() > self.deadline + min(self.observer_seconds, 10 * self.seconds)

    def report(self, errors: list[str]) -> None:
        self.reports = tuple(dict.fromkeys([*self.reports, *errors]))[:_MOST_REPORTS]

    def call(
        self, name: str, function: Callable[..., Value], arguments: tuple[Value, ...], asks: bool
    ) -> Value:
        """Call a function and record the result, or answer from the turn's record.

        If it `asks`, a call that the record lacks is made after all.
        """
        if self.turn.calls is not None and not (
            asks and _key(name, arguments) not in self._answers
        ):
            return self._recorded(name, arguments)
        try:
            result = function(*arguments)
        except Exception as error:
            self._calls.append(Call(name, arguments, error=CallFailed.of(error).message))
            raise
        self._calls.append(Call(name, arguments, result))
        return result

    def amend_last_call(self, result: Value) -> None:
        self._calls[-1] = structs.replace(self._calls[-1], result=result)

    def recorded_turn(self) -> Turn:
        """The turn with the calls that were made, so that running it again makes none."""
        if self.turn.calls is not None and not self._calls:
            return self.turn
        return structs.replace(self.turn, calls=[*(self.turn.calls or ()), *self._calls])

    def is_through_a_copy(self, vote: Hashable, addresses: Sequence[int]) -> bool:
        """Equal objects are one move, so a rule's vote counts for the first that it names."""
        return self._voted_through.setdefault(vote, addresses) != addresses

    @cached_property
    def _voted_through(self) -> dict[Hashable, Sequence[int]]:
        return {}

    @cached_property
    def _calls(self) -> list[Call]:
        return []

    @cached_property
    def _answers(self) -> dict[tuple[str, ...], deque[Call]]:
        answers: dict[tuple[str, ...], deque[Call]] = defaultdict(deque)
        for call in self.turn.calls or ():
            if not call.after:
                answers[_key(call.function, call.arguments)].append(call)
        return answers

    def _recorded(self, name: str, arguments: tuple[Value, ...]) -> Value:
        answers = self._answers.get(_key(name, arguments))
        if name == "input" and not self.turn.resumes_after:  # An answer is given only once.
            answers = deque([answers.popleft()] if answers else [Call(name, (), "EOF")])
        if not answers:
            hint = "; --bridge game.py:NAME passes such a call to the real function"
            hint = "" if name in builtins() or name == "input" else hint
            raise NotRecorded(f"has no recorded result for ({name} {written(arguments)}){hint}")
        call = answers.popleft() if len(answers) > 1 else answers[0]
        if call.error:
            raise CallFailed(call.error)
        return call.result


def _key(name: str, arguments: tuple[Value, ...]) -> tuple[str, ...]:
    return (name, *map(written, arguments))
