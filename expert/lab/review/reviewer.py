"""Review a match, saved games or a log, and measure what each rule is worth."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import structs

from expert.games.game import Game
from expert.lab.arena.entrants import Entrant
from expert.lab.arena.match import Seated, play_match
from expert.lab.arena.records import GameRecord
from expert.lab.arena.tournament import Settings
from expert.lab.fallback import silence_error
from expert.lab.review.played_games import review_games
from expert.lab.review.report import Review, ScoreWorth, TurningPoint, WorstGame, Worth
from expert.lab.review.tally import Tally
from expert.lab.statistics import MeanScore
from expert.language.options import LoadOptions
from expert.language.program import Program
from expert.play.decision_log import DecisionLog
from expert.play.load_agent import plan_agent
from expert.process.executors import open_executor
from expert.support.errors import CheckError, RuleError
from expert.support.long_work import Progress, no_progress
from expert.support.shell import command_line


def seated_as(game: Game[Any], records: Sequence[GameRecord], player: str) -> list[Seated]:
    """One player's games. Where it met itself in a classic one, the seat that did worse counts."""
    games = []
    for number, record in enumerate(records, 1):
        if seats := [seat for seat, name in enumerate(record.players) if name == player]:
            worse = [seat for seat in seats if seat != record.winner][:1] or seats
            games.append(Seated(number, record, tuple(worse if game.is_classic else seats)))
    return games


def review(
    entrant: Entrant, games: Sequence[Seated], settings: Settings, progress: Progress = no_progress
) -> Review:
    with open_executor(settings.workers, settings.scheduler) as executor:
        found = review_games(entrant, games, executor, settings.memory_mb, progress)
    assert entrant.agent
    error = silence_error(entrant.agent, found.moves - found.undecided, found.moves)
    if error and not found.interrupted:
        raise RuleError(error, file=entrant.name)
    return found


def measure_worth(
    found: Review,
    entrant: Entrant,
    games: Sequence[Seated],
    opponents: Sequence[Entrant],
    settings: Settings,
    options: LoadOptions,
    progress: Progress,
) -> None:
    """Play the same match without each rule, and compare the two deal by deal."""
    assert entrant.agent
    game = entrant.agent.game
    # In a classic game the worth is a share of the games, so a win and a loss are 1 apart.
    kind, scale = (Worth, 0.5) if game.is_classic else (ScoreWorth, 1.0)
    rules = [each for each in found.rules if not each.library]
    try:
        for number, report in enumerate(rules):
            progress(number, len(rules))
            played, gains = games, MeanScore()
            if report.fired:
                agent = plan_agent(game, entrant.words, options._replace(leave_out=(report.rule,)))
                played = play_match(game, entrant._replace(agent=agent), opponents, settings)
            for with_it, without in zip(games, played):
                if with_it.score is not None and without.score is not None:
                    gains.add(with_it.record.deal, scale * (with_it.score - without.score))
            gain, low, high = gains.estimate()
            if gain is not None and low is not None and high is not None:
                report.worth = kind(gain, low, high)
            elif gain is not None and game.is_classic:
                report.worth = Worth(gain, gain - 1, gain + 1)
    except KeyboardInterrupt:
        found.interrupted = True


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
            if decision.entry.partial:
                failed.append(f"decision {decision.number} failed: {decision.entry.error}")
                continue
            try:
                record = log.record(decision, edited)
            except RuleError as error:
                if isinstance(error, CheckError):
                    raise
                failed.append(f"decision {decision.number} failed: {error}")
                continue
            tally.count(record)
    except KeyboardInterrupt:
        found.interrupted = True
    found.warnings = [*log.warnings, *failed[:3]]
    tally.fill(found, programs.values())
    return found, list(programs.values())


def add_commands(
    found: Review, game: str, entrant: Entrant, flags: Sequence[str], saved: Path | None = None
) -> None:
    """Give each turning point and worst game the command that explains it."""
    has_memory = entrant.agent is not None and entrant.agent.has_memory

    def command(where: str, *more: object) -> str:
        words = ["expert", "explain", game, where or "start", "--agent", entrant.words]
        return command_line([*words, *map(str, more), *flags])

    def of_point(point: TurningPoint) -> str:
        why_not = "--why-not", point.best[0]
        if saved and has_memory:  # A position may not tell what the rules remembered.
            number = "--number", point.game, "--move", point.move_number
            return command(str(saved), *number, *why_not)
        return command(point.position, "--seed", point.seed, *why_not)

    def of_game(worst: WorstGame) -> str:
        if saved:
            return command(str(saved), "--number", worst.game)
        return command(worst.position, "--seed", worst.seed)

    found.turning_points = [structs.replace(p, command=of_point(p)) for p in found.turning_points]
    found.worst_games = [structs.replace(g, command=of_game(g)) for g in found.worst_games]
