"""Prepares the call of an agent that has recurrent state, or that takes "recent" observations."""

from garbage_env.kernel.engine import recent
from garbage_env.kernel.layout import Array
from garbage_env.kernel.support.jit import entry


@entry
def prepare_call(
    games: Array,
    rows: Array,
    last_calls: Array,
    call: int,
    shows_recent: bool,
    observations: Array,
    starts: Array,
) -> None:
    """Mark the seat to move in each of `rows`, as asked in the call of this number.

    `last_calls` has, for each, the last call that its agent answered for it. Where the game was not
    marked in that call, what the agent remembers is of another game, and so it `starts` afresh.
    """
    for index, row in enumerate(rows):
        game = games[row]
        seat = game.to_move
        starts[index] = last_calls[index] == 0 or last_calls[index] != game.marks.last_call[seat]
        if starts[index]:
            recent.forget(game, seat)
        if shows_recent:
            recent.rewrite(game, seat, observations[index])
        recent.mark(game, seat)
        game.marks.last_call[seat] = call
