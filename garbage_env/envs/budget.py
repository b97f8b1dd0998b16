"""Counts the steps that some envs take together, and refuses those past a limit."""

import os
from typing import Any, NoReturn

from garbage_env.errors import BudgetError, InputError

_ONE_PROCESS = (
    "a task and its envs count the learner's steps, so they cannot be pickled or used in another "
    "process; one batch from make_vec or make_sb3 is quicker than workers"
)


class Budget:
    def __init__(self, steps: int) -> None:
        self.steps, self.spent, self._process = steps, 0, os.getpid()

    def spend(self, steps: int) -> None:
        if os.getpid() != self._process:
            raise InputError(_ONE_PROCESS)
        if self.spent + steps > self.steps:
            raise BudgetError(
                f"the budget is {self.steps:,} steps, {self.spent:,} are taken, and this call "
                f"needs {steps:,} more; catch suite.BudgetError, or stop in time (SB3's learn "
                "rounds up to whole rollouts)"
            )
        self.spent += steps

    def __deepcopy__(self, memo: dict[int, Any]) -> "Budget":
        return self  # Steps in a copy of an env count too.

    def __reduce__(self) -> NoReturn:
        raise InputError(_ONE_PROCESS)
