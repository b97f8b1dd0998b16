"""A live Stable-Baselines3 model as an agent."""

from __future__ import annotations

import copy
import warnings
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, unwrap_vec_normalize

from garbage_env.agents import Agent, StatefulAgent
from garbage_env.agents.base import best_legal
from garbage_env.agents.ids import Memories
from garbage_env.errors import InputError, show
from garbage_env.game.observations import SIZE
from garbage_env.kernel.layout import ACTIONS, Array
from garbage_env.train import doubts, probes, wrappers
from garbage_env.train.lenses import Lens

_CLIPPED = 0.03  # More of an observation's marks than VecNormalize would clip.
_STAYS_BEHIND = ("env", "_vec_normalize_env", "replay_buffer", "rollout_buffer", "_logger")


def _scores(policy: Any, seen: Any, state: Any, starts: Array) -> Array:
    """How much a policy that takes no masks likes each action."""
    tensor = policy.obs_to_tensor(seen)[0]
    memory = []
    if state is not None:
        *state, started = (torch.tensor(one, device=policy.device) for one in (*state, starts))
        memory = [state, started.float()]
    with torch.no_grad():
        if hasattr(policy, "q_net"):  # DQN
            scores = policy.q_net(tensor)
        elif hasattr(policy, "quantile_net"):  # QR-DQN
            scores = policy.quantile_net(tensor).mean(dim=1)
        elif hasattr(policy, "get_distribution"):
            found = policy.get_distribution(tensor, *memory)
            scores = (found[0] if memory else found).distribution.logits
        else:  # ARS
            scores = policy.action_net(policy.extract_features(tensor, policy.features_extractor))
    return scores.cpu().numpy()


class _Seated:
    def __init__(self, model: Any, lens: Lens, observation: str, on_illegal: str | None) -> None:
        self.name, self.observation = type(model).__name__, observation
        self._model, self._lens, self._on_illegal = model, lens, on_illegal
        self._takes_masks, self._has_warned = doubts.takes_masks(model), False
        self._lstm: Memories | None = None
        if shape := getattr(model.policy, "lstm_hidden_state_shape", None):
            self._lstm = Memories((2, shape[0], shape[2]))  # Output and content, by layer.

    def __getstate__(self) -> dict[str, Any]:
        model = copy.copy(self._model)
        vars(model).update(dict.fromkeys(vars(model).keys() & _STAYS_BEHIND))
        return vars(self) | {"_model": model}

    def _choose(self, observations: Array, masks: Array, ids: Array, starts: Array) -> Array:
        seen, state = self._lens(observations, masks, ids, starts), None
        keywords: dict[str, Any] = {"action_masks": masks} if self._takes_masks else {}
        if self._lstm is not None:
            state = tuple(np.ascontiguousarray(np.moveaxis(self._lstm.recall(ids, starts), 0, 2)))
            keywords |= {"state": state, "episode_start": starts}
        actions, after = self._model.predict(seen, deterministic=True, **keywords)
        if self._lstm is not None:
            self._lstm.keep(ids, np.moveaxis(np.array(after), 2, 0))
        is_legal = masks[np.arange(len(masks)), actions] != 0
        if is_legal.all():
            return actions
        if self._on_illegal == "first_legal":
            return np.where(is_legal, actions, masks.argmax(axis=1))
        if not self._has_warned:
            self._has_warned = True
            warnings.warn(
                f"this {self.name} picks illegal actions. There the agent plays its best legal "
                "one, so it is measured with a help that it did not have in training",
                stacklevel=1,
            )
        scores = _scores(self._model.policy, seen, state, starts)
        return np.where(is_legal, actions, best_legal(scores, masks))

    def __repr__(self) -> str:
        return f"<agent {self.name}>"


class _Memoryless(_Seated):
    def __call__(self, observations: Any, masks: Any) -> Any:
        seen, offered = np.asarray(observations, np.float32), np.asarray(masks)
        if seen.ndim == 1:
            return self(seen[None], offered[None])[0]
        return self._choose(seen, offered, np.arange(len(seen)), np.ones(len(seen), bool))


class _Remembering(_Seated, StatefulAgent):
    def act(self, observations: Array, masks: Array, ids: Array, starts: Array) -> Array:
        return self._choose(observations, masks, np.asarray(ids), np.asarray(starts, bool))


def _shapes(of: Any) -> Any:
    """Of a space, or of the one row in a batch."""
    if isinstance(of, gymnasium.spaces.Dict | dict):
        return {key: _shapes(part) for key, part in sorted(of.items())}
    return of.shape if isinstance(of, gymnasium.Space) else of.shape[1:]


def _check_shapes(model: Any, lens: Lens) -> None:
    seen, masks = np.zeros((1, SIZE), np.float32), np.ones((1, ACTIONS), np.int8)
    given = _shapes(lens(seen, masks, np.zeros(1, np.int64), np.ones(1, bool)))
    if given != (taken := _shapes(model.observation_space)):
        raise InputError(f"it takes observations of shape {taken}, and would be given {given}")


def _checked_kind(model: Any, env: VecEnv | None, lens: Lens) -> str:
    """The kind of observation that it trained on, if no wrapper of that time is missing now."""
    env_kind, last_seen = wrappers.observation_kind(env), getattr(model, "_last_obs", None)
    # An off-policy model keeps original observations with or without VecNormalize.
    had_scaler = getattr(model, "_last_original_obs", None) is not None
    had_scaler &= not isinstance(model, OffPolicyAlgorithm)
    lacks_scaler = had_scaler and (env is None or unwrap_vec_normalize(env) is None)
    if not lens.changes_nothing:
        if lacks_scaler:
            raise InputError("it was trained behind VecNormalize, which this env lacks")
        return env_kind or "full"
    kind = doubts.kind_trained_on(last_seen, model.observation_space.low, env_kind)
    doubts.check_inputs(last_seen, kind, lacks_scaler)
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
    last_seen = None if env is model.env else getattr(model, "_last_obs", None)
    if last_seen is not None and probes.share_of_blurred_marks(lens.undone(last_seen)) > _CLIPPED:
        warnings.warn(
            "this VecNormalize's statistics do not fit the last observations that the model saw, "
            "so the agent may play otherwise; load those that were saved with it",
            stacklevel=3,
        )


def as_agent(model: BaseAlgorithm, env: VecEnv | gymnasium.Env | None = None) -> Agent:
    """A model of Stable-Baselines3 or sb3-contrib as an agent, for the arena or as an opponent.

    It plays what `model.predict(..., deterministic=True)` does at that time, given all that the
    model had in training: its masks, its kind of observation, `VecNormalize`, a frame stack and its
    recurrent state. With either of the last two it is a `StatefulAgent`, and remembers for a match.

    Args:
        model: Any with discrete actions, trained on a Garbage env.
        env: The env that it trained on, wrappers and all. None takes the model's own.

    Raises:
        InputError: The model saw or did something that an agent cannot repeat.
    """
    if not isinstance(getattr(model, "policy", None), BasePolicy):
        raise InputError(f"as_agent takes a Stable-Baselines3 model, not {show(model)}")
    if not isinstance(env, VecEnv | gymnasium.Env | None):
        raise InputError(f"env must be an SB3 VecEnv or a Gymnasium env, not {show(env)}")
    if model.action_space != gymnasium.spaces.Discrete(ACTIONS):
        raise InputError(f"this model is not for Garbage: its actions are {model.action_space}")
    single: Any = env
    batch = DummyVecEnv([lambda: single]) if isinstance(env, gymnasium.Env) else env or model.env
    lens = Lens(wrappers.around_a_game(batch))
    try:
        unchecked = wrappers.check_unchanged(batch, with_lens=True) if batch else "it has no env"
        _check_shapes(model, lens)
        kind = _checked_kind(model, batch, lens)
        _check_statistics(model, batch, lens)
    except InputError as error:
        raise InputError(
            f"cannot seat this model: {error}. as_agent needs an env with the wrappers that it "
            "trained behind, in this process; a model whose wrappers it cannot follow can be "
            "measured as a function that calls its predict, with the attribute observation = "
            '"recent" if it trained on those'
        ) from None
    doubts.warn_if_unchecked(unchecked, "the agent plays", stacklevel=2)
    remembers = lens.remembers or hasattr(model.policy, "lstm_hidden_state_shape")
    if remembers or kind == "recent":
        doubts.warn_of_forced_steps(wrappers.keyword(batch, "skip_forced"))
    seated = _Remembering if remembers else _Memoryless
    return seated(model, lens, kind, wrappers.keyword(batch, "on_illegal"))
