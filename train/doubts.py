"""What both ways of exporting refuse, or warn of, about the env that a model trained on."""

import warnings
from typing import Any

import numpy as np

from garbage_env.agents.network import Network
from garbage_env.errors import InputError
from garbage_env.game import observations
from garbage_env.train import probes


def kind_seen(last_seen: Any) -> str | None:
    """The kind of the last observations that a model saw, if it has kept them."""
    if last_seen is None:
        return None
    seen = np.asarray(last_seen)
    is_batch = seen.ndim == 2 and seen.shape[1] == observations.SIZE
    return "recent" if is_batch and observations.shows_kind(seen, "recent") else "full"


def assume_full(steps_trained: int) -> str:
    if steps_trained:
        warnings.warn(
            'this model has kept no observation, so its weights are stamped "full". If it was '
            'trained on "recent" ones, load it with such an env= and call export_weights',
            stacklevel=4,
        )
    return "full"


def check_inputs(last_seen: Any, had_vec_normalize: bool) -> None:
    """Refuse a model that saw something else than the env's observations, by the last it saw."""
    if last_seen is None and had_vec_normalize:
        raise InputError(
            "it was trained behind VecNormalize, and has kept no observation to show that "
            "norm_obs was off; if it was, use the model as first saved, loaded without env="
        )
    if last_seen is not None and not probes.are_real(np.asarray(last_seen)):
        cause = "VecNormalize" if had_vec_normalize else "a wrapper"
        raise InputError(f"it was trained on observations that {cause} had changed")


def warn_of_doubts(network: Network, knows_masks: bool, unchecked: str | None) -> None:
    """Say where weights that equal a model's policy may still not play as it was trained to."""
    if unchecked:
        warnings.warn(
            f"the wrappers that this model trained behind were not checked: {unchecked}. If one "
            "changed observations, masks or actions, the weights play differently",
            stacklevel=3,
        )
    if not knows_masks and (share := probes.share_of_illegal_picks(network)):
        warnings.warn(
            f"this model knows no masks, and picks an illegal action in {share:.0%} of sample "
            "positions. There the weights play its best legal action, which need not be what "
            "on_illegal did in training",
            stacklevel=3,
        )
