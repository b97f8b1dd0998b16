"""Writes files whole or not at all."""

import contextlib
import csv
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from garbage_env import reading
from garbage_env.errors import GarbageError, InputError


@contextlib.contextmanager
def writing(file: reading.PathLike) -> Iterator[None]:
    """Report a failure to write as our own error."""
    try:
        yield
    except OSError as error:
        reason = error.strerror or error
        raise GarbageError(f"cannot write {file}: {reason}; check the path and the disk") from None


def check_writable(file: reading.PathLike) -> None:
    """Refuse a hopeless output path before the work that would fill it."""
    path = reading.path(file)
    if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise InputError(f"cannot write {file}: name a file in a writable folder that exists")


def write(file: reading.PathLike, content: bytes | str) -> None:
    path = reading.path(file)
    partial = path.with_name(f".{path.name}.partial")
    with writing(file):
        try:
            with partial.open("wb") as stream:
                stream.write(content.encode() if isinstance(content, str) else content)
                stream.flush()
                os.fsync(stream.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def _as_text(cell: Any) -> Any:
    """Keep a spreadsheet from running someone's text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell


def write_csv(file: reading.PathLike, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *(map(_as_text, row) for row in rows)])
    write(file, text.getvalue())
