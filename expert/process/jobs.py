"""Map work over the workers or a cluster, with results in order, a deadline and Ctrl-C."""

import math
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from hashlib import blake2b
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from expert.process import child
from expert.process.executors import Executor
from expert.process.pool import Interrupted, WorkerPool
from expert.process.worker import WorkerDied
from expert.support.errors import ExpertError, UsageError

Item = TypeVar("Item")
Result = TypeVar("Result")
_MOST_WAITING = 50  # Results that wait for an earlier one, for each worker.
_CAUSES = {"time": "hung", "memory": "ran out of memory", "crash": "crashed"}


class Shared(NamedTuple):
    """A large object, such as an agent, that a worker loads once and keeps for later jobs."""

    digest: str
    pickled: bytes


def share(value: object, name: str = "the agent") -> Shared:
    try:
        pickled = pickle.dumps(value)
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise UsageError(f"{name} cannot be sent to a worker: {error}") from None
    return Shared(blake2b(pickled).hexdigest(), pickled)


class Job(NamedTuple):
    """`function(subject, *arguments)` runs in a supervised worker."""

    function: Callable[..., Any]
    subject: Shared
    arguments: tuple[Any, ...]
    memory_mb: int
    deadline: float = math.inf  # As `time.time` counts. The worker is stopped then.


def fail(death: WorkerDied) -> Any:
    rule = f" after the rule {death.rule} fired" if death.rule else ""
    where = f"\n  in the position {death.step}" if death.step else ""
    raise ExpertError(f"a worker {_CAUSES[death.cause]}{rule}{where}")


def run_jobs(
    executor: Executor,
    jobs: Iterable[Job],
    tick: Callable[[], object] = lambda: None,
    on_death: Callable[[WorkerDied], Any] = fail,
    ahead: int = 2,
) -> Iterator[Any]:
    """Yield the results in order. They end at the first job that its deadline cut short."""
    results = (result for _, result in in_order(executor, _run, jobs, tick, ahead))

    def checked(results: Iterator[Any]) -> Iterator[Any]:
        for result in results:
            if isinstance(result, Interrupted):
                return
            yield on_death(result) if isinstance(result, WorkerDied) else result

    return checked(results)


def in_order(
    executor: Executor,
    function: Callable[[WorkerPool, Item], Result],
    items: Iterable[Item],
    tick: Callable[[], object] = lambda: None,
    ahead: int = 2,
) -> Iterator[tuple[Item, Result]]:
    """Start on the items at once, keeping `ahead` of them unfinished for each worker.

    `tick` is called while waiting. After Ctrl-C, whatever has finished is still yielded.
    """
    waiting, running = iter(items), deque[tuple[Item, "Future[Result]"]]()

    def top_up() -> list["Future[Result]"]:
        unfinished = [future for _, future in running if not future.done()]
        room = ahead * executor.width - len(unfinished)
        has_room = room > 0 and len(running) < _MOST_WAITING * executor.width
        for item in islice(waiting, room if has_room else 0):
            unfinished.append(executor.submit(function, item))
            running.append((item, unfinished[-1]))
        return unfinished

    def results() -> Iterator[tuple[Item, Result]]:
        try:
            while (unfinished := top_up()) or running:
                if running[0][1].done():
                    item, future = running.popleft()
                    yield item, future.result()
                else:  # On Windows, only a timeout lets Ctrl-C in.
                    wait(unfinished, timeout=0.2, return_when="FIRST_COMPLETED")
                tick()
        except KeyboardInterrupt:
            for item, future in running:
                if future.done() and not future.cancelled() and not future.exception():
                    yield item, future.result()
            raise
        finally:
            for _, future in running:
                future.cancel()

    top_up()
    return results()


def _run(pool: WorkerPool, job: Job) -> Any:
    digest, pickled = job.subject
    try:
        return pool.call(
            _call,
            job.function,
            digest,
            job.arguments,
            memory_mb=job.memory_mb,
            shared={digest: pickled},
            deadline=job.deadline,
        )
    except (WorkerDied, Interrupted) as ending:
        return ending


def _call(function: Callable[..., Any], digest: str, arguments: tuple[Any, ...]) -> Any:
    return function(child.shared(digest), *arguments)


def allow(seconds: float, position: str = "") -> None:
    """In a job: begin a step that is taken to hang after this long."""
    if child.status:
        child.status.begin(position, seconds)
