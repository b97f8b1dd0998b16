"""Aligned tables for the terminal."""

import unicodedata
from collections.abc import Sequence

from garbage_env.errors import printable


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
