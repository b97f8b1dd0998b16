"""The network that every algorithm learns: `agents.network` in torch, with a critic."""

import inspect
import itertools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from garbage_env.agents import network_inputs
from garbage_env.errors import InputError
from garbage_env.game.observations import AT, SIZE
from garbage_env.inputs import checks
from garbage_env.kernel.layout import (
    ACTIONS,
    DRAWING,
    MAX_PLAYERS,
    PLACING_WILD,
    SLOTS,
    WILD,
)

MASKED = -1e8


def check_space(space: Any, user: object) -> None:
    if getattr(space, "shape", None) != (SIZE,):
        raise InputError(
            f"{type(user).__name__} takes a Garbage env's own {SIZE} values, with no frame stack "
            f"or dict around them, not {space}"
        )


def check_unscaled(module: nn.Module, observations: Tensor) -> None:
    """Only while it learns: a branch on values would stop a module being traced or compiled."""
    if not module.training or torch.jit.is_tracing() or torch.compiler.is_compiling():
        return
    if observations[:1].min() < 0 or observations[:1].max() > 1:
        raise InputError(
            "this network reads observations as the env gives them, from 0 to 1; "
            "with VecNormalize, set norm_obs=False"
        )


def mlp(widths: Sequence[int], last_gain: float) -> nn.ModuleList:
    layers = [nn.Linear(*pair) for pair in itertools.pairwise(widths)]
    for layer in layers:
        nn.init.orthogonal_(layer.weight, last_gain if layer is layers[-1] else 2**0.5)
        nn.init.zeros_(layer.bias)
    return nn.ModuleList(layers)


def run_mlp(layers: nn.ModuleList, values: Tensor) -> Tensor:
    for index, layer in enumerate(layers):
        values = layer(values.relu_() if index else values)
    return values


def legal(observations: Tensor, masks: Any = None) -> Tensor:
    """The masks as booleans. An algorithm that keeps none gets those of its observations.

    Those are worked out in tensors, so that a traced or exported policy needs no kernel. A test
    holds them to the kernel's.
    """
    if masks is not None:
        return torch.as_tensor(masks, device=observations.device).reshape(-1, ACTIONS) != 0

    def flags(start: int, count: int = 1) -> Tensor:
        return observations[:, start : start + count] > 0.5

    face_down, placing = flags(AT.face_down, SLOTS), flags(AT.phase + PLACING_WILD)
    open_slots = face_down | (flags(AT.wilds, SLOTS) & flags(AT.wilds_bounce))
    fits = (open_slots & flags(AT.discard, SLOTS)) | (face_down & flags(AT.discard + WILD))
    can_take = fits.any(dim=1, keepdim=True) & flags(AT.phase + DRAWING)
    return torch.cat([~placing, can_take, face_down & placing], dim=1)


class MaskedCategorical:
    """A distribution over the legal actions. Torch's own would make learning 1.7 times slower."""

    def __init__(self, logits: Tensor, masks: Tensor) -> None:
        # These are [12, N]: torch's softmax is several times quicker down so short an axis.
        self._logits = logits.T + (~masks).T.contiguous() * MASKED
        self._log_probs = self._logits.log_softmax(dim=0)

    @property
    def log_probs(self) -> Tensor:
        return self._log_probs.T

    def sample(self, deterministic: bool) -> Tensor:
        if deterministic:
            return self.log_probs.argmax(dim=1)
        cdf = self._logits.softmax(dim=0).cumsum(dim=0)
        # The draw is above 0 and at most the total, so it never lands on an action with no chance.
        return (cdf < (1 - torch.rand_like(cdf[-1])) * cdf[-1]).sum(dim=0)

    def log_prob(self, actions: Tensor) -> Tensor:
        return self._log_probs.gather(0, actions[None])[0]

    def entropy(self) -> Tensor:
        return -(self._logits.softmax(dim=0) * self._log_probs).sum(dim=0)


class _Adam(torch.optim.Adam):
    """Without the wrappers for torch's compiler, whose import takes as long as torch's own."""

    add_param_group = inspect.unwrap(torch.optim.Adam.add_param_group)
    load_state_dict = inspect.unwrap(torch.optim.Adam.load_state_dict)
    state_dict = inspect.unwrap(torch.optim.Adam.state_dict)
    step = torch.no_grad()(inspect.unwrap(torch.optim.Adam.step))
    zero_grad = inspect.unwrap(torch.optim.Adam.zero_grad)


class SlotWeights(nn.Linear):
    """Only its weight is read. As a type of its own, quantisation leaves that a tensor."""


class Layers(nn.Module):
    """Its tensors have the names that they have in weights and checkpoints."""

    def __init__(
        self,
        architecture: str,
        seats: int,
        hidden: Sequence[int],
        critic_hidden: Sequence[int],
        memory: int = 0,
    ) -> None:
        super().__init__()
        self.architecture = checks.choice(
            "architecture", architecture, network_inputs.ARCHITECTURES
        )
        self.seats = checks.integer("seats", seats, 2, MAX_PLAYERS)
        for key, widths in (("hidden", hidden), ("critic_hidden", critic_hidden)):
            checks.widths(key, widths)
        names = network_inputs.names(architecture, seats, memory)
        inputs, planes, memory_inputs, outputs = map(len, names)
        if architecture == "slots":
            self.slot = SlotWeights(planes, 1, bias=False)
            nn.init.zeros_(self.slot.weight)
        widths = [inputs, *hidden]
        self.layers = mlp([*widths, outputs], 0.01)
        self.critic = mlp([widths[-1] if self._is_shared else inputs, *critic_hidden, 1], 0.1)
        # What training never shows, such as another rule, must not sway it later.
        first = self.get_parameter("layers.0.weight")
        first.data[:, [name in network_inputs.SELDOM_SET for name in names.summary]] = 0
        if memory:
            self.memory = nn.LSTM(memory_inputs, memory)

    @property
    def _is_shared(self) -> bool:
        """Whether the critic reads the last hidden layer. Its loss then teaches the actor's too."""
        return self.architecture == "deep_sets"

    def inputs(self, observations: Tensor) -> tuple[Tensor, Tensor | None]:
        check_unscaled(self, observations)
        return network_inputs.inputs(observations, self.architecture, self.seats, torch)

    def _hidden(self, values: Tensor) -> Tensor:
        for layer in list(self.layers)[:-1]:
            values = layer(values).relu_()
        return values

    def forward(self, summary: Tensor, planes: Tensor | None) -> tuple[Tensor, Tensor]:
        """The scores, and the value."""
        hidden = self._hidden(summary)
        fixed = self.slot.weight if self.architecture == "slots" else None
        scores = network_inputs.scores(self.layers[-1](hidden), planes, fixed, torch)
        return scores, run_mlp(self.critic, hidden if self._is_shared else summary)

    def actor_critic(
        self, summary: Tensor, planes: Tensor | None, masks: Tensor
    ) -> tuple[MaskedCategorical, Tensor]:
        scores, values = self(summary, planes)
        return MaskedCategorical(scores, masks), values

    def value(self, summary: Tensor) -> Tensor:
        return run_mlp(self.critic, self._hidden(summary) if self._is_shared else summary)

    def optimizer(self, learning_rate: float) -> torch.optim.Optimizer:
        return _Adam(self.parameters(), learning_rate, eps=1e-5, fused=True)

    def freeze_actor(self, frozen: bool) -> None:
        for name, tensor in self.named_parameters():
            tensor.requires_grad_(not frozen or name.startswith("critic."))
