"""The episodes and network of `garbage train`, with stock MaskablePPO: python recipe.py [STEPS]"""

import sys

from sb3_contrib import MaskablePPO

from garbage_env import arena
from garbage_env.train import ArenaCallback, GarbageVecEnv, SlotPolicy, as_agent

steps = int(sys.argv[1]) if sys.argv[1:] else 3_000_000
env = GarbageVecEnv(1024, single_round=True, random_sizes=True, skip_forced=True)
sizes = {"n_steps": 8, "batch_size": 4096, "n_epochs": 1, "policy_kwargs": {"seats": 2}}
recipe = {"gamma": 1.0, "gae_lambda": 0.4, "ent_coef": 0.08}
model = MaskablePPO(SlotPolicy, env, lambda left: 0.0001 + 0.011 * left, seed=0, **sizes, **recipe)
model.learn(steps, callback=ArenaCallback("runs/recipe", every=500_000, verbose=1))

result = arena.play([as_agent(model), "greedy"], games=10_000).agents[0]
print(f"It wins {result.adjusted_win_rate.percent()} of matches against greedy")
