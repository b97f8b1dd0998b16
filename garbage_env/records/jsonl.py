"""Files of matches, written and read a line at a time."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import Self

from garbage_env.errors import InputError, show
from garbage_env.inputs import reading
from garbage_env.output import files
from garbage_env.records import lines
from garbage_env.records.matches import Match

_ENDING = re.compile(r'"checksum": ?"\w*"[^\w}]*\}')


class Writer:
    """Adds matches to a record. Use it in a `with` block, or close it.

    Args:
        file: A record to add to, or a path for a new one.
    """

    def __init__(self, file: reading.PathLike) -> None:
        self._name, path = file, reading.path(file)
        with files.writing(file):
            ending = self._ending_needed() if path.is_file() and path.stat().st_size else b""
            self._stream = path.open("ab", buffering=0)
        self._pending = ending

    def _ending_needed(self) -> bytes:
        """Check that the file holds records as we write them. A cut last line is closed off."""
        with reading.path(self._name).open("rb") as existing:
            if not existing.read(16).removeprefix(b"\xef\xbb\xbf").startswith(b'{"format":'):
                raise InputError(f"{self._name} exists and is no UTF-8 record; name another file")
            existing.seek(-1, os.SEEK_END)
            return b"" if existing.read() == b"\n" else b"\n"

    def write(self, match: Match) -> None:
        """Add a match. It goes out at once, so a kill loses no finished match.

        Args:
            match: From `Recorder.match` or `read`.
        """
        if not isinstance(match, Match):
            raise InputError(f"write takes a Match, as from Recorder.match(), not {show(match)}")
        data, self._pending = self._pending + match.to_line().encode() + b"\n", b""
        with files.writing(self._name):
            while data:
                data = data[self._stream.write(data) :]

    def close(self) -> None:
        """Close the file."""
        self._stream.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def parse(line: str, number: int, name: object) -> Match:
    try:
        return Match.from_line(line)
    except reading.ParseError:
        if not line.startswith("{"):
            cause = f"it is no match, but starts with {show(line[:40])}"
        elif _ENDING.search(line):
            cause = "it is damaged, and cannot be read"
        else:
            cause = "it is cut short, as when its writer is killed"
    except InputError as error:
        cause = str(error)
    raise InputError(f"{name}, line {number}: {cause}")


def read(file: reading.PathLike) -> Iterator[Match]:
    """Stream a record's matches, each one verified. A bad line raises when its turn comes.

    Args:
        file: The record's path.
    """
    for number, line in lines.read(file):
        yield parse(line, number, file)
