"""Exact values for two players at an endless deck, and estimates for any table."""

from garbage_env.solver.evaluator import Evaluator
from garbage_env.solver.solution import Solution, solve

__all__ = ["Evaluator", "Solution", "solve"]
