"""Label the positions of played games with the solver, and score their moves, in the workers."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future
from functools import lru_cache
from typing import Any, NamedTuple

from expert.bridge.isolated import GRACE_SECONDS
from expert.bridge.outcome import Outcome
from expert.bridge.votes import Ballot
from expert.games.custom import reporting_game_errors
from expert.lab.arena.executors import Executor
from expert.lab.arena.referee import Player
from expert.play.advisors import load_oracle
from expert.play.agent import Agent
from expert.play.oracle import Oracle
from expert.process import child
from expert.process.pool import Interrupted, WorkerPool
from expert.process.worker import WorkerDied

_SOLVING_SECONDS = 0.5
_QUICK_SECONDS = 0.01  # Enough for a book or a cache.
_COMPILING_SECONDS = 300.0
_SOLVER_MB = 600

# For each move that `choose` and `avoid` leave, what each rule adds to its priority.
Priorities = dict[str, dict[str | None, float]]


class Labelled(NamedTuple):
    """A position in which the priorities decide between a better and a worse move."""

    state: Any
    best: frozenset[str]


class _Job(NamedTuple):
    function: Any
    player: Player
    states: Sequence[Any]
    memory_mb: int


def label(
    executor: Executor, player: Player, states: Sequence[Any], memory_mb: int
) -> "Future[list[Labelled]]":
    """The states are one player's in one game, in order."""
    return executor.submit(_call, _Job(_label, player, states, memory_mb + _SOLVER_MB))


def score(
    executor: Executor, player: Player, states: Sequence[Any], memory_mb: int
) -> "Future[list[Priorities]]":
    return executor.submit(_call, _Job(_score, player, states, memory_mb + _SOLVER_MB))


def _call(pool: WorkerPool, job: _Job) -> list[Any]:
    """A job that kills its worker gives nothing."""
    digest, shared = job.player.digest, {job.player.digest: job.player.pickled}
    try:
        return pool.call(job.function, digest, job.states, memory_mb=job.memory_mb, shared=shared)  # type: ignore[no-any-return]
    except (WorkerDied, Interrupted):
        return []


# In the supervised process


@lru_cache(maxsize=1)
def _oracle(digest: str) -> Oracle:
    oracle = load_oracle(child.shared(digest).game)
    oracle.open()
    return oracle


@reporting_game_errors()
def _label(digest: str, states: Sequence[Any]) -> list[Labelled]:
    """Work back from the end of the game, where solving is quick."""
    assert child.status
    child.status.begin("", _COMPILING_SECONDS)
    oracle, seconds, found = _oracle(digest), _SOLVING_SECONDS, []
    for state in filter(oracle.reaches, reversed(states)):
        if len(moves := _priorities(child.shared(digest), state)) < 2:
            continue
        child.status.begin("", _COMPILING_SECONDS)
        if not (values := oracle.move_values(state, seconds)):
            seconds = _QUICK_SECONDS
            continue
        top = max(map(values.__getitem__, moves))
        if any(values[move] < top for move in moves):
            found.append(Labelled(state, frozenset(m for m in values if values[m] >= top)))
    return found


@reporting_game_errors()
def _score(digest: str, states: Sequence[Any]) -> list[Priorities]:
    return [_priorities(child.shared(digest), state) for state in states]


def _priorities(agent: Agent, state: Any) -> Priorities:
    assert child.status
    stage = agent.rule_stages[0]
    child.status.begin("", stage.limits.seconds + GRACE_SECONDS)
    return priorities_in(stage.run(state, agent.game.moves(state), 0))


def priorities_in(outcome: Outcome) -> Priorities:
    ballot, rules = Ballot(outcome.turn), {move: Counter[str | None]() for move in outcome.chosen}
    for vote in outcome.votes:
        if vote.verb in ("choose", "avoid"):
            ballot.cast(vote)
        elif vote.move in rules:
            rules[vote.move][vote.rule] += vote.amount  # type: ignore[assignment]
    return {move: dict(rules[move]) for move in ballot.count()[0]}
