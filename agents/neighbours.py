"""Gives each agent file its own neighbours: the modules that lie beside it.

Python keeps one module per name, so two bots that each import a `helper` would share the first.
Here an agent's modules are in `sys.modules`, and its folders on `sys.path`, only while its code
runs. That holds for every way to import, unpickling included. So does any `os.chdir` of its own.
"""

import builtins
import contextlib
import copy
import importlib.util
import os
import pickle
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from importlib import machinery
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import wrapt

from garbage_env.agents import origins
from garbage_env.agents.stateful import StatefulAgent
from garbage_env.errors import InputError


class _Turns:
    """Lets one neighbourhood at a time into the import system, with any number of its threads."""

    def __init__(self) -> None:
        self.current: Neighbourhood | None = None
        self._threads, self._changed, self._local = 0, threading.Condition(), threading.local()

    def enter(self, wanted: "Neighbourhood") -> None:
        entered = vars(self._local).setdefault("entered", [None])
        self._switch(entered[-1], wanted)
        entered.append(wanted)

    def leave(self) -> None:
        entered = self._local.entered
        self._switch(entered.pop(), entered[-1])

    def _switch(self, old: "Neighbourhood | None", new: "Neighbourhood | None") -> None:
        if old is new:
            return
        with self._changed:
            if old is not None:
                self._threads -= 1
                if not self._threads:
                    self.current = None
                    self._changed.notify_all()
                    old.move_out()
            if new is not None:
                self._changed.wait_for(lambda: self.current in (None, new))
                if self.current is None:
                    new.move_in()
                self.current, self._threads = new, self._threads + 1


_TURNS = _Turns()


class _Loader(machinery.SourceFileLoader):
    """Runs the source itself: cached bytecode can be that of a file replaced in the same second."""

    source = b""

    def get_code(self, fullname: str) -> CodeType:
        self.source = self.get_data(self.path)
        return self.source_to_code(self.source, self.path)

    def exec_module(self, module: ModuleType) -> None:
        if _TURNS.current is not None:
            vars(module)["__builtins__"] = _TURNS.current.builtins
        super().exec_module(module)

    def is_stale(self) -> bool:
        with contextlib.suppress(OSError):
            return self.get_data(self.path) != self.source
        return True


def _with_submodules(top: str) -> list[str]:
    if not hasattr(sys.modules[top], "__path__"):
        return [top]
    return [name for name in list(sys.modules) if name.partition(".")[0] == top]


def _is_from(place: str | None, path: Path) -> bool:
    """Whether a module at this place is the one at `path`, a file or a package's folder."""
    found, wanted = origins.real(place or ""), origins.real(str(path))
    return place is not None and found in (wanted, f"{wanted}{os.sep}__init__.py")


def _stamp(file: str) -> object:
    with contextlib.suppress(OSError):
        status = Path(file).stat()
        return status.st_ino, status.st_size, status.st_mtime_ns
    return None


def _working_folder() -> str | None:
    try:
        return os.getcwd()  # noqa: PTH109 (Path's version is far slower)
    except OSError:
        return None


class Neighbourhood:
    """The modules of one agent. Its code runs inside `with` this.

    A module that the program itself would import from the same file is shared with the program.
    """

    def __init__(self, folders: Sequence[str]) -> None:
        self.recipe: tuple[Callable[..., Neighbourhood], tuple[Any, ...]] | None = None
        # With this, an import statement finds its way from a thread or a method of the agent's too.
        self.builtins = vars(builtins) | {"__import__": self._import}
        self._folders, self._put_first = list(folders), list[str]()
        self._modules: dict[str, Any] = {}
        self._file: Path | None = None
        self._problem: str | None = None
        self._known: set[str] = set()
        self._stamps: dict[str, object] = {}
        self._working_folder: str | None = None  # Once the agent has changed it.
        self._list_neighbours()

    @property
    def folders(self) -> list[str]:
        """The agent's own folder, and those that it has put on `sys.path`."""
        return [*self._put_first, *self._folders]

    def _list_neighbours(self) -> None:
        self._neighbours = {
            name: path
            for name, path in origins.modules_in(self.folders).items()
            if not origins.names_library(name) and (path.is_file() or any(path.glob("*.py")))
        }

    def adopt(self, modules: dict[str, ModuleType]) -> None:
        """Take these as already imported. Call it from outside."""
        self._modules |= modules

    def vet(self, file: Path) -> None:
        """Refuse an agent's file if it imports a neighbour whose name is a library's."""
        self._file = file
        for name, path in self._imported().items():
            if origins.names_library(name) and path != file and name != "garbage_env":
                raise InputError(
                    f"it imports {name}, which is both a library and {path}; rename that one"
                )

    def _imported(self) -> dict[str, Path]:
        return origins.imported(origins.compiled(self._file) if self._file else [], self.folders)

    def watch(self, files: Iterable[str]) -> None:
        """Count a later change to any of these files as a change to the agent."""
        self._stamps = {file: _stamp(file) for file in files} | self._stamps

    def has_changed(self) -> bool:
        return any(_stamp(file) != stamp for file, stamp in self._stamps.items())

    def forget_stale(self) -> None:
        """Have neighbours that the program shares imported anew, if any has changed on disk."""
        loaders = {
            name: loader
            for top, path in self._neighbours.items()
            if _is_from(origins.place_of(sys.modules.get(top)), path)
            for name in _with_submodules(top)
            if isinstance(loader := getattr(sys.modules[name], "__loader__", None), _Loader)
        }
        for name in loaders if any(one.is_stale() for one in loaders.values()) else ():
            del sys.modules[name]

    def __enter__(self) -> None:
        _TURNS.enter(self)

    def __exit__(self, *error: object) -> None:
        _TURNS.leave()
        if self._problem:
            raise InputError(self._problem)

    def __reduce__(self) -> tuple[Any, ...]:
        if self.recipe is None:
            raise TypeError("an agent that was sent here cannot be pickled again")
        return self.recipe

    def _import(self, *arguments: Any, **keywords: Any) -> Any:
        with self:
            return builtins.__import__(*arguments, **keywords)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        """As a finder on `sys.meta_path`: neighbours come before the program's own modules."""
        neighbour = self._neighbours.get(name.partition(".")[0])
        spec = neighbour and machinery.PathFinder.find_spec(name, path or [str(neighbour.parent)])
        if spec and isinstance(spec.loader, machinery.SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        elif spec and spec.submodule_search_locations:  # Else it would follow `sys.path`.
            spec.submodule_search_locations = list(spec.submodule_search_locations)
        return spec

    def _strangers(self, names: Iterable[str]) -> list[str]:
        """Those of these neighbours' names under which another module is loaded."""
        return [
            name
            for name in names
            if name in sys.modules
            and name not in self._modules
            and not _is_from(origins.place_of(sys.modules[name]), self._neighbours[name])
        ]

    def move_in(self) -> None:
        taken = [name for name in self._modules if name in sys.modules and "." not in name]
        self._hidden = {
            name: sys.modules.pop(name)
            for top in taken + self._strangers(self._neighbours)
            for name in _with_submodules(top)
        }
        sys.modules.update(self._modules)
        if len(sys.modules) != len(self._known):
            self._known = set(sys.modules)
        self._outer_path = sys.path[:]
        sys.path[:] = self._inner_path = [*self._put_first, *sys.path, *self._folders]
        sys.meta_path.insert(0, self)
        self._outer_folder = _working_folder()
        if self._working_folder:
            with contextlib.suppress(OSError):
                os.chdir(self._working_folder)

    def move_out(self) -> None:
        sys.meta_path.remove(self)
        has_more_folders = sys.path != self._inner_path and self._note_folders()
        sys.path[:] = self._outer_path
        if self._outer_folder and (folder := _working_folder()) != self._outer_folder:
            self._working_folder = folder
            os.chdir(self._outer_folder)
        if len(sys.modules) != len(self._known):
            self._note_modules(sys.modules.keys() - self._known)
        if has_more_folders:
            self._list_neighbours()
            for name in self._strangers(self._imported().keys() & self._neighbours.keys()):
                self._problem = (
                    f"it imports {name} from {self._neighbours[name]}, but this program has loaded "
                    f"another {name}; rename one, or put it beside the agent's file"
                )
        self._modules = {
            name: sys.modules.pop(name) for name in self._modules if name in sys.modules
        }
        sys.modules.update(self._hidden)

    def _note_folders(self) -> bool:
        """Keep what the agent has put on `sys.path`. What a library has put there stays there."""
        count = len(self.folders)
        for index, entry in enumerate(sys.path):
            folder = os.path.abspath(entry)  # noqa: PTH100
            if entry in self._inner_path or folder in self.folders:
                continue
            if origins.is_installed(folder):
                self._outer_path.insert(index, entry)
            elif set(sys.path[:index]) & set(self._outer_path):
                self._folders.append(folder)
            else:
                self._put_first.append(folder)
        return len(self.folders) > count

    def _note_modules(self, names: set[str]) -> None:
        own = {name for name in self._modules if "." not in name}
        own |= {name for name in names if "." not in name and self._is_private(name)}
        found = {name: sys.modules[name] for name in names if name.partition(".")[0] in own}
        self._modules |= found
        self.watch(filter(None, (getattr(one, "__file__", None) for one in found.values())))

    def _is_private(self, name: str) -> bool:
        """Whether a module that was just loaded is not what the program would get by its name."""
        if name in self._hidden:
            return True
        if not origins.is_users(name, sys.modules[name]):
            return False
        module = sys.modules.pop(name)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            sys.modules[name] = module
        place = spec and (spec.origin or next(iter(spec.submodule_search_locations or ()), None))
        return not _is_from(place or None, Path(origins.place_of(module) or ""))


class Resident(wrapt.CallableObjectProxy):
    """A user's agent, which runs among its neighbours. In all else it stands for the agent."""

    def __init__(self, agent: Any, neighbourhood: Neighbourhood) -> None:
        super().__init__(agent)
        self._self_neighbourhood = neighbourhood

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        with self._self_neighbourhood:
            return self.__wrapped__(*arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        found = super().__getattr__(name)
        is_entrance = name == "act" and isinstance(self.__wrapped__, StatefulAgent)
        return Resident(found, self._self_neighbourhood) if is_entrance else found

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        # Taken for a function, it would be pickled as one, without its neighbours.
        return Resident if isinstance(self.__wrapped__, FunctionType) else type(self.__wrapped__)

    def __copy__(self) -> "Resident":
        return Resident(copy.copy(self.__wrapped__), self._self_neighbourhood)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Resident":
        with self._self_neighbourhood:
            return Resident(copy.deepcopy(self.__wrapped__, memo), self._self_neighbourhood)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        import cloudpickle

        with self._self_neighbourhood:
            return _unpickle, (cloudpickle.dumps(self.__wrapped__), self._self_neighbourhood)


def among_neighbours(function: Any) -> contextlib.AbstractContextManager[None]:
    """For running what a user's function has returned, which may import as that function does."""
    return getattr(function, "_self_neighbourhood", contextlib.nullcontext())


def _unpickle(content: bytes, neighbourhood: Neighbourhood) -> Resident:
    with neighbourhood:
        return Resident(pickle.loads(content), neighbourhood)
