"""Carries out runs: on this machine's cores, or on a Ray cluster."""

import contextlib
import dataclasses
import functools
import math
import tempfile
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from garbage_env.errors import GarbageError
from garbage_env.output import files
from garbage_env.parallel import cluster, isolation, ward
from garbage_env.parallel.warden import Limits, Outcome
from garbage_env.suite import attempts
from garbage_env.suite.learners import Contestant
from garbage_env.suite.results import Run

_LOG_BYTES_SENT = 1 << 20
_LONGEST_TEXT = 600


class Order(NamedTuple):
    task: str
    seed: int

    def log_in(self, folder: Path) -> Path:
        return folder / f"{self.task}-seed-{self.seed}.log"


Finished = Generator[tuple[Order, Run], None, None]


def _as_run(order: Order, outcome: Outcome) -> Run:
    if outcome.ending == ward.FULL_DISK:  # That is no failure of the learner's.
        raise GarbageError(f"the disk is full, in {order.task}; make room, and go on with --resume")
    has_returned = outcome.ending == "returned"
    run = Run._from_dict(outcome.detail) if has_returned else Run(order.seed, None, outcome.detail)
    return dataclasses.replace(
        run,
        error=run.error and run.error[:_LONGEST_TEXT],
        warnings=tuple(text[:_LONGEST_TEXT] for text in outcome.warned),
    )


@dataclass(frozen=True)
class Plan:
    contestant: Contestant
    quick: bool
    timeout: float

    def here(self, orders: Sequence[Order], logs: Path, workers: int, crowded: bool) -> Finished:
        """`crowded`: runs share a machine, so that torch is to take one core for each."""
        names = list(dict.fromkeys(order.task for order in orders))
        warm_up = functools.partial(attempts.warm_up, names, self.contestant.needs_torch, crowded)
        attempt = functools.partial(attempts.attempt, self.contestant)
        calls = [functools.partial(attempt, *one, self.quick, one.log_in(logs)) for one in orders]
        with isolation.Wardens(warm_up, workers) as wardens:
            for at, outcome in wardens.run(calls, Limits(self.timeout, math.inf)):
                with contextlib.suppress(OSError):
                    if not (log := orders[at].log_in(logs)).stat().st_size:
                        log.unlink()
                yield orders[at], _as_run(orders[at], outcome)

    def _on_a_node(self, order: Order) -> tuple[Run, bytes]:
        """In a process of its own there too: Ray would try a learner that crashes again."""
        with tempfile.TemporaryDirectory() as scratch:
            [(_, run)] = self.here([order], Path(scratch), workers=1, crowded=True)
            log = order.log_in(Path(scratch))
            return run, log.read_bytes()[-_LOG_BYTES_SENT:] if log.exists() else b""

    def on_ray(self, orders: Sequence[Order], logs: Path, joined: cluster.Cluster) -> Finished:
        shared = joined.share(self)
        pending = {joined.submit(Plan._on_a_node, shared, order): order for order in orders}
        try:
            while pending:
                order = pending.pop(done := joined.first_done(list(pending)))
                run, printed = joined.collect(done)
                order.log_in(logs).unlink(missing_ok=True)
                if printed:
                    files.write(order.log_in(logs), printed)
                yield order, run
        finally:
            for unwanted in pending:
                joined.cancel(unwanted)
