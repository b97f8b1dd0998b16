"""Cards and actions as users see them: 1-10, "G" and "W"; the kernel has codes."""

import functools
from typing import Any, TypeAlias, overload

import numpy as np

from garbage_env.errors import InputError, show
from garbage_env.inputs import checks
from garbage_env.kernel.layout import ACTIONS, DRAW, FIRST_SLOT, SLOTS, TAKE, Array
from garbage_env.kernel.support.bits import MASKS as MASKS

Card: TypeAlias = int | str

CARDS: tuple[Card, ...] = (*range(1, SLOTS + 1), "G", "W")  # By code.
_CODES: dict[Any, int] = {card: code for code, card in enumerate(CARDS)}
_CARD_TYPES = (int, str, np.integer)


def code(card: Any) -> int:
    if isinstance(card, _CARD_TYPES) and not isinstance(card, bool) and card in _CODES:
        return _CODES[card]
    raise InputError(f'a card is a number from 1 to 10, "G" or "W", not {show(card)}')


@functools.cache
def _actions_in(legal: int) -> tuple[int, ...]:
    return tuple(action for action in range(ACTIONS) if legal >> action & 1)


def actions_in(legal: int) -> list[int]:
    return list(_actions_in(legal))


@overload
def slot_action(slot: int | np.integer) -> int: ...
@overload
def slot_action(slot: Array) -> Array: ...
def slot_action(slot: Any) -> Any:
    """The action that puts the wild in hand on a slot.

    Args:
        slot: From 1 to 10, as the cards are numbered. A NumPy array of slots gives one of actions.
    """
    if isinstance(slot, np.ndarray) and slot.ndim:
        for end in np.array([slot.min(initial=1), slot.max(initial=1)]).tolist():
            checks.integer("slot", end, 1, SLOTS)
    elif isinstance(slot, list | tuple) or getattr(slot, "shape", None):
        raise InputError(f"give one slot or a NumPy array of them, not {show(slot)}")
    else:
        slot = checks.integer("slot", slot, 1, SLOTS)
    return FIRST_SLOT + slot - 1


def action_name(action: int) -> str:
    return {DRAW: "draw", TAKE: "take"}.get(action) or f"wild on slot {action - FIRST_SLOT + 1}"


def illegal_message(action: int, legal: int) -> str:
    return f"action {action} ({action_name(action)}) is illegal; legal: {actions_in(legal)}"
