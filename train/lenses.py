"""Does to an agent's observations what the well-known wrappers did to a model's."""

from collections.abc import Callable, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array
from gymnasium.wrappers import FlattenObservation, FrameStackObservation
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from garbage_env.agents.ids import Memories
from garbage_env.envs.wrappers import MaskInObservation
from garbage_env.kernel.layout import Array


class _Frames:
    """The last few observations of each id, oldest first, joined along `axis` or kept apart."""

    def __init__(self, count: int, axis: int | None, padding: Any) -> None:
        self._count, self._axis, self._padding = count, axis, padding  # None repeats the first.
        self._held: dict[str | None, Memories] = {}

    def newest(self, frames: Any) -> Any:
        if isinstance(frames, dict):
            return {name: self.newest(part) for name, part in frames.items()}
        return (
            frames[:, -1] if self._axis is None else np.split(frames, self._count, self._axis)[-1]
        )

    def __call__(self, seen: Any, ids: Array, starts: Array, key: str | None = None) -> Any:
        if isinstance(seen, dict):
            return {name: self(part, ids, starts, name) for name, part in seen.items()}
        held = self._held.setdefault(key, Memories((self._count, *seen.shape[1:])))
        frames = np.roll(held.recall(ids, starts), -1, axis=1)
        padding = self._padding[key] if isinstance(self._padding, dict) else self._padding
        frames[starts] = seen[starts, None] if padding is None else padding
        frames[:, -1] = seen
        held.keep(ids, frames)
        if self._axis is None:
            return frames
        return np.concatenate(frames.swapaxes(0, 1), axis=self._axis)


def _vector_frames(wrapper: VecFrameStack) -> _Frames:
    stacked: Any = wrapper.stacked_obs
    one = next(iter(getattr(stacked, "sub_stacked_observations", {None: stacked}).values()))
    return _Frames(stacked.n_stack, one.stack_dimension, 0)


def _single_frames(wrapper: FrameStackObservation) -> _Frames:
    padding = None if wrapper.padding_type == "reset" else wrapper.padding_value
    return _Frames(wrapper.stack_size, None, padding)


# What each step keeps of its wrapper. None of it holds the env, which could not travel.
_KEPT: dict[type, Callable[[Any], Any]] = {
    VecFrameStack: _vector_frames,
    FrameStackObservation: _single_frames,
    VecNormalize: lambda wrapper: wrapper,  # Its pickle leaves the env out.
    FlattenObservation: lambda wrapper: wrapper.env.observation_space,
    MaskInObservation: lambda wrapper: "masks",
}
FOLLOWED = tuple(_KEPT)


class Lens:
    """Follows these wrappers, given outermost first. Any of another kind is passed over."""

    def __init__(self, wrappers: Sequence[Any] = ()) -> None:
        self._steps = [
            make(wrapper)
            for wrapper in reversed(wrappers)
            for kind, make in _KEPT.items()
            if isinstance(wrapper, kind) and getattr(wrapper, "norm_obs", True)
        ]

    @property
    def changes_nothing(self) -> bool:
        return not self._steps

    @property
    def scalers(self) -> list[VecNormalize]:
        return [step for step in self._steps if isinstance(step, VecNormalize)]

    def undone(self, seen: Any) -> Array:
        """The env's own observations behind what a model was shown, as far as none was clipped."""
        for step in reversed(self._steps):
            if isinstance(step, _Frames):
                seen = step.newest(seen)
            elif isinstance(step, VecNormalize):
                seen = step.unnormalize_obs(seen)
            elif isinstance(step, gymnasium.Space):
                rows = [gymnasium.spaces.unflatten(step, row) for row in seen]
                batch: Any = create_empty_array(step, len(rows))
                seen = concatenate(step, rows, batch)
            else:
                seen = seen["observations"]
        return seen

    @property
    def remembers(self) -> bool:
        return any(isinstance(step, _Frames) for step in self._steps)

    def __call__(self, seen: Any, masks: Array, ids: Array, starts: Array) -> Any:
        for step in self._steps:
            if isinstance(step, _Frames):
                seen = step(seen, ids, starts)
            elif isinstance(step, VecNormalize):
                seen = step.normalize_obs(seen)
            elif isinstance(step, gymnasium.Space):
                parts = [seen[key] for key in step.spaces] if hasattr(step, "spaces") else [seen]
                seen = np.concatenate([part.reshape(len(ids), -1) for part in parts], axis=1)
            else:
                seen = {"observations": seen, "action_mask": masks.astype(np.float32)}
        return seen
