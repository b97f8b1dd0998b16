"""An env's keywords as attributes. Setting one takes effect or raises; none is ignored."""

import inspect
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import gymnasium

from garbage_env.envs.batch import Batch
from garbage_env.envs.setup import KEYWORDS, Setup, as_given
from garbage_env.errors import InputError, show
from garbage_env.rules import OPTIONS, Rules

# Libraries put these two names on single envs and wrappers, so only the batches guard them.
_SETTINGS = frozenset(KEYWORDS + OPTIONS) - {"num_envs", "copy"}
_CAN_CHANGE = ("opponent", "render_mode", "autoreset_mode")
_LIBRARIES = ("gymnasium.", "stable_baselines3.", "sb3_contrib.")


class FixedSettingError(InputError, AttributeError):
    """A setting cannot be changed on a live env."""


def setting(name: str) -> Any:
    return property(
        lambda env: env._get_setting(name),
        lambda env, value: env._set_setting(name, value),
        doc=f"The env's `{name}`. Only {', '.join(_CAN_CHANGE)} can be set.",
    )


def _is_same(first: Any, second: Any) -> bool:
    is_plain = type(first) is type(second) and isinstance(
        first, str | int | float | tuple | list | Rules
    )
    return first is second or (is_plain and first == second)


class Attributes:
    """Gives an env a property for each keyword and rule option.

    One that can change is set by the env's method `_set_<name>`.
    """

    _setup: Setup
    rules: Any
    random_sizes: bool
    observation: str
    reward: str
    remove_luck: float
    skip_forced: bool
    on_illegal: str
    render_mode: Any
    opponent: Any
    fixed_opponent: bool
    covers_others: bool
    on_step: Any
    workers: int
    autoreset_mode: Any
    max_episode_steps: int | None
    max_cycles: int | None

    def _get_setting(self, name: str) -> Any:
        if name in OPTIONS:
            values = [getattr(rules, name) for rules in self._setup.rule_sets]
            return values if len(set(values)) > 1 else values[0]
        if not hasattr(self._setup, name):
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        return getattr(self._setup, name)

    def _set_setting(self, name: str, value: Any) -> None:
        if not hasattr(self, name):
            raise FixedSettingError(
                f"{name} cannot be set here; give a setting to the constructor of an env that "
                "takes it, and a value of your own another name"
            )
        if name in _CAN_CHANGE:
            getattr(self, f"_set_{name}")(value)
        elif not _is_same(value, self._get_setting(name)):
            raise FixedSettingError(
                f"{name} cannot be set on a live env; make a new env with {name}={show(value)}"
            )

    def _set_render_mode(self, mode: str | None) -> None:
        self._setup.render_mode = self._setup.checked("render_mode", mode)


for _name in _SETTINGS:
    setattr(Attributes, _name, setting(_name))


class BatchAttributes(Attributes):
    """The attributes of the vector envs, whose opponents may differ from game to game."""

    _batch: Batch
    num_envs, copy = setting("num_envs"), setting("copy")

    def _get_setting(self, name: str) -> Any:
        if name != "opponent":
            return super()._get_setting(name)
        given = self._batch.opponents_given()
        return given[0] if all(_is_same(other, given[0]) for other in given) else tuple(given)

    def _set_opponent(self, opponent: Any) -> None:
        self._batch.set_opponents([(opponent, range(self._batch.count))])

    def _get_by_game(self, name: str, rows: Iterable[int]) -> list[Any]:
        if name == "opponent":
            given = self._batch.opponents_given()
            return [given[row] for row in rows]
        return [getattr(self, name) for _ in rows]

    def _set_by_game(self, name: str, choices: Sequence[tuple[Any, Sequence[int]]]) -> None:
        """Set each (value, rows)."""
        if name not in KEYWORDS + OPTIONS:
            raise FixedSettingError(f"the games of a batch have no setting {show(name)}")
        if name == "opponent":
            self._batch.set_opponents(choices)
        elif len(choices) == 1 and len(set(choices[0][1])) == self._batch.count:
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
    for name in sorted(_SETTINGS.intersection(vars(wrapper))):
        value = vars(wrapper)[name]
        if name == "observation" and not isinstance(value, str):
            continue  # Wrappers also use this name for the last one that they saw.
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
