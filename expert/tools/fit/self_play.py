"""Let a player play itself in the workers, and keep what it notes about its moves."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import Any, NamedTuple, Protocol

from expert.games.chance import play_out
from expert.games.game import Game, History
from expert.process.jobs import Shared, set_deadline
from expert.support.python_files import reporting_user_code_errors
from expert.support.seeds import derive_seed
from expert.tools.fit.budget import Workers

FEWEST_GAMES = 20  # Nothing can be learned from fewer.
_MOST_GAMES_A_ROUND = 600
_RANDOM_OPENING = 4
EXPLORATION = 0.1  # The share of random moves after the opening.


class Explorer(Protocol):
    """A player that notes something about each of its moves."""

    @property
    def game(self) -> Game[Any]: ...

    @property
    def timeout(self) -> float:
        """After how many seconds a move is taken to hang."""

    def move(self, state: Any, history: History, rng: Random, setting: Any) -> tuple[str, Any]:
        """Return the move to play, and a note on it or None."""


class Episode(NamedTuple):
    seats: list[int]  # Of each move that a player made.
    notes: list[Any]
    scores: list[float]  # By seat.


class SelfPlay(NamedTuple):
    workers: Workers
    seed: int
    last_share: float  # A game that is still going on at this share of the budget is dropped.

    def round(
        self,
        explorer: Shared,
        name: str,
        until: float,
        games: int | None = None,
        setting: Any = None,
    ) -> list[Episode]:
        """Play up to so many games. None begins after the share `until` of the budget."""

        def arguments() -> Iterator[tuple[int, Any]]:
            for number in range(games or _MOST_GAMES_A_ROUND):
                if self.workers.budget.is_past(until):
                    return
                yield derive_seed(self.seed, f"{name} {number}"), setting

        return list(self.workers.map(_play, explorer, arguments(), self.last_share))


def explores(history: History, rng: Random, share: float = EXPLORATION) -> bool:
    """Whether to play a random move, so that the games differ."""
    return len(history) < _RANDOM_OPENING or rng.random() < share


@reporting_user_code_errors()
def _play(explorer: Explorer, seed: int, setting: Any) -> Episode:
    game = explorer.game
    rng = Random(seed)
    history: list[tuple[Any, str]] = []
    seats = []
    notes = []

    def pick(state: Any, moves: Sequence[str]) -> str:
        set_deadline(explorer.timeout, game.format(state))
        move, note = explorer.move(state, history, rng, setting)
        seats.append(game.to_move(state))
        notes.append(note)
        return move

    start = game.start()
    *_, end = start, *play_out(game, start, history, pick, rng)
    return Episode(seats, notes, list(game.final_scores(end)))
