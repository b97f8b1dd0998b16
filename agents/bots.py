"""The baseline bots. An env or the arena plays them inside the kernel instead of calling them."""

import numpy as np

from garbage_env.agents.base import BuiltIn
from garbage_env.game import state
from garbage_env.game.unpickling import OwnsArrays
from garbage_env.kernel import layout
from garbage_env.kernel.entries import answers
from garbage_env.kernel.layout import GAME, Array

CONTROLLERS = {
    "random": layout.RANDOM,
    "draw_only": layout.DRAW_ONLY,
    "greedy": layout.GREEDY,
    "numbers_only": layout.NUMBERS_ONLY,
    "counter": layout.COUNTER,
}


class Bot(BuiltIn, OwnsArrays):
    def __init__(self, name: str, seed: int | None) -> None:
        self.name, self.controller = name, CONTROLLERS[name]
        self.observation = "full" if name == "counter" else None
        self._scratch = np.zeros(1, GAME)
        self._scratch["match_key"] = state.seed_key(seed)

    def choose(self, observations: Array, masks: Array) -> Array:
        actions = np.empty(len(masks), np.int64)
        answers.bot_actions(self._scratch, self.controller, observations, masks, actions)
        return actions
