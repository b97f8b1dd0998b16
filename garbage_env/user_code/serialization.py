"""Pickles a value that holds users' code, so that another process gets it as it is now.

Users' functions, classes and modules go by value. A module that is loaded here but was not sent
cannot be imported there, since a fresh copy would lack its state.
"""

import contextlib
import functools
import hashlib
import importlib.util
import io
import pickle
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from garbage_env.errors import InputError
from garbage_env.inputs import limits
from garbage_env.user_code import files, loader

_CACHED_FUNCTION = type(functools.cache(len))
_KEPT_OPEN = contextlib.ExitStack()
_MODULE_BASICS = ("__name__", "__package__", "__file__")


def _is_users(module: Any) -> bool:
    attributes = getattr(module, "__dict__", {})  # A lazy module loads on any other access.
    path = attributes.get("__file__") or next(iter(attributes.get("__path__") or ()), None)
    is_python = isinstance(path, str) and Path(path).suffix in (".py", "")
    return is_python and type(module) is ModuleType and not files.is_installed(str(path))


def _users_modules() -> dict[str, ModuleType]:
    return {
        name: module
        for name, module in sys.modules.copy().items()
        if _is_users(module) and module.__name__ == name and not name.startswith("__")
    }


class _Call:
    """Unpickles as the result of a call."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self._call = function, arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return self._call


def _with_attributes(value: Any, attributes: dict[str, Any]) -> Any:
    vars(value).update(attributes)
    return value


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


class _Pickler(cloudpickle.Pickler):
    """Adds what cloudpickle sends by name or not at all."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.names: set[str] = set()  # All that the pickled code mentions.
        self._namespaces: dict[int, _Call] = {}

    def _empty_module(self, namespace: dict[str, Any]) -> _Call:
        basics = {key: namespace[key] for key in _MODULE_BASICS if key in namespace}
        module = _Call(_with_attributes, _Call(ModuleType, ""), basics)
        return self._namespaces.setdefault(id(namespace), module)

    def reducer_override(self, value: Any) -> Any:
        if type(value) is CodeType:
            texts = [text for text in (*value.co_names, *value.co_consts) if isinstance(text, str)]
            self.names.update(part for text in texts for part in text.split("."))
        if type(value) is loader.Origin:  # The code itself is sent.
            return type(None), ()
        if type(value) is functools.cached_property:
            return functools.cached_property, (value.func,), {"attrname": value.attrname}
        if type(value) is _CACHED_FUNCTION:
            module = sys.modules.get(value.__module__)
            if module is None or value.__module__ == "__main__" or _is_users(module):
                return _cached, (value.__wrapped__, value.cache_parameters())
        if type(value) is ModuleType and _is_users(value):
            left_out = ("__builtins__", "__loader__", "__spec__")
            state = {key: item for key, item in vars(value).items() if key not in left_out}
            if "__path__" in state:
                state["__path__"] = list(state["__path__"])
            return _with_attributes, (self._empty_module(vars(value)), {}), state
        reduced = super().reducer_override(value)
        if type(value) is FunctionType and reduced is not NotImplemented:
            # Its globals stay its module's, or it would not see what is set on that module.
            make, (code, _, *others), *rest = reduced
            return make, (code, _Call(vars, self._empty_module(value.__globals__)), *others), *rest
        return reduced


class _Fingerprinter(_Pickler):
    """Leaves out what differs between two runs of one program."""

    @functools.cached_property
    def _cwd(self) -> str:
        return str(Path.cwd())

    def persistent_id(self, value: Any) -> Any:
        if type(value) is CodeType:
            return value.co_code, value.co_consts, value.co_names
        if type(value) is str and value.startswith(self._cwd):  # The project may be moved.
            return value.removeprefix(self._cwd)
        if type(value) in (set, frozenset):
            return sorted(map(repr, value))
        return None

    def reducer_override(self, value: Any) -> Any:
        reduced = super().reducer_override(value)
        if isinstance(value, type) and reduced is not NotImplemented:
            return reduced[0], reduced[1][:3], *reduced[2:]  # Without cloudpickle's random id.
        return reduced


def _dump(value: Any, kind: type[_Pickler] = _Pickler) -> tuple[bytes, set[str]]:
    modules = _users_modules()
    # cloudpickle's registry is the whole program's, so it is left as it was found.
    with contextlib.ExitStack() as undo:
        for name in modules.keys() - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(modules[name])
            undo.callback(cloudpickle.unregister_pickle_by_value, modules[name])
        pickler = kind(content := io.BytesIO())
        pickler.dump(value)
    return content.getvalue(), pickler.names


def _sources() -> dict[str, tuple[str, bytes]]:
    """The path and the text of each of the user's modules that could be imported here."""
    folders = [Path(entry).absolute() for entry in reversed(sys.path)]
    own = [folder for folder in folders if not files.is_installed(str(folder))]
    found = {name: file for folder in own for name, file in files.modules_in(folder)}
    if sum(file.stat().st_size for file in found.values()) > limits.AGENT_SOURCE_BYTES:
        raise InputError(
            f"your modules are over the limit of {limits.AGENT_SOURCE_BYTES:,} bytes; "
            "give the agent a folder of its own"
        )
    return {name: (str(file), file.read_bytes()) for name, file in found.items()}


@dataclass(frozen=True)
class Packed:
    """A pickled value. While it is open, it is also the importer of its sender's modules."""

    content: bytes
    path: list[str]  # The sender's `sys.path`.
    unsent: frozenset[str]
    sources: dict[str, tuple[str, bytes]]

    @contextlib.contextmanager
    def open(self) -> Iterator[Any]:
        """Give the value. Its modules are forgotten afterwards, so that another can follow."""
        path, earlier = list(sys.path), set(sys.modules)
        sys.path[:0] = [entry for entry in self.path if entry not in path]
        sys.meta_path.insert(0, self)
        try:
            value, modules = pickle.loads(self.content)
            sys.modules.update(modules)
            yield value
        finally:
            sys.meta_path.remove(self)
            sys.path[:] = path
            for name in sys.modules.keys() - earlier:
                module = sys.modules[name]
                if getattr(module, "__dict__", {}).get("__loader__") is self or _is_users(module):
                    del sys.modules[name]

    def keep_open(self) -> Any:
        """The value, for a process that serves no other."""
        return _KEPT_OPEN.enter_context(self.open())

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if name in self.unsent:
            raise ImportError(
                f"{name} was loaded where this code came from, and could not be sent as it was; "
                "name the code as file.py:name, or keep only what pickles in that module"
            )
        is_package = any(other.startswith(f"{name}.") for other in self.sources)
        if name in self.sources or is_package:
            return importlib.util.spec_from_loader(name, self, is_package=is_package)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ in self.sources:
            module.__file__, source = self.sources[module.__name__]
            files.record_import(module.__file__, source)
            exec(compile(source, module.__file__, "exec", dont_inherit=True), vars(module))


def _dump_with_modules(value: Any) -> tuple[bytes, set[str], dict[str, ModuleType]]:
    """Also send the loaded modules that the code names, since it may import them as it runs."""
    modules, sent, tried = _users_modules(), dict[str, ModuleType](), set[str]()
    content, names = _dump((value, sent))
    while named := [name for name in modules if name not in tried and _is_named(name, names)]:
        tried.add(name := named[0])
        with contextlib.suppress(Exception):  # Then importing it there is refused.
            content, names = _dump((value, sent | {name: modules[name]}))
            sent[name] = modules[name]
    return content, names, sent


def _is_named(module: str, names: set[str]) -> bool:
    return module.rpartition(".")[2] in names


def pack(value: Any, what: str, with_sources: bool = False) -> Packed:
    """`what` names the value in an error. `with_sources` is for machines without our disk."""
    try:
        content, names, sent = _dump_with_modules(value)
        sources = _sources() if with_sources and names else {}
    except Exception as error:  # Any object's own pickling code may run.
        raise InputError(f"{what} cannot be sent to another process: {error}") from error
    path = [] if with_sources else [str(Path(entry).absolute()) for entry in sys.path]
    unsent = _users_modules().keys() - sent.keys() if names else ()  # Else it holds no such code.
    return Packed(content, path, frozenset(unsent), sources)


def fingerprint(value: Any) -> str:
    """Equal for two values only if their code and all that they hold are."""
    sent = _dump_with_modules(value)[2]
    return hashlib.sha256(_dump((value, sent), _Fingerprinter)[0]).hexdigest()[:16]
