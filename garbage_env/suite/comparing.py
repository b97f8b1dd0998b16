"""Compares two reports, task by task."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from garbage_env.arena.intervals import ALPHA, Estimate
from garbage_env.errors import InputError
from garbage_env.inputs import reading
from garbage_env.output import tables
from garbage_env.suite import charts, overall
from garbage_env.suite.reports import Report, cell
from garbage_env.suite.results import TaskResult, as_data, in_words, over_seeds

_BOTH = ("first", "second")


def _less(one: Estimate, other: Estimate) -> Estimate:
    """Each keeps its own t, which is more cautious than Welch's test."""
    mean = one.mean - other.mean
    below = math.hypot(one.mean - one.low, other.high - other.mean)
    return Estimate(
        mean, mean - below, mean + math.hypot(one.high - one.mean, other.mean - other.low)
    )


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
            name: (one, other)
            for name, one in self.first.tasks.items()
            if (other := self.second.tasks.get(name))
            and (one.version, one.steps) == (other.version, other.steps)
        }

    @property
    def differences(self) -> Mapping[str, Estimate | None]:
        """By task, the first's score less the second's. None where one has no score."""
        return {
            name: _less(one.score, other.score) if one.score and other.score else None
            for name, (one, other) in self._pairs.items()
        }

    def _verdict(self, pair: tuple[TaskResult, TaskResult], tail: float) -> str:
        if any(one.status != "ok" for one in pair):
            return "runs lacking"
        if any(run.steps == 0 for one in pair for run in one.runs):
            return "no steps"
        if any(one._is_learned and one.seeds == 1 for one in pair):
            return "one seed"
        _, low, high = _less(*(over_seeds(one._scores, tail) for one in pair))
        return "first" if low > 0 else "second" if high < 0 else "unclear"

    @property
    def verdicts(self) -> Mapping[str, str]:
        """By task, which is clearly ahead: `"first"`, `"second"` or `"unclear"`.

        It is `"one seed"`, `"runs lacking"` or `"no steps"` where that rules out a verdict. The
        chance that any lead is only luck is at most 5%, for scores that are normal over the seeds.
        """
        tail = ALPHA / 2 / len(pairs := self._pairs)
        return {name: self._verdict(pair, tail) for name, pair in pairs.items()}

    @property
    def _left_out(self) -> list[str]:
        return [
            name for name in {**self.first.tasks, **self.second.tasks} if name not in self._pairs
        ]

    def _middles(self) -> Iterator[Estimate | None]:
        return map(overall.interquartile_mean, zip(*self._pairs.values(), strict=True))

    def to_dict(self) -> dict[str, Any]:
        """As JSON data: what `garbage compare --json` prints."""
        differences, verdicts = self.differences, self.verdicts
        tasks = [
            {"name": name}
            | {side: as_data(one.score) for side, one in zip(_BOTH, pair, strict=True)}
            | {"difference": as_data(differences[name]), "ahead": verdicts[name]}
            for name, pair in self._pairs.items()
        ]
        return {
            "first": self.first.name,
            "second": self.second.name,
            "interquartile_mean": dict(zip(_BOTH, map(as_data, self._middles()), strict=True)),
            "tasks": tasks,
            "left_out": self._left_out,
        }

    def save_chart(self, file: reading.PathLike) -> None:
        """Draw both reports' scores.

        Args:
            file: A .png, .svg or .pdf to write.
        """
        sides = zip(_BOTH, (self.first, self.second), strict=True)
        series = [
            charts.Series(
                f"{report.name} ({side})",
                {name: report.tasks[name] for name in self._pairs},
                side == "first",
            )
            for side, report in sides
        ]
        charts.scores(file, series)

    def __str__(self) -> str:
        verdicts = self.verdicts
        rows = [[name, *map(cell, pair), verdicts[name]] for name, pair in self._pairs.items()]
        if len(rows) > 1:
            rows.append(["IQM", *(in_words(one) if one else "" for one in self._middles()), ""])
        notes = [
            "Intervals are 95%. A lead is named only if it stands when all these tasks are tested "
            "at once." + f" IQM is the interquartile mean. {overall.RULE}" * (len(self._pairs) > 1),
            *dict.fromkeys([*self.first._caveats(), *self.second._caveats()]),
        ]
        if left_out := ", ".join(self._left_out):
            notes.append(f"Left out, as they do not both have it in one version: {left_out}.")
        titles = [
            f"{side}: {one.name}" + " (a finished agent)" * (not one.learns)
            for side, one in zip(_BOTH, (self.first, self.second), strict=True)
        ]
        return "\n".join(
            [
                *tables.paragraphs(titles),
                "",
                tables.table(["task", *_BOTH, "ahead"], rows),
                *(line for note in notes for line in ("", *tables.paragraphs([note]))),
            ]
        )


def compare(first: Report | reading.PathLike, second: Report | reading.PathLike) -> Comparison:
    """Set two reports side by side, on the tasks that both have had on the same terms.

    Args:
        first: A report, or what `Report.load` takes.
        second: The other.

    Raises:
        InputError: They have no such task.
    """
    one, other = (it if isinstance(it, Report) else Report.load(it) for it in (first, second))
    if one.quick != other.quick:
        raise InputError("only one of them is of the quick form, which has other budgets")
    if not (comparison := Comparison(one, other))._pairs:
        raise InputError("these reports have no task in common, in one version and with one budget")
    return comparison
