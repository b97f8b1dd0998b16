"""What `garbage train` learns, saves and reports."""

import errno
import json
import re
import resource
import shutil
from pathlib import Path

import pytest
from finished_runs import TINY, curve, learned
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from garbage_env import agents, arena
from garbage_env.agents import seats
from garbage_env.train.config import settings
from garbage_env.train.runs import evaluation, loop, reports
from garbage_env.train.runs.event_log import EventLog


@pytest.mark.slow
def test_a_short_default_run_learns(garbage, no_charts, tmp_path):
    measuring = "--set=eval_games=12", "--set=final_games=12", "--set=evaluations=1"
    code, out, _ = garbage("train", "--steps", "100000", "--out", tmp_path, "--json", *measuring)
    assert code == 0 and list(json.loads(out)["against"]) == list(agents.BASELINES)
    assert arena.play([tmp_path, "random"], games=4800).agents[0].adjusted_win_rate.low > 0.76


@pytest.mark.slow
def test_what_a_run_saves(whole_run):
    assert [int(row["steps"]) for row in curve(whole_run)] == [128, 256, 384, 512, 768, 1536]
    assert (whole_run / "progress.png").read_bytes().startswith(b"\x89PNG")
    board = EventAccumulator(str(whole_run / "tensorboard")).Reload()
    assert len(board.Scalars("adjusted_win_rate")) == len(board.Scalars("regret_per_match")) == 6
    assert settings.load(whole_run / "settings.toml").pool_size == 2


def test_the_final_table_stops_at_its_precision_or_at_final_games():
    def measured(games):
        chosen = settings.load(overrides={"final_games": games})
        return evaluation.final(agents.make("ppo"), chosen, steps=0)

    assert {one["games"] for one in measured(12)["against"].values()} == {12}
    results = measured(100_000)
    for opponent, precision in (("greedy", 0.0005), ("counter", 0.0005), ("random", 0.015)):
        one = results["against"][opponent]
        rate = arena.Estimate(**one["adjusted_win_rate"])
        assert one["games"] < 5000 and rate.margin <= precision
        assert re.search(rf"^{opponent} +{one['games']:,} ", reports.table(results), re.MULTILINE)


@pytest.mark.slow
def test_several_seeds_and_their_comparison(garbage, no_charts, whole_run, tmp_path):
    code, out, _ = garbage("train", *TINY, "--seeds", "2", "--out", tmp_path)
    assert code == 0 and "interquartile mean" in out
    assert learned(tmp_path / "seed-0") == learned(whole_run) != learned(tmp_path / "seed-1")
    code, out, _ = garbage("compare", tmp_path, whole_run, "--chart", tmp_path / "both.png")
    assert code == 0 and "interquartile mean" in out and (tmp_path / "both.png").exists()


def test_an_unknown_opponent_leaves_no_folder(refused, tmp_path):
    assert "did you mean 'greedy'" in refused(
        "train", "--set", "opponents=gredy", "--out", tmp_path / "run"
    )
    assert not list(tmp_path.iterdir())


@pytest.fixture
def instant(whole_run, monkeypatch):
    """Makes each run a copy of one that has ended."""

    def train(chosen, folder, *_, **__):
        shutil.copy(whole_run / "results.json", folder)

    monkeypatch.setattr(loop, "train", train)


def test_resuming_a_folder_with_no_run_says_that_it_starts_one(garbage, instant, tmp_path):
    first, second = (garbage("train", "--out", tmp_path / "new", "--resume") for _ in range(2))
    assert first[0] == second[0] == 0
    assert "no run" in first[2] and "starts one" in first[2] and "no run" not in second[2]


def test_many_seeds_within_few_open_files(garbage, instant, tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(
        resource.RLIMIT_NOFILE, (len(list(Path("/dev/fd").iterdir())) + 30, limits[1])
    )
    try:
        code, out, _ = garbage("train", "--seeds", 60, "--out", tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert code == 0 and "worst" in out and (tmp_path / "seed-59" / "results.json").exists()


@pytest.mark.slow
def test_a_csv_that_excel_holds_does_not_end_the_run(garbage, whole_run, tmp_path, monkeypatch):
    replace = Path.replace

    def as_on_windows(source, target):
        if target.name.startswith("progress") and target.exists():
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", as_on_windows)
        code, _, stderr = garbage("train", *TINY, "--out", tmp_path)
    assert code == 0 and "progress.csv: Access is denied" in stderr
    assert learned(tmp_path) == learned(whole_run) and len(curve(tmp_path)) == 1
    assert garbage("train", "--out", tmp_path, "--resume")[0] == 0
    assert curve(tmp_path) == curve(whole_run)


def test_an_open_tensorboard_follows_a_resumed_log(tmp_path):
    rows = [{"steps": steps, "rate": 0.5} for steps in (1, 2, 3, 4)]
    EventLog(tmp_path).catch_up(rows[:2])
    board = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    (file,) = (tmp_path / "tensorboard").iterdir()
    before = file.read_bytes()
    file.write_bytes(before + before[:20])  # A kill cut the last record.
    EventLog(tmp_path).catch_up(rows[:1])
    EventLog(tmp_path).catch_up(rows)
    assert [event.step for event in board.Reload().Scalars("rate")] == [1, 2, 3, 4]
    assert file.read_bytes().startswith(before)


def test_dqn_does_not_pause_for_a_cluster(no_charts, tmp_path):
    chosen = settings.load(
        "dqn", {"steps": 1536, "learning_starts": 0, "eval_games": 4, "final_games": 4}
    )
    assert loop.train(chosen, tmp_path, [seats.player("greedy", chosen.rules)], pause_after=-1)
