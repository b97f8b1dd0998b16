"""The files that people name and save: paths, text, lines, JSON and TOML."""

import contextlib
import errno
import io
import json
import os
import tomllib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

from garbage_env.errors import InputError, show
from garbage_env.inputs import limits
from garbage_env.inputs.lenient_toml import quote_bare_values

PathLike = str | os.PathLike[str]


class ParseError(InputError):
    """Text is not valid JSON or TOML."""


def path(typed: PathLike) -> Path:
    if not isinstance(typed, str | os.PathLike) or "\0" in os.fspath(typed):
        raise InputError(f"{show(typed)} is not a path")
    file = Path(os.path.expanduser(typed))  # noqa: PTH111 (Path's version raises without a home)
    try:
        file.lstat()
    except OSError as error:  # Any other trouble is for whoever opens the file to tell.
        if error.errno == errno.ENAMETOOLONG:
            raise InputError(f"the name {show(os.fspath(typed))} is too long for a file") from None
    except UnicodeEncodeError:
        raise InputError(f"{show(typed)} is not a path") from None
    return file


def looks_like_file(typed: PathLike) -> bool:
    """Tells a missing file from a mistyped name."""
    file = path(typed)
    return bool(file.suffix) or len(file.parts) > 1 or os.path.exists(file)  # noqa: PTH110


def as_text(raw: io.BufferedReader) -> TextIO:
    # A stray byte in a comment does no harm; in a key or value it makes that one unknown.
    return io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)[:4]), errors="replace")


def open_text(file: PathLike) -> TextIO:
    """Open a text file in any Unicode encoding, with any line ending."""
    try:
        return as_text(path(file).open("rb"))
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}; check the path") from None


def read_text(file: PathLike, limit: int = limits.SETTINGS_BYTES) -> str:
    with open_text(file) as stream:
        text = stream.read(limit + 1)
    if len(text) > limit:
        raise InputError(f"{file} is over the limit of {limit:,} characters")
    return text


def read_lines(file: PathLike) -> Iterator[tuple[int, str]]:
    """Stream the lines that are not blank, with their numbers."""
    with open_text(file) as stream:
        yield from numbered_lines(stream, str(file))


def numbered_lines(stream: TextIO, name: str) -> Iterator[tuple[int, str]]:
    limit = limits.RECORD_LINE_BYTES
    for number, line in enumerate(iter(lambda: stream.readline(limit + 1), ""), 1):
        if len(line) > limit:
            raise InputError(f"{name}, line {number}: over the limit of {limit:,} characters")
        if line := line.lstrip("\ufeff").strip():  # Joined files have a mark in the middle.
            yield number, line


def _check_nesting(value: Any, depth: int = 0) -> None:
    if depth > limits.NESTING:
        raise RecursionError
    for item in value.values() if isinstance(value, dict) else value:
        if isinstance(item, dict | list):
            _check_nesting(item, depth + 1)


def _parse(parse: Callable[[str], Any], text: str, language: str) -> Any:
    try:
        value = parse(text)
        _check_nesting([value])
    except RecursionError:
        raise InputError(f"nested deeper than the limit of {limits.NESTING}") from None
    except InputError:
        raise
    except ValueError as error:
        raise ParseError(f"not valid {language}: {error}") from None
    return value


def without_repeats(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise InputError(f"{show(key)} is given twice; keep one")
        found[key] = value
    return found


def parse_json(text: str) -> Any:
    return _parse(lambda text: json.loads(text, object_pairs_hook=without_repeats), text, "JSON")


def _load_toml(text: str) -> dict[str, Any]:
    lenient = quote_bare_values(text)  # First, since it also refuses nesting that would hang.
    with contextlib.suppress(ValueError):
        # Decimals stay as typed, so that 100.000 can still be refused as ambiguous.
        return tomllib.loads(text, parse_float=str)
    return tomllib.loads(lenient)


def parse_toml(text: str) -> dict[str, Any]:
    return _parse(_load_toml, text, "TOML")


def read_toml(file: PathLike) -> dict[str, Any]:
    return _read(file, parse_toml)


def read_json(file: PathLike, limit: int = limits.SETTINGS_BYTES) -> Any:
    return _read(file, parse_json, limit)


def _read(file: PathLike, parse: Callable[[str], Any], limit: int = limits.SETTINGS_BYTES) -> Any:
    text = read_text(file, limit)
    try:
        return parse(text)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
