"""Does to an agent's observations what the well-known wrappers did to a model's."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import gymnasium
import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array
from gymnasium.wrappers import FlattenObservation, FrameStackObservation
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from garbage_env.agents.ids import Memories
from garbage_env.envs.wrappers import MaskInObservation
from garbage_env.kernel.layout import Array


class _Step(Protocol):
    """What one wrapper does. It holds no env, which could not travel."""

    def __call__(self, seen: Any, masks: Array, ids: Array, starts: Array) -> Any: ...

    def undone(self, seen: Any) -> Any: ...


class _Frames:
    """The last few observations of each id, oldest first, joined along `axis` or kept apart."""

    def __init__(self, count: int, axis: int | None, padding: Any) -> None:
        self._count, self._axis, self._padding = count, axis, padding  # None repeats the first.
        self._held: dict[str | None, Memories] = {}

    def undone(self, seen: Any) -> Any:
        if isinstance(seen, dict):
            return {name: self.undone(part) for name, part in seen.items()}
        return seen[:, -1] if self._axis is None else np.split(seen, self._count, self._axis)[-1]

    def __call__(self, seen: Any, masks: Array, ids: Array, starts: Array) -> Any:
        if isinstance(seen, dict):
            return {key: self._stacked(part, ids, starts, key) for key, part in seen.items()}
        return self._stacked(seen, ids, starts, None)

    def _stacked(self, seen: Array, ids: Array, starts: Array, key: str | None) -> Array:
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


class _Scaled:
    def __init__(self, wrapper: VecNormalize) -> None:
        self.scaler = wrapper  # Its pickle leaves the env out.

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved)
        # A copied VecNormalize lacks these, and without them it cannot be copied again.
        for name in ("class_attributes", "returns"):
            vars(self.scaler).setdefault(name, {})

    def __call__(self, seen: Any, masks: Array, ids: Array, starts: Array) -> Any:
        return self.scaler.normalize_obs(seen)

    def undone(self, seen: Any) -> Any:
        return self.scaler.unnormalize_obs(seen)


class _Flattened:
    def __init__(self, wrapper: FlattenObservation) -> None:
        self._space: Any = wrapper.env.observation_space

    def __call__(self, seen: Any, masks: Array, ids: Array, starts: Array) -> Any:
        parts = [seen[key] for key in self._space.spaces] if isinstance(seen, dict) else [seen]
        return np.concatenate([part.reshape(len(ids), -1) for part in parts], axis=1)

    def undone(self, seen: Any) -> Any:
        rows = [gymnasium.spaces.unflatten(self._space, row) for row in seen]
        batch: Any = create_empty_array(self._space, len(rows))
        return concatenate(self._space, rows, batch)


class _WithMasks:
    def __call__(self, seen: Any, masks: Array, ids: Array, starts: Array) -> Any:
        return {"observations": seen, "action_mask": masks.astype(np.float32)}

    def undone(self, seen: Any) -> Any:
        return seen["observations"]


_STEP_FOR: dict[type, Callable[[Any], _Step]] = {
    VecFrameStack: _vector_frames,
    FrameStackObservation: _single_frames,
    VecNormalize: _Scaled,
    FlattenObservation: _Flattened,
    MaskInObservation: lambda wrapper: _WithMasks(),
}
FOLLOWED = tuple(_STEP_FOR)


class Lens:
    """Follows these wrappers, given outermost first. Any of another kind is passed over."""

    def __init__(self, wrappers: Sequence[Any] = ()) -> None:
        self._steps = [
            make(wrapper)
            for wrapper in reversed(wrappers)
            for kind, make in _STEP_FOR.items()
            if isinstance(wrapper, kind) and getattr(wrapper, "norm_obs", True)
        ]

    @property
    def changes_nothing(self) -> bool:
        return not self._steps

    @property
    def scalers(self) -> list[VecNormalize]:
        return [step.scaler for step in self._steps if isinstance(step, _Scaled)]

    def undone(self, seen: Any) -> Array:
        """The env's own observations behind what a model was shown, as far as none was clipped."""
        for step in reversed(self._steps):
            seen = step.undone(seen)
        return seen

    @property
    def remembers(self) -> bool:
        return any(isinstance(step, _Frames) for step in self._steps)

    def __call__(self, seen: Any, masks: Array, ids: Array, starts: Array) -> Any:
        for step in self._steps:
            seen = step(seen, masks, ids, starts)
        return seen
