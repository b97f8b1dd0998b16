"""Compares runs: groups their seeds, and shows each group's result and what sets it apart."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from garbage_env import notices, rules
from garbage_env.errors import InputError
from garbage_env.inputs import reading
from garbage_env.output import charts, tables
from garbage_env.train.config import algorithm_settings
from garbage_env.train.runs import comparison_tables, loading, metrics, reports, sweeps
from garbage_env.train.runs.loading import Run
from garbage_env.values.by_rules import is_exact


@dataclass
class Group:
    """Runs that differ in their seeds alone."""

    runs: list[Run]
    name: str = ""

    def takes(self, run: Run) -> bool:
        first = self.runs[0]
        is_alike = (run.settings, run.family) == (first.settings, first.family)
        is_new = run.seed is None or all(run.seed != one.seed for one in self.runs)
        return is_alike and is_new and not rules.differences(run.rules, first.rules)

    @property
    def settings(self) -> dict[str, Any]:
        return self.runs[0].settings | self.runs[0].rules.to_dict()

    @property
    def counted(self) -> list[Run]:
        """Those that have ended, or while none has, all that have been measured."""
        measured = [run for run in self.runs if run.rows]
        return [run for run in measured if run.has_ended] or measured

    def curve(self) -> list[metrics.Row]:
        """The interquartile mean of the seeds, within the bounds of them all."""
        last = min(run.rows[-1]["steps"] for run in self.counted)
        first = max(run.rows[0]["steps"] for run in self.counted)
        steps = sorted({row["steps"] for run in self.counted for row in run.rows})
        steps = [one for one in steps if first <= one <= last]

        def by_seed(key: str) -> Any:
            own = [[(row["steps"], row[key]) for row in run.rows] for run in self.counted]
            return np.transpose([np.interp(steps, *np.transpose(one)) for one in own])

        joined: dict[str, Any] = {"adjusted_low": np.min, "adjusted_high": np.max}
        columns = {
            key: map(joined.get(key, reports.middle_half), by_seed(key)) for key in metrics.CHARTED
        }
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def to_dict(self, differing: Sequence[str]) -> dict[str, Any]:
        rates = [run.rate for run in self.counted if run.rate]
        regrets = [run.regret for run in self.counted]
        return {
            "name": self.name,
            "settings": {key: self.settings[key] for key in differing if key in self.settings},
            "adjusted_win_rate": reports.over_seeds(rates)._asdict() if rates else None,
            "regret_per_match": float(reports.middle_half(regrets)) if rates else None,
            "runs": [
                {
                    "folder": str(run.folder),
                    "seed": run.seed,
                    "steps": run.steps,
                    "ended": run.has_ended,
                    "counted": run in self.counted,
                    "adjusted_win_rate": run.rate and run.rate._asdict(),
                    "regret_doubt": run.regret_doubt,
                }
                for run in self.runs
            ],
        }


def _groups(named: Sequence[reading.PathLike]) -> list[Group]:
    found = {
        run.folder.resolve(): run for one in named for run in loading.runs_in(reading.path(one))
    }
    groups: list[Group] = []
    for run in found.values():
        if home := next((group for group in groups if group.takes(run)), None):
            home.runs.append(run)
        else:
            groups.append(Group([run]))
    if not any(group.counted for group in groups):
        raise InputError(f"{named[0]} holds no measurement yet")
    for group in groups:
        first, *others = (run.folder for run in group.runs)
        is_whole = others and all(one.parent == first.parent for one in others)
        is_whole = is_whole and first.name.startswith("seed-")
        group.name = str(first.parent) if is_whole else str(first) + " and others" * bool(others)
    names = [group.name for group in groups]
    for group in (group for group in groups if names.count(group.name) > 1):
        group.name = f"{group.runs[0].folder} and others"
    return groups


def _differing(groups: Sequence[Group]) -> list[str]:
    """A setting that only some have, as one algorithm's own, counts only where those differ."""
    every = [group.settings for group in groups]
    keys = dict.fromkeys(key for settings in every for key in settings)
    return [key for key in keys if len({repr(one[key]) for one in every if key in one}) > 1]


def _is_default(key: str, group: Group) -> bool:
    defaults = algorithm_settings.BY_NAME[group.settings["algorithm"]]().to_dict()
    return key != "algorithm" and defaults.get(key) == group.settings.get(key)


class Comparison:
    def __init__(self, named: Sequence[reading.PathLike]) -> None:
        self._groups = groups = _groups(named)
        self._is_sweep = len(named) == 1 and sweeps.holds_sweep(reading.path(named[0]))
        self._differing = _differing(groups)
        self._summaries = [group.to_dict(self._differing) for group in groups]
        tables_played = [group.runs[0].rules for group in groups]
        apart = (rules.differences(tables_played[0], other) for other in tables_played)
        self._rules_apart = list(
            dict.fromkeys(one.partition(":")[0] for own in apart for one in own)
        )
        self._is_exact = all(map(is_exact, tables_played))
        if self._rules_apart:
            warnings.warn(
                f"these runs play different rules ({', '.join(self._rules_apart)}), so their win "
                "rates and regrets are not comparable",
                stacklevel=2,
            )

    def to_dict(self) -> dict[str, Any]:
        return {"format": 1, "different_rules": self._rules_apart, "groups": self._summaries}

    def _labels(self) -> tuple[list[str], list[str]]:
        """A short name for each group, and a line to say what was left off."""
        names = [group.name for group in self._groups]
        shared = os.path.commonprefix(names).rpartition(os.sep)[0] if names[1:] else ""  # noqa: RUF071
        short = [name.removeprefix(shared + os.sep) if shared else name for name in names]
        return short, [f"Folders are in {shared}"] * bool(shared)

    def chart(self, file: reading.PathLike) -> None:
        curves = zip(self._labels()[0], self._groups, strict=True)
        caution = f"The rules differ ({', '.join(self._rules_apart)})" * bool(self._rules_apart)
        metrics.chart(file, {label: one.curve() for label, one in curves if one.counted}, caution)

    def _swept(self) -> list[str]:
        """The settings that differ, but for those that only follow from the algorithm."""
        return [
            key
            for key in self._differing
            if key != "start_checksum" and not all(_is_default(key, one) for one in self._groups)
        ]

    def __str__(self) -> str:
        labels, notes = self._labels()
        notes.append("Rates are luck-adjusted. Several seeds give their interquartile mean.")
        if any(len(group.counted) == 1 for group in self._groups):
            notes.append("One seed's interval is for that agent: another seed may land elsewhere.")
        if not all(run.has_ended for group in self._groups for run in group.runs):
            notes.append(
                "* Some have not ended, or are missing. Once any has ended, only such count."
            )
        if any(len({run.steps for run in group.counted}) > 1 for group in self._groups):
            notes.append(
                "+ The seeds' steps differ. Each counts at its last; the chart stops early."
            )
        if not self._is_exact:
            notes.append("Regret is an estimate under these rules.")
        for label, group in zip(labels, self._groups, strict=True):
            for doubt in filter(None, dict.fromkeys(run.regret_doubt for run in group.counted)):
                notes.append(f"The regret of {label} is not to be trusted: {doubt}.")
        text = self._is_sweep and comparison_tables.by_settings(self._summaries, self._swept())
        text = text or comparison_tables.by_number(self._summaries, labels)
        return "\n".join([text, "", *tables.paragraphs(notes)])


@notices.waiting("reading and charting the runs")
def compare(named: Sequence[reading.PathLike], chart: reading.PathLike) -> Comparison:
    """Chart the runs in these folders, and return what they come to."""
    charts.file_format(chart)
    comparison = Comparison(named)
    comparison.chart(chart)
    return comparison
