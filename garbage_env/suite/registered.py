"""The entry points of the tasks' Gymnasium ids. Their steps count only in a run."""

from typing import Any

from garbage_env.envs.single import GarbageEnv
from garbage_env.envs.vector import GarbageVectorEnv
from garbage_env.suite.catalogue import WITH_AN_ID


def single(task: str, version: int = 0, **keywords: Any) -> GarbageEnv:
    return WITH_AN_ID[task, version]._env(GarbageEnv, is_counted=False, **keywords)


def vector(task: str, num_envs: int = 1, version: int = 0, **keywords: Any) -> GarbageVectorEnv:
    return WITH_AN_ID[task, version]._env(GarbageVectorEnv, num_envs, is_counted=False, **keywords)


# Gymnasium looks here for the render modes, before it makes an env.
single.metadata = GarbageEnv.metadata  # type: ignore[attr-defined]
