"""Make many decisions at once.

A trip through the pipe costs more than a decision. So for isolated rules the whole job goes to a
supervised process, and runs while the caller does something else.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any

from expert.bridge.isolated import GRACE_SECONDS, cause_of_death
from expert.games.custom import reporting_game_errors
from expert.play.agent import Agent
from expert.process import child
from expert.process.pool import WorkerPool
from expert.process.worker import WorkerDied
from expert.support.progress import Progress

_REPORT_EVERY = 200


@contextmanager
def deciding_all(
    agent: Agent, states: Sequence[Any], progress: Progress
) -> Iterator[Callable[[], list[Sequence[str]]]]:
    """Gives a function that waits for `might_play` of each state."""
    stage = agent.rule_stages[0] if not agent.has_advisors else None
    if not stage or not stage.isolated:
        yield lambda: _might_play(agent, states, lambda done: progress(done, len(states)))
        return
    done = [0]
    positions = [agent.game.format(state) for state in states]

    def result() -> list[Sequence[str]]:
        while not wait([future], 0.05).done:
            progress(done[-1], len(states))
        try:
            return future.result()
        except WorkerDied as death:
            error = cause_of_death(death, stage.program, stage.limits, stage.limits.seconds)
            error.message += f"\n  in the position {death.step}" if death.step else ""
            raise error from None

    with ThreadPoolExecutor(1) as thread, WorkerPool() as pool:
        future = thread.submit(
            pool.call,
            _in_worker,
            agent,
            positions,
            memory_mb=stage.limits.memory_mb,
            callbacks={"done": done.append},
        )
        yield result


def _might_play(
    agent: Agent, states: Sequence[Any], before_each: Callable[[int], object]
) -> list[Sequence[str]]:
    plays = []
    for number, state in enumerate(states):
        before_each(number)
        plays.append(agent.might_play(state))
    return plays


@reporting_game_errors()
def _in_worker(agent: Agent, positions: Sequence[str]) -> list[Sequence[str]]:
    seconds = agent.timeout + GRACE_SECONDS

    def before_each(number: int) -> None:
        assert child.status
        child.status.begin(positions[number], seconds)
        if number % _REPORT_EVERY == 0:
            child.tell("done", number)

    return _might_play(agent, [agent.game.read(position) for position in positions], before_each)
