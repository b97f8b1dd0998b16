"""`ppo`: the trained agents that come with the package."""

import functools
from importlib import resources
from importlib.resources.abc import Traversable
from typing import cast

from garbage_env.agents import weights
from garbage_env.agents.base import ByRules
from garbage_env.agents.network import Network
from garbage_env.kernel.layout import Array
from garbage_env.rules import Rules

_PLAYERS = (2, 3, 4)
PRESETS = {
    Rules.preset(preset, players=players): f"{preset}-{players}p"
    for preset in ("regal", "classic")
    for players in _PLAYERS
}
NAMES = (*PRESETS.values(), *(f"general-{players}p" for players in _PLAYERS))


@functools.lru_cache(maxsize=1024)
def name_for(rules: Rules) -> str:
    """A preset's own agent plays its rounds too, whatever their sizes and whoever starts them."""
    within_a_round = rules.replace(size=10, single_round=False, next_starter="winner")
    return PRESETS.get(within_a_round, f"general-{rules.players}p")


def file_of(name: str) -> Traversable:
    return resources.files("garbage_env.agents") / "shipped" / f"{name}.safetensors"


@functools.cache
def load(name: str) -> Network:
    with resources.as_file(file_of(name)) as path:
        return cast(Network, weights.load(path))


class ShippedPPO(ByRules):
    name = "ppo"

    def __init__(self) -> None:
        # It holds them all, so that a pickle plays on alike in a release with other weights.
        self._networks = {name: load(name) for name in NAMES}

    def choose_under(self, rules: Rules, observations: Array, masks: Array) -> Array:
        return self._networks[name_for(rules)].choose(observations, masks)
