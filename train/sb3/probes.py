"""Real positions to try a policy on, and a test of whether observations are real ones."""

import functools

import numpy as np

from garbage_env import agents
from garbage_env.envs.vector import GarbageVectorEnv
from garbage_env.errors import InputError
from garbage_env.game.observations import SIZE, SLICES, cover_others, rules_in, views
from garbage_env.kernel.layout import SLOTS, Array
from garbage_env.rules import Rules

# Between them these set every field of the observation. The default rules come first.
_RULE_SETS = (
    Rules(),
    Rules.preset("classic", wilds_bounce=False, opening_discard=True, next_starter="rotate"),
    Rules(players=3, size=4, last_turn=True, wilds_finish="except_last_round", endless_deck=True),
    Rules(players=4, copies=5, garbage=1, single_round=True, next_starter="after_winner"),
)
_GAMES, _STEPS = 8, 64
_MARKS = ("face_down", "wilds", "discard", "phase", "to_move", "starter", "finisher", "reshuffled")


@functools.cache
def sample(observation: str = "full") -> tuple[Array, Array]:
    """The observations and masks of some 2,000 choices, from all stages of play."""
    seen, masks, chooser = [], [], agents.make("builtin:random", seed=0)
    for rules in _RULE_SETS:
        env = GarbageVectorEnv(
            _GAMES, rules, observation=observation, skip_forced=True, autoreset_mode="same_step"
        )
        observations, infos = env.reset(seed=0)
        for _ in range(_STEPS):
            seen.append(observations)
            masks.append(infos["action_mask"])
            observations, *_, infos = env.step(chooser(observations, masks[-1]))
    return np.concatenate(seen), np.concatenate(masks)


def are_real(observations: Array, kind: str = "full") -> bool:
    """Whether an env could have given each of these as it stands."""
    if observations.ndim != 2 or observations.shape[1] != SIZE:
        return False
    some = observations.astype(np.float32)[:: len(observations) // 256 + 1]
    return all(_is_real(one, kind) for one in some)


def share_of_blurred_marks(observations: Array) -> float:
    """Of the values that an env gives as 0 or 1, how many are far from both."""
    marks = np.concatenate([observations[:, SLICES[name]] for name in _MARKS], axis=1)
    return float(np.mean(np.minimum(np.abs(marks), np.abs(marks - 1)) > 0.1))


def _is_real(observation: Array, kind: str) -> bool:
    if not ((observation >= 0) & (observation <= 1)).all():
        return False
    try:
        rules = rules_in(observation[SLICES["players"].start :].tobytes())
    except InputError:
        return False
    seen = views(observation)
    stock, hidden = seen.stock_pool * rules.deck, seen.face_down_pool * rules.deck
    counts = np.concatenate([stock, hidden, seen.sizes * SLOTS])
    unseen = seen.stock_size * rules.cards + seen.face_down.sum()
    in_pools = stock.sum() + hidden.sum() * seen.reshuffled
    adds_up = abs(in_pools - (rules.cards if rules.endless_deck else unseen)) < 1e-2
    adds_up |= np.array_equal(cover_others(observation.copy()), observation)  # A task hides some.
    return bool(
        all(np.isin(getattr(seen, name), (0, 1)).all() for name in _MARKS)
        and seen.phase.sum() == seen.to_move.sum() == seen.starter.sum() == 1
        and np.count_nonzero(seen.sizes) == rules.players
        and np.allclose(counts, counts.round(), rtol=0, atol=1e-3)
        and (seen.stock_size in (0, 1) if kind == "recent" else adds_up)
    )
