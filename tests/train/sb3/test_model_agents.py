"""`as_agent` plays what its model predicts, and can be copied or be its own opponent."""

import copy
import pickle
import warnings

import gymnasium
import numpy as np
import pytest
from helpers import ENV_ID, sample_positions
from sb3_contrib import MaskablePPO, RecurrentPPO
from sb3_contrib.common.maskable.utils import get_action_masks
from sb3_models import FORKED, GAME, MODELS, Passes, batch, reloaded, scrambled, trained
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecFrameStack, VecMonitor, VecNormalize

from garbage_env import AgentError, GarbageError, InputError, agents, arena, records
from garbage_env.train import ArenaCallback, GarbageVecEnv, SlotPolicy, as_agent, export_weights
from garbage_env.train.sb3 import model_agents, wrappers
from garbage_env.user_code import serialization

pytestmark = pytest.mark.filterwarnings(
    "ignore:action .* is illegal",
    "ignore:.*it has no env",
    "ignore:.*fork",
    "ignore:.*already wrapped",
)


def predicted(model, seed):
    """The choices of `predict` through one match of the model's own env."""
    env, state, chosen = model.get_env(), None, []
    if scaler := model.get_vec_normalize_env():
        scaler.training = False
    env.seed(seed)
    observations, starts = env.reset(), np.ones(env.num_envs, bool)
    while not (chosen and starts[0]):
        masks = get_action_masks(env)
        keywords = {"action_masks": masks} if isinstance(model, MaskablePPO) else {}
        actions, state = model.predict(observations, state, starts, deterministic=True, **keywords)
        chosen.append(actions[0] if masks[0, actions[0]] else masks[0].argmax())
        observations, _, starts, _ = env.step(actions)
    return chosen


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.slow
def test_an_agent_picks_what_predict_does_through_whole_matches(name):
    model = scrambled(MODELS[name]())
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        agent = as_agent(model)
    remembers = isinstance(agent, agents.StatefulAgent)
    assert remembers == ("stack" in name or name in ("recurrent", "a dict"))
    env, picked = gymnasium.make(ENV_ID, observation=agent.observation, **GAME), set()
    for seed in range(4):
        expected, (observations, info), ended = predicted(model, seed), env.reset(seed=seed), False
        for step, action in enumerate(expected):
            row = observations[None], info["action_mask"][None]
            assert (
                agent.act(*row, np.array([5]), np.array([step == 0])) if remembers else agent(*row)
            ) == [action]
            observations, _, ended, _, info = env.step(action)
        assert ended
        picked |= set(expected)
    assert len(picked) > 1


@pytest.mark.parametrize("name", ["normalised", "stacked", "recurrent", "TRPO", "DQN"])
@pytest.mark.slow
def test_a_stochastic_agent_has_the_probabilities_of_predict(name):
    model = scrambled(MODELS[name]())
    model.exploration_rate = 0.3
    agent, env = as_agent(model, deterministic=False), model.get_env()
    if scaler := model.get_vec_normalize_env():
        scaler.training = False
    env.seed(0)
    inputs = env.reset()[:1]
    shown, info = gymnasium.make(ENV_ID, observation=agent.observation, **GAME).reset(seed=0)
    row, mask = (shown[None], info["action_mask"][None]), info["action_mask"]
    remembers = isinstance(agent, agents.StatefulAgent)
    [given] = agent.act(*row, np.array([0]), np.array([True])) if remembers else agent(*row)
    keywords = {"action_masks": mask} if isinstance(model, MaskablePPO) else {}
    model.set_random_seed(0)
    picks = np.concatenate([model.predict(inputs, **keywords)[0] for _ in range(600)])
    played = np.where(mask[picks], picks, mask.argmax())
    assert np.bincount(played, minlength=12) / len(played) == pytest.approx(given, abs=0.06)
    assert arena.play([agent, "greedy"], games=20, size=4, luck=False).games == 20


@pytest.mark.parametrize("name", ["stacked", "recurrent"])
@pytest.mark.slow
def test_many_matches_at_once_keep_their_memories_apart_and_travel(name, tmp_path):
    model = scrambled(MODELS[name]())
    agent = as_agent(model)
    travelled, _ = pickle.loads(serialization.pack(agent, "the agent").content)
    for player, games, file in ((agent, 2, "few"), (travelled, 40, "many")):
        arena.play([player, player], size=4, games=games, luck=False, record=tmp_path / file)
    assert list(records.read(tmp_path / "few")) == list(records.read(tmp_path / "many"))[:2]
    assert model.env is not None and model.rollout_buffer is not None


@pytest.mark.parametrize("name", ["recurrent", "DQN", "QR-DQN", "TRPO", "ARS"])
def test_a_model_that_would_forfeit_gets_its_best_legal_action_only_if_asked(name, monkeypatch):
    monkeypatch.setitem(GAME, "on_illegal", "forfeit")
    model, (observations, _) = scrambled(MODELS[name]()), sample_positions()
    with pytest.raises(InputError, match="takes no masks, and picks an illegal action"):
        as_agent(model)
    with pytest.raises(AgentError, match="illegal action"):
        arena.play([as_agent(model, on_illegal="raise"), "greedy"], games=20, luck=False)
    agent = as_agent(model, on_illegal="best_legal")
    masks, rows = np.ones((len(observations), 12), np.int8), np.arange(len(observations))

    def choose():
        return (
            agent.act(observations, masks, rows, rows >= 0)
            if name == "recurrent"
            else agent(observations, masks)
        )

    first = choose()
    masks[0, first[0]] = 0
    assert np.array_equal(choose() != first, rows == 0)
    scaler, state = (
        model.get_vec_normalize_env(),
        np.zeros((2, 2, len(observations), 8), np.float32),
    )
    given = scaler.normalize_obs(observations) if scaler else observations
    scores = model_agents.action_scores(
        model.policy, given, state if name == "recurrent" else None, rows >= 0
    )
    assert np.array_equal(scores.argmax(axis=1), first)


def test_slips_with_a_model_are_named(tmp_path):
    model = MODELS["plain"]()
    model.save(tmp_path / "model.zip")
    for call, cause in [
        (lambda: export_weights(model, tmp_path / "model.zip"), "is a zip"),
        (lambda: arena.play([model, "greedy"], games=2), "as_agent"),
        (lambda: arena.play([model.predict, "greedy"], games=2), "as_agent"),
        (lambda: DQN(SlotPolicy, batch(), buffer_size=9), "SlotExtractor"),
    ]:
        with pytest.raises((GarbageError, AttributeError), match=cause):
            call()


def test_a_loaded_model_with_no_masks_keeps_the_rule_of_its_env(tmp_path):
    model = trained(GarbageVecEnv(2, on_illegal="first_legal"), algorithm=PPO)
    agent, positions = as_agent(reloaded(model, tmp_path)), sample_positions()
    assert np.array_equal(agent(*positions), as_agent(model)(*positions))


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
@pytest.mark.slow
def test_an_env_whose_opponent_has_just_trained_can_be_copied(
    wrap, keywords, tmp_path, no_charts, monkeypatch
):
    monkeypatch.setattr(wrappers, "_TRIAL_STEPS", 10)
    bare, model = own_opponent(wrap, **keywords)
    twins = [copy.deepcopy(bare), pickle.loads(pickle.dumps(bare))]
    twins.append(copy.deepcopy(twins[-1]))
    for _ in range(30):
        actions = bare.action_masks().argmax(1)
        observations = bare.step(actions)[0]
        assert all(np.array_equal(twin.step(actions)[0], observations) for twin in twins)
    model.learn(16, ArenaCallback(tmp_path, games=4))


def test_a_model_that_has_just_trained_can_be_sent_to_workers():
    model = trained(env := make_vec_env(ENV_ID, 2, env_kwargs={"size": 2}, **FORKED))
    env.env_method("set_wrapper_attr", "opponent", as_agent(model))
    assert model.learn(32).env.get_attr("opponent")[0].name == "MaskablePPO"
    env.close()
