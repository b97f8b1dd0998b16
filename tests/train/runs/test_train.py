import csv
import errno
import json
import os
import resource
import runpy
import shutil
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import ROOT, SAMPLES, TINY, forked, last_legal, python, same, sample_positions
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from garbage_env import Rules, agents
from garbage_env.agents import seats, shipped_weights, tensor_files
from garbage_env.cli import interrupts, main
from garbage_env.output import files
from garbage_env.train.config import settings
from garbage_env.train.learning import layers
from garbage_env.train.learning.learner import Learner
from garbage_env.train.runs import folders, launch, metrics, reports
from garbage_env.train.runs.event_log import EventLog


def learned(folder):
    return (folder / "policy.safetensors").read_bytes()


def curve(folder):
    return [row | {"cpu_seconds": 0} for row in csv.DictReader((folder / "progress.csv").open())]


@pytest.fixture(scope="module")
def whole_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "whole"

    def as_python_m():
        os.chdir(ROOT)
        sys.path.insert(0, str(ROOT))
        sys.argv = ["train.ppo", *TINY, "--out", str(folder)]
        runpy.run_module("train.ppo", run_name="__main__")

    (child := forked(as_python_m)).join()
    assert child.exitcode == 0
    return folder


def test_a_short_default_run_learns(garbage, tmp_path):
    measuring = "--set=eval_games=12", "--set=final_games=4800"
    code, out, _ = garbage("train", "--steps", "400000", "--out", tmp_path, "--json", *measuring)
    against = json.loads(out)["against"]
    assert code == 0 and list(against) == list(agents.BASELINES)
    assert against["random"]["adjusted_win_rate"]["low"] > 0.76


def test_what_a_run_saves(whole_run):
    assert [int(row["steps"]) for row in curve(whole_run)] == [128, 256, 384, 512, 768, 1536]
    assert (whole_run / "progress.png").read_bytes().startswith(b"\x89PNG")
    board = EventAccumulator(str(whole_run / "tensorboard")).Reload()
    assert len(board.Scalars("adjusted_win_rate")) == len(board.Scalars("regret_per_match")) == 6
    assert settings.load(whole_run / "settings.toml").pool_size == 2


@pytest.mark.parametrize(("architecture", "players"), [("slots", 2), ("slots", 4), ("mlp", 2)])
def test_numpy_picks_what_torch_picks(architecture, players):
    learner = Learner(
        settings.Settings(architecture=architecture, rules=Rules(players=players)), []
    )
    for tensor in learner.model.policy.parameters():
        torch.nn.init.normal_(tensor, std=0.3)
    seen, masks = sample_positions(players)
    expected, _ = learner.model.predict(seen, action_masks=masks, deterministic=True)
    assert np.array_equal(learner.policy()(seen, masks), expected)
    assert len(set(expected)) > 4


def test_past_selves_and_baselines_both_play_and_rewards_are_the_learners():
    chosen = settings.Settings(
        self_play=0.5, num_envs=200, n_steps=16, rules=Rules(players=3, size=2)
    )
    learner = Learner(chosen, [seats.player("draw_only", chosen.rules)])
    learner.learn(1)
    names = [one.name for lineup in learner.env.get_attr("opponent") for one in lineup]
    assert set(names) == {"draw_only", "past self"} and 160 < names.count("past self") < 240
    batch, paid = learner.env._batch, []
    for _ in range(20):
        step, _ = batch.step(last_legal(batch.masks()), deals_at_once=False)
        won = batch.state.games["winner"] == batch.state.games["seating"]["learner"]
        assert np.array_equal(step.rewards, step.ended * np.where(won, 1, -0.5))
        paid += step.rewards[step.ended].tolist()
    assert set(paid) == {1, -0.5}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_resumes_to_the_same_weights(garbage, refused, whole_run, tmp_path, stop):
    def until_the_first_measurement():
        def then_freeze(*arguments, write=metrics.write_csv):
            write(*arguments)
            os.kill(os.getpid(), signal.SIGSTOP)

        metrics.write_csv, interrupts._PATIENCE_SECONDS = then_freeze, None
        sys.stderr = (tmp_path / "said").open("w")
        sys.exit(main(["train", *TINY, "--out", str(tmp_path)]))

    run = forked(until_the_first_measurement)
    assert os.WIFSTOPPED(os.waitpid(run.pid, os.WUNTRACED)[1])
    assert "another run" in refused("train", "--out", tmp_path, "--resume")
    os.kill(run.pid, stop), os.kill(run.pid, signal.SIGCONT)
    run.join()
    said = (tmp_path / "said").read_text()
    assert run.exitcode == (130 if stop == signal.SIGINT else -stop)
    assert "Traceback" not in said and ("--resume" in said) == (stop == signal.SIGINT)
    assert not (tmp_path / "results.json").exists()
    assert garbage("train", "--out", tmp_path, "--resume")[0] == 0
    assert (learned(tmp_path), curve(tmp_path)) == (learned(whole_run), curve(whole_run))


@pytest.mark.parametrize("writes", [1, 7, 12, 20])
def test_a_full_disk_loses_nothing(garbage, whole_run, tmp_path, monkeypatch, writes):
    allowed = iter(range(writes))

    def fills_up(descriptor):
        if next(allowed, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(files.os, "fsync", fills_up)
        code, _, said = garbage("train", *TINY, "--out", tmp_path)
    assert code == 2 and "No space left" in said
    assert garbage("train", *TINY, "--out", tmp_path, "--resume")[0] == 0
    assert learned(tmp_path) == learned(whole_run)


def test_a_damaged_checkpoint_falls_back(garbage, whole_run, tmp_path):
    folder = shutil.copytree(whole_run, tmp_path / "run")
    *older, last = sorted((folder / "checkpoints").iterdir())
    last.write_bytes(last.read_bytes()[:-4] + b"oops")
    (folder / "policy.safetensors").unlink()
    code, _, said = garbage("train", "--out", folder, "--resume")
    assert code == 0 and last.name in said and learned(folder) == learned(whole_run)
    for file in (*older, last):
        file.write_bytes(b"")
    assert "no checkpoint" in garbage("train", "--out", folder, "--resume")[2]


def test_a_run_is_not_overwritten_or_resumed_differently(refused, whole_run):
    before = learned(whole_run)
    assert "--resume" in refused("train", *TINY, "--out", whole_run)
    assert "ent_coef: 0.08, not 0.5" in refused(
        "train", "--out", whole_run, "--resume", "--set", "ent_coef=.5"
    )
    assert "wilds: 8, not 4" in refused(
        "train", "--out", whole_run, "--resume", "--rule", "wilds=4"
    )
    assert learned(whole_run) == before


def test_an_unknown_opponent_leaves_no_folder(refused, tmp_path):
    assert "did you mean 'greedy'" in refused(
        "train", "--set", "opponents=gredy", "--out", tmp_path / "run"
    )
    assert not list(tmp_path.iterdir())


def test_several_seeds_and_their_comparison(garbage, whole_run, tmp_path):
    code, out, _ = garbage("train", *TINY, "--seeds", "2", "--out", tmp_path)
    assert code == 0 and "interquartile mean" in out
    assert learned(tmp_path / "seed-0") == learned(whole_run) != learned(tmp_path / "seed-1")
    code, out, _ = garbage("compare", tmp_path, whole_run, "--chart", tmp_path / "both.png")
    assert code == 0 and "interquartile mean" in out and (tmp_path / "both.png").exists()


def test_the_interquartile_mean_ignores_outliers():
    mean, low, high = reports.interquartile_mean([0, 4, 5, 6, 7, 8, 9, 100])
    assert low < mean == 6.5 < high


def test_a_stored_run_of_format_1_resumes(garbage, tmp_path):
    folder = shutil.copytree(SAMPLES / "run-1", tmp_path / "run")
    chosen = settings.load(folder / "settings.toml")
    saved = folders.load_checkpoint(folder, chosen)
    learner = Learner(chosen, [])
    learner.restore(saved.tensors, saved.steps)
    assert 0 < learner.steps < chosen.steps and learner.pool.selves
    restored = learner.tensors()
    assert restored.keys() == saved.tensors.keys()
    assert all(np.array_equal(restored[key], saved.tensors[key]) for key in restored)
    assert garbage("train", "--out", folder, "--resume")[0] == 0
    assert int(curve(folder)[-1]["steps"]) >= chosen.steps


FIRST_TUNING = {
    **{"steps": 3_000_000, "n_steps": 32, "batch_size": 2048, "gae_lambda": 0.0, "ent_coef": 0.02},
    **{"learning_rate": 0.003, "final_learning_rate": 0.0003, "checkpoint_every": 8},
    **{"eval_games": 2400, "final_games": 10_000},
}


@pytest.mark.parametrize("config", ["default", "self-play", "endless", "mlp", "every-seat"])
def test_a_run_with_the_first_tuning_resumes_under_its_configs_name(config):
    saved = settings.load(config, FIRST_TUNING)
    assert settings.load(config, resumed=saved) == saved != settings.load(config)


def test_a_resumed_run_keeps_only_the_tuning_that_the_user_leaves_open(garbage, refused, tmp_path):
    config = tmp_path / "mine.toml"
    config.write_text("num_envs = 8\neval_games = 2\nfinal_games = 2")
    command = "train", config, "--out", tmp_path / "run"
    assert garbage(*command, "--steps", 64, "--set", "n_steps=4", "--set", "ent_coef=0.02")[0] == 0
    assert garbage(*command, "--resume")[0] == 0
    config.write_text(f"{config.read_text()}\nent_coef = 0.08")
    assert "ent_coef: 0.02, not 0.08" in refused(*command, "--resume")
    other = "train", *command[2:], "--resume", "--set", "algorithm=a2c"
    assert "algorithm: ppo, not a2c" in refused(*other)


def test_actions_are_sampled_at_their_chances_and_never_against_the_mask():
    torch.manual_seed(0)
    allowed = torch.tensor([0, 1, 0, 1, 1, *[0] * 7], dtype=torch.bool).expand(50_000, -1)
    scores = torch.tensor([9.0, 0, 9, np.log(3), np.log(6), *[9] * 7]).expand(50_000, -1)
    choice, chances = layers.Choice.among(scores, allowed), np.array([0.1, 0.3, 0.6])
    shares = np.bincount(choice.pick(deterministic=False), minlength=12) / 50_000
    assert np.flatnonzero(shares).tolist() == [1, 3, 4]
    assert shares[[1, 3, 4]] == pytest.approx(chances, abs=0.007)
    assert choice.entropy()[0].item() == pytest.approx(-chances @ np.log(chances))


def test_our_optimiser_steps_as_torchs_does_without_loading_its_compiler():
    code = """import copy, sys, torch
from garbage_env.train.learning.layers import Layers
ours = Layers("mlp", 2, [4], [4])
theirs = copy.deepcopy(ours)
def learned(layers, optimiser):
    for _ in range(3):
        optimiser.zero_grad()
        layers.value(torch.ones(1, 152)).backward()
        optimiser.step()
        optimiser.load_state_dict(optimiser.state_dict())
    return layers.critic[-1].bias.item()
print(learned(ours, ours.optimiser(0.1)), "torch._dynamo" in sys.modules)
print(learned(theirs, torch.optim.Adam(theirs.parameters(), 0.1, eps=1e-5, fused=True)))"""
    ours, loaded, theirs = python(code).split()
    assert (ours, loaded) == (theirs, "False") and float(ours) == pytest.approx(-0.3, abs=1e-3)


@pytest.mark.parametrize("name", shipped_weights.SHIPPED)
def test_shipped_weights_come_with_the_settings_that_made_them(name):
    shipped = ROOT / "agents" / "shipped"
    chosen = settings.load(shipped / f"{name}.toml")
    notes = tensor_files.read(shipped / f"{name}.safetensors", "weights", 1)[1]["notes"]
    assert settings.from_mapping(notes["settings"]) == chosen
    assert chosen.rules == shipped_weights.SHIPPED[name] and notes["steps"] >= chosen.steps


def test_every_shipped_config_loads():
    loaded = {file.stem: settings.load(file.stem) for file in (ROOT / "configs").glob("*.toml")}
    assert loaded["default"] == settings.Settings()
    assert len(set(loaded.values())) == len(loaded) >= 4


def test_few_seeds_give_an_interval_that_covers():
    samples = np.random.default_rng(0).normal(size=(60, 3))
    assert (
        np.mean([low < 0 < high for _, low, high in map(reports.interquartile_mean, samples)]) > 0.9
    )
    assert reports.interquartile_mean([0.5, 0.5], noise=0.01) == pytest.approx((0.5, 0.49, 0.51))


@pytest.fixture
def instant(whole_run, monkeypatch):
    """Makes each run a copy of one that has ended."""

    def train(chosen, folder, *_, **__):
        shutil.copy(whole_run / "results.json", folder)

    monkeypatch.setattr(launch.ppo, "train", train)


def test_resuming_a_folder_with_no_run_says_that_it_starts_one(garbage, instant, tmp_path):
    first, second = (garbage("train", "--out", tmp_path / "new", "--resume") for _ in range(2))
    assert first[0] == second[0] == 0
    assert "no run" in first[2] and "starts one" in first[2] and "no run" not in second[2]


@pytest.mark.parametrize(
    ("lost", "cause"),
    [("settings.toml", "checkpoints but no settings"), ("checkpoints", "no checkpoint")],
)
def test_what_is_left_of_a_run_is_not_overwritten(refused, whole_run, tmp_path, lost, cause):
    left_out = shutil.ignore_patterns(lost, ".lock", "results.json")
    folder = shutil.copytree(whole_run, tmp_path / "run", ignore=left_out)
    before = sorted(folder.rglob("*"))
    assert cause in refused("train", "--out", folder, "--resume")
    assert sorted(folder.rglob("*")) == before and learned(folder) == learned(whole_run)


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


def test_a_csv_that_excel_holds_does_not_end_the_run(garbage, whole_run, tmp_path, monkeypatch):
    replace = Path.replace

    def as_on_windows(source, target):
        if target.name.startswith("progress") and target.exists():
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", as_on_windows)
        code, _, said = garbage("train", *TINY, "--out", tmp_path)
    assert code == 0 and "progress.csv: Access is denied" in said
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


def test_a_run_on_recent_observations_resumes_and_stamps_its_weights(garbage, tmp_path):
    opponents = f"--set=opponents={ROOT}/examples/card_counter.py:agent"
    assert garbage("train", *TINY, "--set=observation=recent", opponents, "--out", tmp_path)[0] == 0
    whole = agents.make(tmp_path)
    chosen = settings.load(tmp_path / "settings.toml")
    learner = Learner(chosen, [seats.player(chosen.opponents[0], chosen.rules)])
    learner.restore(folders.load_checkpoint(tmp_path, chosen).tensors, 0)
    assert {one.observation for one in (whole, learner.env, *learner.pool.selves.values())} == {
        "recent"
    }
    (tmp_path / "results.json").unlink()
    max((tmp_path / "checkpoints").iterdir()).unlink()
    assert garbage("train", "--out", tmp_path, "--resume")[0] == 0
    assert same(agents.make(tmp_path).tensors, whole.tensors)


@pytest.mark.parametrize(
    ("chosen", "varies"),
    [({}, True), ({"episodes": "matches"}, False), ({"rules": Rules(single_round=True)}, False)],
)
def test_only_rounds_that_stand_for_a_match_have_random_sizes(chosen, varies):
    assert Learner(settings.Settings(num_envs=4, **chosen), []).env.random_sizes == varies
