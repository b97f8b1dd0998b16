"""The global generators of `random`, NumPy and torch, which users' code may draw from."""

import contextlib
import random
import sys
from collections.abc import Iterator

import numpy as np
import wrapt


def seed_globals(seed: int) -> None:
    """If torch is not loaded, it is seeded as soon as it is."""
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    wrapt.register_post_import_hook(lambda torch: torch.manual_seed(seed % 2**63), "torch")


@contextlib.contextmanager
def seeded_apart(seed: int) -> Iterator[None]:
    """Seed them for a block, and leave them as they were."""
    with contextlib.ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            undo.callback(torch.set_rng_state, torch.get_rng_state())
        seed_globals(seed)
        yield
