"""The native batch as a Stable-Baselines3 `VecEnv`."""

from __future__ import annotations

import copy
import secrets
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from garbage_env.agents import AgentLike
from garbage_env.envs import seeds
from garbage_env.envs.attributes import BatchAttributes
from garbage_env.envs.batch import Batch
from garbage_env.envs.descriptions import described
from garbage_env.envs.setup import RENDER_FPS, Setup
from garbage_env.errors import InputError
from garbage_env.inputs import checks
from garbage_env.kernel.layout import ACTIONS, Array
from garbage_env.rules import RulesLike


@described
class GarbageVecEnv(BatchAttributes, VecEnv):
    """Many games as a Stable-Baselines3 `VecEnv`, stepped in one compiled call.

    It is ready for `MaskablePPO`, and needs no monitor. Seed it with `seed()`, or through the
    model's `seed`. All arrays have a row per game.

    Action Space:
        $actions
        `action_masks()` gives them.

    Observation Space:
        $observation

    Rewards:
        $rewards

    Starting State:
        $start

    Episode End:
        $end
        The game is dealt again in the same step. Its info then has `terminal_observation` and
        `episode` for the match that ended, and `reset_infos` is about the next.

    Args:
        num_envs: How many games, up to a million.
        $rules
        $learner
        $keywords
        $restrictions
        $batch
        copy: Either way the arrays are new, since SB3 stores an observation after the next step.
        $options

    Version History:
        $versions
    """

    def __init__(
        self,
        num_envs: int,
        rules: RulesLike | Sequence[RulesLike] = None,
        *,
        opponent: AgentLike | Sequence[AgentLike] = "builtin:greedy",
        seat: int | None = None,
        random_sizes: bool = False,
        observation: str = "full",
        reward: str = "match",
        remove_luck: float = 0.0,
        skip_forced: bool = False,
        on_illegal: str = "forfeit",
        render_mode: str | None = None,
        workers: int = 1,
        copy: bool = True,
        max_episode_steps: int | None = None,
        covers_others: bool = False,
        on_step: Callable[[int], None] | None = None,
        fixed_opponent: bool = False,
        **options: Any,
    ) -> None:
        self._setup = Setup(locals())
        self._batch = Batch(self._setup)
        actions: gymnasium.Space = gymnasium.spaces.Discrete(ACTIONS)
        super().__init__(self._batch.count, self._setup.stamped_space(), actions)
        self.metadata["render_fps"] = RENDER_FPS  # type: ignore[assignment]
        self._actions: Any = None
        self._next_seed: int | None = None
        self._next_options: dict[str, Any] | None = None
        self._began = time.time()

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Seed the next reset, and return each game's seed.

        Args:
            seed: Game `i` gets `seed + i`. None picks one at random.
        """
        self._next_seed = secrets.randbits(63) if seed is None else checks.integer("seed", seed, 0)
        return list(range(self._next_seed, self._next_seed + self.num_envs))

    def set_options(self, options: list[dict] | dict | None = None) -> None:
        """Give the next reset its options.

        Args:
            options: `"deck"`, `"first"` or `"snapshot"`, for every game. In a list by game, all
                must be equal.
        """
        listed = options if isinstance(options, list) else [options]
        if not listed or any(other != listed[0] for other in listed):
            raise InputError("GarbageVecEnv takes one set of reset options for all its games")
        self._next_options = copy.deepcopy(listed[0])

    def reset(self) -> Array:
        """Deal every game. Returns the observations; `reset_infos` has the masks."""
        if not self._batch.state.is_dealt and self._next_seed is None:
            self.seed()  # Now and not at construction, or copies would all deal alike.
        by_game = None if self._next_seed is None else seeds.spread(self._next_seed, self.num_envs)
        step = self._batch.reset(by_game, self._next_options)
        self.reset_infos = [{"action_mask": mask, "illegal": False} for mask in step.masks]
        self._next_seed = self._next_options = None
        self._returns, self._lengths = np.zeros(self.num_envs), np.zeros(self.num_envs, np.int64)
        return step.observations

    def step_async(self, actions: Array) -> None:
        """Keep the actions for `step_wait`.

        Args:
            actions: An integer per game.
        """
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        """Play the kept actions. Returns observations, rewards, dones, and an info per game."""
        step, endings = self._batch.step(self._actions, deals_at_once=True)
        # Not in place: unpickled arrays may be shared or read-only.
        self._returns, self._lengths = self._returns + step.rewards, self._lengths + 1
        infos: list[dict[str, Any]] = [
            {"action_mask": mask, "illegal": flag, "TimeLimit.truncated": False}
            for mask, flag in zip(step.masks, step.illegal.tolist(), strict=True)
        ]
        seconds = round(time.time() - self._began, 6)
        for row, observation, mask in zip(endings.rows.tolist(), *endings[1:], strict=True):
            info, earned, length = infos[row], self._returns[row].item(), self._lengths[row].item()
            self.reset_infos[row] = {"action_mask": info["action_mask"], "illegal": False}
            info["action_mask"], info["terminal_observation"] = mask, observation
            info["TimeLimit.truncated"] = not step.terminated[row]
            info["episode"] = {"r": earned, "l": length, "t": seconds}
        self._returns[endings.rows] = self._lengths[endings.rows] = 0
        dones = step.terminated | step.truncated
        return step.observations, step.rewards.astype(np.float32), dones, infos

    def action_masks(self) -> Array:
        """Each learner's mask, as `int8[num_envs, 12]`."""
        return self._batch.masks()

    def env_method(
        self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> Any:
        """Call a method of some games, and return a result for each.

        Args:
            method_name: `"action_masks"`, `"render"` or `"set_wrapper_attr"`.
            *arguments: The name and the value, for `"set_wrapper_attr"`.
            indices: The games: an index, a list of them, or None for all.
            **keywords: The `mode`, for `"render"`.
        """
        mode = keywords.pop("mode", self.render_mode) if method_name == "render" else None
        if keywords:
            raise InputError(f"{method_name} takes no keyword {next(iter(keywords))!r}")
        if method_name == "action_masks":
            return self.action_masks()[slice(None) if indices is None else self._games_at(indices)]
        if method_name == "render":
            return self._batch.render(mode, self._games_at(indices))
        if method_name == "set_wrapper_attr" and len(arguments) == 2:
            self.set_attr(*arguments, indices=indices)
            return [True] * len(self._games_at(indices))
        raise AttributeError(f"the games of a GarbageVecEnv have no method {method_name!r}")

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """An attribute of some games.

        Args:
            attr_name: Any of the constructor's keywords.
            indices: The games: an index, a list of them, or None for all.
        """
        return self._get_by_game(attr_name, self._games_at(indices))

    def has_attr(self, attr_name: str) -> bool:
        """Whether `get_attr` can give an attribute.

        Args:
            attr_name: Its name.
        """
        return hasattr(self, attr_name)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Change a setting.

        Args:
            attr_name: `"opponent"`, which plays from each game's next deal, or `"render_mode"`.
            value: Its new value.
            indices: The games: an index, a list of them, or None for all.
        """
        self._set_by_game(attr_name, [(value, self._games_at(indices))])

    def _games_at(self, indices: VecEnvIndices) -> Sequence[int]:
        if indices is None:
            return range(self.num_envs)
        count, listed = self.num_envs, indices if isinstance(indices, Iterable) else [indices]
        return [checks.integer("an index", row, -count, count - 1) % count for row in listed]

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None
    ) -> list[bool]:
        """True for SB3's `Monitor`, whose `episode` infos this env gives itself, and else False.

        Args:
            wrapper_class: The wrapper to ask about.
            indices: The games: an index, a list of them, or None for all.
        """
        return [wrapper_class.__name__ == "Monitor" for _ in self._games_at(indices)]

    def get_images(self) -> list[Any]:
        """An RGB array for each game."""
        return self._batch.render("rgb_array", range(self.num_envs))

    def render(self, mode: str | None = None) -> Any:
        """Tiled pictures for `"rgb_array"`; else the first game as text.

        Args:
            mode: A render mode. None takes the env's.
        """
        if (mode or self.render_mode) in ("ansi", "human"):
            return self._batch.render(mode or self.render_mode, [0])[0]
        return super().render(mode)

    def close(self) -> None:
        """Does nothing: the env holds no resources."""
