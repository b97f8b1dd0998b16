"""`ArenaCallback` in a user's own `learn()`."""

import json

import pytest
from helpers import SAMPLES, same
from sb3_contrib import MaskablePPO
from sb3_models import MODELS, SMALL, batch, recipe
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.callbacks import CheckpointCallback, ConvertCallback, EveryNTimesteps

from garbage_env import InputError, Rules
from garbage_env.train import ArenaCallback, SlotPolicy
from garbage_env.train.runs import comparing, loading, metrics

pytestmark = pytest.mark.filterwarnings("ignore:action .* is illegal")


@pytest.mark.slow
def test_the_callback_logs_for_compare_and_leaves_learning_alone(garbage, tmp_path):
    for name, seed, gamma in (
        ("a/seed-0", 0, 1.0),
        ("a/seed-1", 1, 1.0),
        ("b", 0, 0.5),
        ("c", 1, 0.5),
    ):
        callback = ArenaCallback(tmp_path / name, every=30, games=20)
        model = recipe(seed, gamma=gamma).learn(80, callback)
    assert same(model.policy.state_dict(), recipe(1, gamma=0.5).learn(80).policy.state_dict())
    assert [row["steps"] for row in callback.rows] == [0, 32, 64, 80] and metrics.read_csv(
        tmp_path / "c"
    ) == callback.rows
    assert {"approx_kl", "clip_fraction", "explained_variance"} < callback.rows[-1].keys()
    folders = *(tmp_path / name for name in "abc"), SAMPLES / "callback-1"
    code, out, stderr = garbage("compare", *folders[:3], "--json", "--chart", tmp_path / "all.png")
    groups = json.loads(out)["groups"]
    assert (code, stderr) == (0, "") and [
        (len(one["runs"]), one["settings"]) for one in groups
    ] == [
        (2, {"gamma": 1.0}),
        (1, {"gamma": 0.5}),
        (1, {"gamma": 0.5}),
    ]
    assert loading.read_callback(tmp_path / "b")["rules"] == Rules(size=4)
    assert (
        "different rules (size)" in garbage("compare", *folders, "--chart", tmp_path / "all.png")[2]
    )


def test_a_log_goes_on_with_its_model_and_no_other(no_charts, refused, tmp_path):
    model, callback = recipe(), ArenaCallback(tmp_path, every=99, games=4)
    model.learn(16, callback).learn(16, callback, reset_num_timesteps=False)
    model.learn(16, again := ArenaCallback(tmp_path, every=99, games=4), reset_num_timesteps=False)
    model.learn(16, again)
    assert [row["steps"] for row in metrics.read_csv(tmp_path)] == [0, 16, 32, 48, 64]
    for other, cause in (
        (ArenaCallback(tmp_path), "log of another run"),
        (again, "follows one model"),
        (ArenaCallback(SAMPLES / "run-1"), "no callback.json"),
    ):
        with pytest.raises(InputError, match=cause):
            recipe().learn(16, other)
    assert len(metrics.read_csv(tmp_path)) == 5 and "callback.json" in refused(
        "train", "--out", tmp_path
    )


@pytest.mark.parametrize("name", ["plain", "stacked, then normalised", "recurrent", "DQN"])
@pytest.mark.slow
def test_after_a_crash_a_log_goes_on_from_the_last_saved_model(no_charts, name, tmp_path):
    def log():
        return ArenaCallback(tmp_path / "log", every=40, games=4)

    def steps(file="progress.csv"):
        lines = (tmp_path / "log" / file).read_text().splitlines()[1:]
        return [int(line.partition(",")[0]) for line in lines]

    model, saves = MODELS[name](), CheckpointCallback(25, tmp_path)
    with pytest.raises(ZeroDivisionError):
        crash = EveryNTimesteps(98, ConvertCallback(lambda *_: 1 / 0))
        model.learn(200, [log(), saves, crash])
    before = steps()
    saved = type(model).load(tmp_path / "rl_model_50_steps.zip", model.env)
    saved.learn(80, log(), reset_num_timesteps=False)
    assert before[-1] > 50 and steps(f"progress-to-{before[-1]}.csv") == before
    assert steps()[:3] == [*before[:2], 50] and steps() == sorted(set(steps()))
    assert steps()[-1] == saved.num_timesteps
    with pytest.raises(InputError, match="reset_num_timesteps=False"):
        saved.learn(16, log())


def test_a_saved_model_that_counted_from_zero_again_finds_its_place_in_the_log(no_charts, tmp_path):
    model, callback = recipe(), ArenaCallback(tmp_path / "log", every=16, games=4)
    model.learn(32, callback).learn(16, callback).save(tmp_path / "model")
    model.learn(32, callback)
    again = ArenaCallback(tmp_path / "log", every=16, games=4)
    MaskablePPO.load(tmp_path / "model", model.env).learn(16, again, reset_num_timesteps=False)
    assert [row["steps"] for row in metrics.read_csv(tmp_path / "log")] == [0, 16, 32, 48, 64]


def test_the_callback_follows_an_off_policy_model_and_asks_for_one_rule_set(no_charts, tmp_path):
    model = DQN("MlpPolicy", batch(rules=["regal", "classic"]), buffer_size=64, learning_starts=8)
    with pytest.raises(InputError, match="rules="):
        model.learn(32, ArenaCallback(tmp_path / "log"))
    assert not list(tmp_path.iterdir())
    model.learn(32, callback := ArenaCallback(tmp_path / "log", every=16, games=4, rules="classic"))
    assert [row["steps"] for row in callback.rows] == [0, 16, 32] and "q_loss" in callback.rows[-1]


def test_the_callback_helps_a_model_with_no_masks_only_if_asked(no_charts, tmp_path):
    model = PPO("MlpPolicy", batch(on_illegal="forfeit"), seed=0, **SMALL)
    with pytest.raises(InputError, match="takes no masks"):
        model.learn(16, ArenaCallback(tmp_path, games=4))
    assert not list(tmp_path.iterdir())
    model.learn(16, ArenaCallback(tmp_path, games=4, on_illegal="best_legal"))
    PPO(SlotPolicy, model.env, **SMALL).learn(16, ArenaCallback(tmp_path / "slots", games=4))


def test_a_log_is_not_nested_shared_or_taken_over(no_charts, tmp_path):
    def log(name, **keywords):
        return ArenaCallback(tmp_path / name, every=16, games=4, **keywords)

    with pytest.raises(InputError, match="within EveryNTimesteps"):
        recipe().learn(16, EveryNTimesteps(8, log("nested")))
    with pytest.raises(InputError, match="something else writes"):
        recipe().learn(16, [log("shared"), log("shared", rules={"size": 2})])
    recipe().learn(16, log("ours"))
    other = A2C("MlpPolicy", recipe().env, seed=0).learn(40)
    with pytest.raises(InputError, match="log of another run"):
        other.learn(10, log("ours"), reset_num_timesteps=False)


def test_schedules_and_training_rules_tell_logs_apart(no_charts, tmp_path):
    for name, rate, wilds in (("a", 0.1, 8), ("b", 0.2, 2)):
        model = MaskablePPO(
            SlotPolicy, batch(wilds=wilds), lambda left, rate=rate: rate * left, **SMALL
        )
        model.learn(16, ArenaCallback(tmp_path / name, games=4, rules={"size": 4}))
    _, second = comparing.Comparison([tmp_path / "a", tmp_path / "b"]).to_dict()["groups"]
    assert second["settings"] == {
        "learning_rate": [0.2, 0.15, 0.1, 0.05, 0],
        "trained_on": [{"wilds": 2}],
    }
