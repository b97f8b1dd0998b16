"""Trained policies, played through NumPy.

There are two architectures. "mlp" is Stable-Baselines3's default, on the whole observation.
"slots" treats all ten slots alike: it sees only sums over slots, and scores each slot for a wild
with one shared set of weights.
"""

from collections.abc import Mapping
from types import ModuleType
from typing import Any

import numpy as np

from garbage_env.agents.base import BuiltIn
from garbage_env.game import observations as layout
from garbage_env.kernel.layout import ACTIONS, FIRST_SLOT, PLACING_WILD, SLOTS, Array

ARCHITECTURES = ("slots", "mlp")
ACTIVATIONS: dict[str, Any] = {"tanh": np.tanh, "relu": lambda values: np.maximum(values, 0)}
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


def input_sizes(seats: int) -> tuple[int, int]:
    """The length of the summary, and the number of planes."""
    summary, planes = slot_inputs(np.zeros((1, layout.SIZE), np.float32), seats)
    return summary.shape[1], planes.shape[1]


def shapes(architecture: str, seats: int, hidden: list[int]) -> dict[str, tuple[int, ...]]:
    """The tensors of a network, by name."""
    inputs, planes = input_sizes(seats) if architecture == "slots" else (layout.SIZE, 0)
    outputs = FIRST_SLOT if architecture == "slots" else ACTIONS
    found: dict[str, tuple[int, ...]] = {"slot.weight": (1, planes)} if planes else {}
    for index, width in enumerate([*hidden, outputs]):
        found |= {f"layers.{index}.weight": (width, inputs), f"layers.{index}.bias": (width,)}
        inputs = width
    return found


class Network(BuiltIn):
    """Plays the legal action with the highest score."""

    def __init__(
        self,
        name: str,
        architecture: str,
        activation: str,
        seats: int,
        tensors: Mapping[str, Array],
        observation: str = "full",
    ) -> None:
        self.name, self.architecture, self.activation = name, architecture, activation
        self.seats, self.tensors, self.observation = seats, dict(tensors), observation

    def scores(self, observations: Array) -> Array:
        values, planes = observations, None
        if self.architecture == "slots":
            values, planes = slot_inputs(observations, self.seats)
        for index in range(len(self.tensors) // 2):
            values = ACTIVATIONS[self.activation](values) if index else values
            weight, bias = (self.tensors[f"layers.{index}.{part}"] for part in ("weight", "bias"))
            values = values @ weight.T + bias
        if planes is None:
            return values
        return np.concatenate(
            [values, (planes * self.tensors["slot.weight"].T).sum(axis=1)], axis=1
        )

    def choose(self, observations: Array, masks: Array) -> Array:
        scores = np.nan_to_num(self.scores(observations))
        return np.where(masks != 0, scores, -np.inf).argmax(axis=1)
