"""`garbage train --from`."""

import json
import shutil

import numpy as np
import pytest
from helpers import SAMPLES, TINY, last_legal, make_vec, same

from garbage_env import Rules, agents, arena
from garbage_env.agents import shipped_weights, weights
from garbage_env.output.run_folder import checkpoint_files
from garbage_env.train.config import settings
from garbage_env.train.learning.learner import Learner
from garbage_env.train.runs import metrics, warm_start

pytestmark = pytest.mark.usefixtures("no_charts")


QUICK = "--set=eval_games=12", "--set=final_games=12", "--set=evaluations=1"


SCARCE = {"wilds_bounce": False, "wilds_finish": "always", "copies": 3, "garbage": 30, "wilds": 8}


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(SAMPLES / "run-1", tmp_path / "run")


@pytest.mark.slow
def test_a_run_is_the_same_agent_as_a_start_and_compare_knows_which(
    garbage, refused, run, tmp_path
):
    def tuned(seed):
        arguments = *TINY[2:], "--steps", 128, "--seed", seed, "--out", tmp_path / str(seed)
        stderr = garbage("train", "--from", run, *arguments)[2]
        start = agents.make(tmp_path / str(seed) / "start.safetensors")
        assert same(start.tensors, agents.make(run).tensors)
        return stderr

    assert "its own critic" in tuned(0) and "its own critic" in tuned(1)
    checkpoint_files(run)[-1].unlink()
    assert "a new critic" in tuned(2)
    command = "compare", *(tmp_path / name for name in "012"), "--chart", tmp_path / "chart.png"
    assert [len(one["runs"]) for one in json.loads(garbage(*command, "--json")[1])["groups"]] == [
        2,
        1,
    ]
    file = tmp_path / "1" / "settings.toml"
    file.write_text(file.read_text().replace("ent_coef = 0.08", "ent_coef = 0.9"))
    assert "ent_coef: 0.08, not 0.9" in refused(*command)


def started(spec, **chosen):
    loaded = settings.load("default", {"start_from": str(spec), "num_envs": 4, **chosen})
    learner = Learner(loaded, [])
    learner.start_from(warm_start.read(str(spec), loaded.rules))
    return learner


@pytest.mark.parametrize(
    ("spec", "chosen"),
    [
        (SAMPLES / "run-1", {}),
        (SAMPLES / "run-1", {"players": 4}),
        (SAMPLES / "run-1", {"algorithm": "dqn"}),
        (SAMPLES / "run-1", {"algorithm": "recurrent_ppo", "players": 3}),
        (shipped_weights.file_of("regal-4p"), {"players": 2}),
        (shipped_weights.file_of("general-2p"), {"players": 4}),
        (shipped_weights.file_of("general-2p"), {"algorithm": "dqn"}),
        (shipped_weights.file_of("regal-3p"), {"algorithm": "recurrent_ppo", "players": 4}),
        (SAMPLES / "run-4", {"players": 4}),
        (SAMPLES / "weights-2.safetensors", {}),
        (SAMPLES / "weights-3.safetensors", {"players": 4}),
    ],
)
def test_a_run_starts_with_the_choices_of_its_start(spec, chosen):
    learner = started(spec, **chosen)
    ours, theirs = learner.policy(), agents.make(spec)
    env = make_vec(
        200,
        skip_forced=True,
        players=learner.settings.rules.players,
        observation=theirs.observation,
    )
    (observations, info), ids, picked = env.reset(seed=0), np.arange(200), set()
    for step in range(10):
        masks = info["action_mask"]
        one, other = (
            agent.act(observations, masks, ids, np.full(200, step == 0))
            if agent.memory
            else agent(observations, masks)
            for agent in (ours, theirs)
        )
        assert np.array_equal(one, other)
        picked |= set(one)
        observations, *_, info = env.step(last_legal(masks))
    assert len(picked) > 3


def test_a_start_gives_its_critic_shape_and_rules_unless_they_are_set():
    learner, stored = started(SAMPLES / "run-2"), warm_start.read(str(SAMPLES / "run-2"), Rules())
    chosen = learner.settings
    assert (chosen.algorithm, chosen.hidden, chosen.rules.size, chosen.steps) == (
        "dqn",
        (4,),
        3,
        800_000,
    )
    for part in ("policy", "target"):
        assert np.array_equal(
            learner.tensors()[f"{part}/critic.0.weight"], stored.critic["critic.0.weight"]
        )
    other = started(SAMPLES / "run-2", algorithm="a2c", critic_hidden="5", wilds=2).settings
    assert (other.algorithm, other.critic_hidden, other.rules) == (
        "a2c",
        (5,),
        Rules(size=3, wilds=2),
    )


@pytest.mark.parametrize(
    ("config", "algorithm"),
    [("ppo", "ppo"), ("a2c", "a2c"), ("default", "dqn"), ("self-play", "dqn")],
)
def test_an_algorithm_that_is_named_wins_over_the_starts(config, algorithm):
    assert settings.load(config, {"start_from": str(SAMPLES / "run-2")}).algorithm == algorithm


def test_rules_that_are_named_win_over_the_starts_though_they_are_the_defaults():
    assert settings.load("ppo", {"start_from": str(SAMPLES / "run-2")}, {}).rules == Rules()


@pytest.mark.parametrize("more", [[], ["--sweep=gamma=1,0.9", "--workers=1"]])
@pytest.mark.slow
def test_the_command_that_began_a_run_resumes_it_though_its_start_is_gone(garbage, tmp_path, more):
    start = shutil.copytree(SAMPLES / "run-2", tmp_path / "start")
    command = "train", "self-play", "--from", start, *QUICK, *more, "--out", tmp_path / "run"
    command += "--set=learning_starts=0", "--set=num_envs=4", "--set=gradient_steps=1"
    assert garbage(*command, "--steps", 64)[0] == 0
    shutil.rmtree(start)
    assert garbage(*command, "--steps", 64, "--resume")[0] == 0
    assert garbage(*command, "--steps", 128, "--resume")[0] == 0
    assert {
        metrics.read_csv(file.parent)[-1]["steps"] for file in tmp_path.rglob("progress.csv")
    } == {128}


@pytest.mark.slow
def test_a_typed_name_that_is_also_a_run_is_refused_and_a_default_is_not(
    garbage, refused, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(SAMPLES / "run-2", "greedy")
    assert "builtin:greedy" in refused("train", "--set=opponents=greedy")
    command = "train", *TINY, "--rule=size=3", "--from", "ppo", "--out", "ppo"
    assert garbage(*command)[0] == garbage(*command, "--resume")[0] == 0
    assert "builtin:ppo" in refused("train", "--from", "ppo")
    assert settings.load("default", {"start_from": "builtin:ppo"}).hidden == (32, 32)


def test_starts_that_cannot_be_taken_whole(refused, tmp_path):
    stored = agents.make(SAMPLES / "run-1")
    stored.activation = "tanh"
    weights.save(stored, tmp_path / "tanh")
    for typed, cause in [
        (["greedy"], "name a run's folder"),
        ([tmp_path / "missing"], "name a run's folder"),
        ([tmp_path], "holds no policy.safetensors"),
        ([SAMPLES / "record-1.jsonl"], "no safetensors file"),
        ([tmp_path / "tanh"], "its activation is tanh"),
        ([SAMPLES / "weights-4.safetensors"], "its on_illegal is first_legal"),
        (["ppo", "--set=hidden=64"], "its hidden is [32, 32], and this run's would be [64]"),
        (["ppo", "mlp"], "its architecture is deep_sets"),
        (["ppo", "--set=observation=recent"], "its observation is full"),
        (["ppo", "--steps=9", "--set=critic_warmup=9"], "would never learn"),
        ([SAMPLES / "weights-3.safetensors", "a2c"], "has a memory"),
    ]:
        assert cause in refused("train", "--out", tmp_path / "run", "--from", *typed)
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_the_critic_learns_first_and_a_start_may_be_gone_by_the_resume(garbage, run, tmp_path):
    start, out = agents.make(run).tensors, tmp_path / "tuned"
    arguments = *TINY, "--rule=size=3", "--from", run, "--set=keep_checkpoints=99", "--seeds", 2
    assert garbage("train", *arguments, "--out", out)[0] == 0
    by_step = {int(file.stem[5:]): weights.read(file) for file in checkpoint_files(out / "seed-1")}
    assert [steps for steps, one in by_step.items() if same(one.policy.tensors, start)] == [
        0,
        128,
        256,
        384,
        512,
        768,
    ]
    assert not same(by_step[0].critic, by_step[128].critic)
    assert metrics.read_csv(out / "seed-1")[0]["steps"] == 0
    shutil.rmtree(run), shutil.rmtree(out / "seed-1")
    whole = agents.make(out / "seed-0").tensors
    for file in checkpoint_files(out / "seed-0")[2:]:
        file.unlink()
    assert garbage("train", "--out", out, "--resume")[0] == 0
    assert same(agents.make(out / "seed-1").tensors, by_step[1536].policy.tensors)
    assert same(agents.make(out / "seed-0").tensors, whole)


@pytest.mark.parametrize(("algorithm", "least"), [("ppo", 0.506), ("dqn", 0.5)])
@pytest.mark.slow
def test_a_short_fine_tuning_keeps_the_shipped_play(garbage, tmp_path, algorithm, least):
    command = "train", algorithm, "--from", "ppo", "--steps", 200_000, *QUICK
    assert garbage(*command, "--out", tmp_path)[0] == 0
    start = weights.load(tmp_path / "start.safetensors")
    assert not same(agents.make(tmp_path).tensors, start.tensors)
    assert arena.play([tmp_path, "greedy"], games=4000).agents[0].adjusted_win_rate.low > least


@pytest.mark.slow
def test_fine_tuning_for_another_deck_gains(garbage, tmp_path):
    options = [f"--rule={key}={value}" for key, value in SCARCE.items()]
    start = "--from", shipped_weights.file_of("regal-2p")
    assert garbage("train", *start, "--steps", 400_000, *options, *QUICK, "--out", tmp_path)[0] == 0
    before, after = (
        arena.play([agent, "greedy"], SCARCE, games=4000).agents[0].adjusted_win_rate
        for agent in (tmp_path / "start.safetensors", tmp_path)
    )
    assert after.low > before.high
