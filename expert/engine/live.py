"""Run an ordinary program in a worker, and pass on what it prints and asks."""

import math
from functools import partial

from expert.engine.clips.failures import error_at
from expert.engine.isolated import cause_of_death
from expert.engine.outcome import LiveOutcome, Show
from expert.engine.turn import EngineConfig, Functions
from expert.language.program import Program
from expert.language.syntax.constructs import ROUTINES
from expert.process import workers
from expert.process.workers import WorkerDied, WorkerPool
from expert.support.errors import LimitError, RuleError, TimeLimitError

_SHOW = "expert-show"


def run_live(
    config: EngineConfig,
    functions: Functions,
    show: Show,
    *,
    seed: int,
    records: bool,
    wants_facts: bool,
) -> LiveOutcome:
    """Only if it `records` are the calls that reach outside CLIPS rewritten and kept."""
    program = config.program
    limits = config.limits
    job = partial(_in_worker, config, list(functions), seed, records, wants_facts)
    with WorkerPool() as pool:
        try:
            callbacks = {**functions, _SHOW: show}
            outcome = pool.call(job, memory_mb=limits.memory_mb, callbacks=callbacks)
        except WorkerDied as death:
            error = cause_of_death(death, program, limits, limits.seconds)
            if death.cause == "crash":
                error = _too_deep(program, limits.stack_kb) or error
            raise error from None
    if outcome.is_stuck and isinstance(outcome.error, TimeLimitError):
        outcome.error = cause_of_death(WorkerDied("time", "", ""), program, limits, limits.seconds)
    return outcome


def _too_deep(program: Program, stack_kb: int) -> RuleError | None:
    """Recursion is the one common way to crash CLIPS."""
    for routine in (each for each in program.constructs if each.kind in ROUTINES):
        if any(routine.name in each.called for each in program.reach(routine)):
            message = (
                f"CLIPS crashed; {routine.name} may recurse past the limit, stack_kb={stack_kb}"
            )
            return error_at(LimitError, message, None, routine.node)
    return None


def _in_worker(
    config: EngineConfig, names: list[str], seed: int, records: bool, wants_facts: bool
) -> LiveOutcome:
    from expert.engine.clips.live_run import LiveRun  # Only the worker loads CLIPS.

    assert workers.status
    workers.status.begin("", math.inf)  # The run has a watchdog of its own.
    functions = {name: partial(workers.ask, name) for name in names}
    return LiveRun(config, functions, partial(workers.ask, _SHOW), seed, records).run(wants_facts)
