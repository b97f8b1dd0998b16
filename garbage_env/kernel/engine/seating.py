"""Seats players at a game, and plays for those that need not be asked."""

from garbage_env.kernel.engine import bots, turns
from garbage_env.kernel.layout import (
    ASK_AGENT,
    ASK_ALWAYS,
    FORFEIT,
    NO_ACTION,
    NOBODY,
    OPENING,
    OVER,
    Array,
    Record,
    wide,
)
from garbage_env.kernel.support import bits, rng
from garbage_env.kernel.support.jit import inner


@inner
def seat_players(game: Record) -> None:
    """Put the learner, if any, on its seat, and the rest of the lineup around it in seat order."""
    seating = game.seating
    for seat in range(game.rules.players):
        place = 0 if seat == seating.learner else seat + (seat < seating.learner)
        seating.controllers[seat] = seating.lineup[place]


@inner
def take_next_key(game: Record) -> None:
    """Give the game the randomness of the next match from its seed."""
    game.match_key = rng.branch(rng.branch(game.seating.seed, 0), game.seating.matches)
    game.seating.matches += 1


@inner
def _pick_rules(game: Record, rule_sets: Array) -> None:
    if len(rule_sets) > 1:
        game.seating.rule_set = rng.below(game.match_key, rng.RULES_BRANCH, len(rule_sets))
        game.rules = rule_sets[game.seating.rule_set]


@inner
def _starting_size(game: Record, seat: int) -> int:
    size = wide(game.rules.sizes[seat])
    if game.seating.random_sizes:
        return 1 + rng.below(rng.branch(game.match_key, rng.SIZES_BRANCH), seat, size)
    return size


@inner
def start_match(game: Record, pile: Array, rule_sets: Array, first: int, stacked: int) -> None:
    take_next_key(game)
    _pick_rules(game, rule_sets)
    seating, rules = game.seating, game.rules
    seating.learner = seating.wanted_seat
    if seating.has_learner and seating.wanted_seat == NOBODY:
        seating.learner = rng.below(game.match_key, rng.SEAT_BRANCH, rules.players)
    seat_players(game)
    for seat in range(rules.players):
        game.sizes[seat] = _starting_size(game, seat)
        seating.unpaid[seat] = 0.0
        game.marks.last_call[seat] = 0
    game.round = game.turns = game.steps = game.bot_draws = 0
    game.winner = game.offender = NOBODY
    game.starter, seating.stage, seating.has_acted = first, OPENING, 0
    turns.deal(game, pile, stacked)


@inner
def own_action(game: Record) -> int:
    """The action that the kernel plays unasked, or NO_ACTION."""
    legal = turns.legal_actions(game)
    controller = game.seating.controllers[game.to_move]
    if legal == 0 or controller == ASK_ALWAYS:
        return NO_ACTION
    if legal & (legal - 1) == 0 and not (controller >= ASK_AGENT and game.seating.asks_forced):
        return bits.lowest(legal)
    return bots.choose(game, controller, legal) if controller < ASK_ALWAYS else NO_ACTION


@inner
def play_on(game: Record, pile: Array, action: int, ahead: bool) -> None:
    """Play a legal action or an order and, if `ahead`, all that follows without a question."""
    if game.phase == OVER:
        return
    if action == FORFEIT:
        turns.forfeit(game)
        return
    while True:
        if action != NO_ACTION:
            turns.play(game, pile, action)
        action = own_action(game) if ahead else NO_ACTION
        if action == NO_ACTION:
            return
