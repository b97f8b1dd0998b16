"""The card game Garbage (Trash) as Gymnasium and PettingZoo environments.

`env` and `raw_env` are PettingZoo's names for `GarbageAECEnv`. `batch_env` is `GarbageBatchEnv`.
The actions are `DRAW` (0), `TAKE` (1) and `slot_action(slot)`. The modules `agents`, `arena`,
`migrations`, `records`, `solver`, `suite` and `train` have the rest of the API.
"""

import importlib
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import wrapt

from garbage_env.errors import (
    AgentError,
    GarbageError,
    IllegalActionError,
    InputError,
    StateError,
)

if TYPE_CHECKING:
    from garbage_env import agents, arena, migrations, records, solver, suite, train  # noqa: F401
    from garbage_env.envs.aec import GarbageAECEnv
    from garbage_env.envs.aec import GarbageAECEnv as env
    from garbage_env.envs.aec import GarbageAECEnv as raw_env
    from garbage_env.envs.every_seat import GarbageBatchEnv
    from garbage_env.envs.every_seat import GarbageBatchEnv as batch_env
    from garbage_env.envs.seat_batch import BatchStep
    from garbage_env.envs.seat_tracker import SeatTracker, SeatTransitions
    from garbage_env.envs.single import GarbageEnv
    from garbage_env.envs.vector import GarbageVectorEnv
    from garbage_env.envs.wrappers import MaskInObservation
    from garbage_env.game.cards import slot_action
    from garbage_env.game.game import Game
    from garbage_env.game.observations import Views, views
    from garbage_env.kernel.layout import DRAW, TAKE
    from garbage_env.rules import Rules

__version__ = "0.1.0"
__all__ = [
    "DRAW",
    "TAKE",
    "AgentError",
    "BatchStep",
    "Game",
    "GarbageAECEnv",
    "GarbageBatchEnv",
    "GarbageEnv",
    "GarbageError",
    "GarbageVectorEnv",
    "IllegalActionError",
    "InputError",
    "MaskInObservation",
    "Rules",
    "SeatTracker",
    "SeatTransitions",
    "StateError",
    "Views",
    "batch_env",
    "env",
    "raw_env",
    "slot_action",
    "views",
]

# Names load on first use, so that the command line starts without NumPy or Numba.
_HOMES = {
    "BatchStep": "envs.seat_batch",
    "DRAW": "kernel.layout",
    "Game": "game.game",
    "GarbageAECEnv": "envs.aec",
    "GarbageBatchEnv": "envs.every_seat",
    "GarbageEnv": "envs.single",
    "GarbageVectorEnv": "envs.vector",
    "MaskInObservation": "envs.wrappers",
    "Rules": "rules",
    "SeatTracker": "envs.seat_tracker",
    "SeatTransitions": "envs.seat_tracker",
    "TAKE": "kernel.layout",
    "Views": "game.observations",
    "slot_action": "game.cards",
    "views": "game.observations",
}
_ALIASES = {"env": "GarbageAECEnv", "raw_env": "GarbageAECEnv", "batch_env": "GarbageBatchEnv"}
_SUBMODULES = ("agents", "arena", "migrations", "records", "solver", "suite", "train")

# A checkout made without symlinks, as on Windows, has text files in place of the links to agents/,
# configs/ and train/. The folders themselves lie beside this package.
if Path(__file__).with_name("agents").is_file():
    __path__.append(str(Path(__file__).parent.parent))


def _load(name: str) -> Any:
    if name in _SUBMODULES:
        return importlib.import_module(f"{__name__}.{name}")
    if (real := _ALIASES.get(name, name)) not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"{__name__}.{_HOMES[real]}"), real)
    return value


if not TYPE_CHECKING:  # A type checker would take any misspelt name for one of these.
    __getattr__ = _load


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


# Each hook runs now if its library is loaded, and otherwise as soon as it is.
@wrapt.when_imported("gymnasium")
def _register_with_gymnasium(gymnasium: ModuleType) -> None:
    tasks = importlib.import_module("garbage_env.suite.catalogue").WITH_AN_ID
    # The env makes these checks itself, for less than the wrappers cost.
    unwrapped = {"order_enforce": False, "disable_env_checker": True}
    gymnasium.register(
        "Garbage-v0",
        entry_point="garbage_env.envs.single:GarbageEnv",
        vector_entry_point="garbage_env.envs.vector:GarbageVectorEnv",
        **unwrapped,
    )
    for task in tasks.values():
        gymnasium.register(
            task.env_id,
            entry_point="garbage_env.suite.registered:single",
            vector_entry_point="garbage_env.suite.registered:vector",
            kwargs={"task": task.name, "version": task.env_version},
            **unwrapped,
        )


@wrapt.when_imported("pettingzoo")
def _register_with_pettingzoo(pettingzoo: ModuleType) -> None:
    if hasattr(pettingzoo, "aec_registry"):  # Older releases have no registry.
        pettingzoo.register("aec", "garbage_env/garbage-v0", "garbage_env.envs.aec:GarbageAECEnv")
