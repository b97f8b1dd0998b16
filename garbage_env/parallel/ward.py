"""Inside the process that a warden has forked for one call."""

import contextlib
import ctypes
import io
import json
import os
import pickle
import signal
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

# Files in the call's folder. Unlike a pipe, they reach the warden whatever the call has closed.
REPORT, READ_INPUT, ASIDE = "report.json", "read-input", "aside"
SIGNAL_AT_PARENTS_END, ADOPT_ORPHANS = 1, 36  # Options of Linux's prctl.
_WARNINGS_KEPT = 3
_folder: Path | None = None  # Of the call that this process is making.


def ask_linux(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


@contextlib.contextmanager
def aside() -> Iterator[None]:
    """Work within a call that is someone else's. If the process ends here, the outcome says so."""
    if _folder is None:
        yield
        return
    (sign := _folder / ASIDE).touch()
    try:
        with open(os.devnull, "w") as nowhere:  # noqa: PTH123, SIM117
            with contextlib.redirect_stdout(nowhere), contextlib.redirect_stderr(nowhere):
                yield
    finally:
        sign.unlink(missing_ok=True)


class _NoInput(io.RawIOBase):
    """An input that is at its end, and leaves a sign when it is read."""

    def __init__(self, sign: Path) -> None:
        self._sign = sign

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 0

    def readinto(self, buffer: Any) -> int:
        self._sign.touch()
        return 0


def _stand_apart(folder: Path, output: int) -> None:
    import resource

    os.setsid()  # A signal to its whole group then reaches nobody else.
    ask_linux(SIGNAL_AT_PARENTS_END, signal.SIGKILL)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(OSError):  # If the machine runs out of memory first, it is to go.
        Path("/proc/self/oom_score_adj").write_text("1000")
    for stream in (1, 2):
        os.dup2(output, stream)
    sys.stdin = io.TextIOWrapper(io.BufferedReader(_NoInput(folder / READ_INPUT)))


def _opened(call: bytes, folder: Path) -> Any:
    """Opening an agent may leave files, which go with the folder."""
    usual, tempfile.tempdir = tempfile.tempdir, str(folder)
    try:
        return pickle.loads(call)
    finally:
        tempfile.tempdir = usual


def run(call: bytes, folder: Path, output: int) -> NoReturn:
    """Make the call and report on it. Whatever happens, this process ends here."""
    global _folder
    _folder, own_id, warned = folder, os.getpid(), dict[str, None]()

    def keep(message: object, *where: Any, **more: Any) -> None:
        if len(warned) < _WARNINGS_KEPT:
            warned[str(message)] = None

    try:
        _stand_apart(folder, output)
        warnings.showwarning = keep
        try:
            report = {"ending": "returned", "detail": _opened(call, folder)()}
        except BaseException as error:
            report = {"ending": "raised", "detail": f"it raised {error!r}"}
        if os.getpid() == own_id:  # The call may have forked.
            (folder / REPORT).write_text(json.dumps(report | {"warned": list(warned)}))
    finally:
        os._exit(1)  # Without waiting for threads or exit handlers. The report tells the ending.
