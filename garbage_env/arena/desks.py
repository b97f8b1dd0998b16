"""Keeps apart what two agents in one process would share: a working folder and random numbers."""

import contextlib
import os
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import wrapt

_TORCH_SEEDS = 2**63


def _generators() -> tuple[Any, ...]:
    torch = sys.modules.get("torch")
    return random.getstate(), np.random.get_state(), torch and torch.get_rng_state()  # noqa: NPY002


class Desk:
    """One agent's. Its generators are seeded, so that it gets the same grade each time."""

    def __init__(self, folder: Path, seed: int) -> None:
        self._folder, self._seed = folder, seed
        self._kept = (
            random.Random(seed).getstate(),
            np.random.RandomState(seed % 2**32).get_state(),
            None,
        )

    def _seed_torch(self, torch: Any) -> None:
        torch.manual_seed(self._seed % _TORCH_SEEDS)

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        """Another agent's desk may be used within this, and leaves it as it was."""
        outer = _IN_USE[-1] if _IN_USE else None
        if outer:
            outer._put_away()
        _IN_USE.append(self)
        self._lay_out()
        try:
            yield
        finally:
            _IN_USE.pop()._put_away()
            if outer:
                outer._lay_out()

    def _put_away(self) -> None:
        self._kept = _generators()
        with contextlib.suppress(OSError):  # It may have removed its folder.
            self._folder = Path.cwd()

    def _lay_out(self) -> None:
        plain, numpys, torchs = self._kept
        random.setstate(plain)
        np.random.set_state(numpys)  # noqa: NPY002
        if (torch := sys.modules.get("torch")) and torchs is None:
            self._seed_torch(torch)
        elif torch:
            torch.set_rng_state(torchs)
        with contextlib.suppress(OSError):
            os.chdir(self._folder)


_IN_USE: list[Desk] = []


@wrapt.when_imported("torch")
def _seed_torch_as_it_loads(torch: Any) -> None:
    if _IN_USE:
        _IN_USE[-1]._seed_torch(torch)
