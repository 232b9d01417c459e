"""Review played games, in the arena's workers."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct, field

from expert.bridge.explain.blame import Blame, blame
from expert.games.game import Game, History
from expert.games.python_games import reporting_game_errors
from expert.lab.arena.entrants import Entrant, error_line
from expert.lab.arena.match import Seated
from expert.lab.fit.judge import JUDGE_MB, JUDGING_SECONDS
from expert.lab.fit.turning_points import MistakeFinder
from expert.lab.review.report import Review, TurningPoint, WorstGame
from expert.lab.review.tally import Tally
from expert.lab.statistics import MeanScore
from expert.play.agent import Agent
from expert.play.mapping.whole_game import WholeGameEncoding
from expert.process.executors import Executor
from expert.process.jobs import Job, allow, run_jobs, share
from expert.process.status import GRACE_SECONDS
from expert.process.worker import WorkerDied
from expert.support.errors import MoveError, RuleError
from expert.support.long_work import Progress
from expert.support.text import count, on_one_line

_WORST_GAMES = 5
_finders: dict[str, MistakeFinder] = {}


class _Findings(Struct):
    tally: Tally = field(default_factory=Tally)
    turning_point: TurningPoint | None = None
    is_unexplained: bool = False
    differs: int = 0  # Moves that the rules would not play now.
    error: str = ""


def review_games(
    entrant: Entrant,
    games: Sequence[Seated],
    executor: Executor,
    memory_mb: int,
    progress: Progress,
) -> Review:
    """Ctrl-C ends it early, with what has been reviewed."""
    assert entrant.agent
    agent, review = share(entrant.agent, entrant.name), Review(agent=entrant.name)
    jobs = (Job(_review, agent, (each,), memory_mb + JUDGE_MB) for each in games)
    tally, differs, done = Tally(), 0, 0
    try:
        for seated, found in zip(games, run_jobs(executor, jobs, on_death=_after_death)):
            done += 1
            tally.add(found.tally)
            differs += found.differs
            review.turning_points += filter(None, [found.turning_point])
            review.unexplained_losses += found.is_unexplained
            review.warnings += (
                [f"game {seated.number} could not be reviewed: {found.error}"]
                if found.error
                else []
            )
            progress(done, len(games))
    except KeyboardInterrupt:
        review.interrupted = True
    del review.warnings[3:]
    add_results(review, entrant.agent.game, games[:done])
    if differs:
        review.warnings.append(
            f"the agent would now play {count(differs, 'move')} differently; "
            "no rule is blamed for those"
        )
    tally.fill(review, (stage.program for stage in entrant.agent.rule_stages))
    return review


def _after_death(death: WorkerDied) -> _Findings:
    return _Findings(error=f"it ended its worker ({death.cause})")


def add_results(review: Review, game: Game[Any], games: Sequence[Seated]) -> None:
    """Everything that needs no record of a decision."""
    seats = (pair for g in games for pair in enumerate(g.record.players) if pair[0] not in g.seats)
    review.against = ", ".join(dict.fromkeys(name for _, name in seats))
    for each in games:
        _count_result(review, each)
    if not game.is_classic:
        _add_scores(review, game, games)


def _count_result(review: Review, seated: Seated) -> None:
    record = seated.record
    review.games += 1
    is_lost = seated.has_forfeited or not (seated.is_won or record.winner is None)
    review.losses += is_lost
    review.wins += seated.is_won and not is_lost
    review.draws = review.games - review.wins - review.losses
    if record.forfeit and seated.has_forfeited:
        review.forfeits.append(f"game {seated.number}: {on_one_line(record.forfeit)}")


def _add_scores(review: Review, game: Game[Any], games: Sequence[Seated]) -> None:
    """No solver can find the turning points of these games, so the worst ones are listed."""
    scored, mean = [(each.score, each) for each in games if each.score is not None], MeanScore()
    for score, each in scored:
        mean.add(each.record.deal, score)
    review.mean_score, review.score_low, review.score_high = mean.estimate()
    not_won = (pair for pair in scored if not pair[1].is_won or len(pair[1].seats) > 1)
    for score, each in sorted(not_won, key=lambda pair: pair[0])[:_WORST_GAMES]:
        record, history = each.record, list(each.record.replay(game))
        for index in each.own_turns(game, history)[-1:]:
            position = game.format(history[index][0])
            worst = WorstGame(each.number, score, record.moves, index + 1, position, record.seed)
            review.worst_games.append(worst)


# In the supervised process


def _finder(game: Game[Any]) -> MistakeFinder:
    """The agents of one game share the solver and its table. A worker serves only one game."""
    if game.name not in _finders:
        _finders[game.name] = MistakeFinder(game)
    return _finders[game.name]


def _replays_games(agent: Agent) -> bool:
    return any(isinstance(each.encoding, WholeGameEncoding) for each in agent.rule_stages)


@reporting_game_errors()
def _review(agent: Agent, seated: Seated) -> _Findings:
    game, played, found = agent.game, seated.record, _Findings()
    history = list(played.replay(game))
    turns = seated.own_turns(game, history)
    # The record of such a program's last move holds all its firings, and the game has its answers.
    is_in_one = _replays_games(agent) and bool(played.answers) and not played.forfeit
    try:
        for index in turns[-1:] if is_in_one else turns:
            state, move = history[index]
            allow(JUDGING_SECONDS if agent.has_advisors else agent.timeout + GRACE_SECONDS)
            record = agent.record(state, played.seed, history[:index])
            if is_in_one:
                found.tally.count_game(record, played.answers[seated.seats[0]], len(turns))
            else:
                found.tally.count(record, index != turns[0])
            found.differs += record.decision.move != move
    except (RuleError, MoveError) as error:
        found.error = error_line(error)
        return found
    if game.is_classic and not seated.is_won and not played.forfeit:
        allow(JUDGING_SECONDS)
        _add_turning_point(found, agent, _finder(game), seated, history)
    return found


def _add_turning_point(
    found: _Findings, agent: Agent, finder: MistakeFinder, seated: Seated, history: History
) -> None:
    played, own = seated.record, seated.own_turns(agent.game, history)
    result = 0 if played.winner is None else -1
    mistake = finder.turning_point([history[index] for index in own], result)
    if not mistake:
        found.is_unexplained = result < 0
        return
    number, (state, move) = own[mistake.ply] + 1, history[own[mistake.ply]]
    record = agent.record(state, played.seed, history[: number - 1])
    for trace in filter(None, record.traces):
        for each in trace.with_later:
            each.rules.matching_costs()  # This decision has been counted already.
    decision, best = record.decision, mistake.best
    is_chance = (
        agent.ties != "first" and move in decision.best and not set(best).isdisjoint(decision.best)
    )
    blamed = blame(record, move, best) if decision.move == move and not is_chance else Blame()
    found.tally.blame(blamed)
    found.turning_point = TurningPoint(
        seated.number,
        number,
        " ".join(played.moves[: number - 1]) if _replays_games(agent) else decision.position,
        move,
        tuple(best),
        tuple(blamed.by_name),
        mistake.value is not None,
        mistake.value,
        mistake.value_after,
        len(decision.best) if is_chance else 0,
        decision.by if decision.move == move else "an earlier version",
        played.seed,
        shares=blamed.by_name,
        main_rule=blamed.main.name if blamed.main else "",
        is_random=blamed.is_random,
        move_names=record.move_names,
    )
