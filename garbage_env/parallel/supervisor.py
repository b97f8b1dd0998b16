"""The far side of a `Worker`: a supervisor, and the child that it forks to make the calls.

The supervisor limits the child's memory. It ends all that the child has started when it is told
to, or when the worker's owner dies.
"""

import contextlib
import ctypes
import gc
import os
import pickle
import resource
import signal
import socket
import sys
import time
import traceback
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NoReturn

import psutil

from garbage_env.errors import GarbageError, WorkerError, printable

_POLL_SECONDS = 0.02
_KILL_SECONDS = 10  # A process that is stuck in the system cannot be killed.
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


def _show_warning(message: object, *where: Any, **more: Any) -> None:
    print(f"garbage: warning: {printable(str(message))}", file=sys.stderr)


def _answer(request: bytes) -> tuple[bool, Any]:
    """Whether the call returned, and its result or its error."""
    try:
        return True, pickle.loads(request)()
    except (GarbageError, OSError, MemoryError) as error:
        return False, error
    except BaseException as error:  # Its class may be one that the owner cannot import.
        traceback.print_exc()
        return False, WorkerError("raised", f"it raised {error!r}")


def _run_child(link: Connection, output: int) -> NoReturn:
    try:
        os.setsid()  # A signal to its whole group then reaches nobody else.
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with contextlib.suppress(OSError):  # If the machine runs out of memory, this goes first.
            Path("/proc/self/oom_score_adj").write_text("1000")
        os.dup2(output, 1)  # The owner's stdout is for its result.
        os.dup2(output, 2)
        os.register_at_fork(after_in_child=link.close)  # Or a crash would leave it open.
        warnings.showwarning = _show_warning
        while True:
            link.send(_answer(link.recv_bytes()))
    finally:
        os._exit(1)  # Without waiting for threads or exit handlers.


def _descendants() -> list[psutil.Process]:
    return psutil.Process().children(recursive=True)


def _megabytes(measure: Callable[[psutil.Process], int]) -> float:
    total = 0
    for process in _descendants():
        with contextlib.suppress(psutil.Error):
            total += measure(process)
    return total / 1e6


def _rss(process: psutil.Process) -> int:
    return process.memory_info().rss


def _pss(process: psutil.Process) -> int:
    """Counts shared memory once, but is slow, and only Linux tells it."""
    with contextlib.suppress(psutil.AccessDenied, AttributeError):
        return process.memory_full_info().pss
    return _rss(process)


def _kill_tree(child: int) -> int:
    """Returns the child's exit code. On Linux, orphans have become this process's children."""
    for kill in (os.killpg, os.kill):
        with contextlib.suppress(OSError):
            kill(child, signal.SIGKILL)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    deadline = time.monotonic() + _KILL_SECONDS
    while (left := _descendants()) and time.monotonic() < deadline:
        for process in left:
            with contextlib.suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(left, timeout=_POLL_SECONDS)
    return code


def _supervise(control: Connection, megabytes: float | None) -> None:
    """Fork one child, and wait for the word to end it."""
    with socket.socket(fileno=os.dup(control.fileno())) as carrier:
        link, *output = socket.recv_fds(carrier, 1, 2)[1]
    for descriptor in (link, *output):
        os.set_inheritable(descriptor, False)
    with warnings.catch_warnings(action="ignore"):  # NumPy's threads survive a fork.
        child = os.fork()
    if not child:
        control.close()
        _run_child(Connection(link), output[0] if output else 2)
    for descriptor in (link, *output):
        os.close(descriptor)
    is_over = False
    try:
        while not (is_over or control.poll(megabytes and _POLL_SECONDS)):
            is_over = all(_megabytes(measure) > (megabytes or 0) for measure in (_rss, _pss))
    finally:
        code = _kill_tree(child)
    control.recv()
    control.send((code, is_over))


def main(descriptor: int) -> None:
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # If ignored, it would hide the exit code.
    with Connection(descriptor) as control, contextlib.suppress(EOFError, ConnectionError):
        if warm_up := control.recv():
            warm_up()
        gc.freeze()  # Children then share more of its memory, and it exits sooner.
        control.send(None)
        while True:
            _supervise(control, control.recv())
