"""The compiled bots as agents: they choose from observations alone."""

from garbage_env.kernel import bits, bots, observation
from garbage_env.kernel.jit import entry, inner
from garbage_env.kernel.layout import ACTIONS, DRAW, Array


@inner
def legal_in(mask: Array) -> int:
    """A mask as a set of actions. An empty one, at a match's end, gives a draw."""
    legal = 0
    for action in range(ACTIONS):
        legal |= (mask[action] != 0) << action
    return max(legal, 1 << DRAW)


@entry
def bot_actions(scratch: Array, bot: int, observations: Array, masks: Array, out: Array) -> None:
    """`scratch` is one game. It carries the random bot's stream from call to call."""
    game = scratch[0]
    for row in range(len(out)):
        legal = legal_in(masks[row])
        observation.read(observations[row], game)
        action = bots.choose(game, bot, legal) if legal & (legal - 1) else DRAW
        out[row] = action if (legal >> action) & 1 else bits.lowest(legal)
