"""Runs kernel calls, which release the GIL, on several cores."""

import contextlib
import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from garbage_env.kernel.layout import Array

Result = TypeVar("Result")

_PARTS_PER_THREAD = 4  # So that a thread that wakes late or runs slowly holds nobody up.


@functools.cache
def pool(workers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers, thread_name_prefix="garbage")


if hasattr(os, "register_at_fork"):  # A forked child inherits the pools but not their threads.
    os.register_at_fork(after_in_child=pool.cache_clear)


def split(
    work: Callable[[Array], Result], rows: Array, workers: int, stop: threading.Event | None = None
) -> list[Result]:
    """Call `work` on parts of `rows`, on several threads. The results are in no set order.

    A thread has the same share each time, which is then in its core's cache. When it is done it
    helps the others, from the far end of theirs. An error or Ctrl-C sets `stop`, for long work to
    watch.
    """
    if workers < 2:
        return [work(rows)]
    size = -(-len(rows) // (workers * _PARTS_PER_THREAD))
    starts = range(0, len(rows), size)
    shares = [deque(starts[at * _PARTS_PER_THREAD :][:_PARTS_PER_THREAD]) for at in range(workers)]

    def run(own: deque[int]) -> list[Result]:
        results = []
        for take in (own.popleft, *(share.pop for share in shares)):
            results += [work(rows[start : start + size]) for start in _until_empty(take)]
        return results

    others = [pool(workers).submit(run, share) for share in shares[1:]]
    try:
        return run(shares[0]) + [result for other in others for result in other.result()]
    except BaseException:
        if stop is not None:
            stop.set()
        raise
    finally:
        wait(others)


def _until_empty(take: Callable[[], int]) -> Iterator[int]:
    with contextlib.suppress(IndexError):
        while True:
            yield take()
