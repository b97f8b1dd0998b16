"""What a network makes of an observation before its layers, in NumPy or in torch.

"mlp" takes the whole observation. The other two architectures treat all ten slots alike. They
describe each slot by its values in a few planes, and pool the products of each two planes over the
slots. That is a general way to pool, and says nothing of how the game is played.

"deep_sets" sees the unseen counts and the rules too, and its layers give the weights by which it
scores each slot's planes. "slots" has those weights fixed, whatever the position.
"""

import itertools
from collections.abc import Iterable
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from garbage_env.game import observations as layout
from garbage_env.game.observations import AT
from garbage_env.kernel.layout import (
    ACTIONS,
    DRAWING,
    FIRST_SLOT,
    MAX_CARDS,
    MAX_PLAYERS,
    OVER,
    PLACING_WILD,
    SLOTS,
    Array,
)

ARCHITECTURES = ("deep_sets", "slots", "mlp")
RULE_INPUTS = (
    *("garbage share", "wild share", "wilds always finish", "wilds finish but last"),
    *("no bouncing", "last turn", "endless deck"),
)
# Inputs that are 0 all through the training of some runs, and that an agent may meet afterwards.
SELDOM_SET = {*RULE_INPUTS, "reshuffled", *(f"finisher {seat}" for seat in range(MAX_PLAYERS))}
# These bring the pooled values near the range of the other inputs.
_SUM_SCALE, _MEAN_SCALE, _USUALLY_OPEN = 0.25, 3, 0.4
_WEIGHT_SCALE = 3  # Slot weights then learn as at a higher rate, which would spoil draw or take.


def _field(observations: Any, name: str, length: int, start: int = 0) -> Any:
    start += layout.SLICES[name].start
    return observations[:, start : start + length]


def _columns(seats: int) -> Array:
    """Where an observation has the tableaus of these seats, and all that follows the tableaus."""
    tableaus = np.add.outer([AT.face_down, AT.wilds], np.arange(seats * SLOTS))
    return np.append(tableaus, np.arange(AT.sizes, layout.SIZE))


_COLUMNS = {seats: _columns(seats) for seats in range(2, MAX_PLAYERS + 1)}


class _Rows:
    """Observations with the batch as the last axis in memory, so that it is each vector's axis."""

    def __init__(self, observations: Any, seats: int) -> None:
        self._rows, length = observations.T[_COLUMNS[seats]], seats * SLOTS
        self.face_down, self.wilds = self._rows[:length], self._rows[length : 2 * length]
        self._left_out = AT.sizes - 2 * length

    def __call__(self, start: int, length: int = 1) -> Any:
        return self._rows[start - self._left_out : start - self._left_out + length]


def _deep_sets(rows: _Rows, seats: int, library: ModuleType) -> tuple[list[Any], Any]:
    bounce, copies = rows(AT.wilds_bounce), rows(AT.copies)
    wilds = rows.wilds * bounce  # A wild that cannot bounce is as good as its slot's number.
    discard = rows(AT.discard, SLOTS + 2) * rows(AT.phase + DRAWING)  # Later it is out of reach.
    unseen = rows(AT.stock_pool, SLOTS) * (copies * MAX_CARDS)
    counts = [1 / (1 + unseen), (unseen - unseen.mean(0)) / 2]
    planes = library.concatenate([discard[:SLOTS], rows.face_down + wilds, wilds, *counts])
    planes = planes.reshape(2 * seats + 3, SLOTS, -1)

    # Inputs that are centred learn much faster, so it pools to means and covariances.
    means = planes[1:].mean(1)
    centred = planes[1:] - means[:, None]
    is_seated = rows(AT.sizes, seats) > 0
    pooled = [
        (means[:seats] - _USUALLY_OPEN * is_seated) * _MEAN_SCALE,
        means[seats:-1] * _MEAN_SCALE,  # That of the surplus is 0.
        discard[:SLOTS].sum(0)[None],
        (planes[0] * centred).sum(1),
        *((centred[i] * centred[i:]).sum(1) / 2 for i in range(2 * seats + 2)),
    ]
    # A finisher means the end, or else a last turn. Single rounds teach only the first.
    finisher, is_over = rows(AT.finisher, seats), rows(AT.phase + OVER)
    position = [
        discard[SLOTS:] * _MEAN_SCALE,  # These are seldom set, and matter much when they are.
        rows(AT.phase + PLACING_WILD),
        rows(AT.sizes, seats),
        finisher * is_over,
        rows(AT.stock_pool + SLOTS, 2),
        rows(AT.stock_size),
        rows(AT.reshuffled),
    ]
    # Only the rules that bear on a round's play, since single rounds stand for matches in training.
    others = library.concatenate([rows(AT.garbage), rows(AT.wild_cards)])
    rules = [
        others / (SLOTS * copies + others.sum(0)).clip(1 / MAX_CARDS),
        rows(AT.wilds_finish + 1, 2),
        1 - bounce,
        finisher.sum(0)[None] * (1 - is_over),
        rows(AT.endless_deck),
    ]
    return pooled + position + rules, planes


def _slots(rows: _Rows, seats: int, library: ModuleType) -> tuple[list[Any], Any]:
    parts = [rows.face_down, rows.wilds, rows(AT.discard, SLOTS), rows(AT.stock_pool, SLOTS)]
    planes = library.concatenate(parts).reshape(2 * seats + 2, SLOTS, -1)
    pooled = [(planes[i] * planes[:-1]).sum(1) * _SUM_SCALE for i in range(2 * seats + 1)]
    flags = [rows(AT.discard + SLOTS, 2), rows(AT.phase + PLACING_WILD), rows(AT.finisher, seats)]
    return pooled + flags, planes


def inputs(
    observations: Any, architecture: str, seats: int, library: ModuleType = np
) -> tuple[Any, Any]:
    """A summary [N, S] for the layers, and planes [N, P, 10] with a value for each slot.

    "mlp" has the observations themselves, and None. `library` is NumPy or torch.
    """
    if architecture == "mlp":
        return observations, None
    encode = _deep_sets if architecture == "deep_sets" else _slots
    summary, planes = encode(_Rows(observations, seats), seats, library)
    return library.concatenate(summary).T, library.moveaxis(planes, 2, 0)


def slot_scores(weights: Any, planes: Any, library: ModuleType = np) -> Any:
    """[10, N]: each slot's planes, summed with `weights`. Those are [P, N], or [P, 1] for all."""
    return (weights[:, None] * library.moveaxis(planes, 0, 2)).sum(0)


def scores(outputs: Any, planes: Any, fixed: Any, library: ModuleType = np) -> Any:
    """Each action's score, from the last layer's `outputs` and any `fixed` slot weights [1, P]."""
    if planes is None:
        return outputs
    outputs = outputs.T.flatten().reshape(outputs.shape[1], -1)  # With the batch last in memory.
    weights = outputs[FIRST_SLOT:] * _WEIGHT_SCALE if fixed is None else fixed.T
    slots = slot_scores(weights, planes, library)
    return library.concatenate([outputs[:FIRST_SLOT], slots]).T


def memory_cells(architecture: str) -> int:
    """A memory is an LSTM. Run once for each slot, it can count each number."""
    return 1 if architecture == "mlp" else SLOTS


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
    outputs: list[str]  # Of the last layer.


def names(architecture: str, seats: int, memory: int = 0) -> Names:
    def numbered(name: str, count: int) -> list[str]:
        return [f"{name} {index}" for index in range(count)]

    def products(pairs: Iterable[tuple[str, ...]]) -> list[str]:
        return [" * ".join(pair) for pair in pairs]

    remembered, actions = numbered("memory", memory), numbered("action", ACTIONS)
    if architecture == "mlp":
        whole = numbered("observation", layout.SIZE)
        return Names(whole + remembered, [], whole, actions)

    flags = ["garbage discard", "wild discard", "placing"]
    stock = ["garbage unseen", "wilds unseen", "stock size", "reshuffled"]
    wilds, finisher = numbered("wilds", seats), numbered("finisher", seats)
    if architecture == "slots":
        planes = [*numbered("face down", seats), *wilds, "discard", "stock pool"]
        summary = products(itertools.product(planes[:-1], repeat=2)) + flags + finisher
        weights = []
    else:
        planes = ["discard", *numbered("open", seats), *wilds, "scarcity", "surplus"]
        summary = planes[1:-1] + products(itertools.combinations_with_replacement(planes, 2))
        summary += [*flags, *numbered("size", seats), *finisher, *stock, *RULE_INPUTS]
        weights = planes + remembered
    return Names(
        summary + products(itertools.product(planes[:-1], remembered)) + remembered,
        planes + remembered,
        [*planes, "face-down pool", *stock],
        actions[:FIRST_SLOT] + weights,
    )
