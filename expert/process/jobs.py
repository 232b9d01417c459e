"""Run jobs in local workers or on a Dask cluster, in order, with a deadline and Ctrl-C.

A trip through a worker's pipe costs more than a decision, so the tools send whole batches.
"""

import math
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from hashlib import blake2b
from itertools import islice
from typing import Any, NamedTuple

from expert.process import workers
from expert.process.workers import Interrupted, WorkerDied, WorkerPool
from expert.support.errors import ExpertError, UsageError
from expert.support.extras import require
from expert.support.long_work import cores

_MOST_WAITING = 50  # Results that wait for an earlier one, for each worker.
_CONNECT_SECONDS = 10
_cluster_pool = WorkerPool()  # This one is used in a Dask worker.


class Shared(NamedTuple):
    """A large object, such as an agent, that a worker loads once and keeps for later jobs."""

    digest: str
    pickled: bytes


def share(
    value: object, name: str = "the agent", dumps: Callable[[object], bytes] = pickle.dumps
) -> Shared:
    try:
        pickled = dumps(value)
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise UsageError(f"{name} cannot be sent to a worker: {error}") from None
    return Shared(blake2b(pickled).hexdigest(), pickled)


class Job(NamedTuple):
    """`function(subject, *arguments)` runs in a supervised worker.

    A job with `items` is a batch. It calls `function(subject, item, *arguments)` for each, and its
    result is a list. If an item kills the worker, another worker goes on with the next item.
    """

    function: Callable[..., Any]
    subject: Shared
    arguments: tuple[Any, ...]
    memory_mb: int
    deadline: float = math.inf  # As `time.time` counts. The worker is stopped then.
    items: Sequence[Any] = ()
    also_shared: Sequence[Shared] = ()  # The function loads these itself, with `workers.shared`.

    @property
    def calls(self) -> int:
        return len(self.items) or 1


class Executor(NamedTuple):
    submit: Callable[[Job], "Future[list[Any]]"]
    width: int  # The number of jobs that can run at once.


def set_deadline(seconds: float, position: str = "") -> None:
    """In a job: begin a step that is taken to hang after this long."""
    if workers.status:
        workers.status.begin(position, seconds)


def _fail(death: WorkerDied) -> Any:
    where = f"\n  in the position {death.step}" if death.step else ""
    raise ExpertError(f"{death}{where}")


def run_jobs(
    executor: Executor,
    jobs: Iterable[Job],
    tick: Callable[[], object] = lambda: None,
    on_death: Callable[[WorkerDied], Any] = _fail,
    ahead: int = 2,
) -> Iterator[Any]:
    """Start on the jobs at once, `ahead` of them for each worker, and yield the results in order.

    They end at the first job that its deadline cut short, of which a batch still gives what it
    had done. `on_death` gives the result of a call that killed its worker, and `tick` is called
    while waiting. After Ctrl-C, whatever has finished is still yielded, so there may be gaps.
    """
    queue = _JobQueue(executor, jobs, ahead)
    queue.top_up()

    def results() -> Iterator[Any]:
        for job, returned in queue.in_order(tick):
            done = [on_death(each) if isinstance(each, WorkerDied) else each for each in returned]
            if done:
                yield done if job.items else done[0]
            if len(done) < job.calls:
                return

    return results()


class _JobQueue:
    def __init__(self, executor: Executor, jobs: Iterable[Job], ahead: int) -> None:
        self._executor = executor
        self._ahead = ahead
        self._waiting = iter(jobs)
        self._submitted: deque[tuple[Job, Future[list[Any]]]] = deque()

    def top_up(self) -> list["Future[list[Any]]"]:
        """Submit as many jobs as there is room for, and return all that are unfinished."""
        unfinished = [future for _, future in self._submitted if not future.done()]
        room = self._ahead * self._executor.width - len(unfinished)
        if room > 0 and len(self._submitted) < _MOST_WAITING * self._executor.width:
            for job in islice(self._waiting, room):
                future = self._executor.submit(job)
                unfinished.append(future)
                self._submitted.append((job, future))
        return unfinished

    def in_order(self, tick: Callable[[], object]) -> Iterator[tuple[Job, list[Any]]]:
        try:
            while (unfinished := self.top_up()) or self._submitted:
                job, future = self._submitted[0]
                if future.done():
                    self._submitted.popleft()
                    yield job, future.result()
                else:  # On Windows, only a timeout lets Ctrl-C in.
                    wait(unfinished, timeout=0.2, return_when="FIRST_COMPLETED")
                tick()
        except KeyboardInterrupt:
            for job, future in self._submitted:
                if future.done() and not future.cancelled() and not future.exception():
                    yield job, future.result()
            raise
        finally:
            for _, future in self._submitted:
                future.cancel()


def _supervise(pool: WorkerPool, job: Job) -> list[Any]:
    """Return the result of each call that ended in time, or the death that it caused."""
    results: list[Any] = []
    while len(results) < job.calls:
        try:
            pool.call(
                _work,
                job.function,
                job.subject.digest,
                job.items[len(results) :],
                job.arguments,
                memory_mb=job.memory_mb,
                callbacks={"result": results.append},
                shared=dict([job.subject, *job.also_shared]),
                deadline=job.deadline,
            )
        except Interrupted:
            break
        except WorkerDied as death:
            if len(results) < job.calls:
                death.item = job.items[len(results)] if job.items else None
                results.append(death)
    return results


def _work(
    function: Callable[..., Any], digest: str, items: Sequence[Any], arguments: tuple[Any, ...]
) -> None:
    """In the worker. Each result is sent at once, so that a death loses none of them."""
    subject = workers.shared(digest)
    if not items:
        workers.tell("result", function(subject, *arguments))
    for item in items:
        workers.tell("result", function(subject, item, *arguments))


def open_executor(workers: int | None, scheduler: str | None) -> AbstractContextManager[Executor]:
    return _cluster(scheduler) if scheduler else _local(workers or cores())


@contextmanager
def _local(width: int) -> Iterator[Executor]:
    """Each thread only waits on a process of its own, which can be killed without the others."""
    with ThreadPoolExecutor(width) as threads, WorkerPool() as pool:
        yield Executor(lambda job: threads.submit(_supervise, pool, job), width)


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    require("distributed", "cluster")
    from distributed import Client

    try:
        client: Any = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise UsageError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError:
            raise UsageError(
                f"the cluster is empty. Start a worker: dask worker {address}"
            ) from None
        executor = client.get_executor(pure=False, retries=2)
        try:
            yield Executor(
                partial(executor.submit, _supervise_here), sum(client.nthreads().values())
            )
        finally:
            executor.shutdown(wait=False)
            with suppress(OSError):
                client.run(_close_here, on_error="ignore")


def _supervise_here(job: Job) -> list[Any]:
    return _supervise(_cluster_pool, job)


def _close_here() -> None:
    _cluster_pool.close()
