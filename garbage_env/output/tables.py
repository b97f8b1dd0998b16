"""Aligned tables for the terminal."""

import itertools
import os
import unicodedata
from collections.abc import Callable, Iterable, Sequence

from garbage_env.errors import printable

WIDTH = 80
_SHORT_NAME = 24


def _columns(text: str) -> int:
    """How wide a terminal shows this text."""
    marks = sum(unicodedata.category(one) in ("Mn", "Me") for one in text)
    return len(text) - marks + sum(unicodedata.east_asian_width(one) in "WF" for one in text)


def _padded(text: str, width: int) -> str:
    return text + " " * (width - _columns(text))


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    cells = [list(map(printable, row)) for row in (header, *rows)]
    widths = [max(map(_columns, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join("  ".join(map(_padded, row, widths)).rstrip() for row in cells)


def width_of(text: str) -> int:
    return max(map(_columns, text.split("\n")))


def wrapped(text: str, width: int) -> list[str]:
    """Someone's text as lines of at most `width` columns, broken at spaces where it can be."""
    lines, line = [], ""
    for character in printable(text):
        line += character
        while _columns(line) > width:
            done, space, rest = line.rpartition(" ")
            done, line = (done, rest) if space else (line[:-1], line[-1])
            lines.append(done)
    return [*lines, line]


def paragraphs(texts: Iterable[str], indent: int = 0) -> list[str]:
    return [" " * indent + line for text in texts for line in wrapped(text, WIDTH - indent)]


def fitted(header: Sequence[str], rows: Sequence[Sequence[str | list[str]]], column: int) -> str:
    """A table that fits the terminal, by wrapping one column. Other cells may list their lines."""

    def laid_out(cell_lines: Callable[[str], list[str]]) -> str:
        by_row = [
            [
                cell if isinstance(cell, list) else cell_lines(cell) if at == column else [cell]
                for at, cell in enumerate(row)
            ]
            for row in rows
        ]
        lines = [line for row in by_row for line in itertools.zip_longest(*row, fillvalue="")]
        return table(header, lines)

    room = WIDTH - width_of(laid_out(lambda _: [""])) + _columns(header[column])
    return laid_out(lambda cell: wrapped(cell, max(room, 2)))


def short_names(names: Sequence[str]) -> tuple[list[str], list[str]]:
    """Long paths without the folder that they share, and a line to say so if they do."""
    paths = [name for name in names if os.sep in name]
    folder = "".join(os.path.commonprefix(paths).rpartition(os.sep)[:2])  # noqa: RUF071
    short = [name.removeprefix(folder) or name for name in names]
    is_long = max(map(_columns, paths), default=0) > _SHORT_NAME
    if len(folder) > 1 and is_long and len(set(short)) == len(set(names)):
        return short, [f"Paths are in {folder}"]
    return list(names), []
