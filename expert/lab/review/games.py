"""Review played games, in the arena's workers."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, wait
from functools import lru_cache
from typing import Any

from msgspec import Struct, field

from expert.bridge.explain.blame import Blame, blame
from expert.bridge.isolated import GRACE_SECONDS
from expert.games.custom import reporting_game_errors
from expert.games.game import Game, History
from expert.lab.arena.entrants import Entrant, error_line
from expert.lab.arena.executors import Executor
from expert.lab.arena.match import Seated
from expert.lab.arena.referee import Player
from expert.lab.arena.tournament import pickled_player
from expert.lab.review.mistakes import MistakeFinder
from expert.lab.review.report import Review, TurningPoint, WorstGame
from expert.lab.review.tally import Tally
from expert.lab.statistics import MeanScore
from expert.play.agent import Agent
from expert.play.mapping.whole_game import WholeGameEncoding
from expert.process import child
from expert.process.pool import Interrupted, WorkerPool
from expert.process.worker import WorkerDied
from expert.support.errors import MoveError, RuleError
from expert.support.progress import Progress
from expert.support.text import count, on_one_line

_JUDGING_SECONDS = 300.0  # The solver may have to compile first.
_WORST_GAMES = 5
_JUDGE_MB = 600  # For the solver's table.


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
    opponents = dict.fromkeys(
        name for g in games for seat, name in enumerate(g.record.players) if seat not in g.seats
    )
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
    if not entrant.agent.game.is_classic:
        _add_scores(review, entrant.agent.game, games[: review.games])
    if differs:
        review.warnings.append(
            f"the agent would now play {count(differs, 'move')} differently; "
            "no rule is blamed for those"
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
    for score, each in sorted(scored, key=lambda pair: pair[0])[:_WORST_GAMES]:
        record, history = each.record, list(each.record.replay(game))
        for index in _own_turns(game, each, history)[-1:]:
            position = game.format(history[index][0])
            worst = WorstGame(each.number, score, record.moves, index + 1, position, record.seed)
            review.worst_games.append(worst)


def _own_turns(game: Game[Any], seated: Seated, history: History) -> list[int]:
    """The indexes of the moves that the agent decided."""
    return [
        index
        for index, (state, _) in enumerate(history)
        if index >= seated.record.opening
        and not game.chance_outcomes(state)
        and game.to_move(state) in seated.seats
    ]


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
def _finder(digest: str) -> MistakeFinder:
    return MistakeFinder(child.shared(digest).game)


@reporting_game_errors()
def _review(digest: str, seated: Seated) -> _Findings:
    agent: Agent = child.shared(digest)
    game, played, found = agent.game, seated.record, _Findings()
    assert child.status
    history, counted_steps = list(played.replay(game)), 0
    try:
        for index in _own_turns(game, seated, history):
            state, move = history[index]
            child.status.begin(
                "", _JUDGING_SECONDS if agent.has_advisors else agent.timeout + GRACE_SECONDS
            )
            record = agent.record(state, played.seed, history[:index])
            found.tally.count(record, counted_steps)
            counted_steps = max((len(each.steps) for each in record.traces if each), default=0)
            found.differs += record.decision.move != move
    except (RuleError, MoveError) as error:
        found.error = error_line(error)
        return found
    if game.is_classic and not seated.is_won and not played.forfeit:
        child.status.begin("", _JUDGING_SECONDS)
        _add_turning_point(found, agent, _finder(digest), seated, history)
    return found


def _add_turning_point(
    found: _Findings, agent: Agent, finder: MistakeFinder, seated: Seated, history: History
) -> None:
    played, own = seated.record, _own_turns(agent.game, seated, history)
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
    needs_order = any(isinstance(each.encoding, WholeGameEncoding) for each in agent.rule_stages)
    found.turning_point = TurningPoint(
        seated.number,
        number,
        " ".join(played.moves[: number - 1]) if needs_order else decision.position,
        move,
        tuple(best),
        tuple(blamed.by_name),
        mistake.value is not None,
        mistake.value,
        mistake.value_after,
        len(decision.best) * is_chance,
        decision.by if decision.move == move else "an earlier version",
        played.seed,
        shares=blamed.by_name,
        main_rule=blamed.main.name if blamed.main else "",
        is_random=blamed.is_random,
        move_names=record.move_names,
    )
