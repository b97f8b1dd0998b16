"""A record's lines, and what a file or a line is if it turns out to be something else."""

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
_LINES_LOOKED_AT = 30
_OPENING = '{"format":1,"rules":{"players":'
_ENDING = re.compile(r'"checksum": ?"\w*"\W*\}\W*$')


def _is_meant_as_match(line: str) -> bool:
    """Whole or damaged. A snapshot opens as a match does, but has tableaus."""
    if line.startswith("[") or '"tableaus"' in line:
        return False
    has_keys = line.startswith("{") and '"format"' in line and '"actions"' in line
    opens_so = line.startswith(_OPENING) or (len(line) > 1 and _OPENING.startswith(line))
    return has_keys or opens_so or (len(line) > 100 and bool(_ENDING.search(line)))


def _what_it_is(lines: list[str]) -> str:
    start = "\n".join(lines)
    if "\0" in start or start.count("\ufffd") > len(start) / 10:
        return "not text"
    if not start.startswith(("{", "[{", "[\n")):
        return f"text that starts with {show(lines[0][:40])}"
    if '"tableaus"' in start:
        return "a snapshot of one position"
    if '"first"' in start and '"actions"' in start:
        return "JSON with matches laid out anew; put each on a line of its own"
    return "JSON with no match in it, such as a run's results or a report"


def numbered(stream: TextIO, name: str) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, with their numbers. A file of another kind is refused."""
    raw: Any = stream.buffer
    start = raw.peek(8)
    kind = next((kind for sign, kind in _SIGNATURES.items() if start.startswith(sign)), None)
    if kind is None:
        lines, first = reading.numbered_lines(stream, name), []
        for one in itertools.islice(lines, _LINES_LOOKED_AT):
            first.append(one)
            if _is_meant_as_match(one[1]):
                break
        if not first or _is_meant_as_match(first[-1][1]):
            yield from itertools.chain(first, lines)
            return
        kind = _what_it_is([line for _, line in first])
    raise InputError(f"{name} is no record of matches: it is {kind}")


def read(file: reading.PathLike) -> Iterator[tuple[int, str]]:
    with reading.open_text(file) as stream:
        yield from numbered(stream, str(file))


def cause(line: str, error: InputError) -> str:
    """Why a line that gave this error is no match."""
    if not _is_meant_as_match(line):
        is_newer = line.startswith('{"format":') and "is newer" in str(error)
        return str(error) if is_newer else f"it is no match, but starts with {show(line[:40])}"
    if not str(error).startswith("not valid JSON"):
        return str(error)
    if _ENDING.search(line):
        return "it is damaged, and cannot be read"
    return "it is cut short, as when its writer is killed"
