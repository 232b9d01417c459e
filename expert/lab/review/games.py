"""Review played games, in the arena's workers."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, wait
from functools import lru_cache
from typing import Any

from msgspec import Struct, field

from expert.bridge.isolated import GRACE_SECONDS
from expert.games.custom import reporting_game_errors
from expert.lab.arena.entrants import Entrant, error_line
from expert.lab.arena.executors import Executor
from expert.lab.arena.records import GameRecord
from expert.lab.arena.referee import Player
from expert.lab.arena.tournament import pickled_player
from expert.lab.review.judge import Judge
from expert.lab.review.report import Review, TurningPoint
from expert.lab.review.tally import Tally, rule_id
from expert.play.agent import Agent
from expert.play.mapping.whole_game import WholeGameEncoding
from expert.process import child
from expert.process.pool import Interrupted, WorkerPool
from expert.process.worker import WorkerDied
from expert.support.errors import MoveError, RuleError
from expert.support.progress import Progress
from expert.support.text import count, on_one_line

_JUDGING_SECONDS = 300.0  # The solver may have to compile first.
_JUDGE_MB = 600  # For the solver's table.


class Seated(Struct, frozen=True):
    """A game, its number, and the seat of the agent under review."""

    number: int
    record: GameRecord
    seat: int


class _Job(Struct, frozen=True):
    player: Player
    game: Seated
    memory_mb: int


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
    opponents = dict.fromkeys(each.record.players[1 - each.seat] for each in games)
    review, tally, differs = Review(agent=entrant.name, against=", ".join(opponents)), Tally(), 0
    player = pickled_player(entrant)
    try:
        for seated, found in zip(
            games, _in_order(executor, (_Job(player, g, memory_mb) for g in games))
        ):
            _count_result(review, seated)
            tally.add(found.tally)
            differs += found.differs
            review.turning_points += filter(None, [found.turning_point])
            review.unexplained_losses += found.is_unexplained
            review.warnings += [
                f"game {seated.number} could not be reviewed: {found.error}"
            ] * bool(found.error)
            progress(review.games, len(games))
    except KeyboardInterrupt:
        review.interrupted = True
    del review.warnings[3:]
    if differs:
        review.warnings.append(
            f"the agent would now play {count(differs, 'move')} differently; those blame no rule"
        )
    tally.fill(review, (stage.program for stage in entrant.agent.rule_stages))
    return review


def _in_order(executor: Executor, jobs: Iterator[_Job]) -> Iterator[_Findings]:
    running: deque[Future[_Findings]] = deque()
    while True:
        while len(running) < 8 * executor.width and (job := next(jobs, None)):
            running.append(executor.submit(_review_in_worker, job))
        if not running:
            return
        while not wait([running[0]], timeout=0.2).done:  # On Windows, only this lets Ctrl-C in.
            pass
        yield running.popleft().result()


def _count_result(review: Review, seated: Seated) -> None:
    record = seated.record
    review.games += 1
    review.wins += record.winner == seated.seat
    review.draws += record.winner is None
    review.losses += record.winner == 1 - seated.seat
    if record.forfeit and record.winner != seated.seat:
        review.forfeits.append(f"game {seated.number}: {on_one_line(record.forfeit)}")


def _review_in_worker(pool: WorkerPool, job: _Job) -> _Findings:
    player, memory_mb = job.player, job.memory_mb + _JUDGE_MB
    try:
        return pool.call(
            _review,
            player.digest,
            job.game,
            memory_mb=memory_mb,
            shared={player.digest: player.pickled},
        )
    except WorkerDied as death:
        return _Findings(error=f"it ended its worker ({death.cause})")
    except Interrupted:
        return _Findings()


# In the supervised process


@lru_cache(maxsize=1)
def _judge(digest: str) -> Judge:
    return Judge(child.shared(digest).game)


@reporting_game_errors()
def _review(digest: str, seated: Seated) -> _Findings:
    agent: Agent = child.shared(digest)
    game, played, found = agent.game, seated.record, _Findings()
    assert child.status
    own = [
        (number, state, move)
        for number, (state, move) in enumerate(played.replay(game), 1)
        if number > played.opening and game.to_move(state) == seated.seat
    ]
    try:
        for _, state, move in own:
            child.status.begin(
                "", _JUDGING_SECONDS if agent.has_advisors else agent.timeout + GRACE_SECONDS
            )
            record = agent.record(state, played.seed)
            decision = record.decision
            found.tally.count(
                record, [decision.move], len(decision.best) > 1 and agent.ties != "first"
            )
            found.differs += decision.move != move
    except (RuleError, MoveError) as error:
        found.error = error_line(error)
        return found
    if played.winner != seated.seat and not played.forfeit:
        child.status.begin("", _JUDGING_SECONDS)
        _add_turning_point(found, agent, _judge(digest), seated, own)
    return found


def _add_turning_point(
    found: _Findings, agent: Agent, judge: Judge, seated: Seated, own: list[tuple[int, Any, str]]
) -> None:
    played = seated.record
    result = 0 if played.winner is None else -1
    verdict = judge.turning_point([(state, move) for _, state, move in own], result)
    if not verdict:
        found.is_unexplained = result < 0
        return
    number, state, move = own[verdict.ply]
    record = agent.record(state, played.seed)
    for trace in filter(None, record.traces):
        for each in trace.with_later[:2]:
            each.rules.matching_costs()  # This decision has been counted already.
    decision, best = record.decision, verdict.best
    is_chance = (
        agent.ties != "first" and move in decision.best and not set(best).isdisjoint(decision.best)
    )
    blamed = record.blamed(move, best) if decision.move == move and not is_chance else []
    found.tally.blamed.update(map(rule_id, blamed))
    needs_order = any(isinstance(each.encoding, WholeGameEncoding) for each in agent.rule_stages)
    found.turning_point = TurningPoint(
        seated.number,
        number,
        " ".join(played.moves[: number - 1]) if needs_order else decision.position,
        move,
        tuple(best),
        tuple(sorted({rule.name for rule in blamed})),
        verdict.value is not None,
        verdict.value,
        verdict.value_after,
        len(decision.best) * is_chance,
        decision.by if decision.move == move else "an earlier version",
        played.seed,
    )
