"""The record of the files that a process has read."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import forked

from garbage_env.user_code import files


def test_inputs_are_the_users_files_that_were_read_and_not_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(".cache").mkdir()
    names = ("data", "edited", "written back", "log", "saved", ".cache/table")
    for name in (*names, "unread"):
        Path(name).write_text(name)
        os.utime(name, (0, 0))
    record = files.FileRecord()
    os.utime("saved", (2**32, 2**32))  # As when compiled code writes it.
    Path("output").touch()
    for name in (*names, "output", json.__file__, files.__file__):
        Path(name).read_bytes()
    with pytest.raises(FileNotFoundError):
        Path("optional").read_bytes()
    Path("log").write_text("more")
    Path("written back").write_text("written back")
    os.truncate("edited", 0)  # By someone else, after it was read.
    inputs = record.inputs()
    assert [Path(path).name for path in inputs] == ["data", "edited", "written back", "optional"]
    assert files.first_changed(inputs) == str(tmp_path / "edited")
    Path("edited").write_text("edited")
    assert files.first_changed(inputs) is None
    Path("optional").touch()
    assert files.first_changed(inputs) == str(tmp_path / "optional")


@pytest.mark.parametrize(
    ("start", "is_complete"),
    [
        (lambda: subprocess.run(["uname"], capture_output=True), True),
        (lambda: subprocess.run([sys.executable, "-c", ""]), False),
        (lambda: forked(int).join(), False),
    ],
)
def test_another_python_process_may_read_anything(start, is_complete, monkeypatch):
    monkeypatch.setattr(files, "_SPAWNERS", ())  # Other tests have used them.
    record = files.FileRecord()
    start()
    assert record.is_complete == is_complete
