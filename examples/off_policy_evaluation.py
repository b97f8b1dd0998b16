"""Off-policy estimators against the true value: python off_policy_evaluation.py [MATCHES]"""

import sys
import tempfile

import matplotlib.pyplot as plt
import numpy as np

from garbage_env import Rules, arena, records, solver

MATCHES = int(sys.argv[1]) if sys.argv[1:] else 6000
RULES = Rules(size=3, endless_deck=True)

# Random plays itself, so each seat of each match is an episode against the same opponent.
with tempfile.TemporaryDirectory() as folder:
    file = f"{folder}/games.jsonl"
    arena.play(["random", "random"], RULES, games=MATCHES, paired=False, luck=False, record=file)
    data = records.load_arrays(file, skip_forced=False)
target = solver.evaluate("greedy", "random", RULES, skip_forced=False)
behaviour = solver.evaluate("random", "random", RULES, skip_forced=False)
rows = target.index(data.observations)  # The rows are the same for every policy.
ratios = target.probabilities[rows, data.actions] / data.probabilities


def doubly_robust(q: np.ndarray) -> np.ndarray:
    """Each episode's estimate, given a model of Q. With Q = 0 this is importance sampling."""
    q = np.nan_to_num(q)
    v = (target.probabilities * q).sum(1)
    following = np.full((MATCHES, 2), -1.0)  # A seat that never got a turn has lost.
    for step in reversed(range(len(rows))):
        row, episode = rows[step], (data.matches[step], data.seats[step])
        sampled = data.rewards[step] + (0 if data.dones[step] else following[episode])
        following[episode] = v[row] + ratios[step] * (sampled - q[row, data.actions[step]])
    return following.mean(1)


estimators = {
    "importance sampling": doubly_robust(0 * target.q),
    "doubly robust, with the behaviour's Q": doubly_robust(behaviour.q),
    "doubly robust, with the true Q": doubly_robust(target.q),
}
print(f"The true value: {target.expected_return:+.3f}")
figure, axes = plt.subplots(layout="constrained")
counts = np.arange(1, MATCHES + 1)
for name, estimates in estimators.items():
    print(f"{name}: {estimates.mean():+.3f} ± {1.96 * estimates.std() / MATCHES**0.5:.3f}")
    axes.plot(counts[99:], (estimates.cumsum() / counts)[99:], label=name)
axes.axhline(target.expected_return, color="black", linestyle="--", label="the true value")
axes.set(xscale="log", xlabel="recorded matches", ylabel="greedy's return against random")
axes.legend()
figure.savefig("off_policy_evaluation.png")
print("Saved off_policy_evaluation.png")
