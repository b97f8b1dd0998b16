"""What any agent may say about itself, and what the package's own agents share."""

import difflib
import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from garbage_env.agents.stateful import StatefulAgent
from garbage_env.errors import InputError
from garbage_env.game import observations as layout
from garbage_env.inputs import checks
from garbage_env.kernel.layout import ACTIONS, Array
from garbage_env.rules import Rules

Agent: TypeAlias = Callable[[Array, Array], Any]

_OTHER_KIND: dict[str | None, str] = {"full": "recent", "recent": "full"}
_TIE = 1e-5  # Two scores tie within this share of the largest in their row.


def attribute(agent: Any, name: str) -> Any:
    """An agent's attribute, or else that of what it wraps, or None."""
    if (value := getattr(agent, name, None)) is not None:
        return value
    if isinstance(agent, functools.partial):
        return attribute(agent.func, name)
    if inspect.ismethod(agent):
        return attribute(agent.__self__, name)
    wrapped = getattr(agent, "__wrapped__", None)  # As `functools.wraps` sets it.
    return None if wrapped is None else attribute(wrapped, name)


def observation_kind(agent: Agent) -> str:
    """The kind of observation that an agent asks for."""
    kind = attribute(agent, "observation")
    if isinstance(agent, StatefulAgent):
        return checks.choice(f"{agent.__class__.__name__}.observation", kind, layout.KINDS)
    # A plain callable may mean something else by that name, so only a near miss is refused.
    word = kind[:20].lower() if isinstance(kind, str) else ""
    if difflib.get_close_matches(word, ["recent"], cutoff=0.7):
        return checks.choice("kind of observation", kind, layout.KINDS)
    return "full"


def best_legal(scores: Array, masks: Array) -> Array:
    """The first legal action that ties with the best, so that no CPU's rounding decides a tie."""
    scores = np.ascontiguousarray(scores.T)  # NumPy reduces long rows far quicker than short ones.
    if not np.isfinite(largest := np.abs(scores).max(axis=0)).all():
        return best_legal(np.nan_to_num(scores.T), masks)
    scores = np.where(np.ascontiguousarray(masks.T), scores, -np.inf)
    return (scores >= scores.max(axis=0) - _TIE * largest).argmax(axis=0)


def or_first_legal(actions: Array, masks: Array) -> Array:
    """What an env with `on_illegal="first_legal"` plays for these actions."""
    return np.where(masks[np.arange(len(masks)), actions] != 0, actions, masks.argmax(axis=1))


class BuiltIn:
    """An agent that checks its input. It also takes one observation, and then gives one action."""

    name: str
    observation: str | None = "full"  # None: either kind, as it never looks at the unseen counts.

    def __call__(self, observations: Any, masks: Any) -> Any:
        seen, offered = checks.array(observations, np.float32), checks.array(masks, np.int8)
        if seen is None or offered is None:
            raise InputError(
                f"{self.name} takes NumPy arrays; for a tensor, use .detach().cpu().float().numpy()"
            )
        seen, offered = (np.require(one, None, ("C", "A", "W")) for one in (seen, offered))
        batch = seen.shape[:-1]
        if (
            len(batch) > 1
            or seen.shape[-1:] != (layout.SIZE,)
            or offered.shape != (*batch, ACTIONS)
        ):
            raise InputError(
                f"{self.name} takes observations of shape (N, {layout.SIZE}) and masks of shape "
                f"(N, {ACTIONS}), not {seen.shape} and {offered.shape}"
            )
        other = _OTHER_KIND.get(self.observation)
        if other and layout.shows_kind(seen.reshape(-1, layout.SIZE), other):
            raise InputError(
                f'{self.name} takes "{self.observation}" observations, and was given a "{other}" '
                "one; as an opponent or in the arena it gets its own kind"
            )
        if not batch:
            return self.choose(seen[None], offered[None])[0]
        return self.choose(seen, offered) if len(seen) else np.empty(0, np.int64)

    def choose(self, observations: Array, masks: Array) -> Array:
        raise NotImplementedError

    def caveat(self, rules: Rules) -> str | None:
        """What its name would lead one to expect wrongly under these rules."""
        return None

    def __repr__(self) -> str:
        return f"<agent {self.name}>"


class ByRules(BuiltIn):
    """An agent that reads the rules from each observation, so that it can sit at any table."""

    def choose(self, observations: Array, masks: Array) -> Array:
        actions = np.empty(len(masks), np.int64)
        options = observations[:, layout.SLICES["players"].start :]
        left = np.ones(len(masks), bool)
        while left.any():
            first = left.argmax()
            try:
                rules = layout.rules_in(options[first].tobytes())
            except InputError as error:
                raise InputError(
                    f"{self.name} was given an observation of no game (row {first}): in it, {error}"
                ) from None
            same = (options == options[first]).all(axis=1)
            if same.all():
                return self.choose_under(rules, observations, masks)
            same[first] = True
            actions[same] = self.choose_under(rules, observations[same], masks[same])
            left &= ~same
        return actions

    def choose_under(self, rules: Rules, observations: Array, masks: Array) -> Array:
        raise NotImplementedError
