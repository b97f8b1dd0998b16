"""Lets TOML hold values as people type them."""

import json
import re

from garbage_env.errors import InputError, show
from garbage_env.inputs import limits

_TOKEN = re.compile(
    r"""
    "{3}(?:\\[\s\S]?|[^\\])*?(?:"{3,5}|\Z) | '{3}[\s\S]*?(?:'{3,5}|\Z)  # Multi-line strings.
    | "(?:\\.|[^"\\\n])*"? | '[^'\n]*'?
    | \#.* | [\w-]+ | [ ]+ | [\s\S]
    """,
    re.VERBOSE,
)
_TO_LINE_END, _TO_NEXT_ITEM = re.compile(r"[^#\n]+"), re.compile(r"[^#\n,\]}]+")


def quote_bare_values(text: str) -> str:
    """Put each unquoted value (`yes`, `1e6`, `0,001`) in quotes, for its key's parser to judge.

    It refuses a key that is given twice, which `tomllib` would not name.
    """
    parts, open_brackets, keys = [], list[str](), set[str]()
    offset, key_start, dots, wants_value = 0, 0, 0, False
    while found := _TOKEN.match(text, offset):
        token = " " if found[0] == "\u00a0" else found[0]  # Pasted from a page, outside a string.
        if wants_value and token[0] not in "\"'#[]{}, \t\n":
            found = (_TO_NEXT_ITEM if open_brackets else _TO_LINE_END).match(text, offset) or found
            token = json.dumps(found[0].strip(), ensure_ascii=False)
        elif token == "=":
            if not (wants_value or open_brackets):
                if (key := text[key_start:offset].strip()) in keys:
                    raise InputError(f"{show(key)} is given twice; keep one")
                keys.add(key)
            wants_value, dots = True, 0
        elif token == "[" and not wants_value:  # A table's header.
            keys.clear()
        elif token in ("[", "{") and wants_value:
            open_brackets.append(token)
            wants_value = token == "["
        elif token in ("]", "}") and open_brackets:
            open_brackets.pop()
        elif token in (",", "\n"):
            wants_value, dots, key_start = open_brackets[-1:] == ["["], 0, found.end()
        dots += token == "."
        if max(dots, len(open_brackets)) > limits.NESTING:
            raise RecursionError
        parts.append(token)
        offset = found.end()
    return "".join(parts)
