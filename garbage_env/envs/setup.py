"""The keywords and reset options that all the environments share."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from garbage_env import cards, checks, observations, snapshots, state
from garbage_env.agents import AgentLike, seats
from garbage_env.errors import IllegalActionError, InputError, show, unknown
from garbage_env.kernel import single
from garbage_env.kernel.layout import ASK_ALWAYS, ASK_CHOICES, FORFEIT, NOBODY, Array
from garbage_env.rules import OPTIONS, RulesLike, resolve

RENDER_MODES = ["ansi", "human", "rgb_array"]
RENDER_FPS = 2
_KEYWORDS = ("rules", "reward", "skip_forced", "on_illegal", "render_mode")


def observation_space() -> spaces.Box:
    return spaces.Box(0.0, 1.0, (observations.SIZE,), np.float32)


class Setup:
    """An env's checked keywords."""

    def __init__(
        self,
        rules: RulesLike,
        reward: str,
        skip_forced: bool,
        on_illegal: str,
        render_mode: str | None,
        options: Mapping[str, Any],
        more_keywords: Sequence[str] = (),
    ) -> None:
        for key in options:
            if key not in OPTIONS:
                raise unknown("keyword", key, [*OPTIONS, *_KEYWORDS, *more_keywords])
        self.rules = resolve(rules, **options)
        self.reward = checks.choice("reward", reward, ("match", "round"))
        self.skip_forced = checks.boolean("skip_forced", skip_forced)
        self.on_illegal = checks.choice(
            "on_illegal", on_illegal, ("forfeit", "first_legal", "raise")
        )
        if render_mode is not None:
            checks.choice("render_mode", render_mode, RENDER_MODES)
        self.render_mode = render_mode
        self.opponents: list[seats.Player] = []
        self.seat = NOBODY
        self._warned = False

    def seat_learner(self, opponent: AgentLike | Sequence[AgentLike], seat: int | None) -> None:
        others = self.rules.players - 1
        if not isinstance(opponent, list | tuple):
            self.opponents = [seats.player(opponent, self.rules)] * others  # type: ignore[arg-type]
        elif len(opponent) == others:
            self.opponents = [seats.player(spec, self.rules) for spec in opponent]
        else:
            raise InputError(f"opponent lists {len(opponent)} agents; give {others}, one per seat")
        self.seat = NOBODY if seat is None else checks.integer("seat", seat, 0, others)

    @property
    def calls_python(self) -> bool:
        return not all(player.is_compiled for player in self.opponents)

    def allocate(self, count: int) -> tuple[Array, Array]:
        games, piles = state.allocate(self.rules, count)
        table = games["table"]
        table["lineup"] = ASK_CHOICES if self.skip_forced else ASK_ALWAYS
        table["lineup"][:, 1 : 1 + len(self.opponents)] = seats.controllers(self.opponents)
        table["has_learner"], table["wanted_seat"] = bool(self.opponents), self.seat
        table["pays_rounds"] = self.reward == "round"
        return games, piles

    def deal(self, games: Array, piles: Array, options: Mapping[str, Any] | None) -> dict[str, Any]:
        """Start these games as the reset options say. Returns what an env kept in the snapshot."""
        if not isinstance(options, Mapping | None):
            raise InputError(f"reset options must be a mapping, not {show(options)}")
        deck, first, snapshot = ((options or {}).get(key) for key in ("deck", "first", "snapshot"))
        if snapshot is None:
            first = checks.integer(
                "first", 0 if first is None else first, 0, self.rules.players - 1
            )
            stacked = 0
            if deck is not None:
                piles[:], stacked = state.stacked_pile(self.rules, deck)
            single.start(games, piles, first, stacked)
            return {}
        if deck is not None or first is not None:
            raise InputError("a snapshot fixes the deck and who starts; leave out deck and first")
        snapshot = snapshots.read(snapshot)[0]
        for row in range(len(games)):
            one = slice(row, row + 1)
            games[one], piles[one] = snapshots.load(snapshot, self.rules, games[one])
        return snapshot.get("env", {})

    def excuse(self, action: int, legal: int, where: str = "") -> int:
        """Raise or warn about an illegal action. Returns what to play in its place."""
        message = cards.illegal_message(action, legal) + where
        if self.on_illegal == "raise":
            raise IllegalActionError(message)
        forfeits = self.on_illegal == "forfeit"
        if not self._warned:
            result = "the match is forfeited" if forfeits else "the first legal one is played"
            warnings.warn(f"{message}; {result}. Use the action mask.", stacklevel=4)
            self._warned = True
        return FORFEIT if forfeits else cards.actions_in(legal)[0]
