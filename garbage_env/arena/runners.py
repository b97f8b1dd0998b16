"""Runs blocks here, on threads or on a Ray cluster. Results always come in order."""

import collections
import dataclasses
import threading
from collections.abc import Callable, Generator, Iterable
from typing import TypeVar

from garbage_env.arena.blocks import Block, Job, compile_on_two_cores, play_block
from garbage_env.parallel import cluster, threads

Pending = TypeVar("Pending")
Span = tuple[int, int]  # A block's first match, and how many it has.


def _in_order(
    spans: Iterable[Span],
    submit: Callable[[Span], Pending],
    collect: Callable[[Pending], Block],
    cancel: Callable[[Pending], object],
    ahead: int,
) -> Generator[Block, None, None]:
    """Keep only a few blocks under way, so that memory is flat and an early stop wastes little."""
    pending: collections.deque[Pending] = collections.deque()
    try:
        for span in spans:
            pending.append(submit(span))
            if len(pending) > ahead:
                yield collect(pending.popleft())
        while pending:
            yield collect(pending.popleft())
    finally:
        for unwanted in pending:
            cancel(unwanted)


def run(
    job: Job, spans: Iterable[Span], workers: int, ray: str | None
) -> Generator[Block, None, None]:
    if ray is not None:
        from garbage_env.agents import parcels

        packed = dataclasses.replace(job, players=parcels.for_travel(job.players))
        joined = cluster.join(ray)
        shared = joined.share(packed)
        return _in_order(
            spans,
            lambda span: joined.submit(play_block, shared, *span),
            joined.collect,
            joined.cancel,
            2 * joined.cpus(),
        )
    if workers > 1:
        compile_on_two_cores(job)
    if workers == 1 or not all(player.is_built_in for player in job.players):
        # A user's agent may keep state, so it is called from one thread, in a fixed order.
        return (play_block(job, *span, workers) for span in spans)
    return _on_threads(job, spans, workers)


def _on_threads(job: Job, spans: Iterable[Span], workers: int) -> Generator[Block, None, None]:
    # Compile and build the guide here: once, and where Ctrl-C can reach it.
    play_block(job, 0, job.group)
    stop = threading.Event()
    try:
        yield from _in_order(
            spans,
            lambda span: threads.pool(workers).submit(play_block, job, *span, stop=stop),
            lambda future: future.result(),
            lambda future: future.cancel(),
            2 * workers,
        )
    finally:
        stop.set()
