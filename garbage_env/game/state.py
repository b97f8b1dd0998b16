"""The one owner of the kernel's arrays: it seats, seeds, deals and copies games, and pays out."""

import hashlib
import secrets
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from garbage_env.errors import IllegalActionError, InputError, StateError
from garbage_env.game import cards
from garbage_env.game.observations import FLOAT, SIZE
from garbage_env.game.rule_sets import RuleSets
from garbage_env.game.unpickling import owned
from garbage_env.inputs import checks
from garbage_env.kernel.entries import single
from garbage_env.kernel.entries.single import quick_observe, quick_start, quick_step
from garbage_env.kernel.layout import (
    ACTIONS,
    ASK_ALWAYS,
    CARD_KINDS,
    ENDED,
    ENDLESS_PILE,
    GAME,
    MAX_CARDS,
    NO_ACTION,
    NOBODY,
    Array,
)
from garbage_env.rules import Rules

_ALL = slice(None)
_GAME_BYTES = np.dtype((np.void, GAME.itemsize))


class State:
    """Some games. `games`, `piles` and `rule_sets.packed` are for passing to the kernel."""

    __slots__ = ("games", "is_dealt", "piles", "rule_sets")

    def __init__(
        self, rule_sets: RuleSets, games: Array, piles: Array, is_dealt: bool = True
    ) -> None:
        self.rule_sets, self.games, self.piles, self.is_dealt = rule_sets, games, piles, is_dealt

    @classmethod
    def new(cls, rules: Rules | RuleSets, count: int = 1) -> "State":
        """Games that are not dealt yet, with Python on every seat."""
        rule_sets = rules if isinstance(rules, RuleSets) else RuleSets([rules])
        games = np.zeros(count, GAME)
        games["rules"] = rule_sets.packed[0]
        games["seating"]["lineup"] = ASK_ALWAYS
        games["seating"]["wanted_seat"] = games["seating"]["learner"] = NOBODY
        piles = np.zeros((count, rule_sets.pile_length), np.int8)
        return cls(rule_sets, games, piles, is_dealt=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return unpickled, (self.rule_sets, self.games, self.piles, self.is_dealt)

    @property
    def players(self) -> int:
        return self.rule_sets.players

    def copy(self) -> "State":
        return State(self.rule_sets, copy_games(self.games), self.piles.copy(), self.is_dealt)

    def row(self, index: int) -> "State":
        """One of the games, in place."""
        return self.part(slice(index, index + 1))

    def part(self, rows: Array | slice) -> "State":
        """Some of the games: in place for a slice, and otherwise as a copy."""
        return State(self.rule_sets, self.games[rows], self.piles[rows], self.is_dealt)

    def put(self, other: "State", rows: Array | slice = _ALL) -> None:
        """Overwrite these games with the other's."""
        self.games[rows], self.piles[rows], self.is_dealt = other.games, other.piles, other.is_dealt

    def seat(self, controllers: Any, start: int = 0) -> None:
        """Line up who plays from the next deal, for all games or by game. A learner has place 0."""
        self.games["seating"]["lineup"][:, start : start + np.shape(controllers)[-1]] = controllers

    def seat_learner(self, seat: int) -> None:
        """Give each match a learner on this seat, or for NOBODY on a random one."""
        self.games["seating"]["has_learner"], self.games["seating"]["wanted_seat"] = True, seat

    def controllers(self) -> Array:
        """A copy of who plays: by place in the next match ([0]), and by seat in this one ([1])."""
        both = [self.games["seating"][key] for key in ("lineup", "controllers")]
        return np.stack(both, dtype=int)[..., : self.players]

    def set_controllers(self, both: Array) -> None:
        seating, players = self.games["seating"], self.players
        seating["lineup"][:, :players], seating["controllers"][:, :players] = both

    def use_random_sizes(self, uses: bool) -> None:
        self.games["seating"]["random_sizes"] = uses

    def show_recent(self, shows: bool) -> None:
        self.games["seating"]["shows_recent"] = shows

    def ask_forced(self, asks: bool) -> None:
        self.games["seating"]["asks_forced"] = asks

    def pay_rounds(self, pays: bool) -> None:
        self.games["seating"]["pays_rounds"] = pays

    def seed(self, seed: int | None, next_match: Array | int = 0) -> None:
        """Give all games this seed, or for None fresh entropy."""
        seating = self.games["seating"]
        seating["seed"], seating["matches"] = seed_key(seed), next_match

    def seed_each(self, seeds: Sequence[int | None], next_match: Array | int = 0) -> None:
        """Give each game its own seed. One with None goes on with the seed that it has."""
        seating, given = self.games["seating"], np.array([seed is not None for seed in seeds], bool)
        keys = np.array([seed_key(seed) for seed in seeds if seed is not None], np.uint64)
        seating["seed"][given], seating["matches"][given] = keys, next_match

    def seeds(self) -> list[int]:
        return self.games["seating"]["seed"].tolist()

    def matches_dealt(self) -> Array:
        """How many each game has had from its seed, the one in play included."""
        return self.games["seating"]["matches"].astype(np.int64)

    def deal(self, first: int = 0, deck: Sequence[cards.Card] | None = None) -> None:
        """Start each game's next match, with `first` to move and `deck` on top of the cards."""
        if deck is None:
            quick_start.call(self.games, self.piles, self.rule_sets.packed, first, 0)
        else:
            self._deal_stacked(first, deck)
        self.is_dealt = True

    def _deal_stacked(self, first: int, deck: Sequence[cards.Card]) -> None:
        stacks = np.zeros((len(self.rule_sets.listed), self.rule_sets.pile_length), np.int8)
        for stack, rules in zip(stacks, self.rule_sets.listed, strict=True):
            pile, stacked = stacked_pile(rules, deck)
            stack[: len(pile)] = pile
        trial = self.copy()  # The cards beneath depend on the rules that each match picks.
        trial.deal()
        self.piles[:] = stacks[trial.games["seating"]["rule_set"]]
        quick_start.call(self.games, self.piles, self.rule_sets.packed, first, stacked)

    def resample_each(self, keys: Array | int) -> None:
        """Deal each game's hidden cards anew, by its 64-bit key."""
        self.games["seating"]["seed"] = keys
        single.resample(self.games, self.piles)

    def end_episodes(self, rows: Array | slice = _ALL) -> None:
        self.games["seating"]["stage"][rows] = ENDED

    def show_learners(self, rows: Array, observations: Array, masks: Array) -> None:
        """Write what the learners of these games see into those rows."""
        learners = self.games["seating"]["learner"][rows].tolist()
        for row, learner in zip(rows.tolist(), learners, strict=True):
            quick_observe.call(self.games[row:], learner, True, observations[row], masks[row])

    def show_every_seat(self, rows: Array) -> Array:
        """An env's observations of these games, by game and seat."""
        observations = np.empty((len(rows), self.players, SIZE), FLOAT)
        mask = np.empty(ACTIONS, np.int8)
        for by_seat, row in zip(observations, rows.tolist(), strict=True):
            for seat, out in enumerate(by_seat):
                quick_observe.call(self.games[row:], seat, True, out, mask)
        return observations

    # The rest is for a state of one game.

    @property
    def rules(self) -> Rules:
        """Those of the match in play."""
        listed = self.rule_sets.listed
        return listed[self.games["seating"]["rule_set"].item()] if len(listed) > 1 else listed[0]

    def field(self, name: str) -> int:
        return self.games[name].item()

    def learner(self) -> int:
        return self.games["seating"]["learner"].item()

    def legal(self) -> int:
        """The set of actions that the rules allow."""
        return quick_step.call(self.games, self.piles, NO_ACTION, False)[2]

    def checked(self, action: Any) -> int:
        """The action as an int, if it is legal."""
        action, legal = checks.action(action, ACTIONS), self.legal()
        if not legal:
            raise StateError("the match is over")
        if not legal >> action & 1:
            raise IllegalActionError(cards.illegal_message(action, legal))
        return action

    def observe(self, seat: int, as_env: bool = False) -> tuple[Array, Array]:
        """A seat's observation and mask, in new arrays. It is a full one, unless `as_env`."""
        observation, mask = np.empty(SIZE, FLOAT), np.empty(ACTIONS, np.int8)
        quick_observe.call(self.games, seat, as_env, observation, mask)
        return observation, mask

    def unpaid(self) -> list[float]:
        """Each seat's rewards that are not collected yet."""
        return self.games["seating"]["unpaid"][0, : self.players].tolist()

    def collect_rewards(self) -> list[float]:
        rewards = self.unpaid()
        self.games["seating"]["unpaid"] = 0
        return rewards

    def resample(self, seed: int | None) -> None:
        self.resample_each(seed_key(seed))


def unpickled(rule_sets: RuleSets, games: Array, piles: Array, is_dealt: bool) -> State:
    """Stored pickles name this function."""
    return State(rule_sets, owned(games), owned(piles), is_dealt)


def copy_games(games: Array) -> Array:
    # NumPy copies a structured array field by field, which is ten times slower than either way.
    if len(games) == 1:
        return np.ndarray(1, GAME, bytearray(games.tobytes()))
    return games.view(_GAME_BYTES).copy().view(GAME)


def seed_key(seed: Any) -> int:
    """A seed as 64 bits; fresh entropy for None."""
    if seed is None:
        return secrets.randbits(64)
    seed = checks.integer("seed", seed, 0)
    if seed.bit_length() <= 64:
        return seed
    return int.from_bytes(hashlib.sha256(hex(seed).encode()).digest()[:8], "little")


def stacked_pile(rules: Rules, deck: Any) -> tuple[list[int], int]:
    """A pile with `deck` on top and the rest of the cards beneath, and how many are stacked."""
    longest = ENDLESS_PILE if rules.endless_deck else MAX_CARDS
    listed = deck.tolist() if isinstance(deck, np.ndarray) else deck
    top = [cards.code(card) for card in checks.sequence("deck", listed, longest)]
    used = Counter(top)
    for card, count in used.items():
        held = rules.deck[card]
        if count > held and not (rules.endless_deck and held):
            raise InputError(
                f"the stacked deck has {count} of card {cards.CARDS[card]!r}, "
                f"but these rules have {held}"
            )
    if rules.endless_deck:
        return top + [0] * (ENDLESS_PILE - len(top)), len(top)
    rest = [card for card in range(CARD_KINDS) for _ in range(rules.deck[card] - used[card])]
    return top + rest, len(top)
