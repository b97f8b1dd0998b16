"""What a snapshot keeps for "recent" observations: the counts when each seat last acted."""

from typing import Any

import numpy as np

from garbage_env.errors import InputError
from garbage_env.game.state import State
from garbage_env.inputs import checks
from garbage_env.kernel.layout import CARD_KINDS, FACE_DOWN_POOL, SLOTS, STOCK_POOL, Record
from garbage_env.rules import Rules

_POOLS = {"stock_pool": STOCK_POOL, "face_down_pool": FACE_DOWN_POOL}
_KEYS = ("before_reshuffle", *_POOLS)


def dump(state: State) -> list[dict[str, Any] | None]:
    """By seat. None for an opponent's, and for one that has not acted in this round."""
    marks = state.games[0]["marks"]
    pools = np.concatenate([marks["numbers"], marks["others"]], axis=2)
    return [
        {
            "before_reshuffle": not marks["since_shuffle"] >> seat & 1,
            **{key: pools[seat, pool].tolist() for key, pool in _POOLS.items()},
        }
        if marks["since_deal"] >> seat & 1 and not marks["last_call"][seat]
        else None
        for seat in range(state.players)
    ]


def load(saved: Any, rules: Rules, game: Record) -> None:
    """Mark a game whose cards are loaded."""
    if len(checks.sequence("acted", saved, rules.players)) != rules.players:
        raise InputError(f"acted must list {rules.players} seats")
    for seat, mark in enumerate(saved):
        if mark is not None:
            _load_seat(mark, seat, rules, game)


def _load_seat(mark: Any, seat: int, rules: Rules, game: Record) -> None:
    for key in checks.fields("a seat in acted", mark, _KEYS):
        checks.choice("key in acted", key, _KEYS)
    marks, same_stock = game["marks"], not checks.boolean(_KEYS[0], mark[_KEYS[0]])
    if not (same_stock or game["reshuffles"]):
        raise InputError("before_reshuffle is true, but this round has had no reshuffle")
    marks["since_deal"] |= 1 << seat
    marks["since_shuffle"] |= same_stock << seat
    least = {  # A pool only shrinks, but for the stock's at a reshuffle.
        STOCK_POOL: game["pools"][STOCK_POOL] * same_stock,
        FACE_DOWN_POOL: game["pools"][FACE_DOWN_POOL if game["reshuffles"] else STOCK_POOL],
    }
    for key, pool in _POOLS.items():
        if len(checks.sequence(key, mark[key], CARD_KINDS)) != CARD_KINDS:
            raise InputError(f"{key} must list {CARD_KINDS} counts")
        counts = [
            checks.integer(f"a count in {key}", *bounded)
            for bounded in zip(mark[key], least[pool].tolist(), rules.deck, strict=True)
        ]
        marks["numbers"][seat, pool], marks["others"][seat, pool] = counts[:SLOTS], counts[SLOTS:]
