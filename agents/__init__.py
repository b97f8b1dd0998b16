"""Agents: callables `(observations[N, D], masks[N, 12]) -> actions[N]`."""

from garbage_env.agents.base import Agent
from garbage_env.agents.specs import BASELINES, NAMES, AgentLike, make

__all__ = ["BASELINES", "NAMES", "Agent", "AgentLike", "make"]
