"""An advisor that learns from games, and the games as it sees them."""

from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Any, NamedTuple, Protocol, runtime_checkable

from msgspec import Struct

from expert.games.game import Game
from expert.play.stage import Stage


class Step(NamedTuple):
    state: Any
    open: Sequence[str]  # the moves that were left to choose from
    move: str


class Episode(NamedTuple):
    """A finished game. It lacks the steps that were decided before a learner could be asked."""

    steps: Sequence[Step]
    end: Any

    @classmethod
    def of(cls, game: Game[Any], history: Sequence[tuple[Any, str]], end: Any) -> "Episode":
        return cls([Step(state, game.moves(state), move) for state, move in history], end)

    def steps_of(self, game: Game[Any], player: int) -> list[Step]:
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
