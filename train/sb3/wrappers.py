"""Finds out whether what stands between a model and its env changes the game that it sees."""

import copy
import itertools
import re
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
import numpy as np
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common import vec_env
from stable_baselines3.common.monitor import Monitor, ResultsWriter

from garbage_env.envs.single import GarbageEnv
from garbage_env.errors import InputError
from garbage_env.game.game import state_of
from garbage_env.kernel.layout import Array
from garbage_env.train.sb3 import transforms
from garbage_env.train.vec_env import GarbageVecEnv

_RECORDERS = (vec_env.VecVideoRecorder, gymnasium.wrappers.RecordVideo)
_HARMLESS = (
    *(vec_env.VecMonitor, vec_env.VecCheckNan, vec_env.VecNormalize),
    *(GarbageEnv, GarbageVecEnv, vec_env.DummyVecEnv, vec_env.SubprocVecEnv),
    *(Monitor, gymnasium.wrappers.TimeLimit, *_RECORDERS),
    *(gymnasium.wrappers.RecordEpisodeStatistics, gymnasium.wrappers.OrderEnforcing),
)
_STEPS_TRIED = 200


def _layers(env: Any) -> Iterator[Any]:
    """The wrappers and what they wrap, outermost first, as far as they are in this process."""
    while isinstance(env, vec_env.VecEnvWrapper):
        yield env
        env = env.venv
    yield env
    for one in env.envs if isinstance(env, vec_env.DummyVecEnv) else ():
        while isinstance(one, gymnasium.Wrapper):
            yield one
            one = one.env
        yield one


def around_a_game(env: vec_env.VecEnv | None) -> list[Any]:
    """The layers between a model and its first game, outermost first."""
    return list(itertools.takewhile(lambda one: not isinstance(one, GarbageEnv), _layers(env)))


def keyword(env: vec_env.VecEnv | None, name: str) -> Any:
    """What the games behind these wrappers were made with, or None if they cannot tell."""
    for layer in _layers(env):
        if isinstance(layer, GarbageEnv | GarbageVecEnv):
            return getattr(layer._setup, name)
        if isinstance(layer, vec_env.SubprocVecEnv):
            is_there = not layer.closed and layer.has_attr(name)
            return layer.get_attr(name, 0)[0] if is_there else stamp(layer, name)
    return None


def stamp(owner: Any, name: str) -> Any:
    """What `Setup.stamped_space` left on the observation space of a model or an env, if any."""
    return getattr(owner.observation_space, "garbage_env", {}).get(name)


def observation_kind(env: vec_env.VecEnv | None) -> str | None:
    kind = keyword(env, "observation")
    return kind if isinstance(kind, str) else None


def _unknown_in_workers(workers: vec_env.SubprocVecEnv) -> set[str]:
    for kind in (gymnasium.ObservationWrapper, gymnasium.ActionWrapper):
        if any(workers.env_is_wrapped(kind)):
            raise InputError(f"its workers have an {kind.__name__}, which cannot be tried here")
    # An env prints as <Monitor<GarbageEnv<Garbage-v0>>>. Asking for more could fail in the worker.
    names = re.findall(r"<(\w+)(?=<| instance>)", "".join(workers.env_method("__str__")))
    return set(names) - {kind.__name__ for kind in _HARMLESS}


def check_unchanged(env: vec_env.VecEnv, with_lens: bool = False) -> str | None:
    """Refuse an env that changes observations, masks or actions. It is left as it is.

    `with_lens` allows what a `Lens` follows. Returns why it could not be checked, if so.
    """
    layers, base = list(_layers(env)), env.unwrapped
    scalers = [layer for layer in layers if isinstance(layer, vec_env.VecNormalize)]
    if not with_lens and any(layer.norm_obs for layer in scalers):
        raise InputError("VecNormalize changes the observations that it sees")
    known = _HARMLESS + transforms.FOLLOWED * with_lens
    names = {type(layer).__name__ for layer in layers if type(layer) not in known}
    if isinstance(base, vec_env.SubprocVecEnv):
        if base.closed:
            return "its workers are closed"
        names = names | _unknown_in_workers(base)
        return (
            f"{', '.join(sorted(names))} cannot be tried with worker processes" if names else None
        )
    if not (unknown := ", ".join(sorted(names))):
        return None
    if any(isinstance(layer, _RECORDERS) for layer in layers):
        return f"a trial of {unknown} would write over its videos"
    try:
        changed = _what_changes(_copy(env, layers), with_lens)
    except Exception as error:  # Anyone's wrapper may fail to be copied, in any way.
        raise InputError(f"{unknown} cannot be tried on a copy of its env ({error})") from error
    if changed:
        raise InputError(f"{unknown} changes the {changed}")
    return None


def _copy(env: vec_env.VecEnv, layers: list[Any]) -> vec_env.VecEnv:
    """A copy that leaves the monitors' files alone, and a task's budget."""
    instead: dict[int, Any] = {}
    for layer in layers:
        if isinstance(writer := vars(layer).get("results_writer"), ResultsWriter):
            instead[id(writer)] = None
        if isinstance(layer, GarbageVecEnv) and layer._setup.budget:
            instead[id(layer._setup.budget)] = None
    # SB3's vector wrappers cannot be copied whole: they recurse while they are still empty.
    for layer in (one for one in reversed(layers) if isinstance(one, vec_env.VecEnvWrapper)):
        twin = instead[id(layer)] = object.__new__(type(layer))
        instead[id(layer.class_attributes)] = layer.class_attributes
        vars(twin).update(copy.deepcopy(vars(layer), instead))
    return copy.deepcopy(env, instead)


def _what_changes(env: vec_env.VecEnv, with_lens: bool) -> str | None:
    """Play a little, and compare what passes outside the wrappers with what does inside."""
    base: Any = env.unwrapped
    received: dict[int, list[Any]] = {}
    if isinstance(base, GarbageVecEnv):
        vars(base._batch)["step"] = _noting(base._batch.step, received.setdefault(0, []))
    else:
        for row, one in enumerate(base.envs):
            one.unwrapped.step = _noting(one.unwrapped.step, received.setdefault(row, []))
    lens = transforms.Lens(around_a_game(env) if with_lens else ())
    for layer in (one for one in _layers(env) if isinstance(one, vec_env.VecNormalize)):
        layer.training = False
    env.seed(0)
    seen, starts, chooser = env.reset(), np.ones(env.num_envs, bool), np.random.default_rng(0)
    for _ in range(_STEPS_TRIED):
        true, masks = _inside(base)
        if not _are_equal(seen, lens(true, masks, np.arange(len(true)), starts)):
            return "observations that it sees"
        if not np.array_equal(get_action_masks(env).reshape(masks.shape), masks):
            return "masks that it sees"
        actions = (masks * chooser.uniform(0.1, 1, masks.shape)).argmax(axis=1)
        for noted in received.values():
            noted.clear()
        seen, _, starts, _ = env.step(actions.copy())
        if not np.array_equal(np.ravel([noted[:1] for noted in received.values()]), actions):
            return "actions that it takes"
    return None


def _are_equal(seen: Any, expected: Any) -> bool:
    if isinstance(seen, dict) and isinstance(expected, dict):
        return seen.keys() == expected.keys() and all(
            _are_equal(seen[k], expected[k]) for k in seen
        )
    return np.array_equal(seen, expected)


def _noting(step: Callable[..., Any], received: list[Any]) -> Callable[..., Any]:
    def noted(action: Any, **keywords: Any) -> Any:
        received.append(action)
        return step(action, **keywords)

    return noted


def _inside(base: Any) -> tuple[Array, Array]:
    """The observations and masks of the games themselves."""
    if isinstance(base, GarbageVecEnv):
        return base._batch.observations(), base._batch.masks()
    games: list[GarbageEnv] = [one.unwrapped for one in base.envs]
    seen = [one._setup.shown(state_of(one.game).observe(one.seat, as_env=True)[0]) for one in games]
    return np.array(seen), np.array([GarbageEnv.action_masks(one) for one in games])
