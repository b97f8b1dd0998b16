"""An env's episode: when a step is complete, who acts next, and what they may play.

A match can end before its learner has acted. The episode then still takes one step, a draw that
plays nothing, to report the result: dealing again instead would bias win rates.
"""

from garbage_env.kernel.engine import observation, recent, turns
from garbage_env.kernel.layout import DRAW, ENDED, OVER, READY, STEPPING, Array, Record
from garbage_env.kernel.support.jit import inner


@inner
def waits_for_opponent(game: Record) -> bool:
    seating = game.seating
    return seating.has_learner and game.phase != OVER and game.to_move != seating.learner


@inner
def actor(game: Record) -> int:
    """The seat whose action Python is to give next."""
    if game.seating.has_learner and game.phase == OVER:
        return game.seating.learner
    return game.to_move


@inner
def legal_actions(game: Record) -> int:
    """The actor's. A finished match offers a draw, until a step has reported its end."""
    return max(turns.legal_actions(game), (game.seating.stage != ENDED) << DRAW)


@inner
def show(game: Record, seat: int, as_env: bool, out: Array) -> None:
    """Update a seat's observation: the kind that the env gives its caller, or else a full one."""
    observation.update(game, seat, out)
    if as_env and game.seating.shows_recent:
        recent.rewrite(game, seat, out)


@inner
def before_play(game: Record) -> None:
    if game.seating.stage == READY:
        game.seating.stage = STEPPING
        if game.seating.shows_recent:
            recent.mark(game, actor(game))


@inner
def after_play(game: Record) -> bool:
    """Move on to the next stage. True if that completes a step, so that its rewards are due."""
    if waits_for_opponent(game):
        return False
    completes = game.seating.stage == STEPPING
    game.seating.stage = ENDED if completes and game.phase == OVER else READY
    return completes
