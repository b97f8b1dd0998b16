"""Adapters for libraries that want the mask somewhere else."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from garbage_env.kernel.layout import ACTIONS, Array


class MaskInObservation(gymnasium.ObservationWrapper, gymnasium.utils.RecordConstructorArgs):
    """Puts the mask into the observation, as RLlib expects.

    Observations become `{"observations": float32[152], "action_mask": float32[12]}`.

    Args:
        env: A `GarbageEnv`, bare or wrapped.
    """

    def __init__(self, env: gymnasium.Env) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self._masks = env.get_wrapper_attr("action_masks")
        self.observation_space = spaces.Dict(
            observations=env.observation_space, action_mask=spaces.Box(0, 1, (ACTIONS,), np.float32)
        )

    def observation(self, observation: Array) -> dict[str, Any]:
        """The dict that this wrapper hands out.

        Args:
            observation: What the env inside gave.
        """
        return {"observations": observation, "action_mask": self._masks().astype(np.float32)}
