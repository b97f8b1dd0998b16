"""The native Gymnasium vector environment."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv

from garbage_env import checks, reading
from garbage_env.agents import AgentLike
from garbage_env.cards import MASKS
from garbage_env.envs.batch import Batch, Step, seeds_from
from garbage_env.envs.setup import RENDER_FPS, RENDER_MODES, Setup, observation_space
from garbage_env.errors import InputError, StateError
from garbage_env.kernel.layout import ACTIONS, DRAW, Array
from garbage_env.rules import RulesLike


def _autoreset_mode(mode: Any) -> AutoresetMode:
    modes = {one.name.lower(): one for one in AutoresetMode}
    if mode in [*modes.values(), *(one.value for one in modes.values())]:
        return AutoresetMode(mode)
    return modes[checks.choice("autoreset_mode", reading.name(mode), list(modes))]


class GarbageVectorEnv(VectorEnv):
    """`num_envs` copies of `GarbageEnv`, stepped in one compiled call, with its keywords.

    Game i after `reset(seed=s)` equals a single env after `reset(seed=s + i)`, whatever the
    number of `workers` (threads). Every array that it returns is new.
    """

    metadata = {  # noqa: RUF012
        "render_modes": RENDER_MODES,
        "render_fps": RENDER_FPS,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        num_envs: int = 1,
        rules: RulesLike = None,
        *,
        opponent: AgentLike | Sequence[AgentLike] = "greedy",
        seat: int | None = None,
        reward: str = "match",
        skip_forced: bool = False,
        on_illegal: str = "forfeit",
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        workers: int = 1,
        **options: Any,
    ) -> None:
        more = ("opponent", "seat", "autoreset_mode", "workers")
        setup = Setup(rules, reward, skip_forced, on_illegal, render_mode, options, more)
        setup.seat_learner(opponent, seat)
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self._batch = Batch(setup, num_envs, workers)
        self.rules, self.render_mode, self.num_envs = setup.rules, render_mode, self._batch.count
        self.single_observation_space = observation_space()
        self.single_action_space = spaces.Discrete(ACTIONS)
        self.observation_space = _batched(self.single_observation_space, self.num_envs)
        self.action_space = spaces.MultiDiscrete(np.full(self.num_envs, ACTIONS))
        self._everywhere = np.ones(self.num_envs, bool)
        self._seeded_from: np.random.Generator | None = None

    def _infos(self, masks: Array, illegal: Array, present: Array) -> dict[str, Any]:
        return {
            "action_mask": masks,
            "_action_mask": present.copy(),
            "illegal": illegal,
            "_illegal": present.copy(),
        }

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Array, dict[str, Any]]:
        seeds = None if seed is None else seeds_from(seed, self.num_envs)
        chosen = options.get("reset_mask") if isinstance(options, dict) else None
        if chosen is not None and (np.shape(chosen), np.asarray(chosen).dtype) != (
            (self.num_envs,),
            bool,
        ):
            raise InputError(f"reset_mask must be {self.num_envs} booleans")
        if self.np_random is not self._seeded_from and not isinstance(seeds, range):
            fresh = self.np_random.integers(1 << 63, size=self.num_envs).tolist()
            seeds = [
                new if old is None else old
                for old, new in zip(seeds or [None] * self.num_envs, fresh, strict=True)
            ]
        step = self._batch.reset(seeds, options, chosen)
        super().reset(seed=seeds.start if isinstance(seeds, range) else None)
        self._seeded_from = self.np_random
        if self.render_mode == "human":
            self.render()
        return step.observations, self._infos(step.masks, step.illegal, self._everywhere)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        if self.autoreset_mode is AutoresetMode.DISABLED and self._batch.waits_for_deal().any():
            raise StateError('a match is over; call reset(options={"reset_mask": ...})')
        step, final = self._batch.step(actions, self.autoreset_mode is AutoresetMode.SAME_STEP)
        infos = self._infos(step.masks, step.illegal, self._everywhere)
        if len(final):
            infos |= self._final_infos(step, final)
        if self.render_mode == "human":
            self.render()
        return step.observations, step.rewards, step.ended, np.zeros(self.num_envs, bool), infos

    def _final_infos(self, step: Step, final: Array) -> dict[str, Any]:
        observations = np.full(self.num_envs, None, object)
        for row, observation in zip(np.flatnonzero(step.ended), final, strict=True):
            observations[row] = observation
        masks = MASKS.take(step.ended * (1 << DRAW), axis=0)
        return {
            "final_obs": observations,
            "_final_obs": step.ended.copy(),
            "final_info": self._infos(masks, step.illegal & step.ended, step.ended),
            "_final_info": step.ended.copy(),
        }

    def action_masks(self) -> Array:
        return self._batch.masks()

    def render(self) -> tuple[Any, ...] | None:
        """A frame per game. `"human"` prints the first game alone."""
        if self.render_mode in ("ansi", "rgb_array"):
            return tuple(self._batch.render(self.render_mode, range(self.num_envs)))
        self._batch.render(self.render_mode, [0])
        return None


def _batched(space: spaces.Box, count: int) -> spaces.Box:
    """The space of a batch. Its bounds repeat one row: full ones would take 1.5 KB a game."""
    batched = spaces.Box(space.low, space.high, dtype=np.float32)
    batched._shape = shape = (count, *space.shape)
    for bounds in ("low", "high", "bounded_below", "bounded_above"):
        setattr(batched, bounds, np.broadcast_to(getattr(space, bounds), shape))
    return batched
