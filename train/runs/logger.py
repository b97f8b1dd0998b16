"""Reports a run while it goes: on the terminal, in its CSV and chart, and to TensorBoard."""

import gc
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

from garbage_env.errors import printable
from garbage_env.output import progress_bars
from garbage_env.parallel import worker
from garbage_env.train.runs import metrics
from garbage_env.train.runs.event_log import EventLog

_CHART_SECONDS = 20


def tell(line: str) -> None:
    print(f"{printable(line)}\n", end="", file=sys.stderr)  # One write, as processes share it.


def print_row(row: metrics.Row, prefix: str = "") -> None:
    tell(
        f"{prefix}{row['steps']:>11,.0f} steps: "
        f"wins {metrics.rate(row).percent()} against {metrics.OPPONENT}, "
        f"regret {row['regret_per_match']:.3%}"
    )


class Reporter:
    """Keeps one run's reports up with its measurements. With no `on_measured` it shows no bar."""

    def __init__(
        self, folder: Path, steps: range, on_measured: Callable[[metrics.Row], None] | None
    ) -> None:
        self._folder, self._on_measured, self._first_step = folder, on_measured, steps.start
        self._log, self._charted = EventLog(folder), time.monotonic()
        # The bars of several processes would overwrite each other.
        self.has_bar = on_measured is not None and not worker.is_inside()
        self._bar = progress_bars.bar(steps.stop, "step", self.has_bar, steps.start)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._bar.close()

    def resumed(self, rows: Sequence[metrics.Row]) -> None:
        self._log.catch_up(rows)
        if self._on_measured and self._first_step:
            tell(f"Going on from step {self._first_step:,} in {self._folder}")
        if self._on_measured and rows and rows[-1]["steps"] == 0:  # Where --from starts.
            self._on_measured(rows[-1])

    def reached(self, steps: int) -> None:
        self._bar.update(steps - self._bar.n)

    def measured(self, rows: Sequence[metrics.Row]) -> None:
        metrics.write_csv(self._folder, rows)
        self._log.catch_up(rows)
        if self._on_measured:
            self._bar.clear()
            self._on_measured(rows[-1])
        if time.monotonic() - self._charted > _CHART_SECONDS:
            metrics.write_chart(self._folder, {self._folder.name: rows})
            gc.collect()  # A figure is 3 MB of cycles, which would pile up in a long run.
            self._charted = time.monotonic()

    def finished(self, rows: Sequence[metrics.Row]) -> None:
        metrics.write_csv(self._folder, rows)
        metrics.write_chart(self._folder, {self._folder.name: rows})
