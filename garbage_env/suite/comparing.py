"""Compares two reports, task by task."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from garbage_env import stats
from garbage_env.errors import InputError
from garbage_env.inputs import reading
from garbage_env.results import charts
from garbage_env.results.json_data import json_data
from garbage_env.results.table import Table, render
from garbage_env.stats import Estimate
from garbage_env.suite import results
from garbage_env.suite.reports import IQM_RULE, Report
from garbage_env.suite.results import TaskResult, in_words

_SIDES = ("first", "second")


def _verdict(first: TaskResult, second: TaskResult, tail: float) -> str:
    if {first.status, second.status} != {"ok"}:
        return "runs lacking"
    if any(run.steps == 0 for run in first.runs + second.runs):
        return "no steps"
    if first._lacks_interval or second._lacks_interval:
        return "one seed"
    means = (stats.mean_over_seeds(task._scores, tail) for task in (first, second))
    lead = stats.difference(*means)
    return "first" if lead.low > 0 else "second" if lead.high < 0 else "unclear"


@dataclass(frozen=True)
class Comparison:
    """What `compare` returns. Print it for the table.

    Attributes:
        first: One report.
        second: The other.
    """

    first: Report
    second: Report

    @property
    def _pairs(self) -> dict[str, tuple[TaskResult, TaskResult]]:
        """The tasks that both have had on the same terms."""
        return {
            name: (first, second)
            for name, first in self.first.tasks.items()
            if (second := self.second.tasks.get(name))
            and (first.version, first.steps) == (second.version, second.steps)
        }

    @property
    def _left_out(self) -> list[str]:
        names = {**self.first.tasks, **self.second.tasks}
        return [name for name in names if name not in self._pairs]

    @property
    def _iqms(self) -> list[Estimate | None]:
        return [results.iqm(tasks) for tasks in zip(*self._pairs.values(), strict=True)]

    @property
    def differences(self) -> Mapping[str, Estimate | None]:
        """By task, the first's score less the second's. None where one has no score."""
        return {
            name: first.score and second.score and stats.difference(first.score, second.score)
            for name, (first, second) in self._pairs.items()
        }

    @property
    def verdicts(self) -> Mapping[str, str]:
        """By task, which is clearly ahead: `"first"`, `"second"` or `"unclear"`.

        It is `"one seed"`, `"runs lacking"` or `"no steps"` where that rules out a verdict. The
        chance that any lead is only luck is at most 5%, for scores that are normal over the seeds.
        """
        tail = stats.TAIL / len(self._pairs)
        return {name: _verdict(*pair, tail) for name, pair in self._pairs.items()}

    def to_dict(self) -> dict[str, Any]:
        """As JSON data: what `garbage compare --json` prints."""
        differences, verdicts = self.differences, self.verdicts
        tasks = [
            {"name": name, "first": first.score, "second": second.score}
            | {"difference": differences[name], "ahead": verdicts[name]}
            for name, (first, second) in self._pairs.items()
        ]
        return {
            "first": self.first.name,
            "second": self.second.name,
            "interquartile_mean": json_data(dict(zip(_SIDES, self._iqms, strict=True))),
            "tasks": json_data(tasks),
            "left_out": self._left_out,
            "remove_luck": self.first.remove_luck,
        }

    def _table(self) -> Table:
        first, second = zip(*self._pairs.values(), strict=True)
        return results.table(
            {f"{self.first.name} (first)": first, f"{self.second.name} (second)": second}
        )

    def save_chart(self, file: reading.PathLike) -> None:
        """Draw both reports' scores.

        Args:
            file: A .png, .svg or .pdf to write.
        """
        charts.scores(file, self._table())

    def __str__(self) -> str:
        titles = [
            f"{side}: {report.name}" + ("" if report.learns else " (a finished agent)")
            for side, report in zip(_SIDES, (self.first, self.second), strict=True)
        ]
        verdicts = self.verdicts
        rows = [[*row, verdicts[row[0]]] for row in self._table().rows]
        notes = [
            "Intervals are 95%. A lead is named only if it stands when all these tasks are tested "
            "at once."
        ]
        if len(rows) > 1:
            rows.append(["IQM", *(in_words(iqm) if iqm else "" for iqm in self._iqms), ""])
            notes.append(f"IQM is the interquartile mean. {IQM_RULE}")
        notes += dict.fromkeys([*self.first._caveats(), *self.second._caveats()])
        if left_out := ", ".join(self._left_out):
            notes.append(f"Left out, as they do not both have it in one version: {left_out}.")
        table = Table(["task", *_SIDES, "ahead"], rows)
        return render(titles, table, *([note] for note in notes))


def compare(first: Report | reading.PathLike, second: Report | reading.PathLike) -> Comparison:
    """Set two reports side by side, on the tasks that both have had on the same terms.

    Args:
        first: A report, or what `Report.load` takes.
        second: The other.

    Raises:
        InputError: They have no such task, or differ in `quick` or `remove_luck`.
    """
    comparison = Comparison(
        *(given if isinstance(given, Report) else Report.load(given) for given in (first, second))
    )
    if comparison.first.quick != comparison.second.quick:
        raise InputError("only one of them is of the quick form, which has other budgets")
    if len(set(shares := (comparison.first.remove_luck, comparison.second.remove_luck))) > 1:
        raise InputError(
            "they trained on other rewards, with remove_luck {:g} and {:g}, so they are not "
            "ranked; read each report by itself".format(*shares)
        )
    if not comparison._pairs:
        raise InputError("these reports have no task in common, in one version and with one budget")
    return comparison
