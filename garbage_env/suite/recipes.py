"""A config of `garbage train` as a learner."""

import dataclasses
import warnings
from collections.abc import Iterable

from garbage_env.agents import Agent
from garbage_env.errors import InputError, UnsupportedTask
from garbage_env.rules import PARSERS
from garbage_env.suite.tasks import Task
from garbage_env.train.config.run_settings import RunSettings

_CURVE_POINTS = 8
# A task decides the first of these. The rest are about a run's folder, which the suite has not.
_UNUSED = (
    *("steps", "seed", "seeds", "rules", "opponents", "self_play", "pool_size", "every_seat"),
    *("pool_every", "episodes", "observation", "random_rules"),
    *("checkpoint_every", "keep_checkpoints", "evaluations", "eval_games", "final_games"),
)


def refuse_unused(keys: Iterable[str]) -> None:
    """A report would name a setting that had no effect."""
    if key := next((key for key in keys if key in _UNUSED or key in PARSERS), None):
        raise InputError(f"{key} cannot be set: each task has its own games, budget and scoring")


def checked(settings: RunSettings, name: str) -> tuple[RunSettings, str]:
    """With the defaults for all that a task has no use for, and the warning that this gives."""
    if settings.start_from:
        raise InputError(f"{name} starts from a trained agent, whose steps no task has counted")
    if settings.self_play or settings.every_seat:
        raise InputError(
            f"{name} learns by self-play, but each task decides who sits at its table; "
            f"use {settings.algorithm}, or leave out self_play and every_seat"
        )
    defaults = {key: getattr(type(settings)(), key) for key in _UNUSED}
    chosen = [key for key in _UNUSED if getattr(settings, key) != defaults[key]]
    caveat = ""
    if chosen:
        caveat = (
            f"each task has its own games, budget and scoring, so it leaves out what {name} sets "
            f"for {', '.join(chosen)}"
        )
        warnings.warn(caveat, stacklevel=2)
    return dataclasses.replace(settings, **defaults), caveat


def _for_task(settings: RunSettings, task: Task, seed: int) -> RunSettings:
    task._require_env()
    if task.every_seat and settings.algorithm == "recurrent_ppo":
        raise UnsupportedTask("recurrent_ppo learns from one seat, and this task gives it all")
    rules = task._scored_on[0]
    # Each seat may hold a decision that is still open, and another that waits for an update.
    held_back = 2 * rules.players * settings.num_envs * task.every_seat
    if (updates := (task.steps - held_back) // settings.rollout) < 1:
        raise InputError(f"one update takes {settings.rollout:,} steps, which is past the budget")
    own = {"observation": task.observation, "every_seat": task.every_seat, "episodes": "matches"}
    return dataclasses.replace(
        settings,
        steps=updates * settings.rollout,
        seed=seed,
        rules=rules,
        **own,  # type: ignore[arg-type]
    )


def learn(settings: RunSettings, caveat: str, task: Task, seed: int) -> Agent:
    from garbage_env.train.learning.learner import Learner

    if caveat:
        warnings.warn(caveat, stacklevel=1)  # Again, for the report.
    settings = _for_task(settings, task, seed)
    learner = Learner(settings, (), lambda kind: task._env(kind, settings.num_envs))
    offers = {settings.updates * point // _CURVE_POINTS for point in range(1, _CURVE_POINTS)}

    def offer() -> None:
        if learner.updates in offers:
            task.offer(learner.policy())

    learner.learn(settings.updates, offer)
    return learner.policy()
