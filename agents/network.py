"""Trained policies, played through NumPy."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from garbage_env.agents import network_inputs
from garbage_env.agents.base import BuiltIn, best_legal, or_first_legal
from garbage_env.agents.ids import Memories
from garbage_env.agents.stateful import StatefulAgent
from garbage_env.game.observations import SLICES, cover_others
from garbage_env.kernel.layout import MAX_PLAYERS, Array

ACTIVATIONS: dict[str, Any] = {"tanh": np.tanh, "relu": lambda values: np.maximum(values, 0)}
EPISODES = ("rounds", "matches")
ON_ILLEGAL = ("best_legal", "first_legal")
_ROWS_AT_ONCE = 1024  # These fit the cache.
_MULTIPLIES_A_PRODUCT = 500_000  # With more, BLAS starts threads that only spin.
_GATES = 4  # Of an LSTM, in torch's order: input, forget, cell, output.


def widths(architecture: str) -> dict[str, Any]:
    """The default layers. The critic of "deep_sets" needs none, as it shares the actor's."""
    if architecture == "deep_sets":
        return {"hidden": (32, 32), "critic_hidden": ()}
    return {"hidden": (32,), "critic_hidden": (64, 32)}


def shapes(
    architecture: str, seats: int, hidden: Sequence[int], memory: int = 0
) -> dict[str, tuple[int, ...]]:
    """The tensors of a network, by name."""
    inputs, planes, memory_inputs, outputs = map(
        len, network_inputs.names(architecture, seats, memory)
    )
    found: dict[str, tuple[int, ...]] = {}
    if architecture == "slots":
        found["slot.weight"] = (1, planes)
    for index, width in enumerate([*hidden, outputs]):
        found |= {f"layers.{index}.weight": (width, inputs), f"layers.{index}.bias": (width,)}
        inputs = width
    for source, width in (("ih", memory_inputs), ("hh", memory)) if memory else ():
        found[f"memory.weight_{source}_l0"] = (_GATES * memory, width)
        found[f"memory.bias_{source}_l0"] = (_GATES * memory,)
    return found


def _linear(values: Array, weight: Array, bias: Array) -> Array:
    outputs = np.empty((len(weight), len(values)), np.result_type(values, weight))
    at_once = max(_MULTIPLIES_A_PRODUCT // weight.size, 64)
    for start in range(0, len(values), at_once):
        rows = slice(start, start + at_once)
        np.matmul(weight, values[rows].T, out=outputs[:, rows])
    return (outputs + bias[:, None]).T


class _Layers:
    observation: Any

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

    @functools.cached_property
    def hidden(self) -> list[int]:
        layers = sum(key.startswith("layers.") and key.endswith(".weight") for key in self.tensors)
        return [len(self.tensors[f"layers.{index}.weight"]) for index in range(layers - 1)]

    @property
    def memory(self) -> int:
        return len(self.tensors.get("memory.bias_hh_l0", ())) // _GATES

    def _scores(self, values: Array, planes: Array | None) -> Array:
        for index in range(len(self.hidden) + 1):
            values = ACTIVATIONS[self.activation](values) if index else values
            weight, bias = (self.tensors[f"layers.{index}.{part}"] for part in ("weight", "bias"))
            values = _linear(values, weight, bias)
        return network_inputs.scores(values, planes, self.tensors.get("slot.weight"))


class Network(_Layers, BuiltIn):
    """Plays the legal action with the highest score."""

    # An exported model may have trained otherwise, and then plays as it trained.
    on_illegal, skip_forced, covers_others = "best_legal", True, False

    def scores(self, observations: Array) -> Array:
        return self._scores(*network_inputs.inputs(observations, self.architecture, self.seats))

    def choose(self, observations: Array, masks: Array) -> Array:
        actions = np.empty(len(masks), np.int64)
        if self.covers_others:
            observations = cover_others(observations.copy())
        is_masked = self.on_illegal == "best_legal"
        offered = masks if is_masked else np.ones_like(masks)
        for start in range(0, len(masks), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            actions[rows] = best_legal(self.scores(observations[rows]), offered[rows])
        return actions if is_masked else or_first_legal(actions, masks)


def _sigmoid(values: Array) -> Array:
    return np.tanh(values / 2) / 2 + 0.5  # This form cannot overflow.


class RecurrentNetwork(_Layers, StatefulAgent):
    """A network with a memory, which lasts as long as the `episodes` that it trained on."""

    def __init__(self, *layers: Any, episodes: str) -> None:
        super().__init__(*layers)
        self.episodes = episodes
        self._states = Memories((2, network_inputs.memory_cells(self.architecture), self.memory))
        self._sizes = Memories((MAX_PLAYERS,))

    def act(self, observations: Array, masks: Array, ids: Array, starts: Array) -> Array:
        if self.episodes == "rounds":  # Each round changes someone's size.
            sizes = observations[:, SLICES["sizes"]]
            starts = (self._sizes.recall(ids, starts) != sizes).any(axis=1)
            self._sizes.keep(ids, sizes)
        summary, planes = network_inputs.inputs(observations, self.architecture, self.seats)
        inputs = network_inputs.memory_inputs(observations, planes)
        state = self._lstm_step(inputs, self._states.recall(ids, starts))
        self._states.keep(ids, state)
        scores = self._scores(*network_inputs.with_memory(summary, planes, state[:, 0]))
        return best_legal(scores, masks)

    def _lstm_step(self, inputs: Array, state: Array) -> Array:
        """The state is the hidden state and the cell state."""
        gates: Any = sum(
            values.reshape(-1, values.shape[-1]) @ self.tensors[f"memory.weight_{source}_l0"].T
            + self.tensors[f"memory.bias_{source}_l0"]
            for source, values in (("ih", inputs), ("hh", state[:, 0]))
        )
        i, f, g, o = np.split(gates.reshape(*inputs.shape[:2], -1), _GATES, axis=2)
        cell = _sigmoid(f) * state[:, 1] + _sigmoid(i) * np.tanh(g)
        return np.stack([_sigmoid(o) * np.tanh(cell), cell], axis=1)

    def __repr__(self) -> str:
        return f"<agent {self.name}>"


AnyNetwork: TypeAlias = Network | RecurrentNetwork
