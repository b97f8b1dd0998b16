"""The game without an env, for search and tools."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self, SupportsIndex, TypeVar

from garbage_env.errors import InputError, show
from garbage_env.game import cards, dealing, snapshots
from garbage_env.game.state import State
from garbage_env.inputs import checks
from garbage_env.kernel.entries.single import quick_step
from garbage_env.kernel.layout import ACTIONS, NO_CARD, NOBODY, OVER, PLACING_WILD, SLOTS, Array
from garbage_env.rules import Rules, RulesLike, resolve


class Game:
    """One match, dealt and ready for its first action. You play every seat.

    Args:
        rules: A `Rules`, a preset's name or a mapping of options. None gives the defaults.
        seed: Fixes all the shuffles. None picks one at random.
        **options: Rule options that override `rules`.
    """

    __slots__ = ("_kernel_state",)

    def __init__(self, rules: RulesLike = None, seed: int | None = None, **options: Any) -> None:
        self._kernel_state = State.new(resolve(rules, **options))
        self._kernel_state.seed(seed)
        self._kernel_state.deal()

    @classmethod
    def from_snapshot(cls, snapshot: Any) -> Self:
        """The game that a snapshot shows.

        Args:
            snapshot: What `snapshot` returned, or the path of that as a JSON file.
        """
        snapshot, rules = snapshots.read(snapshot)
        snapshot = {"key": snapshots.DEFAULT_KEY} | snapshot  # There is no seed to take one from.
        return _around(cls, snapshots.load(snapshot, State.new(rules)))

    @classmethod
    def from_observation(
        cls, observation: Any, seed: int | None = None, *, size: int | Sequence[int] = SLOTS
    ) -> Self:
        """A game that is true to an observation, with the observer on seat 0.

        Its hidden cards are dealt from the unseen counts.

        Args:
            observation: One full observation, `float32[152]`, from any seat's view.
            seed: Fixes the hidden cards and later shuffles. None picks one at random.
            size: The starting `size` for its `rules`, which an observation does not tell. It
                changes no play, but an env takes only snapshots with its own.

        Raises:
            InputError: It is a `"recent"` observation, or no game could show it.
        """
        state = dealing.true_to(observation, size)
        state.resample(seed)
        return _around(cls, state)

    def __repr__(self) -> str:
        field, seat = self._kernel_state.field, self.to_move
        if self.is_over:
            now = f"seat {seat} forfeited" if self.winner is None else f"seat {self.winner} has won"
        elif field("phase") == PLACING_WILD:
            now = f"seat {seat} to place a wild"
        else:
            discard = "none" if field("top") == NO_CARD else cards.CARDS[field("top")]
            now = f"seat {seat} to move, discard {discard}"
        game, players = self._kernel_state.games[0], self.rules.players
        face_down = [slots.bit_count() for slots in game["face_down"][:players].tolist()]
        return (
            f"<{type(self).__name__}: round {field('round')}, {now}; "
            f"sizes {game['sizes'][:players].tolist()}, face down {face_down}>"
        )

    @property
    def rules(self) -> Rules:
        """The rules of this match. They cannot be changed."""
        return self._kernel_state.rules

    @property
    def to_move(self) -> int:
        """The seat that acts next, counted from 0."""
        return self._kernel_state.games["to_move"].item()

    @property
    def is_over(self) -> bool:
        """Whether the match has ended, by a win or a forfeit."""
        return self._kernel_state.games["phase"].item() == OVER

    @property
    def winner(self) -> int | None:
        """The seat that won. None until the match ends, and after a forfeit."""
        winner = self._kernel_state.games["winner"].item()
        return None if winner == NOBODY else winner

    def legal_actions(self) -> list[int]:
        """The actions that the seat to move may play, lowest first. There are none at the end."""
        return cards.actions_in(self._kernel_state.legal())

    def action_mask(self) -> Array:
        """The legal actions as `int8[12]`, with a 1 for each."""
        return cards.MASKS[self._kernel_state.legal()].copy()

    def step(self, action: SupportsIndex) -> None:
        """Play an action and the chain of cards that follows it, up to the next choice.

        Args:
            action: `DRAW`, `TAKE` or `slot_action(slot)`.

        Raises:
            IllegalActionError: The rules forbid it. The game is as it was.
            StateError: The match is over.
        """
        state = self._kernel_state
        if not quick_step.call(state.games, state.piles, checks.action(action, ACTIONS), False)[0]:
            state.checked(action)

    def observe(self, seat: int | None = None) -> Array:
        """All that is public, as the envs' `float32[152]`.

        Args:
            seat: Whose view it is. By default the seat to move.
        """
        seat = self.to_move if seat is None else seat
        seat = checks.integer("seat", seat, 0, self._kernel_state.players - 1)
        return self._kernel_state.observe(seat)[0]

    def snapshot(self) -> dict[str, Any]:
        """The whole state as JSON data. It shows the hidden cards."""
        return snapshots.dump(self._kernel_state)

    def clone(self) -> Self:
        """An independent copy, with the same hidden cards and later shuffles."""
        return _around(type(self), self._kernel_state.copy())

    __copy__ = clone

    def resample(self, seed: int | None = None) -> Self:
        """A copy with hidden cards and later shuffles drawn anew, true to all that is public.

        Args:
            seed: Fixes the new cards. None picks one at random.
        """
        game = self.clone()
        game._kernel_state.resample(seed)
        return game


_AnyGame = TypeVar("_AnyGame", bound=Game)


def _around(kind: type[_AnyGame], state: State) -> _AnyGame:
    game = kind.__new__(kind)
    game._kernel_state = state
    return game


def as_game(state: State) -> Game:
    """A game that plays on this state of one game, without copying it."""
    return _around(Game, state)


def state_of(game: Game) -> State:
    if not isinstance(game, Game):
        raise InputError(f"game must be a Game, such as an env's `game`, not {show(game)}")
    return game._kernel_state
