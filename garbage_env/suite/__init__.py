"""Tasks that each test one thing in a learner, with a known floor and ceiling.

`TASKS` maps their names to them. `REFERENCES` names the reports that come with the package.
"""

import importlib
from typing import TYPE_CHECKING, Any

from garbage_env.errors import BudgetError, UnsupportedTask
from garbage_env.suite.catalogue import REFERENCES, TASKS
from garbage_env.suite.tasks import Task

if TYPE_CHECKING:
    from garbage_env.suite.comparing import Comparison, compare
    from garbage_env.suite.pairs import Pair
    from garbage_env.suite.reports import Report
    from garbage_env.suite.results import Run, TaskResult
    from garbage_env.suite.running import run

__all__ = [
    "REFERENCES",
    "TASKS",
    "BudgetError",
    "Comparison",
    "Pair",
    "Report",
    "Run",
    "Task",
    "TaskResult",
    "UnsupportedTask",
    "compare",
    "run",
]
# Gymnasium's ids are made from the tasks, so the rest waits for its first use.
_MODULES = {
    "Comparison": "comparing",
    "Pair": "pairs",
    "Report": "reports",
    "Run": "results",
    "TaskResult": "results",
    "compare": "comparing",
    "run": "running",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
