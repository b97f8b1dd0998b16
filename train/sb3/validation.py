"""Reads how a model was trained from its env and its stamp, and refuses what does not agree."""

import functools
import warnings
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.vec_env import VecEnv, unwrap_vec_normalize

from garbage_env import agents
from garbage_env.envs.vector import GarbageVectorEnv
from garbage_env.errors import InputError
from garbage_env.game import batches
from garbage_env.game.observations import SIZE, shows_kind
from garbage_env.kernel.layout import ACTIONS, Array
from garbage_env.rules import Rules
from garbage_env.train.sb3 import transforms, wrappers

_GIVE_ENV = "pass the env that it trained on, after the model"
# Between them these set every field of the observation.
_SAMPLE_RULES = (
    Rules(),
    Rules.preset("classic", wilds_bounce=False, opening_discard=True, next_starter="rotate"),
    Rules(players=3, size=4, last_turn=True, wilds_finish="except_last_round", endless_deck=True),
    Rules(players=4, copies=5, garbage=1, single_round=True, next_starter="after_winner"),
)
_CLIPPED_SHARE = 0.03  # More of an observation's flags than VecNormalize would clip.


class Inputs(NamedTuple):
    """What an agent must be shown, to play as its model trained."""

    transforms: list[transforms.Transform]
    observation: str
    covers_others: bool
    skip_forced: bool
    has_memory: bool


@functools.cache
def sample_positions(observation: str) -> tuple[Array, Array]:
    """The observations and masks of 2,048 choices, from all stages of play."""
    observations, masks, agent = [], [], agents.make("builtin:random", seed=0)
    for rules in _SAMPLE_RULES:
        env = GarbageVectorEnv(
            8, rules, observation=observation, skip_forced=True, autoreset_mode="same_step"
        )
        batch, infos = env.reset(seed=0)
        for _ in range(64):
            observations.append(batch)
            masks.append(infos["action_mask"])
            batch, *_, infos = env.step(agent(batch, masks[-1]))
    return np.concatenate(observations), np.concatenate(masks)


def policy_of(model: Any) -> Any:
    """The policy itself, where `torch.compile` has wrapped it."""
    return getattr(model.policy, "_orig_mod", model.policy)


def _is_unconfirmed(model: Any, env: VecEnv | None) -> bool:
    """Whether the model has trained, but its last steps were not taken in this very env."""
    is_stepping = env is not None and env is model.env and model._last_obs is not None
    return model.num_timesteps > 0 and not is_stepping


def trained_with(model: Any, env: VecEnv | None, name: str) -> Any:
    """A keyword of the env that it trained on. None where neither it nor its env tells."""
    stamped, given = wrappers.stamp(model.observation_space).get(name), wrappers.keyword(env, name)
    if None not in (stamped, given) and stamped != given and _is_unconfirmed(model, env):
        raise InputError(
            f"it was made for {name}={stamped!r}, and this env has {given!r}; {_GIVE_ENV}. "
            "If it did train on this one later, set model.observation_space to the env's"
        )
    return stamped if given is None else given


def inputs_of(model: Any, env: VecEnv | None) -> Inputs:
    unchecked = wrappers.check(env) if env else "it has no env"
    known = transforms.from_wrappers(wrappers.around_a_game(env))
    kind = trained_with(model, env, "observation") or "full"
    covers_others = bool(trained_with(model, env, "covers_others"))
    has_memory = hasattr(model.policy, "lstm_hidden_state_shape") or any(
        isinstance(transform, transforms.FrameStack) for transform in known
    )
    skip_forced = True  # To a model that does not look back, forced steps would only cost time.
    if has_memory or kind == "recent":
        skip_forced = trained_with(model, env, "skip_forced")
    if skip_forced is None:
        raise InputError(f"it does not show whether it trained with forced steps; {_GIVE_ENV}")
    inputs = Inputs(known, kind, covers_others, skip_forced, has_memory)
    _check_shape(model, known)
    if _is_unconfirmed(model, env):
        _check_last_observations(model, env, inputs)
    if unchecked and model.num_timesteps:
        warnings.warn(
            f"the wrappers that this model trained behind were not checked: {unchecked}. If one of "
            f"your own changed observations, masks or actions, {_GIVE_ENV}, in this process",
            stacklevel=3,
        )
    return inputs


def _shape(of: Any) -> Any:
    """Of a space, or of a row in a batch."""
    if isinstance(of, gymnasium.spaces.Dict | dict):
        return {key: _shape(part) for key, part in sorted(of.items())}
    return of.shape if isinstance(of, gymnasium.Space) else of.shape[1:]


def _check_shape(model: Any, known: list[transforms.Transform]) -> None:
    blank, masks = np.zeros((1, SIZE), np.float32), np.ones((1, ACTIONS), np.int8)
    given = _shape(transforms.apply(known, blank, masks))
    if given != (taken := _shape(model.observation_space)):
        raise InputError(
            f"it takes observations of shape {taken}, and would be given {given}; {_GIVE_ENV}"
        )


def _check_last_observations(model: Any, env: VecEnv | None, inputs: Inputs) -> None:
    """A saved model has no wrappers, but keeps the last observations that they gave it."""
    last = model._last_obs  # Loading a model with an env drops them.
    # An off-policy model keeps original observations with or without VecNormalize.
    is_on_policy = not isinstance(model, OffPolicyAlgorithm)
    was_normalized = is_on_policy and model._last_original_obs is not None
    if last is not None and not inputs.transforms:
        is_full = inputs.observation == "full"
        counts_add_up = is_full and not inputs.covers_others
        fault = batches.first_fault(np.array(last, np.float32), check_counts=counts_add_up)
        if fault or shows_kind(last, "recent" if is_full else "full"):
            raise InputError(
                "it last trained on other observations, as when VecNormalize or another wrapper "
                f"had changed them; {_GIVE_ENV}"
            )
    elif was_normalized and (env is None or unwrap_vec_normalize(env) is None):
        raise InputError("it was trained behind VecNormalize, which this env lacks")
    for index, transform in enumerate(inputs.transforms):
        if isinstance(transform, transforms.Normalize):
            _check_statistics(transform.scaler, inputs.transforms[:index], last)


def _check_statistics(normalizer: Any, inner: list[transforms.Transform], last: Any) -> None:
    """Those of VecNormalize are saved apart from the model, and are easily left behind."""
    rms = normalizer.obs_rms
    if any(part.count < 1 for part in (rms.values() if isinstance(rms, dict) else [rms])):
        raise InputError("this VecNormalize is new; load the model's own with VecNormalize.load")
    if not isinstance(last, np.ndarray) or isinstance(rms, dict):
        return
    # The right statistics turn each flag back into 0 or 1.
    is_flag = np.isin(transforms.apply(inner, *sample_positions("full")), (0, 1)).all(axis=0)
    newest_frame = last.reshape(len(last), -1, *is_flag.shape)[:, -1]
    flags = normalizer.unnormalize_obs(newest_frame)[:, is_flag]
    if np.mean(np.minimum(np.abs(flags), np.abs(flags - 1)) > 0.1) > _CLIPPED_SHARE:
        raise InputError(
            "this VecNormalize's statistics do not fit the last observations that the model saw; "
            "load those that were saved with it"
        )
