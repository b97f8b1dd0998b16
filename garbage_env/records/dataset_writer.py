"""Writes the files of a Minari dataset, in a process of its own.

HDF5 does not survive a full disk: it drops the error of a failed write, and later crashes.
"""

import contextlib
import os
import pickle
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NoReturn

from garbage_env.game.observations import SIZE
from garbage_env.kernel.layout import ACTIONS
from garbage_env.parallel import processes

_DATA = Path("dataset", "data")


def write(scratch: Path, episodes: Iterable[tuple[Any, dict[str, Any]]]) -> Path:
    """Store episodes and their metadata below `scratch`, which a failure removes. Returns where."""
    with subprocess.Popen(
        processes.command(serve),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # So that it outlasts a kill of our group, to clean up.
    ) as writer:
        assert writer.stdin and writer.stdout
        with contextlib.suppress(BrokenPipeError), writer.stdin:
            pickle.dump(scratch, writer.stdin)
            writer.stdin.flush()
            for episode in episodes:
                pickle.dump(episode, writer.stdin)
            pickle.dump(None, writer.stdin)
        reason = writer.stdout.read().decode(errors="replace")
    if writer.returncode:
        raise OSError(reason or f"the process that wrote it ended with code {writer.returncode}")
    return scratch / _DATA


def serve() -> NoReturn:
    scratch, described = pickle.load(sys.stdin.buffer), []

    def fail(error: object) -> NoReturn:
        shutil.rmtree(scratch, ignore_errors=True)  # The sender may have been killed.
        with contextlib.suppress(OSError):
            print(*str(error).split(), end="")
        os._exit(1)

    def episodes() -> Iterator[Any]:
        while sent := pickle.load(sys.stdin.buffer):
            described.append(sent[1])
            yield sent[0]

    sys.unraisablehook = lambda dropped: fail(dropped.exc_value)
    try:
        from gymnasium import spaces
        from minari.dataset.minari_storage import MinariStorage

        (scratch / _DATA).mkdir(parents=True)
        storage = MinariStorage.new(
            scratch / _DATA, spaces.Box(0, 1, (SIZE,)), spaces.Discrete(ACTIONS)
        )
        storage.update_episodes(episodes())
        storage.update_episode_metadata(described)
    except Exception as error:
        fail(error)
    os._exit(0)
