"""The fitted networks, and their weights for one rule set.

A file holds several sets of weights for each layer. A hypernetwork reads the rules and blends
them. So what plays is as small and quick as if it had been fitted to one deck.
"""

import functools
import itertools
import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors.numpy

from garbage_env.kernel.layout import Array
from garbage_env.kernel.support import dense
from garbage_env.kernel.values.neural import Network
from garbage_env.rules import WILDS_FINISH, Rules

FOLDER = Path(__file__).with_name("weights")
Tensors = Mapping[str, Array]
HYPERNETWORK_KEY = "mixer"  # In the names of the stored tensors.

_CACHE_LINE = 64  # Bytes. A vector that straddles two lines loads at half the speed.


def file_for(players: int, folder: Path = FOLDER) -> Path:
    return folder / f"{players}-players.safetensors"


@functools.cache
def shipped(players: int) -> Tensors:
    return safetensors.numpy.load(file_for(players).read_bytes())


def rule_features(rules: Rules) -> list[float]:
    """All that a round's odds depend on, apart from the position."""
    copies, garbage, wilds = rules.copies, rules.garbage, rules.wilds
    is_real = not rules.endless_deck
    return [
        is_real * 6 / copies,
        is_real * (3 / copies) ** 2,
        is_real * 40 / rules.cards,
        is_real / (1 + wilds),
        is_real / (1 + garbage),
        3 * garbage / rules.cards,
        5 * wilds / rules.cards,
        math.log(rules.cards / (10 * copies)),
        math.log(0.1 + wilds / copies) / 2,
        *(rules.wilds_finish == option for option in WILDS_FINISH),
        rules.wilds_bounce,
        rules.last_turn and not rules.single_round,
        rules.endless_deck,
    ]


def aligned(size: int) -> Array:
    """Zeros that start at a cache line."""
    buffer = np.zeros(size + _CACHE_LINE // 4, np.float32)
    return buffer[-buffer.ctypes.data % _CACHE_LINE // 4 :][:size]


def _layers(tensors: Tensors, name: str) -> list[Array]:
    keys = itertools.takewhile(tensors.__contains__, (f"{name}.{n}" for n in itertools.count()))
    return [tensors[key] for key in keys]


def network_for(rules: Rules, tensors: Tensors, name: str) -> Network:
    """The network `"value"` or `"luck"`. In each layer, the biases are the first row."""
    blends = np.array(rule_features(rules))
    for layer in _layers(tensors, f"{name}.{HYPERNETWORK_KEY}"):
        blends = np.tanh(layer[0] + blends @ layer[1:])
    layers, blocks = _layers(tensors, f"{name}.layers"), []
    for sets, blend in zip(layers, blends.reshape(len(layers), -1), strict=True):
        layer = sets[0] + np.einsum("s,sio->io", blend, sets[1:])
        blocks += np.split(layer, layer.shape[1] // dense.BLOCK, axis=1)
    rows = np.concatenate(blocks, dtype=np.float32)
    if name == "luck":  # Rounding is far below its own error, and cannot bias the luck.
        rows = dense.packed(rows)
    weights = aligned(rows.size).view(rows.dtype).reshape(rows.shape)
    weights[:] = rows
    return Network(weights, np.array([layers[0].shape[1] - 1, *(sets.shape[2] for sets in layers)]))
