"""Keeps the records that the page has opened, and reviews their matches."""

import array
import contextlib
import hashlib
import json
import re
import tempfile
import threading
import weakref
from typing import IO, Any

from garbage_env.errors import InputError
from garbage_env.game import events
from garbage_env.inputs import parsers, reading
from garbage_env.kernel.layout import MAX_PLAYERS
from garbage_env.play import coach as coaching
from garbage_env.play import names, payloads
from garbage_env.play.refusals import Refusal
from garbage_env.records import jsonl, lines
from garbage_env.records.matches import Match, Replay

UPLOAD_BYTES = 256 << 20
REVIEWED_STEPS = 10_000
KEPT_RECORDS, KEPT_BYTES = 50, 1 << 30  # Past either, the one that was used longest ago goes.
_MATCHES, _LABELLED_AGENTS = 1_000_000, 1000
_AGENTS_KEY = re.compile(r'"agents":\s*')


def _agents_in(line: str) -> list[str]:
    """At a small part of the cost of reading the match. A bad line tells its fault when opened."""
    if key := _AGENTS_KEY.search(line):
        with contextlib.suppress(ValueError, TypeError, RecursionError):
            listed = json.JSONDecoder().raw_decode(line, key.end())[0]
            return [name for name in listed if isinstance(name, str)]
    return []


class Record:
    """An upload, in a temporary file with no name, from which any one match is quick to read."""

    def __init__(self, upload: Any, name: str) -> None:
        self.name, self._lock = name, threading.Lock()
        self._file: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._line_numbers, self._offsets = array.array("q"), array.array("q", [0])
        digest, agents = hashlib.sha256(), set[str]()
        upload.seek(0)
        with reading.as_text(upload) as stream:
            for number, line in lines.numbered(stream, name):
                if len(self) == _MATCHES:
                    raise InputError(f"{name} is over the limit of {_MATCHES:,} matches")
                digest.update(data := line.encode() + b"\n")
                self._line_numbers.append(number)
                self._offsets.append(self.bytes + self._file.write(data))
                if len(agents) < _LABELLED_AGENTS:
                    agents.update(_agents_in(line)[:MAX_PLAYERS])
        if not len(self):
            raise InputError(f"{name} is empty")
        # By content, so that an old link works again once the same file has been opened.
        self.key, self._labels = digest.hexdigest()[:20], names.shortened(agents)

    def __len__(self) -> int:
        return len(self._line_numbers)

    @property
    def bytes(self) -> int:
        return self._offsets[-1]

    def match(self, number: int) -> Match:
        if not 1 <= number <= len(self):
            raise InputError(f"there is no match {number}; {self.name} has {len(self)}")
        start, end = self._offsets[number - 1 : number + 1]
        with self._lock:
            self._file.seek(start)
            line = self._file.read(end - start).decode().strip()
        return jsonl.parse(line, self._line_numbers[number - 1], self.name)

    def review(self, number: int) -> dict[str, Any]:
        """All that happened in one match."""
        match = self.match(number)
        if len(match.actions) > REVIEWED_STEPS:
            raise InputError(
                f"that match is over the limit of {REVIEWED_STEPS:,} steps; use garbage replay"
            )
        known = names.shortened(match.agents) | self._labels  # The same in every match.
        replay, labels = Replay(match), names.in_review([known[name] for name in match.agents])
        coach = coaching.Coach(replay.game)
        return {
            "matches": len(self),
            "names": names.distinct(match.agents),
            "labels": labels,
            "exact": coach.exact,
            "view": payloads.view(events.view(replay.game), labels),
            "chances": coach.chances,
            "percents": coaching.percents(coach.chances),
            # This plays the match, so all above is of the deal, and the splits are of the end.
            "steps": [payloads.step(step, labels) for step in coaching.review(replay, coach)],
            **payloads.splits(coach),
            **payloads.rules(match.rules),
        }


class Records:
    """The uploads that the server keeps. Matches are counted from 1."""

    def __init__(self) -> None:
        self._records: dict[str, Record] = {}  # The one that was used longest ago comes first.
        self._lock = threading.Lock()

    def add(self, upload: Any, name: str) -> dict[str, Any]:
        record, kept = Record(upload, name), self._records
        with self._lock:
            kept.pop(record.key, None)
            kept[record.key] = record
            while len(kept) > KEPT_RECORDS or sum(r.bytes for r in kept.values()) > KEPT_BYTES:
                del kept[next(iter(kept))]
        return self.summary(record.key)

    def _find(self, key: str) -> Record:
        with self._lock:
            if (record := self._records.pop(key, None)) is None:
                raise Refusal(404, "that record is no longer open; open its file again")
            self._records[key] = record
            return record

    def summary(self, key: str) -> dict[str, Any]:
        record = self._find(key)
        return {"id": key, "name": record.name, "matches": len(record)}

    def review(self, key: str, number: str) -> dict[str, Any]:
        return self._find(key).review(parsers.whole("match", number))

    def line(self, key: str, number: str) -> str:
        return self._find(key).match(parsers.whole("match", number)).to_line() + "\n"
