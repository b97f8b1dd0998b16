"""Tianshou's DQN on the PettingZoo env, against a random player: python tianshou_dqn.py [STEPS]"""

import logging
import sys

import numpy as np
import torch
from tianshou.algorithm import DQN
from tianshou.algorithm.algorithm_base import policy_within_training_step
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.multiagent.marl import MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.algorithm.random import MARLRandomDiscreteMaskedOffPolicyAlgorithm
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.utils.net.common import Net

import garbage_env

ENVS, STEPS_PER_UPDATE = 64, 128


def make_env() -> PettingZooEnv:
    return PettingZooEnv(garbage_env.env(skip_forced=True, reward="round"))


def main(steps: int) -> None:
    logging.getLogger("tianshou").setLevel(logging.ERROR)  # It warns of each return with two seats.
    torch.manual_seed(0)
    np.random.seed(0)  # noqa: NPY002 (Tianshou explores with the global generator)
    env, envs = make_env(), DummyVectorEnv([make_env] * ENVS)
    envs.seed(0)
    net = Net(
        state_shape=env.observation_space["observation"].shape, action_shape=12, hidden_sizes=[64]
    )
    policy = DiscreteQLearningPolicy(model=net, action_space=env.action_space, eps_training=0.8)
    learner = DQN(
        policy=policy,
        optim=AdamOptimizerFactory(lr=1e-3),
        gamma=0.9,
        n_step_return_horizon=2,
        target_update_freq=25,
    )
    opponent = MARLRandomDiscreteMaskedOffPolicyAlgorithm(env.action_space)
    table = MultiAgentOffPolicyAlgorithm(algorithms=[learner, opponent], env=env)
    collector = Collector(
        table, envs, VectorReplayBuffer(steps + ENVS, ENVS), exploration_noise=True
    )
    collector.reset()
    with policy_within_training_step(table.policy):
        for _ in range(0, steps, STEPS_PER_UPDATE):
            collector.collect(n_step=STEPS_PER_UPDATE)
            table.update(collector.buffer, sample_size=1024)

    def dqn(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return policy(Batch(obs=Batch(obs=observations, mask=masks == 1), info={})).act

    print(garbage_env.arena.play([dqn, "random"], games=2000))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 150_000)
