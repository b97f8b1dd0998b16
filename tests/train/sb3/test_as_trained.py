"""A model is shown what it saw in training, however it is kept, and can be its own opponent."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
import torch
from helpers import ENV_ID, SAMPLES, sample_positions
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import (
    SubprocVecEnv,
    VecEnvWrapper,
    VecFrameStack,
    VecMonitor,
    VecNormalize,
)

from garbage_env import InputError, agents, arena, suite, views
from garbage_env.agents import weights
from garbage_env.agents.network import Network
from garbage_env.train import ArenaCallback, GarbageVecEnv, SlotPolicy, as_agent, export_weights

pytestmark = pytest.mark.filterwarnings(
    "ignore:action .* is illegal",
    "ignore:.*it has no env",
    "ignore:.*fork",
    "ignore:.*already wrapped",
)
SMALL = {"n_steps": 8, "batch_size": 16, "n_epochs": 1, "seed": 0}
FORKED = {"vec_env_cls": SubprocVecEnv, "vec_env_kwargs": {"start_method": "fork"}}


def trained(env, policy="MlpPolicy", algorithm=MaskablePPO, **keywords):
    return algorithm(policy, env, **SMALL | keywords).learn(32)


def reloaded(model, folder, env=None):
    model.save(folder / "model.zip")
    return type(model).load(folder / "model.zip", env)


def exported(model, folder):
    export_weights(model, folder / "weights")
    return agents.make(folder / "weights")


KEPT = {
    "live": lambda model, _: as_agent(model),
    "pickled": lambda model, _: pickle.loads(pickle.dumps(as_agent(model))),
    "loaded": lambda model, folder: as_agent(reloaded(model, folder)),
    "exported": exported,
    "loaded and exported": lambda model, folder: exported(reloaded(model, folder), folder),
}


@pytest.fixture
def shown(monkeypatch):
    """Each batch of observations that a model or weights are given."""
    batches, predict, scores = [], MaskablePPO.predict, Network.scores

    def predicting(self, seen, deterministic, action_masks):
        batches.append(seen.copy())
        return predict(self, seen, deterministic=deterministic, action_masks=action_masks)

    monkeypatch.setattr(MaskablePPO, "predict", predicting)
    monkeypatch.setattr(Network, "scores", lambda *both: batches.append(both[1]) or scores(*both))
    return batches


@pytest.mark.parametrize("kept", KEPT)
@pytest.mark.parametrize("name", ["counting", "memory", "placement"])
def test_the_others_stay_covered_if_they_were_in_training(name, kept, shown, tmp_path):
    task = suite.TASKS[name]
    agent = KEPT[kept](trained(task.make_sb3(2)), tmp_path)
    shown.clear()
    arena.play([agent, "greedy"], task.rules, games=20, luck=False)
    others = views(np.concatenate(shown))
    assert (others.face_down[:, 1].all() and not others.wilds[:, 1].any()) == task.covers_others
    assert not others.face_down[:, 0].all()


def test_covering_is_known_through_workers_and_spares_the_callers_array():
    model = trained(env := make_vec_env("garbage_env:Garbage-Counting-v0", 2, **FORKED))
    agent, (seen, masks) = as_agent(model), sample_positions()
    env.close()
    given, covered = seen.copy(), seen[views(seen).sizes[:, 1] == 1]
    actions = agent(given, masks)[views(seen).sizes[:, 1] == 1]
    views(covered).face_down[:, 1], views(covered).wilds[:, 1] = 1, 0
    masks = masks[views(seen).sizes[:, 1] == 1]
    assert np.array_equal(actions, model.predict(covered, None, None, True, masks)[0])
    assert np.array_equal(given, seen)


def test_an_env_that_a_model_was_only_loaded_with_must_agree_with_it(tmp_path):
    task, plain = suite.TASKS["counting"], GarbageVecEnv(2)
    model = reloaded(trained(task.make_sb3(2)), tmp_path, plain)
    with pytest.raises(InputError, match="was made for covers_others=True"):
        as_agent(model)
    as_agent(model, task.make_sb3(2))
    as_agent(model.learn(16))


def test_an_env_that_is_passed_does_not_overrule_what_a_saved_model_trained_with(tmp_path):
    model, plain = (
        reloaded(trained(suite.TASKS["counting"].make_sb3(2)), tmp_path),
        GarbageVecEnv(2),
    )
    with pytest.raises(InputError, match="was made for covers_others=True"):
        as_agent(model, plain)
    model.observation_space = plain.observation_space
    as_agent(model, plain)


@pytest.mark.parametrize("kept", KEPT)
@pytest.mark.parametrize("skip_forced", [False, True])
def test_recent_observations_are_those_of_training(skip_forced, kept, shown, tmp_path):
    keywords = {"observation": "recent", "skip_forced": skip_forced, "size": 4}
    agent = KEPT[kept](trained(GarbageVecEnv(2, **keywords)), tmp_path)
    shown.clear()
    env = gymnasium.make(ENV_ID, seat=0, opponent=agent, size=4)
    mask, is_over = env.reset(seed=0)[1]["action_mask"], False
    while not is_over:
        _, _, is_over, _, info = env.step(mask.argmax())
        mask = info["action_mask"]
    as_opponent = np.concatenate(shown)
    shown.clear()
    env = gymnasium.make(ENV_ID, seat=1, opponent=lambda _, masks: masks.argmax(1), **keywords)
    (seen, info), is_over = env.reset(seed=0), False
    while not is_over:
        seen, _, is_over, _, info = env.step(agent(seen, info["action_mask"]))
    assert np.array_equal(as_opponent, np.concatenate(shown))


def test_only_a_model_that_looks_back_is_shown_forced_steps(tmp_path):
    env = GarbageVecEnv(2, on_illegal="first_legal")
    recurrent = trained(env, "MlpLstmPolicy", RecurrentPPO, policy_kwargs={"lstm_hidden_size": 4})
    loaded = reloaded(recurrent, tmp_path)
    models = trained(env), trained(VecFrameStack(env, 2)), recurrent, loaded
    assert [as_agent(model).skip_forced for model in models] == [True, False, False, False]
    del loaded.observation_space.garbage_env  # As an earlier release saved it.
    with pytest.raises(InputError, match="whether it trained with forced steps"):
        as_agent(loaded)
    assert not as_agent(loaded, env).skip_forced


def test_a_loaded_model_with_no_masks_keeps_the_rule_of_its_env(tmp_path):
    model = trained(GarbageVecEnv(2, on_illegal="first_legal"), algorithm=PPO)
    agent, positions = as_agent(reloaded(model, tmp_path)), sample_positions()
    assert np.array_equal(agent(*positions), as_agent(model)(*positions))


@pytest.mark.parametrize(
    ("version", "expected"), [(2, ("best_legal", True, False)), (4, ("first_legal", False, True))]
)
def test_stored_weights_say_how_they_play(version, expected):
    stored = agents.make(SAMPLES / f"weights-{version}.safetensors")
    assert (stored.on_illegal, stored.skip_forced, stored.covers_others) == expected
    assert weights.describe(stored)["format"] == version


class Passes(VecEnvWrapper):
    """A wrapper that is not known is tried on a copy of the env, opponent and all."""

    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        return self.venv.step_wait()


def own_opponent(wrap, **keywords):
    bare = GarbageVecEnv(2, size=3, skip_forced=True, on_illegal="first_legal")
    model = keywords.pop("make", trained)(wrap(bare), **keywords)
    model.env.set_attr("opponent", as_agent(model))
    return bare, model.learn(32)


@pytest.mark.parametrize(
    ("wrap", "keywords"),
    [
        (Passes, {"learning_rate": lambda left: left / 1e3, "clip_range": lambda _: 0.2}),
        (Passes, {"policy": SlotPolicy}),
        (lambda env: Passes(VecNormalize(VecMonitor(env))), {"algorithm": PPO}),
        (lambda env: VecNormalize(Passes(VecFrameStack(env, 2))), {}),
        (Passes, {"policy": "MlpLstmPolicy", "algorithm": RecurrentPPO}),
        (Passes, {"make": lambda env: DQN("MlpPolicy", env, buffer_size=64, learning_starts=8).learn(32)}),
    ],
)  # fmt: skip
def test_an_env_whose_opponent_has_just_trained_can_be_copied(wrap, keywords, tmp_path):
    bare, model = own_opponent(wrap, **keywords)
    twins = [copy.deepcopy(bare), pickle.loads(pickle.dumps(bare))]
    twins.append(copy.deepcopy(twins[-1]))
    for _ in range(30):
        actions = bare.action_masks().argmax(1)
        seen = bare.step(actions)[0]
        assert all(np.array_equal(twin.step(actions)[0], seen) for twin in twins)
    model.learn(16, ArenaCallback(tmp_path, games=4))


def test_a_model_that_has_just_trained_can_be_sent_to_workers():
    model = trained(env := make_vec_env(ENV_ID, 2, env_kwargs={"size": 2}, **FORKED))
    env.env_method("set_wrapper_attr", "opponent", as_agent(model))
    assert model.learn(32).env.get_attr("opponent")[0].name == "MaskablePPO"
    env.close()


@pytest.mark.parametrize(
    ("policy", "part"), [(SlotPolicy, "policy"), ("MlpPolicy", "policy"), ("MlpPolicy", "mlp_extractor")]
)  # fmt: skip
def test_a_compiled_model_is_seated_copied_and_exported(policy, part, tmp_path):
    model, positions = trained(GarbageVecEnv(2), policy), sample_positions()
    before, stored = as_agent(model)(*positions), exported(model, tmp_path)
    owner = model if part == "policy" else model.policy
    setattr(owner, part, torch.compile(getattr(owner, part), backend="eager"))
    agent = as_agent(model)
    for one in (agent, copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))):
        assert np.array_equal(one(*positions), before)
    assert np.array_equal(exported(model, tmp_path)(*positions), stored(*positions))
