"""Tells users' files from installed ones, and records which of them a process reads."""

import contextlib
import functools
import hashlib
import importlib.util
import os
import sys
import sysconfig
import time
import traceback
import weakref
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import FrameType
from typing import Any

_ABSENT = "absent"
_EVENTS = {"open", "os.rename", "os.fork", "subprocess.Popen"}
# These start a process with no audit event. Each is imported only to do that.
_SPAWNERS = (
    "multiprocessing.popen_spawn_posix",
    "multiprocessing.popen_forkserver",
    "joblib.externals.loky.backend.popen_loky_posix",
)
_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}
_SYSTEM_FOLDERS = ("/dev", "/etc", "/proc", "/run", "/sys", "/usr/lib", "/usr/share", "/System")


@functools.cache
def _installed_folders() -> list[Path]:
    python = [sysconfig.get_path(key) for key in ("stdlib", "platstdlib")]
    package = Path(__file__).parent.parent
    ours = [str(package / part) for part in ("", "agents", "configs", "train")]  # Links, too.
    return [Path(folder).resolve() for folder in (*python, *ours, *_SYSTEM_FOLDERS)]


@functools.lru_cache(maxsize=8192)
def is_installed(path: str) -> bool:
    """Whether a file or folder belongs to the system, to Python or to an installed package."""
    real = Path(os.path.realpath(path))
    return not _PACKAGE_FOLDERS.isdisjoint((*Path(path).parts, *real.parts)) or any(
        map(real.is_relative_to, _installed_folders())
    )


def modules_in(folder: Path, package: str = "") -> Iterator[tuple[str, Path]]:
    """The name and the file of each module that can be imported from a folder."""
    with contextlib.suppress(OSError):
        for path in sorted(folder.iterdir()):
            name = path.name.removesuffix(".py")
            if not name.isidentifier() or is_installed(str(path)):
                continue
            if path.suffix == ".py":
                yield (package + name).removesuffix(".__init__"), path
            elif not (package and path.is_symlink()) and any(path.glob("*.py")):
                yield from modules_in(path, f"{package}{name}.")


def _file_of(frame: FrameType) -> str:
    file = frame.f_code.co_filename
    is_unpickled = file.startswith("<dynamic")  # cloudpickle drops the name.
    return frame.f_globals.get("__file__", file) if is_unpickled else file


def describe(error: BaseException) -> str:
    """An error's type and message, with the last line of the user's code that led to it."""
    message, frames = str(error), traceback.walk_tb(error.__traceback__)
    lines = [(_file_of(frame), line) for frame, line in frames]
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        message, lines = error.msg, [(error.filename, error.lineno)]
    own = [line for line in lines if not (is_installed(line[0]) or line[0].startswith("<frozen"))]
    where = " (in {}, line {})".format(*own[-1]) if own else ""
    return f"{type(error).__name__}: {message}{where}"


@functools.lru_cache(maxsize=1024)
def _hash(path: str, *version: int) -> str:
    with Path(path).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def hash_of(path: str) -> str:
    """The SHA-256 of a regular file, or "absent"."""
    with contextlib.suppress(OSError, ValueError):
        if Path(path).is_file():
            status = Path(path).stat()
            return _hash(path, status.st_ino, status.st_size, status.st_ctime_ns)
    return _ABSENT


def first_changed(hashes: Mapping[str, str]) -> str | None:
    """The first of these files that no longer has its hash."""
    return next(
        (path for path in hashes if hash_of(str(Path(path).absolute())) != hashes[path]), None
    )


def _is_cache(path: Path) -> bool:
    folders = filter(None, map(os.environ.get, ("XDG_CACHE_HOME", "NUMBA_CACHE_DIR")))
    return not {"__pycache__", ".cache"}.isdisjoint(path.parts) or any(
        map(path.is_relative_to, folders)
    )


class FileRecord:
    """The hash of each of the user's files that this process opens from now on, as it was then.

    It listens to Python's audit events, so it misses a file that only compiled code opens.
    """

    def __init__(self) -> None:
        self.records_data = True  # Otherwise it records only modules.
        self._hashes: dict[str, str] = {}
        self._written: set[str] = set()
        self._made_here: set[str] = set()  # Written before they were read.
        self._started, self._has_started_python = time.time(), False
        _records().add(self)

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "os.fork":
            self._has_started_python = True
        elif event == "subprocess.Popen":
            self._has_started_python |= "python" in Path(os.fsdecode(arguments[0])).name
        elif event == "os.rename":
            self._written.add(os.path.abspath(os.fsdecode(arguments[1])))  # noqa: PTH100
        elif not isinstance(arguments[0], int):
            self._on_open(os.fsdecode(arguments[0]), arguments[2])

    def _on_open(self, name: str, flags: int) -> None:
        if name.endswith(".pyc"):  # An import tries the bytecode first.
            name = importlib.util.source_from_cache(name)
        if not (self.records_data or name.endswith(".py")):
            return
        path = os.path.abspath(name)  # noqa: PTH100 (Path keeps "..")
        if flags & (os.O_WRONLY | os.O_RDWR):
            self._written.add(path)
        elif not (path in self._hashes or is_installed(path) or _is_cache(Path(path))):
            self._hashes[path] = _ABSENT  # Hashing opens it too.
            self._hashes[path] = hash_of(path)
            # Compiled code writes unseen, as `torch.save` does, so the file's time counts too.
            is_new = not name.endswith(".py") and Path(path).stat().st_mtime > self._started
            if is_new or path in self._written:
                self._made_here.add(path)

    def files(self) -> dict[str, str]:
        """By absolute path."""
        return self._hashes.copy()

    def inputs(self) -> dict[str, str]:
        """`files`, without those that this process has made, or data that it has changed."""
        return {
            path: digest
            for path, digest in self.files().items()
            if path not in self._made_here and not self._is_changed_data(path, digest)
        }

    def rewritten(self) -> list[str]:
        """The data that was there before, and that this process has read and then changed."""
        found = self.files().items()
        return [
            path
            for path, digest in found
            if path not in self._made_here
            and digest != _ABSENT
            and self._is_changed_data(path, digest)
        ]

    def _is_changed_data(self, path: str, digest: str) -> bool:
        is_ours = path in self._written or digest == _ABSENT
        return is_ours and not path.endswith(".py") and hash_of(path) != digest

    @property
    def is_complete(self) -> bool:
        """False once another Python process may have read files for this one."""
        return not (self._has_started_python or any(map(sys.modules.get, _SPAWNERS)))


@functools.cache
def _records() -> weakref.WeakSet[FileRecord]:
    """Those in use. An audit hook cannot be removed, so they share one."""
    records = weakref.WeakSet[FileRecord]()

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _EVENTS:
            for record in list(records):
                with contextlib.suppress(OSError, ValueError):  # It must not fail the user's call.
                    record._on_event(event, arguments)

    sys.addaudithook(on_event)
    return records


def record_import(path: str, source: bytes) -> None:
    """For a module that was sent from another machine, and so is not opened here."""
    for record in list(_records()):
        record._hashes.setdefault(path, hashlib.sha256(source).hexdigest())
