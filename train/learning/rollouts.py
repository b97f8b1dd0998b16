"""Rollouts for PPO and A2C, from which SB3's `train` learns.

They hold the network's inputs in place of observations, so that those are worked out once. With
SB3's own collection and buffer, an update takes 1.5 times as long.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from garbage_env.kernel.layout import Array
from garbage_env.train.learning import every_seat
from garbage_env.train.learning.layers import MaskedCategorical
from garbage_env.train.policy import SlotPolicy

_BLOCK = 64


class Inputs(NamedTuple):
    summary: Tensor
    planes: Tensor | None
    masks: Tensor


class Policy(SlotPolicy):
    """Takes `Inputs` too, wherever it takes observations."""

    def inputs(self, observations: Array, masks: Array) -> Inputs:
        return Inputs(
            *self._layers.inputs(torch.as_tensor(observations)), torch.as_tensor(masks != 0)
        )

    def _evaluate(self, observations: Any, masks: Any) -> tuple[MaskedCategorical, Tensor]:
        if isinstance(observations, Inputs):
            return self._layers.actor_critic(*observations)
        return super()._evaluate(observations, masks)


class Minibatch(NamedTuple):
    """It has the names that SB3 reads."""

    observations: Inputs
    actions: Tensor
    old_log_prob: Tensor
    advantages: Tensor
    returns: Tensor
    action_masks: None = None


class Rollout:
    """Stands in for SB3's rollout buffer. The arrays have a value for each row of the inputs."""

    def __init__(
        self,
        inputs: Sequence[Inputs],
        actions: Array,
        log_probs: Array,
        values: Array,
        advantages: Array,
        games: int,
    ) -> None:
        self.values, self.returns, self._games = values, values + advantages, games
        # Here the batch is the last axis, as it is in the memory of the inputs.
        self._columns = [
            None if parts[0] is None else torch.cat([part.movedim(0, -1) for part in parts], -1)
            for parts in zip(*inputs, strict=True)
        ]
        for column in (actions, log_probs, advantages, self.returns):
            self._columns.append(torch.as_tensor(column).flatten())

    def get(self, batch_size: int | None = None) -> Iterator[Minibatch]:
        """Shuffled minibatches. Neighbours are of different games, so they can move in blocks."""
        size = self.values.size
        if batch_size is None or batch_size >= size:
            yield self._minibatch(self._columns)
            return
        block = math.gcd(self._games, batch_size, _BLOCK)
        for blocks in torch.randperm(size // block).split(batch_size // block):
            yield self._minibatch([_take(column, blocks, block) for column in self._columns])

    @staticmethod
    def _minibatch(columns: Sequence[Tensor | None]) -> Minibatch:
        rows: Any = [None if column is None else column.movedim(-1, 0) for column in columns]
        return Minibatch(Inputs(*rows[:3]), *rows[3:])


def _take(column: Tensor | None, blocks: Tensor, block: int) -> Tensor | None:
    if column is None:
        return None
    return torch.as_tensor(column.unflatten(-1, (-1, block)).numpy().take(blocks, -2)).flatten(-2)


@torch.no_grad()
def collect(model: Any, seats: every_seat.SeatRollouts | None) -> Rollout:
    """Take `n_envs * n_steps` steps: on the model's env, or else on every one of `seats`."""
    model.policy.set_training_mode(False)
    model.num_timesteps += model.n_envs * model.n_steps
    return _of_one_seat(model) if seats is None else _of_every_seat(model, seats)


def _of_one_seat(model: Any) -> Rollout:
    policy, env, inputs, steps = model.policy, model.env, [], []
    if model._last_obs is None:
        model._last_obs = env.reset()
    for _ in range(model.n_steps):
        inputs.append(policy.inputs(model._last_obs, env.action_masks()))
        actions, values, log_probs = (part.numpy() for part in policy(inputs[-1]))
        model._last_obs, rewards, model._last_episode_starts, _ = env.step(actions)
        steps.append((actions, log_probs, values[:, 0], rewards, ~model._last_episode_starts))
    actions, log_probs, values, rewards, goes_on = map(np.stack, zip(*steps, strict=True))

    last_values = policy.predict_values(torch.as_tensor(model._last_obs)).numpy().T
    advantages = rewards + model.gamma * (np.vstack([values[1:], last_values]) * goes_on) - values
    for t in reversed(range(model.n_steps - 1)):
        advantages[t] += model.gamma * model.gae_lambda * (advantages[t + 1] * goes_on[t])
    return Rollout(inputs, actions, log_probs, values, advantages, model.n_envs)


def _of_every_seat(model: Any, seats: every_seat.SeatRollouts) -> Rollout:
    policy = model.policy

    def sample(observations: Array, masks: Array) -> Array:
        return policy(policy.inputs(observations, masks))[0].numpy()

    batch = seats.collect(model.n_envs * model.n_steps, sample)
    inputs = policy.inputs(batch.observations, batch.masks)
    values, log_probs, _ = policy.evaluate_actions(inputs, torch.as_tensor(batch.actions))
    values = values.numpy()[:, 0]
    next_values = policy.predict_values(torch.as_tensor(batch.next_observations)).numpy()[:, 0]
    td_errors = batch.rewards + model.gamma * (next_values * ~batch.terminated) - values
    advantages = every_seat.gae(batch, td_errors, model.gamma, model.gae_lambda)
    advantages = advantages.astype(np.float32)
    return Rollout([inputs], batch.actions, log_probs.numpy(), values, advantages, model.n_envs)
