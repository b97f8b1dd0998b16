"""A record's lines, and what a file is if it turns out to be something else."""

import itertools
import re
from collections.abc import Iterator
from typing import Any, TextIO

from garbage_env.errors import InputError, show
from garbage_env.inputs import reading

_SIGNATURES = {
    b"\x89PNG": "a PNG picture",
    b"\xff\xd8\xff": "a JPEG picture",
    b"GIF8": "a GIF picture",
    b"%PDF": "a PDF document",
    b"PK\x03\x04": "a zip archive",
    b"\x1f\x8b": "compressed with gzip; unpack it first",
}
_LINES_SEARCHED = 30  # For a first match, since a bad line must not block the others.


def _is_match(line: str) -> bool:
    """Whole or damaged. A snapshot opens as a match does, but has tableaus."""
    is_as_written = re.match(r'\{"format":\d,"rules":', line) is not None
    has_keys = line.startswith("{") and '"actions"' in line
    return (is_as_written or has_keys) and '"tableaus"' not in line


def _describe(head: list[tuple[int, str]]) -> str:
    text = head[0][1]
    if any("\0" in line or "\ufffd" in line for _, line in head):
        return "not text, or not in UTF-8"
    if text.startswith(("{", "[")):
        return "JSON with no match on a line of its own, such as a snapshot or a run's results"
    return f"text that starts with {show(text[:40])}"


def numbered(stream: TextIO, name: str) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, with their numbers. A file of another kind is refused."""
    raw: Any = stream.buffer
    for signature, kind in _SIGNATURES.items():
        if raw.peek(len(signature)).startswith(signature):
            raise InputError(f"{name} is no record of matches: it is {kind}")
    lines, head = reading.numbered_lines(stream, name), []
    for number, line in itertools.islice(lines, _LINES_SEARCHED):
        head.append((number, line))
        if _is_match(line):
            yield from itertools.chain(head, lines)
            return
    if head:
        raise InputError(f"{name} is no record of matches: it is {_describe(head)}")


def read(file: reading.PathLike) -> Iterator[tuple[int, str]]:
    with reading.open_text(file) as stream:
        yield from numbered(stream, str(file))
