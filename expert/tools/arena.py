"""Run a match, a round robin or a gauntlet, and rate the agents."""

from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any

from expert.games.game import Game
from expert.play.advisors import cannot_serve
from expert.support.errors import UsageError
from expert.support.long_work import Progress, no_progress
from expert.tools.entrants import Entrant
from expert.tools.match import Fixture, MatchSettings, Schedule, check_lineup, tables
from expert.tools.saved_games import GameRecord
from expert.tools.standings import Standings, Tally
from expert.tools.statistics import Sprt


def run(
    game: Game[Any],
    entrants: Sequence[Entrant],
    settings: MatchSettings,
    *,
    opponents: Sequence[Entrant] = (),
    sprt_elo: float | None = None,
    on_game: Callable[[GameRecord], object] = lambda record: None,
    progress: Progress = no_progress,
) -> Standings:
    """Play a round robin of the entrants, or each of them against the opponents.

    Unless the game is a classic one, an entrant that is alone fills every seat. With `sprt_elo`,
    the games stop once a sequential test has decided. Ctrl-C gives the standings so far, and
    `progress` cancels the run by raising.
    """
    everyone = [*entrants, *opponents]
    check_lineup(game, len(entrants), len(opponents))
    if sprt_elo and len(everyone) != 2:
        raise UsageError("--sprt compares two agents: the edit, then the original")
    if sprt_elo and (game.has_scores or len(game.players) != 2):
        raise cannot_serve("--sprt", game, "compare the intervals of the mean scores")
    # A forfeit leaves a whole table without scores, so there a broken file gets no seat.
    absent = [row for row, each in enumerate(entrants) if not each.agent and not game.is_classic]
    seated = tables(len(entrants), len(opponents), len(game.players), absent)
    tally = Tally(game, everyone, seated, Sprt(sprt_elo) if sprt_elo else None)
    schedule = Schedule(game, everyone, seated, settings)

    def count(fixture: Fixture, record: GameRecord) -> None:
        tally.add(fixture, record)
        on_game(record)

    started = perf_counter()
    interrupted = False
    try:
        schedule.play(count, progress, is_decided=tally.is_decided)
    except KeyboardInterrupt:
        interrupted = True
    return tally.standings(perf_counter() - started, interrupted)
