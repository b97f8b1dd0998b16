"""What runs in the process of one agent that is graded."""

import random
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from garbage_env.agents import AgentLike, StatefulAgent, seats
from garbage_env.arena import contest, runners
from garbage_env.arena.blocks import Job
from garbage_env.arena.results import Tally
from garbage_env.errors import AgentError, GarbageError, show
from garbage_env.kernel.layout import Array
from garbage_env.rules import Rules

Entrant = AgentLike | seats.Player

_SAMPLES = 2000  # Rotations are pooled into at most this many, by which agents are compared.


class _FirstLegal(StatefulAgent):
    def act(self, observations: Array, masks: Array, ids: Array, starts: Array) -> Array:
        return masks.argmax(axis=1)


def _cause(error: GarbageError, baseline: str) -> str:
    if str(error).startswith(f"agent {show(baseline)} "):
        return "the baseline failed"
    if isinstance(error.__cause__, SystemExit):
        return "exited"
    if isinstance(error.__cause__, MemoryError):
        return "out of memory"
    if not isinstance(error, AgentError):
        return "cannot be loaded"
    return "raised" if error.__cause__ else "bad answer"


@dataclass(frozen=True)
class Exam:
    """The matches that every agent plays."""

    baseline: Entrant
    rules: Rules
    games: int
    seed: int

    def sit(self, agent: Entrant) -> dict[str, Any]:
        """As JSON data: the agent's estimates and samples, or else how it failed."""
        # An agent that uses these generators then gets the same grade each time.
        random.seed(self.seed)
        np.random.seed(self.seed % 2**32)  # noqa: NPY002
        name = "the baseline"
        try:
            own = seats.player(agent, self.rules)
            baseline = seats.Player(name, seats.player(self.baseline, self.rules).agent)
            return self._play((own, *[baseline] * (self.rules.players - 1)))
        except GarbageError as error:
            return {"cause": _cause(error, name), "error": str(error)}

    def _play(self, players: tuple[seats.Player, ...]) -> dict[str, Any]:
        job = Job(
            self.rules, players, self.seed, rotates=True, paired=True, graded=True, recorded=False
        )
        tally = Tally(job, any_time=False)
        sums, counts = np.zeros((2, min(self.games // job.group, _SAMPLES)))
        for block in runners.run(job, contest.spans_of(self.games), workers=1, ray=None):
            adjusted = block.wins[0] - block.luck[0]
            whole = np.arange(len(adjusted) - len(adjusted) % job.group)
            pooled_in = (tally.games + whole) // job.group % max(len(sums), 1)
            np.add.at(sums, pooled_in, adjusted[whole])
            np.add.at(counts, pooled_in, 1)
            tally.add(block)
        result = tally.agent(0)
        rates = result.win_rate, result.adjusted_win_rate, result.regret_per_match
        return {"rates": rates, "samples": (sums / counts).tolist()}


def warm_up_for(rules: Rules, built_in: Sequence[str]) -> None:
    """Compile and solve now, so that it is not done in any agent's time."""
    trial = Exam("greedy", rules, 2 * rules.players, 0)
    with warnings.catch_warnings(action="ignore"):
        trial.sit(_FirstLegal())
        for agent in built_in:
            trial.sit(agent)
