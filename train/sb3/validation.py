"""Reads what a model was shown in training, and refuses what an agent could not repeat."""

import inspect
import warnings
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, unwrap_vec_normalize

from garbage_env.errors import InputError, show
from garbage_env.game import observations
from garbage_env.kernel.layout import ACTIONS
from garbage_env.train.sb3 import probes, wrappers
from garbage_env.train.sb3.transforms import Lens

_CLIPPED = 0.03  # More of an observation's marks than VecNormalize would clip.
_GIVE_ENV = "pass the env that it trained on, after the model"


class Inputs(NamedTuple):
    """What an agent must be shown, to play as its model trained."""

    lens: Lens
    observation: str
    covers_others: bool
    skip_forced: bool
    remembers: bool


def takes_masks(model: Any) -> bool:
    return "action_masks" in inspect.signature(model.predict).parameters


def policy_of(model: Any) -> Any:
    """The policy itself, where `torch.compile` has wrapped it."""
    return getattr(model.policy, "_orig_mod", model.policy)


def env_of(model: Any, env: Any, caller: str) -> VecEnv | None:
    """The env that was given, or else the model's own."""
    if not isinstance(model, BaseAlgorithm):
        raise InputError(f"{caller} takes a Stable-Baselines3 model, not {show(model)}")
    if not isinstance(env, VecEnv | gymnasium.Env | None):
        raise InputError(f"env must be an SB3 VecEnv or a Gymnasium env, not {show(env)}")
    if model.action_space != gymnasium.spaces.Discrete(ACTIONS):
        raise InputError(f"this model is not for Garbage: its actions are {model.action_space}")
    return DummyVecEnv([lambda: env]) if isinstance(env, gymnasium.Env) else env or model.env


def _settled(model: Any, env: VecEnv | None, name: str, made_for: Any, its_env: Any) -> Any:
    """An env that a model has not stepped in need not be like the one that it trained on."""
    is_tried = env is model.env and model._last_obs is not None
    differs = None not in (made_for, its_env) and made_for != its_env
    if differs and model.num_timesteps and not is_tried:
        raise InputError(
            f"it was made for {name}={made_for!r}, and this env has {its_env!r}; {_GIVE_ENV}. "
            "If it did train on this one later, set model.observation_space to the env's"
        )
    return made_for if its_env is None else its_env


def trained_with(model: Any, env: VecEnv | None, name: str) -> Any:
    """A setting of the env that it trained on. None where nothing tells."""
    return _settled(model, env, name, wrappers.stamp(model, name), wrappers.keyword(env, name))


def _shapes(of: Any) -> Any:
    """Of a space, or of the one row in a batch."""
    if isinstance(of, gymnasium.spaces.Dict | dict):
        return {key: _shapes(part) for key, part in sorted(of.items())}
    return of.shape if isinstance(of, gymnasium.Space) else of.shape[1:]


def _check_shapes(model: Any, lens: Lens) -> None:
    seen, masks = np.zeros((1, observations.SIZE), np.float32), np.ones((1, ACTIONS), np.int8)
    given = _shapes(lens(seen, masks, np.zeros(1, np.int64), np.ones(1, bool)))
    if given != (taken := _shapes(model.observation_space)):
        raise InputError(f"it takes observations of shape {taken}, and would be given {given}")


def _kind(model: Any, env: VecEnv | None) -> str:
    """That of the last observations that a model saw, or else of its env or its space."""
    for kind in observations.KINDS if model._last_obs is not None else ():
        if observations.shows_kind(np.asarray(model._last_obs), kind):
            return kind
    is_recent = observations.shows_kind(model.observation_space.low[None], "recent")
    made_for = "recent" if is_recent else "full"
    return _settled(model, env, "observation", made_for, wrappers.observation_kind(env))


def _checked_kind(model: Any, env: VecEnv | None, lens: Lens) -> str:
    """The kind of observation that it trained on, if no wrapper of that time is missing now."""
    # An off-policy model keeps original observations with or without VecNormalize.
    had_scaler = model._last_original_obs is not None and not isinstance(model, OffPolicyAlgorithm)
    lacks_scaler = had_scaler and (env is None or unwrap_vec_normalize(env) is None)
    if lacks_scaler and (model._last_obs is None or not lens.changes_nothing):
        raise InputError("it was trained behind VecNormalize, which this env lacks")
    if not lens.changes_nothing:
        return wrappers.observation_kind(env) or "full"
    kind = _kind(model, env)
    if model._last_obs is not None and not probes.are_real(np.asarray(model._last_obs), kind):
        cause = "VecNormalize" if had_scaler else "a wrapper"
        raise InputError(f"it was trained on observations that {cause} had changed")
    return kind


def _check_statistics(model: Any, env: VecEnv | None, lens: Lens) -> None:
    """Those of VecNormalize are saved apart from the model, and are easily left behind."""
    if not (lens.scalers and model.num_timesteps):
        return
    for scaler in lens.scalers:
        by_key = scaler.obs_rms if isinstance(scaler.obs_rms, dict) else {"": scaler.obs_rms}
        if any(statistics.count < 1 for statistics in by_key.values()):
            raise InputError(
                "this VecNormalize is new; load the model's own with VecNormalize.load"
            )
    last_seen = None if env is model.env else model._last_obs
    if last_seen is not None and probes.share_of_blurred_marks(lens.undone(last_seen)) > _CLIPPED:
        raise InputError(
            "this VecNormalize's statistics do not fit the last observations that the model saw; "
            "load those that were saved with it"
        )


def inputs_of(model: Any, env: VecEnv | None, with_lens: bool) -> Inputs:
    """`with_lens` allows the wrappers that a `Lens` follows."""
    lens = Lens(wrappers.around_a_game(env) if with_lens else ())
    unchecked = wrappers.check_unchanged(env, with_lens) if env else "it has no env"
    _check_shapes(model, lens)
    kind = _checked_kind(model, env, lens)
    _check_statistics(model, env, lens)
    remembers = lens.remembers or hasattr(model.policy, "lstm_hidden_state_shape")
    # To any other model, forced steps would only cost time.
    skip_forced = trained_with(model, env, "skip_forced") if remembers or kind == "recent" else True
    if skip_forced is None:
        raise InputError(f"it does not show whether it trained with forced steps; {_GIVE_ENV}")
    covers_others = bool(trained_with(model, env, "covers_others"))
    if unchecked and model.num_timesteps:
        warnings.warn(
            f"the wrappers that this model trained behind were not checked: {unchecked}. If one of "
            f"your own changed observations, masks or actions, {_GIVE_ENV}, in this process",
            stacklevel=3,
        )
    return Inputs(lens, kind, covers_others, skip_forced, remembers)
