"""Matches, round robins and gauntlets."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from time import perf_counter
from typing import Any

from msgspec import Struct

from expert.games.game import Game
from expert.lab.arena.entrants import Entrant
from expert.lab.arena.records import GameRecord
from expert.lab.arena.referee import Batch, Player, play_batch
from expert.lab.arena.seating import Seating, tables
from expert.lab.arena.standings import Results, Tally
from expert.lab.statistics import Sprt
from expert.play.advisors import cannot_serve
from expert.process.executors import Executor, open_executor
from expert.process.jobs import in_order, share
from expert.process.pool import WorkerPool
from expert.support.errors import UsageError
from expert.support.limits import DEFAULT_LIMITS
from expert.support.long_work import Progress, no_progress, uninterrupted

_BATCH_SECONDS = 0.25
_LARGEST_BATCH = 500


class Settings(Struct, frozen=True):
    games: int = 100  # for each table
    seed: int = 0
    opening: int = 0
    sprt_elo: float | None = None
    move_seconds: float | None = None
    memory_mb: int = DEFAULT_LIMITS.memory_mb
    workers: int | None = None
    scheduler: str | None = None
    deadline: float = math.inf  # As `time.time` counts. The games that have ended by then count.


def run_arena(
    game: Game[Any],
    entrants: Sequence[Entrant],
    opponents: Sequence[Entrant],
    settings: Settings,
    progress: Progress = no_progress,
    on_game: Callable[[GameRecord], object] = lambda record: None,
    executor: Executor | None = None,
) -> Results:
    """A round robin of the entrants, or each against the opponents. Ctrl-C ends it early.

    Unless the game is a classic one, an entrant that is alone fills every seat.
    """
    everyone = [*entrants, *opponents]
    if not entrants or (len(everyone) < 2 and game.is_classic):
        raise UsageError("an arena needs two agents at least")
    if opponents and len(game.players) == 1:
        raise UsageError(f"{game.name} has one player, so there is nobody to play against")
    # A forfeit leaves a whole table without scores, so there a broken file gets no seat.
    absent = [row for row, each in enumerate(entrants) if not each.agent and not game.is_classic]
    seated = tables(len(entrants), len(opponents), len(game.players), absent)
    if settings.sprt_elo and len(everyone) != 2:
        raise UsageError("--sprt compares two agents: the edit, then the original")
    if settings.sprt_elo and (game.has_scores or len(game.players) != 2):
        raise cannot_serve("--sprt", game, "compare the intervals of the mean scores")
    arena = _Arena(game, everyone, seated, settings, progress, on_game)
    started, interrupted = perf_counter(), False
    try:
        own = (
            nullcontext(executor)
            if executor
            else open_executor(settings.workers, settings.scheduler)
        )
        with own as workers:
            arena.run(workers)
    except KeyboardInterrupt:
        interrupted = True
    return arena.tally.results(perf_counter() - started, interrupted, arena.sprt)


class _Arena:
    def __init__(
        self,
        game: Game[Any],
        entrants: Sequence[Entrant],
        tables: Sequence[Sequence[Seating]],
        settings: Settings,
        progress: Progress,
        on_game: Callable[[GameRecord], object],
    ) -> None:
        self.game = game
        self.tables = tables
        self.settings = settings
        self.progress = progress
        self.on_game = on_game
        self.players = [_player(entrant) for entrant in entrants]
        self.tally = Tally(game, entrants, tables)
        self.sprt = Sprt(settings.sprt_elo) if settings.sprt_elo else None
        self._seconds_a_game: dict[int, float] = {}
        self._first_of_pair = self._counted = 0

    def run(self, executor: Executor) -> None:
        """Results are counted in order, so that where the test stops does not depend on timing."""
        batches = self._batches(executor.width)
        for (table, batch), records in in_order(executor, _play, batches, self._report):
            with uninterrupted():  # So that each game is both counted and saved.
                self.count(table, batch, records)
            if self._decided() or len(records) < len(batch.numbers):
                return

    def _report(self) -> None:
        self.progress(self._counted, len(self.tables) * self.settings.games)

    def count(self, table: int, batch: Batch, records: Sequence[GameRecord]) -> None:
        for number, record in zip(batch.numbers, records):
            if self._decided():
                return
            half_points = self.tally.add(table, number, record)
            if self.sprt and number % 2:
                self.sprt.add(self._first_of_pair + half_points)
            self._first_of_pair = half_points
            self._counted += 1
            self.on_game(record)
        if records and not any(record.forfeit for record in records):
            self._seconds_a_game[table] = sum(sum(r.seconds) for r in records) / len(records)

    def _decided(self) -> bool:
        return self.sprt is not None and self.sprt.verdict != "undecided"

    def _batches(self, width: int) -> Iterator[tuple[int, Batch]]:
        settings = self.settings
        for table, seatings in enumerate(self.tables):
            first = 0
            while left := settings.games - first:
                fits = _BATCH_SECONDS / (self._seconds_a_game.get(table, _BATCH_SECONDS) + 1e-4)
                size = max(1, min(int(fits), _LARGEST_BATCH, left // width))
                batch = Batch(
                    self.game,
                    {row: self.players[row] for row in seatings[0]},
                    seatings,
                    range(first, first + size),
                    settings.seed,
                    settings.opening,
                    settings.move_seconds,
                    settings.memory_mb,
                    settings.deadline,
                )
                yield table, batch
                first += size


def _play(pool: WorkerPool, item: tuple[int, Batch]) -> list[GameRecord]:
    return play_batch(pool, item[1])


def _player(entrant: Entrant) -> Player:
    if not entrant.agent:
        return Player(entrant.words, error=entrant.error)
    return Player(entrant.words, *share(entrant.agent, entrant.name))
