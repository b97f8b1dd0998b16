"""Measures a policy in the arena: against one yardstick as it learns, and all bots at the end."""

from typing import Any

from garbage_env import arena
from garbage_env.agents import BASELINES
from garbage_env.agents.network import Network
from garbage_env.train.history import YARDSTICK, Row
from garbage_env.train.settings import Settings

# The learner's deals come from its own seed. These are the seeds of the measurements.
_PROGRESS_SEED, _FINAL_SEED = 2**63 + 1, 2**63 + 2


def _against(policy: Network, opponent: str, settings: Settings, games: int, seed: int) -> Any:
    agents: list[Any] = [policy, *[opponent] * (settings.rules.players - 1)]
    return arena.play(agents, settings.rules, games=games, seed=seed).agents[0]


def so_far(policy: Network, settings: Settings) -> Row:
    result = _against(policy, YARDSTICK, settings, settings.eval_games, _PROGRESS_SEED)
    return {
        "adjusted_win_rate": result.adjusted_win_rate.mean,
        "adjusted_low": result.adjusted_win_rate.low,
        "adjusted_high": result.adjusted_win_rate.high,
        "win_rate": result.win_rate.mean,
        "regret_per_match": result.regret_per_match.mean,
    }


def final(policy: Network, settings: Settings, steps: int) -> dict[str, Any]:
    """What a run's results file holds."""
    against = {
        opponent: _against(policy, opponent, settings, settings.final_games, _FINAL_SEED).to_dict()
        for opponent in BASELINES
    }
    return {"format": 1, "steps": steps, "games": settings.final_games, "against": against}
