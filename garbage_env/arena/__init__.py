"""Measures agents against each other, with the luck of the cards taken out."""

from garbage_env.arena.elo import Pairing
from garbage_env.arena.evaluation import play
from garbage_env.arena.grades import Grade, Grades
from garbage_env.arena.grading import grade
from garbage_env.arena.ratings import Leaderboard, leaderboard
from garbage_env.arena.regret_checks import RegretCheck
from garbage_env.arena.results import AgentResult, Mistake, Result
from garbage_env.stats import Estimate

__all__ = [
    "AgentResult",
    "Estimate",
    "Grade",
    "Grades",
    "Leaderboard",
    "Mistake",
    "Pairing",
    "RegretCheck",
    "Result",
    "grade",
    "leaderboard",
    "play",
]
