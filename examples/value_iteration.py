"""For a course: value iteration on the solved game, held against the exact answer.

Run: python value_iteration.py [size]
"""

import sys

import numpy as np

from garbage_env import Rules, arena, solver

rules = Rules(size=int(sys.argv[1]) if sys.argv[1:] else 4, endless_deck=True)
mdp = solver.mdp(rules, opponent="random")
print(mdp)

values, change, sweeps = np.zeros(len(mdp.start)), 1.0, 0
while change > 1e-12:  # Every match ends, so there is no need for a discount.
    q = mdp.rewards + (mdp.transitions @ values).reshape(mdp.rewards.shape)
    values, change, sweeps = q.max(axis=1), np.abs(q.max(axis=1) - values).max(), sweeps + 1

# A win is worth 1 and a loss -1.
print(f"After {sweeps} sweeps, the best policy wins {(1 + mdp.start @ values) / 2:.7%}.")
print(f"The solver's best response wins {0.5 + solver.exploitability('random', rules):.7%}.\n")
print(arena.play([mdp.agent(q.argmax(axis=1)), "random"], rules))
