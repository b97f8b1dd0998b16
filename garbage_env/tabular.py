"""Aligned tables for the terminal."""

from collections.abc import Sequence

from garbage_env.errors import printable


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    cells = [list(map(printable, row)) for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
