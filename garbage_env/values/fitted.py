"""Builds the neural value function of a rule set, from the fitted networks."""

import itertools
from typing import Any

import numpy as np

from garbage_env.game.state import State
from garbage_env.kernel.layout import GAME, MAX_PLAYERS, SLOTS, Array
from garbage_env.kernel.support import dense
from garbage_env.kernel.values import afterstates, neural, transpositions
from garbage_env.kernel.values.features import Duels
from garbage_env.kernel.values.neural import NeuralValueFunction
from garbage_env.kernel.values.positions import UNSEEN
from garbage_env.rules import Rules
from garbage_env.values import networks
from garbage_env.values.match_solver import needs_numbers
from garbage_env.values.round_solver import Side, solve_round

_SUREST = 1e-4  # A duel's log-odds go no further than those of this chance.


def duels_for(rules: Rules) -> Duels:
    first_rows = np.zeros((2, 2), np.int64)
    tables: list[Array] = []
    for needs in itertools.product({needs_numbers(rules, size) for size in (1, 2)}, repeat=2):
        chances = solve_round(rules, SLOTS, *map(Side, needs))[0]
        wins = chances[:, UNSEEN].clip(_SUREST, 1 - _SUREST)
        first_rows[int(needs[0]), int(needs[1])] = sum(map(len, tables))
        tables.append(np.column_stack([chances, np.log(wins / (1 - wins))]))
    return Duels(np.concatenate(tables, dtype=np.float32), first_rows)


def every_size(players: int) -> Array:
    """Each seat's size, by the kernel's index of the sizes."""
    return np.arange(SLOTS**players)[:, None] // SLOTS ** np.arange(players) % SLOTS + 1


def scratch_space(entries: int = 1) -> dict[str, Any]:
    return {
        "work": np.zeros(1, neural.WORK),
        "evaluations": np.zeros(afterstates.EVALUATIONS, neural.EVALUATION),
        "games": np.zeros(afterstates.GAMES, GAME),
        "activations": networks.aligned(dense.ACTIVATIONS),
        "transpositions": np.zeros(entries, transpositions.ENTRY),
    }


def assemble(
    rules: Rules, tensors: networks.Tensors, duels: Duels, before_round: Array
) -> NeuralValueFunction:
    value, luck = (networks.network_for(rules, tensors, name) for name in ("value", "luck"))
    luck.widths[-1] = neural.luck_outputs_for(rules.players, rules.last_turn)
    return NeuralValueFunction(duels, value, luck, before_round, **scratch_space())


def build(rules: Rules) -> NeuralValueFunction:
    before_round = np.zeros((SLOTS**rules.players, MAX_PLAYERS, MAX_PLAYERS))
    value_fn = assemble(rules, networks.shipped(rules.players), duels_for(rules), before_round)
    ordered = every_size(rules.players).sum(axis=1).argsort(kind="stable")
    afterstates.fill_before_round(value_fn, State.new(rules).games, ordered)
    return value_fn
