"""The README, the docs and the examples stay true."""

import dataclasses
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from helpers import ROOT, SAMPLES

from garbage_env import cli, observations, rules
from garbage_env.train.settings import Settings

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EVERY_PAGE = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@EVERY_PAGE
def test_snippets_run_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SAMPLES / "record-1.jsonl", "games.jsonl")
    names = {}
    for snippet in blocks(page, "python"):
        exec(snippet, names)
    for text in blocks(page, "toml"):
        (tmp_path / "rules.toml").write_text(text)
        assert rules.resolve(rules.load_options("rules.toml")) != rules.Rules()
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists()


@EVERY_PAGE
def test_commands_are_real(page):
    targets = re.search(r"\.PHONY: (.*)", (ROOT / "Makefile").read_text())[1].split()
    for line in "".join(blocks(page, "sh")).splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program.endswith("garbage"):
            assert cli._parser().parse_args(arguments).command in cli.COMMANDS
        elif program == "make":
            assert arguments[0] in targets


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("rules.md", rules.OPTIONS),
        ("environments.md", observations.SLICES),
        ("training.md", [field.name for field in dataclasses.fields(Settings)]),
    ],
)
def test_every_option_is_documented(page, names):
    text = (ROOT / "docs" / page).read_text()
    assert [name for name in names if f"`{name}`" not in text] == []


@pytest.mark.parametrize(
    ("example", "amount", "least"),
    [
        ("my_bot", 0, 50),
        ("search", 1500, 50),
        ("single_file_ppo", 200_000, 65),
        ("sb3_plain_ppo", 100_000, 65),
        # Too short to learn; make examples runs them in full.
        ("sb3_maskable_ppo", 2048, 0),
        ("tianshou_dqn", 2000, 0),
        ("torchrl_ppo", 2000, 0),
    ],
)
def test_examples_in_short_form(example, amount, least, tmp_path):
    command = [sys.executable, ROOT / "examples" / f"{example}.py", str(amount)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stderr
    assert float(re.search(r"% \(([\d.]+)% to", done.stdout)[1]) > least
