"""Claims, locks and resumes the folder of a run. docs/formats.md lists the files.

A folder's manifest is the file that says what is being run there. Its name gives the kind of run.
"""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from garbage_env.errors import InputError
from garbage_env.output import files

# The manifests: of training, of a sweep, of an ArenaCallback and of the suite.
SETTINGS, SWEEP, CALLBACK, REPORT = "settings.toml", "sweep.json", "callback.json", "report.json"
RESULTS, CSV, CHART = "results.json", "progress.csv", "progress.png"
CHECKPOINTS, WEIGHTS, START = "checkpoints", "policy.safetensors", "start.safetensors"
LOCK = ".lock"
_TRAINING_FILES = (SWEEP, CALLBACK, SETTINGS, RESULTS, CHECKPOINTS, WEIGHTS, CSV, CHART, START)


def checkpoint_files(folder: Path) -> list[Path]:
    """A run's checkpoints, oldest first."""
    return sorted((folder / CHECKPOINTS).glob("step-*.safetensors"))


def refusal(manifest: str, reason: str) -> InputError:
    """The error for a folder that this kind of run cannot use."""
    return InputError(f"{reason}; choose another {'folder' if manifest == CALLBACK else '--out'}")


def _check_files(folder: Path, manifest: str, resume: bool) -> bool:
    with files.writing(folder):
        names = {file.name for file in folder.iterdir()} - {LOCK} if folder.exists() else set()
    if manifest in names:
        if not resume:
            kind = "sweep" if manifest == SWEEP else "run"
            raise InputError(
                f"{folder} holds a {kind}; add --resume to go on, or choose another --out"
            )
        return True
    if manifest == REPORT and names:
        raise refusal(manifest, f"{folder} holds other files, and no {manifest}")
    for name in _TRAINING_FILES:
        if name in names:
            raise refusal(manifest, f"{folder} holds {name} but no {manifest}")
    return False


@contextlib.contextmanager
def _locked(folder: Path, manifest: str) -> Iterator[None]:
    """The system drops the lock if the process dies."""
    import filelock

    lock = filelock.FileLock(folder / LOCK, timeout=0)
    with files.writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise refusal(manifest, f"another run is using {folder}") from None
    try:
        yield
    finally:
        lock.release()


def check(folder: Path, manifest: str, resume: bool) -> bool:
    """Refuse what `claim` would refuse, and write nothing. True if there is a run to resume."""
    with _locked(folder, manifest) if (folder / LOCK).exists() else contextlib.nullcontext():
        return _check_files(folder, manifest, resume)


@contextlib.contextmanager
def claim(folder: Path, manifest: str, resume: bool) -> Iterator[bool]:
    """Make the folder and keep other runs out of it. Yields True if there is a run to resume."""
    _check_files(folder, manifest, resume)  # A refusal leaves no lock file behind.
    with _locked(folder, manifest):
        yield _check_files(folder, manifest, resume)
