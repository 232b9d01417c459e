"""Let a learner play itself in the workers, and note something about each of its moves."""

from collections.abc import Iterator
from random import Random
from typing import Any, NamedTuple, Protocol

from expert.games.chance import deal
from expert.games.game import Game, History
from expert.lab.fitting.budget import Budget
from expert.process.jobs import Executor, Job, Shared, allow, run_jobs
from expert.support.python_files import reporting_user_code_errors
from expert.support.seeds import derive_seed

FEWEST_GAMES = 20  # Nothing can be learned from fewer.
_RANDOM_OPENING = 4
_EXPLORATION = 0.1


class Learner(Protocol):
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
    executor: Executor
    budget: Budget
    seed: int
    memory_mb: int
    last_share: float  # A game that is still going on at this share of the budget is dropped.

    def round(
        self, learner: Shared, name: str, games: int, until: float, setting: Any = None
    ) -> list[Episode]:
        """Play up to so many games. None begins after the share `until` of the budget."""

        def jobs() -> Iterator[Job]:
            for number in range(games):
                if self.budget.is_past(until):
                    return
                arguments = derive_seed(self.seed, f"{name} {number}"), setting
                yield Job(_play, learner, arguments, self.memory_mb, deadline)

        deadline = self.budget.deadline(self.last_share)
        return list(run_jobs(self.executor, jobs(), self.budget.tick))


def explored(scores: dict[str, float], history: History, rng: Random) -> str:
    """A best move, except in the opening and now and then, so that the games differ."""
    top = max(scores.values())
    explores = len(history) < _RANDOM_OPENING or rng.random() < _EXPLORATION
    return rng.choice([move for move, score in scores.items() if explores or score == top])


@reporting_user_code_errors()
def _play(learner: Learner, seed: int, setting: Any) -> Episode:
    game, rng, history = learner.game, Random(seed), list[tuple[Any, str]]()
    state, episode = game.start(), Episode([], [], [])
    while game.moves(state := deal(game, state, rng, history)):
        allow(learner.timeout, game.format(state))
        move, note = learner.move(state, history, rng, setting)
        episode.seats.append(game.to_move(state))
        episode.notes.append(note)
        history.append((state, move))
        state = game.play(state, move)
    return episode._replace(scores=list(game.final_scores(state)))
