"""The network with a memory, as the policy of sb3-contrib's RecurrentPPO."""

from typing import Any

import torch
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from sb3_contrib.common.recurrent.type_aliases import RNNStates
from stable_baselines3.common.distributions import Distribution
from torch import Tensor

from garbage_env.agents import network_inputs
from garbage_env.train.learning.layers import Layers, MaskedCategorical, legal


class RecurrentPolicy(RecurrentActorCriticPolicy):
    """The actor and the critic share one memory. SB3 sees its cells as one wide state."""

    def __init__(self, *arguments: Any, use_sde: bool, **shape: Any) -> None:
        self.cells = network_inputs.memory_cells(shape["architecture"])
        # RecurrentPPO sizes its buffers by the base class's LSTM. No other use is made of that.
        super().__init__(
            *arguments,
            net_arch=[],  # type: ignore[misc]
            lstm_hidden_size=self.cells * shape["memory"],
            shared_lstm=True,
            enable_critic_lstm=False,
        )
        self.layers = Layers(**shape)
        self.optimizer = self.layers.optimizer(self.optimizer.defaults["lr"])

    def _run_lstm(self, inputs: Tensor, state: Any, starts: Tensor) -> tuple[Tensor, Any]:
        """Run sequences of `inputs` [sequences * length, cells, R], each cell apart."""
        count, lstm = state[0].shape[1], self.layers.memory
        by_cell = inputs.reshape(count, -1, self.cells, lstm.input_size).swapaxes(1, 2)
        starts = starts.reshape(count, -1).repeat_interleave(self.cells, dim=0)
        # With the first step's starts applied here, SB3 runs each sequence in one call.
        state = tuple(part.reshape(1, len(starts), -1) * (1 - starts[:, :1]) for part in state)
        starts[:, 0] = 0
        outputs, state = self._process_sequence(by_cell, state, starts, lstm)
        outputs = outputs.reshape(count, self.cells, -1, lstm.hidden_size).swapaxes(1, 2)
        return outputs.flatten(0, 1), tuple(part.reshape(1, count, -1) for part in state)

    def _evaluate(
        self, observations: Any, state: Any, starts: Tensor
    ) -> tuple[MaskedCategorical, Tensor, Any]:
        summary, planes = self.layers.inputs(observations)
        inputs = network_inputs.memory_inputs(observations, planes, torch)
        outputs, state = self._run_lstm(inputs, state, starts)
        summary, planes = network_inputs.with_memory(summary, planes, outputs, torch)
        return *self.layers.actor_critic(summary, planes, legal(observations)), state

    def forward(  # type: ignore[override]
        self, obs: Any, lstm_states: RNNStates, episode_starts: Tensor, deterministic: bool = False
    ) -> tuple[Tensor, Tensor, Tensor, RNNStates]:
        distribution, values, state = self._evaluate(obs, lstm_states.pi, episode_starts)
        actions = distribution.sample(deterministic)
        return actions, values, distribution.log_prob(actions), RNNStates(state, state)

    def evaluate_actions(  # type: ignore[override]
        self, obs: Any, actions: Tensor, lstm_states: RNNStates, episode_starts: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        distribution, values, _ = self._evaluate(obs, lstm_states.pi, episode_starts)
        return values, distribution.log_prob(actions), distribution.entropy()

    def predict_values(  # type: ignore[override]
        self, obs: Any, lstm_states: Any, episode_starts: Tensor
    ) -> Tensor:
        return self._evaluate(obs, lstm_states, episode_starts)[1]

    def get_distribution(  # type: ignore[override]
        self, obs: Any, lstm_states: Any, episode_starts: Tensor
    ) -> tuple[Distribution, Any]:
        distribution, _, state = self._evaluate(obs, lstm_states, episode_starts)
        return self.action_dist.proba_distribution(distribution.log_probs), state
