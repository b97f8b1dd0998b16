"""Exported weights play as their model does, or are refused."""

import functools
import warnings

import gymnasium
import numpy as np
import pytest
import torch
from helpers import ENV_ID, SAMPLES, make, sample_positions
from sb3_contrib import MaskablePPO, RecurrentPPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.wrappers import ActionMasker
from sb3_models import Passes
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import SubprocVecEnv, VecMonitor, VecNormalize
from torch import nn

from garbage_env import GarbageEnv, InputError, agents
from garbage_env.agents import tensor_files, weights
from garbage_env.train import GarbageVecEnv, as_agent, export_weights

pytestmark = pytest.mark.filterwarnings("ignore:The environment is already wrapped")


@pytest.mark.parametrize("activation", [torch.nn.Tanh, torch.nn.ReLU])
def test_a_saved_model_is_no_agent_until_it_is_exported(refused, tmp_path, activation):
    model = trained(activation_fn=activation)
    model.save(tmp_path / "model.zip")
    assert "export_weights" in refused("arena", tmp_path / "model.zip", "greedy")
    export_weights(MaskablePPO.load(tmp_path / "model.zip", model.env), tmp_path / "weights")
    observations, masks = sample_positions()
    expected, _ = model.predict(observations, action_masks=masks, deterministic=True)
    assert np.array_equal(agents.make(tmp_path / "weights")(observations, masks), expected)


class Centred(FlattenExtractor):
    def forward(self, observations):
        return 2 * observations - 1


class Contrary(MaskableActorCriticPolicy):
    def _predict(self, observation, deterministic=False, action_masks=None):
        return torch.as_tensor(np.argmax(action_masks, axis=1))


class Renamed(MaskableActorCriticPolicy):
    pass


class Tanh(nn.Softsign):
    pass


class Swaps(Passes):
    def step_async(self, actions):
        self.venv.step_async(np.where(actions == 1, 0, actions))


class SwapsItself(GarbageVecEnv):
    def step_async(self, actions):
        super().step_async(np.where(actions == 1, 0, actions))


def only_the_first(env):
    return np.arange(12) == env.unwrapped.action_masks().argmax()


class Subclassed(GarbageEnv):
    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, 2 * reward, *rest


class HidesWilds(gymnasium.ObservationWrapper):
    def observation(self, observations):
        return np.concatenate([observations[:40], 0 * observations[40:80], observations[80:]])


class Halves(gymnasium.ObservationWrapper):
    def observation(self, observations):
        return observations / 2


class Doubles(gymnasium.RewardWrapper):
    def reward(self, reward):
        return 2 * reward


def trained(policy="MlpPolicy", wrap=lambda env: env, single=None, **keywords):
    env = make_vec_env(ENV_ID, 2, wrapper_class=single) if single else wrap(GarbageVecEnv(4))
    model = MaskablePPO(
        policy, env, n_steps=4, batch_size=8, n_epochs=1, policy_kwargs=keywords, seed=0
    )
    return model.learn(8)


# How the model is made, and the cause for which it is refused.
MODELS = {
    "normalised": ({"wrap": VecNormalize}, "VecNormalize"),
    "normalised rewards": ({"wrap": functools.partial(VecNormalize, norm_obs=False)}, None),
    "monitored": ({"wrap": lambda env: Passes(VecMonitor(env))}, None),
    "own rewards": ({"single": Doubles}, None),
    "own observations": ({"single": Halves}, "Halves changes the obs"),
    "extractor": ({"features_extractor_class": Centred}, "otherwise"),
    "named extractor": ({"features_extractor_class": FlattenExtractor}, None),
    "subclass": ({"policy": Contrary}, "otherwise"),
    "same masks": (
        {"single": lambda env: ActionMasker(env, lambda one: one.unwrapped.action_masks())},
        None,
    ),
    "equal subclass": ({"policy": Renamed}, None),
    "function": ({"activation_fn": functools.partial(nn.ReLU, inplace=True)}, None),
    "false name": ({"activation_fn": Tanh}, "activation"),
    "nearly relu": ({"activation_fn": nn.ReLU6}, "ReLU6"),
    "no layers": ({"net_arch": []}, None),
    "two shapes": ({"net_arch": {"pi": [8, 5, 3], "vf": [2]}, "activation_fn": nn.ReLU}, None),
}


@pytest.mark.parametrize("name", MODELS)
def test_an_export_plays_as_its_model_or_is_refused(tmp_path, name):
    keywords, cause = MODELS[name]
    model, file = trained(**keywords), tmp_path / "weights"
    if cause:
        with pytest.raises(InputError, match=cause):
            export_weights(model, file)
        assert not file.exists()
        return
    with warnings.catch_warnings(action="error"):
        export_weights(model, file)
    observations, masks = sample_positions()
    expected, _ = model.predict(observations, action_masks=masks, deterministic=True)
    assert np.array_equal(agents.make(file)(observations, masks), expected)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"wrap": Swaps}, "Swaps changes the actions"),
        ({"wrap": lambda _: SwapsItself(4)}, "SwapsItself changes the actions"),
        ({"single": lambda env: ActionMasker(env, only_the_first)}, "changes the masks"),
        ({"single": HidesWilds}, "HidesWilds changes"),
    ],
)
def test_wrappers_that_leave_no_trace_are_found_by_playing(tmp_path, keywords, cause):
    with pytest.raises(InputError, match=cause):
        export_weights(trained(**keywords), tmp_path / "weights")


@pytest.mark.parametrize("env", [None, make()])
def test_a_model_that_was_loaded_without_its_normaliser(tmp_path, env):
    trained(wrap=VecNormalize).save(tmp_path / "model.zip")
    with pytest.raises(InputError, match="VecNormalize"):
        export_weights(MaskablePPO.load(tmp_path / "model.zip", env), tmp_path / "weights")


@pytest.mark.filterwarnings("ignore:.*fork")
def test_what_could_not_be_checked_is_said(tmp_path):
    def warned(model, env=None):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            export_weights(model, tmp_path / "weights", env)
        return " ".join(str(one.message) for one in caught)

    def in_workers(wrapper):
        workers = {"vec_env_cls": SubprocVecEnv, "vec_env_kwargs": {"start_method": "fork"}}
        return trained(wrap=lambda _: make_vec_env(ENV_ID, 2, wrapper_class=wrapper, **workers))

    plain, shaped, halved = map(in_workers, (None, Doubles, Halves))
    assert not warned(plain) and "Doubles cannot be tried" in warned(shaped)
    with pytest.raises(InputError, match="ObservationWrapper"):
        warned(halved)
    for model in (plain, shaped, halved):
        model.env.close()
    assert "workers are closed" in warned(plain)
    plain.save(tmp_path / "model.zip")
    assert "it has no env" in warned(MaskablePPO.load(tmp_path / "model.zip"))
    assert not warned(MaskablePPO.load(tmp_path / "model.zip", make()))
    assert not warned(shaped, Doubles(make()))
    with pytest.raises(InputError, match="Swaps changes the actions"):
        warned(MaskablePPO.load(tmp_path / "model.zip"), Swaps(GarbageVecEnv(2)))


@pytest.mark.parametrize("layer", [nn.ReLU(), nn.LayerNorm(64, elementwise_affine=False)])
def test_a_network_that_was_edited(tmp_path, layer):
    model = trained()
    model.policy.mlp_extractor.policy_net[1] = layer
    with pytest.raises(InputError, match="play otherwise"):
        export_weights(model, tmp_path / "weights")


@pytest.mark.parametrize(
    "make_env",
    [
        lambda count: Passes(GarbageVecEnv(2, on_step=count)),
        lambda count: Subclassed(on_step=count),
    ],
)
def test_a_trial_takes_no_steps_of_a_budget(make_env, tmp_path):
    counts = []
    model = trained(wrap=lambda _: make_env(lambda games: counts.append(games)))
    export_weights(model, tmp_path / "weights")
    assert sum(counts) == model.num_timesteps


def test_exporting_does_not_disturb_training(tmp_path):
    def learned(exports):
        model = trained(wrap=lambda env: Passes(VecMonitor(env, str(tmp_path / "log"))))
        if exports:
            export_weights(model, tmp_path / "weights")
        return model.learn(64, reset_num_timesteps=False).policy.action_net.weight

    assert torch.equal(learned(True), learned(False))


@pytest.mark.parametrize("algorithm", [PPO, A2C])
def test_weights_of_a_model_with_no_masks_get_only_the_help_that_it_had(algorithm, tmp_path):
    file, (observations, masks) = tmp_path / "weights", sample_positions()
    forfeits, excused = (
        algorithm("MlpPolicy", make(on_illegal=rule), seed=0) for rule in ("forfeit", "first_legal")
    )
    with pytest.raises(InputError, match="takes no masks"):
        export_weights(forfeits, file)
    with pytest.raises(InputError, match="weights cannot forfeit"):
        export_weights(forfeits, file, on_illegal="raise")
    assert not file.exists()
    played = []
    for model, rule in ((excused, None), (forfeits, "first_legal"), (excused, "best_legal")):
        export_weights(model, file, on_illegal=rule)
        played.append(agents.make(file)(observations, masks))
        assert (
            np.mean(played[-1] == as_agent(model, on_illegal=rule)(observations, masks)) > 0.99
        )  # Ties.
    assert np.array_equal(*played[:2]) and np.mean(played[0] == played[2]) < 0.9


def test_other_algorithms(tmp_path):
    others = DQN("MlpPolicy", make(), buffer_size=9), RecurrentPPO("MlpLstmPolicy", make()), "a.zip"
    for model, cause in zip(others, ("only the MlpPolicy", "lstm", "takes a Stable"), strict=True):
        with pytest.raises(InputError, match=cause):
            export_weights(model, tmp_path / "weights", on_illegal="best_legal")


@pytest.mark.parametrize("kind", ["full", "recent"])
def test_weights_are_stamped_with_the_kind_that_the_model_saw(kind, tmp_path):
    env = make_vec_env(lambda: ActionMasker(make(observation=kind), type(make()).action_masks), 2)
    model = MaskablePPO("MlpPolicy", env, n_steps=8, batch_size=16, n_epochs=1, seed=0).learn(16)
    model.save(tmp_path / "model.zip")
    export_weights(model, tmp_path / "live")
    model = MaskablePPO.load(tmp_path / "model.zip", GarbageVecEnv(2, observation=kind))
    export_weights(model, tmp_path / "loaded")
    assert [agents.make(tmp_path / name).observation for name in ("live", "loaded")] == [kind] * 2

    other = GarbageVecEnv(2, observation="recent" if kind == "full" else "full")
    with pytest.raises(InputError, match=f"was made for observation='{kind}'"):
        export_weights(MaskablePPO.load(tmp_path / "model.zip", other), tmp_path / "other")


@pytest.mark.parametrize(
    ("version", "expected"), [(2, ("best_legal", True, False)), (4, ("first_legal", False, True))]
)
def test_stored_weights_say_how_they_play(version, expected, tmp_path):
    stored = agents.make(SAMPLES / f"weights-{version}.safetensors")
    assert (stored.on_illegal, stored.skip_forced, stored.covers_others) == expected
    weights.save(stored, tmp_path / "again")
    again = agents.make(tmp_path / "again")
    assert weights.describe(again) == weights.describe(stored)
    assert tensor_files.read(tmp_path / "again", "weights", 5)[1]["format"] == weights.FORMAT
