"""Tabulates an agent's whole strategy for a round, by asking it about every choice."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from garbage_env.agents import AgentLike, seats
from garbage_env.agents.base import BuiltIn
from garbage_env.agents.bots import Bot
from garbage_env.agents.recurrent import Question
from garbage_env.agents.solved import SolverAgent
from garbage_env.errors import InputError, show
from garbage_env.game.state import State
from garbage_env.kernel.layout import (
    ACTIONS,
    CARD_KINDS,
    DRAWING,
    FIRST_SLOT,
    NO_CARD,
    PLACING_WILD,
    SLOTS,
    TAKE,
    Array,
)
from garbage_env.kernel.support.bits import MASKS
from garbage_env.kernel.values import tableau_pairs
from garbage_env.kernel.values.best_response import BEST
from garbage_env.rules import Rules
from garbage_env.solver import rounds
from garbage_env.solver.rounds import USE_THE_ARENA, Deal

LARGEST_SIZE = 5  # For an agent that must be asked about each pair: 59,000 in a round of five.
EVERY_COLUMN = CARD_KINDS + 1  # A column for each discard, and the last for none.
_BATCH = 4096
_CUTS = (2, 32)  # Where a batch is cut when it is asked again.
_ROUNDING = 1e-4  # A float32 network rounds otherwise in a batch of another size.


class Strategy(NamedTuple):
    takes: Array  # The chance to take, by pair and discard.
    slots: Array  # Each slot's chance to get a wild, by pair and the discard that shows.


class _Uniform(BuiltIn):
    """The random bot, by its probabilities."""

    def choose(self, observations: Array, masks: Array) -> Array:
        return masks / masks.sum(axis=1, keepdims=True)


def _is_bot(player: seats.Player | None) -> bool:
    """Whether we know which pairs it plays alike. None stands for the best response."""
    return player is None or type(player.agent) in (Bot, SolverAgent, _Uniform)


def memoryless(agent: AgentLike | seats.Player, rules: Rules) -> seats.Player:
    """The agent as a player, if it plays by its observation alone."""
    player = seats.player(agent, rules)
    if player.has_memory:
        raise InputError(
            f"agent {show(player.name)} plays by what it has seen before, so an observation has no "
            f"one value under it; {USE_THE_ARENA}"
        )
    return seats.Player(player.name, _Uniform()) if player.is_uniform else player


def seat(agent: AgentLike, rules: Rules) -> seats.Player:
    """The agent as a player, if it can be judged exactly."""
    player = memoryless(agent, rules)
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
    return 1 if _is_bot(player) else EVERY_COLUMN


def _check_repeats(player: seats.Player, question: Question, first: Array) -> None:
    """In another order and other batches, so that a seeded generator or a batch norm shows too."""
    parts = [part for part in np.split(np.arange(len(first))[::-1], _CUTS) if len(part)]
    again = np.concatenate([player.ask(question.part(part)).distributions() for part in parts])
    if (differs := np.abs(first - again[::-1]) > _ROUNDING).any():
        row, action = np.argwhere(differs)[0]
        raise InputError(
            f"agent {show(player.name)} answered one position with a probability of "
            f"{first[row, action]:.4g} for action {action}, and then "
            f"{again[-1 - row, action]:.4g}. If it samples, return its probabilities instead, and "
            f"put a network in eval mode; or {USE_THE_ARENA}"
        )


def probabilities(player: seats.Player, rules: Rules, observations: Array, masks: Array) -> Array:
    """The player's, in each of these observations. It is asked only where it has a choice."""
    found, state = masks.astype(np.float64), State.new(rules)
    choices = np.flatnonzero(masks.sum(axis=1) > 1)
    for start in range(0, len(choices), _BATCH):
        rows = choices[start : start + _BATCH]
        question = Question(state, np.zeros_like(rows), observations[rows], masks[rows])
        found[rows] = player.ask(question).distributions()
        if not player.is_built_in:
            _check_repeats(player, question, found[rows])
    return found


def _ask(player: seats.Player, rules: Rules, decisions: Array) -> Array:
    found = np.empty((len(decisions), ACTIONS))
    for start in range(0, len(decisions), _BATCH):
        part = decisions[start : start + _BATCH]
        shown = rounds.shown(rules, part, observer=int(part["mover"][0]))
        found[start : start + _BATCH] = probabilities(player, rules, *shown)
    return found


def offers(rules: Rules, deal: Deal, pairs: Array, seat: int) -> Array:
    """By pair and card, whether a seat can find that card on the discards and may take it.

    Of the cards that are just alike, only the first counts.
    """
    cards = pairs["accepts"][:, seat] & ~pairs["accepts"][:, 1 - seat]
    if rules.opening_discard and seat == deal.starter:
        cards[-1] = pairs["accepts"][-1, seat]
    return ((MASKS[cards] * rules.deck) > 0) & (pairs["stands_for"] == np.arange(CARD_KINDS))


def tabulate(
    player: seats.Player | None, rules: Rules, deal: Deal, seat: int, pairs: Array
) -> Strategy:
    """The player's strategy on this seat. For None, marks that ask for the best response."""
    if player is None:
        return Strategy(np.array(BEST), np.array(BEST))
    takes = np.zeros((len(pairs), CARD_KINDS))
    rows, tops = np.nonzero(offers(rules, deal, pairs, seat))
    drawing = rounds.decisions(deal, pairs["key"][rows], seat, DRAWING, tops)
    takes[rows, tops] = _ask(player, rules, drawing)[:, TAKE]

    face_down, columns = MASKS[pairs["face_down"][:, seat], :SLOTS], columns_for(player)
    slots = np.repeat(face_down[:, None].astype(np.float64), columns, axis=1)
    has_choice = (face_down.sum(axis=1) > 1) & (rules.wilds > 0)
    rows, shown = np.nonzero(has_choice[:, None] & can_show(rules, columns))
    tops = np.where(shown == columns - 1, NO_CARD, shown)
    placing = rounds.decisions(deal, pairs["key"][rows], seat, PLACING_WILD, tops)
    slots[rows, shown] = _ask(player, rules, placing)[:, FIRST_SLOT:]
    return Strategy(np.take_along_axis(takes, pairs["stands_for"], axis=1), slots)


def can_show(rules: Rules, columns: int) -> Array:
    """By column, whether the deck has that discard."""
    return np.append(rules.deck, 1)[-columns:] > 0
