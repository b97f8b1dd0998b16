"""Follows the tutorial from top to bottom. `make wheel` covers its installation."""

import re
import shlex
from pathlib import Path

import pytest
from helpers import ROOT

pytestmark = pytest.mark.slow


def test_the_tutorial_prints_what_it_shows(garbage, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    page, names, printed, compared = (ROOT / "docs" / "tutorial.md").read_text(), {}, None, 0
    for language, block in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page):
        if language == "text":
            assert printed == block
            compared += 1
        elif file := re.match(r"# (\w+\.py)\n", block):
            Path(file[1]).write_text(block)
        elif language == "python":
            exec(block, names)
            printed = capsys.readouterr().out
        elif block.startswith("garbage"):
            code, printed, _ = garbage(*shlex.split(block)[1:])
            assert code == 0
    assert compared == page.count("```text") > 0 and Path("runs/first/results.json").exists()
