"""The PettingZoo environment."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, SupportsIndex

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from garbage_env.envs.allocator import blank_rows
from garbage_env.envs.descriptions import described
from garbage_env.envs.one_game import OneGame, Outcome
from garbage_env.envs.setup import RENDER_FPS, RENDER_MODES, Setup, observation_space, require_reset
from garbage_env.errors import IllegalActionError, StateError, unknown
from garbage_env.game import snapshots
from garbage_env.inputs import checks
from garbage_env.kernel.entries.single import quick_observe, quick_step
from garbage_env.kernel.layout import ACTIONS, Array
from garbage_env.rules import RulesLike


@described
class GarbageAECEnv(OneGame, AECEnv):
    """Garbage as a PettingZoo env, in which you play every seat: `player_0` and up.

    `garbage_env.env` is this class. Its checks are built in, so it needs no wrapper.

    Action Space:
        $actions

    Observation Space:
        $observation
        It comes in a dict, as `"observation"` beside `"action_mask"`.

    Rewards:
        $rewards

    Starting State:
        $start

    Episode End:
        $end
        All agents end on the same step.

    Args:
        $rules
        $keywords
        max_cycles: Truncate every agent after this many steps times the number of players.
        $options

    Version History:
        $versions
    """

    metadata = {  # noqa: RUF012
        "name": "garbage_v0",
        "render_modes": RENDER_MODES,
        "render_fps": RENDER_FPS,
        "is_parallelizable": False,
    }

    def __init__(
        self,
        rules: RulesLike | Sequence[RulesLike] = None,
        *,
        random_sizes: bool = False,
        observation: str = "full",
        reward: str = "match",
        remove_luck: float = 0.0,
        skip_forced: bool = False,
        on_illegal: str = "forfeit",
        render_mode: str | None = None,
        max_cycles: int | None = None,
        **options: Any,
    ) -> None:
        self._take_setup(setup := Setup(locals()))
        self.possible_agents = [f"player_{seat}" for seat in range(setup.players)]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=observation_space(observation),
                action_mask=spaces.Box(0, 1, (ACTIONS,), np.int8),
            )
            for agent in self.possible_agents
        }
        self.action_spaces = {agent: spaces.Discrete(ACTIONS) for agent in self.possible_agents}
        self.state_space = observation_space()
        self.agents: list[str] = []
        self._blanks: list[tuple[Array, Array]] = []
        self._never_seeded, self._stepped = True, False
        self._until_max_cycles = 0  # Steps; 0 with no such limit.

    def __getstate__(self) -> Any:
        self._blanks.clear()  # A copy must not hand out the same rows.
        return super().__getstate__()

    def observation_space(self, agent: str) -> spaces.Space:
        """A `Dict` of the `"observation"` and the `"action_mask"`.

        Args:
            agent: Any agent's name. They all have the same space.
        """
        return self.observation_spaces[checks.choice("agent", agent, self.possible_agents)]

    def action_space(self, agent: str) -> spaces.Space:
        """`Discrete(12)`.

        Args:
            agent: Any agent's name. They all have the same space.
        """
        return self.action_spaces[checks.choice("agent", agent, self.possible_agents)]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Deal the next match.

        Args:
            seed: Starts the series of matches that this seed gives. None goes on in the series.
            options: `"deck"`, `"first"` or `"snapshot"`, to fix how the match starts.
        """
        state = self._kernel_state.copy()
        if seed is not None or self._never_seeded:  # Fresh entropy each time keeps copies apart.
            state.seed(seed)
        seat, kept = self._begin(state, options, opponents=())
        self._never_seeded &= seed is None
        self._until_max_cycles = (self._setup.max_cycles or 0) * len(self.possible_agents)
        self.agents = self.possible_agents[:]
        self.agent_selection = self.agents[seat]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        unread = snapshots.rewards(kept, "unread", state.rules)
        self._cumulative_rewards = dict(zip(self.agents, unread, strict=True))
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {"illegal": False} for agent in self.agents}
        self._skip_agent_selection = None
        self._stepped, self._plain = True, not (self._viewer or self._setup.luck)
        self._show_deal()

    def observe(self, agent: str) -> dict[str, Array]:
        """The `"observation"` from one seat, and its `"action_mask"`: zeros unless it is to move.

        Args:
            agent: That seat's name, such as `"player_0"`.
        """
        seat, state = self._seats.get(agent), self._kernel_state
        if seat is None or not state.is_dealt:
            require_reset(state)
            raise unknown("agent", agent, self.possible_agents)
        if not self._blanks:
            self._blanks = blank_rows()
        observation, mask = self._blanks.pop()
        quick_observe.call(state.games, seat, True, observation, mask)
        return {"observation": observation, "action_mask": mask}

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """What the agent to act is to know.

        Args:
            observe: False gives None in place of the observation.

        Returns:
            Its observation, its rewards since it last acted, whether it is terminated, whether it
            is truncated, and an info that says whether its last action was `"illegal"`.
        """
        if not self.agents:
            require_reset(self._kernel_state)
            raise StateError("the match is over and every agent has left; call reset()")
        agent = self.agent_selection
        observation = self.observe(agent) if observe else None
        terminated, truncated = self.terminations[agent], self.truncations[agent]
        return (
            observation,
            self._cumulative_rewards[agent],
            terminated,
            truncated,
            self.infos[agent],
        )

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        """The agent to act, again and again until all have left. Call `step` for each.

        Args:
            max_iter: The most turns to give.
        """
        require_reset(self._kernel_state)
        return self._turns(max_iter)

    def _turns(self, most: int) -> Iterator[str]:
        for _ in range(math.ceil(min(most, sys.maxsize))):
            if not self.agents:
                return
            self._stepped = False
            yield self.agent_selection
            if not self._stepped:
                raise StateError("call step() or reset() in each pass of an agent_iter() loop")

    def step(self, action: SupportsIndex | None) -> None:
        """Play for the agent to act.

        Args:
            action: From 0 to 11, or None once that agent is terminated or truncated. One that
                the mask forbids is dealt with as `on_illegal` says.
        """
        played, state = False, self._kernel_state
        # A wrapper ends an agent by setting one of its flags.
        if self._plain and not (
            self.truncations[agent := self.agent_selection] or self.terminations[agent]
        ):
            played, seat, legal, rewards_wait = quick_step.call(
                state.games, state.piles, checks.action(action, ACTIONS), True
            )
        if not played:
            if any(self.last(observe=False)[2:4]):
                self._leave(action)
                return
            agent, (seat, legal, rewards_wait) = self.agent_selection, self._careful_step(action)
        self._stepped, self._legal = True, legal
        self._cumulative_rewards[agent] = 0.0
        self.agent_selection = self.possible_agents[seat]
        if rewards_wait:
            self._pay()
        if not legal:
            self.terminations = dict.fromkeys(self.agents, True)
        elif self._until_max_cycles:
            self._until_max_cycles -= 1
            if not self._until_max_cycles:
                self.truncations = dict.fromkeys(self.agents, True)

    def _careful_step(self, action: Any) -> Outcome:
        """A step with more to do: an illegal action, rewards to clear, a view, or luck."""
        action = checks.action(action, ACTIONS)
        if illegal := not self._legal >> action & 1:
            action = self._setup.handle_illegal(action, self._legal)
        self.infos = {agent: {"illegal": False} for agent in self.agents}
        self.infos[self.agent_selection]["illegal"] = illegal
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._plain = not (illegal or self._viewer or self._setup.luck)
        return self._careful_play(action)

    def _pay(self) -> None:
        self.rewards = dict(zip(self.agents, self._kernel_state.collect_rewards(), strict=False))
        self._accumulate_rewards()
        self._plain = False

    def _leave(self, action: object) -> None:
        """The last step of an agent that has ended."""
        if action is not None:
            raise IllegalActionError("the match is over: step with None, then call reset()")
        for agent in self.agents:  # A match cannot go on with a seat empty.
            self.truncations[agent] |= not self.terminations[agent]
        self._was_dead_step(None)
        self._stepped, self._plain = True, False

    def state(self) -> Array:
        """The whole public state, for a centralised critic: a full observation from seat 0."""
        return self.game.observe(0)

    def _own_snapshot(self) -> dict[str, Any]:
        unread = self._cumulative_rewards
        return {"unread": [unread.get(agent, 0.0) for agent in self.possible_agents]}

    def close(self) -> None:
        """Does nothing: the env holds no resources."""
