"""The policy that `garbage train` learns: `agents.network`'s two architectures, in torch."""

import itertools
from collections.abc import Sequence
from typing import Any

import torch
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor, nn

from garbage_env.agents import network
from garbage_env.game.observations import SIZE
from garbage_env.kernel.layout import ACTIONS, FIRST_SLOT

_MASKED = -1e8


def _layers(widths: Sequence[int], last_gain: float) -> nn.ModuleList:
    layers = [nn.Linear(*pair) for pair in itertools.pairwise(widths)]
    for layer in layers:
        nn.init.orthogonal_(layer.weight, last_gain if layer is layers[-1] else 2**0.5)
        nn.init.zeros_(layer.bias)
    return nn.ModuleList(layers)


def _through(layers: nn.ModuleList, values: Tensor) -> Tensor:
    for index, layer in enumerate(layers):
        values = layer(values.relu() if index else values)
    return values


class GarbagePolicy(MaskableActorCriticPolicy):
    """Works on log-probabilities directly: torch's distributions make learning 1.4 times slower.

    The methods with an underscore that SB3 has too are how it lets a policy be built and saved.
    """

    def __init__(
        self,
        *arguments: Any,
        architecture: str,
        seats: int,
        hidden: Sequence[int],
        critic_hidden: Sequence[int],
        **keywords: Any,
    ) -> None:
        self.architecture, self.seats = architecture, seats
        self.hidden, self.critic_hidden = hidden, critic_hidden
        super().__init__(*arguments, **keywords)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        shape = ("architecture", "seats", "hidden", "critic_hidden")
        return super()._get_constructor_parameters() | {key: getattr(self, key) for key in shape}

    def _build(self, lr_schedule: Any) -> None:
        inputs, outputs = SIZE, ACTIONS
        if self.architecture == "slots":
            (inputs, planes), outputs = network.input_sizes(self.seats), FIRST_SLOT
            self.slot = nn.Linear(planes, 1, bias=False)
            nn.init.zeros_(self.slot.weight)
        self.layers = _layers([inputs, *self.hidden, outputs], 0.01)
        self.critic = _layers([inputs, *self.critic_hidden, 1], 0.1)
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-5, fused=True)

    def _inputs(self, observations: Any) -> tuple[Tensor, Tensor | None]:
        if self.architecture == "slots":
            return network.slot_inputs(observations, self.seats, torch)
        return observations, None

    def _logits(self, inputs: Tensor, planes: Tensor | None) -> Tensor:
        logits = _through(self.layers, inputs)
        if planes is None:
            return logits
        return torch.cat([logits, (planes * self.slot.weight.T).sum(dim=1)], dim=1)

    def _evaluate(self, observations: Any, masks: Any) -> tuple[Tensor, Tensor]:
        """Each action's log-probability, and the value."""
        inputs, planes = self._inputs(observations)
        logits = self._logits(inputs, planes)
        if masks is not None:
            logits = logits.masked_fill(torch.as_tensor(masks).reshape(logits.shape) == 0, _MASKED)
        # Over 12 columns, torch's softmax is several times quicker down the transpose.
        return logits.T.log_softmax(dim=0).T, _through(self.critic, inputs)

    def forward(
        self, obs: Any, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_chances, values = self._evaluate(obs, action_masks)
        scores = log_chances
        if not deterministic:  # The Gumbel-max trick.
            scores = scores - (-torch.rand_like(scores).clamp(min=1e-20).log()).log()
        actions = scores.argmax(dim=1)
        return actions, values, log_chances.gather(1, actions[:, None])[:, 0]

    def evaluate_actions(
        self, obs: Any, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_chances, values = self._evaluate(obs, action_masks)
        entropy = -(log_chances.exp() * log_chances).sum(dim=1)
        return values, log_chances.gather(1, actions[:, None])[:, 0], entropy

    def _predict(
        self, observation: Any, deterministic: bool = False, action_masks: Any = None
    ) -> Tensor:
        return self(observation, deterministic, action_masks)[0]

    def predict_values(self, obs: Any) -> Tensor:
        return _through(self.critic, self._inputs(obs)[0])

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        distribution = self.action_dist.proba_distribution(self._logits(*self._inputs(obs)))
        if action_masks is not None:
            distribution.apply_masking(action_masks)
        return distribution
