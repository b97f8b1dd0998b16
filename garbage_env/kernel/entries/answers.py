"""For agents' answers: the compiled bots' choices, sampled actions, and checks of observations."""

from garbage_env.kernel.engine import bots, observation
from garbage_env.kernel.layout import ACTIONS, DRAW, Array, wide
from garbage_env.kernel.support import bits, rng
from garbage_env.kernel.support.jit import entry


@entry
def bot_actions(scratch: Array, bot: int, observations: Array, masks: Array, out: Array) -> None:
    """`scratch` is one game. It carries the random bot's stream from call to call."""
    game = scratch[0]
    for row in range(len(out)):
        legal = observation.read_mask(masks[row])
        observation.read(observations[row], game)
        action = bots.choose(game, bot, legal) if legal & (legal - 1) else DRAW
        out[row] = action if (legal >> action) & 1 else bits.lowest(legal)


@entry
def sample(games: Array, rows: Array, probabilities: Array, out: Array) -> None:
    """The random number depends on the match and its step alone, and so on no batch or worker."""
    for index, row in enumerate(rows):
        key = rng.branch(games[row].match_key, rng.POLICY_BRANCH)
        left = rng.uniform(key, wide(games[row].steps))
        for action in range(ACTIONS):
            if probabilities[index, action] > 0 and left >= 0:
                out[index] = action
                left -= probabilities[index, action]


@entry
def rewrite(scratch: Array, observations: Array, out: Array) -> None:
    """Each observation as the kernel understands it. `scratch` is one game."""
    game = scratch[0]
    for row in range(len(out)):
        observation.read(observations[row], game)
        observation.write(game, 0, out[row])
