"""The recipe's parts in other people's programs: the policy, `as_agent` and the callback."""

import json
import pickle
import warnings

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.wrappers import FlattenObservation, FrameStackObservation, TransformObservation
from helpers import ENV_ID, SAMPLES, same, sample_positions
from sb3_contrib import ARS, QRDQN, TRPO, MaskablePPO, RecurrentPPO
from sb3_contrib.common.maskable.utils import get_action_masks
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.callbacks import CheckpointCallback, ConvertCallback, EveryNTimesteps
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

from garbage_env import (
    AgentError,
    GarbageError,
    InputError,
    MaskInObservation,
    Rules,
    agents,
    arena,
    records,
    views,
)
from garbage_env.agents import parcels, seats
from garbage_env.train import (
    ArenaCallback,
    GarbageVecEnv,
    SlotExtractor,
    SlotPolicy,
    as_agent,
    export_weights,
)
from garbage_env.train.runs import comparing, loading, metrics
from garbage_env.train.sb3 import model_agents

pytestmark = pytest.mark.filterwarnings("ignore:action .* is illegal")
GAME = {"size": 4, "skip_forced": True, "on_illegal": "first_legal"}
SMALL = {"n_steps": 8, "batch_size": 16, "n_epochs": 1}
LSTM = {"lstm_hidden_size": 8, "n_lstm_layers": 2}


def batch(**keywords):
    return GarbageVecEnv(2, **GAME | keywords)


def single(wrap):
    return DummyVecEnv([lambda: wrap(gymnasium.make(ENV_ID, **GAME))])


def with_masker(env):
    return ActionMasker(env, lambda inner: inner.unwrapped.action_masks())


def scrambled(model):
    """After a few steps, with weights that make every input count."""
    if not isinstance(model, ARS):
        model.learn(32)
    torch.manual_seed(0)
    for tensor in model.policy.parameters():
        torch.nn.init.normal_(tensor, std=0.5)
    return model


MODELS = {
    "plain": lambda: MaskablePPO("MlpPolicy", batch(), **SMALL),
    "recent": lambda: MaskablePPO("MlpPolicy", batch(observation="recent"), **SMALL),
    "normalised": lambda: MaskablePPO("MlpPolicy", VecNormalize(batch()), **SMALL),
    "stacked": lambda: MaskablePPO("MlpPolicy", VecFrameStack(batch(observation="recent"), 3), **SMALL),
    "stacked, then normalised": lambda: A2C("MlpPolicy", VecNormalize(VecFrameStack(batch(), 2))),
    "normalised, then stacked": lambda: PPO("MlpPolicy", VecFrameStack(VecNormalize(batch()), 2), **SMALL),
    "recurrent": lambda: RecurrentPPO("MlpLstmPolicy", VecNormalize(batch()), policy_kwargs=LSTM, **SMALL),
    "Gymnasium's stack": lambda: MaskablePPO("MlpPolicy", single(lambda env: FlattenObservation(FrameStackObservation(with_masker(env), 3))), **SMALL),
    "a dict": lambda: PPO("MultiInputPolicy", VecFrameStack(single(MaskInObservation), 2), n_steps=16, batch_size=16),
    "DQN": lambda: DQN("MlpPolicy", VecNormalize(batch()), buffer_size=64),
    "QR-DQN": lambda: QRDQN("MlpPolicy", batch(), buffer_size=64),
    "TRPO": lambda: TRPO("MlpPolicy", batch(), n_steps=8, batch_size=16),
    "ARS": lambda: ARS("MlpPolicy", batch()),
}  # fmt: skip


def predicted(model, seed):
    """The choices of `predict` through one match of the model's own env."""
    env, state, chosen = model.get_env(), None, []
    if scaler := model.get_vec_normalize_env():
        scaler.training = False
    env.seed(seed)
    seen, starts = env.reset(), np.ones(env.num_envs, bool)
    while not (chosen and starts[0]):
        masks = get_action_masks(env)
        keywords = {"action_masks": masks} if isinstance(model, MaskablePPO) else {}
        actions, state = model.predict(seen, state, starts, deterministic=True, **keywords)
        chosen.append(actions[0] if masks[0, actions[0]] else masks[0].argmax())
        seen, _, starts, _ = env.step(actions)
    return chosen


@pytest.mark.parametrize("name", MODELS)
def test_an_agent_picks_what_predict_does_through_whole_matches(name):
    model = scrambled(MODELS[name]())
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        agent = as_agent(model)
    remembers = isinstance(agent, agents.StatefulAgent)
    assert remembers == ("stack" in name or name in ("recurrent", "a dict"))
    env, picked = gymnasium.make(ENV_ID, observation=agent.observation, **GAME), set()
    for seed in range(4):
        expected, (seen, info), ended = predicted(model, seed), env.reset(seed=seed), False
        for step, action in enumerate(expected):
            row = seen[None], info["action_mask"][None]
            assert (
                agent.act(*row, np.array([5]), np.array([step == 0])) if remembers else agent(*row)
            ) == [action]
            seen, _, ended, _, info = env.step(action)
        assert ended
        picked |= set(expected)
    assert len(picked) > 1


@pytest.mark.parametrize("name", ["stacked", "recurrent"])
def test_many_matches_at_once_keep_their_memories_apart_and_travel(name, tmp_path):
    model = scrambled(MODELS[name]())
    agent = as_agent(model)
    (packed,) = parcels.for_travel([seats.player(agent, Rules())])
    travelled = pickle.loads(pickle.dumps(packed))
    for player, games, file in ((agent, 2, "few"), (travelled, 40, "many")):
        arena.play([player, player], size=4, games=games, luck=False, record=tmp_path / file)
    assert list(records.read(tmp_path / "few")) == list(records.read(tmp_path / "many"))[:2]
    assert model.env is not None and model.rollout_buffer is not None


@pytest.mark.parametrize("name", ["recurrent", "DQN", "QR-DQN", "TRPO", "ARS"])
def test_a_model_that_would_forfeit_gets_its_best_legal_action_only_if_asked(name, monkeypatch):
    monkeypatch.setitem(GAME, "on_illegal", "forfeit")
    model, (seen, _) = scrambled(MODELS[name]()), sample_positions()
    with pytest.raises(InputError, match="takes no masks, and picks an illegal action"):
        as_agent(model)
    with pytest.raises(AgentError, match="illegal action"):
        arena.play([as_agent(model, on_illegal="raise"), "greedy"], games=20, luck=False)
    agent = as_agent(model, on_illegal="best_legal")
    masks, rows = np.ones((len(seen), 12), np.int8), np.arange(len(seen))

    def choose():
        return (
            agent.act(seen, masks, rows, rows >= 0) if name == "recurrent" else agent(seen, masks)
        )

    first = choose()
    masks[0, first[0]] = 0
    assert np.array_equal(choose() != first, rows == 0)
    scaler, state = model.get_vec_normalize_env(), np.zeros((2, 2, len(seen), 8), np.float32)
    given = scaler.normalize_obs(seen) if scaler else seen
    scores = model_agents._scores(
        model.policy, given, state if name == "recurrent" else None, rows >= 0
    )
    assert np.array_equal(scores.argmax(axis=1), first)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("normalised", "VecNormalize had changed"),
        ("stacked", "shape"),
        ("DQN", "a wrapper had changed"),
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


def test_what_an_agent_cannot_repeat_is_refused_or_warned_of(tmp_path):
    doubled = single(
        lambda env: TransformObservation(env, lambda seen: 2 * seen, env.observation_space)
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


@pytest.mark.parametrize("algorithm", [MaskablePPO, PPO, A2C])
def test_the_policy_masks_saves_and_exports_under_any_actor_critic(algorithm, tmp_path):
    model = scrambled(algorithm(SlotPolicy, batch(on_illegal="raise", players=3), n_steps=32))
    assert isinstance(model.policy.optimizer, torch.optim.RMSprop) == (algorithm is A2C)
    seen, masks = sample_positions(3)
    model.save(tmp_path / "model")
    export_weights(model, tmp_path / "weights")
    expected = algorithm.load(tmp_path / "model").predict(seen, deterministic=True)[0]
    assert np.array_equal(agents.make(tmp_path / "weights")(seen, masks), expected)


def test_renaming_the_numbers_only_reorders_the_slots():
    order, (seen, _) = np.random.default_rng(0).permutation(10), sample_positions(3)
    seen = seen[views(seen).sizes[:, :3].min(axis=1) == 1]  # All ten slots are in play.
    renamed = seen.copy()
    for name in ("face_down", "wilds", "discard", "stock_pool", "face_down_pool"):
        getattr(views(renamed), name)[..., :10] = getattr(views(seen), name)[..., order]
    model = scrambled(MaskablePPO(SlotPolicy, batch(), **SMALL))
    extractor = DQN(
        "MlpPolicy",
        batch(),
        buffer_size=9,
        policy_kwargs={"features_extractor_class": SlotExtractor},
    ).q_net.features_extractor
    for function in (
        extractor,
        lambda rows: model.policy.get_distribution(rows).distribution.probs,
    ):
        one, other = (function(torch.as_tensor(rows)).detach().numpy() for rows in (seen, renamed))
        assert other[:, :-10] == pytest.approx(one[:, :-10], abs=1e-4)
        assert other[:, -10:] == pytest.approx(one[:, -10:][:, order], abs=1e-4) != one[:, -10:]


@pytest.mark.parametrize(
    ("env", "keywords", "cause"),
    [
        (lambda: VecFrameStack(batch(), 2), {}, "no frame stack"),
        (lambda: VecNormalize(batch()), {}, "norm_obs=False"),
        (batch, {"net_arch": [8]}, "unknown keyword of SlotPolicy 'net_arch'"),
        (batch, {"seats": 5}, "seats must be"),
        (batch, {"hidden": 32}, "hidden must be a list"),
    ],
)
def test_the_policy_refuses_what_it_cannot_read(env, keywords, cause):
    with pytest.raises(InputError, match=cause):
        PPO(SlotPolicy, env(), policy_kwargs=keywords, **SMALL).learn(16)


def recipe(seed=0, **keywords):
    env = batch(single_round=True, random_sizes=True)
    return MaskablePPO(SlotPolicy, env, seed=seed, **SMALL | keywords)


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
    code, out, said = garbage("compare", *folders[:3], "--json", "--chart", tmp_path / "all.png")
    groups = json.loads(out)["groups"]
    assert (code, said) == (0, "") and [(len(one["runs"]), one["settings"]) for one in groups] == [
        (2, {"gamma": 1.0}),
        (1, {"gamma": 0.5}),
        (1, {"gamma": 0.5}),
    ]
    assert loading.read_callback(tmp_path / "b")["rules"] == Rules(size=4)
    assert (
        "different rules (size)" in garbage("compare", *folders, "--chart", tmp_path / "all.png")[2]
    )


def test_a_log_goes_on_with_its_model_and_no_other(refused, tmp_path):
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
def test_after_a_crash_a_log_goes_on_from_the_last_saved_model(name, tmp_path):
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


def test_a_saved_model_that_counted_from_zero_again_finds_its_place_in_the_log(tmp_path):
    model, callback = recipe(), ArenaCallback(tmp_path / "log", every=16, games=4)
    model.learn(32, callback).learn(16, callback).save(tmp_path / "model")
    model.learn(32, callback)
    again = ArenaCallback(tmp_path / "log", every=16, games=4)
    MaskablePPO.load(tmp_path / "model", model.env).learn(16, again, reset_num_timesteps=False)
    assert [row["steps"] for row in metrics.read_csv(tmp_path / "log")] == [0, 16, 32, 48, 64]


def test_the_callback_follows_an_off_policy_model_and_asks_for_one_rule_set(tmp_path):
    model = DQN("MlpPolicy", batch(rules=["regal", "classic"]), buffer_size=64, learning_starts=8)
    with pytest.raises(InputError, match="rules="):
        model.learn(32, ArenaCallback(tmp_path / "log"))
    assert not list(tmp_path.iterdir())
    model.learn(32, callback := ArenaCallback(tmp_path / "log", every=16, games=4, rules="classic"))
    assert [row["steps"] for row in callback.rows] == [0, 16, 32] and "q_loss" in callback.rows[-1]


def test_the_callback_helps_a_model_with_no_masks_only_if_asked(tmp_path):
    model = PPO("MlpPolicy", batch(on_illegal="forfeit"), seed=0, **SMALL)
    with pytest.raises(InputError, match="takes no masks"):
        model.learn(16, ArenaCallback(tmp_path, games=4))
    assert not list(tmp_path.iterdir())
    model.learn(16, ArenaCallback(tmp_path, games=4, on_illegal="best_legal"))
    PPO(SlotPolicy, model.env, **SMALL).learn(16, ArenaCallback(tmp_path / "slots", games=4))


def test_a_log_is_not_nested_shared_or_taken_over(tmp_path):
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


def test_schedules_and_training_rules_tell_logs_apart(tmp_path):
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
