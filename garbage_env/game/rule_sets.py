"""The rule sets among which each match picks one, in the form that the kernel reads."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from garbage_env.kernel.layout import ENDLESS_PILE, RULES, Array
from garbage_env.rules import CHOICES, Rules


def pile_length(rules: Rules) -> int:
    return ENDLESS_PILE if rules.endless_deck else rules.cards


@functools.lru_cache(maxsize=256)
def _packed(rules: Rules) -> bytes:
    packed = np.zeros(1, RULES)
    for name in RULES.names or ():
        value = getattr(rules, name)
        if name == "sizes":
            packed[name][:, : rules.players] = value
        else:
            packed[name] = CHOICES[name].index(value) if name in CHOICES else value
    return packed.tobytes()


class RuleSets:
    """Some `Rules` with one number of players. Most games have just one."""

    __slots__ = ("listed", "packed", "pile_length", "players")

    def __init__(self, listed: Sequence[Rules]) -> None:
        self.listed, self.players = tuple(listed), listed[0].players
        self.packed: Array = np.frombuffer(bytearray().join(map(_packed, listed)), RULES)
        self.pile_length = max(map(pile_length, listed))

    def __reduce__(self) -> tuple[Any, ...]:
        return RuleSets, (self.listed,)
