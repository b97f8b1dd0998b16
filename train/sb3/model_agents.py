"""A live Stable-Baselines3 model as an agent."""

from __future__ import annotations

import copy
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecEnv

from garbage_env.agents import Agent, StatefulAgent
from garbage_env.agents.base import best_legal, or_first_legal
from garbage_env.agents.ids import Memories
from garbage_env.agents.network import ON_ILLEGAL
from garbage_env.errors import InputError
from garbage_env.game.observations import cover_others
from garbage_env.inputs import checks
from garbage_env.kernel.layout import Array
from garbage_env.train.sb3 import probes, validation, wrappers
from garbage_env.train.sb3.transforms import Lens

# Only learning needs these. They are large, or may hold lambdas, which cannot be pickled.
_STAYS_BEHIND = (
    *("env", "_vec_normalize_env", "replay_buffer", "rollout_buffer", "_logger"),
    *("learning_rate", "lr_schedule", "clip_range", "clip_range_vf", "exploration_schedule"),
    *("delta_std", "delta_std_schedule"),
)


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
    _covers_others = False  # Pickles of earlier releases lack it.

    def __init__(self, model: Any, inputs: validation.Inputs, on_illegal: str) -> None:
        self.name, self._model, self._on_illegal = type(model).__name__, model, on_illegal
        self.observation, self.skip_forced = inputs.observation, inputs.skip_forced
        self._lens, self._covers_others = inputs.lens, inputs.covers_others
        self._takes_masks = validation.takes_masks(model)
        self._lstm: Memories | None = None
        if shape := getattr(model.policy, "lstm_hidden_state_shape", None):
            self._lstm = Memories((2, shape[0], shape[2]))  # Output and content, by layer.

    def __getstate__(self) -> dict[str, Any]:
        model = copy.copy(self._model)
        vars(model).update(dict.fromkeys(vars(model).keys() & _STAYS_BEHIND))
        model.policy = validation.policy_of(model)
        # SB3 keeps the last call's distribution, with its graph, and torch cannot copy a graph.
        if hasattr(model.policy, "action_dist"):
            model.policy = copy.copy(model.policy)
            model.policy.action_dist = copy.copy(model.policy.action_dist)
            model.policy.action_dist.distribution = None
        return vars(self) | {"_model": model}

    def _choose(self, observations: Array, masks: Array, ids: Array, starts: Array) -> Array:
        if self._covers_others:
            observations = cover_others(observations.copy())
        seen, state = self._lens(observations, masks, ids, starts), None
        keywords: dict[str, Any] = {"action_masks": masks} if self._takes_masks else {}
        if self._lstm is not None:
            state = tuple(np.ascontiguousarray(np.moveaxis(self._lstm.recall(ids, starts), 0, 2)))
            keywords |= {"state": state, "episode_start": starts}
        actions, after = self._model.predict(seen, deterministic=True, **keywords)
        if self._lstm is not None:
            self._lstm.keep(ids, np.moveaxis(np.array(after), 2, 0))
        is_legal = masks[np.arange(len(masks)), actions] != 0
        if is_legal.all() or self._on_illegal == "raise":  # Whoever seats an agent checks it.
            return actions
        if self._on_illegal == "first_legal":
            return or_first_legal(actions, masks)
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


def _rule_of_training(model: Any, env: VecEnv | None, inputs: validation.Inputs) -> str:
    """The arena has no forfeits, so a model that would forfeit is refused before it sits."""
    if validation.takes_masks(model):
        return "raise"
    if validation.trained_with(model, env, "on_illegal") == "first_legal":
        return "first_legal"
    # A policy may read its masks from the observations, as SlotPolicy does.
    seen, masks = (part.copy() for part in probes.sample(inputs.observation))
    rows, lens = np.arange(len(masks)), Lens(wrappers.around_a_game(env))
    picks = model.predict(lens(seen, masks, rows, np.ones(len(rows), bool)), deterministic=True)[0]
    if share := np.mean(masks[rows, picks] == 0):
        raise InputError(
            f"this model takes no masks, and picks an illegal action in {share:.0%} of sample "
            'positions. Train it with masks, or in an env with on_illegal="first_legal"; or say '
            'here what it plays there: on_illegal="best_legal", "first_legal" or "raise"'
        )
    return "raise"


def as_agent(
    model: BaseAlgorithm,
    env: VecEnv | gymnasium.Env | None = None,
    *,
    on_illegal: str | None = None,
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

    Raises:
        InputError: The model saw or did something that an agent cannot repeat.
    """
    batch = validation.env_of(model, env, "as_agent")
    if on_illegal is not None:
        on_illegal = checks.choice("on_illegal", on_illegal, (*ON_ILLEGAL, "raise"))
    try:
        inputs = validation.inputs_of(model, batch, with_lens=True)
    except InputError as error:
        raise InputError(
            f"cannot seat this model: {error}. as_agent needs an env with the wrappers that it "
            "trained behind, in this process; a model whose wrappers it cannot follow can be "
            "measured as a function that calls its predict, with the attribute observation = "
            '"recent" if it trained on those'
        ) from None
    seated = _Remembering if inputs.remembers else _Memoryless
    return seated(model, inputs, on_illegal or _rule_of_training(model, batch, inputs))
