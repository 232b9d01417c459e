"""Review a match, saved games or a log, and measure what each rule is worth."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from msgspec import structs

from expert.games.game import Game
from expert.lab.arena.entrants import Entrant
from expert.lab.arena.executors import open_executor
from expert.lab.arena.records import GameRecord
from expert.lab.arena.tournament import Settings, run_arena
from expert.lab.review.games import Seated, review_games
from expert.lab.review.report import Review, TurningPoint, Worth
from expert.lab.review.tally import Tally
from expert.lab.statistics import Z_95
from expert.language.options import LoadOptions
from expert.language.program import Program
from expert.play.loading import plan_agent
from expert.play.logs import DecisionLog
from expert.support.errors import CheckError, RuleError
from expert.support.progress import Progress, no_progress
from expert.support.shell import command_line


def usual_opponent(game: Game[Any]) -> str:
    return "alphabeta:depth=2"


def play_match(
    game: Game[Any],
    entrant: Entrant,
    opponents: Sequence[Entrant],
    settings: Settings,
    progress: Progress,
) -> list[Seated]:
    records: list[GameRecord] = []
    if run_arena(game, [entrant], opponents, settings, progress, records.append).interrupted:
        raise KeyboardInterrupt
    return [Seated(n + 1, record, n % settings.games % 2) for n, record in enumerate(records)]


def seated_as(records: Sequence[GameRecord], player: str) -> list[Seated]:
    """The games of one player. Where it met itself, the seat that did worse counts."""
    return [
        Seated(number, record, max(seats, key=lambda seat: record.winner == 1 - seat))
        for number, record in enumerate(records, 1)
        if (seats := [seat for seat, name in enumerate(record.players) if name == player])
    ]


def review(
    entrant: Entrant, games: Sequence[Seated], settings: Settings, progress: Progress = no_progress
) -> Review:
    with open_executor(settings.workers, settings.scheduler) as executor:
        return review_games(entrant, games, executor, settings.memory_mb, progress)


def measure_worth(
    found: Review,
    entrant: Entrant,
    games: Sequence[Seated],
    opponents: Sequence[Entrant],
    settings: Settings,
    options: LoadOptions,
    progress: Progress,
) -> None:
    """Play the same match without each rule. Two games share an opening, so pairs are compared."""
    assert entrant.agent
    game, before = entrant.agent.game, _pair_scores(games, settings.games)
    rules = [each for each in found.rules if not each.library]
    try:
        for number, report in enumerate(rules):
            progress(number, len(rules))
            after = before
            if report.fired:
                agent = plan_agent(game, entrant.words, options._replace(leave_out=(report.rule,)))
                played = play_match(
                    game, entrant._replace(agent=agent), opponents, settings, no_progress
                )
                after = _pair_scores(played, settings.games)
            gains = [with_it - without for with_it, without in zip(before, after)]
            margin = Z_95 * stdev(gains) / len(gains) ** 0.5 if len(gains) > 1 else 1.0
            gain = fmean(gains)
            report.worth = Worth(*(round(each, 4) for each in (gain, gain - margin, gain + margin)))
    except KeyboardInterrupt:
        found.interrupted = True


def _pair_scores(games: Sequence[Seated], per_opponent: int) -> list[float]:
    """Every opponent gets the same openings, so their games with one opening count together."""
    pairs: dict[int, list[float]] = {}
    for index, each in enumerate(games):
        winner = each.record.winner
        score = 0.5 if winner is None else float(winner == each.seat)
        pairs.setdefault(index % per_opponent // 2, []).append(score)
    return list(map(fmean, pairs.values()))


def review_log(
    log: DecisionLog, edited: Path | None = None, progress: Progress = no_progress
) -> tuple[Review, list[Program]]:
    """Everything that needs no judge. Also return the versions of the rules, the last one last."""
    found, tally, programs, failed = Review(agent=log.name), Tally(), {}, []
    try:
        for decision in log:
            progress(decision.number, len(log))
            rules = log.rules(decision.entry.rules, edited)
            programs[decision.entry.rules] = rules.program
            try:
                record = rules.record(log.turn(decision), "")
            except RuleError as error:
                if isinstance(error, CheckError):
                    raise
                failed.append(f"decision {decision.number} failed: {error}")
                continue
            is_tied = len(record.decision.best) > len(record.played) > 0
            tally.count(record, record.played, is_tied and rules.program.ties != "first")
    except KeyboardInterrupt:
        found.interrupted = True
    found.warnings = [*log.warnings, *failed[:3]]
    tally.fill(found, programs.values())
    return found, list(programs.values())


def add_commands(found: Review, game: str, agent: str, flags: Sequence[str]) -> None:
    """Give each turning point the command that explains it."""

    def command(point: TurningPoint) -> str:
        words = ["expert", "explain", game, point.position or "start", "--agent", agent]
        return command_line([*words, "--seed", str(point.seed), "--why-not", point.best[0], *flags])

    found.turning_points = [structs.replace(p, command=command(p)) for p in found.turning_points]
