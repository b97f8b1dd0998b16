"""A live Stable-Baselines3 model as an agent."""

from __future__ import annotations

import copy
import inspect
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from garbage_env.agents import Agent, StatefulAgent
from garbage_env.agents.base import best_legal, or_first_legal
from garbage_env.agents.ids import Memories
from garbage_env.agents.network import ON_ILLEGAL
from garbage_env.errors import InputError, show
from garbage_env.game.observations import cover_others
from garbage_env.inputs import checks
from garbage_env.kernel.layout import ACTIONS, Array
from garbage_env.train.sb3 import transforms, validation

# Only learning needs these. They are large, or may hold lambdas, which cannot be pickled.
_NOT_PICKLED = (
    *("env", "_vec_normalize_env", "replay_buffer", "rollout_buffer", "_logger"),
    *("learning_rate", "lr_schedule", "clip_range", "clip_range_vf", "exploration_schedule"),
    *("delta_std", "delta_std_schedule"),
)


def action_scores(policy: Any, observations: Any, state: Any = None, starts: Any = None) -> Array:
    """A policy's logits or Q-values, with no masks given. `state` is that of its LSTM."""
    tensor = policy.obs_to_tensor(observations)[0]
    with torch.no_grad():
        if state is not None:
            *state, starts = (torch.tensor(part, device=policy.device) for part in (*state, starts))
            scores = policy.get_distribution(tensor, state, starts.float())[0].distribution.logits
        elif hasattr(policy, "q_net"):  # DQN
            scores = policy.q_net(tensor)
        elif hasattr(policy, "quantile_net"):  # QR-DQN
            scores = policy.quantile_net(tensor).mean(dim=1)
        elif hasattr(policy, "get_distribution"):
            scores = policy.get_distribution(tensor).distribution.logits
        else:  # ARS
            scores = policy.action_net(policy.extract_features(tensor, policy.features_extractor))
    return scores.cpu().numpy()


class ModelAgent:
    """Shows a model what it saw in training, and plays what it predicts."""

    def __init__(
        self, model: Any, inputs: validation.Inputs, on_illegal: str, deterministic: bool
    ) -> None:
        self.name, self._model, self.on_illegal = type(model).__name__, model, on_illegal
        self.deterministic = deterministic
        self.observation, self.skip_forced = inputs.observation, inputs.skip_forced
        self.transforms, self.covers_others = inputs.transforms, inputs.covers_others
        self.takes_masks = "action_masks" in inspect.signature(model.predict).parameters
        self._lstm: Memories | None = None
        if shape := getattr(model.policy, "lstm_hidden_state_shape", None):
            self._lstm = Memories((2, shape[0], shape[2]))  # Hidden and cell state, by layer.

    def __getstate__(self) -> dict[str, Any]:
        model = copy.copy(self._model)
        vars(model).update(dict.fromkeys(vars(model).keys() & _NOT_PICKLED))
        model.policy = validation.policy_of(model)
        # SB3 keeps the last call's distribution, with its graph, and torch cannot copy a graph.
        if hasattr(model.policy, "action_dist"):
            model.policy = copy.copy(model.policy)
            model.policy.action_dist = copy.copy(model.policy.action_dist)
            model.policy.action_dist.distribution = None
        return vars(self) | {"_model": model}

    def choose(self, observations: Any, masks: Any, ids: Any = None, starts: Any = None) -> Any:
        """With no `ids`, each row is the start of a match."""
        if ids is None:
            ids, starts = np.arange(len(masks)), np.ones(len(masks), bool)
        if self.covers_others:
            observations = cover_others(observations.copy())
        inputs, state = transforms.apply(self.transforms, observations, masks, ids, starts), None
        keywords: dict[str, Any] = {"action_masks": masks} if self.takes_masks else {}
        if self._lstm is not None:
            state = tuple(np.ascontiguousarray(np.moveaxis(self._lstm.recall(ids, starts), 0, 2)))
            keywords |= {"state": state, "episode_start": starts}
        actions, next_state = self._model.predict(inputs, deterministic=True, **keywords)
        if self._lstm is not None:
            self._lstm.keep(ids, np.moveaxis(np.array(next_state), 2, 0))
        if not self.deterministic:
            scores = action_scores(self._model.policy, inputs, state, starts)
            return self._probabilities(scores, actions, masks)
        is_legal = masks[np.arange(len(masks)), actions] != 0
        if is_legal.all() or self.on_illegal == "raise":  # Whoever seats an agent checks it.
            return actions
        if self.on_illegal == "first_legal":
            return or_first_legal(actions, masks)
        scores = action_scores(self._model.policy, inputs, state, starts)
        return np.where(is_legal, actions, best_legal(scores, masks))

    def _probabilities(self, scores: Array, greedy: Array, masks: Array) -> Array:
        """Those of `predict(deterministic=False)`, with `on_illegal` applied to each action."""
        offered = masks != 0 if self.takes_masks else np.ones(masks.shape, bool)
        if hasattr(self._model.policy, "get_distribution"):
            logits = np.where(offered, scores.astype(np.float64), -np.inf)
            probabilities = np.exp(logits - logits.max(axis=1, keepdims=True))
        else:  # Epsilon-greedy.
            epsilon = getattr(self._model, "exploration_rate", 0.0)
            probabilities = (1 - epsilon) * np.eye(ACTIONS)[greedy] + epsilon / ACTIONS
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        if self.on_illegal == "raise":
            return probabilities
        is_first = self.on_illegal == "first_legal"
        instead = masks.argmax(axis=1) if is_first else best_legal(scores, masks)
        illegal = np.where(masks, 0, probabilities)
        return probabilities - illegal + np.eye(ACTIONS)[instead] * illegal.sum(1, keepdims=True)

    def __repr__(self) -> str:
        return f"<agent {self.name}>"


class _Stateless(ModelAgent):
    def __call__(self, observations: Any, masks: Any) -> Any:
        observations, masks = np.asarray(observations, np.float32), np.asarray(masks)
        if observations.ndim == 1:
            return self.choose(observations[None], masks[None])[0]
        return self.choose(observations, masks)


class _Stateful(ModelAgent, StatefulAgent):
    def act(self, observations: Array, masks: Array, ids: Array, starts: Array) -> Array:
        return self.choose(observations, masks, np.asarray(ids), np.asarray(starts, bool))


def _check_plays_legally(agent: ModelAgent) -> None:
    """The arena has no forfeits. A policy may read its masks from the observations, though."""
    observations, masks = (part.copy() for part in validation.sample_positions(agent.observation))
    answer = agent.choose(observations, masks)
    probabilities = np.eye(ACTIONS)[answer] if agent.deterministic else answer
    if share := np.mean(((probabilities > 0) & (masks == 0)).any(axis=1)):
        picks = "picks" if agent.deterministic else "may pick"
        raise InputError(
            f"this model takes no masks, and {picks} an illegal action in {share:.0%} of sample "
            'positions. Train it with masks, or in an env with on_illegal="first_legal"; or say '
            'here what it plays there: on_illegal="best_legal" or "first_legal"'
        )


def as_agent(
    model: BaseAlgorithm,
    env: VecEnv | gymnasium.Env | None = None,
    *,
    on_illegal: str | None = None,
    deterministic: bool = True,
) -> Agent:
    """A model of Stable-Baselines3 or sb3-contrib as an agent, for the arena or as an opponent.

    It plays what `model.predict(..., deterministic=True)` does at that time, given all that the
    model had in training: its masks, its kind of observation, `VecNormalize`, a frame stack and its
    recurrent state. With either of the last two it is a `StatefulAgent`, and remembers for a match.

    Args:
        model: Any with discrete actions, trained on a Garbage env.
        env: The env that it trained on, wrappers and all. None takes the model's own.
        on_illegal: Where a model with no masks picks an illegal action, the agent plays the
            `"first_legal"` or its `"best_legal"` one. With `"raise"` the pick stands, and is an
            `AgentError`. None takes the env's `"first_legal"`, or else refuses such a model.
        deterministic: With False the agent returns the probabilities that `predict` would sample
            from. For DQN those are epsilon-greedy, at the model's `exploration_rate`.

    Raises:
        InputError: The model saw or did something that an agent cannot repeat.
    """
    if not isinstance(model, BaseAlgorithm):
        raise InputError(f"this takes a Stable-Baselines3 model, not {show(model)}")
    if not isinstance(env, VecEnv | gymnasium.Env | None):
        raise InputError(f"env must be an SB3 VecEnv or a Gymnasium env, not {show(env)}")
    if model.action_space != gymnasium.spaces.Discrete(ACTIONS):
        raise InputError(f"this model is not for Garbage: its actions are {model.action_space}")
    deterministic = checks.boolean("deterministic", deterministic)
    if on_illegal is not None:
        checks.choice("on_illegal", on_illegal, (*ON_ILLEGAL, "raise"))
    batch = DummyVecEnv([lambda: env]) if isinstance(env, gymnasium.Env) else env or model.env
    try:
        inputs = validation.inputs_of(model, batch)
    except InputError as error:
        raise InputError(
            f"cannot use this model: {error}. Any model can be measured as a function that calls "
            'its predict, with the attribute observation = "recent" if it trained on those'
        ) from None
    kind = _Stateful if inputs.has_memory else _Stateless
    agent = kind(model, inputs, on_illegal or "raise", deterministic)
    if on_illegal is None and not agent.takes_masks:
        if validation.trained_with(model, batch, "on_illegal") == "first_legal":
            agent.on_illegal = "first_legal"
        else:
            _check_plays_legally(agent)
    return agent
