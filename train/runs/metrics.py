"""A run's measurements over time: its CSV and its chart."""

import contextlib
import csv
import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from garbage_env.errors import InputError
from garbage_env.inputs import reading
from garbage_env.output import charts, files
from garbage_env.output.run_folder import CHART, CSV

Row = dict[str, float]

YARDSTICK = "greedy"  # The opponent in every measurement.
MOST_RUNS_NAMED = 10  # More would not fit a table.
_COLOURS, _MOST_LINES_NAMED = 10, 20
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


def write_csv(folder: Path, rows: Sequence[Row]) -> None:
    columns = list(dict.fromkeys(key for row in rows for key in row))
    with unless_open_elsewhere():
        files.write_csv(folder / CSV, columns, ([row.get(key) for key in columns] for row in rows))


def write_chart(folder: Path, runs: Mapping[str, Sequence[Row]]) -> None:
    with unless_open_elsewhere():
        chart(folder / CHART, runs)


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


def chart(file: reading.PathLike, runs: Mapping[str, Sequence[Row]], caution: str = "") -> None:
    """The learning curves of one or more runs."""
    has_legend = 1 < len(runs) <= _MOST_LINES_NAMED
    sheet, (wins, regret) = charts.figure(10, 3.8 + 0.11 * len(runs) * has_legend, columns=2)
    labels = charts.labels(runs, longest=54)
    for index, (label, rows) in enumerate(zip(labels, runs.values(), strict=True)):
        steps, rate, low, high, lost = ([row[key] for row in rows] for key in CHARTED)
        style = {"marker": ".", "linestyle": "-" if index < _COLOURS else "--"}
        (line,) = wins.plot(steps, rate, label=label, **style)
        wins.fill_between(steps, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
        regret.plot(steps, lost, **style)
    if caution:
        sheet.suptitle(caution, color="firebrick")
    wins.set_title(f"Luck-adjusted win rate against {YARDSTICK}", loc="left")
    regret.set_title("Winning chance given away per match", loc="left")
    most = max([1e-4, *(row["regret_per_match"] for rows in runs.values() for row in rows)])
    if is_steep := most > 0.02:  # Early blunders would flatten all that follows.
        regret.set_yscale("symlog", linthresh=0.01, linscale=2)
        regret.set_yticks([0, 0.0025, 0.005, 0.0075, 0.01, 0.03, 0.1, 0.3, 1])
        regret.set_ylabel("logarithmic above 1%")
    regret.set_ylim(-min(2e-4, most / 50), most * (1.3 if is_steep else 1.05))
    for panel in (wins, regret):
        unit, name = (1e6, " (millions)") if panel.dataLim.x1 >= 1e6 else (1e3, " (thousands)")
        panel.set_xlabel(f"steps{name}")
        panel.xaxis.set_major_formatter(lambda steps, _, unit=unit: f"{steps / unit:g}")
        panel.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")
    if has_legend:
        sheet.legend(loc="outside lower center", ncols=2, frameon=False)
    charts.save(sheet, file)
