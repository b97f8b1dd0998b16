"""The package's one kind of child process: with a time limit, a memory limit and no survivors.

It keeps mistakes from spreading. It is no defence against code that means harm.
"""

import contextlib
import errno
import functools
import json
import math
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Callable
from multiprocessing import connection
from typing import Any, NamedTuple, Self

from garbage_env.errors import GarbageError, InputError, WorkerError
from garbage_env.user_code import loader

_START = (
    "import json, sys; sys.path[:] = json.loads(sys.argv.pop()); "
    "from garbage_env.parallel.supervisor import main; main(int(sys.argv.pop()))"
)
_OUTPUT_BYTES = 1 << 20
_WARNINGS_KEPT = 3
CAN_START = hasattr(os, "fork")


class Outcome(NamedTuple):
    """How an isolated call went."""

    value: Any = None
    error: WorkerError | None = None
    warnings: tuple[str, ...] = ()  # The first few.
    printed_bytes: int = 0
    printed: bytes = b""  # The last megabyte.


def is_inside() -> bool:
    """Whether this process is a worker."""
    return "garbage_env.parallel.supervisor" in sys.modules


def is_full_disk(error: BaseException | None) -> bool:
    """Whether it is, or was raised from, a write that found no room."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return True
    return error is not None and error.__cause__ is not error and is_full_disk(error.__cause__)


def _with_warnings(call: Callable[[], Any]) -> tuple[Any, tuple[str, ...]]:
    messages: dict[str, None] = {}

    def keep(message: object, *where: Any, **more: Any) -> None:
        if len(messages) < _WARNINGS_KEPT:
            messages[str(message)] = None

    warnings.showwarning = keep
    return call(), tuple(messages)


class Worker:
    """Makes calls in another process, one at a time. Close it, or use it in a `with`.

    Calls share that process until one kills it or passes a limit. The next call gets a new one.
    Each is a fork of a supervisor that has run `warm_up`, so it starts at once.
    """

    def __init__(
        self, warm_up: Callable[[], Any] | None = None, quiet: bool = False, one_core: bool = False
    ) -> None:
        """What a `quiet` worker prints is captured. Otherwise it goes to stderr."""
        if not CAN_START:
            raise InputError("this needs a process to be forked; on Windows, use WSL")
        self._warm_up, self._quiet, self._owner = warm_up, quiet, os.getpid()
        self._defaults = {"PYTHONHASHSEED": "0"}  # Sets then have one order in each run.
        if one_core:  # NumPy reads this as it loads. Its threads would spin while others work.
            self._defaults["OMP_NUM_THREADS"] = "1"
        self._link: connection.Connection | None = None
        self._megabytes: float | None = None
        self._output: list[connection.Connection] = []
        self._printed_bytes, self.printed = 0, b""
        self._is_closed, self._lock = False, threading.Lock()
        self._start_supervisor()

    def _start_supervisor(self) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            arguments = str(theirs.fileno()), json.dumps(loader.program_path())
            self._supervisor = subprocess.Popen(
                [sys.executable, "-P", "-u", "-c", _START, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                env=self._defaults | dict(os.environ),
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # So that it outlasts a kill of our group, to clean up.
            )
        self._socket.setblocking(True)
        self._control, self._is_warm = connection.Connection(os.dup(self._socket.fileno())), False
        with contextlib.suppress(OSError):  # If it has died, the first call says so.
            self._control.send(self._warm_up)

    def _fork(self, megabytes: float | None, captures: bool) -> connection.Connection:
        if self._is_warm and self._supervisor.poll() is not None and not self._is_closed:
            self._socket.close()
            self._start_supervisor()
        try:
            if not self._is_warm:
                self._control.recv()
                self._is_warm = True
            link, far_link = connection.Pipe()
            pipe = connection.Pipe(duplex=False) if captures else ()
            self._control.send(megabytes)
            socket.send_fds(self._socket, [b"."], [end.fileno() for end in (far_link, *pipe[1:])])
        except (EOFError, OSError) as error:
            raise GarbageError(f"a worker process could not start: {error!r}") from None
        self._output, self._printed_bytes, self.printed = list(pipe[:1]), 0, b""
        return link

    def _read_output(self) -> None:
        if not (more := os.read(self._output[0].fileno(), _OUTPUT_BYTES)):
            self._output = []
        self._printed_bytes += len(more)
        self.printed = (self.printed + more)[-_OUTPUT_BYTES:]

    def _end_child(self) -> WorkerError:
        """Returns what ended it, for a child that was gone already."""
        self._link = None
        try:
            self._control.send(None)
            code, is_over = self._control.recv()
        except (EOFError, OSError):
            self._supervisor.wait()
            return WorkerError("crashed", "the process that watched it was killed")
        while connection.wait(self._output, 0):
            self._read_output()
        if is_over:
            return WorkerError(
                "out of memory", f"it used more than {self._megabytes:,} MB of memory"
            )
        if code >= 0:
            return WorkerError("exited", f"its process exited, with code {code}")
        name = signal.strsignal(-code)
        return WorkerError("crashed", f"its process crashed, with signal {-code} ({name})")

    def _exchange(self, link: connection.Connection, call: bytes, seconds: float) -> Any:
        deadline = time.monotonic() + seconds
        try:
            link.send_bytes(call)
            while (left := deadline - time.monotonic()) > 0:
                ready = connection.wait([link, *self._output], min(left, 3600))
                if link in ready:
                    return link.recv()
                if ready:
                    self._read_output()
        except (EOFError, OSError):
            raise self._end_child() from None
        except BaseException:  # Its late answer must not pass for that of the next call.
            self._end_child()
            raise
        self._end_child()
        raise WorkerError("timed out", f"it had not finished after {seconds:g} seconds")

    def call(self, function: Callable[..., Any], *arguments: Any, seconds: float = math.inf) -> Any:
        """The function's result. Our errors and the system's are raised here as they were there.

        Raises:
            WorkerError: The process ended, passed a limit, or raised anything else.
        """
        call = pickle.dumps(functools.partial(function, *arguments))
        with self._lock:
            self._link = self._link or self._fork(None, self._quiet)
            has_returned, result = self._exchange(self._link, call, seconds)
        if not has_returned:
            raise result
        return result

    def isolated(self, call: Callable[[], Any], seconds: float, megabytes: float | None) -> Outcome:
        """Make one call in a new process, which may fail in any way."""
        self._link, self._megabytes = self._fork(megabytes, captures=True), megabytes
        try:
            value, warned = self.call(_with_warnings, call, seconds=seconds)
            outcome = Outcome(value, None, warned)
        except WorkerError as error:
            outcome = Outcome(error=error)
        finally:
            if self._link:
                self._end_child()
        return outcome._replace(printed_bytes=self._printed_bytes, printed=self.printed)

    @property
    def has_state(self) -> bool:
        """Whether the next call reaches the process of the last one, from this process."""
        return self._link is not None and not self._is_closed and os.getpid() == self._owner

    def close(self) -> None:
        """Returns once all its processes have ended. Any thread may call it, also during a call."""
        if os.getpid() != self._owner:  # A fork of the owner shares the socket.
            return
        self._is_closed = True
        if not self._is_warm:
            self._supervisor.kill()
        with contextlib.suppress(OSError), self._socket:
            self._socket.shutdown(socket.SHUT_RDWR)
        self._supervisor.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
