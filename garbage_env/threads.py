"""Runs kernel calls, which release the GIL, on several cores."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from garbage_env.kernel.layout import Array

Result = TypeVar("Result")


@functools.cache
def pool(workers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers, thread_name_prefix="garbage")


if hasattr(os, "register_at_fork"):  # A forked child inherits the pools but not their threads.
    os.register_at_fork(after_in_child=pool.cache_clear)


def split(work: Callable[[Array], Result], rows: Array, workers: int) -> list[Result]:
    """Call `work` on consecutive parts of `rows`, one part to a thread."""
    parts = min(workers, len(rows))
    if parts < 2:
        return [work(rows)]
    size = -(-len(rows) // parts)
    others = [
        pool(workers).submit(work, rows[at : at + size]) for at in range(size, len(rows), size)
    ]
    try:
        return [work(rows[:size]), *(other.result() for other in others)]
    finally:
        wait(others)
