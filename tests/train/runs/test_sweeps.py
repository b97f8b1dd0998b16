"""Sweeps, and what `garbage compare` makes of runs."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import pytest
from helpers import GARBAGE, SAMPLES, TINY

from garbage_env import Rules, rules
from garbage_env.arena import Estimate
from garbage_env.cli import main
from garbage_env.output.text import width_of
from garbage_env.train.config import settings
from garbage_env.train.runs import comparing, metrics, sweeps

SHORT = *TINY[2:], "--steps", "256", "--rule", "size=3"
SWEPT = "--sweep", "ent_coef=0,0.5", "--sweep", "hidden=[4],[8,4]", "--seeds", "2"
NAMES = [
    "ent_coef-0.0_hidden-4",
    "ent_coef-0.0_hidden-8+4",
    "ent_coef-0.5_hidden-4",
    "ent_coef-0.5_hidden-8+4",
]


def learned(folder):
    return {
        file.relative_to(folder): file.read_bytes() for file in folder.rglob("policy.safetensors")
    }


@pytest.fixture(scope="module", autouse=True)
def no_chart_for_each_run():
    """Drawing them takes longer than these runs do. A sweep's own chart is still drawn."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(metrics, "write_chart", lambda *_: None)
        yield


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweeps") / "whole"
    assert main(["train", *SHORT, *SWEPT, "--workers", "1", "--out", str(folder)]) == 0
    return folder


@pytest.fixture
def compare(garbage, tmp_path):
    def run(*folders):
        code, out, said = garbage("compare", *folders, "--chart", tmp_path / "chart.svg", "--json")
        assert code == 0, said
        return json.loads(out), said

    return run


@pytest.mark.slow
def test_each_run_of_a_sweep_is_the_run_that_its_settings_make(garbage, sweep, tmp_path):
    assert list(sweeps.read(sweep)) == NAMES and len(learned(sweep)) == 8
    alone = "--set=ent_coef=0.5", "--set=hidden=8,4", "--seed=1"
    assert garbage("train", *SHORT, *alone, "--out", tmp_path)[0] == 0
    assert learned(tmp_path) == learned(sweep / NAMES[3] / "seed-1")
    assert (sweep / "progress.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.slow
def test_workers_end_with_their_parent_and_a_sweep_resumes_whole(garbage, sweep, tmp_path, stop):
    half = "--sweep", "ent_coef=0", *SWEPT[2:]
    command = [*GARBAGE, "train", *SHORT, *half, "--workers", "2", "--out", tmp_path]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as parent:
        assert any("steps: wins" in line for line in parent.stderr)
        assert len(psutil.Process(parent.pid).children()) >= 2
        (os.killpg if stop == signal.SIGINT else os.kill)(parent.pid, stop)
        said = parent.communicate(timeout=120)[1]  # It ends once no worker holds the pipe.
    assert "Traceback" not in said and ("--resume" in said) == (stop == signal.SIGINT)
    assert len(list(tmp_path.glob("*/*/results.json"))) < 4
    workers = 2 if stop == signal.SIGINT else 1
    assert garbage("train", "--out", tmp_path, "--resume", "--workers", workers)[0] == 0
    expected = {file: data for file, data in learned(sweep).items() if file.parts[0] in NAMES[:2]}
    assert learned(tmp_path) == expected


@pytest.mark.slow
def test_a_worker_that_dies_ends_the_sweep_with_one_line(garbage, tmp_path):
    (tmp_path / "bot.py").write_text("import os\ndef dies(observations, masks):\n    os._exit(3)\n")
    swept = "--sweep", f"opponents={tmp_path}/bot.py:dies,greedy", "--workers", 2
    code, _, said = garbage("train", *SHORT, *swept, "--out", tmp_path / "sweep")
    assert code == 2 and "a worker process died" in said


@pytest.mark.slow
def test_a_sweep_is_extended_whole_and_not_changed(garbage, refused, sweep, tmp_path):
    folder = shutil.copytree(sweep, tmp_path / "sweep")
    again = "train", "--out", folder, "--workers", 1
    assert "holds a sweep" in refused(*again, *SHORT, *SWEPT)
    assert "another sweep" in refused(*again, "--resume", "--sweep", "ent_coef=0,0.4")
    assert "gamma: 1.0, not 0.5" in refused(*again, "--resume", "--set", "gamma=0.5")
    assert "no sweep.json" in refused("train", "--out", folder / NAMES[0], *SWEPT, "--resume")
    assert learned(folder) == learned(sweep)
    code, out, _ = garbage(*again, "--resume", "--steps", 384, *SWEPT, "--json")
    assert code == 0
    assert [run["steps"] for group in json.loads(out)["groups"] for run in group["runs"]] == [
        384
    ] * 8


def test_a_stored_sweep_of_format_1_resumes(garbage, tmp_path):
    shutil.copy(SAMPLES / "sweep-1.json", tmp_path / "sweep.json")
    code, out, said = garbage("train", "--out", tmp_path, "--resume", "--workers", 1)
    assert code == 0 and out.count("wilds") == 1 and "different rules (wilds)" in said
    assert settings.load(tmp_path / "wilds-2" / "settings.toml").rules == Rules(size=2, wilds=2)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("--sweep gamma", "KEY=VALUE"),
        ("--sweep gamma=", "needs values"),
        ("--sweep gamma=1,,0.5", "needs values"),
        ("--sweep gama=1,0.5", "did you mean 'gamma'"),
        ("--sweep gamma=0.5,.50", "twice"),
        ("--sweep gamma=1,0.5 --sweep gamma=0.9", "twice"),
        ("--sweep gamma=1,0.5 --set gamma=1", "twice"),
        ("--sweep wilds=1,2 --rule wilds=1", "twice"),
        ("--sweep gamma=1,2", "gamma-2.0: gamma must be"),
        ("--sweep steps=1,000", "ambiguous"),
        ("--sweep seed=1,2", "--seeds"),
        ("--sweep algorithm=ppo,dqn --set ent_coef=0", "algorithm-dqn: ent_coef is a setting"),
        ("--sweep opponents=greedy,gredy", "did you mean 'greedy'"),
        ("--sweep gamma=1,0.5 --workers 0", "--workers must be"),
        ("--sweep gamma=1,0.5 --workers 2 --ray auto", "with --ray"),
        (" ".join(f"--sweep {key}=2,3,4,5,6" for key in ("hidden", "n_steps", "wilds", "size")), "512"),
    ],
)  # fmt: skip
def test_a_wrong_sweep_writes_nothing(refused, tmp_path, typed, cause):
    assert cause in refused("train", *typed.split(), "--out", tmp_path / "sweep")
    assert not list(tmp_path.iterdir())


def test_names_stay_apart_and_within_the_folder():
    found = sweeps.combinations({"opponents": "../a/bot.py:A,../a/bot.py:a,[greedy,random]"})
    assert [one.name for one in found] == [
        f"opponents-{one}" for one in ("1-a-bot.py-A", "2-a-bot.py-a", "3-greedy+random")
    ]


@pytest.mark.slow
def test_compare_groups_seeds_and_names_what_differs(garbage, compare, sweep, tmp_path):
    report, said = compare(sweep)
    assert not said and [Path(group["name"]).name for group in report["groups"]] == NAMES
    last = report["groups"][-1]
    assert last["settings"] == {"hidden": [8, 4], "ent_coef": 0.5}
    saved = json.loads((sweep / NAMES[-1] / "results.json").read_text())["against"]["greedy"]
    assert last["adjusted_win_rate"] == saved["interquartile_mean"]
    assert compare(*sorted(sweep.glob("*/seed-*")), sweep)[0] == report
    out = garbage("compare", sweep, "--chart", tmp_path / "chart.png")[1]
    assert re.search(rf"\[8,4\] +0.5 +2 +256 +{last['adjusted_win_rate']['mean']:.2%}", out)
    out = garbage("compare", sweep, SAMPLES / "run-1", "--chart", tmp_path / "chart.png")[1]
    assert Estimate(**last["adjusted_win_rate"]).percent() in out and "hidden=[8,4]" in out
    assert width_of(out.partition("Saved")[0]) <= 80


def test_compare_warns_of_other_rules_and_counts_no_seed_twice(compare, sweep, tmp_path):
    copy = shutil.copytree(sweep / NAMES[0] / "seed-0", tmp_path / "copy")
    report, said = compare(sweep / NAMES[0], copy, SAMPLES / "run-1")
    assert [len(group["runs"]) for group in report["groups"]] == [2, 1, 1]
    assert "different rules (size)" in said and report["different_rules"] == ["size"]


def test_a_seed_that_is_repeated_elsewhere_splits_no_group(sweep, tmp_path):
    seeds = next(sweep.glob("*/seed-0")).parent
    shutil.copytree(seeds / "seed-0", tmp_path / "again")
    groups = comparing.Comparison([tmp_path / "again", seeds]).to_dict()["groups"]
    assert [[run["seed"] for run in group["runs"]] for group in groups] == [[0], [0, 1]]


def test_more_players_of_one_size_are_no_other_size():
    assert rules.differences(Rules(), Rules(players=3)) == ["players: 2, not 3"]
    assert len(rules.differences(Rules(), Rules(players=3, size=4))) == 2


def test_compare_says_whose_regret_is_in_doubt(sweep, tmp_path):
    folder = shutil.copytree(sweep, tmp_path / "sweep")
    for file in folder.glob("*/seed-*/results.json"):
        results, fails = json.loads(file.read_text()), file.parent == folder / NAMES[1] / "seed-0"
        results["against"]["greedy"]["regret_check"]["verdict"] = "failed" if fails else "passed"
        file.write_text(json.dumps(results))
    comparison = comparing.Comparison([folder])
    said, groups = " ".join(str(comparison).split()), comparison.to_dict()["groups"]
    assert re.findall(r"The regret of (\S+) is not to be trusted: it failed", said) == [NAMES[1]]
    doubted = [run["folder"] for group in groups for run in group["runs"] if run["regret_doubt"]]
    assert doubted == [str(folder / NAMES[1] / "seed-0")]


def test_compare_does_not_mix_in_seeds_that_have_not_ended(sweep, tmp_path):
    folder = shutil.copytree(sweep, tmp_path / "sweep")
    (folder / NAMES[0] / "seed-1" / "results.json").unlink()
    shutil.rmtree(folder / NAMES[1])
    comparison = comparing.Comparison([folder])
    comparison.chart(tmp_path / "chart.png")
    first, second, *_ = comparison.to_dict()["groups"]
    assert first["adjusted_win_rate"] == first["runs"][0]["adjusted_win_rate"]
    assert (
        second["adjusted_win_rate"] is None
        and "1/2*" in str(comparison)
        and "0/2*" in str(comparison)
    )


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("sweep.json", '{"format": 9}', "newer than this release"),
        ("sweep.json", '{"format": 1, "runs": {"..": {}}}', "no name for a run"),
        ("sweep.json", "[]", "must be a mapping"),
        (f"{NAMES[0]}/seed-0/results.json", "{}", "not as training wrote it"),
        (f"{NAMES[0]}/seed-0/progress.csv", "steps\n1", "not as training wrote it"),
    ],
)
def test_compare_names_a_damaged_file(refused, sweep, tmp_path, file, content, cause):
    folder = shutil.copytree(sweep, tmp_path / "sweep")
    (folder / file).write_text(content)
    said = refused("compare", folder, "--chart", tmp_path / "chart.png")
    assert cause in said and file in said
