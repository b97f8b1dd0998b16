"""What all batches share: many games that step together, on threads, with their actions checked."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from garbage_env.envs.allocator import Recycler
from garbage_env.envs.setup import Setup, require_reset
from garbage_env.envs.viewer import frame
from garbage_env.errors import IllegalActionError
from garbage_env.game import events
from garbage_env.game.cards import MASKS
from garbage_env.game.observations import SIZE
from garbage_env.game.unpickling import OwnsArrays
from garbage_env.inputs import checks
from garbage_env.kernel.entries import batch as kernel
from garbage_env.kernel.layout import ACTIONS, FORFEIT, NO_ACTION, Array

_GAMES_WORTH_A_THREAD = 2048  # Waking a thread costs about half as much as stepping these.


class Step(NamedTuple):
    observations: Array
    masks: Array
    rewards: Array
    terminated: Array
    illegal: Array
    truncated: Array


class Lockstep(OwnsArrays):
    _last: Step | None = None

    def __init__(self, setup: Setup) -> None:
        self.setup, self.count = setup, setup.num_envs
        self.state = setup.new_state(self.count)
        self._rows = np.arange(self.count, dtype=np.int64)
        self._no_actions = np.full(self.count, NO_ACTION, np.int64)
        self._legal = np.zeros(self.count, np.int16)
        self._observations = Recycler((self.count, SIZE), np.float32)
        self._masks = Recycler((self.count, ACTIONS), np.int8)

    @contextlib.contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        kept = self.state.copy(), self._legal.copy()
        try:
            yield
        except BaseException:
            self.state, self._legal = kept
            raise

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_last": None, "_read_only": None}

    def _blank_step(self, in_place: bool = False) -> Step:
        if in_place and self._last:
            self._last.rewards.fill(0)
            self._last.terminated.fill(False)
            self._last.truncated.fill(False)
            return self._last
        count = self.count
        return Step(
            self._observations.empty(),
            self._masks.empty(),
            np.zeros(count if self.setup.opponents else (count, self.state.players)),
            np.zeros(count, bool),
            np.zeros(count, bool),
            np.zeros(count, bool),
        )

    def _is_last(self, observations: Array) -> bool:
        return self._last is not None and observations is self._last.observations

    def hand_out(self, step: Any) -> Array:
        """A step's observations, for the caller. With `copy=False` the next step may reuse it.

        That one then writes only what can have changed in them, so they are read-only.
        """
        if self.setup.copy:
            return step.observations
        if not self._is_last(step.observations):
            self._last = Step(*(getattr(step, name) for name in Step._fields))
            self._read_only = step.observations.view()
            self._read_only.flags.writeable = False
        return self._read_only

    def _threads(self, games: int) -> int:
        return min(self.setup.workers, games // _GAMES_WORTH_A_THREAD)

    def _left_to_play(self, rows: Array, actions: Array) -> Array:
        """The actions for the batch's own entry. With `remove_luck`, they are played here."""
        if not self.setup.luck:
            return actions
        self.setup.luck.play(self.state, rows, actions, self._threads(len(rows)))
        return self._no_actions

    def _deal(
        self, rows: Array, seeds: Sequence[int | None] | None, options: Mapping[str, Any] | None
    ) -> None:
        """Deal these games, or on bad input none. One with no seed goes on in its series."""
        part = self.state.part(rows)
        if seeds is not None:
            part.seed_each([seeds[row] for row in rows.tolist()])
        self.setup.deal(part, options, stacklevel=5)
        self.state.put(part, rows)

    def _checked(self, actions: Any, illegal: Array) -> Array:
        """Actions that are safe for the kernel, with the illegal ones marked and dealt with.

        Each step calls this once, before it changes anything, so it also calls `on_step`.
        """
        given = checks.actions(actions, self.count)
        actions = given.astype(np.int64)
        found = kernel.check(actions, self._legal, illegal)
        if found < 0:
            row = (((actions < 0) | (actions >= ACTIONS)) & ~self.waits_for_deal()).argmax()
            raise IllegalActionError(
                f"an action must be from 0 to {ACTIONS - 1}, not {given[row]} (env {row})"
            )
        if found:
            row = illegal.argmax()
            action, legal = int(actions[row]), int(self._legal[row])
            instead = self.setup.handle_illegal(action, legal, f" (env {row})")
            first_legal = MASKS[self._legal[illegal]].argmax(axis=1)
            actions[illegal] = FORFEIT if instead == FORFEIT else first_legal
        if self.setup.on_step is not None:
            self.setup.on_step(self.count)
        return actions

    def waits_for_deal(self) -> Array:
        return self._legal == kernel.ANY_ACTION

    def render(self, mode: str | None, rows: Sequence[int]) -> list[Any]:
        require_reset(self.state)
        return [frame(mode, events.view_of(self.state.row(row).games)) for row in rows]

    def render_all(self) -> tuple[Any, ...] | None:
        """A frame per game, in the env's mode. `"human"` prints the first game alone."""
        mode = self.setup.render_mode
        if mode in ("ansi", "rgb_array"):
            return tuple(self.render(mode, range(self.count)))
        self.render(mode, [0])
        return None
