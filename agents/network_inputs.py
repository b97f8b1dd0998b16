"""What a network makes of an observation before its layers, in NumPy or in torch.

There are two architectures. "mlp" takes the whole observation. "slots" treats all ten slots alike:
it sees only sums over slots, and scores each slot for a wild with one shared set of weights.
"""

import itertools
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from garbage_env.game import observations as layout
from garbage_env.kernel.layout import MAX_PLAYERS, PLACING_WILD, SLOTS, Array

ARCHITECTURES = ("slots", "mlp")
_SUM_SCALE = 0.25  # Brings a count of slots near the range of the other inputs.


def _field(observations: Any, name: str, length: int, start: int = 0) -> Any:
    start += layout.SLICES[name].start
    return observations[:, start : start + length]


def _columns(seats: int) -> tuple[Array, Array]:
    """Where an observation has the planes, and the flags that end the summary."""
    every = np.arange(layout.SIZE)[None]
    planes = [
        _field(every, "face_down", seats * SLOTS),
        _field(every, "wilds", seats * SLOTS),
        _field(every, "discard", SLOTS),
        _field(every, "stock_pool", SLOTS),
    ]
    flags = [
        _field(every, "discard", 2, start=SLOTS),
        _field(every, "phase", 1, start=PLACING_WILD),
        _field(every, "finisher", seats),
    ]
    return np.hstack(planes)[0], np.hstack(flags)[0]


_COLUMNS = {seats: _columns(seats) for seats in range(2, MAX_PLAYERS + 1)}


def slot_inputs(observations: Any, seats: int, library: ModuleType = np) -> tuple[Any, Any]:
    """The "slots" inputs: a summary [N, S], and planes [N, P, 10] with a value per slot.

    The summary has the sum over slots of each product of two planes. That is a general way to
    pool, and says nothing of how the game is played. `library` is NumPy or torch.
    """
    count, depth = observations.shape[0], 2 * seats + 1  # A trace would keep `len` as a constant.
    # With the batch as the last axis in memory, each operation runs along it as one vector.
    planes, flags = (observations.T[columns] for columns in _COLUMNS[seats])
    binary = planes[:-SLOTS].reshape(depth, SLOTS, count)
    if library is np:
        products = np.einsum("psn,qsn->pqn", binary, binary)
    else:  # Torch's einsum is five times slower than this.
        products = (binary[:, None] * binary).sum(2)
    products = products.reshape(depth**2, count)
    summary = library.concatenate([products * _SUM_SCALE, flags])
    return summary.T, planes.T.reshape(count, depth + 1, SLOTS)


def slot_scores(weights: Any, planes: Any) -> Any:
    """[10, N]: each slot's planes, summed with `weights` [1, P]."""
    count, depth, _ = planes.shape
    return (weights @ planes.reshape(count, -1).T.reshape(depth, -1)).reshape(SLOTS, count)


def inputs(
    observations: Any, architecture: str, seats: int, library: ModuleType = np
) -> tuple[Any, Any]:
    """The summary and the planes. "mlp" has the observation itself, and None."""
    if architecture == "slots":
        return slot_inputs(observations, seats, library)
    return observations, None


def memory_cells(architecture: str) -> int:
    """A memory is an LSTM. "slots" runs it once for each slot, and so can count each number."""
    return SLOTS if architecture == "slots" else 1


def memory_inputs(observations: Any, planes: Any, library: ModuleType = np) -> Any:
    """The input of each cell of the LSTM: [N, cells, R]."""
    if planes is None:
        return observations[:, None]
    shared = [
        _field(observations, "stock_pool", 2, start=SLOTS),
        _field(observations, "stock_size", 1),
        _field(observations, "reshuffled", 1),
    ]
    parts = [
        planes,
        _field(observations, "face_down_pool", SLOTS)[:, None],
        library.concatenate(shared, axis=1)[:, :, None] + library.zeros_like(planes[:, :1]),
    ]
    return library.concatenate(parts, axis=1).swapaxes(1, 2)


def with_memory(
    summary: Any, planes: Any, outputs: Any, library: ModuleType = np
) -> tuple[Any, Any]:
    """The summary and planes, each followed by its share of the LSTM's `outputs` [N, cells, M]."""
    if planes is None:
        return library.concatenate([summary, outputs[:, 0]], axis=1), None
    pooled = (planes[:, :-1] @ outputs).reshape(len(summary), -1) * _SUM_SCALE
    return (
        library.concatenate([summary, pooled, outputs.mean(1)], axis=1),
        library.concatenate([planes, outputs.swapaxes(1, 2)], axis=1),
    )


class Names(NamedTuple):
    """A name for each value above, which stays with it in a network of other seats or memory."""

    summary: list[str]
    planes: list[str]
    memory_inputs: list[str]


def names(architecture: str, seats: int, memory: int = 0) -> Names:
    def numbered(name: str, count: int) -> list[str]:
        return [f"{name} {index}" for index in range(count)]

    def products(ones: list[str], others: list[str]) -> list[str]:
        return [" * ".join(pair) for pair in itertools.product(ones, others)]

    outputs = numbered("memory", memory)
    if architecture != "slots":
        whole = numbered("observation", layout.SIZE)
        return Names(whole + outputs, [], whole)
    binary = [*numbered("face down", seats), *numbered("wilds", seats), "discard"]
    others = ["garbage discard", "wild discard", "placing", *numbered("finisher", seats)]
    shared = ["garbage unseen", "wilds unseen", "stock size", "reshuffled"]
    return Names(
        products(binary, binary) + others + products(binary, outputs) + outputs,
        [*binary, "stock pool", *outputs],
        [*binary, "stock pool", "face-down pool", *shared],
    )
