"""A task: what a learner is given. It imports the envs late, as Gymnasium's import loads it."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from garbage_env.errors import InputError, StateError, UnsupportedTask
from garbage_env.suite import budget
from garbage_env.suite.task_spec import TaskSpec

if TYPE_CHECKING:
    from garbage_env.agents import AgentLike
    from garbage_env.arena import Estimate
    from garbage_env.records import Transitions

# By the id of a run's process. Its forks have no curve.
OFFER_LISTENERS: dict[int, Callable[[Any], None]] = {}
# They change no game.
_FREE_KEYWORDS = ("render_mode", "autoreset_mode", "workers", "copy", "remove_luck")


@dataclass(frozen=True)
class Task(TaskSpec):
    """One question to a learner. `TASKS` has them all, and a run gives its learner one.

    Attributes:
        name: Its key in `TASKS`.
        version: It changes whenever the task's games, budget or scores do.
        asks: The question.
        rules: What it trains on: a `Rules`, or a tuple from which each match takes one.
        steps: The budget. A step of a batch takes one for each of its games. It is 0 for `offline`.
        floor: The agent that scores 0, by a name that `score` takes.
        ceiling: The agent that scores 1.
        opponent: The agent on the other seats.
        random_sizes: The envs' keyword.
        observation: The envs' keyword.
        skip_forced: The envs' keyword.
        every_seat: Whether the learner plays all the seats in training.
        covers_others: Whether the other tableaus are shown as at the deal, all face down.
        held_out: The rule sets that it is scored on, where those are not `rules`.
        env_version: The number in its `env_id`. It changes only when its games do.
        remove_luck: The envs' keyword. It is 0, but in a run with `--remove-luck`.
        by_exploitability: Whether it is scored against the best response to the agent. `opponent`
            then serves only to find the agent's mistakes.
        recorded_matches: How many matches `data` holds, or 0.
    """

    @property
    def env_id(self) -> str | None:
        """Its id in Gymnasium, such as `Garbage-Signal-v0`. None if it has no one-seat env."""
        if self.every_seat or self.recorded_matches:
            return None
        return f"Garbage-{self.name.title()}-v{self.env_version}"

    @property
    def data(self) -> Transitions | None:
        """For `offline`, the floor's choices in its record. It is None for the other tasks.

        The rows are those of the floor's seat, as `load_arrays(skip_forced=True)` gives them. They
        are made on first use, and are the same for every seed.
        """
        if not self.recorded_matches:
            return None
        from garbage_env.suite import recording

        return recording.transitions(self.rules, self.floor, self.opponent, self.recorded_matches)

    def _require_env(self) -> None:
        if self.recorded_matches:
            raise UnsupportedTask(f"{self.name} has no env; a learner gets only task.data")

    @property
    def _needs_a_batch(self) -> str:
        return "this task gives the learner every seat, so its make_vec makes a batch_env"

    def _env(self, kind: type, *num_envs: int, is_counted: bool = True, **keywords: Any) -> Any:
        from garbage_env.agents.specs import as_builtin

        self._require_env()
        if fixed := [key for key in keywords if key not in _FREE_KEYWORDS]:
            raise InputError(
                f"{fixed[0]} cannot be given to an env of the task {self.name}, which takes only "
                f"{', '.join(_FREE_KEYWORDS)}; for games of your own choice, use Garbage-v0"
            )
        if self.every_seat and "autoreset_mode" in keywords:
            raise UnsupportedTask(f"{self._needs_a_batch}, which has no autoreset_mode")
        own = ("rules", "random_sizes", "observation", "skip_forced", "covers_others")
        keywords |= {key: getattr(self, key) for key in own}
        if not self.every_seat:
            keywords |= {"opponent": as_builtin(self.opponent), "fixed_opponent": True}
        wanted = keywords.get("remove_luck")
        keywords["remove_luck"] = budget.share_of_luck_removed(wanted, self.remove_luck)
        keywords["on_step"] = budget.Budget(self.steps if is_counted else None)
        # Most libraries know no masks, and a forfeit would be all that they learnt about.
        return kind(*num_envs, on_illegal="first_legal", **keywords)

    def make_vec(self, num_envs: int, **keywords: Any) -> Any:
        """A `GarbageVectorEnv` of this task, or with `every_seat` a `batch_env`.

        In a run, all the envs of a task share its budget. Outside one, each has the whole budget.
        A step past it raises `BudgetError`.

        Args:
            num_envs: How many games.
            **keywords: `autoreset_mode`, `render_mode`, `workers`, or outside a run `remove_luck`.

        Raises:
            UnsupportedTask: The task has no env, or has `every_seat` and so no `autoreset_mode`.
        """
        import garbage_env

        kind = garbage_env.GarbageBatchEnv if self.every_seat else garbage_env.GarbageVectorEnv
        return self._env(kind, num_envs, **keywords)

    def make_sb3(self, num_envs: int, **keywords: Any) -> Any:
        """The same as a `GarbageVecEnv`, for Stable-Baselines3. It needs the `train` extra.

        Args:
            num_envs: How many games.
            **keywords: `render_mode`, `workers`, or outside a run `remove_luck`.

        Raises:
            UnsupportedTask: The task has no env, or has `every_seat`, which a `VecEnv` cannot show.
        """
        if self.every_seat:
            raise UnsupportedTask(f"{self._needs_a_batch}; an SB3 env has only one seat")
        from garbage_env.train import GarbageVecEnv

        return self._env(GarbageVecEnv, num_envs, **keywords)

    def offer(self, agent: AgentLike) -> None:
        """Have an agent scored now, roughly, for the learning curve. It costs no steps.

        Call it as often as you like: a run scores one offer in each twentieth of the budget.
        Outside a run, and on `offline`, there is no curve and it does nothing.

        Args:
            agent: What the learner would return if it stopped here.
        """
        if listener := OFFER_LISTENERS.get(os.getpid()):
            listener(agent)

    def score(self, agent: AgentLike, seed: int = 0) -> Estimate:
        """An agent's score, 0 at the floor and 1 at the ceiling, on deals that no env reaches.

        It is exact where `solver.evaluate` takes the task and the agent. Elsewhere each bound is
        within 0.03, or for a score below -1 within 3% of it.

        Args:
            agent: An agent or its spec. It is shown what the task's envs show, but the floor and
                the ceiling, by their names, are shown all that they need.
            seed: Fixes the deals.

        Raises:
            AgentError: The agent raised, or gave something other than legal actions.
            UnsupportedTask: The task is scored by exploitability, and the agent has a memory.
            StateError: A learner called it during its run.
        """
        if budget.in_run():
            raise StateError(
                "a learner cannot score its own agents, as that is play outside its budget; "
                "for a learning curve, call task.offer(agent)"
            )
        from garbage_env.suite import scoring

        return scoring.score(self, agent, seed).estimate
