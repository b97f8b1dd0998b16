"""The README, the docs and the examples stay true."""

import importlib
import json
import multiprocessing
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest
from helpers import ROOT, SAMPLES, keys_in

from garbage_env import agents, cli, rules
from garbage_env.game import observations
from garbage_env.train.config import algorithm_settings

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EVERY_PAGE = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@EVERY_PAGE
@pytest.mark.slow
def test_snippets_run_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    shutil.copy(SAMPLES / "record-1.jsonl", "games.jsonl")
    names = {}
    for snippet in (
        blocks(page, "python") if page.stem != "tutorial" else ()
    ):  # It has its own test.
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
        (
            "training.md",
            [key for kind in algorithm_settings.BY_NAME.values() for key in kind.types()],
        ),
    ],
)
def test_every_option_is_documented(page, names):
    text = (ROOT / "docs" / page).read_text()
    assert [name for name in names if f"`{name}`" not in text] == []


def test_the_page_offers_every_flag_and_choice():
    page = (ROOT / "garbage_env" / "play" / "page" / "index.html").read_text()
    assert set(re.findall(r'data-rule="(\w+)"', page)) == {*rules.FLAGS, *rules.CHOICES}


def test_every_agent_is_documented():
    text = (ROOT / "docs" / "agents.md").read_text()
    assert [name for name in agents.NAMES if f"| `{name}` |" not in text] == []
    assert cli.arguments.AGENT_HELP.startswith(", ".join(agents.NAMES))


@pytest.mark.parametrize(
    ("page", "command"),
    [
        ("agents.md", "arena greedy random --games 20"),
        ("agents.md", "leaderboard greedy random --games 20"),
        ("solver.md", "solve --agent greedy --rule size=2"),
    ],
)
def test_every_json_key_is_documented(garbage, page, command):
    keys, text = (
        keys_in(json.loads(garbage(*command.split(), "--json")[1])),
        (ROOT / "docs" / page).read_text(),
    )
    assert [key for key in keys if f"`{key}`" not in text] == []


def figures_of(example, amount, monkeypatch, capsys):
    """The decimals that it prints. It must end in a plot."""
    monkeypatch.setattr(sys, "argv", [example, str(amount)])
    names = runpy.run_path(str(ROOT / "examples" / f"{example}.py"), run_name="__main__")
    names["plt"].close()
    assert Path(f"{example}.png").stat().st_size > 10_000
    return list(map(float, re.findall(r"-?\d\.\d+", capsys.readouterr().out))), names


@pytest.mark.slow
def test_the_examples_that_plot_against_the_truth(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (first_error, _, last_error, spread), _ = figures_of(
        "critic_against_truth", 1, monkeypatch, capsys
    )
    assert last_error < spread < first_error
    (reinforce, td, exact), names = figures_of("gae_and_gradients", 2**15, monkeypatch, capsys)
    assert reinforce < td < 0.9 < exact and names["variance"][0] < names["variance"][-1]
    assert abs(names["squared_bias"][-1]) < names["squared_bias"][0] / 3
    (true, *estimates), _ = figures_of("off_policy_evaluation", 300, monkeypatch, capsys)
    for mean, margin in zip(estimates[::2], estimates[1::2], strict=True):
        assert abs(mean - true) < 1.5 * margin < 0.5


def first_lower_bound(table):
    return float(re.search(r"% \(([\d.]+)% to", table)[1])


# The rate against `random` that each must surely pass. No untrained network here does.
@pytest.mark.filterwarnings("ignore:.*fork", "ignore:action .* is illegal", "ignore:PettingZoo in")
@pytest.mark.parametrize(
    ("example", "amount", "least"),
    [
        ("my_bot", 0, 50),
        ("search", 60, 40),  # Against greedy.
        ("value_iteration", 3, 54),
        ("card_counter", 0, 51),
        ("recipe", 30_000, 49),  # Against greedy.
        ("imitation", 100, 50.3),  # Against greedy.
        ("self_play", 200_000, 76),
        ("single_file_ppo", 100_000, 65),
        ("sb3_plain_ppo", 50_000, 65),
        ("sb3_maskable_ppo", 2048, 74.5),
        ("tianshou_dqn", 10_000, 50),
        ("torchrl_ppo", 2000, 50),
    ],
)
@pytest.mark.slow
def test_examples_in_short_form(example, amount, least, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [example, str(amount)])
    # SB3's workers need not import torch again if they fork.
    forking = multiprocessing.get_context("fork")
    monkeypatch.setattr(multiprocessing, "get_context", lambda *_: forking)
    if example == "tianshou_dqn":  # Its own Numba code takes longer to compile than to interpret.
        with monkeypatch.context() as patch:
            patch.setattr(numba, "njit", lambda function: function)
            importlib.import_module("tianshou.algorithm")
    runpy.run_path(str(ROOT / "examples" / f"{example}.py"), run_name="__main__")
    assert first_lower_bound(capsys.readouterr().out) > least


@pytest.mark.slow
def test_the_jax_example_in_short_form():
    # A process that has JAX's threads cannot fork, as other tests do.
    command = [sys.executable, ROOT / "examples" / "jax_ppo.py", "100000"]
    assert first_lower_bound(subprocess.check_output(command, text=True)) > 65
