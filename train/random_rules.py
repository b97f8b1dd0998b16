"""Rule sets at random, for networks that must serve under any rules."""

import numpy as np

from garbage_env.kernel.layout import MAX_CARDS
from garbage_env.rules import Rules

_WILD_RULES = [("never", True), ("always", True), ("except_last_round", True), ("always", False)]
_WILD_SHARES = [0.3, 0.25, 0.1, 0.35]


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _share_of(rng: np.random.Generator, copies: int, low: float, high: float) -> int:
    """So many times the copies, but now and then none, or as many as a deck may have."""
    kind = rng.random()
    return (
        0 if kind < 0.05 else round(copies * _log_uniform(rng, low, high if kind < 0.96 else 250))
    )


def any_rules(rng: np.random.Generator, players: int) -> Rules:
    """Rules from the whole range, but mostly with such decks as people own."""
    while True:
        copies = int(_log_uniform(rng, players + 1, 14 if rng.random() < 0.85 else 101))
        garbage, wilds = _share_of(rng, copies, 0.25, 14), _share_of(rng, copies, 0.2, 5)
        if 10 * copies + garbage + wilds <= MAX_CARDS:
            break
    finish, bounce = _WILD_RULES[rng.choice(len(_WILD_RULES), p=_WILD_SHARES)]
    return Rules(
        players=players,
        copies=copies,
        garbage=garbage,
        wilds=wilds,
        wilds_finish=finish,
        wilds_bounce=bounce,
        last_turn=bool(rng.random() < 0.25),
        endless_deck=bool(players > 2 and rng.random() < 0.06),
    )


def curriculum(players: int, count: int, seed: int) -> list[Rules]:
    """A fifth of the rule sets have a preset's deck, and half of those are the preset itself."""
    rng = np.random.default_rng([seed, players])
    rule_sets = [any_rules(rng, players) for _ in range(count)]
    for index in range(count // 5):
        preset = Rules.preset(("regal", "classic")[index % 2], players=players)
        deck = {key: getattr(preset, key) for key in ("copies", "garbage", "wilds")}
        rule_sets[index] = preset if index % 4 < 2 else rule_sets[index].replace(**deck)
    return rule_sets


def for_policies(players: int, count: int, seed: int) -> list[Rules]:
    """With the options that a value function has no need to learn, and a policy has."""
    rng = np.random.default_rng([seed, players, count])
    return [
        any_rules(rng, players).replace(
            endless_deck=bool(rng.random() < 0.15), opening_discard=bool(rng.random() < 0.25)
        )
        for _ in range(count)
    ]
