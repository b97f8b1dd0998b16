"""Tells someone who is waiting what for, where there are no steps for a progress bar to count.

A log or a pipe gets nothing.
"""

import contextlib
import functools
import sys
import threading
from collections.abc import Iterator

PATIENCE = 1.0  # Seconds.


def _is_watched() -> bool:
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel.")
    return in_notebook or (sys.stderr is not None and sys.stderr.isatty())


def _tell(doing: str) -> None:
    print(f"garbage-env: {doing}...\n", end="", file=sys.stderr, flush=True)


@functools.cache
def once(doing: str) -> None:
    """For work that is always slow, and may come in several parts."""
    if _is_watched():
        _tell(doing)


@contextlib.contextmanager
def if_slow(doing: str) -> Iterator[None]:
    """For a block, or as a decorator, whose work may be over before anyone wonders."""
    timer = threading.Timer(PATIENCE, _tell, [doing])
    if _is_watched():
        timer.start()
    try:
        yield
    finally:
        timer.cancel()
