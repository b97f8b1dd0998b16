"""What runs in the process of one agent that is graded."""

import bdb
import contextlib
import os
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from garbage_env.agents import AgentLike, StatefulAgent, make, seats
from garbage_env.agents.recurrent import Question
from garbage_env.arena import evaluation, runners
from garbage_env.arena.blocks import Job
from garbage_env.arena.desks import Desk
from garbage_env.arena.tallies import Tally
from garbage_env.errors import AgentError, GarbageError
from garbage_env.inputs import reading
from garbage_env.kernel.layout import Array
from garbage_env.parallel import ward
from garbage_env.rules import Rules

Entrant = AgentLike | seats.Player

BASELINE_FAILED, _BASELINE = "the baseline failed", "the baseline"
_SAMPLES = 2000  # Rotations are pooled into at most this many, by which agents are compared.


class _FirstLegal(StatefulAgent):
    def act(self, observations: Array, masks: Array, ids: Array, starts: Array) -> Array:
        return masks.argmax(axis=1)


class _Examinee:
    """An agent that is still to be loaded. One from a file works in that file's folder."""

    def __init__(self, agent: Entrant, seed: int) -> None:
        self._agent = agent
        self._name = os.fspath(agent) if isinstance(agent, str | os.PathLike) else ""
        file, _, self._inside = self._name.rpartition(":")
        self._file = reading.path(file).absolute() if file.lower().endswith(".py") else None
        self.desk = Desk(self._file.parent if self._file else Path.cwd(), seed)

    def player(self, rules: Rules) -> seats.Player:
        if self._file:
            return seats.Player(self._name, make(f"{self._file}:{self._inside}", rules))
        return seats.player(self._agent, rules)


class _BaselineError(GarbageError):
    """The baseline could not be loaded, or could not answer."""


@contextlib.contextmanager
def _as_baseline(desk: Desk) -> Iterator[None]:
    try:
        with desk.in_use(), ward.aside():
            yield
    except GarbageError as error:
        raise _BaselineError(error) from error


@dataclass(frozen=True)
class _Baseline(seats.Player):
    desk: Desk = field(kw_only=True)

    def ask(self, question: Question) -> Array:
        if self.is_built_in:
            return super().ask(question)
        with _as_baseline(self.desk):
            return super().ask(question)


def _cause(error: GarbageError) -> str:
    if isinstance(error, _BaselineError):
        return BASELINE_FAILED
    if ward.is_full_disk(error):
        return ward.FULL_DISK
    if isinstance(error.__cause__, EOFError | bdb.BdbQuit) and ward.has_read_input():
        return "reads input"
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
        try:
            # Both are made before either agent has changed the working folder.
            own, theirs = _Examinee(agent, self.seed), _Examinee(self.baseline, self.seed + 1)
            with own.desk.in_use():
                player = own.player(self.rules)
                with _as_baseline(theirs.desk):
                    baseline = _Baseline(
                        _BASELINE, theirs.player(self.rules).agent, desk=theirs.desk
                    )
                return self._play((player, *[baseline] * (self.rules.players - 1)))
        except GarbageError as error:
            return {"cause": _cause(error), "error": str(error)}

    def _play(self, players: tuple[seats.Player, ...]) -> dict[str, Any]:
        job = Job(
            self.rules, players, self.seed, rotates=True, paired=True, graded=True, recorded=False
        )
        tally = Tally(job, any_time=False)
        sums, counts = np.zeros((2, min(self.games // job.group, _SAMPLES)))
        for block in runners.run(job, evaluation.spans_of(self.games), workers=1, ray=None):
            adjusted = block.wins[0] - block.luck[0]
            whole = np.arange(len(adjusted) - len(adjusted) % job.group)
            pooled_in = (tally.games + whole) // job.group % max(len(sums), 1)
            np.add.at(sums, pooled_in, adjusted[whole])
            np.add.at(counts, pooled_in, 1)
            tally.add(block)
        result = tally.agent(0)
        rates = result.win_rate, result.adjusted_win_rate, result.regret_per_match
        return {
            "rates": rates,
            "regret_check": result.regret_check,
            "caveats": seats.caveats(players, self.rules),
            "samples": (sums / counts).tolist(),
        }


def warm_up_for(rules: Rules, built_in: Sequence[str]) -> None:
    """Compile and solve now, so that it is not done in any agent's time."""
    trial = Exam("builtin:greedy", rules, 2 * rules.players, 0)
    with warnings.catch_warnings(action="ignore"):
        trial.sit(_FirstLegal())
        for agent in built_in:
            trial.sit(agent)
