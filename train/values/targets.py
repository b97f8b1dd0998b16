"""The rollouts and TD targets that the solver's networks are fitted on."""

import numpy as np

from garbage_env.game.state import State
from garbage_env.kernel.entries import rollouts
from garbage_env.kernel.layout import MAX_PLAYERS, OVER, Array
from garbage_env.kernel.values import features
from garbage_env.rules import Rules
from garbage_env.values import fitted, networks

_LAMBDA = 0.85  # How much of the next card's error counts towards this one's.
_A_CARD_AHEAD = 0.6  # In log-odds of the match. It only has to rank a round's endings.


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
