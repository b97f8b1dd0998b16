"""The slot-symmetric network for Stable-Baselines3: as a policy, and as a features extractor."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import torch
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from garbage_env.agents import network_inputs
from garbage_env.errors import InputError, unknown
from garbage_env.inputs import checks
from garbage_env.kernel.layout import MAX_PLAYERS, SLOTS
from garbage_env.train.learning import layers
from garbage_env.train.learning.layers import Layers, MaskedCategorical

_SHAPE = ("architecture", "seats", "hidden", "critic_hidden")


class SlotPolicy(MaskableActorCriticPolicy):
    """The network of `garbage train`, as the policy of a MaskablePPO, PPO or A2C.

    It treats all ten slots alike, so what it learns about one number holds for all. It never picks
    an illegal action: where an algorithm gives it no masks, it reads them from the observations.
    The algorithm passes the first four arguments, and `policy_kwargs` may hold the rest.

    Args:
        observation_space: The env's.
        action_space: The env's.
        lr_schedule: The learning rate, by the share of training that is left.
        use_sde: It must be false, as the actions are discrete.
        seats: How many players it looks at, from itself on. 4 fits any table, and fewer is quicker.
        hidden: The widths of the actor's layers.
        critic_hidden: The widths of the critic's.
        architecture: `"mlp"` gives a plain network for comparison. That takes the whole
            observation, whatever `seats` is.
        optimizer_class: A torch optimiser. None gives Adam.
        optimizer_kwargs: Its keywords.
        **others: Refused. `net_arch` and the like belong to SB3's own policies.
    """

    def __init__(
        self,
        observation_space: gymnasium.Space,
        action_space: gymnasium.Space,
        lr_schedule: Any,
        use_sde: bool = False,
        *,
        seats: int = MAX_PLAYERS,
        hidden: Sequence[int] = (32,),
        critic_hidden: Sequence[int] = (64, 32),
        architecture: str = "slots",
        optimizer_class: type[torch.optim.Optimizer] | None = None,
        optimizer_kwargs: dict[str, Any] | None = None,
        **others: Any,
    ) -> None:
        layers.check_space(observation_space, self)
        if use_sde:
            raise InputError("use_sde is for continuous actions; leave it out")
        for key in others:
            raise unknown("keyword of SlotPolicy", key, _SHAPE)
        self._shape = dict(zip(_SHAPE, (architecture, seats, hidden, critic_hidden), strict=True))
        self._optimizer = {"optimizer_class": optimizer_class, "optimizer_kwargs": optimizer_kwargs}
        super().__init__(
            observation_space,
            action_space,
            lr_schedule,
            optimizer_class=optimizer_class or torch.optim.Adam,
            optimizer_kwargs=optimizer_kwargs,
        )

    def __getattr__(self, name: str) -> Any:
        if name in ("q_net", "quantile_net", "lstm_actor"):  # Other algorithms ask for these.
            raise AttributeError(
                f"SlotPolicy has no {name}: it is for MaskablePPO, PPO and A2C. Give this "
                "algorithm its own policy, with SlotExtractor as the features_extractor_class"
            )
        return super().__getattr__(name)

    # The methods with an underscore that SB3 has too are how it lets a policy be built and saved.

    def _get_constructor_parameters(self) -> dict[str, Any]:
        theirs = super()._get_constructor_parameters()
        first = {key: theirs[key] for key in ("observation_space", "action_space", "lr_schedule")}
        return first | self._shape | self._optimizer

    def _build(self, lr_schedule: Any) -> None:
        self._layers = Layers(**self._shape)  # type: ignore[arg-type]
        if any(self._optimizer.values()):
            keywords = {"lr": lr_schedule(1), **self.optimizer_kwargs}
            self.optimizer = self.optimizer_class(self.parameters(), **keywords)
        else:
            self.optimizer = self._layers.optimizer(lr_schedule(1))

    def _evaluate(self, observations: Any, masks: Any) -> tuple[MaskedCategorical, Tensor]:
        summary, planes = self._layers.inputs(observations)
        return self._layers.actor_critic(summary, planes, layers.legal(observations, masks))

    def _predict(
        self, observation: Any, deterministic: bool = False, action_masks: Any = None
    ) -> Tensor:
        return self(observation, deterministic, action_masks)[0]

    def forward(
        self, obs: Any, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """An action for each row, the row's value, and the action's log-probability.

        Args:
            obs: A tensor of observations.
            deterministic: Take the likeliest action.
            action_masks: The masks. None reads them from the observations.
        """
        distribution, values = self._evaluate(obs, action_masks)
        actions = distribution.sample(deterministic)
        return actions, values, distribution.log_prob(actions)

    def evaluate_actions(
        self, obs: Any, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Each row's value, its action's log-probability, and its entropy.

        Args:
            obs: A tensor of observations.
            actions: An action for each.
            action_masks: The masks. None reads them from the observations.
        """
        distribution, values = self._evaluate(obs, action_masks)
        entropy = distribution.entropy()
        return values, distribution.log_prob(actions), entropy

    def predict_values(self, obs: Any) -> Tensor:
        """Each row's value.

        Args:
            obs: A tensor of observations.
        """
        return self._layers.value(self._layers.inputs(obs)[0])

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        """Each row's chances for the actions.

        Args:
            obs: A tensor of observations.
            action_masks: The masks. None reads them from the observations.
        """
        return self.action_dist.proba_distribution(self._evaluate(obs, action_masks)[0].log_probs)


def layers_of(policy: SlotPolicy) -> Layers:
    return policy._layers


class SlotExtractor(BaseFeaturesExtractor):
    """The slot-symmetric network as the `features_extractor_class` of any SB3 policy.

    Its features are one layer over sums that treat all slots alike, and then a learned score for
    each of the ten slots. Renaming the numbers leaves the first as they are, and only reorders
    the scores. It masks nothing.

    Args:
        observation_space: The env's. SB3 passes it.
        seats: How many players it looks at, from itself on. 4 fits any table, and fewer is quicker.
        width: The width of that layer. `features_dim` is 10 more.
    """

    def __init__(
        self, observation_space: gymnasium.Space, seats: int = MAX_PLAYERS, width: int = 64
    ) -> None:
        layers.check_space(observation_space, self)
        super().__init__(observation_space, checks.integer("width", width, 1) + SLOTS)
        self._seats = checks.integer("seats", seats, 2, MAX_PLAYERS)
        summary, planes, _ = map(len, network_inputs.names("slots", seats))
        self._layer, self._slot = nn.Linear(summary, width), layers.SlotWeights(planes)

    def forward(self, observations: Tensor) -> Tensor:
        """The features of each row.

        Args:
            observations: `float32[N, 152]`.
        """
        layers.check_unscaled(self, observations)
        summary, planes = network_inputs.slot_inputs(observations, self._seats, torch)
        scores = network_inputs.slot_scores(self._slot.weight, planes).T
        return torch.cat([self._layer(summary).relu(), scores], dim=1)
