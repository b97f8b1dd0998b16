"""Tabulates an agent's whole strategy for a round, by asking it about every choice."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from garbage_env.agents import AgentLike, StatefulAgent, seats
from garbage_env.agents.bots import Bot
from garbage_env.agents.recurrent import Question
from garbage_env.agents.solved import SolverAgent
from garbage_env.agents.specs import observation_kind
from garbage_env.errors import InputError, show
from garbage_env.game.observations import FLOAT, SIZE
from garbage_env.game.state import State
from garbage_env.kernel.layout import ACTIONS, CARD_KINDS, FIRST_SLOT, NO_CARD, RANDOM, TAKE, Array
from garbage_env.kernel.support.bits import MASKS
from garbage_env.kernel.values import tableau_pairs
from garbage_env.kernel.values.best_response import ANY_SLOT, BEST
from garbage_env.rules import Rules
from garbage_env.solver import rounds
from garbage_env.solver.rounds import USE_THE_ARENA, Deal

LARGEST_SIZE = 5  # For an agent that must be asked about each pair: 59,000 in a round of five.
_BATCH = 4096
_CUTS = (2, 32)  # Where a batch is cut when it is asked again.


class Strategy(NamedTuple):
    takes: Array  # The chance to take, by pair and discard.
    slots: Array  # For a wild, by pair and the discard that shows; see `best_response`.


def _is_bot(player: seats.Player | None) -> bool:
    """Whether we know which pairs it plays alike. None stands for the best response."""
    return player is None or type(player.agent) in (Bot, SolverAgent)


def seat(agent: AgentLike, rules: Rules) -> seats.Player:
    """The agent as a player, if it can be judged exactly."""
    player = seats.player(agent, rules)
    if isinstance(player.agent, StatefulAgent) or observation_kind(player.agent) == "recent":
        raise InputError(
            f"agent {show(player.name)} plays by what it has seen before, so it has no exact "
            f"answer; {USE_THE_ARENA}"
        )
    if not _is_bot(player) and max(rules.sizes) > LARGEST_SIZE:
        raise InputError(
            f"agent {show(player.name)} is no built-in bot, so exact answers go up to size "
            f"{LARGEST_SIZE}, not {max(rules.sizes)}; lower size, or {USE_THE_ARENA}"
        )
    return player


def merging_for(players: Sequence[seats.Player | None], rules: Rules) -> int:
    if not all(map(_is_bot, players)):
        return tableau_pairs.NONE
    return tableau_pairs.BY_COUNTS if rules.wilds_bounce else tableau_pairs.BY_ORDER


def columns_for(player: seats.Player | None) -> int:
    """A bot's slot for a wild never depends on the discard that shows. Another agent's may."""
    return 1 if _is_bot(player) else CARD_KINDS + 1


def _answers(player: seats.Player, state: State, observations: Array, masks: Array) -> Array:
    question = Question(state, np.zeros(len(masks), np.int64), observations, masks)
    actions = player.ask(question)
    if not player.is_built_in:
        # In another order and other batches, so that a seeded generator or a batch norm shows too.
        parts = [part for part in np.split(np.arange(len(masks))[::-1], _CUTS) if len(part)]
        again = np.concatenate([player.ask(question.part(part)) for part in parts])[::-1]
        if (differs := actions != again).any():
            row = differs.argmax()
            raise InputError(
                f"agent {show(player.name)} answered one position with action {actions[row]} and "
                f"then {again[row]}, so it has no exact answer; {USE_THE_ARENA}"
            )
    return actions


def _ask(player: seats.Player, state: State, keys: Array, tops: Array, places_wild: bool) -> Array:
    decisions, actions = np.zeros(len(keys), tableau_pairs.DECISION), np.zeros(len(keys), np.int64)
    decisions["key"], decisions["top"], decisions["places_wild"] = keys, tops, places_wild
    for start in range(0, len(keys), _BATCH):
        part = decisions[start : start + _BATCH]
        observations = np.empty((len(part), SIZE), FLOAT)
        masks = np.empty((len(part), ACTIONS), np.int8)
        tableau_pairs.show(state.games, part, observations, masks)
        actions[start : start + _BATCH] = _answers(player, state, observations, masks)
    return actions


def offers(rules: Rules, deal: Deal, pairs: Array, seat: int) -> Array:
    """By pair and card, whether a seat can find that card on the discards and may take it."""
    cards = pairs["accepts"][:, seat] & ~pairs["accepts"][:, 1 - seat]
    if rules.opening_discard and seat == deal.starter:
        cards[-1] = pairs["accepts"][-1, seat]
    return (MASKS[cards] * rules.deck) > 0


def tabulate(
    player: seats.Player | None, rules: Rules, deal: Deal, seat: int, pairs: Array
) -> Strategy:
    """The player's strategy on this seat. For None, marks that ask for the best response."""
    columns = columns_for(player)
    takes = np.zeros((len(pairs), CARD_KINDS))
    slots = np.full((len(pairs), columns), ANY_SLOT, np.int8)
    if player is None:
        takes[:], slots[:] = BEST, BEST
    elif type(player.agent) is Bot and player.agent.controller == RANDOM:
        takes[:] = 0.5
    else:
        state = rounds.state_at(rules, deal, seat)
        is_first_of_kind = pairs["stands_for"] == np.arange(CARD_KINDS)
        rows, tops = np.nonzero(offers(rules, deal, pairs, seat) & is_first_of_kind)
        takes[rows, tops] = _ask(player, state, pairs["key"][rows], tops, False) == TAKE
        takes = np.take_along_axis(takes, pairs["stands_for"], axis=1)
        has_choice = (MASKS[pairs["face_down"][:, seat]].sum(axis=1) > 1) & (rules.wilds > 0)
        can_show = np.append(rules.deck, 1)[-columns:] > 0
        rows, shown = np.nonzero(has_choice[:, None] & can_show)
        tops = np.where(shown == columns - 1, NO_CARD, shown)
        slots[rows, shown] = _ask(player, state, pairs["key"][rows], tops, True) - FIRST_SLOT
    return Strategy(takes, slots)
