"""Small envs and models for the tests of users' own models."""

import gymnasium
import torch
from gymnasium.wrappers import FlattenObservation, FrameStackObservation
from helpers import ENV_ID
from sb3_contrib import ARS, QRDQN, TRPO, MaskablePPO, RecurrentPPO
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    SubprocVecEnv,
    VecEnvWrapper,
    VecFrameStack,
    VecNormalize,
)

from garbage_env import MaskInObservation
from garbage_env.train import GarbageVecEnv, SlotPolicy

GAME = {"size": 4, "skip_forced": True, "on_illegal": "first_legal"}


SMALL = {"n_steps": 8, "batch_size": 16, "n_epochs": 1}


LSTM = {"lstm_hidden_size": 8, "n_lstm_layers": 2}


FORKED = {"vec_env_cls": SubprocVecEnv, "vec_env_kwargs": {"start_method": "fork"}}


def batch(**keywords):
    return GarbageVecEnv(2, **GAME | keywords)


def single(wrap):
    return DummyVecEnv([lambda: wrap(gymnasium.make(ENV_ID, **GAME))])


def with_masker(env):
    return ActionMasker(env, lambda inner: inner.unwrapped.action_masks())


class Passes(VecEnvWrapper):
    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        return self.venv.step_wait()


def scrambled(model):
    """After a few steps, with weights that make every input count."""
    if not isinstance(model, ARS):
        model.learn(32)
    torch.manual_seed(0)
    for tensor in model.policy.parameters():
        torch.nn.init.normal_(tensor, std=0.5)
    return model


def trained(env, policy="MlpPolicy", algorithm=MaskablePPO, **keywords):
    return algorithm(policy, env, **SMALL | {"seed": 0} | keywords).learn(32)


def reloaded(model, folder, env=None):
    model.save(folder / "model.zip")
    return type(model).load(folder / "model.zip", env)


def recipe(seed=0, **keywords):
    env = batch(single_round=True, random_sizes=True)
    return MaskablePPO(SlotPolicy, env, seed=seed, **SMALL | keywords)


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
