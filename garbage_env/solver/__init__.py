"""Exact values for two players at an endless deck, and estimates for any table."""

from garbage_env.solver.evaluator import Evaluator
from garbage_env.solver.exact import exploitability, win_rate
from garbage_env.solver.mdps import MDP, mdp
from garbage_env.solver.solution import Solution, solve

__all__ = ["MDP", "Evaluator", "Solution", "exploitability", "mdp", "solve", "win_rate"]
