"""Builds and keeps the value function of a rule set."""

import functools
import itertools
from typing import TypeVar, cast

import numpy as np

from garbage_env.errors import InputError
from garbage_env.game.state import State
from garbage_env.kernel.layout import MAX_PLAYERS, SLOTS, Array
from garbage_env.kernel.values import more_players
from garbage_env.kernel.values.afterstates import FittedGuide
from garbage_env.kernel.values.lookup import EndlessGuide, Guide
from garbage_env.kernel.values.more_players import RaceGuide
from garbage_env.kernel.values.race_curves import TURNS, fill_endings
from garbage_env.rules import Rules
from garbage_env.values import fitted
from garbage_env.values.match_solver import needs_numbers, positions_up_to, solve_matches

AnyGuide = TypeVar("AnyGuide", bound=Guide | EndlessGuide)


def is_exact(rules: Rules) -> bool:
    return rules.players == 2 and rules.endless_deck


def require_two_players(rules: Rules, who: str) -> None:
    if rules.players != 2:
        raise InputError(
            f"{who} needs two players, not {rules.players}; "
            "the expert and lookahead agents play at larger tables"
        )


@functools.lru_cache(maxsize=64)
def at_any_size(rules: Rules) -> Rules:
    """The rules that stand for all that share one guide."""
    return rules.replace(size=SLOTS)


@functools.lru_cache(maxsize=64)
def as_solved(rules: Rules) -> Rules:
    """The rules that stand for all that share one endless guide."""
    return rules.replace(size=SLOTS, endless_deck=True)


_fitted_guide = functools.lru_cache(maxsize=8)(fitted.build)


def guide_for(rules: Rules) -> Guide:
    """The solver's chances where it has them, else the fitted. Each thread needs its own call."""
    if is_exact(rules):
        return solve_matches(as_solved(rules))[0]
    return for_this_thread(_fitted_guide(at_any_size(rules)))


def endless_guide_for(rules: Rules) -> EndlessGuide:
    """`guide_for` without the unseen counts: the solver's chances, or for more players a race."""
    if rules.players == 2:
        return solve_matches(as_solved(rules))[0]
    return for_this_thread(_race_guide(as_solved(rules)))


def for_this_thread(guide: AnyGuide) -> AnyGuide:
    if isinstance(guide, RaceGuide):
        return cast(AnyGuide, guide._replace(work=np.zeros(1, more_players.WORK)))
    if isinstance(guide, FittedGuide):
        return cast(AnyGuide, guide._replace(**fitted.scratch_space()))
    return guide


def opening_chances(rules: Rules) -> list[float]:
    """Each seat's chance before the first deal, where seat 0 starts."""
    if is_exact(rules):
        first = solve_matches(as_solved(rules))[1][(rules.sizes[0], rules.sizes[1]), 0]
        return [first, 1 - first]
    index = (fitted.every_size(rules.players) == rules.sizes).all(axis=1).argmax()
    return _fitted_guide(at_any_size(rules)).before_round[index, 0, : rules.players].tolist()


def _still_playing(endings: Array, whose: int) -> Array:
    """A player's chance to last each number of turns, where the neighbour does not finish first."""
    reached = np.maximum(1 - (endings.cumsum(axis=1) - endings), 1e-12)
    hazard = np.minimum(endings / reached, 1)[:, whose::2]
    return np.pad((1 - hazard).cumprod(axis=1), ((0, 0), (1, 0)), constant_values=1)


@functools.lru_cache(maxsize=8)
def _race_guide(rules: Rules) -> RaceGuide:
    games, positions = State.new(rules).games, positions_up_to(SLOTS)
    curves = [np.ones((1, TURNS + 1))]  # more_players.ABSENT
    first_curves = np.zeros((2, 2, 2), np.int64)
    for needs in itertools.product({needs_numbers(rules, size) for size in (1, 2)}, repeat=2):
        endings = np.zeros((2, len(positions), 2 * TURNS))
        fill_endings(games, positions, np.array(needs), endings)
        for whose in (more_players.MOVES_FIRST, more_players.MOVES_SECOND):
            first_curves[int(needs[0]), int(needs[1]), whose] = sum(map(len, curves))
            curves.append(_still_playing(endings[0], whose))
    before_round = np.zeros((SLOTS**rules.players, MAX_PLAYERS, MAX_PLAYERS))
    guide = RaceGuide(
        first_curves,
        np.concatenate(curves, dtype=np.float32),
        np.zeros((*before_round.shape, MAX_PLAYERS)),
        np.zeros(1, more_players.WORK),
    )
    more_players.fill_stakes(guide, games, before_round)
    return guide
