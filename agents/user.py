"""Loads a user's own agent from `module:name` or `file.py:name`."""

import functools
import hashlib
import importlib
import importlib.util
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from garbage_env.agents import origins
from garbage_env.agents.base import BuiltIn
from garbage_env.agents.neighbours import Neighbourhood, Resident
from garbage_env.errors import InputError, show, unknown
from garbage_env.inputs import reading


class _Home(NamedTuple):
    module: ModuleType
    neighbourhood: Neighbourhood
    residents: dict[int, Resident]  # By the id of the agent, so that one agent stays one.


BUILTIN = "builtin:"  # Begins the spec of a built-in agent, and so names no module.
_HOMES: dict[str, _Home] = {}
_AGENT_SHAPE = (
    "a function or object that takes (observations, masks), or an instance of a StatefulAgent"
)


def _folders(file: Path) -> list[str]:
    """Where a file's neighbours lie: beside it and, for a link, beside its target."""
    folders = list(dict.fromkeys([str(file.resolve().parent), str(file.parent)]))
    first, second = (origins.modules_in([folder]) for folder in (folders[0], folders[-1]))
    for name in (
        origins.imported(origins.compiled(file), folders).keys() & first.keys() & second.keys()
    ):
        if first[name].resolve() != second[name].resolve():
            raise InputError(
                f"it is a link, and imports {name}, which could be {first[name]} or "
                f"{second[name]}; copy the file instead"
            )
    return folders


def _sources(file: Path, folders: Sequence[str]) -> list[Path]:
    """The file, and those of the neighbours that it imports."""
    imported = origins.imported(origins.compiled(file), folders)
    own = [path for name, path in imported.items() if not origins.names_library(name)]
    return [file, *(source for path in own for source in origins.sources(path))]


def _run_file(file: Path, folders: Sequence[str], name: str) -> _Home:
    neighbourhood, module = Neighbourhood(folders), ModuleType(name)
    neighbourhood.vet(file)
    neighbourhood.forget_stale()
    if not origins.names_library(file.stem):  # A neighbour that imports it must get this one.
        neighbourhood.adopt({file.stem: module})
    vars(module).update(__file__=str(file), __builtins__=neighbourhood.builtins)
    sys.modules[name] = module
    try:
        with neighbourhood:
            exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    for source in _sources(file, neighbourhood.folders):
        for code in origins.compiled(source):
            neighbourhood.watch(origins.files_named(code, neighbourhood.folders))
    return _Home(module, neighbourhood, {})


def _home_of_file(file: Path) -> tuple[str, _Home]:
    folders, digest = _folders(file), hashlib.sha256(bytes(file))
    for source in _sources(file, folders):
        digest.update(bytes(source) + source.read_bytes())
    # A private module name, so that a file called random.py shadows nothing.
    key = f"garbage_agent_{digest.hexdigest()[:16]}"
    if key in _HOMES and not _HOMES[key].neighbourhood.has_changed():
        return key, _HOMES[key]
    return key, _run_file(file.resolve(), folders, key)


def _import(source: str, folder: str) -> _Home:
    """Import as the program would, or else from `folder`."""
    top = source.partition(".")[0]
    program_has_it = top in sys.modules or importlib.util.find_spec(top) is not None
    neighbourhood = Neighbourhood([] if program_has_it else [folder])
    with neighbourhood:
        module = importlib.import_module(source)
    if origins.is_users(source, module):
        neighbourhood.vet(Path(origins.place_of(module) or ""))
    return _Home(module, neighbourhood, {})


def _home(source: str, folder: str) -> _Home:
    importlib.invalidate_caches()
    if source.lower().endswith(".py"):
        file = folder / reading.path(source)
        if not file.exists():
            raise InputError("there is no such file; check the path")
        key, home = _home_of_file(file.parent.resolve() / file.name)
    else:
        key = f"{source} from {folder}"
        home = _HOMES.get(key) or _import(source, folder)
    home.neighbourhood.recipe = _neighbourhood, (key, source, folder)
    if home.neighbourhood.folders:  # Else the module is the program's, to replace as it likes.
        _HOMES[key] = home
    return home


def _neighbourhood(key: str, source: str, folder: str) -> Neighbourhood:
    """That of a pickled agent, loaded again if this is another process."""
    if key not in _HOMES:
        _home(source, folder)
    if key not in _HOMES:
        raise InputError(f"{source} or a module beside it has changed since its agent was pickled")
    return _HOMES[key].neighbourhood


def is_spec(text: str) -> bool:
    has_source = ":" in text and not text.startswith(BUILTIN)
    return has_source and text.rpartition(":")[2].replace(".", "_").isidentifier()


def names_code(text: str) -> bool:
    """Whether an agent's spec is of code. Weights at a path of that very name come first."""
    return is_spec(text) and not os.path.exists(reading.path(text))  # noqa: PTH110


def source_files(spec: str) -> list[Path]:
    """Those of a spec that has been loaded, with its neighbours'."""
    module = _home(spec.rpartition(":")[0], str(Path.cwd())).module
    file = Path(origins.place_of(module) or "")
    return _sources(file, _folders(file)) if file.is_file() else []


def load(spec: str, kind: str = "agent", shape: str = _AGENT_SHAPE) -> Any:
    """The callable that `spec` names. This runs its file or module, once for each version of it."""
    source, _, name = spec.rpartition(":")
    try:
        module, neighbourhood, residents = _home(source, str(Path.cwd()))
    except (Exception, SystemExit) as error:
        reason = error if isinstance(error, InputError) else origins.described(error)
        raise InputError(f"cannot load {kind} {show(spec)}: {reason}") from error
    try:
        with neighbourhood:
            agent: Any = functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        known = [key for key, value in vars(module).items() if callable(value)]
        if not known:
            raise InputError(f"{source} has no {name!r}, nor any other function") from None
        raise unknown(f"name in {source}:", name, known) from None
    if not callable(agent) or isinstance(agent, type):
        raise InputError(f"{kind} {show(spec)} must be {shape}")
    if not neighbourhood.folders or type(agent).__call__ is BuiltIn.__call__:
        return agent
    return residents.setdefault(id(agent), Resident(agent, neighbourhood))
