"""Compares training runs: groups their seeds, and shows each group's result and settings."""

import functools
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from garbage_env import rules, stats
from garbage_env.errors import InputError
from garbage_env.inputs import reading
from garbage_env.output import text
from garbage_env.results import charts
from garbage_env.results.json_data import json_data
from garbage_env.results.table import Table, render
from garbage_env.train.runs import loading, metrics, reports, sweeps
from garbage_env.train.runs.loading import Measurement, TrainingRun
from garbage_env.values.by_rules import is_exact

_COLUMNS = ["seeds", "steps", f"against {metrics.OPPONENT} (95%)", "worst", "regret"]


@dataclass
class Group:
    """Runs that differ in their seeds alone."""

    runs: list[TrainingRun]
    name: str = ""

    def takes(self, run: TrainingRun) -> bool:
        first = self.runs[0]
        is_alike = (run.settings, run.family) == (first.settings, first.family)
        is_new = run.seed is None or all(run.seed != other.seed for other in self.runs)
        return is_alike and is_new and not rules.differences(run.rules, first.rules)

    @property
    def settings(self) -> dict[str, Any]:
        return self.runs[0].settings | self.runs[0].rules.to_dict()

    @property
    def has_ended(self) -> bool:
        return all(run.has_ended for run in self.runs)

    @functools.cached_property
    def counted(self) -> dict[TrainingRun, Measurement]:
        """Those that have ended, or while none has, all that have been measured."""
        ended = [run for run in self.runs if run.has_ended]
        return {run: run.latest for run in ended or self.runs if run.latest}

    @functools.cached_property
    def rate(self) -> stats.Estimate | None:
        rates = [latest.rate for latest in self.counted.values()]
        return reports.iqm_of_rates(rates) if rates else None

    @property
    def regret(self) -> float | None:
        regrets = [latest.regret for latest in self.counted.values()]
        return float(stats.iqm(regrets)) if regrets else None

    @property
    def steps(self) -> set[int]:
        return {latest.steps for latest in self.counted.values()}

    def cells(self) -> list[Any]:
        seeds = len(self.runs) if self.has_ended else f"{len(self.counted)}/{len(self.runs)}*"
        steps = f"{min(self.steps, default=0):,}" + ("+" if len(self.steps) > 1 else "")
        if not self.counted:
            return [seeds, steps, "-", "-", "-"]
        worst = min(latest.rate.mean for latest in self.counted.values())
        return [seeds, steps, self.rate, f"{worst:.2%}", f"{self.regret:.3%}"]

    def to_dict(self, keys: Sequence[str]) -> dict[str, Any]:
        runs = [
            {
                "folder": str(run.folder),
                "seed": run.seed,
                "steps": run.latest.steps if run.latest else 0,
                "ended": run.has_ended,
                "counted": run in self.counted,
                "adjusted_win_rate": run.latest and run.latest.rate,
                "regret_doubt": run.latest and run.latest.regret_doubt,
            }
            for run in self.runs
        ]
        return {
            "name": self.name,
            "settings": {key: self.settings[key] for key in keys if key in self.settings},
            "adjusted_win_rate": json_data(self.rate),
            "regret_per_match": self.regret,
            "runs": json_data(runs),
        }


def _name(group: Group, groups: Sequence[Group]) -> str:
    """The folder that holds its seeds, unless that would name another group too."""
    first, *others = (run.folder for run in group.runs)
    if not others:
        return str(first)
    is_whole = first.name.startswith("seed-") and all(run.parent == first.parent for run in others)
    sharing = sum(other.runs[0].folder.parent == first.parent for other in groups if other.runs[1:])
    return str(first.parent) if is_whole and sharing == 1 else f"{first} and others"


def _merged(parts: Iterable[Group]) -> list[Group]:
    groups: list[Group] = []
    for part in parts:
        if group := next((group for group in groups if all(map(group.takes, part.runs))), None):
            group.runs += part.runs
        else:
            groups.append(part)
    return groups


def _groups(folders: Sequence[reading.PathLike]) -> list[Group]:
    found = [run for folder in folders for run in loading.runs_in(reading.path(folder))]
    if not any(run.latest for run in found):
        raise InputError(f"{folders[0]} holds no measurement yet")
    # Runs that lie together join first, so that a seed which is repeated elsewhere splits none.
    by_parent: dict[Path, list[Group]] = {}
    for folder, run in {run.folder.resolve(): run for run in found}.items():
        by_parent.setdefault(folder.parent, []).append(Group([run]))
    groups = _merged(group for alone in by_parent.values() for group in _merged(alone))
    for group in groups:
        group.name = _name(group, groups)
    return groups


def _differing(settings: Sequence[dict[str, Any]]) -> list[str]:
    """A setting that only some have, as one algorithm's own, counts only where those differ."""
    keys = dict.fromkeys(key for own in settings for key in own)
    return [key for key in keys if len({repr(own[key]) for own in settings if key in own}) > 1]


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{{','.join(f'{key}={_shown(item)}' for key, item in value.items())}}}"
    if isinstance(value, list):
        return f"[{','.join(map(_shown, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(value) or '""'


class Comparison:
    """The runs in some folders, with a row for each group."""

    def __init__(self, folders: Sequence[reading.PathLike]) -> None:
        self._groups = groups = _groups(folders)
        self._is_sweep = len(folders) == 1 and sweeps.holds_sweep(reading.path(folders[0]))
        self._labels, self._folder_note = text.short_names([group.name for group in groups])
        self._keys = _differing([group.settings for group in groups])
        played = [group.runs[0].rules for group in groups]
        differences = (line for other in played for line in rules.differences(played[0], other))
        self._rule_keys = list(dict.fromkeys(line.partition(":")[0] for line in differences))
        if self._rule_keys:
            warnings.warn(
                f"these runs play different rules ({', '.join(self._rule_keys)}), so their win "
                "rates and regrets are not comparable",
                stacklevel=2,
            )

    def to_dict(self) -> dict[str, Any]:
        groups = [group.to_dict(self._keys) for group in self._groups]
        return {"format": 1, "different_rules": self._rule_keys, "groups": groups}

    def chart(self, file: reading.PathLike) -> None:
        curves = {
            label: [metrics.curve(run.rows) for run in group.counted]
            for label, group in zip(self._labels, self._groups, strict=True)
            if group.counted
        }
        caution = f"The rules differ ({', '.join(self._rule_keys)})" if self._rule_keys else ""
        charts.progress(file, curves, caution)

    def _notes(self) -> Iterator[str]:
        yield from self._folder_note
        yield "Rates are luck-adjusted. Several seeds give their interquartile mean."
        if any(len(group.counted) == 1 for group in self._groups):
            yield "One seed's interval is for that agent: another seed may land elsewhere."
        if not all(group.has_ended for group in self._groups):
            yield "* Some have not ended, or are missing. Once any has ended, only such count."
        if any(len(group.steps) > 1 for group in self._groups):
            yield "+ The seeds' steps differ. Each counts at its last; the chart stops early."
        if not all(is_exact(group.runs[0].rules) for group in self._groups):
            yield "Regret is an estimate under these rules."
        for label, group in zip(self._labels, self._groups, strict=True):
            doubts = dict.fromkeys(latest.regret_doubt for latest in group.counted.values())
            for doubt in filter(None, doubts):
                yield f"The regret of {label} is not to be trusted: {doubt}."

    def __str__(self) -> str:
        by_settings, by_number, legend = [], [], []
        for index, group in enumerate(self._groups):
            shown = {
                key: _shown(group.settings[key]) for key in self._keys if key in group.settings
            }
            by_settings.append([*(shown.get(key, "-") for key in self._keys), *group.cells()])
            by_number.append([index + 1, *group.cells()])
            legend.append(f"{index + 1} {self._labels[index]}")
            if shown:
                legend.append("  " + " ".join(f"{key}={value}" for key, value in shown.items()))
        if self._is_sweep and (table := Table([*self._keys, *_COLUMNS], by_settings)).fits:
            return render(table, list(self._notes()))
        return render(Table(["#", *_COLUMNS], by_number), legend, list(self._notes()))
