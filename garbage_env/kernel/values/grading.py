"""Splits a match's result into the luck of each card and the regret of each choice."""

import numpy as np

from garbage_env.kernel.engine import moves, turns
from garbage_env.kernel.layout import (
    ACTIONS,
    CARD_KINDS,
    DRAW,
    FIRST_SLOT,
    MAX_PLAYERS,
    NO_ACTION,
    TAKE,
    WILD,
    Array,
    Record,
)
from garbage_env.kernel.support.jit import entry, inner
from garbage_env.kernel.values import lookup
from garbage_env.kernel.values.lookup import Guide

PASSES_NUMBER, TAKES_NUMBER, PASSES_WILD, TAKES_WILD, MISPLACES_WILD = range(5)
MISTAKE_KINDS = 5

GRADE = np.dtype(
    [
        ("luck", np.float64, MAX_PLAYERS),
        ("regret", np.float64, (MAX_PLAYERS, MISTAKE_KINDS)),
        ("mistakes", np.int64, (MAX_PLAYERS, MISTAKE_KINDS)),
    ]
)


@inner
def _best_action(guide: Guide, game: Record, legal: int) -> tuple[int, float]:
    best_action, best = DRAW, -1.0
    for action in range(ACTIONS):
        if (legal >> action) & 1:
            value = lookup.action_value(guide, game, action, game.to_move)
            if value > best:
                best_action, best = action, value
    return best_action, best


@inner
def mistake_kind(discard: int, action: int) -> int:
    if action >= FIRST_SLOT:
        return MISPLACES_WILD
    if discard == WILD:
        return TAKES_WILD if action == TAKE else PASSES_WILD
    return TAKES_NUMBER if action == TAKE else PASSES_NUMBER


@inner
def add_regret(guide: Guide, game: Record, action: int, grade: Record) -> None:
    """Charge the mover for a legal action that is about to be played."""
    others = turns.legal_actions(game) & ~(1 << action)
    if others == 0 or (action >= FIRST_SLOT and game.rules.wilds_bounce):
        return
    seat = game.to_move
    cost = _best_action(guide, game, others)[1] - lookup.action_value(guide, game, action, seat)
    if cost > lookup.TIE:
        kind = mistake_kind(game.top, action)
        grade.regret[seat, kind] += cost
        grade.mistakes[seat, kind] += 1


@inner
def _add_opening_luck(guide: Guide, game: Record, luck: Array) -> None:
    got = game.top
    for card in range(CARD_KINDS):
        game.top = card
        weight = (card == got) - game.rules.deck[card] / game.rules.cards
        action = _best_action(guide, game, turns.legal_actions(game))[0]
        for seat in range(game.rules.players):
            luck[seat] += weight * lookup.action_value(guide, game, action, seat)
    game.top = got


@inner
def add_luck(guide: Guide, game: Record, source: int, grade: Record) -> None:
    """Credit the card that a move has just revealed from `source`, if any."""
    if source == moves.OPENING_DISCARD:
        _add_opening_luck(guide, game, grade.luck)
    elif source != moves.NOTHING_NEW:
        lookup.add_luck(guide, game, source, grade.luck)


@inner
def play(guide: Guide, game: Record, pile: Array, action: int, grade: Record) -> None:
    """`turns.play`, graded."""
    add_regret(guide, game, action, grade)
    while action != NO_ACTION or turns.is_mid_step(game):
        add_luck(guide, game, moves.make(game, pile, action), grade)
        action = NO_ACTION


@entry
def add_first_luck(guide: Guide, games: Array, grades: Array) -> None:
    """Credit the opening discard of games that were just dealt."""
    for row in range(len(games)):
        _add_opening_luck(guide, games[row], grades[row].luck)


@entry
def action_values(guide: Guide, games: Array, out: Array) -> None:
    """Fill `out[action, seat]` for the legal actions."""
    game = games[0]
    for action in range(ACTIONS):
        if (turns.legal_actions(game) >> action) & 1:
            for seat in range(game.rules.players):
                out[action, seat] = lookup.action_value(guide, game, action, seat)
