"""Charts of the suite's scores and learning curves."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from garbage_env.inputs import reading
from garbage_env.output import charts
from garbage_env.suite.results import Run, TaskResult

# Scores have no lower end, and a scale that held them all would hide what matters.
_LOWEST, _HIGHEST = -1.0, 1.15
# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
_MARKERS = "os^vPX"


class Series(NamedTuple):
    name: str
    tasks: Mapping[str, TaskResult]
    stands_out: bool


def _styled(all_series: Sequence[Series]) -> Iterator[tuple[Series, dict[str, Any]]]:
    names, plain = charts.labels([one.name for one in all_series]), 0
    for series, label in zip(all_series, names, strict=True):
        style = {
            "color": _COLOURS[plain % len(_COLOURS)],
            "marker": _MARKERS[plain % len(_MARKERS)],
        }
        plain += not series.stands_out
        own = {"color": charts.INK, "marker": "D"}
        yield series, (own if series.stands_out else style) | {"label": label}


def _task_names(all_series: Sequence[Series]) -> list[str]:
    return list(dict.fromkeys(name for series in all_series for name in series.tasks))


def _add_legend(sheet: Any, styles: Sequence[dict[str, Any]]) -> None:
    from matplotlib.lines import Line2D

    columns = min(len(styles), 3 if max(len(one["label"]) for one in styles) < 28 else 2)
    handles = [Line2D([], [], **style) for style in styles]
    sheet.legend(handles=handles, loc="outside upper center", ncols=columns, frameon=False)


def _draw_score(panel: Any, height: float, result: TaskResult, style: dict[str, Any]) -> None:
    said, score = "" if result.status == "ok" else result.status, result.score
    if score:
        mean, low, high = np.clip(score, _LOWEST, _HIGHEST)
        is_beyond = not _LOWEST <= score.mean <= _HIGHEST
        marker = "<>"[score.mean > 0] if is_beyond else style["marker"]
        if np.isfinite(score.margin):
            panel.plot([low, high], [height] * 2, color=style["color"], linewidth=1.2)
        panel.plot(mean, height, marker, color=style["color"], markersize=5, clip_on=False)
        said = f"{score.mean:.1f} {said}".strip() if is_beyond else said
    place = {"xytext": (-7, 0), "textcoords": "offset points", "ha": "right", "va": "center"}
    panel.annotate(said, (_LOWEST, height), color=style["color"], fontsize=7, **place)


def scores(file: reading.PathLike, all_series: Sequence[Series]) -> None:
    names, styled = _task_names(all_series), list(_styled(all_series))
    sheet, (panel,) = charts.figure(8, 1.3 + len(names) * (0.16 + 0.1 * len(styled)))
    for row, name in enumerate(names):
        present = [(one.tasks[name], style) for one, style in styled if name in one.tasks]
        for place, (result, style) in enumerate(present):
            offset = (place - (len(present) - 1) / 2) * 0.85 / len(styled)
            _draw_score(panel, row + offset, result, style)
        if row % 2 == 0:
            panel.axhspan(row - 0.5, row + 0.5, color="#f3f5f7", zorder=0)
    for anchor in (0, 1):
        panel.axvline(anchor, color=charts.MUTED, linewidth=1)
    panel.grid(False, axis="y")
    panel.set_yticks(range(len(names)), charts.labels(names))
    panel.set_xticks([-1, -0.5, 0, 0.5, 1], ["-1 or less", "-0.5", "0: floor", "0.5", "1: ceiling"])
    panel.set(xlim=(_LOWEST - 0.3, _HIGHEST), ylim=(len(names) - 0.5, -0.5))
    panel.set_xlabel("Score, with its 95% interval")
    _add_legend(sheet, [style for _, style in styled])
    charts.save(sheet, file)


def _curve(run: Run) -> np.ndarray:
    ending = {run.steps: run.score.mean} if run.score and run.steps is not None else {}
    return np.transpose(sorted((dict(run.curve) | ending).items()))


def _draw_curves(panel: Any, result: TaskResult, style: dict[str, Any], each_seed: bool) -> None:
    if not (lines := [_curve(run) for run in result.runs if run.curve]):
        if each_seed:
            said = "no offers" if result.status == "ok" else result.status
            panel.text(0.5, 0.04, said, transform=panel.transAxes, ha="center")
        return
    for steps, values in lines if each_seed else ():
        panel.plot(steps / 1e6, values, color=style["color"], alpha=0.25, linewidth=0.8)
    steps = np.unique(np.concatenate([line[0] for line in lines]))
    known = [np.interp(steps, own, values, left=np.nan, right=np.nan) for own, values in lines]
    median = np.nanmedian(known, axis=0)
    panel.plot(steps / 1e6, median, **style, markersize=3, linewidth=2 if each_seed else 1)


def _scale_scores(panel: Any) -> None:
    """Even from -1 to 1, and by powers of ten below."""
    lowest = min([_LOWEST, *(np.nanmin(line.get_ydata()) for line in panel.lines)])
    ticks = [1, 0, *(-(10**power) for power in range(int(np.log10(-lowest)) + 1))]
    panel.set_yscale("symlog", linthresh=1, linscale=2)
    panel.set_yticks(ticks, map(str, ticks))
    panel.set_ylim(1.2 * lowest, 1.3 * _HIGHEST)


def curves(file: reading.PathLike, all_series: Sequence[Series]) -> None:
    names, styled = _task_names(all_series), list(_styled(all_series))
    columns = min(len(names), 4)
    rows = -(-len(names) // columns)
    sheet, panels = charts.figure(max(2.5 * columns, 7.5), 1 + 2.4 * rows, columns, rows)
    for panel, name in zip(panels, names, strict=False):
        for series, style in styled[::-1]:
            if name in series.tasks:
                _draw_curves(panel, series.tasks[name], style, series.stands_out)
        budget = max(one.tasks[name].steps for one in all_series if name in one.tasks)
        panel.set(title=charts.label(name), xlim=(0, 1.04 * budget / 1e6))
        _scale_scores(panel)
    for spare in panels[len(names) :]:
        spare.remove()
    sheet.supxlabel("Millions of steps", fontsize=10)
    sheet.supylabel("Score of the median seed (logarithmic below -1)", fontsize=10)
    _add_legend(sheet, [style for _, style in styled])
    charts.save(sheet, file)
