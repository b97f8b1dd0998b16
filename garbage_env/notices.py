"""Tells someone who is waiting what for. A log or a pipe gets nothing."""

import functools
import sys


def _is_watched() -> bool:
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel.")
    return in_notebook or (sys.stderr is not None and sys.stderr.isatty())


@functools.cache
def once(doing: str) -> None:
    """For a wait that has no steps to count. Those that have get a progress bar."""
    if _is_watched():
        print(f"garbage-env: {doing}...", file=sys.stderr, flush=True)
