"""The Gymnasium environment: one learner against any agents."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from garbage_env.agents import AgentLike, seats
from garbage_env.envs import attributes, seeds
from garbage_env.envs.setup import RENDER_FPS, RENDER_MODES, Setup, as_given, observation_space
from garbage_env.envs.viewer import Viewer
from garbage_env.errors import StateError
from garbage_env.game import state
from garbage_env.game.cards import MASKS
from garbage_env.game.game import Game
from garbage_env.game.observations import FLOAT, SIZE
from garbage_env.inputs import checks
from garbage_env.kernel.entries import single
from garbage_env.kernel.entries.single import quick_observe, quick_step
from garbage_env.kernel.layout import ACTIONS, DRAW, NO_ACTION, Array
from garbage_env.rules import RulesLike


class GarbageEnv(attributes.Attributes, gymnasium.Env):
    """One seat of a match of Garbage; the env plays the others.

    Observation: float32[152], all public facts. The mask is in `info["action_mask"]`.
    Action: 0 draws, 1 takes the discard, 2-11 put the wild in hand on slot 1-10.
    Reward: +1 for a win and -1/(players-1) for a loss, per match or per round.
    Ending: terminated when the match ends. Nothing truncates.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012
    _next_opponents: list[seats.Player] | None = None  # They wait for a reset.

    def __init__(
        self,
        rules: RulesLike = None,
        *,
        opponent: AgentLike | Sequence[AgentLike] = "greedy",
        seat: int | None = None,
        reward: str = "match",
        skip_forced: bool = False,
        on_illegal: str = "forfeit",
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        more = ("opponent", "seat")
        self._setup = Setup(rules, reward, skip_forced, on_illegal, render_mode, options, more)
        self._setup.seat_learner(opponent, seat)
        self.observation_space = observation_space()
        self.action_space = spaces.Discrete(ACTIONS)
        self._games, self._piles = self._setup.allocate(1)
        self._follow_settings()
        self._seeded_from: np.random.Generator | None = None
        self._seat = -1
        self._legal = 0  # What the next step may do; nothing before `reset` or after the end.
        self._result_waits = False  # The match ended within `reset`; the first step reports it.

    def _follow_settings(self) -> None:
        self._viewer = Viewer(self.render_mode) if self.render_mode else None
        self._plain = not (self._viewer or self._setup.calls_python)

    @property
    def opponent(self) -> Any:
        """The agent, or the agent for each other seat. A new one plays from the next reset."""
        return self._setup.opponent

    @opponent.setter
    def opponent(self, opponent: AgentLike | Sequence[AgentLike]) -> None:
        if hasattr(self, "_setup"):  # Else a subclass is about to pass it to the constructor.
            self._next_opponents = self._setup.players_for(opponent)
            self._setup.opponent = as_given(opponent)

    @property
    def game(self) -> Game:
        """The game in play. Clone it before you step it."""
        if self._seat < 0:
            raise StateError("call reset() first")
        return Game._over(self.rules, self._games, self._piles)

    @property
    def seat(self) -> int:
        """The learner's seat in this episode."""
        return self.game._games["seating"]["learner"].item()

    @seat.setter
    def seat(self, seat: int | None) -> None:
        raise attributes.refuse_change("seat", seat)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        attributes.take_from_wrappers(self)
        game = Game._over(self.rules, state.copy_games(self._games), self._piles.copy())
        seating = game._games["seating"]
        if seed is not None:
            seating["seed"], seating["matches"] = state.seed_key(seed), 0
        elif self.np_random is not self._seeded_from:
            seating["seed"], seating["matches"] = (
                state.seed_key(seeds.from_generator(self, 1)[0]),
                0,
            )
        opponents = self._next_opponents or self._setup.opponents
        if self._next_opponents:
            seating["lineup"][:, 1 : 1 + len(opponents)] = seats.controllers(opponents)
        self._setup.deal(game._games, game._piles, options)
        legal, _ = self._play(game, [NO_ACTION], opponents)
        super().reset(seed=None if seed is None else int(seed))
        self._seeded_from = self.np_random
        if self._next_opponents:
            self._setup.opponents, self._next_opponents = opponents, None
            self._follow_settings()
        self._games, self._piles, self._seat = game._games, game._piles, seating["learner"].item()
        self._legal, self._result_waits = legal or 1 << DRAW, not legal
        if self._viewer:
            self._viewer.note(game, None, [])
        return game.observe(self._seat), {"action_mask": self.action_masks(), "illegal": False}

    def _play(
        self, game: Game, asked: list[int], opponents: list[seats.Player]
    ) -> tuple[int, bool]:
        """Play the one action in `asked`, then Python's opponents, whose actions are appended."""
        learner = game._games["seating"]["learner"].item()
        while True:
            _, seat, legal, rewards_wait = single.step(game._games, game._piles, asked[-1], True)
            if seat == learner or not legal:
                return legal, rewards_wait
            opponent = opponents[seat - (seat > learner)]
            asked.append(opponent.ask(game.observe(seat)[None], MASKS[legal][None]).item())

    def _careful_play(self, action: int) -> tuple[int, bool]:
        """Play so that an opponent's failure changes nothing, and keep the step for the view."""
        game, asked = self.game, [action]
        before = game.clone()
        try:
            outcome = self._play(game, asked, self._setup.opponents)
        except BaseException:
            self._games[:], self._piles[:] = before._games, before._piles
            raise
        if self._viewer:
            self._viewer.note(game, before, asked)
        return outcome

    def step(self, action: int) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if not self._legal:
            raise StateError(
                "the match is over; call reset()" if self._seat >= 0 else "call reset() first"
            )
        action = checks.action(action, ACTIONS)
        illegal = not self._legal >> action & 1
        if illegal:
            action = self._setup.excuse(action, self._legal)
        if self._result_waits:
            action, self._result_waits = NO_ACTION, False
        if self._plain:
            _, _, legal, rewards_wait = quick_step.call(self._games, self._piles, action, True)
        else:
            legal, rewards_wait = self._careful_play(action)
        self._legal, reward = legal, 0.0
        if rewards_wait:
            unpaid = self._games["seating"]["unpaid"][0]
            reward = unpaid[self._seat].item()
            unpaid[:] = 0
        seen, mask = np.empty(SIZE, FLOAT), np.empty(ACTIONS, np.int8)
        quick_observe.call(self._games, self._seat, seen, mask)
        info = {"action_mask": mask if legal else self.action_masks(), "illegal": illegal}
        return seen, reward, not legal, False, info

    def action_masks(self) -> Array:
        """The learner's mask. After the end it offers a draw, as an empty one breaks samplers."""
        if self._seat < 0:
            raise StateError("call reset() first")
        return MASKS[self._legal or 1 << DRAW].copy()

    def snapshot(self) -> dict[str, Any]:
        """The whole state as JSON data, hidden cards included, for `reset(options=...)`."""
        snapshot = self.game.snapshot()
        unpaid = self._games["seating"]["unpaid"][0, : self.rules.players].tolist()
        return snapshot | {"env": {"seat": self._seat, "unpaid": unpaid}}

    def render(self) -> Any:
        game = self.game
        return self._viewer.render(game) if self._viewer else None
