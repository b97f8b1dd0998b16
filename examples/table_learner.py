"""A learner for the suite: Q-learning in a table, with NumPy alone.

Run this file, or: garbage suite examples/table_learner.py:learn --tasks tiny
"""

from collections import defaultdict

import numpy as np

from garbage_env import suite, views


def learn(task: suite.Task, seed: int, rate: float = 1.0):
    table, visits = defaultdict(lambda: np.zeros(12)), defaultdict(int)

    def rows(observations):  # It sees its own tableau, the phase and whether the discard is wild.
        seen = views(observations)
        tableau = seen.face_down[:, 0], seen.wilds[:, 0], seen.sizes[:, :1]
        keys = np.hstack([*tableau, seen.phase, seen.discard[:, -1:]])
        return [table[key.tobytes()] for key in keys]

    def agent(observations, masks):
        return np.where(masks, rows(observations), -np.inf).argmax(1)

    envs, random = task.make_vec(256, autoreset_mode="SameStep"), np.random.default_rng(seed)
    observations, infos = envs.reset(seed=seed)
    for _ in range(task.steps // 256):
        before, actions = rows(observations), random.uniform(0, infos["action_mask"]).argmax(1)
        observations, rewards, ended, _, infos = envs.step(actions)
        ahead = np.where(infos["action_mask"], rows(observations), -np.inf).max(1)
        for row, action, target in zip(before, actions, rewards + ~ended * ahead, strict=True):
            visits[id(row), action] += 1
            row[action] += rate * (target - row[action]) / visits[id(row), action] ** 0.9
        task.offer(agent)  # For the learning curve.
    return agent


if __name__ == "__main__":
    print(suite.run(learn, ["tiny"]))
