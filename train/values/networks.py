"""The solver's two networks in torch, for many rule sets at once, and their losses."""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from garbage_env.kernel.layout import MAX_PLAYERS
from garbage_env.kernel.support.dense import BLOCK
from garbage_env.kernel.values import features
from garbage_env.kernel.values.neural import ERROR, OPEN, luck_outputs_for
from garbage_env.rules import Rules
from garbage_env.values.networks import HYPERNETWORK_KEY, Tensors, rule_features

_HYPER_WIDTH = 48
_ERROR_WEIGHT = 1e-4  # Estimating its own error must not pull the network from its main job.
_FIRST_ERROR, _LEAST_ERROR = -4.0, -12.0  # As logarithms.


def _layer(inputs: int, outputs: int, *sets: int) -> Tensor:
    """The first row has the biases."""
    return torch.randn(*sets, inputs + 1, outputs) / inputs**0.5


class Blended(nn.Module):
    """A dense network whose weights are a blend of several sets. See `values/networks.py`."""

    def __init__(self, widths: Sequence[int], sets: int) -> None:
        super().__init__()
        hyper = [
            len(rule_features(Rules())),
            _HYPER_WIDTH,
            _HYPER_WIDTH,
            (len(widths) - 1) * (sets - 1),
        ]
        self.hypernetwork = nn.ParameterList(_layer(*pair) for pair in itertools.pairwise(hyper))
        layers = [_layer(*pair, sets) for pair in itertools.pairwise(widths)]
        for layer in layers:
            layer[0] *= 1.4
            layer[1:] *= 0.2
        layers[-1] *= 0.02
        self.layers = nn.ParameterList(layers)

    def forward(self, rules: Tensor, activations: Tensor) -> Tensor:
        """`rules` has a row for each rule set, and `activations` a batch for each."""
        for layer in self.hypernetwork:
            rules = torch.tanh(layer[0] + rules @ layer[1:])
        blends = functional.pad(rules.unflatten(1, (len(self.layers), -1)), (1, 0), value=1)
        for depth, sets in enumerate(self.layers):
            biases, weights = sets.split([1, sets.shape[1] - 1], dim=1)
            biases, weights = (
                torch.tensordot(blends[:, depth], part, 1) for part in (biases, weights)
            )
            activations = torch.baddbmm(
                biases, functional.hardswish(activations) if depth else activations, weights
            )
        return activations


def _rms(errors: Tensor) -> Tensor:
    """Each rule set's root mean square. Their mean gives the easy decks a say beside the hard."""
    return (errors.square().flatten(2).sum(2).mean(1) + 1e-10).sqrt()


def _laplace_nll(errors: Tensor, log_scale: Tensor) -> Tensor:
    """Laplace's negative log-likelihood. It rises below `_LEAST_ERROR`, to give it a floor."""
    sizes = 2**0.5 * (errors.abs() + 1e-5)
    return (
        sizes / log_scale.clamp(min=_LEAST_ERROR).exp() + (log_scale - _LEAST_ERROR).abs()
    ).mean()


class ValueNetworks(nn.Module):
    def __init__(self, players: int, value: Sequence[int], luck: Sequence[int], sets: int) -> None:
        super().__init__()
        self.players, inputs = players, features.inputs_for(players)
        self.value = Blended([inputs, *value, BLOCK], sets)
        self.luck = Blended([inputs, *luck, luck_outputs_for(players, last_turn=True)], sets)
        self.value.layers[-1].data[0, 0, ERROR] = _FIRST_ERROR

    def tensors(self) -> Tensors:
        """The weights, by their stored names."""
        return {
            name.replace("hypernetwork", HYPERNETWORK_KEY): tensor.numpy()
            for name, tensor in self.state_dict().items()
        }

    def _odds(self, inputs: Tensor, known: Tensor, outputs: Tensor) -> Tensor:
        """As the kernel's `neural.evaluate` has them, but by place."""
        players = self.players
        log_odds = outputs[..., :ERROR].unflatten(-1, (MAX_PLAYERS, -1))[..., :players, :players]
        second = features.OF_TABLE + features.PER_PLACE + features.DUEL
        duels = functional.pad(inputs[..., second :: features.PER_PLACE], (1, 0))
        # With so few places, softmax is several times quicker along another axis than the last.
        firsts = (log_odds[..., 0] - duels / features.DUEL_SCALE).mT.softmax(1).mT[..., None]
        chances = torch.where(
            known == OPEN, torch.cat([firsts, log_odds[..., 1:].sigmoid()], -1), known
        )
        return chances[..., :1] * functional.pad(chances[..., 1:], (1, 0), value=1)

    def losses(self, rules: Tensor, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """The errors of the odds and of the luck, by rule set, and the loss to descend."""
        outputs = self.value(rules, batch["inputs"])
        errors = self._odds(batch["inputs"], batch["known"], outputs) - batch["odds"]
        coefficients = self.luck(rules, batch["inputs"]).unflatten(-1, (-1, features.CARD_FEATURES))
        gains = (coefficients[:, :, : 2 * self.players - 1] * batch["centered"][:, :, None]).sum(-1)
        of_others, to_follow = gains.split([self.players - 1, self.players], -1)
        to_follow = to_follow * batch["known"][..., 1:].flatten(2).any(-1, keepdim=True)
        luck = torch.cat([-of_others.sum(-1, keepdim=True), of_others, to_follow], -1)
        odds_loss, luck_loss = _rms(errors), _rms(luck - batch["luck"])

        places = torch.arange(self.players)
        mover_error = errors.detach()[:, :, places, -places].sum(-1)  # In its chance to finish.
        error_loss = _laplace_nll(mover_error, outputs[..., ERROR])
        return (
            odds_loss,
            luck_loss,
            odds_loss.mean() + luck_loss.mean() + _ERROR_WEIGHT * error_loss,
        )
