"""Loads a user's own agent from `module:name` or `file.py:name`."""

import functools
import hashlib
import importlib
import sys
from pathlib import Path
from types import ModuleType

from garbage_env import reading
from garbage_env.agents.base import Agent
from garbage_env.errors import InputError, show, unknown


def _search_last(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _run_file(file: Path) -> ModuleType:
    # A private module name, so that a file called random.py shadows nothing.
    name = f"garbage_agent_{hashlib.sha256(bytes(file) + file.read_bytes()).hexdigest()[:16]}"
    if name not in sys.modules:
        module = ModuleType(name)
        module.__file__ = str(file)
        _search_last(file.parent)
        sys.modules[name] = module
        try:
            exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def load(spec: str) -> Agent:
    source, _, name = spec.rpartition(":")
    try:
        if source.lower().endswith(".py"):
            module = _run_file(reading.path(source).resolve())
        else:
            _search_last(Path.cwd())
            module = importlib.import_module(source)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"cannot load agent {show(spec)}: {type(error).__name__}: {error}"
        ) from error
    try:
        agent = functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        known = [key for key, value in vars(module).items() if callable(value)]
        raise unknown(f"name in {source}:", name, known) from None
    if not callable(agent) or isinstance(agent, type):
        raise InputError(
            f"agent {show(spec)} must be a function or object that takes (observations, masks)"
        )
    return agent
