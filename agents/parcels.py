"""Packs users' agents for machines that share no disk with this one.

An agent travels as it is now, with the values that it has loaded. So do the modules of its own that
it will import while it plays, or their source if it has not imported them yet.
"""

import contextlib
import functools
import io
import pickle
import sys
import tempfile
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from shutil import rmtree
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from garbage_env.agents import origins
from garbage_env.agents.neighbours import Neighbourhood, Resident
from garbage_env.agents.seats import Player
from garbage_env.errors import InputError, show
from garbage_env.inputs import limits

_CACHED_FUNCTION = type(functools.cache(len))
_MODULE_BASICS = ("__name__", "__package__", "__file__")


class _Call:
    """Unpickles as the result of a call."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self._call = function, arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return self._call


def _blank_module(basics: dict[str, Any]) -> ModuleType:
    module = ModuleType("")
    vars(module).update(basics)
    return module


def _itself(value: Any) -> Any:
    return value


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _cached_property(function: Callable[..., Any], name: str) -> Any:
    made = functools.cached_property(function)
    made.attrname = name
    return made


class _Packer(cloudpickle.Pickler):
    """Adds what cloudpickle sends by name or not at all, and notes the code that it has sent."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.codes: list[CodeType] = []
        self._blanks: dict[int, _Call] = {}

    def _blank(self, namespace: dict[str, Any]) -> _Call:
        basics = {key: namespace[key] for key in _MODULE_BASICS if key in namespace}
        return self._blanks.setdefault(id(namespace), _Call(_blank_module, basics))

    def reducer_override(self, value: Any) -> Any:
        if type(value) is Resident:
            return _pack(value).__reduce__()
        if type(value) is functools.cached_property:
            return _cached_property, (value.func, value.attrname)
        if type(value) is _CACHED_FUNCTION and _is_sent_whole(value.__module__):
            return _cached, (value.__wrapped__, value.cache_parameters())
        if (
            type(value) is ModuleType
            and origins.is_users(value.__name__, value)
            and _is_python(value)
        ):
            left_out = ("__builtins__", "__loader__", "__spec__")
            state = {key: one for key, one in vars(value).items() if key not in left_out}
            if "__path__" in state:
                state["__path__"] = list(state["__path__"])
            return _itself, (self._blank(vars(value)),), state
        reduced = super().reducer_override(value)
        if type(value) is FunctionType and reduced is not NotImplemented:
            self.codes.append(value.__code__)
            # Its globals stay its module's, or it would not see what is set on that module.
            make, (code, _, *others), *rest = reduced
            return make, (code, _Call(vars, self._blank(value.__globals__)), *others), *rest
        return reduced


def _is_python(module: ModuleType) -> bool:
    return vars(module).get("__file__") is None or str(module.__file__).endswith(".py")


def _is_sent_whole(name: str | None) -> bool:
    module = sys.modules.get(name or "")
    return module is None or name == "__main__" or origins.is_users(str(name), module)


def _own_modules() -> dict[str, ModuleType]:
    return {
        name: module
        for name, module in list(sys.modules.items())
        if origins.is_users(name, module)
        and vars(module).get("__name__") == name
        and _is_python(module)
    }


@contextlib.contextmanager
def _by_value(modules: Mapping[str, ModuleType]) -> Iterator[None]:
    # The registry is the whole program's, so it is left as it was found.
    added = modules.keys() - cloudpickle.list_registry_pickle_by_value()
    for name in added:
        cloudpickle.register_pickle_by_value(modules[name])
    try:
        yield
    finally:
        for name in added:
            cloudpickle.unregister_pickle_by_value(modules[name])


def _dump(value: Any) -> tuple[bytes, list[CodeType]]:
    content = io.BytesIO()
    packer = _Packer(content)
    packer.dump(value)
    return content.getvalue(), packer.codes


def _sources(wanted: Mapping[str, Path]) -> dict[str, bytes]:
    files = {
        file.relative_to(path.parent).as_posix(): file
        for path in wanted.values()
        for file in origins.sources(path)
    }
    if sum(file.stat().st_size for file in files.values()) > limits.AGENT_SOURCE_BYTES:
        raise InputError(
            f"the modules that it imports are over the limit of {limits.AGENT_SOURCE_BYTES:,} "
            "bytes; install them on the nodes and here"
        )
    return {name: file.read_bytes() for name, file in files.items()}


def _pack(agent: Any) -> _Call:
    neighbourhood = Neighbourhood([])
    if type(agent) is Resident:
        agent, neighbourhood = agent.__wrapped__, agent._self_neighbourhood
    with neighbourhood, _by_value(own := _own_modules()):
        content, codes = _dump((agent, {}))
        folders = [entry or "." for entry in sys.path if not origins.is_installed(entry or ".")]
        wanted = origins.imported(codes, [*neighbourhood.folders, *folders])
        wanted = {name: path for name, path in wanted.items() if not origins.names_library(name)}
        loaded = {
            name: module
            for name, module in sys.modules.items()
            if name.partition(".")[0] in wanted and module in own.values()
        }
        if loaded:
            try:
                content, _ = _dump((agent, loaded))
            except (TypeError, pickle.PicklingError) as error:
                names = ", ".join(sorted(loaded))
                raise InputError(f"it imports {names}, which cannot be pickled: {error}") from error
    return _Call(_unpack, content, _sources(wanted))


def _unpack(content: bytes, sources: Mapping[str, bytes]) -> Resident:
    folder = Path(tempfile.mkdtemp(prefix="garbage-agent-"))
    for name, source in sources.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(source)
    neighbourhood = Neighbourhood([str(folder)])
    with neighbourhood:
        agent, modules = pickle.loads(content)
    for name, module in modules.items():
        if "__path__" in vars(module):
            module.__path__ = [str(folder.joinpath(*name.split(".")))]
    neighbourhood.adopt(modules)
    resident = Resident(agent, neighbourhood)
    weakref.finalize(resident, rmtree, folder, ignore_errors=True)
    return resident


def for_travel(players: Sequence[Player], destination: str = "the cluster") -> tuple[Player, ...]:
    """Stand-ins that unpickle as these players anywhere. They cannot play here."""
    packed: dict[int, Any] = {}
    for player in players:
        if id(player.agent) not in packed:
            try:
                packed[id(player.agent)] = (
                    player.agent if player.is_built_in else _pack(player.agent)
                )
            except Exception as error:  # Any object's own pickling code may run.
                raise InputError(
                    f"agent {show(player.name)} cannot be sent to {destination}: {error}"
                ) from error
    return tuple(Player(player.name, packed[id(player.agent)]) for player in players)
