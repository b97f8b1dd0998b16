"""Trains each seed of some runs: here, on this machine's cores, or on Ray."""

import contextlib
import functools
from collections.abc import Mapping, Sequence
from concurrent.futures import as_completed
from pathlib import Path
from typing import Any

from garbage_env.agents import seats, specs, weights
from garbage_env.errors import GarbageError, WorkerError
from garbage_env.inputs import reading
from garbage_env.output import files, run_folder
from garbage_env.parallel import executors, worker
from garbage_env.train.config.run_settings import RunSettings
from garbage_env.train.runs import folders, logger, loop, remote, reports, warm_start
from garbage_env.train.runs.jobs import Job


class Plan:
    """Runs by their folders, all within `top`. Making one checks them all, and writes nothing."""

    def __init__(
        self,
        top: Path,
        runs: Mapping[Path, RunSettings],
        resume: bool,
        ray: str | None = None,
        workers: int = 1,
    ) -> None:
        self._top, self._runs, self._resume, self._ray = top, runs, resume, ray
        workers = min(workers, sum(settings.seeds for settings in runs.values()))
        is_parallel = ray is not None or (workers > 1 and worker.CAN_START)
        self._executor = executors.make(workers, ray) if is_parallel else None
        self._start_files: dict[Path, bytes] = {}
        self._notes: dict[str, None] = {}  # Lines to print, each once.
        self._jobs = [job for folder in runs for job in self._jobs_of(folder)]

    def _jobs_of(self, folder: Path) -> list[Job]:
        settings, top = self._runs[folder], self._top
        opponents = tuple(
            seats.player(specs.as_builtin(spec), settings.rules) for spec in settings.opponents
        )
        by_seed = folders.by_seed(folder, settings)
        saved = folders.check(folder, settings, self._resume)
        if settings.seeds > 1:
            for run, its_settings in by_seed.items():
                folders.check(run, its_settings, self._resume)
        if saved and saved.steps != settings.steps:
            self._notes[f"Now {settings.steps:,} steps in all, and not {saved.steps:,}."] = None
        if self._executor:
            opponents = self._executor.share(opponents, "an opponent")
        needs_start = settings.start_from and not all(map(run_folder.checkpoint_files, by_seed))
        start = self._start(folder) if needs_start else None
        return [
            Job(
                "/".join(run.relative_to(top).parts) or top.name,
                run,
                its_settings,
                opponents,
                start,
            )
            for run, its_settings in by_seed.items()
        ]

    def _start(self, folder: Path) -> weights.Stored:
        """The folder keeps a copy, so that later seeds start alike though the agent has changed."""
        settings, file = self._runs[folder], folder / run_folder.START
        if not file.exists():
            file = warm_start.file_of(settings.start_from, settings.rules)
        stored = weights.read(file)
        warm_start.check(stored, settings)
        self._start_files[folder] = file.read_bytes()
        critic = "its own" if warm_start.brings_critic(stored, settings) else "a new"
        line = f"Starting {settings.algorithm} from {settings.start_from}, with {critic} critic."
        self._notes[line] = None
        return stored

    def carry_out(self) -> None:
        for line in self._notes:
            logger.tell(line)
        with contextlib.ExitStack() as held:
            for folder, settings in self._runs.items():
                with contextlib.ExitStack() as claim:
                    claim.enter_context(folders.claim(folder, settings, self._resume))
                    if folder in self._start_files:
                        files.write(folder / run_folder.START, self._start_files[folder])
                    if folder == self._top and settings.seeds > 1:  # No job will claim it.
                        held.push(claim.pop_all())
            self._train(self._jobs)
            for folder, settings in self._runs.items():
                if settings.seeds > 1:
                    reports.summarise(folders.by_seed(folder, settings), folder)

    def _train(self, jobs: Sequence[Job]) -> None:
        if self._executor is None:
            for job in jobs:
                _train_here(job.opponents, job)
            return
        with self._executor as executor:
            if self._ray is not None:
                return remote.train(executor, jobs, logger.print_row)
            names = {
                executor.submit(_train_here, job.opponents, job, f"{job.name}: "): job.name
                for job in jobs
            }
            for future in as_completed(names):
                try:
                    future.result()
                except WorkerError as error:
                    raise GarbageError(
                        f"a worker process died, in {names[future]}: {error}"
                    ) from None


def _train_here(opponents: Sequence[seats.Player], job: Job, prefix: str = "") -> None:
    # A lock is an open file, so each seed's folder is claimed only while it trains.
    with folders.claim(job.folder, job.settings, resume=True):
        logger.tell(f"Training seed {job.settings.seed} into {job.folder}")
        print_row = functools.partial(logger.print_row, prefix=prefix)
        loop.train(job.settings, job.folder, opponents, print_row, start=job.start)


def train(
    settings: RunSettings, folder: Path, resume: bool, ray: str | None = None, workers: int = 1
) -> dict[str, Any]:
    """Train every seed. Returns what the folder's results file holds."""
    plan = Plan(folder, {folder: settings}, resume, ray, workers)
    if resume and not folders.holds_run(folder):
        logger.tell(f"There is no run in {folder} to resume, so this starts one.")
    plan.carry_out()
    return reading.read_json(folder / run_folder.RESULTS)
