"""The slot-symmetric network for Stable-Baselines3: as a policy, and as a features extractor."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import torch
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from garbage_env.agents import network, network_inputs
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
        hidden: The widths of the hidden layers. None gives those of `garbage train`.
        critic_hidden: The widths of the critic's own, likewise.
        architecture: As in `garbage train`. None gives `"deep_sets"`, or that of a saved model.
            `"mlp"` is a plain network, which takes the whole observation whatever `seats` is.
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
        hidden: Sequence[int] | None = None,
        critic_hidden: Sequence[int] | None = None,
        architecture: str | None = None,
        optimizer_class: type[torch.optim.Optimizer] | None = None,
        optimizer_kwargs: dict[str, Any] | None = None,
        **others: Any,
    ) -> None:
        layers.check_space(observation_space, self)
        if use_sde:
            raise InputError("use_sde is for continuous actions; leave it out")
        for key in others:
            raise unknown("keyword of SlotPolicy", key, _SHAPE)
        shape = architecture, seats, hidden, critic_hidden
        self._shape: dict[str, Any] = dict(zip(_SHAPE, shape, strict=True))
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
        given = {key: value for key, value in self._shape.items() if value is not None}
        given.setdefault("architecture", "deep_sets")
        self._layers = Layers(**network.widths(given["architecture"]) | given)
        if any(self._optimizer.values()):
            keywords = {"lr": lr_schedule(1), **self.optimizer_kwargs}
            self.optimizer = self.optimizer_class(self.parameters(), **keywords)
        else:
            self.optimizer = self._layers.optimizer(lr_schedule(1))

    def _load_from_state_dict(self, tensors: Any, prefix: str, *others: Any) -> None:
        # A zip holds only the keywords that were given, so its tensors must tell its architecture.
        if f"{prefix}_layers.slot.weight" in tensors and self._shape["architecture"] is None:
            self._shape["architecture"], device = "slots", self.device
            self._build(lambda _: self.optimizer.defaults["lr"])
            self.to(device)
        super()._load_from_state_dict(tensors, prefix, *others)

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

    Its features are one layer over sums that treat all slots alike, and then a score for each of
    the ten slots, in the context of that layer. Renaming the numbers leaves the first as they are,
    and only reorders the scores. It masks nothing.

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
        summary, planes, *_ = map(len, network_inputs.names("deep_sets", seats))
        self._layer = nn.Linear(summary, width)
        self._slot = layers.SlotWeights(width, planes, bias=False)

    def _load_from_state_dict(self, tensors: Any, prefix: str, *others: Any) -> None:
        # A zip of "slots" has one row of slot weights. The optimiser holds our parameters already,
        # so they take its shapes in place.
        if len(tensors.get(f"{prefix}_slot.weight", ())) == 1:
            summary, planes, *_ = map(len, network_inputs.names("slots", self._seats))
            shapes = {self._layer: (self._layer.out_features, summary), self._slot: (1, planes)}
            for layer, shape in shapes.items():
                layer.weight.data, layer.weight.grad = layer.weight.new_zeros(shape), None
                layer.out_features, layer.in_features = shape
        super()._load_from_state_dict(tensors, prefix, *others)

    def forward(self, observations: Tensor) -> Tensor:
        """The features of each row.

        Args:
            observations: `float32[N, 152]`.
        """
        layers.check_unscaled(self, observations)
        architecture = "slots" if self._slot.out_features == 1 else "deep_sets"
        summary, planes = network_inputs.inputs(observations, architecture, self._seats, torch)
        hidden, weight = self._layer(summary).relu(), self._slot.weight
        weights = weight.T if architecture == "slots" else weight @ hidden.T
        return torch.cat([hidden, network_inputs.slot_scores(weights, planes, torch).T], dim=1)
