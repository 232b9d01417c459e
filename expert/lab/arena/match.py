"""One agent's games, for the tools that judge an agent by its results."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct, structs

from expert.games.game import Game, History
from expert.lab.arena.entrants import Entrant
from expert.lab.arena.records import GameRecord
from expert.lab.arena.seating import tables
from expert.lab.arena.tournament import Settings, run_arena
from expert.process.executors import Executor
from expert.support.long_work import Progress, no_progress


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

    def own_turns(self, game: Game[Any], history: History) -> list[int]:
        """The indexes of the moves that the agent decided."""
        return [
            index
            for index, (state, _) in enumerate(history)
            if index >= self.record.opening
            and not game.chance_outcomes(state)
            and game.to_move(state) in self.seats
        ]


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
    on_game: Callable[[GameRecord], object] = lambda record: None,
) -> list[Seated]:
    """Play each opponent, or fill every seat if there is none.

    The deals and seats depend on the settings alone, so two matches can be compared game by game.
    """
    records: list[GameRecord] = []

    def keep(record: GameRecord) -> None:
        records.append(record)
        on_game(record)

    if run_arena(game, [entrant], opponents, settings, progress, keep, executor).interrupted:
        raise KeyboardInterrupt
    seated = tables(1, len(opponents), len(game.players))
    seatings = (each[n % len(each)] for each in seated for n in range(settings.games))
    return [
        Seated(number, record, tuple(seat for seat, row in enumerate(seating) if row == 0))
        for number, (record, seating) in enumerate(zip(records, seatings), 1)
    ]
