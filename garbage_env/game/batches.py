"""Checks a batch of observations that someone wants judged under some rules."""

from typing import Any

import numpy as np

from garbage_env.errors import InputError, show
from garbage_env.game import observations as layout
from garbage_env.game.observations import FLOAT, SIZE, SLICES
from garbage_env.inputs import checks
from garbage_env.kernel.entries import answers
from garbage_env.kernel.layout import GAME, Array
from garbage_env.rules import Rules, differences

_ROUNDING = 1e-4  # A tenth of the least step in any value.
_ROWS_AT_ONCE = 16_384


def _problem(batch: Array, rules: Rules) -> tuple[int, str] | None:
    """A row that no game under these rules shows, and why."""
    if (is_odd := ~((batch >= 0) & (batch <= 1)).all(axis=1)).any():
        return int(is_odd.argmax()), "its values must be from 0 to 1, as the env gives them"
    rewritten = np.empty_like(batch)
    answers.rewrite(np.zeros(1, GAME), batch, rewritten)
    if (differs := np.abs(rewritten - batch) > _ROUNDING).any():
        row = int(differs.any(axis=1).argmax())
        part = next(name for name, place in SLICES.items() if differs[row, place].any())
        return row, f"no game has it, since its {part} does not fit the rest"
    options = rewritten[:, SLICES["players"].start :]
    for row in (0, int((options != options[0]).any(axis=1).argmax())):
        found = layout.rules_in(options[row].tobytes())
        if differing := [one for one in differences(found, rules) if not one.startswith("size")]:
            return row, f"it has other rules ({'; '.join(differing)})"
    if (is_odd := ~_adds_up(layout.views(rewritten), rules)).any():
        return int(is_odd.argmax()), "no game has it, since its unseen cards do not add up"
    return None


def _adds_up(seen: layout.Views[Array], rules: Rules) -> Array:
    in_stock, unturned = (
        pool @ np.array(rules.deck) for pool in (seen.stock_pool, seen.face_down_pool)
    )
    if rules.endless_deck:
        return in_stock > rules.cards - 0.5
    stock, face_down = seen.stock_size * rules.cards, seen.face_down.sum(axis=(1, 2))
    together = 1 - seen.reshuffled
    gaps = in_stock - stock - together * face_down, unturned - face_down - together * stock
    return np.abs(gaps).max(axis=0) < 0.5


def checked(observations: Any, rules: Rules) -> tuple[Array, tuple[int, ...]]:
    """The observations as a batch for the kernel, and the shape that they came in."""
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
        raise InputError('a "recent" observation lacks the unseen counts; give full ones')
    for start in range(0, len(batch), _ROWS_AT_ONCE):
        if problem := _problem(batch[start : start + _ROWS_AT_ONCE], rules):
            raise InputError(f"observation {start + problem[0]}: {problem[1]}")
    return batch, given.shape[:-1]
