"""Charts of scores, learning curves and ratings."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from garbage_env import stats
from garbage_env.inputs.reading import PathLike
from garbage_env.output import charts
from garbage_env.results.table import Cell, Table

Style = dict[str, Any]

# Scores have no lower end, and a scale that held them all would hide what matters.
_LOWEST, _HIGHEST = -1.0, 1.15
# Colour-blind readers can tell the first six apart: they are Okabe and Ito's.
_COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"]
_COLOURS += ["#332288", "#999933", "#882255", "#777777"]
_MARKERS = "os^vPX*"
_LONGEST_LEGEND = 20


def _styles(names: Sequence[str], highlights_first: bool = False) -> list[Style]:
    looks = [(_COLOURS[n % len(_COLOURS)], _MARKERS[n % len(_MARKERS)]) for n in range(len(names))]
    if highlights_first:
        looks.insert(0, (charts.INK, "D"))
    return [
        {"label": label, "color": colour, "marker": marker}
        for label, (colour, marker) in zip(charts.labels(names, 54), looks, strict=False)
    ]


def _add_legend(figure: Any, styles: Sequence[Style], side: str = "upper") -> None:
    from matplotlib.lines import Line2D

    columns = 3 if max(len(style["label"]) for style in styles) < 28 else 2
    handles = [Line2D([], [], **style) for style in styles]
    figure.legend(handles=handles, loc=f"outside {side} center", ncols=columns, frameon=False)


def _draw_score(axes: Any, height: float, cell: Cell, style: Style) -> None:
    remark, colour = cell.trouble, style["color"]
    if score := cell.estimate:
        (mean, low, high), marker = np.clip(score, _LOWEST, _HIGHEST), style["marker"]
        if mean != score.mean:
            marker, remark = ">" if mean > 0 else "<", f"{score.mean:.1f} {remark}".strip()
        if np.isfinite(score.margin):
            axes.plot([low, high], [height] * 2, color=colour, linewidth=1.2)
        axes.plot(mean, height, marker, color=colour, markersize=5, clip_on=False)
    place = {"xytext": (-7, 0), "textcoords": "offset points", "ha": "right", "va": "center"}
    axes.annotate(remark, (_LOWEST, height), color=colour, fontsize=7, **place)


def scores(file: PathLike, table: Table, highlights_first: bool = True, title: str = "") -> None:
    """`table` has a row for each task, and after its name a column for each learner."""
    styles, tasks = _styles(table.header[1:], highlights_first), [row[0] for row in table.rows]
    figure, (axes,) = charts.figure(8, 1.3 + len(tasks) * (0.16 + 0.1 * len(styles)))
    for row, (_, *cells) in enumerate(table.rows):
        present = [(cell, style) for cell, style in zip(cells, styles, strict=True) if cell]
        for place, (cell, style) in enumerate(present):
            offset = (place - (len(present) - 1) / 2) * 0.85 / len(styles)
            _draw_score(axes, row + offset, cell, style)
        if row % 2 == 0:
            axes.axhspan(row - 0.5, row + 0.5, color="#f3f5f7", zorder=0)
    for anchor in (0, 1):
        axes.axvline(anchor, color=charts.MUTED, linewidth=1)
    axes.grid(False, axis="y")
    axes.set_yticks(range(len(tasks)), charts.labels(tasks))
    axes.set_xticks([-1, -0.5, 0, 0.5, 1], ["-1 or less", "-0.5", "0: floor", "0.5", "1: ceiling"])
    axes.set(xlim=(_LOWEST - 0.3, _HIGHEST), ylim=(len(tasks) - 0.5, -0.5))
    axes.set_xlabel("Score, with its 95% interval")
    axes.set_title(title, fontsize=9)
    _add_legend(figure, styles)
    charts.save(figure, file)


def _interpolated(curves: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """All their steps, and `values[metric, step, seed]`: NaN before and after a seed's own."""
    steps = np.unique(np.concatenate([curve[:, 0] for curve in curves]))
    values = [
        [np.interp(steps, curve[:, 0], metric, np.nan, np.nan) for metric in curve.T[1:]]
        for curve in curves
    ]
    return steps, np.stack(values, axis=-1)


def _draw_median(axes: Any, cell: Cell, style: Style) -> None:
    is_highlighted = style["color"] == charts.INK
    if cell.curves:
        steps, (by_seed,) = _interpolated(cell.curves)
        if is_highlighted:
            axes.plot(steps / 1e6, by_seed, color=charts.INK, alpha=0.25, linewidth=0.8)
        median = np.nanmedian(by_seed, axis=1)
        axes.plot(steps / 1e6, median, **style, markersize=3, linewidth=2 if is_highlighted else 1)
    elif is_highlighted:
        axes.text(0.5, 0.04, cell.trouble or "no offers", transform=axes.transAxes, ha="center")


def _with_curves(table: Table) -> Table:
    """Without the tasks and the learners that have none."""
    drawn = np.array([[bool(cell and cell.curves) for cell in row[1:]] for row in table.rows])
    kept = [0, *np.flatnonzero(drawn.any(axis=0)) + 1]
    rows = [row for row, cells in zip(table.rows, drawn, strict=True) if cells.any()]
    return Table([table.header[at] for at in kept], [[row[at] for at in kept] for row in rows])


def curves(file: PathLike, table: Table, highlights_first: bool = True) -> None:
    """The learning curves in a table like that of `scores`, with a panel for each task."""
    table = _with_curves(table)
    styles, columns = _styles(table.header[1:], highlights_first), min(len(table.rows), 4)
    rows = -(-len(table.rows) // columns)
    figure, panels = charts.figure(max(2.5 * columns, 7.5), 1 + 2.4 * rows, columns, rows)
    for axes, (task, *cells) in zip(panels, table.rows, strict=False):
        for cell, style in zip(cells[::-1], styles[::-1], strict=True):
            if cell:
                _draw_median(axes, cell, style)
        lowest = min([_LOWEST, *(np.nanmin(line.get_ydata()) for line in axes.lines)])
        ticks = [1, 0, *(-(10**power) for power in range(int(np.log10(-lowest)) + 1))]
        axes.set_yscale("symlog", linthresh=1, linscale=2)
        axes.set_yticks(ticks, map(str, ticks))
        axes.set(title=charts.label(task), xlim=(0, None), ylim=(1.2 * lowest, 1.3 * _HIGHEST))
    for spare in panels[len(table.rows) :]:
        spare.remove()
    figure.supxlabel("Millions of steps", fontsize=10)
    figure.supylabel("Score of the median seed (logarithmic below -1)", fontsize=10)
    _add_legend(figure, styles)
    charts.save(figure, file)


def profiles(
    file: PathLike,
    thresholds: np.ndarray,
    shares: Mapping[str, Sequence[stats.Estimate]],
    title: str,
) -> None:
    """Each learner's share of the runs above each threshold, within its bounds if it has any."""
    styles = [style | {"marker": ""} for style in _styles(list(shares))]
    figure, (axes,) = charts.figure(8, 4.2 + 0.08 * len(styles))
    for profile, style in zip(shares.values(), styles, strict=True):
        means, lows, highs = np.transpose(profile)
        axes.fill_between(thresholds, lows, highs, color=style["color"], alpha=0.15, linewidth=0)
        axes.plot(thresholds, means, **style)
    axes.set(xlim=thresholds[[0, -1]], ylim=(-0.02, 1.02), xlabel="Score")
    axes.set_ylabel("Share of the runs above it, with 95% intervals")
    axes.set_title(charts.label(title, 400), fontsize=9, wrap=True)
    _add_legend(figure, styles)
    charts.save(figure, file)


def progress(file: PathLike, groups: Mapping[str, Sequence[np.ndarray]], caution: str = "") -> None:
    """The IQM of each group's seeds, as far as all of them go, within the bounds of them all.

    A seed's curve has rows of the steps, the win rate, its two bounds and the regret.
    """
    styles, has_legend = _styles(list(groups)), 1 < len(groups) <= _LONGEST_LEGEND
    height = 3.8 + 0.11 * len(groups) if has_legend else 3.8
    figure, (wins, regret) = charts.figure(10, height, columns=2)
    for seeds, style in zip(groups.values(), styles, strict=True):
        steps, values = _interpolated(seeds)
        shared = np.isfinite(values).all(axis=(0, 2))
        steps, (rates, lows, highs, regrets) = steps[shared], values[:, shared]
        band = lows.min(axis=1), highs.max(axis=1)
        wins.fill_between(steps, *band, color=style["color"], alpha=0.2, linewidth=0)
        wins.plot(steps, stats.iqm(rates), **style, markersize=3)
        regret.plot(steps, stats.iqm(regrets), **style, markersize=3)
    wins.set_title("Luck-adjusted win rate against greedy", loc="left")
    regret.set_title("Winning chance given away per match", loc="left")
    most = max(1e-4, regret.dataLim.y1)
    if is_steep := most > 0.02:  # Early blunders would flatten all that follows.
        regret.set_yscale("symlog", linthresh=0.01, linscale=2)
        regret.set_yticks([0, 0.0025, 0.005, 0.0075, 0.01, 0.03, 0.1, 0.3, 1])
        regret.set_ylabel("logarithmic above 1%")
    regret.set_ylim(-min(2e-4, most / 50), most * (1.3 if is_steep else 1.05))
    unit, name = (1e6, "millions") if wins.dataLim.x1 >= 1e6 else (1e3, "thousands")
    for axes in (wins, regret):
        axes.set_xlabel(f"steps ({name})")
        axes.xaxis.set_major_formatter(lambda steps, _: f"{steps / unit:g}")
        axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")
    if caution:
        figure.suptitle(caution, color="firebrick")
    if has_legend:
        _add_legend(figure, styles, "lower")
    charts.save(figure, file)


def ratings(
    file: PathLike, rated: Mapping[str, stats.Estimate], anchor: str, unbounded: float
) -> None:
    """The axis is linear near zero, where good agents crowd. No bound is shown as an arrow."""
    figure, (axes,) = charts.figure(8, 1 + 0.42 * len(rated))
    for row, (mean, low, high) in enumerate(rated.values()):
        errors = [[mean - low], [high - mean]]
        axes.errorbar(mean, row, xerr=errors, fmt="o", color=charts.ACCENT, capsize=3)
        for bound, arrow in ((low, "<"), (high, ">")):
            if abs(bound) >= unbounded:
                axes.plot(bound, row, arrow, color=charts.ACCENT, markersize=9)
        axes.annotate(f"{mean:+.1f}", (high, row), (8, -3.5), textcoords="offset points")
    axes.set_yticks(range(len(rated)), charts.labels(rated))
    axes.set_ylim(len(rated) - 0.5, -0.5)
    axes.set_xscale("symlog", linthresh=10, linscale=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(x=0.15)
    anchor = charts.label(anchor)
    axes.set_xlabel(f"Elo points above {anchor}, with 95% intervals (logarithmic beyond 10)")
    charts.save(figure, file)
