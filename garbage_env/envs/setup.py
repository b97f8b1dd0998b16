"""The keywords and reset options that all the environments share."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from garbage_env.agents import AgentLike, seats, specs
from garbage_env.errors import IllegalActionError, InputError, StateError, show, unknown
from garbage_env.game import cards, observations, snapshots
from garbage_env.game.rule_sets import RuleSets
from garbage_env.game.state import State
from garbage_env.inputs import checks, limits
from garbage_env.kernel.layout import ASK_ALWAYS, ASK_CHOICES, DRAW, FORFEIT, NOBODY, Array
from garbage_env.rules import OPTIONS, Rules, RulesLike, resolve, resolve_each

RENDER_MODES = ["ansi", "human", "rgb_array"]
RENDER_FPS = 2
_RESET_OPTIONS = ("deck", "first", "snapshot")
_STAMPED = ("skip_forced", "on_illegal", "covers_others")
_KEYWORDS = (
    "rules",
    "random_sizes",
    "observation",
    "reward",
    "skip_forced",
    "on_illegal",
    "render_mode",
)


def observation_space(kind: str = "full") -> spaces.Box:
    return spaces.Box(observations.lowest(kind), 1.0, (observations.SIZE,), np.float32)


def require_reset(state: State) -> None:
    if not state.is_dealt:
        raise StateError("call reset() first")


def as_given(opponent: Any) -> Any:
    """What the `opponent` attribute shows. A list becomes a tuple: edits to it would do nothing."""
    if isinstance(opponent, list | tuple):
        return tuple(map(as_given, opponent))
    return specs.plain(opponent) if isinstance(opponent, str) else opponent


def time_limit(name: str, value: Any) -> int | None:
    """A checked limit on an episode. Gymnasium and PettingZoo both write -1 for none."""
    if value is None or (isinstance(value, int) and value == -1):
        return None
    return checks.integer(name, value, 1, limits.GAMES)


class Setup:
    """An env's checked keywords."""

    # Those that only some envs take.
    opponent: Any = None
    autoreset_mode: Any = None
    workers = num_envs = 1
    max_episode_steps: int | None = None
    max_cycles: int | None = None

    covers_others = fixed_opponent = False
    on_step: Callable[[int], None] | None = None

    # Those that the pickles of earlier releases lack.
    random_sizes = False
    observation = "full"

    def __init__(
        self,
        rules: RulesLike | Sequence[RulesLike],
        options: Mapping[str, Any],
        more_keywords: Sequence[str],
        random_sizes: bool,
        observation: str,
        reward: str,
        skip_forced: bool,
        on_illegal: str,
        render_mode: str | None,
    ) -> None:
        for key in options:
            if key not in OPTIONS:
                raise unknown("keyword", key, [*OPTIONS, *_KEYWORDS, *more_keywords])
        self.rules: Any = (  # A `Rules`, or a tuple of them.
            resolve_each(rules, **options)
            if isinstance(rules, list | tuple)
            else resolve(rules, **options)  # type: ignore[arg-type]
        )
        self.random_sizes = checks.boolean("random_sizes", random_sizes)
        self.observation = checks.choice("observation", observation, observations.KINDS)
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

    def restrict(self, covers_others: bool, on_step: Callable[[int], None] | None) -> None:
        self.covers_others = checks.boolean("covers_others", covers_others)
        if on_step is not None and not callable(on_step):
            raise InputError(f"on_step must be a function or None, not {show(on_step)}")
        self.on_step = on_step

    @property
    def budget(self) -> Callable[[int], None] | None:
        return self.on_step

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved)
        if self.opponents and "opponent" not in saved:  # The first release kept only the players.
            given = [one.name if one.is_built_in else one.agent for one in self.opponents]
            self.opponent = given[0] if given.count(given[0]) == len(given) else tuple(given)

    @property
    def rule_sets(self) -> tuple[Rules, ...]:
        return self.rules if isinstance(self.rules, tuple) else (self.rules,)

    @property
    def players(self) -> int:
        return self.rule_sets[0].players

    def stamped_space(self) -> spaces.Box:
        """A saved SB3 model keeps its observation space, and so what it trained with."""
        space = observation_space(self.observation)
        vars(space)["garbage_env"] = {key: getattr(self, key) for key in _STAMPED}
        return space

    def players_for(self, opponent: AgentLike | Sequence[AgentLike]) -> list[seats.Player]:
        """A player for each other seat."""
        if self.fixed_opponent:
            raise InputError("the opponent cannot be changed: this env has fixed_opponent=True")
        others = self.players - 1
        if not isinstance(opponent, list | tuple):
            return [seats.player(opponent, self.rule_sets[0]).seated()] * others  # type: ignore[arg-type]
        if len(opponent) != others:
            raise InputError(f"opponent lists {len(opponent)} agents; give {others}, one per seat")
        return [seats.player(spec, self.rule_sets[0]).seated() for spec in opponent]

    def seat_learner(
        self, opponent: AgentLike | Sequence[AgentLike], seat: int | None, fixed_opponent: bool
    ) -> None:
        self.opponents, self.opponent = self.players_for(opponent), as_given(opponent)
        self.fixed_opponent = checks.boolean("fixed_opponent", fixed_opponent)
        last_seat = self.players - 1
        self.seat = NOBODY if seat is None else checks.integer("seat", seat, 0, last_seat)

    @property
    def calls_python(self) -> bool:
        return not all(player.is_compiled for player in self.opponents)

    def new_state(self, count: int) -> State:
        """Games with these players and rewards, still to be dealt."""
        state = State.new(RuleSets(self.rule_sets), count)
        state.use_random_sizes(self.random_sizes)
        state.show_recent(self.observation == "recent")
        state.pay_rounds(self.reward == "round")
        state.seat([ASK_CHOICES if self.skip_forced else ASK_ALWAYS] * self.players)
        if self.opponents:
            state.seat_learner(self.seat)
            state.seat(seats.controllers(self.opponents), start=1)
            state.ask_forced(seats.any_wants_forced(self.opponents))
        return state

    def deal(
        self, state: State, options: Mapping[str, Any] | None, stacklevel: int = 4
    ) -> dict[str, Any]:
        """Start these games as the reset options say. Returns what an env kept in the snapshot."""
        if not isinstance(options, Mapping | None):
            raise InputError(f"reset options must be a mapping, not {show(options)}")
        for key in options or ():
            # Wrappers may have keys of their own, and PettingZoo's test passes "options".
            if key not in (*_RESET_OPTIONS, "options"):
                problem = unknown("reset option", key, _RESET_OPTIONS)
                warnings.warn(f"{problem}. The env ignores it.", stacklevel=stacklevel)
        deck, first, snapshot = map((options or {}).get, _RESET_OPTIONS)
        if snapshot is None:
            last_seat = self.players - 1
            state.deal(checks.integer("first", 0 if first is None else first, 0, last_seat), deck)
            return {}
        if deck is not None or first is not None:
            raise InputError("a snapshot fixes the deck and who starts; leave out deck and first")
        snapshot = snapshots.read(snapshot)[0]
        for row in range(len(state.games)):
            state.put(snapshots.load(snapshot, state.row(row)), slice(row, row + 1))
        return snapshot.get("env", {})

    def shown(self, seen: Array) -> Array:
        """A learner's observations, changed in place if `covers_others`."""
        return observations.cover_others(seen) if self.covers_others else seen

    def excuse(self, action: int, legal: int, where: str = "") -> int:
        """Raise or warn about an illegal action. Returns what to play in its place."""
        message = cards.illegal_message(action, legal) + where
        if self.on_illegal == "raise":
            raise IllegalActionError(message)
        forfeits = self.on_illegal == "forfeit"
        if not self._warned:
            result = "the match is forfeited" if forfeits else "the first legal one is played"
            result += " (unless it ended within reset)" * (forfeits and legal == 1 << DRAW)
            warnings.warn(f"{message}; {result}. Use the action mask.", stacklevel=4)
            self._warned = True
        return FORFEIT if forfeits else cards.actions_in(legal)[0]
