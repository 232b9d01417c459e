"""What an agent is made of. A rule base is a stage, and so is every advisor."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from msgspec import Struct

# Takes the work done and, where it is known, the work there is.
Progress = Callable[[int, int | None], None]


def no_progress(done: int, total: int | None) -> None:
    """For callers that show none."""


class Advice(Struct, frozen=True):
    """`keep` is the best of the moves that the stage was handed; the rest is for `explain`."""

    keep: Sequence[str]
    values: dict[str, float] = {}
    note: str = ""
    depth: int | None = None
    line: Sequence[str] = ()
    warnings: Sequence[str] = ()
    output: str = ""

    @property
    def spoke(self) -> bool:
        return bool(self.note) or any(self.values.values())


class Stage(Protocol):
    """A stage may also have `repeatable = False`, if its advice depends on the seed or the clock,
    and `seconds`, the time that it means to take for a move."""

    def advise(self, state: Any, moves: Sequence[str], seed: int) -> Advice: ...


@runtime_checkable
class Oracle(Protocol):
    """Knows exact values: 1, 0 or -1 for the side to move, or None where time ran out."""

    def open(self) -> None:
        """Do whatever loading or compiling should not count as solving."""

    def reaches(self, state: Any) -> bool:
        """Whether this state is likely to be solved in a moment."""

    def value(
        self, state: Any, seconds: float | None = None, progress: Progress = no_progress
    ) -> int | None: ...

    def moves_worth(
        self, state: Any, value: int, seconds: float | None = None, progress: Progress = no_progress
    ) -> list[str] | None:
        """The moves after which the side to move still gets `value` at least."""

    def move_values(self, state: Any, seconds: float | None = None) -> dict[str, int] | None: ...


class Training(Struct, frozen=True):
    """`opponent` is None for self-play. `open_moves` gives the moves that rules leave open."""

    games: int | None
    seed: int
    opponent: Callable[[Any, int], str] | None
    open_moves: Callable[[Any], Sequence[str]]


@runtime_checkable
class Learner(Protocol):
    default_games: int

    def train(self, training: Training) -> Iterator[int]:
        """Learn, yielding the number of games so far whenever the model is fit to play or save."""

    def save(self, path: Path) -> None: ...
