"""RLlib's PPO with action masks: python rllib_ppo.py [STEPS]

RLlib pins an older Gymnasium, so `make rllib` runs this in a venv of its own.
"""

import os
import sys
import tempfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import torch

from garbage_env import MaskInObservation, arena

BATCH = 4096


def keep_ray_on_this_machine(home: Path) -> None:
    """Without the file, a Ray head asks cloud metadata addresses. Call it before Ray loads."""
    (home / "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
    os.environ.update(
        HOME=str(home), RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"
    )


def make_env(_: dict) -> gym.Env:
    return MaskInObservation(gym.make("garbage_env:Garbage-v0", skip_forced=True, reward="round"))


def main(steps: int) -> None:
    import ray
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.core.rl_module import RLModuleSpec
    from ray.rllib.examples.rl_modules.classes.action_masking_rlm import ActionMaskingTorchRLModule
    from ray.tune.registry import register_env

    ray.init("local", include_dashboard=False)
    register_env("garbage", make_env)
    algorithm = (
        PPOConfig()
        .environment("garbage", disable_env_checking=True)  # Its check steps without the mask.
        .env_runners(num_env_runners=0, num_envs_per_env_runner=16)
        .training(
            train_batch_size_per_learner=BATCH,
            minibatch_size=1024,
            num_epochs=3,
            lr=1e-3,
            gamma=0.9,
            lambda_=0.7,
        )
        .rl_module(
            rl_module_spec=RLModuleSpec(
                ActionMaskingTorchRLModule, model_config={"fcnet_hiddens": [64]}
            )
        )
        .debugging(seed=0)
        .build_algo()
    )
    for _ in range(0, steps, BATCH):
        algorithm.train()

    def rllib_ppo(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        seen = {
            "observations": torch.as_tensor(observations),
            "action_mask": torch.as_tensor(masks).float(),
        }
        return (
            algorithm.get_module()
            .forward_inference({"obs": seen})["action_dist_inputs"]
            .argmax(dim=1)
            .numpy()
        )

    print(arena.play([rllib_ppo, "random"], games=2000))
    algorithm.stop()
    ray.shutdown()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        keep_ray_on_this_machine(Path(folder))
        main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
