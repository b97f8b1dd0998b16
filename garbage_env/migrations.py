"""Opens the pickles of earlier releases. Only this module knows their paths and layouts."""

import functools
import io
import pickle
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

import numpy as np
from gymnasium.utils import EzPickle

from garbage_env.agents import shipped_weights
from garbage_env.agents.base import ByRules
from garbage_env.agents.recurrent import RecurrentState
from garbage_env.agents.seats import Player
from garbage_env.envs.aec import GarbageAECEnv
from garbage_env.envs.attributes import BatchAttributes
from garbage_env.envs.batch import Batch
from garbage_env.envs.one_game import OneGame
from garbage_env.envs.setup import Setup
from garbage_env.envs.single import GarbageEnv
from garbage_env.errors import InputError
from garbage_env.game.game import Game
from garbage_env.game.rule_sets import RuleSets
from garbage_env.game.state import State, unpickled
from garbage_env.inputs import reading
from garbage_env.kernel.layout import DRAW, GAME, NOBODY, Array
from garbage_env.rules import Rules
from garbage_env.user_code import loader

__all__ = ["load_pickle"]

Saved = dict[str, Any]  # An object's attributes, as a pickle has them.

# Old paths, and today's. Both leave out "garbage_env.", and one that moved alone is "module:name".
_MOVED = {
    "agents.briefing": "agents.recurrent",
    "agents.briefing:Briefer": "agents.recurrent:RecurrentState",
    "agents.neighbours:_unpickle": "migrations:_users_agent",
    "agents.shipped_weights:ShippedAgent": "migrations:_FirstPPO",
    "agents.user:_neighbourhood": "migrations:_users_module",
    "envs.memory": "envs.allocator",
    "game": "game.game",
    "game.state:unpickled": "migrations:_state",
    "train.lenses:Lens": "migrations:_Lens",
    "train.lenses:_Flattened": "train.sb3.transforms:Flatten",
    "train.lenses:_Frames": "train.sb3.transforms:FrameStack",
    "train.lenses:_Scaled": "train.sb3.transforms:Normalize",
    "train.lenses:_WithMasks": "train.sb3.transforms:AddMasks",
    "train.model_agents:_Memoryless": "train.sb3.model_agents:_Stateless",
    "train.model_agents:_Remembering": "train.sb3.model_agents:_Stateful",
    "train.layers": "train.learning.layers",
    "train.recurrent_policy": "train.learning.recurrent_policy",
    "train.masked_dqn": "train.learning.masked_dqn",
    "train.policy:GarbagePolicy": "train.policy:SlotPolicy",
}
_RENAMED_FIELDS = {"table": "seating", "ticket": "last_call"}  # Of the kernel's record of a game.


def _copy_fields(old: Array, new: Array) -> None:
    """By name, so that a field added since then is left at zero."""
    if old.dtype.names is None:
        new[...] = old
    for name in old.dtype.names or ():
        _copy_fields(old[name], new[_RENAMED_FIELDS.get(name, name)])


def _in_todays_layout(value: Any) -> Any:
    """An array of games gets today's fields. Any other value is left as it is."""
    if not isinstance(value, np.ndarray) or "match_key" not in (value.dtype.names or ()):
        return value
    _copy_fields(value, games := np.zeros(value.shape, GAME))
    return games


def _state(rules: Rules | RuleSets, games: Array, piles: Array, is_dealt: bool = True) -> State:
    rule_sets = RuleSets([rules]) if isinstance(rules, Rules) else rules
    return unpickled(rule_sets, _in_todays_layout(games), piles, is_dealt)


def _game(saved: Saved) -> None:
    if "_games" in saved:  # The first pickles hold the arrays themselves.
        saved["_kernel_state"] = _state(*map(saved.pop, ("rules", "_games", "_piles")))


def _setup(saved: Saved) -> None:
    saved.setdefault("random_sizes", False)
    saved.setdefault("observation", "full")
    saved.setdefault("remove_luck", 0.0)
    saved.setdefault("luck", None)
    if players := saved["opponents"]:
        if "opponent" not in saved:  # The first pickles have only the players.
            given = [player.name if player.is_built_in else player.agent for player in players]
            saved["opponent"] = given[0] if given.count(given[0]) == len(given) else tuple(given)
        saved.setdefault("fixed_opponent", bool(saved.pop("task", "")))
        saved["seat"] = None if saved["seat"] == NOBODY else saved["seat"]
    else:
        saved.pop("seat", None)
    if players or "num_envs" in saved:  # All but the AEC env.
        saved.setdefault("covers_others", False)
        saved.setdefault("on_step", None)


def _one_game(saved: Saved) -> None:
    if "_games" in saved:  # In the first pickles, each env has its own fields for the stage.
        is_dealt = saved.pop("_started") if "_started" in saved else saved["_seat"] >= 0
        state = _state(saved["_setup"].rules, saved.pop("_games"), saved.pop("_piles"), is_dealt)
        legal = 1 << DRAW if saved.pop("_result_waits") else is_dealt and state.legal()
        if not legal:
            state.end_episodes()
        saved |= {"_kernel_state": state, "_legal": int(legal)}


def _single_env(saved: Saved) -> None:
    saved.setdefault("_next_opponents", None)


def _aec_env(saved: Saved) -> None:
    saved.setdefault("_never_seeded", False)
    saved.setdefault("_until_max_cycles", 0)
    saved["_setup"].max_cycles = getattr(saved["_setup"], "max_cycles", None)


def _batch(saved: Saved) -> None:
    saved.setdefault("_opponent_by_game", None)
    if "games" in saved:  # The first pickles hold the arrays themselves.
        setup = saved["setup"]
        saved["state"] = _state(setup.rules, *map(saved.pop, ("games", "_piles", "_started")))
        setup.num_envs, setup.workers = saved["count"], saved["_workers"]
        setup.max_episode_steps = None


def _vector_env(saved: Saved) -> None:
    if "_setup" in saved:
        return
    setup = saved["_setup"] = saved["_batch"].setup  # The first pickles have these elsewhere.
    if "autoreset_mode" in saved:
        setup.autoreset_mode = saved["autoreset_mode"]
    else:  # Stable-Baselines3's.
        saved |= {"_next_seed": saved["_seeds"][0], "_next_options": saved["_options"][0]}


def _users_module(alias: str, source: str, folder: str) -> dict[str, ModuleType]:
    """The module of a `file.py:name` or `module:name` opponent, by the name that it had."""
    if not loader.fits_here(f"{source}:agent", Path(folder)):
        raise ImportError(f"{source} may clash with code that is imported; use a new process")
    try:
        return {alias: loader.import_module(f"{source}:agent", Path(folder))}
    except InputError as error:
        raise ImportError(f"{Path(folder, source)}: {error}") from None


def _users_agent(content: bytes, modules: dict[str, ModuleType]) -> Any:
    unpickler = _Unpickler(io.BytesIO(content))
    unpickler.aliases = modules
    return unpickler.load()


class _FirstPPO(ByRules):
    """`ppo` in the pickles that do not hold its weights."""

    name = "ppo"

    def choose_under(self, rules: Rules, observations: Array, masks: Array) -> Array:
        preset = "regal" if rules.wilds_finish == "never" else "classic"
        return shipped_weights.load(f"pickled/{preset}-{rules.players}p").choose(
            observations, masks
        )


class _Lens:
    """Held a model's observation transforms, in `_steps`."""


def _model_agent(saved: Saved) -> None:
    """`as_agent(model)`. It is known by its attributes, since its class needs torch."""
    saved["transforms"] = saved.pop("_lens")._steps
    saved["takes_masks"] = saved.pop("_takes_masks")
    plays_first = saved.pop("_on_illegal") == "first_legal"
    saved["on_illegal"] = "first_legal" if plays_first else "best_legal"
    saved.setdefault("covers_others", False)
    saved.setdefault("skip_forced", True)
    saved["deterministic"] = True


def _player(saved: Saved) -> None:
    if "briefer" in saved:
        saved["recurrent_state"] = saved.pop("briefer")


def _recurrent_state(saved: Saved) -> None:
    if "_ticket" in saved:
        saved["_call"] = saved.pop("_ticket")


# Each changes the attributes in place, and leaves those of today's release as they are.
_UPGRADES: dict[type, Callable[[Saved], None]] = {
    Game: _game,
    Player: _player,
    RecurrentState: _recurrent_state,
    Setup: _setup,
    OneGame: _one_game,
    GarbageEnv: _single_env,
    GarbageAECEnv: _aec_env,
    Batch: _batch,
    BatchAttributes: _vector_env,
}


class _Unpickler(pickle._Unpickler):
    """The unpickler that is written in Python. Only it can change what an object is built from."""

    stack: list[Any]
    aliases: Mapping[str, ModuleType] = {}

    def find_class(self, module: str, name: str) -> Any:
        if module in self.aliases:
            return functools.reduce(getattr, name.split("."), self.aliases[module])
        if (old := module.removeprefix("garbage_env.")) != module:
            new = _MOVED.get(f"{old}:{name}") or f"{_MOVED.get(old, old)}:{name}"
            module, name = f"garbage_env.{new}".split(":")
        return super().find_class(module, name)

    def load_build(self) -> None:
        instance, state = self.stack[-2:]
        # An object with slots has a pair: the attributes in its dict, and those in its slots.
        if isinstance(state, tuple) and isinstance(instance, tuple(_UPGRADES)):
            state = state[1] if isinstance(instance, Game) else state[0]
        if isinstance(state, dict) and not isinstance(instance, EzPickle):  # That calls `__init__`.
            state |= {name: _in_todays_layout(value) for name, value in state.items()}
            for kind, upgrade in _UPGRADES.items():
                if isinstance(instance, kind):
                    upgrade(state)
            if isinstance(state.get("_lens"), _Lens):
                _model_agent(state)
        super().load_build()  # type: ignore[misc]

    dispatch: ClassVar[Any] = pickle._Unpickler.dispatch | {pickle.BUILD[0]: load_build}


def load_pickle(path: reading.PathLike) -> Any:
    """Open a pickle of an env, a `Game` or `Rules` that an earlier release made.

    A pickle can run any code, so open only those that you trust.

    Args:
        path: The file.

    Raises:
        InputError: The file cannot be read, is no pickle, or names code that cannot be imported.
    """
    file = reading.path(path)
    try:
        with file.open("rb") as stream:
            return _Unpickler(stream).load()
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror or error}") from None
    except (ImportError, AttributeError) as error:
        raise InputError(f"{file} needs code that is not here: {error}") from error
    except Exception as error:  # Bytes that are no pickle can fail in any way.
        raise InputError(f"{file} is no pickle, or is damaged ({error!r})") from error
