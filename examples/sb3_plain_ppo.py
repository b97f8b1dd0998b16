"""Stable-Baselines3's PPO, which knows no masks: python sb3_plain_ppo.py [STEPS]"""

import sys

import numpy as np
from stable_baselines3 import PPO

from garbage_env import arena
from garbage_env.train import GarbageVecEnv


def main(steps: int) -> None:
    # With "first_legal", an illegal action plays the lowest legal one instead of forfeiting.
    env = GarbageVecEnv(256, on_illegal="first_legal", skip_forced=True, reward="round")
    model = PPO(
        "MlpPolicy",
        env,
        n_steps=32,
        batch_size=1024,
        n_epochs=3,
        learning_rate=1e-3,
        gamma=0.9,
        gae_lambda=0.7,
        seed=0,
    )
    model.learn(steps)

    def ppo(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        actions, _ = model.predict(observations, deterministic=True)
        return np.where(masks[np.arange(len(masks)), actions], actions, masks.argmax(axis=1))

    print(arena.play([ppo, "random"], games=2000))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 400_000)
