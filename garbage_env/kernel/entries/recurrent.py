"""Prepares the call of an agent that has a memory, or that takes "recent" observations."""

from garbage_env.kernel.engine import recent
from garbage_env.kernel.layout import Array
from garbage_env.kernel.support.jit import entry


@entry
def brief_movers(
    games: Array,
    rows: Array,
    tickets: Array,
    ticket: int,
    shows_recent: bool,
    observations: Array,
    starts: Array,
) -> None:
    """Mark the seat to move in each of `rows`, as asked in the call that has this `ticket`.

    `tickets` has, for each, the last call that its agent answered for it. Where the game was not
    marked in that call, what the agent remembers is of another game, and so it `starts` afresh.
    """
    for index, row in enumerate(rows):
        game = games[row]
        seat = game.to_move
        starts[index] = tickets[index] == 0 or tickets[index] != game.marks.ticket[seat]
        if starts[index]:
            recent.forget(game, seat)
        if shows_recent:
            recent.rewrite(game, seat, observations[index])
        recent.mark(game, seat)
        game.marks.ticket[seat] = ticket
