"""Reads what `--set` gives to a learner's function."""

import ast
import contextlib
import inspect
import json
import re
from collections.abc import Mapping
from typing import Any

from garbage_env.errors import InputError, show, unknown
from garbage_env.inputs import parsers, reading

_NONE = ("none", "null")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_TYPES = {kind.__name__: kind for kind in (bool, int, float, str, list, tuple)}


def as_json(settings: Mapping[str, Any]) -> dict[str, Any]:
    """As a report holds them."""
    try:
        return json.loads(json.dumps(settings, allow_nan=False))
    except (TypeError, ValueError):
        raise InputError(
            f"a report holds only numbers, text, booleans, None and lists, not {show(settings)}"
        ) from None


def _kind(parameter: inspect.Parameter) -> type | None:
    """The type of its default, or else the one of `_TYPES` that its annotation names."""
    if type(parameter.default) in _TYPES.values():
        return type(parameter.default)
    words = re.findall(r"\w+", inspect.formatannotation(parameter.annotation))
    named = [word for word in words if word not in ("None", "Optional", "typing")]
    return _TYPES.get(named[0]) if len(named) == 1 else None


def _value(key: str, typed: Any, kind: type | None) -> Any:
    """Text is read as that type. With no type it is a literal, or stays text."""
    if not isinstance(typed, str):
        return typed
    if kind is str:
        return parsers.text(key, typed)
    if (word := typed.strip().lower()) in _NONE:
        return None
    if kind is bool:
        return parsers.flag(key, typed)
    if kind in (int, float):
        number = parsers.number(key, typed)
        return parsers.whole(key, typed) if kind is int and number.is_integer() else number
    value = _BOOLEANS.get(word, typed)
    with contextlib.suppress(ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        value = ast.literal_eval(typed.strip())
    return kind(value if isinstance(value, list | tuple) else [value]) if kind else value


def for_function(function: Any, settings: Mapping[str, Any]) -> dict[str, Any]:
    """With each key spelled as the function spells it."""
    if not settings:
        return {}
    parameters = list(inspect.signature(function).parameters.values())
    named = [one for one in parameters if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)]
    kinds = {one.name: _kind(one) for one in named[2:]}
    spellings = {parsers.name(key): key for key in kinds} | {key: key for key in kinds}
    pairs = []
    for typed, value in settings.items():
        key = spellings.get(typed) or spellings.get(parsers.name(typed)) or typed.strip()
        if key not in kinds and parameters[-1].kind != inspect.Parameter.VAR_KEYWORD:
            if not kinds:
                raise InputError(f"the learner takes no keywords, so {show(key)} cannot be set")
            raise unknown("keyword", key, kinds)
        pairs.append((key, _value(key, value, kinds.get(key))))
    return reading.without_repeats(pairs)
