"""The rule sets that the solver's networks are fitted on, their rollouts and TD targets."""

import numpy as np

from garbage_env.game.state import State
from garbage_env.kernel.entries import rollouts
from garbage_env.kernel.layout import MAX_CARDS, MAX_PLAYERS, OVER, Array
from garbage_env.kernel.values import features
from garbage_env.rules import Rules
from garbage_env.values import fitted, networks

_WILD_RULES = [("never", True), ("always", True), ("except_last_round", True), ("always", False)]
_WILD_SHARES = [0.3, 0.25, 0.1, 0.35]
_LAMBDA = 0.85  # How much of the next card's error counts towards this one's.
_A_CARD_AHEAD = 0.6  # In log-odds of the match. It only has to rank a round's endings.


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


def rough_stakes(players: int) -> Array:
    """Chances before each round that favour the smaller tableau."""
    strength = np.exp(-_A_CARD_AHEAD * fitted.every_size(players))
    table = np.zeros((len(strength), MAX_PLAYERS, MAX_PLAYERS))
    table[:, :, :players] = (strength / strength.sum(axis=1, keepdims=True))[:, None]
    return table


class Rollouts:
    """One endless run of rounds under one rule set."""

    def __init__(self, rules: Rules, duels: features.Duels, stakes: Array, seed: int) -> None:
        self.rules, self._duels, self._stakes = rules, duels, stakes
        self._state = State.new(rules)
        self._state.seed(seed)
        self._state.deal()
        self._state.games["phase"] = OVER

    def collect(self, tensors: networks.Tensors, samples: Array) -> None:
        value_fn = fitted.assemble(self.rules, tensors, self._duels, self._stakes)
        rollouts.collect(value_fn, self._state.games, self._state.piles, samples)


def _follows(odds: Array) -> Array:
    """Each place's chance to finish in a last turn."""
    return np.sum([np.roll(odds[..., k], k, axis=-1) for k in range(1, odds.shape[-1])], axis=0)


def td_targets(samples: Array, players: int) -> dict[str, Array]:
    """What the networks should say, by rule set, card and place.

    A card's TD error is the mean of the odds after it, less those before. No luck is in that, so
    summing the errors of the cards that follow costs little noise.
    """
    before, expected, after = (
        samples[key][..., :players, :players] for key in ("before", "expected", "after")
    )
    td_errors, decay = expected - before, _LAMBDA * (np.diff(samples["round"]) == 0)
    for card in reversed(range(samples.shape[1] - 1)):
        td_errors[:, card] += decay[:, card, None, None] * td_errors[:, card + 1]
    seats = (samples["mover"][..., None] + np.arange(players)) % players
    luck = np.take_along_axis(after - expected, seats[..., None], axis=2)
    return {
        "inputs": samples["inputs"][..., : features.inputs_for(players)],
        "known": samples["known"][..., :players, :players],
        "centered": samples["centered"],
        "odds": np.take_along_axis(before + td_errors, seats[..., None], axis=2),
        "luck": np.concatenate([luck[..., 0], _follows(luck)], axis=-1),
    }
