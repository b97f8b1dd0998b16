"""The worker and its executor. tests/arena/test_grading.py has each way for a call to fail."""

import contextlib
import os
import resource
import time

import psutil
import pytest

from garbage_env.errors import WorkerError
from garbage_env.parallel import executors
from garbage_env.parallel.worker import Worker


def test_calls_share_a_process_until_one_ends_it():
    with Worker() as worker:
        first = worker.call(os.getpid)
        with pytest.raises(FileNotFoundError):
            worker.call(os.stat, "/no/such/file")
        assert worker.call(os.getpid) == first
        with pytest.raises(WorkerError, match="had not finished"):
            worker.call(time.sleep, 600, seconds=0.01)
        assert not psutil.pid_exists(first)
        with pytest.raises(WorkerError, match="code 3"):
            worker.call(os._exit, 3)
        last = worker.call(os.getpid)
    assert not psutil.pid_exists(last)


def test_it_works_in_a_program_with_many_open_files():
    usual = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.ExitStack() as held:
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(usual[0], 2048), usual[1]))
        held.callback(resource.setrlimit, resource.RLIMIT_NOFILE, usual)
        for _ in range(1100):
            held.enter_context(open(os.devnull))  # noqa: PTH123
        with Worker() as worker:
            assert worker.isolated(int, 600, 2000).value == 0


def test_leaving_an_executor_ends_its_calls():
    earlier = psutil.Process().children()
    with executors.make(2) as executor:
        assert executor.submit(len, executor.share([1, 2], "a list")).result() == 2
        futures = [executor.submit(time.sleep, 600) for _ in range(3)]
    assert all(future.done() for future in futures) and psutil.Process().children() == earlier


@pytest.mark.parametrize(("workers", "is_set"), [(1, False), (2, True)])
def test_workers_that_share_the_cores_start_with_one_thread(workers, is_set, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS")
    with executors.make(workers) as executor:
        assert (executor.submit(os.getenv, "OMP_NUM_THREADS").result() == "1") == is_set
