"""A finite MDP as a Gymnasium env."""

from typing import Any, SupportsIndex

import gymnasium
import numpy as np
from gymnasium import spaces

from garbage_env.errors import StateError
from garbage_env.inputs import checks
from garbage_env.kernel.layout import Array
from garbage_env.solver.folding import LOST, WON

_REWARDS = {WON: 1.0, LOST: -1.0}


class MDPEnv(gymnasium.Env):
    def __init__(self, transitions: Any, legal: Array, start: Array) -> None:
        self._transitions, self._legal = transitions, legal
        self._first_states = np.flatnonzero(start)
        self._first_chances = start[self._first_states]
        self.observation_space, self.action_space = map(spaces.Discrete, legal.shape)
        self._state: int | None = None

    def _move_to(self, states: Array, chances: Array) -> int:
        bounds = chances.cumsum()
        self._state = int(states[bounds.searchsorted(self.np_random.random() * bounds[-1])])
        return self._state

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        state = self._move_to(self._first_states, self._first_chances)
        return state, {"action_mask": self.action_masks()}

    def step(self, action: SupportsIndex) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if self._state is None or self._state in _REWARDS:
            raise StateError("no match is in play; call reset()")
        links, actions = self._transitions, self._legal.shape[1]
        row = self._state * actions + checks.action(action, actions)
        entries = slice(links.indptr[row], links.indptr[row + 1])
        state = self._move_to(links.indices[entries], links.data[entries])
        info = {"action_mask": self.action_masks()}
        return state, _REWARDS.get(state, 0.0), state in _REWARDS, False, info

    def action_masks(self) -> Array:
        if self._state is None:
            raise StateError("call reset() first")
        return self._legal[self._state].astype(np.int8)
