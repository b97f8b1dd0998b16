"""Writes the files of a Minari dataset, in a worker.

HDF5 does not survive a full disk: it drops the error of a failed write, and later crashes.
"""

import atexit
import contextlib
import functools
import itertools
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NoReturn

from garbage_env.errors import WorkerError
from garbage_env.game.observations import SIZE
from garbage_env.kernel.layout import ACTIONS
from garbage_env.parallel.worker import Worker

Episode = tuple[Any, dict[str, Any]]  # With its metadata.

_BATCH = 64


def _fail(error: object) -> NoReturn:
    print("", " ".join(str(error).split()), sep="\n")
    os._exit(1)  # Before HDF5 runs again.


def _append(folder: Path, episodes: list[Episode]) -> None:
    from gymnasium import spaces
    from minari.dataset.minari_storage import MinariStorage

    sys.unraisablehook = lambda dropped: _fail(dropped.exc_value)
    try:
        if folder.exists():
            storage = MinariStorage.read(folder)
        else:
            folder.mkdir(parents=True)
            storage = MinariStorage.new(folder, spaces.Box(0, 1, (SIZE,)), spaces.Discrete(ACTIONS))
        first = storage.total_episodes
        storage.update_episodes(episode for episode, _ in episodes)
        numbers = range(first, first + len(episodes))
        storage.update_episode_metadata([metadata for _, metadata in episodes], numbers)
    except Exception as error:
        _fail(error)


def _remove_at_exit(folder: Path) -> None:
    atexit.register(shutil.rmtree, folder, ignore_errors=True)


@contextlib.contextmanager
def written(scratch: Path, episodes: Iterable[Episode]) -> Iterator[Path]:
    """Give the folder of the data. `scratch` is removed afterwards, even after a kill."""
    folder, left = scratch / "dataset" / "data", iter(episodes)
    with Worker(functools.partial(_remove_at_exit, scratch), quiet=True) as writer:
        try:
            writer.call(_append, folder, [])
            while batch := list(itertools.islice(left, _BATCH)):
                writer.call(_append, folder, batch)
        except WorkerError as error:
            last_line = writer.printed.decode(errors="replace").strip().rpartition("\n")[2]
            raise OSError(last_line or str(error)) from None
        yield folder
