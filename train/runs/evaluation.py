"""Measures a policy in the arena: against one bot as it learns, and all bots at the end."""

from typing import Any

from garbage_env import arena
from garbage_env.agents import BASELINES, Agent, specs
from garbage_env.output import progress_bars
from garbage_env.rules import Rules
from garbage_env.train.config.run_settings import RunSettings
from garbage_env.train.runs.metrics import OPPONENT, Row

# The learner's deals come from its own seed. These are the seeds of the measurements.
_PROGRESS_SEED, _FINAL_SEED = 2**63 + 1, 2**63 + 2
# A measurement stops once its bounds are this near. Good play gains 0.007 over `greedy`.
PROGRESS_PRECISION, _FINAL_PRECISION = 0.001, 0.0005
# Any trained policy is tens of points ahead of these two, so more digits would teach nothing.
_WEAK_PRECISIONS = {"random": 0.015, "draw_only": 0.03}


def _against(
    agent: Agent, opponent: str, rules: Rules, games: int, seed: int, precision: float | None
) -> Any:
    agents: list[Any] = [agent, *[specs.as_builtin(opponent)] * (rules.players - 1)]
    return arena.play(agents, rules, games=games, seed=seed, precision=precision)


def so_far(agent: Agent, rules: Rules, games: int, precision: float | None = None) -> Row:
    result = _against(agent, OPPONENT, rules, games, _PROGRESS_SEED, precision).agents[0]
    return {
        "adjusted_win_rate": result.adjusted_win_rate.mean,
        "adjusted_low": result.adjusted_win_rate.low,
        "adjusted_high": result.adjusted_win_rate.high,
        "win_rate": result.win_rate.mean,
        "regret_per_match": result.regret_per_match.mean,
    }


def final(agent: Agent, settings: RunSettings, steps: int, has_bar: bool = False) -> dict[str, Any]:
    """What a run's results file holds."""
    rules, games, against = settings.rules, settings.final_games, {}
    with progress_bars.bar(len(BASELINES), "baseline", has_bar) as bar:
        for opponent in BASELINES:
            precision = _WEAK_PRECISIONS.get(opponent, _FINAL_PRECISION)
            result = _against(agent, opponent, rules, games, _FINAL_SEED, precision)
            against[opponent] = result.agents[0].to_dict() | {"games": result.games}
            bar.update()
    return {"format": 1, "steps": steps, "games": games, "against": against}
