"""One agent's games, for the tools that judge an agent by its results."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct, structs

from expert.games.game import Game
from expert.lab.arena.entrants import Entrant
from expert.lab.arena.executors import Executor
from expert.lab.arena.records import GameRecord
from expert.lab.arena.seating import tables
from expert.lab.arena.tournament import Settings, run_arena
from expert.support.progress import Progress, no_progress


class Seated(Struct, frozen=True):
    """A game, its number from 1, and the seats of the agent in question."""

    number: int
    record: GameRecord
    seats: tuple[int, ...]

    @property
    def score(self) -> float | None:
        """In a classic game it is 1, 0 or -1. In any other, a forfeit leaves no score."""
        return self.record.score_of(self.seats)

    @property
    def is_won(self) -> bool:
        return self.record.winner in self.seats

    @property
    def has_forfeited(self) -> bool:
        return self.record.forfeited_by in self.seats


def usual_opponents(game: Game[Any]) -> list[str]:
    """Whom an agent meets if the user names nobody. With none, it fills every seat."""
    if game.is_classic:
        return ["alphabeta:depth=2"]
    return [] if game.is_cooperative or len(game.players) == 1 else ["random"]


def varied(game: Game[Any], settings: Settings) -> Settings:
    """Drop the random opening where chance varies the games, or where it would spoil the score."""
    is_needless = game.has_chance or game.is_cooperative
    return structs.replace(settings, opening=0) if is_needless else settings


def play_match(
    game: Game[Any],
    entrant: Entrant,
    opponents: Sequence[Entrant],
    settings: Settings,
    progress: Progress = no_progress,
    executor: Executor | None = None,
) -> list[Seated]:
    """Play each opponent, or fill every seat if there is none.

    The deals and seats depend on the settings alone, so two matches can be compared game by game.
    """
    records: list[GameRecord] = []
    if run_arena(
        game, [entrant], opponents, settings, progress, records.append, executor
    ).interrupted:
        raise KeyboardInterrupt
    seated = tables(1, len(opponents), len(game.players))
    seatings = (each[n % len(each)] for each in seated for n in range(settings.games))
    return [
        Seated(number, record, tuple(seat for seat, row in enumerate(seating) if row == 0))
        for number, (record, seating) in enumerate(zip(records, seatings), 1)
    ]


def game_scores(
    game: Game[Any],
    entrant: Entrant,
    opponents: Sequence[Entrant],
    settings: Settings,
    progress: Progress = no_progress,
    executor: Executor | None = None,
) -> list[float | None]:
    """The entrant's score in each game of a match, or None where somebody forfeited."""
    games = play_match(game, entrant, opponents, settings, progress, executor)
    return [None if each.record.forfeit else each.score for each in games]
