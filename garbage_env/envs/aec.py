"""The PettingZoo environment."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from garbage_env.envs.attributes import Attributes, Fixed
from garbage_env.envs.memory import blank_rows
from garbage_env.envs.setup import RENDER_FPS, RENDER_MODES, Setup, observation_space, time_limit
from garbage_env.envs.viewer import Viewer
from garbage_env.errors import IllegalActionError, StateError, unknown
from garbage_env.game import snapshots, state
from garbage_env.game.game import Game
from garbage_env.inputs import checks
from garbage_env.kernel.entries import single
from garbage_env.kernel.entries.single import quick_observe, quick_step
from garbage_env.kernel.layout import ACTIONS, DRAW, FORFEIT, NO_ACTION, Array
from garbage_env.rules import RulesLike


class GarbageAECEnv(Attributes, AECEnv):
    """Garbage for 2 to 4 agents, `player_0` and up. Its checks are built in: it needs no wrapper.

    Observation: `{"observation": float32[152], "action_mask": int8[12]}`, all public facts.
    Action: 0 draws, 1 takes the discard, 2-11 put the wild in hand on slot 1-10.
    Reward: +1 to the winner and -1/(players-1) to each other, per match or per round.
    Ending: all agents terminate together when the match ends. With `max_cycles`, they are all
    truncated once that many steps for each player have been taken, whoever took them.
    """

    metadata = {  # noqa: RUF012
        "name": "garbage_v0",
        "render_modes": RENDER_MODES,
        "render_fps": RENDER_FPS,
        "is_parallelizable": False,
    }
    max_cycles = Fixed("max_cycles")
    _steps_left = -1  # Until `max_cycles`. With no limit it never reaches 0.
    _never_seeded = False

    def __init__(
        self,
        rules: RulesLike = None,
        *,
        reward: str = "match",
        skip_forced: bool = False,
        on_illegal: str = "forfeit",
        render_mode: str | None = None,
        max_cycles: int | None = None,
        **options: Any,
    ) -> None:
        more = ("max_cycles",)
        self._setup = Setup(rules, reward, skip_forced, on_illegal, render_mode, options, more)
        self._setup.max_cycles = time_limit("max_cycles", max_cycles)
        self.possible_agents = [f"player_{seat}" for seat in range(self.rules.players)]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=observation_space(), action_mask=spaces.Box(0, 1, (ACTIONS,), np.int8)
            )
            for agent in self.possible_agents
        }
        self.action_spaces = {agent: spaces.Discrete(ACTIONS) for agent in self.possible_agents}
        self.state_space = observation_space()
        self.agents: list[str] = []
        self._games, self._piles = self._setup.allocate(1)
        self._never_seeded = True
        self._blanks: list[tuple[Array, Array]] = []
        self._started = self._stepped = False
        self._result_waits = False  # The match ended within `reset`; the first step reports it.
        self._follow_settings()

    def _follow_settings(self) -> None:
        self._viewer = Viewer(self.render_mode) if self.render_mode else None
        self._plain = False  # The next step needs nothing but the kernel.

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_blanks": []}  # A copy must not hand out the same rows.

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def _require_reset(self) -> None:
        if not self._started:
            raise StateError("call reset() first")

    @property
    def game(self) -> Game:
        """The game in play. Clone it before you step it."""
        self._require_reset()
        return Game._over(self.rules, self._games, self._piles)

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        games, piles = state.copy_games(self._games), self._piles.copy()
        if seed is not None or self._never_seeded:  # Fresh entropy each time keeps copies apart.
            games["seating"]["seed"], games["seating"]["matches"] = state.seed_key(seed), 0
        kept = self._setup.deal(games, piles, options)
        _, seat, legal, _ = single.step(games, piles, NO_ACTION, True)
        self._games, self._piles = games, piles
        self._never_seeded &= seed is None
        self._steps_left = (self._setup.max_cycles or -1) * len(self.possible_agents)
        self.agents = self.possible_agents[:]
        self.agent_selection = self.agents[seat]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        unread = snapshots.rewards(kept, "unread", self.rules)
        self._cumulative_rewards = dict(zip(self.agents, unread, strict=True))
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {"illegal": False} for agent in self.agents}
        self._skip_agent_selection = None
        self._started, self._stepped, self._plain = True, True, False
        self._result_waits = not legal
        if self._viewer:
            self._viewer.note(self.game, None, [])

    def observe(self, agent: str) -> dict[str, Array]:
        seat = self._seats.get(agent)
        if seat is None or not self._started:
            self._require_reset()
            raise unknown("agent", agent, self.possible_agents)
        if not self._blanks:
            self._blanks = blank_rows()
        seen, mask = self._blanks.pop()
        quick_observe.call(self._games, seat, seen, mask)
        if self._result_waits:
            mask[DRAW] = agent == self.agent_selection
        return {"observation": seen, "action_mask": mask}

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self.agents:
            self._require_reset()
            raise StateError("the match is over and every agent has left; call reset()")
        agent = self.agent_selection
        seen = self.observe(agent) if observe else None
        ended, cut_short = self.terminations[agent], self.truncations[agent]
        return seen, self._cumulative_rewards[agent], ended, cut_short, self.infos[agent]

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        self._require_reset()
        return self._turns(max_iter)

    def _turns(self, left: int) -> Iterator[str]:
        while self.agents and left > 0:
            self._stepped = False
            left -= 1
            yield self.agent_selection
            if not self._stepped:
                raise StateError("call step() or reset() in each pass of an agent_iter() loop")

    def step(self, action: int | None) -> None:
        # A wrapper ends an agent by setting one of its flags.
        if self._plain and not (
            self.truncations[self.agent_selection] or self.terminations[self.agent_selection]
        ):
            action = checks.action(action, ACTIONS)
            allowed, seat, legal, rewards_wait = quick_step.call(
                self._games, self._piles, action, True
            )
            if allowed:
                self._finish_step(seat, legal, rewards_wait)
                return
        self._careful_step(action)

    def _finish_step(self, seat: int, legal: int, rewards_wait: bool) -> None:
        self._stepped = True
        self._cumulative_rewards[self.agent_selection] = 0.0
        self.agent_selection = self.possible_agents[seat]
        if rewards_wait:
            unpaid = self._games["seating"]["unpaid"][0]
            self.rewards = dict(zip(self.agents, unpaid.tolist(), strict=False))
            unpaid[:] = 0
            self._accumulate_rewards()
            self._plain = False
        self._steps_left -= 1
        if not legal:
            self.terminations = dict.fromkeys(self.agents, True)
        elif not self._steps_left:
            self.truncations = dict.fromkeys(self.agents, True)

    def _careful_step(self, action: int | None) -> None:
        """A step with more to do: errors, illegal actions, rewards to clear, or a view to keep."""
        if self.last(observe=False)[2] or self.truncations[self.agent_selection]:
            if action is not None:
                raise IllegalActionError("the match is over: step with None, then call reset()")
            for agent in self.agents:  # A match cannot go on with a seat empty.
                self.truncations[agent] |= not self.terminations[agent]
            self._was_dead_step(None)
            self._stepped, self._plain = True, False
            return
        action = checks.action(action, ACTIONS)
        legal = 1 << DRAW if self._result_waits else self.game._legal()
        illegal = not legal >> action & 1
        if illegal:
            action = self._setup.excuse(action, legal)
        if self._result_waits:
            action, self._result_waits = NO_ACTION, False
        before = self.game.clone() if self._viewer and action != FORFEIT else None
        self.infos = {agent: {"illegal": False} for agent in self.agents}
        self.infos[self.agent_selection]["illegal"] = illegal
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._plain = not (illegal or self._viewer)
        self._finish_step(*single.step(self._games, self._piles, action, True)[1:])
        if self._viewer:
            self._viewer.note(self.game, before, [action])

    def state(self) -> Array:
        """The whole public state, for a centralised critic: the observation from seat 0."""
        return self.game.observe(0)

    def snapshot(self) -> dict[str, Any]:
        """The whole state as JSON data, hidden cards included, for `reset(options=...)`."""
        snapshot = self.game.snapshot()
        unpaid = self._games["seating"]["unpaid"][0, : self.rules.players].tolist()
        unread = [self._cumulative_rewards.get(agent, 0.0) for agent in self.possible_agents]
        return snapshot | {"env": {"unpaid": unpaid, "unread": unread}}

    def render(self) -> str | Array | None:
        game = self.game
        return self._viewer.render(game) if self._viewer else None

    def close(self) -> None:
        """The env holds no resources."""
