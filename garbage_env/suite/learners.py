"""Checks what a user has named as a learner, or as a finished agent, and makes it a candidate."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import hashlib
import inspect
import json
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

from garbage_env import notices
from garbage_env.agents import NAMES
from garbage_env.agents.specs import Spec
from garbage_env.errors import InputError, WorkerError, show, unknown
from garbage_env.inputs import parsers, reading
from garbage_env.parallel.worker import Worker
from garbage_env.suite import anchors, keywords
from garbage_env.suite.catalogue import REFERENCES
from garbage_env.suite.tasks import Task
from garbage_env.user_code import loader, serialization

Learner: TypeAlias = Callable[[Task, int], Any]

_SHAPE = "a function that takes (task, seed) and returns an agent"


class Candidate(NamedTuple):
    spec: Spec  # Ready for the process of a run.
    learns: bool  # Otherwise it is a finished agent.
    digest: str  # Of its settings, its weights, its pickle, or the files that its import read.
    imported: Mapping[str, str] = {}  # The hashes of those files.
    is_config: bool = False
    settings: Mapping[str, Any] = {}  # From `--set`. A config has taken them in already.

    def load(self) -> Any:
        if self.spec.kind == "builtin":
            return f"builtin:{self.spec.source}"
        return self.spec.load_callable("learner", _SHAPE) if self.learns else self.spec.load_here()

    @property
    def keywords(self) -> Mapping[str, Any]:
        return {} if self.is_config else self.settings


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]


def _takes(function: Any, *names: str) -> bool:
    with contextlib.suppress(ValueError):  # A compiled function has no signature.
        return tuple(inspect.signature(function).parameters)[: len(names)] == names
    return False


def _load_checked(
    spec: Spec, learns: bool, settings: Mapping[str, Any]
) -> tuple[Any, dict[str, Any]]:
    """The learner or the agent, and its keywords."""
    function, name = Candidate(spec, learns, "").load(), show(spec.name)
    if not learns:
        if _takes(function, "task", "seed"):
            raise InputError(f"{name} is a learner and no agent; give it without --agent")
        return function, {}
    if _takes(function, "observations", "masks"):
        raise InputError(f"{name} is an agent and no learner; score it with --agent")
    given = keywords.for_function(function, settings)
    try:
        with contextlib.suppress(ValueError):
            inspect.signature(function).bind("task", "seed", **given)
    except TypeError as error:
        raise InputError(f"learner {name} must be {_SHAPE}: {error}") from None
    return function, given


def _import_code(spec: Spec, learns: bool, settings: Mapping[str, Any], for_ray: bool) -> Candidate:
    """Runs in a worker, which shows what the import reads and leaves this program as it was."""
    (function, given), imported = _load_checked(spec, learns, settings), loader.imported_inputs()
    if for_ray:
        spec = Spec(spec.name, "object", function).packed(with_sources=True)
    digest = _digest(map(str.encode, sorted(imported.values())))
    return Candidate(spec, learns, digest, imported, settings=given)


def _from_spec(spec: Spec, learns: bool, settings: Mapping[str, Any], for_ray: bool) -> Candidate:
    if spec.kind == "code":
        try:
            with Worker() as worker:
                return worker.call(_import_code, spec, learns, settings, for_ray)
        except WorkerError as error:
            raise InputError(f"cannot load {show(spec.name)}: {error}") from None
    loaded, given = _load_checked(spec, learns, settings)
    packed = dataclasses.replace(spec, kind="object", source=loaded).packed(for_ray)
    if spec.kind == "path":
        digest = _digest(loaded.tensors[key].tobytes() for key in sorted(loaded.tensors))
    else:
        digest = serialization.fingerprint(loaded)
    return Candidate(packed, learns, digest, settings=given)


def _from_config(name: str, overrides: Mapping[str, Any]) -> Candidate:
    from garbage_env.suite import recipes
    from garbage_env.train import extra
    from garbage_env.train.config import settings

    if parsers.name(name) not in map(parsers.name, settings.names()):
        suffix = reading.path(name).suffix.lower()
        if suffix == ".py" or name.lower().endswith(".py:"):
            raise InputError(f"name the learner in that file too, as in {name.rstrip(':')}:learn")
        is_agent = parsers.name(name) in (*NAMES, *anchors.BY_NAME) or suffix == ".safetensors"
        if is_agent or reading.path(name).is_dir():
            raise InputError(f"{show(name)} is no learner; score a finished agent with --agent")
        if parsers.name(name) in REFERENCES:
            where = f"examples/offline_learners.py:{parsers.name(name)}"
            raise InputError(f"{name} is no config; its learner is {where}, in the repository")
        if not reading.looks_like_file(name):
            raise unknown("learner", name, [*settings.names(), "FILE.toml", "FILE.py:NAME"])
    extra.require_extra()
    given, options = settings.parse(overrides)
    recipes.refuse_unused([*given, *options])
    chosen, caveat = recipes.checked(settings.load(name, overrides), name)
    spec = Spec(name, "object", functools.partial(recipes.learn, chosen, caveat))
    digest = _digest([json.dumps(chosen.to_dict()).encode()])
    return Candidate(spec, True, digest, is_config=True, settings=given)


@notices.waiting("loading the learner")
def learner(
    given: Learner | reading.PathLike, settings: Mapping[str, Any], for_ray: bool
) -> Candidate:
    if not (isinstance(settings, Mapping) and all(isinstance(key, str) for key in settings)):
        raise InputError(f"settings must map names to values, unlike {show(settings)}")
    if not (callable(given) or isinstance(given, str | os.PathLike)):
        raise InputError(f"a learner is a config, a spec or {_SHAPE}, not {show(given)}")
    if not callable(given) and not loader.is_spec(os.fspath(given)):
        return _from_config(os.fspath(given), settings)
    return _from_spec(Spec.parse(given, builtins=()), True, settings, for_ray)


@notices.waiting("loading the agent")
def agent(given: Any, for_ray: bool) -> Candidate:
    spec = Spec.parse(given, (*NAMES, *anchors.BY_NAME))
    if spec.kind == "builtin":
        return Candidate(dataclasses.replace(spec, name=spec.source), False, "")
    return _from_spec(spec, False, {}, for_ray)
