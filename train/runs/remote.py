"""Trains runs on a Ray cluster that shares no disk with this machine.

A task takes a run's files, trains for a short while and returns them. So the local folder is never
far behind, and a task whose worker dies simply starts again from the files that it was given.
"""

import collections
import contextlib
import shutil
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, as_completed
from pathlib import Path
from typing import Any

from garbage_env.agents import seats, weights
from garbage_env.output import files, run_folder
from garbage_env.parallel.executors import Executor
from garbage_env.train import extra
from garbage_env.train.config.run_settings import RunSettings
from garbage_env.train.runs import checkpoints, event_log, folders, loop, metrics
from garbage_env.train.runs.jobs import Job

_TASK_SECONDS = 20
_CHECKPOINTS_SENT = 3  # The last, and two to fall back on.
_MOST_AT_ONCE = 128  # Each holds a lock, and some systems allow only 256 open files.


def _pack(folder: Path, paths: Iterable[Path]) -> dict[str, bytes]:
    found = (file for file in paths if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in found}


def _unpack(folder: Path, packed: Mapping[str, bytes]) -> None:
    for name, content in packed.items():
        with files.writing(folder / name):
            (folder / name).parent.mkdir(exist_ok=True)
        is_report = name in (metrics.CSV, metrics.CHART)
        with metrics.unless_open_elsewhere() if is_report else contextlib.nullcontext():
            files.write(folder / name, content)


def _train_a_while(
    opponents: Sequence[seats.Player],
    settings: RunSettings,
    start: weights.Stored | None,
    packed: Mapping[str, bytes],
    seconds: float,
) -> tuple[bool, dict[str, bytes]]:
    extra.require_extra()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        _unpack(folder, packed)
        finished = loop.train(settings, folder, opponents, pause_after=seconds, start=start)
        shutil.rmtree(folder / event_log.FOLDER)  # The local log is added to, never replaced.
        return finished, _pack(folder, sorted(folder.rglob("*")))


def _take_in(folder: Path, settings: RunSettings, packed: Mapping[str, bytes]) -> metrics.Row:
    """Bring a folder up to date with what a task sent back. Returns its last measurement."""
    _unpack(folder, packed)
    checkpoints.prune(folder, settings.keep_checkpoints)
    rows = checkpoints.measurements(folder, settings)
    event_log.EventLog(folder).catch_up(rows)
    return rows[-1]


def train(
    executor: Executor, jobs: Sequence[Job], on_progress: Callable[[metrics.Row, str], None]
) -> None:
    """Claim and train these folders, side by side."""
    waiting, running = (
        collections.deque(jobs),
        dict[Future[Any], tuple[Job, contextlib.ExitStack]](),
    )

    def submit(job: Job, claim: contextlib.ExitStack) -> None:
        last = run_folder.checkpoint_files(job.folder)[-_CHECKPOINTS_SENT:]
        packed = _pack(job.folder, [*last, job.folder / run_folder.RESULTS])
        arguments = job.opponents, job.settings, job.start, packed, _TASK_SECONDS
        running[executor.submit(_train_a_while, *arguments)] = job, claim

    with contextlib.ExitStack() as claims:
        while waiting or running:
            while waiting and len(running) < _MOST_AT_ONCE:
                job, claim = waiting.popleft(), claims.enter_context(contextlib.ExitStack())
                claim.enter_context(folders.claim(job.folder, job.settings, resume=True))
                submit(job, claim)
            future = next(as_completed(running))
            job, claim = running.pop(future)
            finished, packed = future.result()
            on_progress(_take_in(job.folder, job.settings, packed), f"{job.name}: ")
            if finished:
                claim.close()
            else:
                submit(job, claim)
