"""The Gymnasium environment: one learner against any agents."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex

import gymnasium
import numpy as np
from gymnasium import spaces

from garbage_env.agents import AgentLike, seats
from garbage_env.envs import attributes, seeds
from garbage_env.envs.descriptions import described
from garbage_env.envs.one_game import OneGame
from garbage_env.envs.setup import RENDER_FPS, RENDER_MODES, Setup, as_given, require_reset
from garbage_env.errors import StateError
from garbage_env.game.cards import MASKS
from garbage_env.game.observations import FLOAT, SIZE
from garbage_env.inputs import checks
from garbage_env.kernel.entries.single import quick_observe, quick_step
from garbage_env.kernel.layout import ACTIONS, DRAW, NOBODY, Array
from garbage_env.rules import RulesLike


@described
class GarbageEnv(OneGame, gymnasium.Env):
    """Garbage as a Gymnasium env: you play one seat, and the env plays the others.

    `gymnasium.make("garbage_env:Garbage-v0")` makes one.

    Action Space:
        $actions
        It is in `info["action_mask"]`, and `action_masks()` gives it too.

    Observation Space:
        $observation

    Rewards:
        $rewards

    Starting State:
        $start

    Episode End:
        $end
        The env never truncates; `gymnasium.make(max_episode_steps=)` adds a wrapper that does.

    Args:
        $rules
        $learner
        $keywords
        $restrictions
        $options

    Version History:
        $versions
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(
        self,
        rules: RulesLike | Sequence[RulesLike] = None,
        *,
        opponent: AgentLike | Sequence[AgentLike] = "builtin:greedy",
        seat: int | None = None,
        random_sizes: bool = False,
        observation: str = "full",
        reward: str = "match",
        remove_luck: float = 0.0,
        skip_forced: bool = False,
        on_illegal: str = "forfeit",
        render_mode: str | None = None,
        covers_others: bool = False,
        on_step: Callable[[int], None] | None = None,
        fixed_opponent: bool = False,
        **options: Any,
    ) -> None:
        self._take_setup(Setup(locals()))
        self.observation_space = self._setup.stamped_space()
        self.action_space = spaces.Discrete(ACTIONS)
        self._next_opponents: list[seats.Player] | None = None  # They wait for a reset.
        self._seeded_from: np.random.Generator | None = None
        self._seat = NOBODY

    def _set_opponent(self, opponent: AgentLike | Sequence[AgentLike]) -> None:
        self._next_opponents = self._setup.new_opponents(opponent)
        self._setup.opponent = as_given(opponent)

    @property
    def seat(self) -> int:
        """The learner's seat in this episode."""
        require_reset(self._kernel_state)
        return self._seat

    @seat.setter
    def seat(self, seat: int | None) -> None:
        raise attributes.FixedSettingError("seat cannot be set on a live env; make a new env")

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Deal the next match, and play the opponents up to the learner's first action.

        Args:
            seed: Starts the series of matches that this seed gives. None goes on in the series.
            options: `"deck"`, `"first"` or `"snapshot"`, to fix how the match starts.

        Returns:
            The observation, and an info with `"action_mask"` and `"illegal"`.
        """
        attributes.take_from_wrappers(self)
        state, setup = self._kernel_state.copy(), self._setup
        opponents = self._next_opponents or setup.opponents
        if seed is not None:
            state.seed(seed)
        elif self.np_random is not self._seeded_from:
            state.seed(seeds.from_generator(self, 1)[0])
        if self._next_opponents:
            state.seat(seats.controllers(opponents), start=1)
            state.ask_forced(seats.any_wants_forced(opponents))
        self._seat, _ = self._begin(state, options, opponents)
        super().reset(seed=None if seed is None else int(seed))
        self._seeded_from = self.np_random
        if self._next_opponents or not self._plain:
            setup.opponents, self._next_opponents = opponents, None
            has_more = self._viewer or setup.calls_python or setup.luck
            self._plain = not has_more and setup.on_step is None
        self._show_deal()
        observation = setup.shown(state.observe(self._seat, as_env=True)[0])
        return observation, {"action_mask": self.action_masks(), "illegal": False}

    def step(self, action: SupportsIndex) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Play the learner's action, then the opponents until it is to act again.

        Args:
            action: From 0 to 11. One that the mask forbids is dealt with as `on_illegal` says.

        Returns:
            The observation, the reward, whether the match has ended, False for no truncation,
            and an info with the next `"action_mask"` and whether this action was `"illegal"`.
        """
        state = self._kernel_state
        if not self._legal:
            require_reset(state)
            raise StateError("the match is over; call reset()")
        action = checks.action(action, ACTIONS)
        if illegal := not self._legal >> action & 1:
            action = self._setup.handle_illegal(action, self._legal)
        if self._plain:
            _, _, legal, rewards_wait = quick_step.call(state.games, state.piles, action, True)
        else:
            if self._setup.on_step is not None:
                self._setup.on_step(1)
            _, legal, rewards_wait = self._careful_play(action)
        self._legal, reward = legal, state.collect_rewards()[self._seat] if rewards_wait else 0.0
        observation, mask = np.empty(SIZE, FLOAT), np.empty(ACTIONS, np.int8)
        quick_observe.call(state.games, self._seat, True, observation, mask)
        if self._setup.covers_others:  # Other envs are spared the call.
            self._setup.shown(observation)
        info = {"action_mask": mask if legal else self.action_masks(), "illegal": illegal}
        return observation, reward, not legal, False, info

    def action_masks(self) -> Array:
        """The learner's mask. After the end it offers a draw, as an empty one breaks samplers."""
        if not self._legal:
            require_reset(self._kernel_state)
        return MASKS[self._legal or 1 << DRAW].copy()

    def _own_snapshot(self) -> dict[str, Any]:
        return {"seat": self._seat}
