"""Turns what someone has named as a learner, or as a finished agent, into a contestant."""

from __future__ import annotations

import contextlib
import functools
import inspect
import json
import os
import pickle
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from garbage_env import notices
from garbage_env.agents import NAMES, make, parcels, seats, specs, user
from garbage_env.errors import InputError, show, unknown
from garbage_env.inputs import parsers, reading
from garbage_env.suite import anchors, digests
from garbage_env.suite.tasks import Task

Learner: TypeAlias = Callable[[Task, int], Any]

_SHAPE = "a function that takes (task, seed) and returns an agent"


class Contestant(NamedTuple):
    name: str
    learns: bool  # Else it is a finished agent.
    digest: str  # Of its settings or source, so that a resumed run cannot mix two.
    load: Callable[[], Any]  # It pickles, and gives the learner or agent in another process.
    needs_torch: bool = False


def _itself(value: Any) -> Any:
    return value


def _packed(function: Any, name: str) -> Callable[[], Any]:
    [player] = parcels.for_travel([seats.Player(name, function)], "the process of its run")
    return functools.partial(pickle.loads, pickle.dumps(player.agent))


def _from_object(function: Any, learns: bool) -> Contestant:
    name = seats.name_of(function.func if isinstance(function, functools.partial) else function)
    return Contestant(name, learns, digests.of_object(function), _packed(function, name))


def _load_unchanged(spec: str, digest: str) -> Any:
    loaded = user.load(spec)
    if digests.of_spec(spec) != digest:
        raise InputError(
            f"{spec} has changed on disk since the suite began; undo that and add --resume"
        )
    return loaded


def _from_code(spec: str, loaded: Any, learns: bool, travels: bool) -> Contestant:
    digest = digests.of_spec(spec)
    load = _packed(loaded, spec) if travels else functools.partial(_load_unchanged, spec, digest)
    return Contestant(spec, learns, digest, load)


def _takes(function: Any, *names: str) -> bool:
    with contextlib.suppress(ValueError):  # A compiled function has no signature.
        return tuple(inspect.signature(function).parameters)[: len(names)] == names
    return False


def _check_shape(learner: Any, name: str) -> None:
    if _takes(learner, "observations", "masks"):
        raise InputError(f"{show(name)} is an agent and no learner; score it with --agent")
    try:
        with contextlib.suppress(ValueError):
            inspect.signature(learner).bind("task", "seed")
    except TypeError as error:
        raise InputError(f"learner {show(name)} must be {_SHAPE}: {error}") from None


def _from_config(spec: reading.PathLike) -> Contestant:
    from garbage_env.suite import recipes
    from garbage_env.train import extra
    from garbage_env.train.config import settings

    text = os.fspath(spec)
    if parsers.name(text) not in map(parsers.name, settings.names()):
        suffix = reading.path(spec).suffix.lower()
        if suffix == ".py" or text.lower().endswith(".py:"):
            raise InputError(f"name the learner in that file too, as in {text.rstrip(':')}:learn")
        is_agent = parsers.name(text) in (*NAMES, *anchors.BY_NAME) or suffix == ".safetensors"
        if is_agent or reading.path(spec).is_dir():
            raise InputError(f"{show(text)} is no learner; score a finished agent with --agent")
        if not reading.looks_like_file(spec):
            raise unknown("learner", text, [*settings.names(), "FILE.toml", "FILE.py:NAME"])
    extra.require_extra()
    chosen, caveat = recipes.checked(settings.load(spec), text)
    load = functools.partial(_itself, functools.partial(recipes.learn, chosen, caveat))
    return Contestant(
        text, True, digests.of_bytes(json.dumps(chosen.to_dict()).encode()), load, True
    )


@notices.waiting("loading the learner")
def learner(given: Learner | reading.PathLike, travels: bool) -> Contestant:
    """`travels`: it is to run on machines that lack this one's files."""
    if callable(given):
        _check_shape(given, getattr(given, "__name__", type(given).__name__))
        return _from_object(given, learns=True)
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"a learner is a config, a spec or {_SHAPE}, not {show(given)}")
    if not user.is_spec(spec := os.fspath(given)):
        return _from_config(given)
    _check_shape(loaded := user.load(spec, "learner", _SHAPE), spec)
    return _from_code(spec, loaded, True, travels)


@notices.waiting("loading the agent")
def agent(given: Any, travels: bool) -> Contestant:
    if name := specs.builtin_name(given, (*NAMES, *anchors.BY_NAME)):
        return Contestant(name, False, "", functools.partial(_itself, user.BUILTIN + name))
    made: Any = make(given)
    if _takes(made, "task", "seed"):
        raise InputError(f"{show(given)} is a learner and no agent; give it without --agent")
    if callable(given):
        return _from_object(made, learns=False)
    if user.names_code(spec := os.fspath(given)):
        return _from_code(spec, made, False, travels)
    digest = digests.of_bytes(*(made.tensors[key].tobytes() for key in sorted(made.tensors)))
    return Contestant(spec, False, digest, _packed(made, spec))
