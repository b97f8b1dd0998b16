"""One `concurrent.futures.Executor` for work in other processes: on this machine, or on Ray."""

import contextlib
import functools
import os
import queue
import threading
from collections.abc import Callable
from concurrent import futures
from concurrent.futures import Future
from typing import Any

import psutil

from garbage_env.parallel.cluster import Cluster, join
from garbage_env.parallel.worker import Outcome, Worker
from garbage_env.user_code import serialization

WarmUp = Callable[[], Any] | None
_Limits = tuple[float, int | None]  # Seconds and megabytes.
_CANCEL_SECONDS = 5  # Ray may wait far longer for a cluster that has gone.


def cores() -> int:
    """How many this process may use."""
    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    """Runs where the work is done. The function gets shared values in place of their pickles."""
    with contextlib.ExitStack() as stack:
        opened = [
            stack.enter_context(item.open()) if isinstance(item, serialization.Packed) else item
            for item in arguments
        ]
        return function(*opened)


def _call_isolated(warm_up: WarmUp, limits: _Limits, *call: Any) -> Outcome:
    """Runs on a node, where Ray would try a call that crashes again."""
    with Worker(warm_up) as worker:
        return worker.isolated(functools.partial(_call, *call), *limits)


class Executor(futures.Executor):
    """Use it in a `with`. Leaving that ends all calls that are still under way."""

    workers: int  # How many calls keep it busy.

    def share(self, value: Any, what: str) -> Any:
        """Pickle a value that holds users' code, once. Pass the result in its place."""
        return serialization.pack(value, what)

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Future[Any]:  # type: ignore[override]
        return self._submit(None, function, *arguments)

    def submit_isolated(
        self,
        function: Callable[..., Any],
        *arguments: Any,
        seconds: float,
        megabytes: int | None = None,
    ) -> Future[Outcome]:
        """Make a call in a new process, which may fail in any way."""
        return self._submit((seconds, megabytes), function, *arguments)

    def _submit(self, limits: _Limits | None, *call: Any) -> Future[Any]:
        raise NotImplementedError


class _LocalExecutor(Executor):
    """Each call has a thread, which waits for its worker."""

    def __init__(self, workers: int, warm_up: WarmUp) -> None:
        self.workers, self._warm_up, self._is_closed = workers, warm_up, False
        self._threads, self._lock = futures.ThreadPoolExecutor(workers), threading.Lock()
        self._started, self._idle = contextlib.ExitStack(), list[Worker]()

    def _submit(self, limits: _Limits | None, *call: Any) -> Future[Any]:
        return self._threads.submit(self._run, limits, functools.partial(_call, *call))

    def _run(self, limits: _Limits | None, call: Callable[[], Any]) -> Any:
        with self._lock:
            if self._is_closed:
                raise futures.CancelledError
            if not self._idle:
                fresh = Worker(self._warm_up, one_core=self.workers > 1)
                self._idle.append(self._started.enter_context(fresh))
            worker = self._idle.pop()
        try:
            return worker.isolated(call, *limits) if limits else worker.call(call)
        finally:
            self._idle.append(worker)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        with self._lock, self._started:
            self._is_closed = True
        self._threads.shutdown(cancel_futures=True)


class _RayExecutor(Executor):
    """One thread talks to Ray, so that none can call it after another has lost the connection."""

    def __init__(self, cluster: Cluster, warm_up: WarmUp) -> None:
        self.workers, self._cluster, self._warm_up = 2 * cluster.cpus(), cluster, warm_up
        self._queued: queue.SimpleQueue[tuple[Future[Any], Any] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._dispatch, daemon=True)

    def share(self, value: Any, what: str) -> Any:
        return self._cluster.put(serialization.pack(value, what, with_sources=True))

    def _submit(self, limits: _Limits | None, *call: Any) -> Future[Any]:
        run = functools.partial(_call_isolated, self._warm_up, limits) if limits else _call
        self._queued.put((future := Future[Any](), (run, *call)))
        if self._thread.ident is None:
            self._thread.start()
        return future

    def _dispatch(self) -> None:
        running: dict[Any, Future[Any]] = {}
        while True:
            if running and self._queued.empty():
                self._collect(running)
            elif (order := self._queued.get()) is None:
                break
            elif order[0].set_running_or_notify_cancel():
                try:
                    running[self._cluster.submit(*order[1])] = order[0]
                except Exception as error:
                    order[0].set_exception(error)
        for task in running:
            self._cluster.cancel(task)

    def _collect(self, running: dict[Any, Future[Any]]) -> None:
        task = next(iter(running))  # A lost connection fails each in turn.
        try:
            if (task := self._cluster.first_done(list(running))) is not None:
                running[task].set_result(self._cluster.result(task))
        except Exception as error:
            running[task].set_exception(error)
        running.pop(task, None)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        self._queued.put(None)
        if self._thread.ident is not None:
            self._thread.join(_CANCEL_SECONDS)


def make(workers: int, ray: str | None = None, warm_up: WarmUp = None) -> Executor:
    """On the cluster at `ray`, or else here. Each isolated call starts where `warm_up` left off."""
    if ray is not None:
        return _RayExecutor(join(ray), warm_up)
    return _LocalExecutor(workers, warm_up)
