"""The report of a learner or an agent: as text, as JSON and as charts."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

from garbage_env import notices
from garbage_env.agents import specs
from garbage_env.arena.intervals import Estimate
from garbage_env.errors import InputError
from garbage_env.inputs import checks, limits, reading
from garbage_env.output import files, tables
from garbage_env.output.run_folder import REPORT
from garbage_env.suite import charts, overall
from garbage_env.suite.catalogue import REFERENCES, TASKS
from garbage_env.suite.results import TaskResult, as_data, in_words, text

FORMAT, KIND = 2, "suite"
SHIPPED = Path(str(resources.files("garbage_env.suite") / "references"))
_HEADER = {
    "name": text,
    "learns": checks.boolean,
    "quick": checks.boolean,
    "release": text,
    "digest": text,
}


def file_of(source: reading.PathLike) -> Path:
    if name := specs.builtin_name(source, REFERENCES, [REPORT]):
        return SHIPPED / f"{name}.json"
    path = reading.path(source)
    return path / REPORT if path.is_dir() else path


def references() -> list[Report]:
    return [Report.load(SHIPPED / f"{name}.json") for name in REFERENCES]


@dataclass(frozen=True)
class Report:
    """What `run` returns. Print it for the table.

    Attributes:
        name: The learner's or the agent's.
        learns: False for a finished agent, whose training no task has counted.
        quick: Whether it is of the quick form.
        release: The version of garbage-env that made it.
        digest: Of the learner's settings or source.
        tasks: A `TaskResult` for each task's name.
    """

    name: str
    learns: bool
    quick: bool
    release: str
    digest: str
    tasks: Mapping[str, TaskResult]

    @classmethod
    def load(cls, source: reading.PathLike) -> Report:
        """A report that was saved.

        Args:
            source: A run's folder, a JSON file, or a name in `REFERENCES`.
        """
        data = reading.read_json(file := file_of(source), limits.REPORT_BYTES)
        try:
            if not isinstance(data, dict) or data.get("kind") != KIND:
                raise InputError("it is no report of the suite")
            checks.fields("it", data, ["format", *_HEADER, "tasks"])
            checks.version("report", data["format"], FORMAT)
            listed = checks.sequence("tasks", data["tasks"], 100)
            checks.integer("the number of tasks", len(listed), 1)
            results = map(TaskResult._from_dict, listed)
            header: Any = {key: check(key, data[key]) for key, check in _HEADER.items()}
            return cls(**header, tasks=reading.without_repeats((one.name, one) for one in results))
        except InputError as error:
            raise InputError(f"cannot use {file}: {error}") from None

    @property
    def interquartile_mean(self) -> Estimate | None:
        """The mean of the middle half of all runs, among which a failed one ranks last.

        It is None while a run is missing, if over a quarter have failed, or if the tasks have
        different numbers of seeds.
        """
        return overall.interquartile_mean(self.tasks.values())

    def to_dict(self) -> dict[str, Any]:
        """As JSON data: what `--json` prints and `save` writes."""
        return {
            "kind": KIND,
            "format": FORMAT,
            **{key: getattr(self, key) for key in _HEADER},
            "interquartile_mean": as_data(self.interquartile_mean),
            "tasks": [one._to_dict() for one in self.tasks.values()],
        }

    def save(self, file: reading.PathLike) -> None:
        """Write it as JSON, for `load`.

        Args:
            file: The path to write.
        """
        files.write(file, json.dumps(self.to_dict(), indent=1) + "\n")

    def _beside_references(self) -> list[charts.Series]:
        """Each of those with just the tasks that it has had on the same terms."""
        found = [charts.Series(self.name + " (quick form)" * self.quick, self.tasks, True)]
        for other in () if self.quick else references():
            alike = {
                name: theirs
                for name, theirs in other.tasks.items()
                if name in self.tasks and theirs.version == self.tasks[name].version
            }
            if alike:
                found.append(charts.Series(f"{other.name} (reference)", alike, False))
        return found

    def save_chart(self, file: reading.PathLike) -> None:
        """Draw the scores, beside the reference results.

        Args:
            file: A .png, .svg or .pdf to write.
        """
        charts.scores(file, self._beside_references())

    def save_curves(self, file: reading.PathLike) -> None:
        """Draw the learning curves, beside those of the references.

        Args:
            file: A .png, .svg or .pdf to write.

        Raises:
            InputError: The learner has offered no agents.
        """
        if not self._has_curves:
            raise InputError(f"{self.name} has no curves, as it never called task.offer(agent)")
        charts.curves(file, self._beside_references())

    @property
    def _has_curves(self) -> bool:
        return any(run.curve for one in self.tasks.values() for run in one.runs)

    @notices.waiting("drawing the charts")
    def _save_charts(self, folder: Path) -> None:
        for suffix in ("png", "pdf"):
            self.save_chart(folder / f"scores.{suffix}")
            if self._has_curves:
                self.save_curves(folder / f"curves.{suffix}")

    def _caveats(self) -> Iterator[str]:
        if self.quick:
            yield "This is the quick form: small budgets and rough scores, to see that all works."
        if not self.learns:
            yield f"{self.name} is a finished agent: no task has counted its steps of training."
            for task in (TASKS[name] for name in self.tasks if name in TASKS):
                if task.covers_others and self.name in (task.floor, task.ceiling):
                    yield f"{self.name} marks an end of {task.name}, and sees what that task hides."
        elif any(len(one._scores) == 1 for one in self.tasks.values()):
            yield "One seed gives no interval, as another may end far from it; use --seeds 5."

    def _troubles(self) -> Iterator[str]:
        """Each error and warning once, with where it came from."""
        where: dict[str, dict[str, None]] = {}
        for one in self.tasks.values():
            for run in one.runs:
                place = one.name + f" (seed {run.seed})" * (one.status == "partly failed")
                if run.error is not None:
                    where.setdefault(f"failed: {run.error}", {})[place] = None
                for warning in run.warnings:
                    by_all = all(warning in other.warnings for other in one.runs)
                    place = one.name + f" (seed {run.seed})" * (not by_all)
                    where.setdefault(f"warned: {warning}", {})[place] = None
        return (f"{', '.join(places)} {said}" for said, places in where.items())

    def __str__(self) -> str:
        rows = [
            [one.name, cell(one), str(one.seeds), *_anchors(one)] for one in self.tasks.values()
        ]
        lines = [
            *tables.paragraphs([f"{self.name}: 0 is a task's floor, and 1 its ceiling."]),
            "",
            tables.table(["task", "score (95%)", "seeds", "floor", "ceiling"], rows),
        ]
        notes = [*self._caveats(), *self._troubles()]
        if len(self.tasks) > 1:
            middle = in_words(mean) if (mean := self.interquartile_mean) else "none"
            notes.insert(0, f"Interquartile mean: {middle}. {overall.RULE}")
        for note in notes:
            lines += ["", *tables.paragraphs([note])]
        return "\n".join(lines)


def cell(result: TaskResult) -> str:
    if result.score is None:
        return result.status
    share = f", {len(result._scores)} of {result.seeds} seeds" * (result.status != "ok")
    return in_words(result.score) + share


def _anchors(result: TaskResult) -> list[str]:
    task = TASKS.get(result.name)
    if task is None or task.version != result.version:
        return [f"of version {result.version}", ""]
    return [task.floor, task.ceiling + " (exact)" * (task.ceiling == "optimal")]
