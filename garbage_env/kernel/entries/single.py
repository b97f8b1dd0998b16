"""What Python calls to work on one game, held as a batch of one."""

from garbage_env.kernel.engine import deck, episodes, observation, seating, turns
from garbage_env.kernel.layout import FACE_DOWN_POOL, NO_ACTION, OPENING, STOCK_POOL, Array, Record
from garbage_env.kernel.support import rng
from garbage_env.kernel.support.jit import Shortcut, entry, inner


@entry
def start(games: Array, piles: Array, rule_sets: Array, first: int, stacked: int) -> None:
    """Deal each game's next match."""
    for row in range(len(games)):
        seating.start_match(games[row], piles[row], rule_sets, first, stacked)


@entry
def step(games: Array, piles: Array, action: int, in_episode: bool) -> tuple[bool, int, int, bool]:
    """Play an action in 0-11 or an order. An illegal action changes nothing.

    In an env's episode, all that follows without a question is played too. Returns whether the
    action was legal, who acts next, their legal actions (none after the end) and whether rewards
    wait to be collected.
    """
    game = games[0]
    legal = episodes.legal_actions(game) if in_episode else turns.legal_actions(game)
    allowed = action <= NO_ACTION or (legal >> action) & 1 == 1
    if allowed:
        if in_episode:
            episodes.before_play(game)
        seating.play_on(game, piles[0], action, in_episode)
        if in_episode:
            episodes.after_play(game)
        legal = episodes.legal_actions(game) if in_episode else turns.legal_actions(game)
    rewards_wait = False
    for seat in range(game.rules.players):
        rewards_wait |= game.seating.unpaid[seat] != 0
    return allowed, episodes.actor(game), legal, rewards_wait


@entry
def observe(games: Array, observer: int, as_env: bool, out: Array, mask: Array) -> None:
    """Write a seat's observation, and its mask in an episode."""
    game = games[0]
    observation.prepare(game.rules, out)
    episodes.show(game, observer, as_env, out)
    observation.write_mask(episodes.legal_actions(game) * (observer == episodes.actor(game)), mask)


quick_start, quick_step, quick_observe = Shortcut(start), Shortcut(step), Shortcut(observe)


@entry
def settle_stock(games: Array, piles: Array, stock: Array) -> None:
    """Draw the whole stock of a copy of a game, to learn its order."""
    for index in range(len(stock)):
        stock[index] = deck.next_card(games[0], piles[0])


@entry
def resume(games: Array, needs_key: bool) -> None:
    """Work out the fields that follow from those that a snapshot sets."""
    game = games[0]
    if needs_key:
        seating.take_next_key(game)
    deck.set_shuffle_key(game)
    seating.seat_players(game)
    game.seating.stage, game.seating.has_acted = OPENING, 0
    for seat in range(game.rules.players):
        turns.update_accepts(game, seat)


@inner
def _resample(game: Record, pile: Array) -> None:
    game.match_key = rng.branch(game.seating.seed, rng.RESAMPLE_BRANCH)
    game.shuffle_key = rng.branch(game.match_key, rng.RESAMPLE_BRANCH)
    game.shuffled_to = 0
    pool = deck.face_down_pool(game)
    if not game.rules.endless_deck:
        deck.lay_out(game, pile, pool)
    for seat in range(game.rules.players):
        deck.deal_face_down(game, pile, seat)
    if pool == FACE_DOWN_POOL:
        deck.lay_out(game, pile, STOCK_POOL)
    deck.set_shuffle_key(game)


@entry
def resample(games: Array, piles: Array) -> None:
    """Determinize: deal the hidden cards anew, from each game's public counts and seed alone."""
    for row in range(len(games)):
        _resample(games[row], piles[row])
