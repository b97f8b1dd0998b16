"""Runs a learner on each task and seed, and keeps the report in a folder as it grows."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import math
import sys
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import as_completed
from pathlib import Path
from typing import Any

import garbage_env
from garbage_env import notices
from garbage_env.agents import AgentLike
from garbage_env.errors import InputError, show
from garbage_env.inputs import checks, limits, parsers, reading
from garbage_env.output import files, run_folder
from garbage_env.parallel import cluster, executors
from garbage_env.parallel.worker import Outcome
from garbage_env.stats import without_interval
from garbage_env.suite import keywords, learner_files, learners, trial
from garbage_env.suite.catalogue import TASKS
from garbage_env.suite.learner_files import LearnerFiles
from garbage_env.suite.learners import Candidate, Learner
from garbage_env.suite.reports import REPORT, Report
from garbage_env.suite.results import UNSUPPORTED, Run, TaskResult, in_words, seed_of
from garbage_env.suite.trial import Trial

_LOGS = "logs"
_LONGEST_TEXT = 600


def _task_names(tasks: Any) -> list[str]:
    listed = checks.sequence("tasks", [tasks] if isinstance(tasks, str) else tasks, 100)
    checks.integer("the number of tasks", len(listed), 1)
    names = [checks.choice("task", parsers.name(name), list(TASKS)) for name in listed]
    return list(reading.without_repeats((name, None) for name in names))


def _objection(saved: Report, fresh: Report) -> str | None:
    """Why a saved report cannot take this candidate's runs."""
    if (saved.name, saved.learns) != (fresh.name, fresh.learns):
        return f"it is of {show(saved.name)}, spelled just so"
    if saved.settings != fresh.settings:
        return f"it was started with {saved._settings_in_words or 'no --set'}"
    if saved.digest != fresh.digest:
        return f"{show(saved.name)} has changed since, or cannot be shown to be the same"
    if saved.quick != fresh.quick:
        return f"it was started {'with' if saved.quick else 'without'} --quick"
    if saved.remove_luck != fresh.remove_luck:
        return f"it was started with --remove-luck {saved.remove_luck:g}"
    if saved.release != fresh.release:
        return f"garbage-env {saved.release} made it"
    for result in saved.tasks.values():
        if result.name not in TASKS or TASKS[result.name].version != result.version:
            return f"it has version {result.version} of {result.name}"
    return None


def _resumed_files(
    folder: Path, saved: Report, fresh: Report, candidate: Candidate
) -> LearnerFiles:
    """What the saved runs have read. Refuses a resume that could mix two learners."""
    objection, known = _objection(saved, fresh), LearnerFiles()
    keeps_runs = candidate.learns and any(result.score for result in saved.tasks.values())
    if keeps_runs and not (folder / learner_files.FILE).exists():
        objection = (
            f"it has no {learner_files.FILE}, as when an earlier release began it, so what its "
            "learner read is not known"
        )
    elif keeps_runs and not objection:
        known = LearnerFiles.load(folder)
        objection = known.objection(candidate.imported)
    if objection:
        raise InputError(f"the run in {folder} cannot go on: {objection}; choose another --out")
    return known


def _planned(
    fresh: Report, saved: Report | None, names: Sequence[str], seeds: int | None
) -> Report:
    """With a place for each run that is asked for. Nothing that is saved is dropped."""
    results = dict(saved.tasks) if saved else {}
    count = seeds or max((result.seeds for result in results.values()), default=1)
    for name in names:
        steps = trial.budget_of(name, fresh.quick)
        result = results.get(name) or TaskResult(name, TASKS[name].version, steps, count, ())
        if result.seeds > count:
            raise InputError(f"{name} has {result.seeds} seeds in the saved run; none is dropped")
        results[name] = dataclasses.replace(result, seeds=count)
    if not fresh.learns:  # Its code may load other weights now, and scoring is quick.
        results = {name: dataclasses.replace(result, runs=()) for name, result in results.items()}
    return dataclasses.replace(
        fresh, tasks={name: results[name] for name in TASKS if name in results}
    )


def _with_run(report: Report, name: str, run: Run) -> Report:
    by_number = {other._number: other for other in (*report.tasks[name].runs, run)}
    runs = tuple(by_number[number] for number in sorted(by_number))
    result = dataclasses.replace(report.tasks[name], runs=runs)
    return dataclasses.replace(report, tasks={**report.tasks, name: result})


def _trials(report: Report, names: Sequence[str]) -> list[Trial]:
    """The runs that are missing or have failed. Each task's first seed comes first."""
    trials = [
        Trial(name, seed_of(number))
        for name, result in report.tasks.items()
        if name in names or not report.learns
        for number in set(range(result.seeds)) - {run._number for run in result.runs if run.score}
    ]
    return sorted(trials, key=lambda trial: trial.seed)


def _as_run(outcome: Outcome, seed: int, known: LearnerFiles) -> Run:
    """Adds what the run has read to `known`. It fails if another run has read something else."""
    failed = trial.Finished(Run(seed, None, str(outcome.error)))
    run, inputs, rewritten, is_complete = outcome.value or failed
    known.refresh(rewritten)
    if run.score and (changed := known.add(inputs)):
        error = trial.changed_meanwhile(changed)
        run = dataclasses.replace(run, score=None, error=error, curve=(), mistakes=())
    if run.score and not is_complete:
        known.is_complete = False
    return dataclasses.replace(
        run,
        error=run.error and run.error[:_LONGEST_TEXT],
        warnings=tuple(text[:_LONGEST_TEXT] for text in outcome.warnings),
    )


def _keep_log(log: Path, printed: bytes | None) -> None:
    """`printed` is from another machine. A run on this one has written its own."""
    if printed is not None:
        files.write(log, printed)
    with contextlib.suppress(OSError):
        if not log.stat().st_size:
            log.unlink()


@contextlib.contextmanager
def _claimed(out: reading.PathLike | None, resume: bool) -> Iterator[tuple[Path, Report | None]]:
    """The run's folder, and the report that is saved there."""
    if out is None:
        with tempfile.TemporaryDirectory() as scratch:
            yield Path(scratch), None
        return
    with run_folder.claim(folder := reading.path(out), REPORT, resume) as resumes:
        if resume and not resumes:
            warnings.warn(f"{folder} has no run to resume, so a new one starts", stacklevel=4)
        yield folder, Report.load(folder) if resumes else None


def _candidate(
    learner: Any, agent: Any, seeds: int | None, settings: Any, for_ray: bool
) -> Candidate:
    if (learner is None) == (agent is None):
        raise InputError("give either a learner to train, or an agent to score")
    if agent is None:
        return learners.learner(learner, {} if settings is None else settings, for_ray)
    if settings:
        raise InputError("--set is for a learner; a finished agent has no settings")
    if seeds not in (None, 1):
        raise InputError("seeds are for a learner; a finished agent is scored once")
    return learners.agent(agent, for_ray)


def _announce(task: str, run: Run, number: int, total: int) -> None:
    from tqdm import tqdm

    trouble = UNSUPPORTED if run.unsupported else "failed"
    outcome = in_words(without_interval(run.score)) if run.score else trouble
    tqdm.write(f"[{number}/{total}] {task}, seed {run.seed}: {outcome}", sys.stderr)


def run(
    learner: Learner | reading.PathLike | None = None,
    tasks: Sequence[str] | None = None,
    *,
    agent: AgentLike | None = None,
    seeds: int | None = None,
    settings: Mapping[str, Any] | None = None,
    out: reading.PathLike | None = None,
    resume: bool = False,
    quick: bool = False,
    remove_luck: float = 0.0,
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
        settings: What `--set` gives: keywords for a function, or settings that override a
            config's. Text is read as on the command line.
        out: A new folder for the report, its charts and what the runs print. None keeps nothing.
        resume: Go on in `out`, with the runs that are missing or have failed.
        quick: Use a small budget for all tasks, and rough scores, to see that all works.
        remove_luck: That keyword of the envs that it trains on. The scoring stays the same.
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
    if (remove_luck := checks.real("remove_luck", remove_luck, 0, 1)) and agent is not None:
        raise InputError("remove_luck is for a learner's training; a finished agent has none")
    candidate = _candidate(learner, agent, seeds, settings, for_ray=ray is not None)
    header = candidate.spec.name, candidate.learns, quick, garbage_env.__version__, candidate.digest
    fresh = Report(*header, {}, remove_luck, keywords.as_json(candidate.settings))
    if ray is not None:
        cluster.join(ray)  # A refusal is to leave no folder.

    with _claimed(out, resume) as (folder, saved):
        known = _resumed_files(folder, saved, fresh, candidate) if saved else LearnerFiles()
        known.add(candidate.imported)
        names = names or list(saved.tasks if saved else TASKS)
        report = _planned(fresh, saved, names, seeds)
        report.save(folder / REPORT)
        with files.writing(logs := folder.absolute() / _LOGS):
            logs.mkdir(exist_ok=True)
        trials = _trials(report, names)
        warm_up = functools.partial(
            trial.warm_up, list(dict(trials)), remove_luck, candidate.is_config
        )
        start = functools.partial(
            trial.run, candidate, quick=quick, remove_luck=remove_luck, logs=None if ray else logs
        )
        clock = notices.waiting("running the suite") if progress else contextlib.nullcontext()
        with executors.make(workers, ray, warm_up) as executor, clock:
            submit = functools.partial(executor.submit_isolated, start, seconds=seconds)
            futures = {submit(pending): pending for pending in trials}
            for number, future in enumerate(as_completed(futures), 1):
                done, outcome = futures[future], future.result()
                _keep_log(logs / done.log_name, outcome.printed if ray else None)
                report = _with_run(report, done.task, result := _as_run(outcome, done.seed, known))
                known.save(folder)
                report.save(folder / REPORT)
                if progress:
                    _announce(done.task, result, number, len(trials))
        if out is not None:
            report._save_charts(folder)
    return report
