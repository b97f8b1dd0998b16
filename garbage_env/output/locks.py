"""Keeps two runs out of one folder."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from garbage_env.errors import InputError
from garbage_env.output import files

LOCK = ".lock"


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs out. The system drops the lock if the process dies."""
    import filelock

    lock = filelock.FileLock(folder / LOCK, timeout=0)
    with files.writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise InputError(
                f"another run is using {folder}; wait, or choose another --out"
            ) from None
    try:
        yield
    finally:
        lock.release()
