"""One update of each PPO that we ship, as a workload, and our batch as a JAX learner sees it."""

import itertools
import runpy
from pathlib import Path
from types import SimpleNamespace

import gymnasium
import jax
import numpy as np
import torch
from jax.experimental import io_callback
from peers import BATCH

from garbage_env import bench
from garbage_env.agents import seats
from garbage_env.bench import Workload
from garbage_env.train.config import settings
from garbage_env.train.learning.learner import Learner

STEPS_A_CALL = 32
EXAMPLES = Path(__file__).resolve().parent.parent / "examples"


def _example(name: str) -> SimpleNamespace:
    return SimpleNamespace(**runpy.run_path(str(EXAMPLES / name)))


def default_run() -> Workload:
    config = settings.load(overrides={"steps": 10**9})  # Its learning rate must not run out.
    learner = Learner(config, [seats.player("greedy", config.rules)])

    def work() -> int:
        learner.update()
        return config.rollout

    return work


def torch_example() -> Workload:
    ppo = _example("single_file_ppo.py")
    envs = gymnasium.make_vec(bench.ENV_ID, ppo.ENVS, skip_forced=True, reward="round")
    net = ppo.ActorCritic(envs.single_observation_space.shape[0], envs.single_action_space.n)
    optimiser = torch.optim.Adam(net.parameters(), 2e-3)
    observations, infos = envs.reset(seed=0)
    now = observations, infos["action_mask"], np.zeros(ppo.ENVS, bool)

    def work() -> int:
        nonlocal now
        rollout, now = ppo.collect(envs, net, now)
        ppo.update(net, optimiser, rollout)
        return ppo.ENVS * ppo.HORIZON

    return work


def jax_example() -> Workload:
    ppo, keys = _example("jax_ppo.py"), map(jax.random.key, itertools.count())
    carried = ppo.start(next(keys))

    def work() -> int:
        nonlocal carried
        carried = jax.block_until_ready(ppo.update(*carried, next(keys)))
        return ppo.ENVS * ppo.HORIZON

    return work


def jax_steps() -> Workload:
    """The work of `bench.vector`, in a `scan` that keeps every step's arrays, as Pgx's does."""
    envs = gymnasium.make_vec(bench.ENV_ID, BATCH)
    masks = envs.reset(seed=0)[1]["action_mask"]

    def host_step(actions: jax.Array) -> tuple:
        observations, rewards, *_, infos = envs.step(np.asarray(actions))
        return observations, infos["action_mask"], rewards.astype(np.float32)

    shapes = _, masks, _ = host_step(masks.argmax(axis=1))

    def advance(masks: jax.Array, _: None) -> tuple:
        step = io_callback(host_step, shapes, masks.argmax(axis=1), ordered=True)
        return step[1], step

    run = jax.jit(lambda masks: jax.lax.scan(advance, masks, length=STEPS_A_CALL))

    def work() -> int:
        nonlocal masks
        masks, _ = jax.block_until_ready(run(masks))
        return BATCH * STEPS_A_CALL

    return work
