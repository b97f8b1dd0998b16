"""A model is shown what it saw in training, however it is kept, or else it is refused."""

import copy
import pickle
import warnings

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.wrappers import FlattenObservation, FrameStackObservation, TransformObservation
from helpers import ENV_ID, sample_positions
from sb3_contrib import MaskablePPO, RecurrentPPO
from sb3_models import FORKED, MODELS, batch, reloaded, scrambled, single, trained
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from garbage_env import InputError, MaskInObservation, agents, arena, suite, views
from garbage_env.agents.network import Network
from garbage_env.train import GarbageVecEnv, SlotPolicy, as_agent, export_weights
from garbage_env.train.sb3 import validation

pytestmark = pytest.mark.filterwarnings(
    "ignore:action .* is illegal",
    "ignore:.*it has no env",
    "ignore:.*fork",
    "ignore:.*already wrapped",
)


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

    def predicting(self, observations, deterministic, action_masks):
        batches.append(observations.copy())
        return predict(self, observations, deterministic=deterministic, action_masks=action_masks)

    monkeypatch.setattr(MaskablePPO, "predict", predicting)
    monkeypatch.setattr(Network, "scores", lambda *both: batches.append(both[1]) or scores(*both))
    return batches


@pytest.mark.parametrize("kept", KEPT)
@pytest.mark.parametrize("name", ["counting", "memory", "placement"])
@pytest.mark.slow
def test_the_others_stay_covered_if_they_were_in_training(name, kept, shown, tmp_path):
    task = suite.TASKS[name]
    agent = KEPT[kept](trained(task.make_sb3(2)), tmp_path)
    shown.clear()
    arena.play([agent, "greedy"], task.rules, games=20, luck=False)
    others = views(np.concatenate(shown))
    assert (others.face_down[:, 1].all() and not others.wilds[:, 1].any()) == task.covers_others
    assert not others.face_down[:, 0].all()


@pytest.mark.parametrize("env_id", ["Garbage-Tiny-v1", "Garbage-Memory-v0"])
def test_a_saved_model_is_seated_with_its_tasks_gymnasium_env(env_id, tmp_path):
    model = reloaded(trained(make_vec_env(env_id, 2), algorithm=PPO), tmp_path)
    env = gymnasium.make(env_id)
    agent = as_agent(model, env)
    assert (agent.observation, agent.on_illegal) == (env.unwrapped.observation, "first_legal")


def test_covering_is_known_through_workers_and_spares_the_callers_array():
    model = trained(env := make_vec_env("garbage_env:Garbage-Counting-v0", 2, **FORKED))
    agent, (observations, masks) = as_agent(model), sample_positions()
    env.close()
    given, covered = observations.copy(), observations[views(observations).sizes[:, 1] == 1]
    actions = agent(given, masks)[views(observations).sizes[:, 1] == 1]
    views(covered).face_down[:, 1], views(covered).wilds[:, 1] = 1, 0
    masks = masks[views(observations).sizes[:, 1] == 1]
    assert np.array_equal(actions, model.predict(covered, None, None, True, masks)[0])
    assert np.array_equal(given, observations)


def test_an_env_that_a_model_was_only_loaded_with_must_agree_with_it(tmp_path):
    task, plain = suite.TASKS["counting"], GarbageVecEnv(2)
    model = reloaded(trained(task.make_sb3(2)), tmp_path, plain)
    with pytest.raises(InputError, match="was made for covers_others=True"):
        as_agent(model)
    as_agent(model, task.make_sb3(2))
    as_agent(model.learn(16))


def test_an_env_that_is_passed_does_not_overrule_what_a_saved_model_trained_with(tmp_path):
    model, plain = trained(suite.TASKS["counting"].make_sb3(2)), GarbageVecEnv(2)
    model.set_env(plain)
    model = reloaded(model.learn(64), tmp_path)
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
    (observations, info), is_over = env.reset(seed=0), False
    while not is_over:
        observations, _, is_over, _, info = env.step(agent(observations, info["action_mask"]))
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


@pytest.mark.parametrize(
    ("policy", "part"), [(SlotPolicy, "policy"), ("MlpPolicy", "policy"), ("MlpPolicy", "mlp_extractor")]
)  # fmt: skip
@pytest.mark.slow
def test_a_compiled_model_is_seated_copied_and_exported(policy, part, tmp_path):
    model, positions = trained(GarbageVecEnv(2), policy), sample_positions()
    before, stored = as_agent(model)(*positions), exported(model, tmp_path)
    owner = model if part == "policy" else model.policy
    setattr(owner, part, torch.compile(getattr(owner, part), backend="eager"))
    agent = as_agent(model)
    for one in (agent, copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))):
        assert np.array_equal(one(*positions), before)
    assert np.array_equal(exported(model, tmp_path)(*positions), stored(*positions))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("normalised", "VecNormalize or another wrapper had changed"),
        ("stacked", "shape"),
        ("DQN", "another wrapper had changed"),
    ],
)
def test_a_loaded_model_needs_its_wrappers_back(name, cause, tmp_path):
    model = scrambled(MODELS[name]())
    model.save(tmp_path / "model")
    loaded, positions = type(model).load(tmp_path / "model"), sample_positions()
    for env in (None, batch()):
        with pytest.raises(InputError, match=cause):
            as_agent(loaded, env)
    if name != "stacked":
        assert np.array_equal(as_agent(loaded, model.env)(*positions), as_agent(model)(*positions))


@pytest.mark.parametrize(
    "wrap",
    [
        lambda scale: scale(batch()),
        lambda scale: VecFrameStack(scale(batch()), 2),
        lambda scale: scale(single(lambda env: FlattenObservation(FrameStackObservation(MaskInObservation(env), 2)))),
    ],
)  # fmt: skip
@pytest.mark.slow
def test_statistics_that_are_not_the_models_are_noticed(wrap, tmp_path):
    model, plain = (
        A2C("MlpPolicy", wrap(scale), seed=0).learn(200)
        for scale in (VecNormalize, lambda env: env)
    )
    model.save(tmp_path / "model")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        as_agent(A2C.load(tmp_path / "model"), model.env)
    with pytest.raises(InputError, match="VecNormalize is new"):
        as_agent(A2C.load(tmp_path / "model", env=wrap(VecNormalize)))
    with pytest.raises(InputError, match="statistics do not fit"):
        as_agent(plain, model.env)


def test_what_an_agent_cannot_repeat_is_refused_or_warned_of(tmp_path):
    doubled = single(
        lambda env: TransformObservation(
            env, lambda observations: 2 * observations, env.observation_space
        )
    )
    for call, cause in [
        (
            lambda: as_agent(PPO("MlpPolicy", VecFrameStack(doubled, 2))),
            "TransformObservation changes",
        ),
        (lambda: as_agent(PPO("MlpPolicy", "CartPole-v1")), "not for Garbage"),
        (lambda: as_agent("model.zip"), "takes a Stable-Baselines3 model"),
        (lambda: as_agent(MODELS["plain"](), "Garbage-v0"), "env must be"),
        (lambda: as_agent(MODELS["plain"](), on_illegal="forfeit"), "on_illegal"),
    ]:
        with pytest.raises(InputError, match=cause):
            call()
    scrambled(MODELS["recent"]()).save(tmp_path / "model")
    with pytest.warns(UserWarning, match="not checked: it has no env"):
        assert as_agent(MaskablePPO.load(tmp_path / "model")).observation == "recent"


def test_the_sample_positions_vary_in_every_field():
    observations = validation.sample_positions("full")[0]
    assert np.count_nonzero(observations.std(axis=0)) >= 145
