"""The game without an env, for search and tools."""

from typing import Any, Self

import numpy as np

from garbage_env.errors import IllegalActionError, StateError
from garbage_env.game import cards, snapshots, state
from garbage_env.inputs import checks
from garbage_env.kernel.engine import observation
from garbage_env.kernel.entries import single
from garbage_env.kernel.entries.single import quick_step
from garbage_env.kernel.layout import ACTIONS, NO_ACTION, NOBODY, OVER, Array
from garbage_env.rules import Rules, RulesLike, resolve


class Game:
    """One match, dealt from `seed`. Keywords are rule options that override `rules`."""

    __slots__ = ("_games", "_piles", "_rules")

    def __init__(self, rules: RulesLike = None, seed: int | None = None, **options: Any) -> None:
        self._rules = resolve(rules, **options)
        self._games, self._piles = state.allocate(self.rules, 1)
        self._games["seating"]["seed"] = state.seed_key(seed)
        single.start(self._games, self._piles, 0, 0)

    @classmethod
    def _over(cls, rules: Rules, games: Array, piles: Array) -> Self:
        """A game that works on these arrays, without copying them."""
        game = cls.__new__(cls)
        game._rules, game._games, game._piles = rules, games, piles
        return game

    @classmethod
    def from_snapshot(cls, snapshot: Any) -> Self:
        """Resume from a snapshot, or from the path of one saved as JSON."""
        snapshot, rules = snapshots.read(snapshot)
        snapshot = {"key": snapshots.DEFAULT_KEY} | snapshot  # There is no seed to take one from.
        return cls._over(rules, *snapshots.load(snapshot, rules, state.allocate(rules, 1)[0]))

    def __setstate__(self, saved: tuple[None, dict[str, Any]]) -> None:
        slots = {name.lstrip("_"): value for name, value in saved[1].items()}
        self._rules = slots["rules"]
        self._games, self._piles = state.owned(slots["games"]), state.owned(slots["piles"])

    @property
    def rules(self) -> Rules:
        """The rules of this match. They cannot be changed."""
        return self._rules

    @property
    def to_move(self) -> int:
        return self._games["to_move"].item()

    @property
    def is_over(self) -> bool:
        return self._games["phase"].item() == OVER

    @property
    def winner(self) -> int | None:
        """None until the match ends, and after a forfeit."""
        winner = self._games["winner"].item()
        return None if winner == NOBODY else winner

    def _legal(self) -> int:
        return quick_step.call(self._games, self._piles, NO_ACTION, False)[2]

    def legal_actions(self) -> list[int]:
        return cards.actions_in(self._legal())

    def action_mask(self) -> Array:
        """The mask of the player to move."""
        return cards.MASKS[self._legal()].copy()

    def step(self, action: int) -> None:
        """Play an action and the chain that follows it. An illegal one raises."""
        if not quick_step.call(self._games, self._piles, checks.action(action, ACTIONS), False)[0]:
            self._checked(action)

    def _checked(self, action: int) -> int:
        """The action as an int, if it is legal."""
        action, legal = checks.action(action, ACTIONS), self._legal()
        if not legal:
            raise StateError("the match is over")
        if not legal >> action & 1:
            raise IllegalActionError(cards.illegal_message(action, legal))
        return action

    def observe(self, seat: int | None = None) -> Array:
        """All that is public, seen from `seat` (by default the player to move)."""
        seat = self.to_move if seat is None else seat
        seen, mask = np.empty(observation.SIZE, np.float32), np.empty(ACTIONS, np.int8)
        seat = checks.integer("seat", seat, 0, self.rules.players - 1)
        single.observe(self._games, seat, seen, mask)
        return seen

    def snapshot(self) -> dict[str, Any]:
        """The whole state as JSON data. It shows hidden cards."""
        return snapshots.dump(self.rules, self._games, self._piles)

    def clone(self) -> Self:
        """An independent copy, with the same hidden cards and later shuffles."""
        return self._over(self._rules, state.copy_games(self._games), self._piles.copy())

    __copy__ = clone

    def resample(self, seed: int | None = None) -> Self:
        """A copy with hidden cards and later shuffles drawn anew, true to all that is public."""
        game = self.clone()
        game._games["seating"]["seed"] = state.seed_key(seed)
        single.resample(game._games, game._piles)
        return game
