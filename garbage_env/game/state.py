"""Allocates, seeds and stacks the kernel's arrays."""

import functools
import hashlib
import secrets
from collections import Counter
from typing import Any

import numpy as np

from garbage_env.errors import InputError
from garbage_env.game import cards
from garbage_env.game.observations import SIZE, views
from garbage_env.inputs import checks
from garbage_env.kernel.layout import ASK_ALWAYS, CARD_KINDS, GAME, MAX_PLAYERS, NOBODY, Array
from garbage_env.rules import FLAGS, MAX_CARDS, NEXT_STARTER, WILDS_FINISH, Rules

# An endless deck's pile holds only stacked cards and the latest discards.
ENDLESS_PILE = 512
_RENAMED_FIELDS = {"table": "seating"}


def allocate(rules: Rules, count: int) -> tuple[Array, Array]:
    """Games that are not dealt yet, with Python on every seat, and their piles."""
    games = np.zeros(count, GAME)
    packed = games["rules"]
    for flag in FLAGS:
        packed[flag] = getattr(rules, flag)
    packed["players"], packed["cards"], packed["deck"] = rules.players, rules.cards, rules.deck
    packed["sizes"][:, : rules.players] = rules.sizes
    packed["wilds_finish"] = WILDS_FINISH.index(rules.wilds_finish)
    packed["next_starter"] = NEXT_STARTER.index(rules.next_starter)
    games["seating"]["lineup"] = ASK_ALWAYS
    games["seating"]["wanted_seat"] = games["seating"]["learner"] = NOBODY
    pile = ENDLESS_PILE if rules.endless_deck else rules.cards
    return games, np.zeros((count, pile), np.int8)


@functools.lru_cache(maxsize=64)
def rules_in(observation_tail: bytes) -> Rules:
    """The rules in an observation's last fields, from `players` on. They give no starting size."""
    tail = np.frombuffer(observation_tail, np.float32)
    seen = views(np.concatenate([np.zeros(SIZE - len(tail), np.float32), np.nan_to_num(tail)]))
    return Rules(
        players=round(float(seen.players) * MAX_PLAYERS),
        copies=round(float(seen.copies) * MAX_CARDS),
        garbage=round(float(seen.garbage) * MAX_CARDS),
        wilds=round(float(seen.wild_cards) * MAX_CARDS),
        wilds_finish=WILDS_FINISH[seen.wilds_finish.argmax()],
        next_starter=NEXT_STARTER[seen.next_starter.argmax()],
        **{flag: bool(getattr(seen, flag) > 0.5) for flag in FLAGS},
    )


def copy_games(games: Array) -> Array:
    # NumPy copies a structured array field by field, which is ten times slower.
    return np.frombuffer(bytearray(games.tobytes()), GAME)


def _copy_fields(old: Array, new: Array) -> None:
    """By name, so that a field added since then is left at zero."""
    if old.dtype.names is None:
        new[...] = old
    for name in old.dtype.names or ():
        _copy_fields(old[name], new[_RENAMED_FIELDS.get(name, name)])


def owned(array: Array) -> Array:
    """An unpickled array, fit for the kernel: writable, in its own memory and in today's layout."""
    if array.dtype != GAME and "match_key" in (array.dtype.names or ()):
        _copy_fields(array, games := np.zeros(array.shape, GAME))
        return games
    return np.require(array, requirements=("OWNDATA", "WRITEABLE", "ALIGNED"))


class OwnsArrays:
    """A base for objects that write to their arrays.

    Unpickling can hand out arrays over memory that is shared or read-only, as Ray does, and the
    kernel would write there all the same.
    """

    def __setstate__(self, saved: dict[str, Any]) -> None:
        for name, value in saved.items():
            vars(self)[name] = owned(value) if isinstance(value, np.ndarray) else value


def seed_key(seed: Any) -> int:
    """A seed as 64 bits; fresh entropy for None."""
    if seed is None:
        return secrets.randbits(64)
    seed = checks.integer("seed", seed, 0)
    if seed.bit_length() <= 64:
        return seed
    return int.from_bytes(hashlib.sha256(hex(seed).encode()).digest()[:8], "little")


def stacked_pile(rules: Rules, deck: Any) -> tuple[list[int], int]:
    """A pile with `deck` on top and the rest of the cards beneath, and how many are stacked."""
    longest = ENDLESS_PILE if rules.endless_deck else MAX_CARDS
    listed = deck.tolist() if isinstance(deck, np.ndarray) else deck
    top = [cards.code(card) for card in checks.sequence("deck", listed, longest)]
    used = Counter(top)
    for card, count in used.items():
        held = rules.deck[card]
        if count > held and not (rules.endless_deck and held):
            raise InputError(
                f"the stacked deck has {count} of card {cards.CARDS[card]!r}, "
                f"but these rules have {held}"
            )
    if rules.endless_deck:
        return top + [0] * (ENDLESS_PILE - len(top)), len(top)
    rest = [card for card in range(CARD_KINDS) for _ in range(rules.deck[card] - used[card])]
    return top + rest, len(top)
