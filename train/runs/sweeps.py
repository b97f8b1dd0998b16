"""A sweep: a run for each combination of some settings' values, in one folder."""

import itertools
import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from garbage_env.errors import InputError, show
from garbage_env.inputs import checks, limits, parsers, reading
from garbage_env.output import files, run_folder
from garbage_env.output.run_folder import SWEEP
from garbage_env.train.config import settings as configs
from garbage_env.train.config.run_settings import RunSettings
from garbage_env.train.runs import folders, launch, logger

FORMAT = 1
_LONGEST_NAME = 100
_NOT_IN_NAMES = re.compile(r"[^A-Za-z0-9_.+-]+")


class Combination(NamedTuple):
    name: str  # Of its folder.
    typed: dict[str, str]


def _values(key: str, typed: str) -> dict[str, tuple[str, str]]:
    """A key with each of its values as typed, by the part that this adds to a folder's name."""
    found: dict[Any, str] = {}
    for text in parsers.alternatives(key, typed):
        own, options = configs.parse({key: text})
        if not (parsed := own | options) or parsed.keys() & {"seed", "seeds"}:
            raise InputError(f"{key} cannot be swept; for several seeds, use --seeds")
        ((name, value),) = parsed.items()
        if value in found:
            raise InputError(f"--sweep {key} has {show(found[value])} twice; keep one")
        found[value] = text
    labels = [_label(value) for value in found]
    if len({label.lower() for label in labels}) < len(labels):  # Some disks ignore case.
        labels = [f"{place}-{label}" for place, label in enumerate(labels, 1)]
    return {
        f"{name}-{label}": (key, text) for label, text in zip(labels, found.values(), strict=True)
    }


def _label(value: Any) -> str:
    listed = value if isinstance(value, tuple) else [value]
    text = "+".join(str(item).lower() if isinstance(item, bool) else str(item) for item in listed)
    return _NOT_IN_NAMES.sub("-", text)[-24:].strip("-.") or "none"


def combinations(swept: Mapping[str, str]) -> list[Combination]:
    """All of them, from each key's values as typed."""
    axes = [_values(key, typed) for key, typed in swept.items()]
    checks.integer("the number of combinations", math.prod(map(len, axes)), 1, limits.SWEPT)
    found = []
    for place, chosen in enumerate(itertools.product(*(axis.items() for axis in axes)), 1):
        name = "_".join(part for part, _ in chosen)
        name = name if len(name) <= _LONGEST_NAME else f"combination-{place}"
        found.append(Combination(name, dict(pair for _, pair in chosen)))
    return found


def holds_sweep(folder: Path) -> bool:
    return (folder / SWEEP).exists()


def read(folder: Path) -> dict[str, RunSettings]:
    """The settings of each of its runs, by the name of that run's folder."""
    file = folder / SWEEP
    data = reading.read_json(file)
    try:
        checks.version("sweep", checks.fields("it", data, ["format"])["format"], FORMAT)
        listed = checks.fields("runs", checks.fields("it", data, ["runs"])["runs"], [])
        checks.integer("the number of runs", len(listed), 1, limits.SWEPT)
        for name in listed:
            if _NOT_IN_NAMES.search(name) or not name.strip("."):
                raise InputError(f"{show(name)} is no name for a run's folder")
        return {name: configs.from_mapping(saved) for name, saved in listed.items()}
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def settings_of(
    folder: Path,
    swept: Sequence[Combination],
    load: Callable[[RunSettings | None, Mapping[str, str]], RunSettings],
    resume: bool,
) -> dict[str, RunSettings]:
    """Each run's settings. `load` makes them from its saved ones, if any, and its swept values."""
    saved = read(folder) if run_folder.check(folder, SWEEP, resume) else {}
    typed = dict(swept) or {name: {} for name in saved}
    if saved and saved.keys() != typed.keys():
        raise InputError(
            f"{folder} is another sweep, which differs in {min(saved.keys() ^ typed.keys())}; "
            "resume it with no --sweep, or choose another --out"
        )
    chosen = {}
    for name, values in typed.items():
        try:
            chosen[name] = load(saved.get(name), values)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        if saved:
            folders.check_resumable(folder / name, saved[name], chosen[name])
    return chosen


def train(
    chosen: Mapping[str, RunSettings], folder: Path, resume: bool, ray: str | None, workers: int
) -> None:
    plan = launch.Plan(
        folder, {folder / name: chosen[name] for name in chosen}, resume, ray, workers
    )
    if resume and not holds_sweep(folder):
        logger.tell(f"There is no sweep in {folder} to resume, so this starts one.")
    listed = {name: settings.to_dict() for name, settings in chosen.items()}
    content = json.dumps({"format": FORMAT, "runs": listed}, indent=1)
    checks.integer("the bytes of a sweep's settings", len(content), 0, limits.SETTINGS_BYTES)
    with run_folder.claim(folder, SWEEP, resume):
        files.write(folder / SWEEP, content)
        plan.carry_out()
