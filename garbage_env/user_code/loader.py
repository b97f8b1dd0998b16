"""Imports `file.py:name` or `module:name` as Python would: under its own name, from its folder.

Python keeps one module for each name, so a process can hold the code of only one such folder.
`fits_here` tells when a spec needs another process.
"""

import functools
import importlib
import importlib.util
import sys
from dataclasses import dataclass, field
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

import psutil

from garbage_env.errors import InputError, show, unknown
from garbage_env.inputs import reading
from garbage_env.user_code import files


@dataclass
class _Imported:
    """The folder whose code this process has imported."""

    folder: Path
    entries: list[Path]  # What `sys.path` needs for it.
    added: set[str] = field(default_factory=set)  # To `sys.path`, by its imports.
    path_before: list[str] = field(default_factory=lambda: list(sys.path))
    record: files.FileRecord = field(default_factory=files.FileRecord)
    modules: dict[Path, ModuleType] = field(default_factory=dict)
    has_moved: bool = False  # Whether its import called `os.chdir`.


_imported: _Imported | None = None


def is_spec(text: str) -> bool:
    return ":" in text and text.rpartition(":")[2].replace(".", "_").isidentifier()


def file_of(spec: str, cwd: Path) -> Path | None:
    """None for `module:name`."""
    source = spec.rpartition(":")[0]
    if not source.lower().endswith(".py"):
        return None
    file = cwd / reading.path(source)
    return file.parent.resolve() / file.name


def _origin(name: str) -> Path | None:
    """What importing a top-level name gives now: a file, or the folder of a package."""
    try:
        spec = importlib.util.find_spec(name)
    except ValueError:  # It is loaded, but from no file.
        return Path(name)
    if spec is None:
        return None
    return Path(next(iter(spec.submodule_search_locations or ()), spec.origin or name)).resolve()


def _locate(spec: str, cwd: Path) -> tuple[Path, list[Path]] | None:
    """The folder of a spec's code, and what `sys.path` needs. None if it is the program's own."""
    importlib.invalidate_caches()
    if file := file_of(spec, cwd):
        return file.parent, list(dict.fromkeys([file.parent, file.resolve().parent]))
    top, *inner = spec.rpartition(":")[0].split(".")
    origin = _origin(top) if top.isidentifier() else None
    if origin is None:
        return cwd.joinpath(top, *inner).parent, [cwd]
    if files.is_installed(str(origin)) or not origin.exists():
        return None
    folder = origin.joinpath(*inner).parent
    is_ours = _imported and _imported.folder == folder
    return None if spec.rpartition(":")[0] in sys.modules and not is_ours else (folder, [])


def imported_files() -> dict[str, str]:
    """The hashes of the modules that were imported, and of the files that their import read."""
    return _imported.record.files() if _imported else {}


def imported_inputs() -> dict[str, str]:
    """`imported_files`, without those that the import wrote."""
    return _imported.record.inputs() if _imported else {}


def has_changed() -> bool:
    return files.first_changed(imported_files()) is not None


def _is_stale(file: Path) -> bool:
    """Whether the program may have imported an earlier version of a file by itself."""
    if str(file) in imported_files() or file.stem not in sys.modules or not file.exists():
        return False
    return file.stat().st_mtime > psutil.Process().create_time()


def fits_here(spec: str, cwd: Path) -> bool:
    """Whether importing it here gives the code that is on disk, with its own modules."""
    if not (located := _locate(spec, cwd)):
        return True
    if _imported and (_imported.folder != located[0] or _imported.has_moved or has_changed()):
        return False
    if (file := file_of(spec, cwd)) and _is_stale(file):
        return False
    return _names_are_free(located[1])


def _names_are_free(entries: list[Path]) -> bool:
    own = {
        name.partition(".")[0]: (entry / path.relative_to(entry).parts[0]).resolve()
        for entry in reversed(entries)
        for name, path in files.modules_in(entry)
        if not name.startswith("__")
    }
    return all(_origin(name) in (None, path) for name, path in own.items())


def _is_agents_entry(entry: str) -> bool:
    if not _imported or entry in _imported.path_before or files.is_installed(entry):
        return False
    # It may add its own subfolders as it plays. Those of the working folder are the program's.
    is_inside = Path(entry).absolute().is_relative_to(_imported.folder)
    return entry in _imported.added or (is_inside and _imported.folder != Path.cwd())


def program_path() -> list[str]:
    """`sys.path`, without what the imported code has added."""
    return [str(Path(entry).absolute()) for entry in sys.path if not _is_agents_entry(entry)]


def _run_file(file: Path) -> ModuleType:
    if not file.exists():
        raise InputError("there is no such file; check the path")
    name = file.stem
    if (origin := _origin(name) if name.isidentifier() else None) == file.resolve():
        return importlib.import_module(name)
    spec = importlib.util.spec_from_loader(name, SourceFileLoader(name, str(file)))
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    if origin is None:  # Otherwise a library keeps the name, as beside a script called random.py.
        sys.modules[name] = module
    spec.loader.exec_module(module)
    return module


def _take_in(folder: Path, entries: list[Path]) -> _Imported:
    global _imported
    _imported = _imported or _Imported(folder, entries)
    sys.path[:0] = [str(entry) for entry in entries if str(entry) not in sys.path[:2]]
    return _imported


def _take_in_for_pickle(folder: Path, entries: list[Path]) -> None:
    if _imported.folder != folder if _imported else not _names_are_free(entries):
        raise InputError(
            f"this pickle holds an agent from {folder}, whose modules could clash with this "
            "program's; open it before any other agent's file, or in a new process"
        )
    _take_in(folder, entries).added.update(map(str, entries))


class Origin:
    """Goes before an agent in a pickle, which names its module, so that the right one is found."""

    def __reduce__(self) -> tuple[Any, ...]:
        assert _imported
        return _take_in_for_pickle, (_imported.folder, _imported.entries)


def origin_of(value: Any) -> Origin | None:
    """None unless it is from the folder that was imported here."""
    module = sys.modules.get(getattr(getattr(value, "func", value), "__module__", ""))
    file = getattr(module, "__file__", None)
    is_inside = _imported and file and Path(file).is_relative_to(_imported.folder)
    return Origin() if is_inside and file in imported_files() else None


def import_module(spec: str, cwd: Path) -> ModuleType:
    source, file = spec.rpartition(":")[0], file_of(spec, cwd)
    if not (located := _locate(spec, cwd)):
        return importlib.import_module(source)
    path_before, imported = set(sys.path), _take_in(*located)
    # Bytecode would pass for a file that is rewritten within the same second.
    wrote_none, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    imported.record.records_data, start = True, Path.cwd()
    try:
        if file is None:
            return importlib.import_module(source)
        if file not in imported.modules:
            imported.modules[file] = _run_file(file)
        return imported.modules[file]
    finally:
        sys.dont_write_bytecode, imported.record.records_data = wrote_none, False
        imported.has_moved |= Path.cwd() != start
        imported.added |= set(sys.path) - path_before


def load(spec: str, cwd: Path, kind: str, shape: str) -> Any:
    """The callable that a spec names, imported here. `kind` and `shape` are for messages."""
    source, _, name = spec.rpartition(":")
    try:
        module = import_module(spec, cwd)
    except (Exception, SystemExit) as error:
        reason = error if isinstance(error, InputError) else files.describe(error)
        raise InputError(f"cannot load {kind} {show(spec)}: {reason}") from error
    try:
        found = functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        known = [key for key, value in vars(module).items() if callable(value)]
        if not known:
            raise InputError(f"{source} has no {name!r}, nor any other function") from None
        raise unknown(f"name in {source}:", name, known) from None
    if not callable(found) or isinstance(found, type):
        raise InputError(f"{kind} {show(spec)} must be {shape}")
    return found
