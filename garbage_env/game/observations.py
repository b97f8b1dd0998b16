"""Named views into the flat observation. docs/environments.md describes each field."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, overload

import numpy as np

from garbage_env.errors import InputError, show
from garbage_env.inputs import checks
from garbage_env.kernel.engine.observation import AT as AT
from garbage_env.kernel.engine.observation import SHAPES
from garbage_env.kernel.engine.observation import SIZE as SIZE
from garbage_env.kernel.engine.observation import VERSION as VERSION
from garbage_env.kernel.layout import MAX_CARDS, MAX_PLAYERS, SLOTS, Array
from garbage_env.rules import CHOICES, FLAGS, Rules

KINDS = ("full", "recent")
FLOAT = np.dtype(np.float32)
SLICES = {
    name: slice(start, start + math.prod(shape))
    for (name, shape), start in zip(SHAPES.items(), AT, strict=True)
}


Part = TypeVar("Part")


@dataclass(eq=False)
class Views(Generic[Part]):
    """The parts of an observation, from `views`. For a batch, its dimensions come first in each.

    Seats are listed from the observer's. Cards are listed as 1 to 10, garbage and wild.

    In a `"recent"` observation, four parts tell what happened since the observer last acted. The
    two pools hold what has left them, `reshuffled` says whether there was a reshuffle, and `dealt`
    stands in the place of `stock_size`.

    Attributes:
        face_down: [4, 10] by seat and slot: the slot is face down.
        wilds: [4, 10] by seat and slot: the slot shows a wild.
        sizes: [4] each seat's number of slots / 10, or 0 for an empty seat.
        discard: [12] the top discard, one-hot.
        phase: [3] one-hot: draw or take, place a wild, over.
        to_move: [4] the seat to move.
        starter: [4] the seat that started this round.
        finisher: [4] the seat that has finished this round first, if any.
        stock_pool: [12] for each card, its unseen copies that a draw can bring / its copies.
        face_down_pool: [12] the same, for turning a face-down card.
        stock_size: The stock's share of the deck.
        reshuffled: 1 if this round has reshuffled.
        players: Players / 4.
        copies: Copies of each number / 1,000.
        garbage: Garbage cards / 1,000.
        wild_cards: Wilds / 1,000.
        wilds_finish: [3] one-hot: never, always, except the last round.
        next_starter: [3] one-hot: winner, after the winner, rotate.
        wilds_bounce: The rule option, 0 or 1.
        opening_discard: The rule option, 0 or 1.
        last_turn: The rule option, 0 or 1.
        single_round: The rule option, 0 or 1.
        endless_deck: The rule option, 0 or 1.
    """

    face_down: Part
    wilds: Part
    sizes: Part
    discard: Part
    phase: Part
    to_move: Part
    starter: Part
    finisher: Part
    stock_pool: Part
    face_down_pool: Part
    stock_size: Part
    reshuffled: Part
    players: Part
    copies: Part
    garbage: Part
    wild_cards: Part
    wilds_finish: Part
    next_starter: Part
    wilds_bounce: Part
    opening_discard: Part
    last_turn: Part
    single_round: Part
    endless_deck: Part

    @property
    def dealt(self) -> Part:
        """In a `"recent"` observation: 1 if there was a deal since the observer last acted."""
        flag: Any = self.stock_size
        if ((flag > 0) & (flag < 1)).any():
            raise InputError('only a "recent" observation has dealt, and this is a full one')
        return self.stock_size


@overload
def views(observations: Sequence[Any]) -> Views[Array]: ...
@overload
def views(observations: Part) -> Views[Part]: ...
def views(observations: Any) -> Views[Any]:
    """Name the parts of an observation, or of a batch of them. The parts share its memory.

    Args:
        observations: A NumPy array, a torch tensor or a list, with 152 values in its last axis.
    """
    if not hasattr(observations, "shape"):
        listed = checks.array(observations)
        if listed is None or listed.dtype.kind not in "biuf":
            raise InputError(
                'views takes an array of numbers, such as an AEC env\'s ["observation"], '
                f"not {show(observations)}"
            )
        observations = listed.astype(np.float32)
    if tuple(observations.shape[-1:]) != (SIZE,):
        raise InputError(f"an observation has {SIZE} values; got shape {observations.shape}")
    batch = tuple(observations.shape[:-1])
    return Views(
        **{name: observations[..., SLICES[name]].reshape(batch + SHAPES[name]) for name in SHAPES}
    )


def cover_others(observations: Array) -> Array:
    """Change one or a batch in place, so that all other seats' slots are face down."""
    parts = views(observations)
    parts.face_down[..., 1:, :] = np.arange(SLOTS) < np.rint(parts.sizes[..., 1:, None] * SLOTS)
    parts.wilds[..., 1:, :] = 0
    return observations


def shows_kind(observations: Array, kind: str) -> bool:
    """Whether a batch is surely of this kind. A recent one has -0.0 for a flag that is not set."""
    size = observations[:, AT.stock_size]
    is_endless = observations[:, AT.endless_deck] == 1
    if kind == "full":
        is_whole = is_endless & (observations[:, AT.stock_pool] == 1)
        return bool((((size > 0) & (size < 1)) | is_whole).any())
    flags = observations[:, AT.stock_size : AT.reshuffled + 1]
    is_sure = np.signbit(flags).any(axis=1) | ((size == 1) & ~is_endless)  # No real stock is whole.
    return bool(is_sure.any() and ((flags == 0) | (flags == 1)).all())


def lowest(kind: str) -> Array:
    """The lower bounds of a kind's space. They have its -0.0 too, and a model keeps its space."""
    low = np.zeros(SIZE, FLOAT)
    low[AT.stock_size : AT.reshuffled + 1] = -0.0 if kind == "recent" else 0.0
    return low


@functools.lru_cache(maxsize=64)
def rules_in(observation_tail: bytes) -> Rules:
    """The rules in an observation's last fields, from `players` on. They give no starting size."""
    tail = np.frombuffer(observation_tail, np.float32)
    parts = views(np.concatenate([np.zeros(SIZE - len(tail), np.float32), np.nan_to_num(tail)]))
    options: dict[str, Any] = {
        key: CHOICES[key][value.argmax()] if key in CHOICES else bool(value > 0.5)
        for key, value in vars(parts).items()
        if key in (*CHOICES, *FLAGS)
    }
    return Rules(
        players=round(float(parts.players) * MAX_PLAYERS),
        copies=round(float(parts.copies) * MAX_CARDS),
        garbage=round(float(parts.garbage) * MAX_CARDS),
        wilds=round(float(parts.wild_cards) * MAX_CARDS),
        **options,
    )
