"""Exact values for two players at an endless deck, and estimates for any table."""

from garbage_env.solver.estimates import EstimatedValues, estimate
from garbage_env.solver.evaluator import Evaluator
from garbage_env.solver.exact import exploitability, win_rate
from garbage_env.solver.mdps import MDP, mdp
from garbage_env.solver.policy_values import PolicyValues, evaluate
from garbage_env.solver.solution import Solution, solve

__all__ = [
    "MDP",
    "EstimatedValues",
    "Evaluator",
    "PolicyValues",
    "Solution",
    "estimate",
    "evaluate",
    "exploitability",
    "mdp",
    "solve",
    "win_rate",
]
