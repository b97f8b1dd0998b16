"""What exporting and seating a model refuse, or warn of, about the env that it trained on."""

import inspect
import warnings
import zipfile
from typing import Any

import numpy as np

from garbage_env.agents.network import Network
from garbage_env.errors import InputError
from garbage_env.game import observations
from garbage_env.inputs import reading
from garbage_env.train import probes


def takes_masks(model: Any) -> bool:
    return "action_masks" in inspect.signature(model.predict).parameters


def kind_trained_on(last_seen: Any, lower_bounds: Any, env_kind: str | None = None) -> str:
    """That of the last observations that a model saw, or else of the space that it was made for."""
    for kind in observations.KINDS if np.shape(last_seen)[1:] == (observations.SIZE,) else ():
        if observations.shows_kind(np.asarray(last_seen), kind):
            return kind
    is_ours = np.shape(lower_bounds) == (observations.SIZE,)
    is_recent = is_ours and observations.shows_kind(np.asarray(lower_bounds)[None], "recent")
    kind = "recent" if is_recent else "full"
    if is_ours and env_kind not in (None, kind):
        warnings.warn(
            f'this model was made for "{kind}" observations, and will be given those, but '
            f'its env gives "{env_kind}" ones. If it trained on those, load it without env=',
            stacklevel=4,
        )
    return kind


def check_inputs(last_seen: Any, kind: str, had_vec_normalize: bool) -> None:
    """Refuse a model that saw something else than the env's observations, by the last it saw."""
    if last_seen is None and had_vec_normalize:
        raise InputError(
            "it was trained behind VecNormalize, and has kept no observation to show that "
            "norm_obs was off; if it was, use the model as first saved, loaded without env="
        )
    if last_seen is not None and not probes.are_real(np.asarray(last_seen), kind):
        cause = "VecNormalize" if had_vec_normalize else "a wrapper"
        raise InputError(f"it was trained on observations that {cause} had changed")


def warn_if_unchecked(why: str | None, who_plays: str, stacklevel: int) -> None:
    if why:
        warnings.warn(
            f"the wrappers that this model trained behind were not checked: {why}. If one "
            f"changed observations, masks or actions, {who_plays} differently",
            stacklevel=stacklevel + 1,
        )


def warn_of_forced_steps(skip_forced: bool | None) -> None:
    """For a model whose input depends on when it last acted."""
    if skip_forced is False:
        warnings.warn(
            "this model trained with forced steps, which an agent is not shown. That changes its "
            'memory or its "recent" observations, so it may play otherwise; train it with '
            "skip_forced=True",
            stacklevel=3,
        )


def check_spares_model(file: reading.PathLike) -> None:
    if reading.path(file).is_file() and zipfile.is_zipfile(reading.path(file)):
        raise InputError(f"{file} is a zip, such as a saved model; give the weights another name")


def warn_of_doubts(network: Network, knows_masks: bool, unchecked: str | None) -> None:
    """Say where weights that equal a model's policy may still not play as it was trained to."""
    warn_if_unchecked(unchecked, "the weights play", stacklevel=3)
    if not knows_masks and (share := probes.share_of_illegal_picks(network)):
        warnings.warn(
            f"this model knows no masks, and picks an illegal action in {share:.0%} of sample "
            "positions. There the weights play its best legal action, which need not be what "
            "on_illegal did in training",
            stacklevel=3,
        )
