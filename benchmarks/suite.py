"""The suite's figures. Each argument is a job:

    anchors [TASK...]   Solve or measure floors and ceilings, and rewrite suite/anchors.json.
    evidence            Score the floors, the ceilings and the pairs that show what a task tests.
    page                Put the shipped references into docs/suite.md and its charts.

`make suite` also runs the references.
"""

import functools
import itertools
import json
import math
import sys
from pathlib import Path

import numpy as np

from garbage_env import Rules, solver
from garbage_env.agents import NAMES
from garbage_env.arena import Estimate
from garbage_env.guides.by_rules import is_exact
from garbage_env.suite import TASKS, Task, scoring

ANCHOR_SEED = 2**63 + 3  # No run's scoring has it.
ANCHOR_PRECISION = 0.008  # As a share of the gap from the floor to the ceiling.


def starts(task: Task) -> list[Rules]:
    """Equally likely rules of one size for each seat."""
    if not task.random_sizes:
        return list(task._scored_on)
    return [
        rules.replace(size=sizes)
        for rules in task._scored_on
        for sizes in itertools.product(*(range(1, size + 1) for size in rules.sizes))
    ]


def exact_rate(task: Task, name: str) -> float | None:
    if name == task.opponent:
        return 1 / task._scored_on[0].players
    if name not in NAMES or not all(map(is_exact, task._scored_on)):
        return None
    if name == task.ceiling:  # The best reply, which no agent can pass.
        return 0.5 + np.mean([solver.exploitability(task.opponent, one) for one in starts(task)])
    return np.mean([solver.win_rate(name, task.opponent, one) for one in starts(task)])


def anchor(task: Task, name: str, margin: float) -> Estimate:
    if (rate := exact_rate(task, name)) is not None:
        return Estimate(*[round(float(rate), 10)] * 3)
    measured = scoring.win_rate(task, name, ANCHOR_SEED, lambda it: it.margin <= margin, math.inf)
    return Estimate(*(round(value, 7) for value in measured))


def anchors(*names: str) -> None:
    file = Path(str(scoring.ANCHOR_RATES))
    for task in map(TASKS.get, names or TASKS):
        measure = functools.partial(anchor, task)
        gap = measure(task.ceiling, 3e-4).mean - measure(task.floor, 3e-4).mean
        found = {end: measure(getattr(task, end), gap * ANCHOR_PRECISION) for end in ENDS}
        print(task.name, found, flush=True)
        rates = json.loads(file.read_text()) | {task.name: found}
        rows = [f' "{name}": {json.dumps(rates[name])}' for name in TASKS if name in rates]
        file.write_text("{\n" + ",\n".join(rows) + "\n}\n")


ENDS = ("floor", "ceiling")

if __name__ == "__main__":
    {"anchors": anchors}[sys.argv[1]](*sys.argv[2:])
