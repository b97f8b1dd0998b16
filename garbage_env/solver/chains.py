"""Exact sums over a Markov chain whose nodes come in blocks that lead only to earlier ones."""

import itertools
from typing import Any

import numpy as np

from garbage_env.kernel.layout import Array


def _blocks(bounds: Array) -> list[slice]:
    return [slice(start, stop) for start, stop in itertools.pairwise(bounds.tolist())]


def _factor(links: Any) -> Any:
    from scipy import sparse
    from scipy.sparse.linalg import splu

    # The diagonal dominates, so there is no need to pivot, and a chance of 0 then stays exact.
    system = (sparse.eye_array(links.shape[0]) - links).tocsc()
    return splu(system, permc_spec="NATURAL", diag_pivot_thresh=0, panel_size=1, relax=1)


def values(links: Any, bounds: Array, rewards: Array) -> Array:
    """Solves `values = rewards + links @ values`."""
    found = np.zeros(len(rewards))
    for block in _blocks(bounds):
        rows = links[block]
        found[block] = _factor(rows[:, block]).solve(rewards[block] + rows @ found)
    return found


def visits(links: Any, bounds: Array, start: Array) -> Array:
    """Solves `visits = start + visits @ links`."""
    found, arrivals = np.zeros(len(start)), start.copy()
    for block in reversed(_blocks(bounds)):
        if arrivals[block].any():
            rows = links[block]
            found[block] = _factor(rows[:, block]).solve(arrivals[block], "T")
            arrivals += found[block] @ rows
    return found
