"""A run's TensorBoard log. It only ever grows: an open TensorBoard reads on from where it was."""

import os
import time
from collections.abc import Sequence
from pathlib import Path

from garbage_env.output import files
from garbage_env.train.runs.metrics import Row

FOLDER = "tensorboard"
# A record is its length, a checksum of that, the event, and a checksum of the event.
_LENGTH_BYTES, _CHECKSUM_BYTES = 8, 4


class EventLog:
    """Writes at once, where TensorBoard's background writer would hide a full disk."""

    def __init__(self, run: Path) -> None:
        self._file = run / FOLDER / "events.out.tfevents.garbage"
        self._steps = -1  # Of the last event; the first, which names the format, has 0.
        with files.writing(self._file):
            if self._file.exists():
                os.truncate(self._file, self._read_whole_records())

    def _read_whole_records(self) -> int:
        """Note the last step that is logged. Returns where a record that a kill cut would start."""
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.summary.writer.record_writer import masked_crc32c

        content, at = self._file.read_bytes(), 0
        while True:
            start = at + _LENGTH_BYTES + _CHECKSUM_BYTES
            end = start + int.from_bytes(content[at : at + _LENGTH_BYTES], "little")
            event, checksum = content[start:end], content[end : end + _CHECKSUM_BYTES]
            if checksum != masked_crc32c(event).to_bytes(_CHECKSUM_BYTES, "little"):
                return at
            self._steps, at = Event.FromString(event).step, end + _CHECKSUM_BYTES

    def catch_up(self, rows: Sequence[Row]) -> None:
        """Add those of the run's rows that the log lacks."""
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.compat.proto.summary_pb2 import Summary
        from tensorboard.summary.writer.record_writer import RecordWriter

        now = time.time()
        events = [Event(wall_time=now, file_version="brain.Event:2")] if self._steps < 0 else []
        for row in (row for row in rows if row["steps"] > self._steps):
            values = [
                Summary.Value(tag=key, simple_value=row[key]) for key in row if key != "steps"
            ]
            events.append(
                Event(wall_time=now, step=int(row["steps"]), summary=Summary(value=values))
            )
        with files.writing(self._file):
            self._file.parent.mkdir(exist_ok=True)
            with self._file.open("ab") as stream:
                for event in events:
                    RecordWriter(stream).write(event.SerializeToString())
                    self._steps = event.step
