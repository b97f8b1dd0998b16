"""The one reader for what people type and save: files, keys, numbers and booleans.

It accepts every spelling that has one meaning, and refuses by name what has two.
"""

import codecs
import contextlib
import errno
import io
import json
import os
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any, TextIO

from garbage_env import limits
from garbage_env.bare_values import quote_bare_values
from garbage_env.errors import InputError, show, unknown

PathLike = str | os.PathLike[str]
Parser = Callable[[str, Any], Any]  # (key, value as typed) -> value

_TRUE, _FALSE = {"true", "yes", "on", "1"}, {"false", "no", "off", "0"}
_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_NUMBER = re.compile(
    rf"[+-]?(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:e[+-]?[0_]*[0-9](?:_?[0-9]){{0,2}})?"
)
_OTHER_BASE = re.compile(r"0x[0-9a-f](?:_?[0-9a-f])*|0o[0-7](?:_?[0-7])*|0b[01](?:_?[01])*")
_QUOTES = "\"'\u2018\u2019\u201c\u201d"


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


def _encoding(start: bytes) -> str:
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if b"\0" in start[:2]:  # UTF-16 with no mark: these files start with an ASCII character.
        return "utf-16-le" if start[0] else "utf-16-be"
    return "utf-8-sig"


def as_text(raw: io.BufferedReader) -> TextIO:
    # A stray byte in a comment does no harm; in a key or value it makes that one unknown.
    return io.TextIOWrapper(raw, _encoding(raw.peek(4)[:4]), errors="replace")


def open_text(file: PathLike) -> TextIO:
    """Open a text file in any Unicode encoding, with any line ending."""
    try:
        return as_text(path(file).open("rb"))
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}; check the path") from None


def read_text(file: PathLike) -> str:
    with open_text(file) as stream:
        text = stream.read(limits.SETTINGS_BYTES + 1)
    if len(text) > limits.SETTINGS_BYTES:
        raise InputError(f"{file} is over the limit of {limits.SETTINGS_BYTES:,} characters")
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
        raise InputError(f"not valid {language}: {error}") from None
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
    try:
        return tomllib.loads(lenient)
    except tomllib.TOMLDecodeError as error:
        at = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(at[1]) - 1] if at else text.rstrip().rpartition("\n")[2]
        if re.search("overwrite|twice", str(error)):
            name = line.partition("=")[0].strip()
            raise InputError(f"{show(name)} is given twice; keep one") from None
        raise ValueError(f"{error}: {show(line.strip())}") from None


def parse_toml(text: str) -> dict[str, Any]:
    return _parse(_load_toml, text, "TOML")


def read_toml(file: PathLike) -> dict[str, Any]:
    return _read(file, parse_toml)


def read_json(file: PathLike) -> Any:
    return _read(file, parse_json)


def _read(file: PathLike, parse: Callable[[str], Any]) -> Any:
    text = read_text(file)
    try:
        return parse(text)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def _bare(typed: Any) -> str:
    text = show(typed) if isinstance(typed, int | list | dict) else str(typed)
    return text.strip().strip(_QUOTES).strip()


def name(typed: Any) -> str:
    """A key or a name in its one spelling: lower case, with underscores."""
    return re.sub(r"[-\s]", "_", _bare(typed).lower())


def named(table: Any, what: str) -> dict[str, Any]:
    """A table with its keys in their one spelling."""
    if not isinstance(table, Mapping):
        raise InputError(f"{what} must be a table of keys and values, not {show(table)}")
    return without_repeats((name(key), value) for key, value in table.items())


def assignments(typed: Iterable[str], flag: str) -> dict[str, str]:
    """KEY=VALUE arguments as a table."""
    pairs = []
    for item in typed:
        key, equals, value = item.partition("=")
        if not equals:
            raise InputError(f"{flag} takes KEY=VALUE, not {show(item)}")
        pairs.append((name(key), value))
    return without_repeats(pairs)


def values(table: Mapping[str, Any], parsers: Mapping[str, Parser], kind: str) -> dict[str, Any]:
    """Parse each value by its key's parser."""
    for key in table:
        if key not in parsers:
            raise unknown(kind, key, parsers)
    return {key: parsers[key](key, value) for key, value in table.items()}


def _decimal(key: str, typed: Any) -> Decimal:
    text = _bare(typed).lower()
    if re.fullmatch(r"[+-]?[0-9.]+(,[0-9.]+)+", text):
        raise InputError(
            f"{key}: {show(text)} is ambiguous; write decimals with a point (0.001) "
            "and thousands with nothing or underscores (1_000)"
        )
    if len(text) <= 100 and _OTHER_BASE.fullmatch(text):
        return Decimal(int(text, 0))
    if len(text) > 100 or not _NUMBER.fullmatch(text):
        raise InputError(f"{key} must be a number, not {show(typed)}")
    return Decimal(text)


def number(key: str, typed: Any) -> float:
    return float(_decimal(key, typed))


def whole(key: str, typed: Any) -> int:
    value = _decimal(key, typed)
    if re.fullmatch(r"[1-9][0-9]{0,2}\.[0-9]{3}", _bare(typed)):
        raise InputError(f"{key}: {show(typed)} is ambiguous; write thousands as 1000 or 1_000")
    if value != value.to_integral_value():
        raise InputError(f"{key} must be a whole number, not {show(typed)}")
    return int(value)


def flag(key: str, typed: Any) -> bool:
    text = _bare(typed).lower()
    if text not in _TRUE | _FALSE:
        raise InputError(f"{key} must be true or false, not {show(typed)}")
    return text in _TRUE


def word(key: str, typed: Any) -> str:
    return name(text(key, typed))


def text(key: str, typed: Any) -> str:
    """Text as it is, but for quotes around it that the shell or a word processor left."""
    if not isinstance(typed, str):
        raise InputError(f"{key} must be text, not {show(typed)}; put it in quotes")
    quoted = len(typed) > 1 and typed[0] in _QUOTES and typed[-1] in _QUOTES
    return typed[1:-1] if quoted else typed


def _items(key: str, typed: Any) -> list[Any]:
    if isinstance(typed, list | tuple):
        return list(typed)
    if not isinstance(typed, str):
        return [typed]
    inside = typed.strip()
    if not set(inside[1:-1]) & set(_QUOTES):
        inside = text(key, inside).strip()
    if inside[:1] + inside[-1:] in ("[]", "()"):
        inside = inside[1:-1].strip()
    return [item.strip() for item in inside.removesuffix(",").split(",")] if inside else []


def wholes(key: str, typed: Any) -> tuple[int, ...]:
    items = _items(key, typed)
    if any(re.fullmatch("0[0-9]{2}", _bare(item)) for item in items[1:]):
        raise InputError(f"{key}: {show(typed)} is ambiguous; write thousands as 1000 or 1_000")
    return tuple(whole(key, item) for item in items)


def texts(key: str, typed: Any) -> tuple[str, ...]:
    return tuple(text(key, item) for item in _items(key, typed))


def whole_or_list(key: str, typed: Any) -> int | tuple[int, ...]:
    listed = isinstance(typed, list | tuple) or "," in _bare(typed) or "[" in _bare(typed)
    return wholes(key, typed) if listed else whole(key, typed)
