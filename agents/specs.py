"""Turns a name, a path or a callable into an agent."""

from __future__ import annotations

import dataclasses
import functools
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

from garbage_env.agents import remote
from garbage_env.agents.base import Agent, observation_kind
from garbage_env.agents.bots import CONTROLLERS, Bot
from garbage_env.agents.stateful import StatefulAgent
from garbage_env.errors import InputError, WorkerError, show, unknown
from garbage_env.inputs import checks, parsers, reading
from garbage_env.rules import RulesLike, resolve
from garbage_env.user_code import loader, serialization

AgentLike: TypeAlias = Agent | reading.PathLike

BASELINES = tuple(CONTROLLERS)
_BY_VALUES = ("optimal", "lookahead", "expert")
NAMES = (*BASELINES, *_BY_VALUES, "ppo")
BUILTIN = "builtin:"
_RUN_FILES = ("policy.safetensors", "settings.toml")
_SHAPE = "a function or object that takes (observations, masks), or an instance of a StatefulAgent"


def builtin_name(
    spec: object, known: Sequence[str] = NAMES, markers: Sequence[str] = _RUN_FILES
) -> str | None:
    """The built-in that a user's spec names, if any.

    A bare name is refused if it is also a file, or a folder with a match for one of `markers`.
    """
    if not isinstance(spec, str):
        return None
    name = parsers.name(plain(spec))
    if spec.startswith(BUILTIN):
        return checks.choice("built-in name", name, known)
    if name not in known:
        return None
    is_run = os.path.isdir(spec) and any(any(Path(spec).glob(marker)) for marker in markers)  # noqa: PTH112
    if is_run or os.path.isfile(spec):  # noqa: PTH113 (Path's versions can raise)
        raise InputError(
            f"{spec} is both a built-in name and a {'folder' if is_run else 'file'} here; "
            f"write ./{spec} for your own, or {BUILTIN}{name}"
        )
    return name


def as_builtin(spec: str) -> str:
    """For defaults and stored settings, where a bare name means the built-in in any folder."""
    return BUILTIN + name if (name := parsers.name(spec)) in NAMES else spec


def plain(spec: reading.PathLike) -> str:
    """A spec as it is shown: a built-in agent goes by its plain name."""
    return spec.removeprefix(BUILTIN) if isinstance(spec, str) else os.fspath(spec)


def name_of(value: Any) -> str:
    """What to call an agent or a learner that was given as an object."""
    if isinstance(value, functools.partial) and not hasattr(value, "name"):
        return name_of(value.func)
    return str(getattr(value, "name", None) or getattr(value, "__name__", type(value).__name__))


@dataclass(frozen=True)
class Spec:
    """What a user has named, settled but not loaded. Once `packed`, it can go to any process."""

    name: str  # As results show it.
    kind: Literal["builtin", "path", "code", "object", "packed"]
    source: Any  # A built-in's name, the text as it was typed, the object, or its pickle.
    cwd: Path = Path()  # Where it was typed.

    @classmethod
    def parse(cls, given: object, builtins: Sequence[str] = NAMES) -> Spec:
        if callable(given):
            return cls(name_of(given), "object", given)
        if not isinstance(given, str | os.PathLike):
            hint = ""
            if hasattr(given, "act"):
                hint = "; to be called through act, subclass StatefulAgent"
            elif hasattr(given, "predict"):
                hint = "; seat a model with garbage_env.train.as_agent"
            raise InputError(f"an agent is a name, a path or a callable, not {show(given)}{hint}")
        if name := builtin_name(given, builtins):
            return cls(plain(given), "builtin", name)
        text = os.fspath(given)
        is_code = loader.is_spec(text) and not os.path.exists(reading.path(text))  # noqa: PTH110
        return cls(text, "code" if is_code else "path", text, Path.cwd())

    @property
    def file(self) -> Path | None:
        """That of `file.py:name`."""
        return loader.file_of(self.source, self.cwd) if self.kind == "code" else None

    def packed(self, with_sources: bool = False) -> Spec:
        if self.kind != "object":
            return self
        if isinstance(self.source, remote.Proxy):
            content = self.source.process.pack()
        else:
            content = serialization.pack(self.source, show(self.name), with_sources)
        return dataclasses.replace(self, kind="packed", source=content)

    def load_callable(self, what: str = "agent", shape: str = _SHAPE) -> Any:
        """A user's code, in this process, which must hold no other folder's."""
        if self.kind == "code":
            return loader.load(self.source, self.cwd, what, shape)
        return self.source.keep_open() if self.kind == "packed" else self.source

    def load_here(self, rules: RulesLike = None, seed: int | None = None) -> Agent:
        if self.kind == "builtin":
            return _builtin(self.source, rules, seed)
        if self.kind == "path":
            return _weights(self.source, self.cwd)
        agent = self.load_callable()
        if isinstance(agent, type) and issubclass(agent, StatefulAgent):
            name = agent.__name__
            raise InputError(f"{name} is a class; give an instance, as in {name}()")
        observation_kind(agent)
        return agent

    def load(self, rules: RulesLike = None, seed: int | None = None) -> Agent:
        """Here, or in a worker if its modules could clash with those that are here."""
        if self.kind != "code":
            return self.load_here(rules, seed)
        if loader.fits_here(self.source, self.cwd):
            agent = self.load_here()
            if Path.cwd() == self.cwd:
                return agent
            os.chdir(self.cwd)  # Its import has changed the working folder, so it needs its own.
        try:
            return remote.shared(self.location, self.load_here, self.name)
        except WorkerError as error:
            raise InputError(f"cannot load agent {show(self.name)}: {error}") from None

    @property
    def location(self) -> tuple[Path, str]:
        """The same for each spelling of one file's agent."""
        return (self.file, self.source.rpartition(":")[2]) if self.file else (self.cwd, self.source)


def _builtin(name: str, rules: RulesLike, seed: int | None) -> Agent:
    in_force = None if rules is None else resolve(rules)
    if name in CONTROLLERS:
        return Bot(name, seed)
    if name in _BY_VALUES:
        from garbage_env.agents.solved import SolverAgent

        return SolverAgent(name, in_force)
    from garbage_env.agents.shipped_weights import ShippedPPO

    return ShippedPPO()


def _weights(text: str, cwd: Path) -> Agent:
    from garbage_env.agents import weights

    path = reading.path(text)
    if path.suffix.lower() == ".py" or text.lower().endswith(".py:"):
        raise InputError(f"name the agent in that file too, as in {text.rstrip(':')}:my_agent")
    if os.path.exists(cwd / path):  # noqa: PTH110 (Path's version can raise)
        return weights.load(path if cwd == Path.cwd() else cwd / path)
    if reading.looks_like_file(text):
        raise InputError(f"no weights file or run folder at {show(text)}; check the path")
    raise unknown("agent", text, NAMES)


def make(spec: AgentLike, rules: RulesLike = None, seed: int | None = None) -> Agent:
    """The agent that a spec names. A built-in one also takes a single observation and mask.

    Args:
        spec: One of `NAMES`, a run folder, a checkpoint, a weights file, or `module:name` or
            `file.py:name`, which imports that code. A callable or a `StatefulAgent` is returned as
            it is. A name that is also a file or a run folder is refused: write `./ppo` for the
            path, or `builtin:ppo`.
        rules: The rules that it is to play, so that it can refuse them now and not at its first
            move.
        seed: Seeds `"random"`.
    """
    return Spec.parse(spec).load(rules, seed)
