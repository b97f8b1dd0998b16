"""Records as Minari datasets. It needs the `minari` extra."""

from __future__ import annotations

import contextlib
import dataclasses
import importlib.util
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from garbage_env import notices
from garbage_env.errors import InputError, printable, show
from garbage_env.inputs import reading
from garbage_env.output import files
from garbage_env.records import dataset_writer
from garbage_env.records.arrays import Replayed, replayed
from garbage_env.records.matches import Match

_ID = re.compile(r"(?:\w[-\w]+/)*\w[-\w]*-v[0-9]+", re.ASCII)
_STEP_LIMIT = 1_000_000  # d3rlpy needs one. It is far above a match's length, so as to cut none.


def _episodes(played: Replayed) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Each seat's episode, with its metadata."""
    from minari.data_collector import EpisodeBuffer

    rows = played.rows
    for seat in np.unique(rows.seats).tolist():
        own = rows.seats == seat
        episode = EpisodeBuffer(
            observations=np.concatenate(
                [rows.observations[own], played.ending.observe(seat)[None]]
            ),
            actions=rows.actions[own],
            rewards=rows.rewards[own],
            terminations=rows.dones[own],
            truncations=np.zeros(own.sum(), bool),
            infos={
                "action_mask": np.pad(rows.masks[own], ((0, 1), (0, 0))),
                "probability": np.append(rows.probabilities[own], np.nan),
            },
        )
        name = printable(played.match.agents[seat])
        yield episode, {"match": int(rows.matches[0]), "seat": seat, "agent": name}


def _write(scratch: Path, dataset_id: str, matches: Iterable[Replayed], **keywords: Any) -> None:
    rule_sets = set()

    def episodes() -> Iterator[tuple[Any, dict[str, Any]]]:
        for played in matches:
            rule_sets.add(played.match.rules)
            yield from _episodes(played)

    with dataset_writer.written(scratch, episodes()) as data:
        _describe(data, dataset_id, rule_sets, keywords)
        _publish(data.parent, scratch.parent, dataset_id)


def _describe(data: Path, dataset_id: str, rule_sets: set[Any], keywords: dict[str, Any]) -> None:
    import gymnasium
    import minari
    from minari.dataset.minari_storage import MinariStorage

    storage = MinariStorage.read(data)
    if not storage.total_episodes:
        raise InputError("these matches hold no choice, so skip_forced leaves nothing to export")
    metadata = {"dataset_id": dataset_id, "minari_version": minari.__version__}
    if len(rule_sets) == 1:
        keywords["rules"] = rule_sets.pop().to_dict()
        spec = dataclasses.replace(
            gymnasium.spec("Garbage-v0"), kwargs=keywords, max_episode_steps=_STEP_LIMIT
        )
        metadata["env_spec"] = spec.to_json()
    storage.update_metadata(metadata)


def _publish(finished: Path, root: Path, dataset_id: str) -> None:
    """Move it into place. Minari's `create_namespace` would leave an empty file on a full disk."""
    from minari.namespace import NAMESPACE_METADATA_FILENAME

    with contextlib.ExitStack() as undo:
        for group in reversed(Path(dataset_id).parents[:-1]):
            with contextlib.suppress(FileExistsError):
                (root / group).mkdir()
                undo.callback((root / group).rmdir)
            if not (about := root / group / NAMESPACE_METADATA_FILENAME).exists():
                files.write(about, "{}")
                undo.callback(about.unlink)
        finished.rename(root / dataset_id)
        undo.pop_all()


@notices.waiting("writing the data set")
def to_minari(
    source: reading.PathLike | Iterable[Match],
    dataset_id: str,
    *,
    reward: str = "match",
    skip_forced: bool = False,
) -> Any:
    """Save recorded matches as a local Minari dataset, whole or not at all, and return it.

    Each seat's own steps of a match are one episode, with `action_mask` and the action's
    `probability` in its infos. The episode's metadata has its `match`, `seat` and `agent`. This
    needs the `minari` extra.

    Args:
        source: A record's path, or some `Match` objects.
        dataset_id: A new id for `minari.load_dataset`, such as `"garbage/greedy-v0"`.
        reward: `"match"` pays at the end of the match, and `"round"` after each round.
        skip_forced: Leave out the steps that had one legal action.
    """
    matches = replayed(source, reward, skip_forced)
    if not isinstance(dataset_id, str) or not _ID.fullmatch(dataset_id):
        raise InputError(
            f'a dataset id is like "garbage/greedy-v0", with two characters or more before each '
            f"slash, not {show(dataset_id)}"
        )
    if not all(map(importlib.util.find_spec, ("minari", "h5py"))):
        raise ImportError(
            'add the minari extra: pip install ".[minari]" in a checkout of garbage-env'
        )
    import minari
    from minari.storage import get_dataset_path

    root, target = get_dataset_path(), reading.path(get_dataset_path(dataset_id))
    if target.exists():
        raise InputError(f"the dataset {dataset_id} exists, in {target}; choose another id")
    for above in Path(dataset_id).parents:
        if (root / above / "data").exists():
            raise InputError(
                f"{root / above} holds a dataset, which would hide this; choose another id"
            )
    # Minari passes over a folder whose name starts with a dot.
    with files.writing(target), tempfile.TemporaryDirectory(prefix=".", dir=root) as scratch:
        _write(Path(scratch), dataset_id, matches, reward=reward, skip_forced=skip_forced)
    return minari.load_dataset(dataset_id)
