"""Training with Stable-Baselines3. It needs the `train` extra."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from garbage_env.train.policy import SlotExtractor, SlotPolicy
    from garbage_env.train.sb3.callback import ArenaCallback
    from garbage_env.train.sb3.export import export_weights
    from garbage_env.train.sb3.model_agents import as_agent
    from garbage_env.train.vec_env import GarbageVecEnv

__all__ = [
    "ArenaCallback",
    "GarbageVecEnv",
    "SlotExtractor",
    "SlotPolicy",
    "as_agent",
    "export_weights",
]
_MODULES = {
    "ArenaCallback": "sb3.callback",
    "GarbageVecEnv": "vec_env",
    "SlotExtractor": "policy",
    "SlotPolicy": "policy",
    "as_agent": "sb3.model_agents",
    "export_weights": "sb3.export",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from garbage_env.train.extra import require_extra

    require_extra(ImportError)
    return getattr(importlib.import_module(f"garbage_env.train.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
