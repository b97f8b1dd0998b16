"""What a network makes of an observation before its layers, in NumPy or in torch.

There are two architectures. "mlp" takes the whole observation. "slots" treats all ten slots alike:
it sees only sums over slots, and scores each slot for a wild with one shared set of weights.
"""

import itertools
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from garbage_env.game import observations as layout
from garbage_env.kernel.layout import PLACING_WILD, SLOTS

ARCHITECTURES = ("slots", "mlp")
_SUM_SCALE = 0.25  # Brings a count of slots near the range of the other inputs.


def _field(observations: Any, name: str, length: int, start: int = 0) -> Any:
    start += layout.SLICES[name].start
    return observations[:, start : start + length]


def slot_inputs(observations: Any, seats: int, library: ModuleType = np) -> tuple[Any, Any]:
    """The "slots" inputs: a summary [N, S], and planes [N, P, 10] with a value per slot.

    The summary has the sum over slots of each product of two planes. That is a general way to
    pool, and says nothing of how the game is played. `library` is NumPy or torch.
    """
    planes = library.concatenate(
        [
            _field(observations, "face_down", seats * SLOTS),
            _field(observations, "wilds", seats * SLOTS),
            _field(observations, "discard", SLOTS),
            _field(observations, "stock_pool", SLOTS),
        ],
        axis=1,
    ).reshape(len(observations), -1, SLOTS)
    marks = planes[:, :-1]
    products = (marks @ marks.swapaxes(1, 2)).reshape(len(observations), -1)
    summary = [
        products * _SUM_SCALE,
        _field(observations, "discard", 2, start=SLOTS),
        _field(observations, "phase", 1, start=PLACING_WILD),
        _field(observations, "finisher", seats),
    ]
    return library.concatenate(summary, axis=1), planes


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


def to_remember(observations: Any, planes: Any, library: ModuleType = np) -> Any:
    """What each cell of a memory is shown: [N, cells, R]."""
    if planes is None:
        return observations[:, None]
    shared = [
        _field(observations, "stock_pool", 2, start=SLOTS),
        _field(observations, "stock_size", 1),
        _field(observations, "reshuffled", 1),
    ]
    shown = [
        planes,
        _field(observations, "face_down_pool", SLOTS)[:, None],
        library.concatenate(shared, axis=1)[:, :, None] + library.zeros_like(planes[:, :1]),
    ]
    return library.concatenate(shown, axis=1).swapaxes(1, 2)


def with_memory(
    summary: Any, planes: Any, remembered: Any, library: ModuleType = np
) -> tuple[Any, Any]:
    """The summary and planes, each followed by what it takes of `remembered` [N, cells, M]."""
    if planes is None:
        return library.concatenate([summary, remembered[:, 0]], axis=1), None
    pooled = (planes[:, :-1] @ remembered).reshape(len(summary), -1) * _SUM_SCALE
    return (
        library.concatenate([summary, pooled, remembered.mean(1)], axis=1),
        library.concatenate([planes, remembered.swapaxes(1, 2)], axis=1),
    )


def input_sizes(seats: int) -> tuple[int, int]:
    """The length of the summary of "slots", and the number of its planes."""
    summary, planes, _ = names("slots", seats)
    return len(summary), len(planes)


class Names(NamedTuple):
    """A name for each value above, which stays with it in a network of other seats or memory."""

    summary: list[str]
    planes: list[str]
    to_remember: list[str]


def names(architecture: str, seats: int, memory: int = 0) -> Names:
    def numbered(name: str, count: int) -> list[str]:
        return [f"{name} {index}" for index in range(count)]

    def products(ones: list[str], others: list[str]) -> list[str]:
        return [" * ".join(pair) for pair in itertools.product(ones, others)]

    remembered = numbered("memory", memory)
    if architecture != "slots":
        whole = numbered("observation", layout.SIZE)
        return Names(whole + remembered, [], whole)
    marks = [*numbered("face down", seats), *numbered("wilds", seats), "discard"]
    others = ["garbage discard", "wild discard", "placing", *numbered("finisher", seats)]
    shared = ["garbage unseen", "wilds unseen", "stock size", "reshuffled"]
    return Names(
        products(marks, marks) + others + products(marks, remembered) + remembered,
        [*marks, "stock pool", *remembered],
        [*marks, "stock pool", "face-down pool", *shared],
    )
