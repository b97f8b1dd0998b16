"""The record of an offline task. It is played anew from a fixed seed, so no file ships."""

import functools

import numpy as np

from garbage_env.agents import seats, specs
from garbage_env.agents.matches import play_out
from garbage_env.arena.blocks import Job, deal
from garbage_env.game import state
from garbage_env.game.observations import FLOAT, SIZE
from garbage_env.kernel.entries.matches import show_movers
from garbage_env.kernel.layout import ACTIONS, NO_ACTION
from garbage_env.records import Transitions
from garbage_env.rules import Rules
from garbage_env.suite import anchors

SEED = 2**63 + 5  # No run has it.


@functools.cache
def transitions(rules: Rules, policy: str, opponent: str, count: int) -> Transitions:
    """The policy's choices against a bot. To write and replay a record would take a minute."""
    players = tuple(
        seats.player(agent, rules)
        for agent in (anchors.BY_NAME[policy], specs.as_builtin(opponent))
    )
    how = {"rotates": True, "paired": False, "adjusted": False, "recorded": False}
    table, (own_seats, _) = deal(Job(rules, players, state.seed_key(SEED), **how), np.arange(count))
    steps = []
    for rows, answer in play_out(table, players, np.full(count, NO_ACTION), None):
        shown = np.empty((len(rows), SIZE), FLOAT), np.empty((len(rows), ACTIONS), np.int8)
        show_movers(table.games, rows, *shown)
        steps.append((rows, *shown, answer.actions, answer.chosen_probabilities()))
    order = np.concatenate([rows for rows, *_ in steps]).argsort(kind="stable")
    matches, observations, masks, actions, probabilities = (
        np.concatenate(column)[order] for column in zip(*steps, strict=True)
    )
    dones = np.diff(matches, append=count) != 0
    results = np.where(table.games["winner"] == own_seats, 1, -1)
    rewards = np.where(dones, results[matches], 0).astype(np.float32)
    data = Transitions(observations, masks, actions, rewards, dones, own_seats[matches], matches)
    data._probabilities = probabilities
    return data
