"""GAE and sampled gradients against the truth: python gae_and_gradients.py [EPISODES]"""

import sys

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np

from garbage_env import solver

EPISODES = int(sys.argv[1]) if sys.argv[1:] else 2**17
truth = solver.evaluate("random", size=2)  # It stands for a linear softmax with zero weights.
envs = gym.make_vec("garbage_env:Garbage-v0", EPISODES, **truth.env_kwargs)
(observations, infos), generator = envs.reset(seed=0), np.random.default_rng(0)
steps, playing, q = [], np.ones(EPISODES, bool), np.nan_to_num(truth.q)
while playing.any():
    actions = (infos["action_mask"] * generator.random((EPISODES, 12))).argmax(1)
    rows = truth.index(observations)
    observations, rewards, terminated, _, infos = envs.step(actions)
    steps.append((rows, rows * 12 + actions, rewards * playing, playing))
    playing = playing & ~terminated
rows, cells, rewards, played = map(np.array, zip(*steps, strict=True))  # By step and episode.


def gae(critic: np.ndarray, lam: float) -> np.ndarray:
    values, found, advantage = critic[rows] * played, np.zeros(rows.shape), 0
    for t in reversed(range(len(rows))):
        following = values[t + 1] if t + 1 < len(rows) else 0
        found[t] = advantage = rewards[t] + following - values[t] + lam * advantage
    return found


def direction(sums: np.ndarray) -> np.ndarray:  # From advantages by observation and action.
    gradient = truth.observations.T @ (sums - truth.probabilities * sums.sum(1, keepdims=True))
    return gradient.ravel() / (np.linalg.norm(gradient) or 1)


_, (left, middle, right) = plt.subplots(1, 3, figsize=(12, 3.6), layout="constrained")
lams, critic, own = np.linspace(0, 1, 6), truth.v / 2, cells[played]  # A biased critic.
errors = [(gae(critic, lam) + critic[rows] - q.flat[cells])[played] for lam in lams]
others = [(np.bincount(own, e)[own] - e) / (np.bincount(own)[own] - 1).clip(1) for e in errors]
squared_bias = np.mean(np.multiply(errors, others), 1)  # Other samples' noise is independent.
variance = np.mean(np.square(errors), 1) - squared_bias
for axes, name, found in ((left, "squared bias", squared_bias), (middle, "variance", variance)):
    axes.plot(lams, found, marker=".")
    axes.set(xlabel="lambda", ylabel=f"{name} of GAE")
true = direction(truth.occupancy[:, None] * truth.probabilities * q)
estimators = {"REINFORCE": gae(0 * truth.v, 1), "TD with V": gae(truth.v, 0)}
for name, found in (estimators | {"Q - V": (q.flat[cells] - truth.v[rows]) * played}).items():
    cosines = []
    for size in (sizes := 2 * 4 ** np.arange(2, 7)):
        batches = [np.s_[:, start : start + size] for start in range(0, EPISODES, size)[:50]]
        sums = (np.bincount(cells[one].ravel(), found[one].ravel(), q.size) for one in batches)
        cosines.append(np.mean([direction(one.reshape(q.shape)) @ true for one in sums]))
    right.semilogx(sizes, cosines, marker=".", label=name)
    print(f"{name}: a cosine of {cosines[1]:.2f} with {sizes[1]} episodes")
right.set(xlabel="episodes in a batch", ylabel="cosine with the true gradient")
right.legend()
plt.savefig("gae_and_gradients.png")
