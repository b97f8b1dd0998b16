"""Runs each of some calls in a process of its own, which may fail in any way.

A *warden* is a process that has loaded what the calls need, and forks for one call at a time. This
keeps honest mistakes from spreading. It is no defence against code that means harm.
"""

import collections
import contextlib
import os
import pickle
import subprocess
from collections.abc import Callable, Generator, Sequence
from multiprocessing import connection
from typing import Any

from garbage_env.errors import GarbageError, InputError
from garbage_env.parallel import processes
from garbage_env.parallel.warden import Limits, Outcome, serve

Call = Callable[[], Any]  # It must pickle, and return JSON data.


class _Warden:
    def __init__(self, warm_up: Call) -> None:
        self.link, theirs = connection.Pipe()
        self.is_warm = False
        self.number: int | None = None  # Of the call that it is running.
        with theirs:
            self._process = subprocess.Popen(
                processes.command(serve, theirs.fileno()),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                env={"PYTHONHASHSEED": "0", **os.environ},  # Sets then have one order in each run.
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # So that it outlasts a kill of our group, to clean up.
            )
        self._send(warm_up)

    def _send(self, message: Any) -> None:
        with contextlib.suppress(ConnectionError):  # If it has died, `receive` says so.
            self.link.send(message)

    def begin(self, number: int, call: Call, limits: Limits) -> None:
        self.number = number
        self._send((pickle.dumps(call), limits))  # As bytes: opening it may run an agent's code.

    def receive(self) -> Outcome | None:
        """The call's outcome, or None once it has warmed up."""
        try:
            outcome, self.is_warm = self.link.recv(), True
        except (EOFError, ConnectionError):
            self.dismiss()
            if not self.is_warm:
                code = self._process.returncode
                raise GarbageError(
                    f"a helper process ended as it started, with code {code}"
                ) from None
            return Outcome("crashed", "the process that watched it was killed")
        if isinstance(outcome, OSError):
            raise GarbageError(f"cannot set up a process for an agent or run: {outcome}")
        return outcome

    def dismiss(self) -> None:
        """Returns once it has ended, and all that its call has started."""
        self.link.close()
        self._process.terminate()
        self._process.wait()


class Wardens:
    """Up to `workers` of them, each of which first runs `warm_up`. Use it in a `with`."""

    def __init__(self, warm_up: Call, workers: int) -> None:
        if not hasattr(os, "fork"):
            raise InputError(
                "this system cannot fork a process for each agent or run; on Windows, use WSL"
            )
        self._warm_up, self._workers = warm_up, workers
        self._wardens: list[_Warden] = []

    def __enter__(self) -> "Wardens":
        return self

    def __exit__(self, *error: object) -> None:
        with contextlib.ExitStack() as all_of_them:
            for warden in self._wardens:
                all_of_them.callback(warden.dismiss)

    def run(
        self, calls: Sequence[Call], limits: Limits
    ) -> Generator[tuple[int, Outcome], None, None]:
        """The number and outcome of each call, as they end."""
        waiting, left = collections.deque(enumerate(calls)), len(calls)
        while left:
            self._wardens = [one for one in self._wardens if not one.link.closed]
            while len(self._wardens) < min(self._workers, left):
                self._wardens.append(_Warden(self._warm_up))
            for warden in self._wardens:
                if waiting and warden.is_warm and warden.number is None:
                    warden.begin(*waiting.popleft(), limits)
            heard = connection.wait([warden.link for warden in self._wardens])
            for warden in [one for one in self._wardens if one.link in heard]:
                number, warden.number = warden.number, None
                if (outcome := warden.receive()) and number is not None:
                    left -= 1
                    yield number, outcome
