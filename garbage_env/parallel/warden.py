"""The process that forks for each call, watches it, and ends all that it has started."""

import contextlib
import json
import math
import os
import select
import signal
import tempfile
import threading
import time
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from garbage_env.parallel import ward

_LOOK_SECONDS = 0.02
_CLEARING_SECONDS = 10  # A process that is stuck in the system cannot be killed.
_READ_BYTES, _TAIL_BYTES = 1 << 20, 400


class Limits(NamedTuple):
    seconds: float
    megabytes: float  # Resident, in the call's process and all that it has started.


class Outcome(NamedTuple):
    ending: str  # "returned", "raised", "exited", "crashed", "timed out", or what ran out.
    detail: Any  # The call's result, or else what happened, in words.
    warned: tuple[str, ...] = ()
    read_input: bool = False
    ended_aside: bool = False  # Within `ward.aside`.
    printed_bytes: int = 0
    last_printed: str = ""


class _Output:
    """A pipe for what a call prints. Only the amount and the end are kept."""

    def __init__(self) -> None:
        self.reader, self.writer = os.pipe()
        os.set_blocking(self.reader, False)
        self.count, self._tail = 0, b""

    def drain(self) -> None:
        with contextlib.suppress(BlockingIOError):
            more = os.read(self.reader, _READ_BYTES)
            self.count, self._tail = self.count + len(more), (self._tail + more)[-_TAIL_BYTES:]

    def last_line(self) -> str:
        return self._tail.decode(errors="replace").strip().rpartition("\n")[2]

    def close(self) -> None:
        os.close(self.reader)
        os.close(self.writer)


def _descendants() -> list[psutil.Process]:
    return psutil.Process().children(recursive=True)


def _total(measure: Callable[[psutil.Process], int]) -> float:
    total = 0
    for process in _descendants():
        with contextlib.suppress(psutil.Error):
            total += measure(process)
    return total / 1e6


def _own_share(process: psutil.Process) -> int:
    with contextlib.suppress(psutil.AccessDenied, AttributeError):  # Only Linux tells it.
        return process.memory_full_info().pss
    return process.memory_info().rss


def _megabytes(limit: float) -> float:
    """The quick measure counts memory that processes share once for each, so it only screens."""
    at_most = _total(lambda process: process.memory_info().rss)
    return at_most if at_most <= limit else _total(_own_share)


def _clear(group: int) -> None:
    """End every process below this one. On Linux it has adopted those whose parents are gone."""
    with contextlib.suppress(OSError):
        os.killpg(group, signal.SIGKILL)
    deadline = time.monotonic() + _CLEARING_SECONDS
    while (left := _descendants()) and time.monotonic() < deadline:
        for process in left:
            with contextlib.suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(left, timeout=_LOOK_SECONDS)


def _ended(code: int, report: ward.Report) -> Outcome:
    with contextlib.suppress(ValueError):
        ending, detail, warned = json.loads(report.text)
        return Outcome(ending, detail, tuple(warned))
    if code >= 0:
        return Outcome("exited", f"its process exited, with code {code}")
    return Outcome(
        "crashed", f"its process crashed, with signal {-code} ({signal.strsignal(-code)})"
    )


class _Warden:
    def __init__(self, link: Connection) -> None:
        self._link, self._dismissed = link, threading.Event()
        # The handler raises nothing, so that it cannot cut the clearing short.
        signal.signal(signal.SIGTERM, lambda *_: self._dismissed.set())

    def _watch(self, child: int, report: ward.Report, output: _Output, limits: Limits) -> Outcome:
        seconds, megabytes = limits
        link = self._link.fileno()
        began = looked = time.monotonic()
        while True:
            heard = select.select([output.reader, link], [], [], _LOOK_SECONDS)[0]
            if link in heard or self._dismissed.is_set():
                raise EOFError
            output.drain()
            if (waited := os.waitpid(child, os.WNOHANG))[0]:
                return _ended(os.waitstatus_to_exitcode(waited[1]), report)
            if (now := time.monotonic()) - looked < _LOOK_SECONDS:
                continue
            if megabytes == math.inf and now - began <= seconds:
                continue  # Looking would take a share of the call's core.
            used, looked = _megabytes(megabytes), time.monotonic()
            if used > megabytes:
                return Outcome("out of memory", f"it used more than {megabytes:,} MB of memory")
            if now - began > seconds:
                problem = f"it had not finished after {seconds:g} seconds, and held {used:,.0f} MB"
                return Outcome("timed out", problem)

    def run(self, call: bytes, limits: Limits) -> Outcome:
        with (
            tempfile.TemporaryDirectory(prefix="garbage-", ignore_cleanup_errors=True) as folder,
            ward.Report() as report,
            contextlib.closing(_Output()) as output,
        ):
            with warnings.catch_warnings(action="ignore"):  # NumPy's threads survive a fork.
                child = os.fork()
            if not child:
                self._link.close()
                ward.run(call, Path(folder), report, output.writer)
            try:
                outcome = self._watch(child, report, output, limits)
            finally:
                _clear(child)
            output.drain()
            return outcome._replace(
                read_input=report.read_input,
                ended_aside=report.is_aside,
                printed_bytes=output.count,
                last_printed=output.last_line(),
            )


def serve(descriptor: int) -> None:
    """Run the calls that come over this link, until their sender closes it or dies."""
    ward.ask_linux(ward.SIGNAL_AT_PARENTS_END, signal.SIGTERM)
    ward.ask_linux(ward.ADOPT_ORPHANS, 1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # If ignored, it would hide how a call ended.
    with Connection(descriptor) as link, contextlib.suppress(EOFError, ConnectionError):
        warm_up = link.recv()
        warm_up()
        warden = _Warden(link)
        link.send(None)
        while True:
            order = link.recv()
            try:
                link.send(warden.run(*order))
            except OSError as error:  # It has no room for a folder, say. That is no call's fault.
                link.send(error)
