"""Runs calls side by side in fresh processes of this machine, none of which outlives its parent."""

import contextlib
import json
import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from multiprocessing import connection
from pathlib import Path
from typing import Any

import psutil

from garbage_env.errors import GarbageError


def cores() -> int:
    """How many this process may use."""
    own = psutil.Process()
    return len(own.cpu_affinity()) if hasattr(own, "cpu_affinity") else os.cpu_count() or 1


def command(function: Callable[..., None], *arguments: int) -> list[str]:
    """Calls a module's function in a new Python with this one's path, to find the same modules."""
    path = [str(Path(entry).absolute()) for entry in sys.path]
    code = (
        "import json, sys; sys.path[:] = json.loads(sys.argv.pop()); "
        f"from {function.__module__} import {function.__name__} as run; run(*{arguments})"
    )
    return [sys.executable, "-P", "-u", "-c", code, json.dumps(path)]


def _set_up(lifeline: connection.Connection, show_warning: Any) -> None:
    def end_with_parent() -> None:
        connection.wait([lifeline])
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent hears it, and ends all.
    sys.stdout = sys.stderr  # Stdout is for the parent's result.
    warnings.showwarning = show_warning


@contextlib.contextmanager
def _deaf_children() -> Iterator[None]:
    """Processes that start meanwhile never hear Ctrl-C, even as they import. Ours waits."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(serve: Callable[..., None], setup: tuple[Any, ...], *arguments: Any) -> None:
    _set_up(*setup)
    with contextlib.suppress(EOFError, ConnectionError):
        serve(*arguments)


class Companion:
    """A process that runs `serve(link, *arguments)`, and talks to this one over `link`."""

    def __init__(self, serve: Callable[..., None], *arguments: Any) -> None:
        context = multiprocessing.get_context("spawn")
        lifeline, self._held = context.Pipe(duplex=False)
        self.link, theirs = context.Pipe()
        setup = lifeline, warnings.showwarning
        self._process = context.Process(target=_serve, args=(serve, setup, theirs, *arguments))
        with lifeline, theirs, _deaf_children():
            self._process.start()
        self._watched = psutil.Process(self._process.pid)

    def kill(self) -> None:
        """With all that it has started. Any thread may call this, and more than once."""
        with contextlib.suppress(psutil.Error):
            for process in [*self._watched.children(recursive=True), self._watched]:
                with contextlib.suppress(psutil.Error):
                    process.kill()
        self._process.join()


def run_all(function: Callable[[Any], None], items: Sequence[Any], workers: int) -> None:
    """Call `function` with each item. The first failure, or Ctrl-C, ends them all at once."""
    context = multiprocessing.get_context("spawn")  # A fork of torch or Numba may hang.
    lifeline, held = context.Pipe(duplex=False)
    setup = lifeline, warnings.showwarning
    with futures.ProcessPoolExecutor(workers, context, _set_up, setup) as pool, lifeline:
        try:
            with _deaf_children():
                calls = [pool.submit(function, item) for item in items]
            for call in futures.as_completed(calls):
                call.result()
        except BaseException as error:
            held.close()
            if isinstance(error, futures.BrokenExecutor):
                raise GarbageError("a worker process died, as when memory runs out") from error
            raise
    held.close()
