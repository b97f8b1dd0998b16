"""Observation transforms: what the well-known wrappers do, repeated for an agent's batch.

A transform holds no env, so an agent that has one can be pickled.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from gymnasium.wrappers import FlattenObservation, FrameStackObservation
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from garbage_env.agents.ids import Memories
from garbage_env.envs.wrappers import MaskInObservation
from garbage_env.kernel.layout import Array

Transform: TypeAlias = Callable[[Any, Array, Array, Array], Any]  # Takes what `act` does.


class FrameStack:
    """The last few observations of each id, oldest first."""

    def __init__(self, wrapper: Any) -> None:
        self._held: dict[str | None, Memories] = {}
        self._padding: Any  # None repeats the first frame.
        if isinstance(wrapper, VecFrameStack):  # It joins its frames, and pads with zeros.
            stack: Any = wrapper.stacked_obs
            parts = getattr(stack, "sub_stacked_observations", {None: stack})
            self._count, self._padding = stack.n_stack, 0
            self._axis = next(iter(parts.values())).stack_dimension
        else:
            self._count, self._axis = wrapper.stack_size, None
            self._padding = None if wrapper.padding_type == "reset" else wrapper.padding_value

    def __call__(self, observations: Any, masks: Array, ids: Array, starts: Array) -> Any:
        if isinstance(observations, dict):
            return {key: self._push(part, ids, starts, key) for key, part in observations.items()}
        return self._push(observations, ids, starts, None)

    def _push(self, newest: Array, ids: Array, starts: Array, key: str | None) -> Array:
        memory = self._held.setdefault(key, Memories((self._count, *newest.shape[1:])))
        frames = np.roll(memory.recall(ids, starts), -1, axis=1)
        padding = self._padding[key] if isinstance(self._padding, dict) else self._padding
        frames[starts] = newest[starts, None] if padding is None else padding
        frames[:, -1] = newest
        memory.keep(ids, frames)
        if self._axis is None:
            return frames
        return np.concatenate(frames.swapaxes(0, 1), axis=self._axis)


class Normalize:
    def __init__(self, wrapper: VecNormalize) -> None:
        self.scaler = wrapper  # Its pickle leaves the env out.

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved)
        # A copied VecNormalize lacks these, and without them it cannot be copied again.
        for name in ("class_attributes", "returns"):
            vars(self.scaler).setdefault(name, {})

    def __call__(self, observations: Any, *_: Array) -> Any:
        return self.scaler.normalize_obs(observations)


class Flatten:
    def __init__(self, wrapper: Any) -> None:
        self._space = wrapper.env.observation_space

    def __call__(self, observations: Any, *_: Array) -> Array:
        keys = getattr(self._space, "spaces", ())
        parts = [observations[key] for key in keys] or [observations]
        return np.concatenate([part.reshape(len(part), -1) for part in parts], axis=1)


class AddMasks:
    def __call__(self, observations: Any, masks: Array, *_: Array) -> dict[str, Any]:
        return {"observations": observations, "action_mask": masks.astype(np.float32)}


BY_WRAPPER: dict[type, Callable[[Any], Transform]] = {
    VecFrameStack: FrameStack,
    FrameStackObservation: FrameStack,
    VecNormalize: Normalize,
    FlattenObservation: Flatten,
    MaskInObservation: lambda _: AddMasks(),
}


def from_wrappers(wrappers: Sequence[Any]) -> list[Transform]:
    """The transforms of these wrappers, which are listed outermost first."""
    return [
        make(wrapper)
        for wrapper in reversed(wrappers)
        for kind, make in BY_WRAPPER.items()
        if isinstance(wrapper, kind) and getattr(wrapper, "norm_obs", True)
    ]


def apply(
    transforms: Sequence[Transform],
    observations: Any,
    masks: Array,
    ids: Array | None = None,
    starts: Array | None = None,
) -> Any:
    """With no `ids`, each row is the start of a match."""
    if ids is None or starts is None:
        ids, starts = np.arange(len(masks)), np.ones(len(masks), bool)
    for transform in transforms:
        observations = transform(observations, masks, ids, starts)
    return observations
