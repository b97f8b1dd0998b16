"""Compiles an entry in a second process, while this one compiles others.

That process only fills the cache. If it fails, the entry is compiled here at its first use.
"""

import contextlib
import importlib
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba

from garbage_env import notices
from garbage_env.kernel.support import jit
from garbage_env.parallel import processes


def _would_help(entry: Any) -> bool:
    if jit.INTERPRETED or not jit.TUNED or entry.signatures or getattr(sys, "frozen", False):
        return False
    folder = entry.stats.cache_path
    return bool(folder) and not any(Path(folder).glob(f"*{entry.__qualname__}*"))


def _start() -> subprocess.Popen[bytes] | None:
    with contextlib.suppress(OSError):
        return subprocess.Popen(
            processes.command(serve),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"NUMBA_CACHE_DIR": numba.config.CACHE_DIR},
        )
    return None


@contextlib.contextmanager
def compiling(entry: Any, arguments: Callable[[], tuple[Any, ...]]) -> Iterator[bool]:
    """Compile for the types of some arguments during the block. Gives whether that has begun."""
    if not (_would_help(entry) and (helper := _start()) and helper.stdin):
        yield False
        return
    try:
        order = entry.__module__, entry.__name__, tuple(map(numba.typeof, arguments()))
        with contextlib.suppress(OSError), helper.stdin:
            pickle.dump(order, helper.stdin)
        yield True
        with notices.waiting(f"compiling {entry.__name__} for its first use", after=0):
            helper.wait()
    finally:
        helper.kill()
        helper.wait()


def serve() -> None:
    module, name, types = pickle.load(sys.stdin.buffer)
    getattr(importlib.import_module(module), name).compile(types)
    os._exit(0)  # Freeing what the compiler has made would keep the other waiting.
