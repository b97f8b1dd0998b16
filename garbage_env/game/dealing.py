"""Deals a game that is true to an observation."""

import contextlib
from typing import Any

import numpy as np

from garbage_env.errors import InputError, show
from garbage_env.game import observations, snapshots
from garbage_env.game.cards import CARDS, Card
from garbage_env.game.observations import SIZE, SLICES, Views, views
from garbage_env.game.state import State
from garbage_env.inputs import checks
from garbage_env.kernel.layout import SLOTS, WILD, Array
from garbage_env.rules import Rules

_ROUNDING = 1e-4  # A tenth of the least step in any value.


def true_to(observation: Any, size: Any) -> State:
    """A game whose seat 0 has this observation. Its hidden cards are sorted, not shuffled."""
    given = checks.array(observation)
    if given is None or given.dtype.kind not in "iuf" or given.shape != (SIZE,):
        found = show(observation) if given is None or not given.ndim else f"shape {given.shape}"
        raise InputError(
            f'give one observation of {SIZE} numbers, such as an AEC env\'s ["observation"] or a '
            f"row of a batch, not {found}"
        )
    if not ((given >= 0) & (given <= 1)).all():
        raise InputError("no game has this observation: its values must be from 0 to 1")
    given = given.astype(np.float32)
    if observations.shows_kind(given[None], "recent"):
        raise InputError('a "recent" observation lacks the unseen counts; give a full one')
    try:
        rules = observations.rules_in(given[SLICES["players"].start :].tobytes())
        rules = rules.replace(size=size)
        state = _load(_snapshot(views(given), rules), rules)
    except InputError as error:
        reason = str(error).removeprefix("broken snapshot: ")
        raise InputError(f"no game has this observation: {reason}") from None
    differs = np.abs(state.observe(0)[0] - given) > _ROUNDING
    if differs.any():
        part = next(name for name, place in SLICES.items() if differs[place].any())
        raise InputError(f"no game has this observation: its {part} does not fit the rest")
    return state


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


def _snapshot(seen: Views[Array], rules: Rules) -> dict[str, Any]:
    """The loader of snapshots checks it: that the cards add up, and that the round can go on."""
    pools = [seen.stock_pool, seen.face_down_pool]
    in_stock, unturned = np.rint(np.multiply(pools, rules.deck)).astype(int)
    sizes = [round(size * SLOTS) for size in seen.sizes[: rules.players].tolist()]
    phase, reshuffled = snapshots.PHASES[seen.phase.argmax()], bool(seen.reshuffled)
    hidden = [CARDS[0]] * SLOTS * rules.players if rules.endless_deck else _listed(unturned)
    tableaus = [
        [_slot(seen, seat, slot, hidden) for slot in range(size)] for seat, size in enumerate(sizes)
    ]
    discards = [] if (top := _marked(seen.discard)) is None else [CARDS[top]]
    stock = [] if rules.endless_deck else _listed(in_stock) if reshuffled else hidden
    if discards and not rules.endless_deck:  # All that is nowhere else lies beneath the top one.
        placed = [held["card"] for tableau in tableaus for held in tableau]
        elsewhere = stock + placed + discards + [CARDS[WILD]] * (phase == "wild")
        discards[:0] = _listed(np.subtract(rules.deck, [elsewhere.count(card) for card in CARDS]))
    return {
        "format": 1,
        "rules": rules.to_dict(),
        "round": 1,
        "sizes": sizes,
        "to_move": int(seen.to_move.argmax()),
        "phase": phase,
        "winner": None,
        "starter": int(seen.starter.argmax()),
        "finisher": _marked(seen.finisher),
        "reshuffles": int(reshuffled),
        "tableaus": tableaus,
        "stock": stock,
        "discards": discards,
    }


def _slot(seen: Views[Array], seat: int, slot: int, hidden: list[Card]) -> dict[str, Any]:
    """What a slot holds. A face-down one takes its card from `hidden`."""
    if not seen.face_down[seat, slot]:
        return {"card": CARDS[WILD if seen.wilds[seat, slot] else slot], "up": True}
    if not hidden:
        raise InputError("it has more face-down cards than unseen ones")
    return {"card": hidden.pop(), "up": False}
