"""Run batches of work: in local processes, or on a Dask cluster."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

from expert.process.pool import WorkerPool
from expert.support.errors import UsageError
from expert.support.extras import require
from expert.support.long_work import cores

_CONNECT_SECONDS = 10


class Executor(NamedTuple):
    """`submit(function, job)` calls `function(pool, job)` where there is a pool of workers."""

    submit: Callable[[Callable[[WorkerPool, Any], Any], Any], "Future[Any]"]
    width: int


def open_executor(workers: int | None, scheduler: str | None) -> AbstractContextManager[Executor]:
    return _cluster(scheduler) if scheduler else _local(workers or cores())


@contextmanager
def _local(workers: int) -> Iterator[Executor]:
    """Each thread only waits on a process of its own, which can be killed without the others."""
    with ThreadPoolExecutor(workers) as threads, WorkerPool() as pool:
        yield Executor(lambda function, job: threads.submit(function, pool, job), workers)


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
            yield Executor(partial(executor.submit, _run_here), sum(client.nthreads().values()))
        finally:
            executor.shutdown(wait=False)
            with suppress(OSError):
                client.run(_close_here, on_error="ignore")


_pool = WorkerPool()  # This one is used in a Dask worker.


def _run_here(function: Callable[[WorkerPool, Any], Any], job: Any) -> Any:
    return function(_pool, job)


def _close_here() -> None:
    _pool.close()
