"""Fits users' text to a terminal."""

import os
import unicodedata
from collections.abc import Sequence

from garbage_env.errors import printable

WIDTH = 80
_SHORT_NAME = 24


def _character_width(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me"):  # A combining mark.
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def width_of(text: str) -> int:
    """The columns that its longest line takes."""
    return max(sum(map(_character_width, line)) for line in text.split("\n"))


def wrap(text: str, width: int = WIDTH) -> list[str]:
    """Lines of at most `width` columns, broken at spaces where they can be."""
    lines, line = [], ""
    for character in printable(text):
        line += character
        while width_of(line) > width:
            done, space, rest = line.rpartition(" ")
            done, line = (done, rest) if space else (line[:-1], line[-1])
            lines.append(done)
    return [*lines, line]


def short_names(names: Sequence[str]) -> tuple[list[str], list[str]]:
    """Long paths without the folder that they share, and a line to say so if they do."""
    paths = [name for name in names if os.sep in name]
    folder = "".join(os.path.commonprefix(paths).rpartition(os.sep)[:2])  # noqa: RUF071
    short = [name.removeprefix(folder) or name for name in names]
    is_long = max(map(width_of, paths), default=0) > _SHORT_NAME
    if len(folder) > 1 and is_long and len(set(short)) == len(set(names)):
        return short, [f"Paths are in {folder}"]
    return list(names), []
