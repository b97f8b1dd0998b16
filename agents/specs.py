"""Turns a name, a path or a callable into an agent."""

from __future__ import annotations

import difflib
import functools
import inspect
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

from garbage_env.agents import user
from garbage_env.agents.base import Agent
from garbage_env.agents.bots import CONTROLLERS, Bot
from garbage_env.agents.stateful import StatefulAgent
from garbage_env.errors import InputError, show, unknown
from garbage_env.game import observations
from garbage_env.inputs import checks, parsers, reading
from garbage_env.rules import RulesLike, resolve

AgentLike: TypeAlias = Agent | reading.PathLike

BASELINES = tuple(CONTROLLERS)
_BY_VALUES = ("optimal", "lookahead", "expert")
NAMES = (*BASELINES, *_BY_VALUES, "ppo")
_RUN_FILES = ("policy.safetensors", "settings.toml")


def builtin_name(
    spec: object, known: Sequence[str] = NAMES, markers: Sequence[str] = _RUN_FILES
) -> str | None:
    """The built-in that a user's spec names, if any.

    A bare name is refused if it is also a file, or a folder with a match for one of `markers`.
    """
    if not isinstance(spec, str):
        return None
    name = parsers.name(plain(spec))
    if spec.startswith(user.BUILTIN):
        return checks.choice("built-in name", name, known)
    if name not in known:
        return None
    is_run = os.path.isdir(spec) and any(any(Path(spec).glob(one)) for one in markers)  # noqa: PTH112
    if is_run or os.path.isfile(spec):  # noqa: PTH113 (Path's versions can raise)
        raise InputError(
            f"{spec} is both a built-in name and a {'folder' if is_run else 'file'} here; "
            f"write ./{spec} for your own, or {user.BUILTIN}{name}"
        )
    return name


def as_builtin(spec: str) -> str:
    """For defaults and stored settings, where a bare name means the built-in in any folder."""
    return user.BUILTIN + name if (name := parsers.name(spec)) in NAMES else spec


def plain(spec: reading.PathLike) -> str:
    """A spec as it is shown: a built-in agent goes by its plain name."""
    return spec.removeprefix(user.BUILTIN) if isinstance(spec, str) else os.fspath(spec)


def make(spec: AgentLike, rules: RulesLike = None, seed: int | None = None) -> Agent:
    """The agent that a spec names. A built-in one also takes a single observation and mask.

    Args:
        spec: One of `NAMES`, a run folder, a checkpoint, a weights file, or `module:name` or
            `file.py:name`, which runs that code. A callable or a `StatefulAgent` is returned as it
            is. A name that is also a file or a run folder is refused: write `./ppo` for the path,
            or `builtin:ppo`.
        rules: The rules that it is to play, so that it can refuse them now and not at its first
            move.
        seed: Seeds `"random"`.
    """
    agent = spec if callable(spec) else _named(spec, rules, seed)
    if isinstance(agent, type) and issubclass(agent, StatefulAgent):
        raise InputError(f"{agent.__name__} is a class; give an instance, as in {agent.__name__}()")
    observation_kind(agent)
    return agent


def attribute(agent: Any, name: str) -> Any:
    """An agent's attribute, or else that of what it stands for, or None."""
    if (value := getattr(agent, name, None)) is not None:
        return value
    if isinstance(agent, functools.partial):
        return attribute(agent.func, name)
    if inspect.ismethod(agent):
        return attribute(agent.__self__, name)
    wrapped = getattr(agent, "__wrapped__", None)  # As `functools.wraps` sets it.
    return None if wrapped is None else attribute(wrapped, name)


def observation_kind(agent: Agent) -> str:
    """The kind of observation that an agent asks for."""
    kind = attribute(agent, "observation")
    if isinstance(agent, StatefulAgent):
        return checks.choice(f"{agent.__class__.__name__}.observation", kind, observations.KINDS)
    # A plain callable may mean something else by that name, so only a near miss is refused.
    word = kind[:20].lower() if isinstance(kind, str) else ""
    if difflib.get_close_matches(word, ["recent"], cutoff=0.7):
        return checks.choice("kind of observation", kind, observations.KINDS)
    return "full"


def _named(spec: object, rules: RulesLike, seed: int | None) -> Agent:
    if not isinstance(spec, str | os.PathLike):
        hint = "; to be called through act, subclass StatefulAgent" * hasattr(spec, "act")
        hint = hint or "; seat a model with garbage_env.train.as_agent" * hasattr(spec, "predict")
        raise InputError(f"an agent is a name, a path or a callable, not {show(spec)}{hint}")
    in_force = None if rules is None else resolve(rules)
    name = builtin_name(spec)
    if name in CONTROLLERS:
        return Bot(name, seed)
    if name in _BY_VALUES:
        from garbage_env.agents.solved import SolverAgent

        return SolverAgent(name, in_force)
    from garbage_env.agents import shipped_weights, weights

    if name == "ppo":
        return shipped_weights.ShippedAgent(in_force)
    path, text = reading.path(spec), os.fspath(spec)
    if path.suffix.lower() == ".py" or text.lower().endswith(".py:"):
        raise InputError(f"name the agent in that file too, as in {text.rstrip(':')}:my_agent")
    if os.path.exists(path):  # noqa: PTH110 (Path's version can raise)
        return weights.load(path)
    if user.is_spec(text):
        return user.load(text)
    if reading.looks_like_file(spec):
        raise InputError(f"no weights file or run folder at {show(text)}; check the path")
    raise unknown("agent", text, NAMES)
