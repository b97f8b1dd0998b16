"""A checkpoint holds the games in play, so neither saving nor measuring changes a run."""

import shutil

import numpy as np
import pytest
from helpers import SAMPLES, Historian, same, tiny

from garbage_env import InputError, agents
from garbage_env.agents import seats
from garbage_env.output.run_folder import checkpoint_files
from garbage_env.train.config import settings
from garbage_env.train.learning.learner import Learner
from garbage_env.train.runs import checkpoints, metrics

pytestmark = pytest.mark.usefixtures("no_charts")


POOL = {"self_play": 0.7, "pool_size": 1, "pool_every": 1, "players": 3}


RUNS = {
    "rounds": {},
    "past selves that outlast the pool": POOL | {"episodes": "matches"},
    "a memory on each side": POOL | {"algorithm": "recurrent_ppo", "observation": "recent"},
    "every seat": {"every_seat": True, "players": 3, "episodes": "matches"},
    "random rules": {"random_rules": 5},
    "a2c": POOL | {"algorithm": "a2c"},
}


class Guesser:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def __call__(self, _, masks):
        return (self.random.uniform(1, 2, masks.shape) * masks).argmax(axis=1)


def learner_of(chosen, *opponents):
    loaded = settings.load("default", {"num_envs": 16, "n_steps": 8, "size": 3} | chosen)
    specs = opponents or ("random", Historian())
    return Learner(loaded, [seats.player(spec, loaded.rules) for spec in specs])


@pytest.mark.parametrize("chosen", RUNS.values(), ids=RUNS)
@pytest.mark.slow
def test_a_run_restored_after_every_update_equals_one_that_never_stopped(chosen):
    whole, stopped = learner_of(chosen), learner_of(chosen)
    whole.learn(6)
    for _ in range(6):
        saved, steps, stopped = stopped.tensors(), stopped.steps, learner_of(chosen)
        stopped.restore(saved, steps)
        stopped.learn(1)
    assert same(stopped.tensors(), whole.tensors())
    assert whole.tensors()["games/matches"].max() > 1 and whole.tensors()["games/lengths"].any()


def test_the_games_come_back_though_an_opponent_would_now_play_otherwise():
    first, second = (learner_of({"episodes": "matches"}, Guesser(seed)) for seed in (0, 1))
    first.learn(2)
    second.restore(saved := first.tensors(), first.steps)
    assert same(second.env._batch.observations(), first.env._batch.observations())
    with pytest.raises(InputError, match="do not fit"):
        learner_of({"episodes": "matches"}).restore(
            saved | {"games/seeds": saved["games/seeds"] + 99}, 0
        )


@pytest.mark.parametrize("algorithm", ["ppo", "dqn", "recurrent_ppo"])
@pytest.mark.slow
def test_saving_and_measuring_change_no_weight(garbage, tmp_path, algorithm):
    for name, more in {
        "seldom": "evaluations=1 checkpoint_every=99",
        "often": "evaluations=6",
    }.items():
        arguments = tiny(algorithm, f"size=3 episodes=matches pool_every=3 {more}")
        assert garbage("train", *arguments, "--out", tmp_path / name)[0] == 0
    assert same(*(agents.make(tmp_path / name).tensors for name in ("seldom", "often")))


@pytest.mark.parametrize("sample", ["run-3", "run-3-every-seat", "run-4"])
@pytest.mark.slow
def test_a_stored_run_resumes_in_its_games(garbage, tmp_path, sample):
    folder = shutil.copytree(SAMPLES / sample, tmp_path / "run")
    chosen = settings.load(folder / "settings.toml")
    saved = checkpoints.load(folder, chosen)
    learner = Learner(chosen, [seats.player("greedy", chosen.rules)])
    learner.restore(saved.tensors, saved.steps)
    assert saved.tensors["games/lengths"].any() and same(learner.tensors(), saved.tensors)
    assert garbage("train", "--out", folder, "--resume", "--steps", 512)[0] == 0
    assert metrics.read_csv(folder)[-1]["steps"] == 512


def test_a_checkpoint_of_the_first_release_is_an_agent(garbage):
    *_, before, last = checkpoint_files(SAMPLES / "run-1")
    assert same(agents.make(last).tensors, agents.make(SAMPLES / "run-1").tensors)
    assert garbage("arena", before, last, "--games", 4, "--no-luck")[0] == 0
