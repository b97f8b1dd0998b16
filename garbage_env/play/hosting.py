"""Gives a user's agent a worker for each table, so that it can stall only the table that asks.

Each table loads the code that is on disk by then. When there are too many workers, the one that
has waited longest ends, and an agent with no memory borrows another. This is no sandbox.
"""

import threading
from typing import Any

from garbage_env.agents import remote
from garbage_env.agents.seats import Player
from garbage_env.agents.specs import Spec
from garbage_env.errors import AgentError, GarbageError, InputError, WorkerError, show
from garbage_env.kernel.layout import Array

PROCESSES = 8  # For each agent.
_LOADING_SECONDS = 120


class Host:
    """The workers of one agent. Close it."""

    def __init__(self, name: str, spec: Spec, seconds: float) -> None:
        self.name, self._spec, self._seconds = name, spec, seconds
        self._lock, self._is_closed = threading.Lock(), False
        self._idle: list[remote.AgentProcess] = []  # The one that has waited longest comes first.
        self._busy: set[remote.AgentProcess] = set()
        try:
            trial = remote.AgentProcess(spec.load_here).load()
        except WorkerError as error:
            raise InputError(f"cannot load agent {show(spec.name)}: {error}") from None
        trial.close()
        self.placeholder = self._player(trial)  # It starts no process.

    def _player(self, process: remote.AgentProcess) -> Player:
        return Player(self.name, remote.proxy(_Table(self, process), self.name))

    def seated(self) -> Player:
        """The agent, newly loaded, for all its seats at one table."""
        with self._lock:
            if self._is_closed or len(self._busy) >= PROCESSES:
                raise AgentError(f"agent {show(self.name)} is busy at other tables, or has stopped")
            if len(self._idle) + len(self._busy) >= PROCESSES:
                self._idle.pop(0).close()
            self._busy.add(process := remote.AgentProcess(self._spec.load_here))
        try:
            return self._player(process.load(max(self._seconds, _LOADING_SECONDS)))
        except GarbageError as error:
            raise AgentError(f"agent {show(self.name)} could not start: {error}") from None
        finally:
            self._release(process)

    def _release(self, process: remote.AgentProcess) -> None:
        with self._lock:
            self._busy.remove(process)
            if process.close.alive:
                self._idle.append(process)

    def act(self, own: remote.AgentProcess, arguments: tuple[Array, ...]) -> Any:
        with self._lock:
            fitting = [own] if own in self._idle else []
            if not own.traits.is_stateful:
                fitting += [other for other in self._idle if other.traits == own.traits]
            if not fitting:
                raise WorkerError("exited", "has lost its process to another table")
            self._idle.remove(process := fitting[0])
            self._busy.add(process)
        try:
            return process.act(*arguments, seconds=self._seconds)
        except WorkerError:
            process.close()
            raise
        finally:
            self._release(process)

    def close(self) -> None:
        with self._lock:
            self._is_closed, processes = True, [*self._idle, *self._busy]
        for process in processes:
            process.close()


class _Table:
    """Asks the host, which knows whether the table still has its process."""

    def __init__(self, host: Host, process: remote.AgentProcess) -> None:
        self._host, self._process, self.traits = host, process, process.traits

    def act(self, *arguments: Array) -> Any:
        return self._host.act(self._process, arguments)
