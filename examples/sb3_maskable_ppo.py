"""MaskablePPO on worker processes, with its evaluation callback: python sb3_maskable_ppo.py [STEPS]

`garbage_env.train.GarbageVecEnv` is far quicker than workers. This shows that the usual way works.
"""

import sys

from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

from garbage_env import arena
from garbage_env.train import export_weights

ENV_ID = "garbage_env:Garbage-v0"
KEYWORDS = {"skip_forced": True, "reward": "round"}


def main(steps: int) -> None:
    env, test_env = (
        make_vec_env(ENV_ID, 2, seed, env_kwargs=KEYWORDS, vec_env_cls=SubprocVecEnv)
        for seed in (0, 100)
    )
    model = MaskablePPO(
        "MlpPolicy",
        env,
        n_steps=1024,
        batch_size=512,
        n_epochs=3,
        gamma=0.9,
        gae_lambda=0.7,
        seed=0,
    )
    model.learn(
        steps, callback=MaskableEvalCallback(test_env, eval_freq=steps // 4, n_eval_episodes=10)
    )
    export_weights(model, "maskable_ppo.safetensors")  # Any command takes this file as an agent.
    env.close()  # Only now: the export asks the workers what their wrappers are.
    test_env.close()
    print(arena.play(["maskable_ppo.safetensors", "random"], games=2000))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 60_000)
