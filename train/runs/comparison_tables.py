"""Lays out the groups of a comparison for the terminal."""

from collections.abc import Sequence
from typing import Any

from garbage_env.arena import Estimate
from garbage_env.output import tables
from garbage_env.train.runs.metrics import YARDSTICK

Summary = dict[str, Any]  # A group, as `garbage compare --json` has it.

_EFFORT, _RESULTS = ["seeds", "steps"], [f"against {YARDSTICK} (95%)", "worst", "regret"]


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{{','.join(f'{key}={_shown(one)}' for key, one in value.items())}}}"
    if isinstance(value, list):
        return f"[{','.join(map(_shown, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(value) or '""'


def _effort(group: Summary) -> list[str]:
    steps, count = [run["steps"] for run in group["runs"] if run["counted"]], len(group["runs"])
    has_ended = all(run["ended"] for run in group["runs"])
    return [
        str(count) if has_ended else f"{len(steps)}/{count}*",
        f"{min(steps, default=0):,}" + "+" * (len(set(steps)) > 1),
    ]


def _results(group: Summary) -> list[str]:
    rates = [run["adjusted_win_rate"]["mean"] for run in group["runs"] if run["counted"]]
    if not rates:
        return ["-"] * len(_RESULTS)
    middle = Estimate(**group["adjusted_win_rate"])
    return [middle.percent(), f"{min(rates):.2%}", f"{group['regret_per_match']:.3%}"]


def by_settings(groups: Sequence[Summary], keys: list[str]) -> str | None:
    """A column for each of these settings, if that fits."""
    (seeds, steps), *others = efforts = [_effort(group) for group in groups]
    is_even = all(one == efforts[0] for one in others)
    rows = [
        [_shown(group["settings"].get(key, "-")) for key in keys]
        + ([] if is_even else effort)
        + _results(group)
        for group, effort in zip(groups, efforts, strict=True)
    ]
    table = tables.table(keys + ([] if is_even else _EFFORT) + _RESULTS, rows)
    if not keys or tables.width_of(table) > tables.WIDTH:
        return None
    return f"Seeds of each: {seeds}. Steps: {steps}.\n\n{table}" if is_even else table


def by_number(groups: Sequence[Summary], labels: Sequence[str]) -> str:
    """Numbered rows, and under them each one's folder and the settings that set it apart."""
    rows, legend = [], []
    for number, (label, group) in enumerate(zip(labels, groups, strict=True), 1):
        rows.append([str(number), *_effort(group), *_results(group)])
        apart = " ".join(f"{key}={_shown(one)}" for key, one in group["settings"].items())
        first, *rest = tables.paragraphs([label], 4)
        legend += [f"{number:<4}{first[4:]}", *rest, *tables.paragraphs([apart] * bool(apart), 6)]
    return "\n".join([tables.table(["#", *_EFFORT, *_RESULTS], rows), "", *legend])
