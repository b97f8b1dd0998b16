"""Grades one agent, inside its worker."""

import bdb
import contextlib
import functools
import io
import os
import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from garbage_env.agents import Agent, StatefulAgent, remote, seats
from garbage_env.agents.answers import Answer
from garbage_env.agents.recurrent import Question
from garbage_env.agents.specs import Spec
from garbage_env.arena import evaluation, runners
from garbage_env.arena.blocks import Job
from garbage_env.arena.results import AgentResult
from garbage_env.arena.tallies import Tally
from garbage_env.errors import AgentError, GarbageError
from garbage_env.kernel.layout import Array
from garbage_env.parallel import seeding, worker
from garbage_env.rules import Rules

BASELINE_FAILED, FULL_DISK = "the baseline failed", "disk full"
_SAMPLES = 2000  # Rotations are pooled into at most this many, by which agents are compared.


class Played(NamedTuple):
    result: AgentResult
    samples: Array
    caveats: tuple[str, ...]


class Failure(NamedTuple):
    cause: str
    error: str


class _NoInput(io.RawIOBase):
    """An input that is at its end, and notes when it is read."""

    was_read = False

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 0

    def readinto(self, buffer: Any) -> int:
        self.was_read = True
        return 0


class _BaselineError(GarbageError):
    """The baseline could not be loaded, or could not answer."""


class _Baseline(seats.Player):
    def ask(self, question: Question) -> Answer:
        try:
            return super().ask(question)
        except GarbageError as error:
            raise _BaselineError(error) from error


def _load(spec: Spec, rules: Rules, seed: int) -> Agent:
    """It gets the process: its working folder and its global generators."""
    seeding.seed_globals(seed)
    if spec.file:
        with contextlib.suppress(OSError):  # Loading says that it is missing.
            os.chdir(spec.file.parent)
    return spec.load_here(rules)


def _cause(error: BaseException, has_read_input: bool) -> str:
    if isinstance(error, _BaselineError):
        return BASELINE_FAILED
    if worker.is_full_disk(error):
        return FULL_DISK
    if isinstance(error.__cause__, EOFError | bdb.BdbQuit) and has_read_input:
        return "reads input"
    if isinstance(error.__cause__, SystemExit):
        return "exited"
    if isinstance(error.__cause__, MemoryError):
        return "out of memory"
    if not isinstance(error, AgentError):
        return "cannot be loaded"
    return "raised" if error.__cause__ else "bad answer"


@dataclass(frozen=True)
class Grader:
    """The matches that every agent plays."""

    baseline: Spec
    rules: Rules
    games: int
    seed: int

    def grade(self, spec: Spec) -> tuple[Played | Failure, bool]:
        """How it did, and whether it tried to read its input."""
        sys.stdin = io.TextIOWrapper(io.BufferedReader(stdin := _NoInput()))
        try:
            baseline = _Baseline("the baseline", self._load_baseline())
            player = seats.Player(spec.name, _load(spec, self.rules, self.seed))
            return self._play(player, baseline), stdin.was_read
        except GarbageError as error:
            return Failure(_cause(error, stdin.was_read), str(error)), stdin.was_read

    def _load_baseline(self) -> Agent:
        """A user's code gets a worker, so that it shares nothing with the agent."""
        try:
            if self.baseline.kind in ("builtin", "path"):
                return self.baseline.load_here(self.rules)
            load = functools.partial(_load, self.baseline, self.rules, self.seed + 1)
            return remote.start(load, self.baseline.name, quiet=True)
        except GarbageError as error:
            raise _BaselineError(error) from error

    def _play(self, player: seats.Player, baseline: seats.Player) -> Played:
        players = (player, *[baseline] * (self.rules.players - 1))
        job = Job(
            self.rules, players, self.seed, rotates=True, paired=True, adjusted=True, recorded=False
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
        return Played(tally.agent(0), sums / counts, seats.caveats(players, self.rules))


class _FirstLegal(StatefulAgent):
    def act(self, observations: Array, masks: Array, ids: Array, starts: Array) -> Array:
        return masks.argmax(axis=1)


def warm_up(rules: Rules, built_in: Sequence[Spec]) -> None:
    """Compile and solve now, so that it is not done in any agent's time."""
    grader = Grader(Spec.parse("builtin:greedy"), rules, 2 * rules.players, 0)
    with warnings.catch_warnings(action="ignore"):
        for spec in (Spec.parse(_FirstLegal()), *built_in):
            with contextlib.suppress(GarbageError):  # It gets its row later.
                player = seats.Player(spec.name, spec.load_here(rules))
                grader._play(player, seats.Player("", grader._load_baseline()))
