"""Counts the steps of the tasks' envs, and refuses those past the budget."""

import functools
import mmap
import os
import threading
from pathlib import Path
from typing import Any

from garbage_env.errors import BudgetError, InputError

_VARIABLE = "GARBAGE_SUITE_BUDGET"  # The file of a run's count. Its processes inherit this.
_LUCK_VARIABLE = "GARBAGE_SUITE_REMOVE_LUCK"
_STEPS, _SPENT, _OWNER, _OTHERS_STEPPED = _FIELDS = range(4)


def _checked_total(budget: int, spent: int, steps: int) -> int:
    if spent + steps > budget:
        raise BudgetError(
            f"the budget is {budget:,} steps, {spent:,} are taken, and this call needs {steps:,} "
            "more; catch suite.BudgetError, or stop in time (SB3's learn rounds up to whole "
            "rollouts)"
        )
    return spent + steps


class RunBudget:
    """That of one run. It is a file, so that steps in the learner's own workers count too."""

    def __init__(self, file: str) -> None:
        self._descriptor, self._lock = os.open(file, os.O_RDWR), threading.Lock()
        self._fields = memoryview(mmap.mmap(self._descriptor, 0)).cast("q")

    @classmethod
    def start(cls, file: Path, steps: int, remove_luck: float) -> "RunBudget":
        """From now on it counts for this process, and for all that this starts."""
        file.write_bytes(bytes(8 * len(_FIELDS)))
        os.environ.update({_VARIABLE: str(file), _LUCK_VARIABLE: repr(remove_luck)})
        budget = _open(str(file))
        budget._fields[_STEPS], budget._fields[_OWNER] = steps, os.getpid()
        return budget

    @property
    def spent(self) -> int:
        return self._fields[_SPENT]

    @property
    def others_stepped(self) -> bool:
        """Whether any step was taken in another process."""
        return bool(self._fields[_OTHERS_STEPPED])

    def spend(self, steps: int) -> None:
        fields = self._fields
        with self._lock:
            os.lockf(self._descriptor, os.F_LOCK, 0)
            try:
                fields[_SPENT] = _checked_total(fields[_STEPS], fields[_SPENT], steps)
                fields[_OTHERS_STEPPED] |= os.getpid() != fields[_OWNER]
            finally:
                os.lockf(self._descriptor, os.F_ULOCK, 0)


_open = functools.cache(RunBudget)


def in_run() -> bool:
    return _VARIABLE in os.environ


def share_of_luck_removed(wanted: float | None, otherwise: float) -> float:
    """In a run, every env of a task has the run's `remove_luck`, as its report says."""
    if not in_run():
        return otherwise if wanted is None else wanted
    if wanted not in (None, share := float(os.environ[_LUCK_VARIABLE])):
        raise InputError(f"this run has remove_luck={share:g}; change it with --remove-luck")
    return share


class Budget:
    """An env's `on_step`. In a run it spends the run's budget, and otherwise `steps`, if any."""

    def __init__(self, steps: int | None) -> None:
        self._steps, self._spent = steps, 0

    def __call__(self, steps: int) -> None:
        if file := os.environ.get(_VARIABLE):
            _open(file).spend(steps)
        elif self._steps is not None:
            self._spent = _checked_total(self._steps, self._spent, steps)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Budget":
        return self  # Steps in a copy of an env count too.
