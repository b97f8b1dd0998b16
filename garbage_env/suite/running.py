"""Runs a learner on each task and seed, and keeps the report in a folder as it grows."""

from __future__ import annotations

import contextlib
import dataclasses
import math
import sys
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import garbage_env
from garbage_env import notices
from garbage_env.agents import AgentLike
from garbage_env.errors import InputError, show
from garbage_env.inputs import checks, limits, parsers, reading
from garbage_env.output import files, run_folder
from garbage_env.parallel import cluster
from garbage_env.stats import without_interval
from garbage_env.suite import attempts, learners
from garbage_env.suite.catalogue import TASKS
from garbage_env.suite.learners import Contestant, Learner
from garbage_env.suite.places import Order, Plan
from garbage_env.suite.reports import REPORT, Report
from garbage_env.suite.results import Run, TaskResult, in_words, seed_of

_LOGS = "logs"


def _task_names(tasks: Any) -> list[str]:
    listed = checks.sequence("tasks", [tasks] if isinstance(tasks, str) else tasks, 100)
    checks.integer("the number of tasks", len(listed), 1)
    names = [checks.choice("task", parsers.name(one), list(TASKS)) for one in listed]
    return list(reading.without_repeats((name, None) for name in names))


def _check_goes_on(saved: Report, fresh: Report, folder: Path) -> None:
    changes = {
        f"it is of {show(saved.name)}, spelled just so": (saved.name, saved.learns)
        != (fresh.name, fresh.learns),
        f"{show(saved.name)} has changed since": saved.digest != fresh.digest,
        f"it was started {'with' if saved.quick else 'without'} --quick": saved.quick
        != fresh.quick,
        f"garbage-env {saved.release} made it": saved.release != fresh.release,
    } | {
        f"it has version {one.version} of {one.name}": (
            one.name not in TASKS or TASKS[one.name].version != one.version
        )
        for one in saved.tasks.values()
    }
    if reason := next((text for text, holds in changes.items() if holds), None):
        raise InputError(f"the run in {folder} cannot go on: {reason}; choose another --out")


def _planned(fresh: Report, saved: Report | None, names: Sequence[str], seeds: int) -> Report:
    """With a place for each run that is asked for. Nothing that is saved is dropped."""
    kept = saved.tasks if saved else {}
    results = {}
    for task in (one for one in TASKS.values() if one.name in (*names, *kept)):
        steps = attempts.budget_of(task.name, fresh.quick)
        result = kept.get(task.name) or TaskResult(task.name, task.version, steps, seeds, ())
        if not fresh.learns:  # Its code may load other weights now, and scoring is quick.
            result = dataclasses.replace(result, runs=())
        wanted = max(result.seeds, seeds * (task.name in names))
        results[task.name] = dataclasses.replace(result, seeds=wanted)
    return dataclasses.replace(fresh, tasks=results)


def _with_run(report: Report, name: str, run: Run) -> Report:
    by_number = {one._number: one for one in (*report.tasks[name].runs, run)}
    runs = tuple(by_number[number] for number in sorted(by_number))
    result = dataclasses.replace(report.tasks[name], runs=runs)
    return dataclasses.replace(report, tasks={**report.tasks, name: result})


def _orders(report: Report, names: Sequence[str]) -> list[Order]:
    """The runs that are missing or have failed. Each task's first seed comes first."""
    orders = [
        Order(name, seed_of(number))
        for name, result in report.tasks.items()
        if name in names
        for number in set(range(result.seeds)) - {run._number for run in result.runs if run.score}
    ]
    return sorted(orders, key=lambda order: order.seed)


@contextlib.contextmanager
def _claimed(
    out: reading.PathLike | None, fresh: Report, resume: bool
) -> Iterator[tuple[Path, Report | None]]:
    """The run's folder, and the report that is saved there."""
    if out is None:
        with tempfile.TemporaryDirectory() as scratch:
            yield Path(scratch), None
        return
    with run_folder.claim(folder := reading.path(out), REPORT, resume) as resumes:
        saved = Report.load(folder) if resumes else None
        if saved:
            _check_goes_on(saved, fresh, folder)
        yield folder, saved


def _contestant(learner: Any, agent: Any, seeds: int | None, travels: bool) -> Contestant:
    if (learner is None) == (agent is None):
        raise InputError("give either a learner to train, or an agent to score")
    if agent is None:
        return learners.learner(learner, travels)
    if seeds not in (None, 1):
        raise InputError("seeds are for a learner; a finished agent is scored once")
    return learners.agent(agent, travels)


def _announce(order: Order, run: Run, number: int, total: int) -> None:
    from tqdm import tqdm

    outcome = in_words(without_interval(run.score)) if run.score else "failed"
    tqdm.write(f"[{number}/{total}] {order.task}, seed {order.seed}: {outcome}", sys.stderr)


def run(
    learner: Learner | reading.PathLike | None = None,
    tasks: Sequence[str] | None = None,
    *,
    agent: AgentLike | None = None,
    seeds: int | None = None,
    out: reading.PathLike | None = None,
    resume: bool = False,
    quick: bool = False,
    timeout: float | None = None,
    workers: int = 1,
    ray: str | None = None,
    progress: bool = False,
) -> Report:
    """Train a learner on each task and seed, and score what it returns.

    Each run has a process of its own. One that fails in any way gets a row that says so.

    Args:
        learner: A function `(task, seed) -> agent`, its `file.py:name` or `module:name`, or a
            config of `garbage train`.
        tasks: Their names. None is all of them, or with `resume` those of the saved run.
        agent: In place of a learner, a finished agent or its spec.
        seeds: Runs of each task, with seeds 1,000,001 apart. None is 1, or as in the saved run.
        out: A new folder for the report, its charts and what the runs print. None keeps nothing.
        resume: Go on in `out`, with the runs that are missing or have failed.
        quick: Use the smallest budget for all tasks, and rough scores, to see that all works.
        timeout: Seconds for one run. None is no limit.
        workers: How many runs go at once.
        ray: The address of a Ray cluster to run on.
        progress: Print a line on stderr as each run ends.
    """
    names = None if tasks is None else _task_names(tasks)
    seeds = None if seeds is None else checks.integer("seeds", seeds, 1, limits.SEEDS)
    seconds = math.inf if timeout is None else checks.real("timeout", timeout, 0.001, 1e9)
    if checks.integer("workers", workers, 1, limits.WORKERS) > 1 and ray is not None:
        raise InputError("workers is for this machine's cores; with Ray, leave it out")
    if checks.boolean("resume", resume) and out is None:
        raise InputError("--resume needs the run's folder; add --out DIR")
    quick, progress = checks.boolean("quick", quick), checks.boolean("progress", progress)
    who = _contestant(learner, agent, seeds, travels=ray is not None)
    fresh = Report(who.name, who.learns, quick, garbage_env.__version__, who.digest, {})
    plan, joined = Plan(who, quick, seconds), None if ray is None else cluster.join(ray)

    with _claimed(out, fresh, resume) as (folder, saved):
        if resume and not saved:
            warnings.warn(f"{folder} has no run to resume, so a new one starts", stacklevel=2)
        names = names or list(saved.tasks if saved else TASKS)
        for one in saved.tasks.values() if saved else ():
            if one.name in names and one.seeds > (seeds or one.seeds):
                raise InputError(f"{one.name} has {one.seeds} seeds in {folder}; none is dropped")
        seeds = seeds or max((one.seeds for one in (saved or fresh).tasks.values()), default=1)
        report = _planned(fresh, saved, names, seeds)
        report.save(folder / REPORT)
        orders, logs = (
            _orders(report, names if who.learns else list(report.tasks)),
            folder.absolute() / _LOGS,
        )
        with files.writing(logs):
            logs.mkdir(exist_ok=True)
        finished = (
            plan.on_ray(orders, logs, joined)
            if joined
            else plan.here(orders, logs, workers, crowded=workers > 1)
        )
        clock = notices.waiting("running the suite") if progress else contextlib.nullcontext()
        with contextlib.closing(finished), clock:
            for number, (order, done) in enumerate(finished, 1):
                report = _with_run(report, order.task, done)
                report.save(folder / REPORT)
                if progress:
                    _announce(order, done, number, len(orders))
        if out is not None:
            report._save_charts(folder)
    return report
