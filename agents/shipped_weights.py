"""`ppo`: the trained agents that come with the package."""

import functools
import warnings
from importlib import resources
from importlib.resources.abc import Traversable
from typing import cast

from garbage_env.agents import weights
from garbage_env.agents.base import ByRules
from garbage_env.agents.network import Network
from garbage_env.kernel.layout import Array
from garbage_env.rules import Rules, differences

SHIPPED = {
    f"{preset}-{players}p": Rules.preset(preset, players=players)
    for preset in ("regal", "classic")
    for players in (2, 3, 4)
}


def nearest(rules: Rules) -> str:
    """Whether wilds finish changes best play most; the number of players comes next."""
    return f"{'regal' if rules.wilds_finish == 'never' else 'classic'}-{rules.players}p"


def file_of(name: str) -> Traversable:
    return resources.files("garbage_env.agents") / "shipped" / f"{name}.safetensors"


@functools.cache
def _load(name: str) -> Network:
    with resources.as_file(file_of(name)) as path:
        return cast(Network, weights.load(path))


class ShippedAgent(ByRules):
    name = "ppo"

    def __init__(self, rules: Rules | None) -> None:
        self._chosen: dict[Rules, str] = {}
        if rules is not None:
            self._chosen[rules.replace(size=10)] = self._name_for(rules)

    def _name_for(self, rules: Rules) -> str:
        if rules not in self._chosen:
            name = self._chosen[rules] = nearest(rules)
            if differing := differences(rules, SHIPPED[name]):
                warnings.warn(
                    f"no shipped ppo was trained on these rules ({'; '.join(differing)}); "
                    f"using the nearest, {name}",
                    stacklevel=2,
                )
        return self._chosen[rules]

    def choose_under(self, rules: Rules, observations: Array, masks: Array) -> Array:
        return _load(self._name_for(rules)).choose(observations, masks)
