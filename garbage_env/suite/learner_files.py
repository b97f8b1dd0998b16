"""The user's files that a learner has read, kept beside its report so that it never mixes two."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from garbage_env.errors import InputError
from garbage_env.inputs import checks, limits, reading
from garbage_env.output import files
from garbage_env.user_code.files import first_changed, hash_of

FILE, FORMAT = "learner.json", 1


def _relative(hashes: Mapping[str, str]) -> dict[str, str]:
    """Paths within the working folder stay right when that is moved."""
    cwd = Path.cwd()
    return {
        str(Path(path).relative_to(cwd)) if Path(path).is_relative_to(cwd) else path: digest
        for path, digest in hashes.items()
    }


@dataclass
class LearnerFiles:
    hashes: dict[str, str] = field(default_factory=dict)
    is_complete: bool = True  # False once the learner has worked in processes that were not seen.

    @classmethod
    def load(cls, folder: Path) -> "LearnerFiles":
        data = reading.read_json(file := folder / FILE, limits.REPORT_BYTES)
        try:
            checks.fields("it", data, ["format", "files", "complete"])
            checks.version("learner", data["format"], FORMAT)
            hashes = dict(checks.fields("files", data["files"], []))
            return cls(hashes, checks.boolean("complete", data["complete"]))
        except InputError as error:
            raise InputError(f"cannot use {file}: {error}") from None

    def save(self, folder: Path) -> None:
        data = {"format": FORMAT, "complete": self.is_complete, "files": self.hashes}
        files.write(folder / FILE, json.dumps(data, indent=1) + "\n")

    def add(self, hashes: Mapping[str, str]) -> str | None:
        """Take in what a run has read. If a file was different before, return it instead."""
        new = _relative(hashes)
        changed = next(
            (path for path in new if self.hashes.get(path, new[path]) != new[path]), None
        )
        if changed is None:
            self.hashes |= new
        return changed

    def refresh(self, paths: Iterable[str]) -> None:
        """For files that a run has changed itself, so that a later edit still shows."""
        self.hashes |= _relative({path: hash_of(path) for path in paths})

    def objection(self, imported: Mapping[str, str]) -> str | None:
        """Why a learner whose import has just read these files may not be the same one."""
        if not self.is_complete:
            return "the learner worked in processes of its own, so what it read is not known"
        new = (path for path in _relative(imported) if path not in self.hashes)
        if changed := first_changed(self.hashes) or next(new, None):
            return f"{changed} has changed since, or is in another place"
        return None
