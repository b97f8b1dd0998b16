"""The network that every algorithm learns: `agents.network` in torch, with a critic."""

import inspect
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from garbage_env.agents import network_inputs
from garbage_env.errors import InputError
from garbage_env.game.observations import AT, SIZE
from garbage_env.inputs import checks
from garbage_env.kernel.layout import (
    ACTIONS,
    DRAWING,
    FIRST_SLOT,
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


def stack(widths: Sequence[int], last_gain: float) -> nn.ModuleList:
    layers = [nn.Linear(*pair) for pair in itertools.pairwise(widths)]
    for layer in layers:
        nn.init.orthogonal_(layer.weight, last_gain if layer is layers[-1] else 2**0.5)
        nn.init.zeros_(layer.bias)
    return nn.ModuleList(layers)


def through(layers: nn.ModuleList, values: Tensor) -> Tensor:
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


class Choice(NamedTuple):
    """The chances of the actions. Torch's distributions would make learning 1.4 times slower."""

    scores: Tensor  # [12, N]. Torch's softmax is several times quicker down so short an axis.
    logs: Tensor  # Likewise, the log-probabilities.

    @classmethod
    def among(cls, scores: Tensor, allowed: Tensor) -> "Choice":
        scores = scores.T + (~allowed).T.contiguous() * MASKED
        return cls(scores, scores.log_softmax(dim=0))

    @property
    def log_chances(self) -> Tensor:
        return self.logs.T

    def pick(self, deterministic: bool) -> Tensor:
        if deterministic:
            return self.log_chances.argmax(dim=1)
        so_far = self.scores.softmax(dim=0).cumsum(dim=0)
        # The draw is above 0 and at most the total, so it never lands on an action with no chance.
        return (so_far < (1 - torch.rand_like(so_far[-1])) * so_far[-1]).sum(dim=0)

    def of(self, actions: Tensor) -> Tensor:
        return self.logs.gather(0, actions[None])[0]

    def entropy(self) -> Tensor:
        return -(self.scores.softmax(dim=0) * self.logs).sum(dim=0)


class _Adam(torch.optim.Adam):
    """Without the wrappers for torch's compiler, whose import takes as long as torch's own."""

    add_param_group = inspect.unwrap(torch.optim.Adam.add_param_group)
    load_state_dict = inspect.unwrap(torch.optim.Adam.load_state_dict)
    state_dict = inspect.unwrap(torch.optim.Adam.state_dict)
    step = torch.no_grad()(inspect.unwrap(torch.optim.Adam.step))
    zero_grad = inspect.unwrap(torch.optim.Adam.zero_grad)


class SlotWeights(nn.Linear):
    """Only its weight is read. As a type of its own, quantisation leaves that a tensor."""

    def __init__(self, planes: int) -> None:
        super().__init__(planes, 1, bias=False)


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
        inputs, planes, shown = map(len, network_inputs.names(architecture, seats, memory))
        if planes:
            self.slot = SlotWeights(planes)
            nn.init.zeros_(self.slot.weight)
        self.layers = stack([inputs, *hidden, FIRST_SLOT if planes else ACTIONS], 0.01)
        self.critic = stack([inputs, *critic_hidden, 1], 0.1)
        if memory:
            self.memory = nn.LSTM(shown, memory)

    def inputs(self, observations: Tensor) -> tuple[Tensor, Tensor | None]:
        check_unscaled(self, observations)
        return network_inputs.inputs(observations, self.architecture, self.seats, torch)

    def scores(self, summary: Tensor, planes: Tensor | None) -> Tensor:
        scores = through(self.layers, summary)
        if planes is None:
            return scores
        return torch.cat([scores.T, network_inputs.slot_scores(self.slot.weight, planes)]).T

    def value(self, summary: Tensor) -> Tensor:
        return through(self.critic, summary)

    def optimiser(self, learning_rate: float) -> torch.optim.Optimizer:
        return _Adam(self.parameters(), learning_rate, eps=1e-5, fused=True)

    def hold_all_but_critic(self, held: bool) -> None:
        for name, tensor in self.named_parameters():
            tensor.requires_grad_(not held or name.startswith("critic."))
