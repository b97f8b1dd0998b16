"""One step of a batch of games, each with one learner.

A game whose opponent is a Python agent stops in mid-step, with that agent's view in the output
row. Python answers for all such games at once and calls `advance` again on their rows.
"""

from garbage_env.kernel.engine import observation, seating, turns
from garbage_env.kernel.layout import ACTIONS, DRAW, NO_ACTION, NOBODY, OVER, Array, Record
from garbage_env.kernel.support.jit import entry, inner

# Stages. READY: the learner is to act. STEPPING: opponents are answering its action. OPENING:
# opponents are playing up to its first action. ENDED: the result is out, and the next step deals.
READY, STEPPING, OPENING, ENDED = range(4)

ANY_ACTION = (1 << ACTIONS) - 1


@entry
def check(actions: Array, legal: Array, illegal: Array) -> int:
    """Mark the illegal actions. Returns how many there are, or -1 if any is out of range."""
    found = 0
    for row in range(len(actions)):
        if legal[row] == ANY_ACTION:  # The match has ended, and this action will be ignored.
            continue
        if not 0 <= actions[row] < ACTIONS:
            return -1
        illegal[row] = (legal[row] >> actions[row]) & 1 == 0
        found += illegal[row]
    return found


@inner
def _waits_for_opponent(game: Record) -> bool:
    return game.phase != OVER and game.to_move != game.seating.learner


@inner
def _play(game: Record, pile: Array, action: int) -> None:
    if game.seating.stage == ENDED:
        seating.start_match(game, pile, 0, 0)
        game.seating.stage = OPENING
        action = NO_ACTION
    elif game.seating.stage == READY:
        game.seating.stage = STEPPING
    if game.phase != OVER:  # It may have ended before the learner's first action.
        seating.play_on(game, pile, action, True)


@inner
def _collect_reward(game: Record) -> float:
    reward = game.seating.unpaid[game.seating.learner]
    game.seating.unpaid[game.seating.learner] = 0.0
    return reward


@entry
def advance(
    games: Array,
    piles: Array,
    rows: Array,
    actions: Array,
    observations: Array,
    masks: Array,
    rewards: Array,
    ended: Array,
    legal: Array,
    asked: Array,
) -> int:
    """Step the games in `rows`. Returns how many wait for a Python agent.

    `asked` gets that agent's controller, or NOBODY. `legal` gets the actions that `check` is to
    accept next. `rewards` and `ended` are written only where a learner's step is complete.
    """
    waiting = 0
    for row in rows:
        game = games[row]
        _play(game, piles[row], actions[row])
        observer = game.seating.learner
        asked[row] = NOBODY
        if _waits_for_opponent(game):
            observer = game.to_move
            asked[row] = game.seating.controllers[observer]
            waiting += 1
        elif game.seating.stage == STEPPING:
            rewards[row] = _collect_reward(game)
            ended[row] = game.phase == OVER
            game.seating.stage = ENDED if game.phase == OVER else READY
        else:
            game.seating.stage = READY
        # A finished match offers a draw: an empty mask breaks samplers.
        offered = max(turns.legal_actions(game), 1 << DRAW)
        legal[row] = ANY_ACTION if game.seating.stage == ENDED else offered
        observation.write(game, observer, observations[row])
        observation.write_mask(offered, masks[row])
    return waiting
