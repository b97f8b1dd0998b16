"""The wrappers between a model and its games. Unknown ones are tried on a copy of the env."""

import copy
import itertools
import re
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common import vec_env
from stable_baselines3.common.monitor import Monitor

from garbage_env.envs.single import GarbageEnv
from garbage_env.errors import InputError
from garbage_env.game.observations import shows_kind
from garbage_env.kernel.layout import Array
from garbage_env.train.sb3 import transforms
from garbage_env.train.vec_env import GarbageVecEnv

_RECORDERS = (vec_env.VecVideoRecorder, gymnasium.wrappers.RecordVideo)
_HARMLESS = (
    *(GarbageEnv, GarbageVecEnv, vec_env.DummyVecEnv, vec_env.SubprocVecEnv),
    *(vec_env.VecMonitor, vec_env.VecCheckNan, Monitor, gymnasium.wrappers.TimeLimit),
    *(gymnasium.wrappers.RecordEpisodeStatistics, gymnasium.wrappers.OrderEnforcing, *_RECORDERS),
)
_TRIAL_STEPS = 200


def _layers(env: Any) -> Iterator[Any]:
    """The wrappers and what they wrap, outermost first, as far as they are in this process."""
    while isinstance(env, vec_env.VecEnvWrapper):
        yield env
        env = env.venv
    yield env
    for single in env.envs if isinstance(env, vec_env.DummyVecEnv) else ():
        while isinstance(single, gymnasium.Wrapper):
            yield single
            single = single.env
        yield single


def around_a_game(env: vec_env.VecEnv | None) -> list[Any]:
    """The layers between a model and its first game, outermost first."""
    return list(itertools.takewhile(lambda layer: not isinstance(layer, GarbageEnv), _layers(env)))


def stamp(space: Any) -> dict[str, Any]:
    """The keywords that our envs leave on their observation space, which a saved model keeps."""
    keywords = getattr(space, "garbage_env", {})
    if len(space.shape or ()) == 1 and shows_kind(space.low[None], "recent"):
        return {"observation": "recent"} | keywords
    return {"observation": "full"} | keywords if keywords else {}


def keyword(env: vec_env.VecEnv | None, name: str) -> Any:
    """What the games behind these wrappers were made with, or None if they cannot tell."""
    for layer in _layers(env):
        if isinstance(layer, GarbageEnv | GarbageVecEnv):
            return getattr(layer, name)
        if isinstance(layer, vec_env.SubprocVecEnv):
            stamped = stamp(layer.observation_space)
            if name in stamped or layer.closed or not layer.has_attr(name):
                return stamped.get(name)
            return layer.get_attr(name, 0)[0]
    return None


def check(env: vec_env.VecEnv) -> str | None:
    """Refuse an env that changes observations, masks or actions in a way that no transform does.

    Returns why it could not be checked, if so. The env is left as it is.
    """
    known = (*_HARMLESS, *transforms.BY_WRAPPER)
    names = {type(layer).__name__ for layer in _layers(env) if type(layer) not in known}
    if isinstance(env.unwrapped, vec_env.SubprocVecEnv):
        return _check_workers(env.unwrapped, names)
    if not (unknown := ", ".join(sorted(names))):
        return None
    if any(isinstance(layer, _RECORDERS) for layer in _layers(env)):
        return f"a trial of {unknown} would write over its videos"
    try:
        changed = _trial(_copy(env))
    except Exception as error:  # Anyone's wrapper may fail to be copied, in any way.
        raise InputError(f"{unknown} cannot be tried on a copy of its env ({error})") from error
    if changed:
        raise InputError(f"{unknown} changes the {changed}")
    return None


def _check_workers(workers: vec_env.SubprocVecEnv, unknown: set[str]) -> str | None:
    if workers.closed:
        return "its workers are closed"
    for kind in (gymnasium.ObservationWrapper, gymnasium.ActionWrapper):
        if any(workers.env_is_wrapped(kind)):
            raise InputError(f"its workers have an {kind.__name__}, which cannot be tried here")
    # An env prints as <Monitor<GarbageEnv<Garbage-v0>>>. Asking for more could fail in the worker.
    inside = re.findall(r"<(\w+)(?=<| instance>)", "".join(workers.env_method("__str__")))
    if names := unknown | set(inside) - {kind.__name__ for kind in _HARMLESS}:
        return f"{', '.join(sorted(names))} cannot be tried with worker processes"
    return None


def _copy(env: vec_env.VecEnv) -> vec_env.VecEnv:
    """A copy that writes to no monitor's file, and calls no `on_step`."""
    layers = list(_layers(env))
    left_out = [vars(layer).get("results_writer") for layer in layers]
    left_out += [game.on_step for game in layers if isinstance(game, GarbageEnv | GarbageVecEnv)]
    memo: dict[int, Any] = dict.fromkeys(map(id, left_out))
    # SB3's vector wrappers cannot be copied whole: they recurse while they are still empty.
    for layer in reversed(layers):
        if isinstance(layer, vec_env.VecEnvWrapper):
            twin = memo[id(layer)] = object.__new__(type(layer))
            memo[id(layer.class_attributes)] = layer.class_attributes
            vars(twin).update(copy.deepcopy(vars(layer), memo))
    return copy.deepcopy(env, memo)


class _SpyEnv(GarbageEnv):
    """Keeps the last observation that it gave, and the actions that it got."""

    spied_actions: list[Any]

    def reset(self, **keywords: Any) -> Any:
        result = super().reset(**keywords)
        self.spied_observations = np.array([result[0]])
        return result

    def step(self, action: Any) -> Any:
        result = super().step(action)
        self.spied_actions.append([action])
        self.spied_observations = np.array([result[0]])
        return result

    def spied_masks(self) -> Array:
        return super().action_masks()[None]


class _SpyVecEnv(GarbageVecEnv):
    """The same for a batch."""

    spied_actions: list[Any]

    def reset(self) -> Array:
        self.spied_observations = super().reset()
        return self.spied_observations.copy()

    def step_async(self, actions: Array) -> None:
        self.spied_actions.append(actions)
        super().step_async(actions)

    def step_wait(self) -> Any:
        result = super().step_wait()
        self.spied_observations = np.array(result[0])
        return result

    def spied_masks(self) -> Array:
        return super().action_masks()


def _trial(env: vec_env.VecEnv) -> str | None:
    """Play a little, and name what differs between the outside of the wrappers and the inside."""
    games: list[Any] = []
    for layer in _layers(env):
        if isinstance(layer, vec_env.VecNormalize):
            layer.training = False
        if isinstance(layer, GarbageEnv | GarbageVecEnv):
            spy = _SpyEnv if isinstance(layer, GarbageEnv) else _SpyVecEnv
            # A subclass counts as a wrapper, so the spy goes between it and our own class.
            bases = (spy,) if type(layer) in _HARMLESS else (type(layer), spy)
            layer.__class__ = type(type(layer).__name__, bases, {"spied_actions": []})
            games.append(layer)
    known = transforms.from_wrappers(around_a_game(env))
    ids, rng = np.arange(env.num_envs), np.random.default_rng(0)
    env.seed(0)
    observations, starts = env.reset(), np.ones(env.num_envs, bool)
    for _ in range(_TRIAL_STEPS):
        inside = np.concatenate([game.spied_observations for game in games])
        masks = np.concatenate([game.spied_masks() for game in games])
        if not _are_equal(observations, transforms.apply(known, inside, masks, ids, starts)):
            return "observations that it sees"
        if not np.array_equal(get_action_masks(env).reshape(masks.shape), masks):
            return "masks that it sees"
        actions = (masks * rng.uniform(0.1, 1, masks.shape)).argmax(axis=1)
        for game in games:
            game.spied_actions.clear()
        observations, _, starts, _ = env.step(actions.copy())
        if not np.array_equal(np.ravel([game.spied_actions[:1] for game in games]), actions):
            return "actions that it takes"
    return None


def _are_equal(given: Any, expected: Any) -> bool:
    if isinstance(given, dict) and isinstance(expected, dict):
        same_keys = given.keys() == expected.keys()
        return same_keys and all(_are_equal(given[key], expected[key]) for key in given)
    return np.array_equal(given, expected)
