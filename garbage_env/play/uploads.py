"""Reviews a record that the page has uploaded."""

import io
from typing import Any

from garbage_env.errors import InputError
from garbage_env.game import events
from garbage_env.inputs import parsers, reading
from garbage_env.play import coach as coaching
from garbage_env.play import payloads
from garbage_env.records import jsonl
from garbage_env.records.matches import Replay

UPLOAD_BYTES = 8 << 20
REVIEWED_STEPS = 10_000


def review(upload: bytes, number: Any) -> dict[str, Any]:
    """All that happened in one match of an uploaded record, counted from 1."""
    stream = reading.as_text(io.BufferedReader(io.BytesIO(upload)))
    wanted, total, found = parsers.whole("match", number), 0, None
    for total, numbered in enumerate(reading.numbered_lines(stream, "the record"), 1):
        found = numbered if total == wanted else found
    if found is None:
        raise InputError(f"there is no match {wanted}; the record has {total}")
    match = jsonl.parse(found[1], found[0], "the record")
    if len(match.actions) > REVIEWED_STEPS:
        raise InputError(
            f"that match is over the limit of {REVIEWED_STEPS:,} steps; use garbage replay"
        )
    replay, names = Replay(match), coaching.distinct([name[:60] for name in match.agents])
    coach = coaching.Coach(replay.game)
    opening = {"view": payloads.view(events.view(replay.game), names), "chances": coach.chances}
    steps = [payloads.step(step, names) for step in coaching.review(replay, coach)]
    told = {"matches": total, "names": names, "exact": coach.exact, "steps": steps}
    return opening | told | {"splits": payloads.splits(coach, names)}
