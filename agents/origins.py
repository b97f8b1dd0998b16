"""Tells users' own code from installed libraries, and finds the files that it imports."""

import dis
import functools
import os
import sys
import sysconfig
import traceback
from collections.abc import Iterable, Iterator, Sequence
from importlib import machinery
from pathlib import Path
from types import CodeType
from typing import Any

_ANY_MODULE = "*"  # Code that computes a name may import any module beside it.
_PACKAGE_FOLDERS = [f"{os.sep}{kind}-packages{os.sep}" for kind in ("site", "dist")]
_IMPORTERS = {"import_module", "__import__"}

_resolved = functools.lru_cache(maxsize=8192)(os.path.realpath)


def real(place: str) -> str:
    """The path with its links followed. This is asked on each call of an agent, so it is cached."""
    return _resolved(os.path.abspath(place))  # noqa: PTH100 (Path's version is far slower)


@functools.cache
def _python_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path(key) for key in ("stdlib", "platstdlib", "purelib", "platlib")]
    return tuple({form + os.sep for folder in folders for form in (folder, real(folder))})


def is_installed(place: str) -> bool:
    """Whether a file or folder belongs to Python or to an installed package, behind links too."""

    def shows_it(path: str) -> bool:
        return path.startswith(_python_folders()) or any(name in path for name in _PACKAGE_FOLDERS)

    return shows_it(place + os.sep) or shows_it(real(place) + os.sep)


def place_of(module: Any) -> str | None:
    """A module's file, or the folder of a package that has none."""
    attributes = getattr(module, "__dict__", {})  # Lazy modules load on any other access.
    place = attributes.get("__file__") or next(iter(attributes.get("__path__") or ()), None)
    return place if isinstance(place, str) else None


def is_users(name: str, module: Any) -> bool:
    """Whether a loaded module is someone's own, so that other machines lack it."""
    top = name.partition(".")[0]
    if top == "garbage_env" or top.startswith("__"):
        return False
    place = place_of(module)
    return place is not None and not is_installed(place)


def names_library(name: str) -> bool:
    """Whether importing this top-level name gives a standard or installed module."""
    if name in sys.stdlib_module_names or name == "garbage_env":
        return True
    found = machinery.PathFinder.find_spec(name, _library_folders(tuple(sys.path)))
    return found is not None and found.origin is not None


@functools.lru_cache(maxsize=8)
def _library_folders(entries: tuple[str, ...]) -> list[str]:
    return [entry for entry in entries if entry and is_installed(entry)]


def modules_in(folders: Sequence[str]) -> dict[str, Path]:
    """What can be imported from these folders, by name: a file, or a package's folder."""
    found: dict[str, Path] = {}
    for folder in reversed(folders):
        try:
            entries = list(os.scandir(folder))
        except OSError:
            continue
        # Of two with one name, Python takes a package, then a file, then a plain folder.
        ranked = []
        for entry in entries:
            name, dot, suffix = entry.name.partition(".")
            if not name.isidentifier() or name.startswith("__"):
                continue
            if dot + suffix in machinery.all_suffixes():
                ranked.append((1, name, Path(entry)))
            elif not dot and os.path.isdir(entry):  # noqa: PTH112 (Path's version can raise)
                ranked.append((2 * is_package(Path(entry)), name, Path(entry)))
        found |= {name: path for _, name, path in sorted(ranked)}
    return found


def is_package(folder: Path) -> bool:
    return os.path.isfile(folder / "__init__.py")  # noqa: PTH113 (Path's version can raise)


def _is_module(path: Path) -> bool:
    """Not a plain folder, which Python imports only when nothing else has its name."""
    return path.is_file() or is_package(path)


def compiled(file: Path) -> list[CodeType]:
    """A file's code, or none if it has none to read. Importing it will say why."""
    try:
        return [compile(file.read_bytes(), file, "exec", dont_inherit=True)]
    except (OSError, SyntaxError, ValueError):
        return []


def _imports(code: CodeType, available: Iterable[str]) -> Iterator[str]:
    """The top-level names that this code may import, at any time."""
    instructions = [one for one in dis.get_instructions(code) if one.opname != "EXTENDED_ARG"]
    for index, instruction in enumerate(instructions):
        if instruction.opname == "IMPORT_NAME":
            is_relative = instructions[index - 2].argval != 0
            name = code_package(code) if is_relative else instruction.argval
            yield name.partition(".")[0]
    if any(
        one.argval in _IMPORTERS
        for one in instructions
        if one.opname.startswith("LOAD_") and isinstance(one.argval, str)
    ):
        texts = {one.partition(".")[0] for one in code.co_consts if isinstance(one, str)}
        yield from texts.intersection(available) or [_ANY_MODULE]
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _imports(constant, available)


def code_package(code: CodeType) -> str:
    """The outermost package that this code's file lies in, if any."""
    name, folder = "", Path(code.co_filename).parent
    while folder.name and is_package(folder):
        name, folder = folder.name, folder.parent
    return name


def sources(path: Path) -> list[Path]:
    """The Python files of a module or package."""
    return sorted(path.rglob("*.py")) if path.is_dir() else [path] * (path.suffix == ".py")


def imported(codes: Iterable[CodeType], folders: Sequence[str]) -> dict[str, Path]:
    """The modules in these folders that the code may import, by itself or through them."""
    available, found, waiting = modules_in(folders), dict[str, Path](), list(codes)
    while waiting:
        code = waiting.pop()
        names, file = set(_imports(code, available)), Path(real(code.co_filename))
        if _ANY_MODULE in names:
            names |= {
                name
                for name, path in available.items()
                if file.is_relative_to(real(str(path.parent))) and _is_module(path)
            }
        for name in sorted(names & available.keys() - found.keys()):
            path = available[name]
            if _is_module(path) or not names_library(name):
                found[name] = path
                for source in () if names_library(name) else sources(path):
                    waiting += compiled(source)
    return found


def files_named(code: CodeType, folders: Sequence[str]) -> Iterator[str]:
    """The files that this code names outright, such as weights, in any of these folders."""
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from files_named(constant, folders)
        elif isinstance(constant, str) and "." in constant and "\n" not in constant:
            places = [constant, *(folder + os.sep + constant for folder in folders)]
            yield from map(os.path.abspath, filter(os.path.isfile, places))


def _lines(error: BaseException) -> Iterator[tuple[str, int]]:
    """The files and lines that led to an error, but for our own and the import system's."""
    for frame, line in traceback.walk_tb(error.__traceback__):
        file = frame.f_code.co_filename
        if file.startswith("<dynamic"):  # Code that was sent to this machine.
            file = frame.f_globals.get("__file__", file)
        if not str(frame.f_globals.get("__name__")).startswith(("garbage_env.", "importlib")):
            yield file, line


def described(error: BaseException) -> str:
    """An error's type and words, with the last line of its author's own code that led to it."""
    words, lines = str(error), list(_lines(error))
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        words, lines = error.msg, [(error.filename, error.lineno)]
    lines = [
        one for one in lines if not (is_installed(one[0]) or one[0].startswith("<frozen"))
    ] or lines
    where = " (in {}, line {})".format(*lines[-1]) if lines else ""
    return f"{type(error).__name__}: {words}{where}"
