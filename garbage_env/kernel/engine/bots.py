"""The baseline bots. They read only the fields that an observation holds."""

from garbage_env.kernel.engine import deck
from garbage_env.kernel.layout import (
    COUNTER,
    DRAW,
    DRAW_ONLY,
    DRAWING,
    FACE_DOWN_POOL,
    FIRST_SLOT,
    NUMBERS_ONLY,
    RANDOM,
    SLOTS,
    STOCK_POOL,
    TAKE,
    WILD,
    Record,
)
from garbage_env.kernel.support import bits, rng
from garbage_env.kernel.support.jit import inner


@inner
def _any_of(game: Record, legal: int) -> int:
    key = rng.branch(game.match_key, rng.BOT_BRANCH)
    for _ in range(rng.below(key, game.bot_draws, bits.count(legal))):
        legal &= legal - 1
    game.bot_draws += 1
    return bits.lowest(legal)


@inner
def _scarcest_slot(game: Record) -> int:
    """The face-down slot whose own number has the fewest unseen copies; the lowest in a tie."""
    best, fewest = 0, 1 << 30
    two_pools = deck.face_down_pool(game) == FACE_DOWN_POOL
    for slot in range(SLOTS):
        unseen = game.pools[STOCK_POOL, slot] + two_pools * game.pools[FACE_DOWN_POOL, slot]
        if (game.face_down[game.to_move] >> slot) & 1 and unseen < fewest:
            best, fewest = slot, unseen
    return best


@inner
def choose(game: Record, bot: int, legal: int) -> int:
    """A bot's pick among two or more legal actions."""
    if bot == RANDOM:
        return _any_of(game, legal)
    if game.phase == DRAWING:
        declines = bot == DRAW_ONLY or (bot == NUMBERS_ONLY and game.top == WILD)
        return DRAW if declines else TAKE
    if bot == COUNTER:
        return FIRST_SLOT + _scarcest_slot(game)
    return bits.lowest(legal)
