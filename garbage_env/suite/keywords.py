"""Reads what `--set` gives to a learner's function."""

import ast
import contextlib
import inspect
import json
from collections.abc import Mapping
from typing import Any

from garbage_env.errors import InputError, show, unknown
from garbage_env.inputs import parsers, reading

_CONSTANTS = {"true": True, "false": False, "none": None}


def as_json(settings: Mapping[str, Any]) -> dict[str, Any]:
    """As a report holds them."""
    try:
        return json.loads(json.dumps(settings, allow_nan=False))
    except (TypeError, ValueError):
        raise InputError(
            f"a report holds only numbers, text, booleans, None and lists, not {show(settings)}"
        ) from None


def _value(key: str, typed: Any, default: Any) -> Any:
    """Text is read as the default's type. With any other default it is a literal, or stays text."""
    if not isinstance(typed, str):
        return typed
    if isinstance(default, str):
        return parsers.text(key, typed)
    word = typed.strip().lower()
    if word != "none" and isinstance(default, bool):
        return parsers.flag(key, typed)
    if word != "none" and isinstance(default, int | float):
        number = parsers.number(key, typed)
        is_whole = isinstance(default, int) and number.is_integer()
        return parsers.whole(key, typed) if is_whole else number
    value = _CONSTANTS.get(word, typed)
    with contextlib.suppress(ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        value = ast.literal_eval(typed.strip())
    if isinstance(default, list | tuple) and value is not None:
        return type(default)(value if isinstance(value, list | tuple) else [value])
    return value


def for_function(function: Any, settings: Mapping[str, Any]) -> dict[str, Any]:
    """With each key spelled as the function spells it."""
    if not settings:
        return {}
    parameters = list(inspect.signature(function).parameters.values())
    named = [one for one in parameters if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)]
    defaults = {one.name: one.default for one in named[2:]}
    spellings = {parsers.name(key): key for key in defaults} | {key: key for key in defaults}
    pairs = []
    for typed, value in settings.items():
        key = spellings.get(typed) or spellings.get(parsers.name(typed)) or typed.strip()
        if key not in defaults and parameters[-1].kind != inspect.Parameter.VAR_KEYWORD:
            if not defaults:
                raise InputError(f"the learner takes no keywords, so {show(key)} cannot be set")
            raise unknown("keyword", key, defaults)
        pairs.append((key, _value(key, value, defaults.get(key))))
    return reading.without_repeats(pairs)
