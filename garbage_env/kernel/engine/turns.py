"""The rules: deals, turns, rounds and the match.

A step is `begin` (the chosen action) and then `carry_on` (one forced card movement at a time)
until a player must choose. Luck adjustment and the events of a step run the same two functions
and look at the game in between.
"""

from garbage_env.kernel.engine import deck
from garbage_env.kernel.layout import (
    CARD_KINDS,
    DRAW,
    DRAWING,
    FINISH_EXCEPT_LAST_ROUND,
    FINISH_NEVER,
    FIRST_SLOT,
    HOLDING,
    NO_CARD,
    NOBODY,
    OVER,
    PLACING_WILD,
    RESTING_PHASES,
    ROUND_OVER,
    START_AFTER_WINNER,
    START_WINNER,
    STOCK_POOL,
    TAKE,
    WILD,
    WILD_BIT,
    Array,
    Record,
    wide,
)
from garbage_env.kernel.support.jit import inner, shared


@inner
def next_seat(players: int, seat: int) -> int:
    return (seat + 1) * (seat + 1 < players)


@inner
def needs_real_numbers(wilds_finish: int, size: int) -> bool:
    return wilds_finish == FINISH_NEVER or (wilds_finish == FINISH_EXCEPT_LAST_ROUND and size == 1)


@inner
def ends_match(single_round: bool, size: int) -> bool:
    """Whether finishing a tableau of this size wins the match."""
    return single_round or size == 1


@inner
def next_starter(option: int, players: int, starter: int, round_winner: int) -> int:
    if option == START_WINNER:
        return round_winner
    return next_seat(players, round_winner if option == START_AFTER_WINNER else starter)


@inner
def update_accepts(game: Record, seat: int) -> None:
    """Work out which cards a seat can play. None: it has finished."""
    face_down = game.face_down[seat]
    bouncing = game.wilds[seat] * game.rules.wilds_bounce
    if face_down:
        game.accepts[seat] = face_down | bouncing | WILD_BIT
    else:
        game.accepts[seat] = bouncing * needs_real_numbers(
            game.rules.wilds_finish, game.sizes[seat]
        )


@inner
def is_playable(game: Record, card: int) -> bool:
    return (game.accepts[game.to_move] >> card) & 1 == 1


@inner
def legal_actions(game: Record) -> int:
    if game.phase == DRAWING:
        return 1 << DRAW | (game.top != NO_CARD and is_playable(game, game.top)) << TAKE
    if game.phase == PLACING_WILD:
        return game.face_down[game.to_move] << FIRST_SLOT
    return 0


@shared
def deal(game: Record, pile: Array, stacked: int) -> None:
    """Start the next round. If `stacked`, the caller has filled the pile, that many in order."""
    game.round += 1
    game.reshuffles = game.marks.since_deal = game.marks.since_shuffle = 0
    deck.set_shuffle_key(game)
    for card in range(CARD_KINDS):
        game.pools[STOCK_POOL, card] = game.rules.deck[card]
    if not (stacked or game.rules.endless_deck):
        deck.lay_out(game, pile, STOCK_POOL)
    game.stock_at = 0
    game.shuffled_to = stacked
    for seat in range(game.rules.players):
        game.face_down[seat] = (1 << game.sizes[seat]) - 1
        game.wilds[seat] = 0
        update_accepts(game, seat)
        deck.deal_face_down(game, pile, seat)
    game.discards = 0
    game.top = game.hand = NO_CARD
    if game.rules.opening_discard:
        deck.discard(game, pile, _draw(game, pile))
    game.finisher = NOBODY
    game.to_move = game.starter
    game.phase = DRAWING


@inner
def _draw(game: Record, pile: Array) -> int:
    card = deck.next_card(game, pile)
    deck.reveal(game, STOCK_POOL, card)
    return card


@inner
def fill_slot(game: Record, slot: int, card: int) -> None:
    """The public side of a placement: the slot shows `card`."""
    seat, bit = game.to_move, 1 << slot
    game.face_down[seat] &= ~bit
    game.wilds[seat] = game.wilds[seat] & ~bit | bit * (card == WILD)
    update_accepts(game, seat)


@inner
def _place(game: Record, slot: int) -> None:
    """Swap the card in hand with the one in a slot."""
    seat, card = game.to_move, game.hand
    game.hand = game.tableaus[seat, slot]
    game.tableaus[seat, slot] = card
    if (game.face_down[seat] >> slot) & 1:
        deck.reveal(game, deck.face_down_pool(game), game.hand)
    fill_slot(game, slot, card)


@inner
def _pay(game: Record, winner: int) -> None:
    for seat in range(game.rules.players):
        game.seating.unpaid[seat] += 1.0 if seat == winner else -1.0 / (game.rules.players - 1)


@inner
def end_turn(game: Record) -> None:
    seat, rules = game.to_move, game.rules
    following = next_seat(rules.players, seat)
    if game.accepts[seat] == 0:
        if game.finisher == NOBODY:
            game.finisher = seat
        if ends_match(rules.single_round, game.sizes[seat]):
            game.winner = seat
            game.phase = OVER
            _pay(game, game.finisher if game.seating.pays_rounds else seat)
            return
    if game.finisher != NOBODY and (not rules.last_turn or following == game.finisher):
        game.phase = ROUND_OVER
    else:
        game.to_move = following
        game.phase = DRAWING


@inner
def _settle_round(game: Record) -> None:
    rules = game.rules
    if game.seating.pays_rounds:
        _pay(game, wide(game.finisher))
    for seat in range(rules.players):
        game.sizes[seat] -= game.accepts[seat] == 0
    game.starter = next_starter(rules.next_starter, rules.players, game.starter, game.finisher)


@inner
def must_reshuffle(game: Record, action: int) -> bool:
    return deck.stock_is_empty(game) and action == DRAW


@inner
def begin(game: Record, pile: Array, action: int) -> None:
    """Play a legal action, up to the first card that it brings into the hand."""
    game.steps += 1
    game.turns += action < FIRST_SLOT
    if must_reshuffle(game, action):
        deck.reshuffle(game, pile)
    if action == DRAW:
        game.hand = _draw(game, pile)
    elif action == TAKE:
        game.hand = deck.take_discard(game, pile)
    else:
        _place(game, action - FIRST_SLOT)
    game.phase = HOLDING


@inner
def is_mid_step(game: Record) -> bool:
    return game.phase >= RESTING_PHASES


@inner
def carry_on(game: Record, pile: Array) -> None:
    """Make the one move that the rules force in the middle of a step."""
    if game.phase == ROUND_OVER:
        _settle_round(game)
        deal(game, pile, 0)
    elif not is_playable(game, game.hand):
        deck.discard(game, pile, game.hand)
        game.hand = NO_CARD
        end_turn(game)
    elif game.hand == WILD:
        game.phase = PLACING_WILD
    else:
        _place(game, game.hand)


@inner
def play(game: Record, pile: Array, action: int) -> None:
    """Play a legal action and the chain that follows it."""
    begin(game, pile, action)
    while is_mid_step(game):
        carry_on(game, pile)


@inner
def forfeit(game: Record) -> None:
    game.offender = game.to_move
    game.seating.unpaid[game.to_move] -= 1.0
    game.phase = OVER
