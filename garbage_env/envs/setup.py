"""The keywords and reset options that all the environments share."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode

from garbage_env.agents import AgentLike, seats, specs
from garbage_env.errors import IllegalActionError, InputError, StateError, show, unknown
from garbage_env.game import cards, observations, snapshots
from garbage_env.game.rule_sets import RuleSets
from garbage_env.game.state import State
from garbage_env.inputs import checks, limits, parsers
from garbage_env.kernel.layout import ASK_ALWAYS, ASK_CHOICES, DRAW, FORFEIT, NOBODY, Array
from garbage_env.rules import OPTIONS, Rules, resolve, resolve_each

if TYPE_CHECKING:
    from garbage_env.envs.luck import LuckRemover

RENDER_MODES = ["ansi", "human", "rgb_array"]
RENDER_FPS = 2
_RESET_OPTIONS = ("deck", "first", "snapshot")
_SAVED_WITH_MODELS = ("skip_forced", "on_illegal", "covers_others")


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


def _autoreset_mode(value: Any) -> AutoresetMode:
    modes = {mode.name.lower(): mode for mode in AutoresetMode}
    if value in [*AutoresetMode, *(mode.value for mode in AutoresetMode)]:
        return AutoresetMode(value)
    return modes[checks.choice("autoreset_mode", parsers.name(value), list(modes))]


class Setup:
    """An env's checked keywords. It has only those that its kind of env takes."""

    rules: Any  # A `Rules`, or a tuple of them.
    random_sizes: bool
    observation: str
    reward: str
    remove_luck: float
    skip_forced: bool
    on_illegal: str
    render_mode: str | None
    opponent: Any
    seat: int | None
    fixed_opponent: bool
    covers_others: bool
    on_step: Callable[[int], None] | None
    num_envs: int
    workers: int
    copy: bool = True
    autoreset_mode: AutoresetMode
    max_episode_steps: int | None
    max_cycles: int | None

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        """`arguments` are the `locals()` of the env's constructor."""
        keywords = [name for name in KEYWORDS if name in arguments]
        rules, options = arguments["rules"], arguments["options"]
        for key in options:
            if key not in OPTIONS:
                raise unknown("keyword", key, [*OPTIONS, *keywords])
        resolver: Any = resolve_each if isinstance(rules, list | tuple) else resolve
        self.rules = resolver(rules, **options)
        for name in keywords:
            if name != "rules":
                setattr(self, name, self.checked(name, arguments[name]))
        self.opponents: list[seats.Player] = []
        if "opponent" in keywords:
            self.opponents = seats.opponents(arguments["opponent"], self.rule_sets[0])
        self._warned = False
        self.luck: LuckRemover | None = None
        if self.remove_luck:
            from garbage_env.envs import luck  # Other envs are spared the solver's imports.

            self.luck = luck.LuckRemover(self.remove_luck, self.reward == "round")

    def checked(self, name: str, value: Any) -> Any:
        """A keyword's value, as the env keeps it."""
        match name:
            case "opponent":
                return as_given(value)
            case "observation":
                return checks.choice(name, value, observations.KINDS)
            case "reward":
                return checks.choice(name, value, ("match", "round"))
            case "remove_luck":
                return checks.real(name, value, 0, 1)
            case "on_illegal":
                return checks.choice(name, value, ("forfeit", "first_legal", "raise"))
            case "autoreset_mode":
                return _autoreset_mode(value)
            case "num_envs":
                return checks.integer(name, value, 1, limits.ENVS)
            case "workers":
                return checks.integer(name, value, 1, limits.WORKERS)
            case "render_mode":
                return None if value is None else checks.choice(name, value, RENDER_MODES)
            case "seat":
                return None if value is None else checks.integer(name, value, 0, self.players - 1)
            case "max_episode_steps" | "max_cycles":
                if value is None or (isinstance(value, int) and value == -1):
                    return None  # Gymnasium and PettingZoo both write -1 for no limit.
                return checks.integer(name, value, 1, limits.GAMES)
            case "on_step":
                if value is not None and not callable(value):
                    raise InputError(f"on_step must be a function or None, not {show(value)}")
                return value
            case _:
                return checks.boolean(name, value)

    @property
    def rule_sets(self) -> tuple[Rules, ...]:
        return self.rules if isinstance(self.rules, tuple) else (self.rules,)

    @property
    def players(self) -> int:
        return self.rule_sets[0].players

    @property
    def calls_python(self) -> bool:
        return not all(player.is_compiled for player in self.opponents)

    def stamped_space(self) -> spaces.Box:
        """A saved SB3 model keeps its observation space, and so what it trained with."""
        space = observation_space(self.observation)
        vars(space)["garbage_env"] = {key: getattr(self, key) for key in _SAVED_WITH_MODELS}
        return space

    def new_opponents(self, opponent: AgentLike | Sequence[AgentLike]) -> list[seats.Player]:
        """A player for each other seat of a live env."""
        if self.fixed_opponent:
            raise InputError("the opponent cannot be changed: this env has fixed_opponent=True")
        return seats.opponents(opponent, self.rule_sets[0])

    def new_state(self, count: int) -> State:
        """Games with these players and rewards, still to be dealt."""
        state = State.new(RuleSets(self.rule_sets), count)
        state.use_random_sizes(self.random_sizes)
        state.show_recent(self.observation == "recent")
        state.pay_rounds(self.reward == "round")
        state.seat([ASK_CHOICES if self.skip_forced else ASK_ALWAYS] * self.players)
        if self.opponents:
            state.seat_learner(NOBODY if self.seat is None else self.seat)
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

    def shown(self, learners: Array) -> Array:
        """The learners' observations, changed in place if `covers_others`."""
        return observations.cover_others(learners) if self.covers_others else learners

    def handle_illegal(self, action: int, legal: int, where: str = "") -> int:
        """Raise or warn about an illegal action. Returns what to play in its place."""
        message = cards.illegal_message(action, legal) + where
        if self.on_illegal == "raise":
            raise IllegalActionError(message)
        if self.on_illegal == "first_legal":
            instead, result = cards.actions_in(legal)[0], "the first legal one is played"
        else:
            instead, result = FORFEIT, "the match is forfeited"
            if legal == 1 << DRAW:
                result += " (unless it ended within reset)"
        if not self._warned:
            warnings.warn(f"{message}; {result}. Use the action mask.", stacklevel=4)
            self._warned = True
        return instead


KEYWORDS = tuple(Setup.__annotations__)
