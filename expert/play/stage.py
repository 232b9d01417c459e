"""What an agent is made of: a stage, and the stages that know exact values or that learn."""

from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Any, NamedTuple, Protocol, runtime_checkable

from msgspec import Struct

from expert.engine.decision import Advice
from expert.engine.draw import draw
from expert.games.game import Game
from expert.support.long_work import Progress, no_progress


def drawn(moves: Sequence[str], seed: int) -> str:
    """The one of these tied moves that the agent will play, given the stage's seed."""
    return draw(moves, "random", lambda: seed)


class Stage(Protocol):
    """What an advisor implements. A `RuleStage` also takes the true state, the history and traces.

    An advisor may have `repeatable = False`, if its advice depends on the seed or the clock, and
    `seconds`, the time that it means to take for a move.
    """

    def advise(self, state: Any, moves: Sequence[str], seed: int) -> Advice: ...


@runtime_checkable
class Oracle(Protocol):
    """Knows exact values: 1, 0 or -1 for the side to move, or None where time ran out."""

    def open(self) -> object:
        """Do whatever loading or compiling should not count as solving."""

    def reaches(self, state: Any) -> bool:
        """Whether this state is likely to be solved in a moment, by the book or by search."""

    def value(
        self, state: Any, seconds: float | None = None, progress: Progress = no_progress
    ) -> int | None: ...

    def moves_worth(
        self, state: Any, value: int, seconds: float | None = None, progress: Progress = no_progress
    ) -> list[str] | None:
        """The moves after which the side to move still gets `value` at least."""

    def move_values(self, state: Any, seconds: float | None = None) -> dict[str, int] | None: ...


class TrainingStep(NamedTuple):
    state: Any
    open: Sequence[str]  # the moves that were left to choose from
    move: str


class Episode(NamedTuple):
    """A finished game. It lacks the steps that were decided before a learner could be asked."""

    steps: Sequence[TrainingStep]
    end: Any

    @classmethod
    def of(cls, game: Game[Any], history: Sequence[tuple[Any, str]], end: Any) -> "Episode":
        return cls([TrainingStep(state, game.moves(state), move) for state, move in history], end)

    def steps_of(self, game: Game[Any], player: int) -> list[TrainingStep]:
        return [step for step in self.steps if game.to_move(step.state) == player]


class CurvePoint(Struct, frozen=True):
    """After so many games of training, the shares of test games won and lost."""

    games: int
    wins: float
    losses: float


@runtime_checkable
class Learner(Stage, Protocol):
    """An advisor that learns from games. It takes the options `model`, a file, and `blank`."""

    default_games: int
    games: int
    curve: list[CurvePoint]
    model: Path | None

    def explore(self, state: Any, moves: Sequence[str], rng: Random) -> str:
        """The move to try while training."""

    def learn(self, episode: Episode) -> None: ...

    def save(self, path: Path) -> None: ...
