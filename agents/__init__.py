"""Agents: callables `(observations[N, 152], masks[N, 12]) -> actions[N]`, or a `StatefulAgent`.

A stochastic agent returns `probabilities[N, 12]` in place of the actions.

`Agent` is that type, and `AgentLike` is that or a spec: a name or a path that `make` takes. `NAMES`
lists the built-in agents, and `BASELINES` the simple bots among them.
"""

from garbage_env.agents.base import Agent
from garbage_env.agents.specs import BASELINES, NAMES, AgentLike, make
from garbage_env.agents.stateful import StatefulAgent

__all__ = ["BASELINES", "NAMES", "Agent", "AgentLike", "StatefulAgent", "make"]
