"""How fast one player finishes beside the neighbour who discards to them, for more_players.py.

The two play an endless deck by themselves. They take numbers, and wilds where wilds finish.
"""

from garbage_env.kernel.layout import Array, Record
from garbage_env.kernel.support.jit import entry, inner
from garbage_env.kernel.values import positions
from garbage_env.kernel.values.positions import KINDS, OWN, SHARED, WILD_KIND, Position

TURNS = 32  # The horizon, in turns of each player.


@inner
def _play(at: Position, kind: int, needs_numbers: bool, rules: Record) -> Position:
    if kind == WILD_KIND and not rules.wilds_bounce:
        kind = SHARED if at.shared else OWN
    return positions.after_playing(at, kind, needs_numbers)


@inner
def _add_endings(
    endings: Array, needs_numbers: Array, side: int, at: Position, rules: Record, turn: int
) -> None:
    """The chance that the round ends in this turn (0 is the mover's), from a fresh card."""
    total = 0.0
    for kind in range(KINDS):
        player, now, card, turns_left = side, at, kind, turn
        plays = positions.can_play(now, card)
        if not plays:
            player, now, card = 1 - side, positions.swapped(at), positions.swapped_kind(kind)
            turns_left -= 1
            declines = card == WILD_KIND and needs_numbers[player]
            plays = positions.can_play(now, card) and not declines
        if plays:
            turns_a_card = now.face_down > 0
            now = _play(now, card, needs_numbers[player], rules)
            if not turns_a_card and not positions.has_finished(now):
                player, now, turns_left = 1 - player, positions.swapped(now), turns_left - 1
        if turns_left >= 0:
            ends = endings[player, positions.row_of(now), turns_left]
            total += positions.chance_of(at, kind, rules) * ends
    endings[side, positions.row_of(at), turn] = total


@entry
def fill_endings(games: Array, ordered: Array, needs_numbers: Array, endings: Array) -> None:
    """Fill `endings[side, row, turn]`. `ordered` are sorted by how much is left to play."""
    for counts in ordered:
        for turn in range(2 * TURNS):
            at = positions.from_row(counts)
            for side in range(2):
                if positions.has_finished(at):
                    endings[side, positions.row_of(at), turn] = turn == 0
                elif not positions.has_finished(positions.swapped(at)):
                    _add_endings(endings, needs_numbers, side, at, games[0].rules, turn)
                at = positions.swapped(at)
