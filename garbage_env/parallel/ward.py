"""Inside the process that a warden has forked for one call."""

import contextlib
import ctypes
import errno
import io
import json
import mmap
import os
import pickle
import signal
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

SIGNAL_AT_PARENTS_END, ADOPT_ORPHANS = 1, 36  # Options of Linux's prctl.
FULL_DISK = "disk full"
_WARNINGS_KEPT = 3
_READ_INPUT, _ASIDE, _TEXT = range(3)  # Places in a report.
_REPORT_BYTES = 64 << 20  # Only the pages that are used take memory.


class Report(mmap.mmap):
    """Memory that a call shares with its warden. It needs no disk, and no descriptor left open."""

    def __new__(cls) -> "Report":
        return super().__new__(cls, -1, _REPORT_BYTES)

    @property
    def read_input(self) -> bool:
        return bool(self[_READ_INPUT])

    @property
    def is_aside(self) -> bool:
        return bool(self[_ASIDE])

    @property
    def text(self) -> bytes:
        return self[_TEXT : self.find(b"\0", _TEXT)]


_report: Report | None = None  # Of the call that this process is making.


def is_full_disk(error: BaseException | None) -> bool:
    """Whether it is, or was raised from, a write that found no room."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return True
    return error is not None and error.__cause__ is not error and is_full_disk(error.__cause__)


def has_read_input() -> bool:
    return _report is not None and _report.read_input


def ask_linux(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


@contextlib.contextmanager
def aside() -> Iterator[None]:
    """Work within a call that is someone else's. If the process ends here, the outcome says so."""
    if _report is None:
        yield
        return
    _report[_ASIDE] = True
    try:
        with open(os.devnull, "w") as nowhere:  # noqa: PTH123, SIM117
            with contextlib.redirect_stdout(nowhere), contextlib.redirect_stderr(nowhere):
                yield
    finally:
        _report[_ASIDE] = False


class _NoInput(io.RawIOBase):
    """An input that is at its end, and leaves a sign when it is read."""

    def __init__(self, report: Report) -> None:
        self._report = report

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 0

    def readinto(self, buffer: Any) -> int:
        self._report[_READ_INPUT] = True
        return 0


def _stand_apart(report: Report, output: int) -> None:
    import resource

    os.setsid()  # A signal to its whole group then reaches nobody else.
    ask_linux(SIGNAL_AT_PARENTS_END, signal.SIGKILL)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(OSError):  # If the machine runs out of memory first, it is to go.
        Path("/proc/self/oom_score_adj").write_text("1000")
    for stream in (1, 2):
        os.dup2(output, stream)
    sys.stdin = io.TextIOWrapper(io.BufferedReader(_NoInput(report)))


def _opened(call: bytes, folder: Path) -> Any:
    """Opening an agent may leave files, which go with the folder."""
    usual, tempfile.tempdir = tempfile.tempdir, str(folder)
    try:
        return pickle.loads(call)
    finally:
        tempfile.tempdir = usual


def run(call: bytes, folder: Path, report: Report, output: int) -> NoReturn:
    """Make the call and report on it. Whatever happens, this process ends here."""
    global _report
    _report, own_id, warned = report, os.getpid(), dict[str, None]()

    def keep(message: object, *where: Any, **more: Any) -> None:
        if len(warned) < _WARNINGS_KEPT:
            warned[str(message)] = None

    try:
        _stand_apart(report, output)
        warnings.showwarning = keep
        try:
            ending, detail = "returned", _opened(call, folder)()
        except BaseException as error:
            ending = FULL_DISK if is_full_disk(error) else "raised"
            detail = f"it raised {error!r}"
        if os.getpid() == own_id:  # The call may have forked.
            report.seek(_TEXT)
            report.write(json.dumps([ending, detail, list(warned)]).encode())
    finally:
        os._exit(1)  # Without waiting for threads or exit handlers. The report tells the ending.
