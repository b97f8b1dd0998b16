"""The record of the files that a process has read."""

import json
import os
from pathlib import Path

from garbage_env.user_code import files


def test_inputs_are_the_users_files_that_were_read_and_not_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(".cache").mkdir()
    for name in ("data", "log", "unread", "removed", "saved", ".cache/table"):
        Path(name).write_text(name)
        os.utime(name, (0, 0))
    record = files.FileRecord()
    os.utime("saved", (2**31, 2**31))  # As when compiled code writes it.
    for name in ("data", "log", "removed", "saved", ".cache/table", json.__file__, files.__file__):
        Path(name).read_bytes()
    Path("log").open("a").close()
    Path("removed").unlink()
    assert list(record.inputs()) == [str(tmp_path / "data")]
    assert files.first_changed(inputs := record.inputs()) is None
    Path("data").write_text("DATA")
    assert files.first_changed(inputs) == str(tmp_path / "data")
