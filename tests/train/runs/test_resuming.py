"""A run that was stopped, damaged or ended goes on with `--resume`."""

import errno
import json
import os
import shutil
import signal
import sys

import numpy as np
import pytest
from finished_runs import TINY, curve, learned
from helpers import ROOT, SAMPLES, forked, python, same, tiny

from garbage_env import agents
from garbage_env.agents import seats
from garbage_env.cli import interrupts, main
from garbage_env.output import files
from garbage_env.output.run_folder import checkpoint_files
from garbage_env.train.config import settings
from garbage_env.train.learning.learner import Learner
from garbage_env.train.runs import checkpoints, metrics

pytestmark = pytest.mark.usefixtures("no_charts")


@pytest.fixture(scope="module")
def resumed_sample(tmp_path_factory):
    folder = shutil.copytree(SAMPLES / "run-1", tmp_path_factory.mktemp("resumed") / "run")
    assert main(["train", "--out", str(folder), "--resume"]) == 0
    return folder


@pytest.fixture
def run(resumed_sample, tmp_path):
    """A run of the first release, resumed to its end."""
    return shutil.copytree(resumed_sample, tmp_path / "run")


def contents(folder):
    return {
        file: file.read_bytes()
        for file in folder.rglob("*")
        if file.is_file() and file.name != ".lock"
    }


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.slow
def test_a_stopped_run_resumes_to_the_same_weights(garbage, refused, whole_run, tmp_path, stop):
    def until_the_first_measurement():
        def then_freeze(*arguments, write=metrics.write_csv):
            write(*arguments)
            os.kill(os.getpid(), signal.SIGSTOP)

        metrics.write_csv, interrupts._PATIENCE_SECONDS = then_freeze, None
        sys.stderr = (tmp_path / "stderr.txt").open("w")
        sys.exit(main(["train", *TINY, "--out", str(tmp_path)]))

    run = forked(until_the_first_measurement)
    assert os.WIFSTOPPED(os.waitpid(run.pid, os.WUNTRACED)[1])
    assert "another run" in refused("train", "--out", tmp_path, "--resume")
    os.kill(run.pid, stop), os.kill(run.pid, signal.SIGCONT)
    run.join()
    stderr = (tmp_path / "stderr.txt").read_text()
    assert run.exitcode == (130 if stop == signal.SIGINT else -stop)
    assert "Traceback" not in stderr and ("--resume" in stderr) == (stop == signal.SIGINT)
    assert not (tmp_path / "results.json").exists()
    assert garbage("train", "--out", tmp_path, "--resume")[0] == 0
    assert (learned(tmp_path), curve(tmp_path)) == (learned(whole_run), curve(whole_run))


@pytest.mark.parametrize("writes", [1, 7, 12, 20])
@pytest.mark.slow
def test_a_full_disk_loses_nothing(garbage, whole_run, tmp_path, monkeypatch, writes):
    allowed = iter(range(writes))

    def fills_up(descriptor):
        if next(allowed, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(files.os, "fsync", fills_up)
        code, _, stderr = garbage("train", *TINY, "--out", tmp_path)
    assert code == 2 and "No space left" in stderr
    assert garbage("train", *TINY, "--out", tmp_path, "--resume")[0] == 0
    assert learned(tmp_path) == learned(whole_run)


def test_a_damaged_checkpoint_falls_back(garbage, whole_run, tmp_path):
    folder = shutil.copytree(whole_run, tmp_path / "run")
    *older, last = sorted((folder / "checkpoints").iterdir())
    last.write_bytes(last.read_bytes()[:-4] + b"oops")
    (folder / "policy.safetensors").unlink()
    code, _, stderr = garbage("train", "--out", folder, "--resume")
    assert code == 0 and last.name in stderr and learned(folder) == learned(whole_run)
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


def test_a_resumed_run_keeps_the_settings_that_the_user_leaves_open(garbage, refused, tmp_path):
    config = tmp_path / "mine.toml"
    config.write_text("num_envs = 8\neval_games = 2\nfinal_games = 2")
    command = "train", config, "--out", tmp_path / "run"
    assert garbage(*command, "--steps", 64, "--set", "n_steps=4", "--set", "ent_coef=0.02")[0] == 0
    assert garbage(*command, "--resume")[0] == 0
    config.write_text(f"{config.read_text()}\nent_coef = 0.08")
    assert "ent_coef: 0.02, not 0.08" in refused(*command, "--resume")
    other = "train", *command[2:], "--resume", "--set", "algorithm=a2c"
    assert "algorithm: ppo, not a2c" in refused(*other)


@pytest.mark.slow
def test_a_run_on_recent_observations_resumes_and_stamps_its_weights(garbage, tmp_path):
    opponents = f"--set=opponents={ROOT}/examples/card_counter.py:agent"
    assert garbage("train", *TINY, "--set=observation=recent", opponents, "--out", tmp_path)[0] == 0
    whole = agents.make(tmp_path)
    chosen = settings.load(tmp_path / "settings.toml")
    learner = Learner(chosen, [seats.player(chosen.opponents[0], chosen.rules)])
    learner.restore(checkpoints.load(tmp_path, chosen).tensors, 0)
    assert {one.observation for one in (whole, learner.env, *learner.pool.policies.values())} == {
        "recent"
    }
    (tmp_path / "results.json").unlink()
    max((tmp_path / "checkpoints").iterdir()).unlink()
    assert garbage("train", "--out", tmp_path, "--resume")[0] == 0
    assert same(agents.make(tmp_path).tensors, whole.tensors)


@pytest.mark.slow
def test_a_stored_run_of_format_1_resumes(resumed_sample):
    folder = SAMPLES / "run-1"
    chosen = settings.load(folder / "settings.toml")
    saved = checkpoints.load(folder, chosen)
    learner = Learner(chosen, [])
    learner.restore(saved.tensors, saved.steps)
    assert 0 < learner.steps < chosen.steps and learner.pool.policies
    restored = learner.tensors()
    assert restored.keys() == saved.tensors.keys()
    assert all(np.array_equal(restored[key], saved.tensors[key]) for key in restored)
    assert int(curve(resumed_sample)[-1]["steps"]) >= chosen.steps


def test_a_stored_run_of_format_2_resumes(garbage, tmp_path):
    folder = shutil.copytree(SAMPLES / "run-2", tmp_path / "run")
    assert garbage("train", "--out", folder, "--resume", "--steps", 2048)[0] == 0
    assert metrics.read_csv(folder)[-1]["steps"] == 2048


@pytest.mark.parametrize(
    ("algorithm", "more", "logs"),
    [
        ("ppo", "every_seat=true self_play=0 gae_lambda=0.9", "approx_kl clip_fraction explained_variance"),
        ("a2c", "", "entropy explained_variance"),
        ("recurrent_ppo", "", "approx_kl clip_fraction explained_variance"),
        ("dqn", "", "q_loss"),
    ],
)  # fmt: skip
@pytest.mark.slow
def test_each_resumes_and_plays_without_torch(garbage, tmp_path, algorithm, more, logs):
    arguments, run = tiny(algorithm, f"size=3 {more}"), tmp_path / "run"
    assert garbage("train", *arguments, "--out", run)[0] == 0
    whole = agents.make(run).tensors
    assert set(logs.split()) < metrics.read_csv(run)[-1].keys()
    *_, before, last = checkpoint_files(run)
    assert same(agents.make(last).tensors, whole) and not same(agents.make(before).tensors, whole)
    last.unlink()
    assert garbage("train", "--out", run, "--resume")[0] == 0
    assert same(agents.make(run).tensors, whole) == (algorithm != "dqn")
    assert not same(agents.make(run).tensors, agents.make(before).tensors)
    if algorithm == "recurrent_ppo":
        code = f"import sys; from garbage_env import arena; arena.play([{str(run)!r}, {str(before)!r}], games=4, luck=False); print('torch' in sys.modules)"
        assert python(code).strip() == "False"


@pytest.mark.slow
def test_more_steps_extend_a_run_of_the_first_release(garbage, refused, run):
    ended, before = metrics.read_csv(run), contents(run)
    assert "give 32768 or more" in refused("train", "--out", run, "--resume", "--steps", 20000)
    assert contents(run) == before
    code, out, _ = garbage(
        "train", "--out", run, "--resume", "--steps", 65536, "--set=keep_checkpoints=6", "--json"
    )
    rows = metrics.read_csv(run)
    assert code == 0 and json.loads(out)["steps"] == rows[-1]["steps"] == 65536
    assert rows[: len(ended)] == ended and "approx_kl" in rows[-1].keys() - rows[0].keys()
    # The rate goes on along the line of a run that was this long from the start.
    for row in rows[len(ended) :]:
        assert row["learning_rate"] == pytest.approx(0.01 - 0.0097 * (row["steps"] / 4096 - 1) / 16)
    assert settings.load(run / "settings.toml").steps == 65536 and len(checkpoint_files(run)) == 6


def test_an_extension_that_is_cut_short_shows_no_stale_results(garbage, run, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Learner, "update", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        assert garbage("train", "--out", run, "--resume", "--steps", 40960)[0] == 130
    assert not (run / "results.json").exists()
    _, out, stderr = garbage("train", "--out", run, "--resume", "--steps", 36864, "--json")
    assert json.loads(out)["steps"] == 36864 and "36,864 steps in all, and not 40,960" in stderr


def test_resuming_an_ended_run_mends_its_results(garbage, run):
    first = garbage("train", "--out", run, "--resume")
    (run / "results.json").write_text("{")
    assert garbage("train", "--out", run, "--resume")[:2] == first[:2] and first[0] == 0
