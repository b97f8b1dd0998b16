"""Runs blocks here, on threads or on a Ray cluster. Results always come in order."""

import collections
import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future

from garbage_env.arena.blocks import Block, Job, play_block
from garbage_env.parallel import executors, threads

Span = tuple[int, int]  # A block's first match, and how many it has.
Blocks = Generator[Block, None, None]


def _in_order(spans: Iterable[Span], submit: Callable[[Span], Future[Block]], ahead: int) -> Blocks:
    """Keep only a few blocks under way, so that memory is flat and an early stop wastes little."""
    pending: collections.deque[Future[Block]] = collections.deque()
    try:
        for span in spans:
            pending.append(submit(span))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for unwanted in pending:
            unwanted.cancel()


def run(job: Job, spans: Iterable[Span], workers: int, ray: str | None) -> Blocks:
    if ray is not None:
        return _on_ray(job, spans, executors.make(workers, ray))
    if workers == 1 or not all(player.is_built_in for player in job.players):
        # A user's agent may keep state, so it is called from one thread, in a fixed order.
        return (play_block(job, *span, workers) for span in spans)
    return _on_threads(job, spans, workers)


def _on_ray(job: Job, spans: Iterable[Span], executor: executors.Executor) -> Blocks:
    with executor:
        shared = executor.share(job, " or ".join({repr(one.name): 0 for one in job.players}))
        yield from _in_order(
            spans, lambda span: executor.submit(play_block, shared, *span), executor.workers
        )


def _on_threads(job: Job, spans: Iterable[Span], workers: int) -> Blocks:
    # Compile and solve here: once, and where Ctrl-C can reach it.
    play_block(job, 0, job.group)
    pool, stop = threads.pool(workers), threading.Event()
    try:
        yield from _in_order(
            spans, lambda span: pool.submit(play_block, job, *span, stop=stop), 2 * workers
        )
    finally:
        stop.set()
