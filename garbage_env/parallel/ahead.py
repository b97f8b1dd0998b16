"""Compiles an entry in a worker, while this process compiles others.

The worker only fills the cache. If it fails, the entry is compiled here at its first use.
"""

import contextlib
import importlib
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba

from garbage_env import notices
from garbage_env.parallel import executors, worker


def _would_help(entry: Any) -> bool:
    from garbage_env.kernel.support import jit  # The worker must first be told the cache's folder.

    if jit.INTERPRETED or not jit.TUNED or entry.signatures or getattr(sys, "frozen", False):
        return False
    folder = entry.stats.cache_path
    is_cold = bool(folder) and not any(Path(folder).glob(f"*{entry.__qualname__}*"))
    return is_cold and worker.CAN_START


def _use_cache(folder: str) -> None:
    os.environ["NUMBA_CACHE_DIR"] = numba.config.CACHE_DIR = folder


def _compile(module: str, name: str, types: tuple[Any, ...]) -> None:
    getattr(importlib.import_module(module), name).compile(types)


@contextlib.contextmanager
def compiling(entry: Any, arguments: Callable[[], tuple[Any, ...]]) -> Iterator[bool]:
    """Compile for the types of some arguments during the block. Gives whether that has begun."""
    if not _would_help(entry):
        yield False
        return
    with executors.make(1) as executor:
        executor.submit(_use_cache, numba.config.CACHE_DIR)  # It starts meanwhile.
        types = tuple(map(numba.typeof, arguments()))
        compiled = executor.submit(_compile, entry.__module__, entry.__name__, types)
        yield True
        with notices.waiting(f"compiling {entry.__name__} for its first use", after=0):
            compiled.exception()
