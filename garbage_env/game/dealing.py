"""Deals a game that is true to an observation."""

import contextlib
from typing import Any

import numpy as np

from garbage_env.errors import InputError
from garbage_env.game import batches, snapshots
from garbage_env.game.cards import CARDS, Card
from garbage_env.game.observations import SIZE, SLICES, Views, rules_in, views
from garbage_env.game.state import State
from garbage_env.kernel.layout import SLOTS, WILD, Array
from garbage_env.rules import Rules


def true_to(observation: Any, size: Any) -> State:
    """A game whose seat 0 has this observation. Its hidden cards are sorted, not shuffled."""
    batch, shape = batches.checked(observation)
    if shape:
        raise InputError(f"give one observation, such as a batch's row, not shape {(*shape, SIZE)}")
    try:
        rules = rules_in(batch[0, SLICES["players"].start :].tobytes()).replace(size=size)
        return _load(_snapshot(views(batch[0]), rules), rules)
    except InputError as error:
        raise InputError(f"no game has this observation: {error}") from None


def _load(snapshot: dict[str, Any], rules: Rules) -> State:
    if snapshot["phase"] == "over":  # The seat to move has either won or forfeited.
        mover = snapshot["to_move"]
        with contextlib.suppress(InputError):
            return snapshots.load(snapshot | {"winner": mover}, State.new(rules))
        snapshot = snapshot | {"offender": mover}
    return snapshots.load(snapshot, State.new(rules))


def _listed(counts: Array) -> list[Card]:
    return [card for card, count in zip(CARDS, counts.tolist(), strict=True) for _ in range(count)]


def _marked(one_hot: Array) -> int | None:
    return int(one_hot.argmax()) if one_hot.any() else None


def _snapshot(parts: Views[Array], rules: Rules) -> dict[str, Any]:
    """The loader of snapshots checks it: that the cards add up, and that the round can go on."""
    pools = [parts.stock_pool, parts.face_down_pool]
    in_stock, unturned = np.rint(np.multiply(pools, rules.deck)).astype(int)
    sizes = [round(size * SLOTS) for size in parts.sizes[: rules.players].tolist()]
    phase, reshuffled = snapshots.PHASES[parts.phase.argmax()], bool(parts.reshuffled)
    hidden = [CARDS[0]] * SLOTS * rules.players if rules.endless_deck else _listed(unturned)
    tableaus = [
        [_slot(parts, seat, slot, hidden) for slot in range(size)]
        for seat, size in enumerate(sizes)
    ]
    discards = [] if (top := _marked(parts.discard)) is None else [CARDS[top]]
    stock = [] if rules.endless_deck else _listed(in_stock) if reshuffled else hidden
    if discards and not rules.endless_deck:  # All that is nowhere else lies beneath the top one.
        placed = [slot["card"] for tableau in tableaus for slot in tableau]
        elsewhere = stock + placed + discards + [CARDS[WILD]] * (phase == "wild")
        discards[:0] = _listed(np.subtract(rules.deck, [elsewhere.count(card) for card in CARDS]))
    return {
        "format": 1,
        "rules": rules.to_dict(),
        "round": 1,
        "sizes": sizes,
        "to_move": int(parts.to_move.argmax()),
        "phase": phase,
        "winner": None,
        "starter": int(parts.starter.argmax()),
        "finisher": _marked(parts.finisher),
        "reshuffles": int(reshuffled),
        "tableaus": tableaus,
        "stock": stock,
        "discards": discards,
    }


def _slot(parts: Views[Array], seat: int, slot: int, hidden: list[Card]) -> dict[str, Any]:
    """What a slot holds. A face-down one takes its card from `hidden`."""
    if not parts.face_down[seat, slot]:
        return {"card": CARDS[WILD if parts.wilds[seat, slot] else slot], "up": True}
    return {"card": hidden.pop(), "up": False}
