import os
import subprocess
import sys

import pytest

from expert.errors import ExpertError
from expert.process.jobs import Job, open_executor, run_jobs, share

# With `eval` as its function, a job's subject is code, and its item has the variables.
HALVE = share("n // 2 if n % 2 == 0 else __import__('os')._exit(1)")


def batch(*numbers, **more):
    return Job(eval, HALVE, (), memory_mb=1000, items=[{"n": n} for n in numbers], **more)


def results(*jobs, **more):
    with open_executor(1, None) as executor:
        return list(run_jobs(executor, jobs, **more))


def test_a_batch_goes_on_after_an_item_that_kills_its_worker():
    found = results(batch(2, 3, 4, 5), batch(6), on_death=lambda death: -death.item["n"])
    assert found == [[1, -3, 2, -5], [3]]


def test_a_death_is_an_error_unless_it_is_expected():
    with pytest.raises(ExpertError, match="a worker crashed"):
        results(Job(os._exit, share(1), (), memory_mb=1000))


def test_the_results_end_at_a_job_that_is_past_its_deadline():
    assert results(batch(2), batch(4, deadline=0), batch(6)) == [[1]]


def test_a_worker_does_not_import_what_only_its_supervisor_needs():
    code = "import expert.process.workers, sys; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "expert.process.workers" in modules
    assert {"subprocess", "psutil", "concurrent.futures"}.isdisjoint(modules)
