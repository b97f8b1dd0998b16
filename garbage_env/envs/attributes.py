"""An env's keywords as attributes. Setting one takes effect or raises; none is ignored."""

import inspect
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, Generic, TypeVar

import gymnasium

from garbage_env.envs.batch import Batch
from garbage_env.envs.setup import RENDER_MODES, Setup, as_given
from garbage_env.errors import InputError, show
from garbage_env.inputs import checks
from garbage_env.kernel.layout import NOBODY
from garbage_env.rules import OPTIONS

Value = TypeVar("Value")

_LIBRARIES = ("gymnasium.", "stable_baselines3.", "sb3_contrib.")


class FixedSettingError(InputError, AttributeError):
    """A setting cannot be changed on a live env."""


def refuse_change(name: str, value: Any) -> FixedSettingError:
    """The error for setting `name` to `value` on a live env."""
    return FixedSettingError(
        f"{name} cannot be set on a live env; make a new env with {name}={show(value)}"
    )


class Fixed(Generic[Value]):
    """A keyword that can be read from an env, and set only to what it is.

    A subclass may be using the name for something of its own. There a value that cannot be applied
    gets a warning, and is kept as a shadow of the setting.
    """

    _about = "The env's `{}`. To change it, make a new env."

    def __init__(self, name: str) -> None:
        self._name, self.__doc__ = name, self._about.format(name)

    def _read(self, env: Any) -> Any:
        return getattr(env._setup, self._name)

    def _apply(self, env: Any, value: Any) -> None:
        now = self._read(env)
        if type(value) is not type(now) or value != now:
            raise refuse_change(self._name, value)

    def __get__(self, env: Any, owner: type | None = None) -> Value:
        if env is None:
            return self  # type: ignore[return-value]
        # Only look into `vars` when it is needed: that slows every later step of an env by a third.
        shadowed = env._has_shadows and self._name in vars(env)
        return vars(env)[self._name] if shadowed else self._read(env)

    def __set__(self, env: Any, value: Any) -> None:
        # Without a setup, a subclass has yet to call the constructor.
        if hasattr(env, "_setup") and _is_setting(self._name, value):
            try:
                self._apply(env, value)
            except InputError as error:
                if type(env).__module__.startswith("garbage_env."):
                    raise
                message = f"setting {self._name} does not change the game"
                reason = "" if isinstance(error, FixedSettingError) else f": {error}"
                warnings.warn(message + reason, stacklevel=2)
            else:
                _drop_shadow(env, self._name)
                return
        vars(env)[self._name], env._has_shadows = value, True


def _drop_shadow(env: Any, name: str) -> None:
    if env._has_shadows:
        vars(env).pop(name, None)


class _RuleOption(Fixed[Any]):
    def _read(self, env: Any) -> Any:
        """With a list of rule sets that differ in it, a list with the value in each."""
        values = [getattr(rules, self._name) for rules in env._setup.rule_sets]
        return values if len(set(values)) > 1 else values[0]


def _is_setting(name: str, value: Any) -> bool:
    """Programs also use the name `observation` for the last one that they saw."""
    return name != "observation" or isinstance(value, str)


class Live(Fixed[Any]):
    """A keyword that can be changed, through the env's method `_set_<name>`."""

    def __init__(self, name: str, about: str) -> None:
        self._name, self.__doc__ = name, about

    def _apply(self, env: Any, value: Any) -> None:
        getattr(env, f"_set_{self._name}")(value)


class Absent(Fixed[Any]):
    """A keyword of the other kinds of env, which someone may expect of this one."""

    _about = "This kind of env does not hold `{}`."

    def _read(self, env: Any) -> Any:
        raise AttributeError(f"{type(env).__name__} has no attribute {self._name!r}")

    def _apply(self, env: Any, value: Any) -> None:
        raise FixedSettingError(f"{self._name} cannot be set: this kind of env does not hold it")


class Attributes:
    """The attributes that all envs have: the rule options, and these."""

    _setup: Setup
    _has_shadows = False
    rules = Fixed[Any]("rules")
    random_sizes = Fixed[bool]("random_sizes")
    observation: Any = Fixed("observation")
    reward = Fixed[str]("reward")
    skip_forced = Fixed[bool]("skip_forced")
    on_illegal = Fixed[str]("on_illegal")
    covers_others = Fixed[bool]("covers_others")
    on_step = Fixed[Any]("on_step")
    fixed_opponent = Fixed[bool]("fixed_opponent")
    render_mode: Any = Live(
        "render_mode", "How `render` shows the game. It can be set at any time."
    )
    opponent: Any = Absent("opponent")
    seat: Any = Absent("seat")
    workers: Any = Absent("workers")
    autoreset_mode: Any = Absent("autoreset_mode")
    max_episode_steps: Any = Absent("max_episode_steps")
    max_cycles: Any = Absent("max_cycles")

    def _take_setup(self, setup: Setup) -> None:
        self._setup = setup
        # Setting them replaces what a subclass has put there, in its class or before this.
        self.rules, self.render_mode = setup.rules, setup.render_mode
        self._follow_settings()

    def _set_render_mode(self, mode: str | None) -> None:
        self._setup.render_mode = (
            None if mode is None else checks.choice("render_mode", mode, RENDER_MODES)
        )
        self._follow_settings()

    def _follow_settings(self) -> None:
        """Bring up to date whatever depends on a setting that can change."""

    def __setstate__(self, saved: Any) -> None:
        if mixins := getattr(super(), "__setstate__", None):  # As from Gymnasium's EzPickle.
            mixins(saved)
            return
        attributes, slots = saved if isinstance(saved, tuple) else (saved, {})
        vars(self).update(self._unpickled(dict(attributes)), _has_shadows=True)
        for name, value in slots.items():
            setattr(self, name, value)

    def _unpickled(self, saved: dict[str, Any]) -> dict[str, Any]:
        """The attributes for those in a pickle, which may be an earlier release's."""
        return saved


for _option in OPTIONS:
    setattr(Attributes, _option, _RuleOption(_option))
_KEYWORDS = frozenset(name for name in vars(Attributes) if not name.startswith("_"))


def _is_same(one: Any, other: Any) -> bool:
    return one is other or (isinstance(one, str | tuple) and one == other)


class _BatchOpponent(Live):
    def _read(self, env: Any) -> Any:
        given = env._batch.opponents_given()
        return given[0] if all(_is_same(one, given[0]) for one in given) else tuple(given)


class _BatchSeat(Fixed[int | None]):
    def _read(self, env: Any) -> Any:
        return None if env._setup.seat == NOBODY else env._setup.seat


class BatchAttributes(Attributes):
    """The attributes of the vector envs."""

    _batch: Batch
    num_envs: Any = Fixed("num_envs")
    workers: Any = Fixed("workers")
    max_episode_steps: Any = Fixed("max_episode_steps")
    seat = _BatchSeat("seat")
    opponent = _BatchOpponent(
        "opponent", "A tuple by game, if they differ. A new one plays from each game's next deal."
    )

    def _take_batch(self, batch: Batch) -> None:
        self._batch = batch
        self._take_setup(batch.setup)
        self.num_envs = batch.count

    def _unpickled(self, saved: dict[str, Any]) -> dict[str, Any]:
        return {"_setup": saved["_batch"].setup} | saved

    def _set_opponent(self, opponent: Any) -> None:
        self._batch.set_opponents([(opponent, range(self.num_envs))])

    def _get_by_game(self, name: str, rows: Iterable[int]) -> list[Any]:
        if name == "opponent":
            given = self._batch.opponents_given()
            return [given[row] for row in rows]
        return [getattr(self, name) for _ in rows]

    def _set_by_game(self, name: str, choices: Sequence[tuple[Any, Sequence[int]]]) -> None:
        """Set each (value, rows). Only opponents may differ from game to game."""
        if name not in _KEYWORDS:
            raise FixedSettingError(f"the games of a batch have no setting {show(name)}")
        if name == "opponent":
            self._batch.set_opponents(choices)
            _drop_shadow(self, name)
        elif len(choices) == 1 and len(set(choices[0][1])) == self.num_envs:
            setattr(self, name, choices[0][0])
        else:
            raise FixedSettingError(f"{name} cannot differ between the games of a batch")


def take_from_wrappers(env: Any) -> None:
    """Apply the settings that were put on the wrappers through which `env` is being reset.

    Stable-Baselines3's `set_attr` sets the outermost wrapper, and tells nobody. An env has no link
    to its wrappers, but their `reset` calls are on the stack.
    """
    frame: Any = inspect.currentframe()
    frame = frame.f_back.f_back  # Past this function and the env's own `reset`.
    while frame is not None and frame.f_code.co_name in ("reset", "step"):
        wrapper = frame.f_locals.get("self")
        if isinstance(wrapper, gymnasium.Wrapper) and wrapper.unwrapped is env:
            _take_from(wrapper, env)
        frame = frame.f_back


def _take_from(wrapper: gymnasium.Wrapper, env: Any) -> None:
    for name in sorted(_KEYWORDS.intersection(vars(wrapper))):
        if not _is_setting(name, value := vars(wrapper)[name]):
            continue
        if type(wrapper).__module__.startswith(_LIBRARIES):
            setattr(env, name, vars(wrapper).pop(name))
        elif name == "seat" or not _is_same(as_given(value), getattr(env, name, None)):
            # Someone's own wrapper may mean something else by it.
            problem = (
                f"{name} is set on the wrapper {type(wrapper).__name__}, where the env does not "
                "use it; the env's own settings are on env.unwrapped"
            )
            if name == "opponent":  # Or a program would train on against the old one.
                raise InputError(f"{problem}. Set it there, or rename the wrapper's attribute")
            warnings.warn(problem, stacklevel=4)
