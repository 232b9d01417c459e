"""Make many decisions at once.

A trip through the pipe costs more than a decision. So for isolated rules the positions go to a
supervised process in large parts, which run while the caller does something else.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from expert.bridge.isolated import cause_of_death
from expert.games.custom import reporting_game_errors
from expert.play.agent import Agent
from expert.process.executors import open_executor
from expert.process.jobs import Job, allow, run_jobs, share
from expert.process.status import GRACE_SECONDS
from expert.process.worker import WorkerDied
from expert.support.progress import Progress

_POSITIONS_A_JOB = 500


@contextmanager
def deciding_all(
    agent: Agent, states: Sequence[Any], progress: Progress
) -> Iterator[Callable[[], list[Sequence[str]]]]:
    """Gives a function that waits for `might_play` of each state."""
    stage = agent.rule_stages[0] if not agent.has_advisors else None
    plays: list[Sequence[str]] = []

    def collected(parts: Iterator[Sequence[Sequence[str]]]) -> list[Sequence[str]]:
        for part in parts:
            plays.extend(part)
            progress(len(plays), len(states))
        return plays

    if not stage or not stage.isolated:
        yield lambda: collected([agent.might_play(state)] for state in states)
        return

    def on_death(death: WorkerDied) -> None:
        error = cause_of_death(death, stage.program, stage.limits, stage.limits.seconds)
        error.message += f"\n  in the position {death.step}" if death.step else ""
        raise error from None

    positions, shared = [agent.game.format(state) for state in states], share(agent, agent.name)
    jobs = [
        Job(_might_play, shared, (positions[n : n + _POSITIONS_A_JOB],), stage.limits.memory_mb)
        for n in range(0, len(positions), _POSITIONS_A_JOB)
    ]
    with open_executor(1, None) as executor:
        parts = run_jobs(
            executor, jobs, lambda: progress(len(plays), len(states)), on_death, len(jobs)
        )
        yield lambda: collected(parts)


@reporting_game_errors()
def _might_play(agent: Agent, positions: Sequence[str]) -> list[Sequence[str]]:
    plays, seconds = [], agent.timeout + GRACE_SECONDS
    for position in positions:
        allow(seconds, position)
        plays.append(agent.might_play(agent.game.read(position)))
    return plays
