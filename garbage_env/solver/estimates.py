"""The V and Q of a policy at any table, from luck-adjusted play-outs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from garbage_env import notices
from garbage_env.agents import AgentLike, seats
from garbage_env.agents.matches import play_out
from garbage_env.errors import InputError
from garbage_env.game import batches, dealing
from garbage_env.game.cards import MASKS
from garbage_env.game.state import State
from garbage_env.inputs import checks
from garbage_env.kernel.layout import ACTIONS, ASK_AGENT, DRAW, NO_ACTION, OVER, SLOTS, Array
from garbage_env.kernel.values import luck_and_regret
from garbage_env.rules import Rules, RulesLike, resolve
from garbage_env.solver import strategies

_BLOCK = 4800  # Play-outs at a time.
_LEAST_ASKED = 1000  # Rows, so that an agent which samples by itself is found out.
_LEAST_PLAY_OUTS, _LARGE_SAMPLE = 6, 500
# A short play-out has few choices, so its rare mistakes show only in a larger sample: 750 for one
# that ends at once, and 80 for one of 40 steps.
_LEAST_SQUARED_STEPS, _STEPS_TO_START = 300_000, 20


@dataclass(frozen=True, eq=False)
class EstimatedValues:
    """What `estimate` returns, for N observations. Each action has play-outs of its own.

    Attributes:
        v: `float64[N]`, the expected return from each observation on.
        q: `float64[N, 12]`, that after each action. It is NaN where the action is illegal.
        v_error: The standard error of each `v`.
        q_error: That of each `q`.
    """

    v: Array
    q: Array
    v_error: Array
    q_error: Array


def _returns(
    state: State, players: Sequence[seats.Player], actions: Array, gamma: float
) -> tuple[Array, Array]:
    """Seat 0's luck-adjusted return in each game, and how many steps all seats took."""
    games, others = state.games, state.players - 1
    totals = np.zeros(len(games), luck_and_regret.TOTALS)
    luck, past_luck, discounts = totals["luck"][:, 0], np.zeros(len(games)), np.ones(len(games))
    actions = np.where(games["phase"] == OVER, NO_ACTION, actions)
    for asked, _ in play_out(state, players, actions, totals):
        rows = asked[games["to_move"][asked] == 0]  # Their next step begins.
        past_luck[rows] += discounts[rows] * luck[rows]
        luck[rows] = 0
        discounts[rows] *= gamma
    rewards = np.select([games["winner"] == 0, games["offender"] == 0], [1, -1], -1 / others)
    stake = 1 + 1 / others  # What a win pays more than a loss.
    return discounts * rewards - stake * (past_luck + discounts * luck), games["steps"]


def _means(
    sample: Callable[[Array], tuple[Array, Array]], count: int, precision: float
) -> tuple[Array, Array]:
    """The mean of each of `count` kinds of play-out, and its standard error.

    A sample that stops by its own spread is biased. So each kind has two samples, and each of them
    tells the other when to stop, and what its error is. A sloppy policy's returns are skewed, and
    may look steady at first. So no small sample stops before it is four times what an average
    kind needs.
    """
    sums, squares, steps = np.zeros((3, count, 2))
    means, variances = np.full((2, count, 2), np.nan)
    size, allowed = 0, 2 * precision**2  # The variance of one sample's mean.
    while len(unfinished := np.flatnonzero(np.isnan(means).any(axis=1))):
        more = max(size // 2, _LEAST_PLAY_OUTS)
        for start in range(0, total := len(unfinished) * more * 2, _BLOCK):
            numbers = np.arange(start, min(start + _BLOCK, total))
            cells = unfinished[numbers // (2 * more)], numbers % 2
            returns, lengths = sample(cells[0])
            np.add.at(sums, cells, returns)
            np.add.at(squares, cells, returns**2)
            np.add.at(steps, cells, (lengths + _STEPS_TO_START) ** 2.0)
        size += more
        spreads = np.maximum(squares - sums**2 / size, 0)
        if size == _LEAST_PLAY_OUTS:
            least_size = np.minimum(4 * spreads.mean(axis=0) / (size - 1) / allowed, _LARGE_SAMPLE)
        # With size - 3, as in Student's t, 1.96 errors are an interval for a small sample too.
        variance = spreads / (size - 3) / size
        is_enough = (variance <= allowed) & (steps >= _LEAST_SQUARED_STEPS) & (size >= least_size)
        stops = np.isnan(means) & is_enough[:, ::-1]
        means[stops], variances[stops] = sums[stops] / size, variance[:, ::-1][stops]
    return means.mean(axis=1), np.sqrt(variances.sum(axis=1)) / 2


def _players(
    agent: AgentLike, opponent: AgentLike | Sequence[AgentLike], rules: Rules
) -> list[seats.Player]:
    opponents = seats.opponents(opponent, rules)
    return [strategies.memoryless(player, rules) for player in (agent, *opponents)]


def _games(batch: Array, rules: Rules) -> tuple[State, Array]:
    """A game for each observation, with the learner on seat 0, and the learner's masks."""
    state = State.new(rules.replace(size=SLOTS), len(batch))
    masks = np.zeros((len(batch), ACTIONS), np.int8)
    for row, observation in enumerate(batch):
        game = dealing.true_to(observation, SLOTS)
        if game.field("to_move") != 0 and game.field("phase") != OVER:
            raise InputError(f"observation {row}: another player is to move, and not the learner")
        state.put(game, slice(row, row + 1))
        masks[row] = MASKS[game.legal() or 1 << DRAW]
    return state, masks


@notices.waiting("playing out the observations")
def estimate(
    agent: AgentLike,
    observations: Any,
    opponent: AgentLike | Sequence[AgentLike] = "builtin:greedy",
    rules: RulesLike = None,
    *,
    precision: float = 0.02,
    seed: int = 0,
    gamma: float = 1.0,
    skip_forced: bool = True,
    **options: Any,
) -> EstimatedValues:
    """The V and Q of a policy for some observations, at any table and size.

    They are in the env's terms, as those of `evaluate` are. Each legal action is played out to the
    end of the match many times, with the luck removed, from hidden cards that are drawn as
    `Game.from_observation` draws them. There is no other bias.

    Args:
        agent: Any agent with no memory, or its spec. It may return actions or probabilities.
        observations: The learner's full observations under these rules, `[N, 152]`. Any other
            leading axes, or none, are kept. A finished match has the value of its result.
        opponent: The agent on the other seats, or a list of them in their order after the learner.
        rules: A `Rules`, a preset's name or a mapping of options. None gives the defaults, with
            their real deck.
        precision: The largest standard error, in units of reward. Half of it takes up to four times
            as long.
        seed: Fixes the play-outs.
        gamma: The discount for each step of the env, from 0 to 1.
        skip_forced: The env's keyword. Its default there is False.
        **options: Rule options that override `rules`.

    Raises:
        InputError: An observation is not the learner's under these rules, or an agent has a memory.
        AgentError: An agent raised, or gave something other than legal actions or probabilities.
    """
    precision = checks.real("precision", precision, 1e-4, 1)
    gamma = checks.real("gamma", gamma, 0, 1)
    skip_forced = checks.boolean("skip_forced", skip_forced)
    generator = np.random.default_rng(checks.integer("seed", seed, 0))
    batch, shape = batches.checked(observations, rules := resolve(rules, **options))
    players = _players(agent, opponent, rules)
    roots, masks = _games(batch, rules)
    is_forced = (masks.sum(axis=1) == 1) & (roots.games["phase"] != OVER)
    if skip_forced and gamma < 1 and is_forced.any():
        raise InputError(
            f"observation {is_forced.argmax()} has one legal action, so its env does not skip "
            "forced steps, and gamma discounts them too; pass skip_forced=False"
        )
    asked = np.tile(np.arange(len(batch)), _LEAST_ASKED // max(len(batch), 1) + 1)
    probabilities = strategies.probabilities(players[0], rules, batch[asked], masks[asked])
    probabilities = probabilities[: len(batch)]
    # Python counts the learner's steps, so it is asked even for a compiled bot.
    roots.set_controllers(np.array([[ASK_AGENT, *seats.controllers(players)[1:]]] * 2))
    roots.ask_forced(gamma < 1 and not skip_forced)
    rows, actions = np.nonzero(masks)

    def sample(kinds: Array) -> tuple[Array, Array]:
        state = roots.part(rows[kinds])
        state.resample_each(generator.integers(1 << 64, size=len(kinds), dtype=np.uint64))
        return _returns(state, players, actions[kinds], gamma)

    q, q_error = np.full((2, *masks.shape), np.nan)
    q[rows, actions], q_error[rows, actions] = _means(sample, len(rows), precision)
    v = np.nansum(probabilities * q, axis=1)
    v_error = np.sqrt(np.nansum((probabilities * q_error) ** 2, axis=1))
    return EstimatedValues(
        *(one.reshape(shape + one.shape[1:]) for one in (v, q, v_error, q_error))
    )
