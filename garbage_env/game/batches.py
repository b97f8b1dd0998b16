"""The one check of whether some numbers are observations."""

from typing import Any

import numpy as np

from garbage_env.errors import InputError, show
from garbage_env.game import observations as layout
from garbage_env.game.observations import AT, FLOAT, SIZE, SLICES
from garbage_env.inputs import checks
from garbage_env.kernel.entries import answers
from garbage_env.kernel.layout import GAME, MAX_CARDS, SLOTS, Array
from garbage_env.rules import Rules, differences

_ROUNDING = 1e-4  # A tenth of the least step in any value.
_ROWS_AT_ONCE = 16_384
_COUNTS = slice(SLICES["stock_pool"].start, SLICES["reshuffled"].stop)
_DECK = np.array([AT.copies] * SLOTS + [AT.garbage, AT.wild_cards])  # A column for each card.


def first_fault(
    batch: Array, rules: Rules | None = None, *, check_counts: bool = True
) -> tuple[int, str] | None:
    """A row that no game shows, under these rules or else under any, and why.

    The unseen counts add up only in a full observation with no tableau covered.
    """
    if (is_wrong := ~((batch >= 0) & (batch <= 1)).all(axis=1)).any():
        return int(is_wrong.argmax()), "its values must be from 0 to 1, as the env gives them"
    rewritten = np.empty_like(batch)
    answers.rewrite(np.zeros(1, GAME), batch, rewritten)
    differs = np.abs(rewritten - batch) > _ROUNDING
    if not check_counts:
        differs[:, _COUNTS] = False
    if differs.any():
        row = int(differs.any(axis=1).argmax())
        part = next(name for name, place in SLICES.items() if differs[row, place].any())
        return row, f"no game has it, since its part {part!r} does not fit the rest"
    if rules is not None:
        options = rewritten[:, SLICES["players"].start :]
        for row in (0, int((options != options[0]).any(axis=1).argmax())):
            found = differences(layout.rules_in(options[row].tobytes()), rules)
            if differing := [option for option in found if not option.startswith("size")]:
                return row, f"it has other rules ({'; '.join(differing)})"
    face_down, wilds = rewritten[:, SLICES["face_down"]], rewritten[:, SLICES["wilds"]]
    if (is_wrong := np.vecdot(face_down, wilds) > 0).any():
        return int(is_wrong.argmax()), "no game has it, since a face-down slot shows a wild"
    if check_counts and (is_wrong := ~_adds_up(rewritten)).any():
        return int(is_wrong.argmax()), "no game has it, since its unseen cards do not add up"
    return None


def _adds_up(batch: Array) -> Array:
    deck = batch[:, _DECK] * MAX_CARDS
    cards, face_down = deck.sum(axis=1), batch[:, SLICES["face_down"]].sum(axis=1)
    drawable = np.vecdot(batch[:, SLICES["stock_pool"]], deck)
    turnable = np.vecdot(batch[:, SLICES["face_down_pool"]], deck)
    stock = batch[:, AT.stock_size] * cards
    shared = 1 - batch[:, AT.reshuffled]  # Until a reshuffle, both pools hold all unseen cards.
    gap = np.maximum(
        np.abs(drawable - stock - shared * face_down), np.abs(turnable - face_down - shared * stock)
    )
    return np.where(batch[:, AT.endless_deck], cards - drawable, gap) < 0.5


def checked(observations: Any, rules: Rules | None = None) -> tuple[Array, tuple[int, ...]]:
    """Full observations as a batch for the kernel, and the shape that they came in."""
    given = checks.array(observations)
    if given is None or given.dtype.kind not in "iuf" or given.shape[-1:] != (SIZE,):
        found = show(observations)
        if given is not None and given.ndim:
            found = f"shape {given.shape} of {given.dtype}"
        raise InputError(
            f"give observations of {SIZE} numbers each, such as a batch's or an AEC env's "
            f'["observation"], not {found}'
        )
    batch = np.require(given.reshape(-1, SIZE), FLOAT, ("C", "A", "W"))
    if layout.shows_kind(batch, "recent"):
        raise InputError('a "recent" observation lacks the unseen counts; give a full one')
    for start in range(0, len(batch), _ROWS_AT_ONCE):
        if fault := first_fault(batch[start : start + _ROWS_AT_ONCE], rules):
            raise InputError(f"observation {start + fault[0]}: {fault[1]}")
    return batch, given.shape[:-1]
