"""A run's measurements over time: its CSV and its chart."""

import contextlib
import csv
import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from garbage_env.errors import InputError
from garbage_env.inputs import reading
from garbage_env.output import files
from garbage_env.output.run_folder import CHART, CSV
from garbage_env.results import charts
from garbage_env.stats import Estimate

Row = dict[str, float]

OPPONENT = "greedy"  # In every measurement.
CHARTED = ("steps", "adjusted_win_rate", "adjusted_low", "adjusted_high", "regret_per_match")
_LOGGED = {  # Our columns, and SB3's names for them.
    "entropy": "entropy_loss",
    "value_loss": "value_loss",
    "q_loss": "loss",
    "learning_rate": "learning_rate",
    "approx_kl": "approx_kl",
    "clip_fraction": "clip_fraction",
    "explained_variance": "explained_variance",
}


def diagnostics(logged: Mapping[str, float]) -> Row:
    """What an SB3 model's logger holds of its last update. Each algorithm has only some."""
    found = {name: float(logged.get(f"train/{key}", math.nan)) for name, key in _LOGGED.items()}
    found["entropy"] *= -1
    if not math.isnan(found["value_loss"]):  # Then "loss" is only a sum of the others.
        del found["q_loss"]
    return {name: value for name, value in found.items() if math.isfinite(value)}


def rate(row: Row) -> Estimate:
    return Estimate(row["adjusted_win_rate"], row["adjusted_low"], row["adjusted_high"])


def curve(rows: Sequence[Row]) -> np.ndarray:
    return np.array([[row[key] for key in CHARTED] for row in rows])


def write_csv(folder: Path, rows: Sequence[Row]) -> None:
    columns = list(dict.fromkeys(key for row in rows for key in row))
    with unless_open_elsewhere():
        files.write_csv(folder / CSV, columns, ([row.get(key) for key in columns] for row in rows))


def write_chart(folder: Path, runs: Mapping[str, Sequence[Row]]) -> None:
    with unless_open_elsewhere():
        curves = {name: [curve(rows)] for name, rows in runs.items() if rows}
        charts.progress(folder / CHART, curves)


def read_csv(folder: Path) -> list[Row]:
    file = folder / CSV
    lines = [line for _, line in reading.read_lines(file)]
    try:
        rows = [
            {key: float(cell) for key, cell in row.items() if cell}
            | {key: float(row[key]) for key in CHARTED}
            | {"steps": round(float(row["steps"]))}
            for row in csv.DictReader(lines)
        ]
        if not all(math.isfinite(row[key]) for row in rows for key in CHARTED):
            raise ValueError("a value is not finite")
    except (KeyError, TypeError, ValueError, OverflowError, csv.Error):
        raise InputError(
            f"{file} is not as training wrote it: a column or a number is missing or damaged. "
            "For a run of garbage train, --resume writes it again"
        ) from None
    if not rows:
        raise InputError(f"{file} holds no measurement yet")
    return rows


@contextlib.contextmanager
def unless_open_elsewhere() -> Iterator[None]:
    """Go on when a report cannot be replaced, as on Windows while Excel has it open."""
    try:
        yield
    except files.WriteDenied as error:
        warnings.warn(
            f"{error}. Training goes on; the next measurement or --resume writes it whole",
            stacklevel=1,
        )
