"""Runs a user's agent in processes of its own, so that it can stall only the table that asks.

Each table starts a process, and so plays the code that is on disk by then. When there are too many,
the one that has waited longest ends, and an agent with no memory borrows another. This is no
sandbox.
"""

import contextlib
import hashlib
import threading
import weakref
from collections.abc import Iterator
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from garbage_env.agents import origins, specs, user
from garbage_env.agents.base import BuiltIn
from garbage_env.agents.seats import NoAnswerError, Player
from garbage_env.agents.stateful import StatefulAgent
from garbage_env.errors import AgentError, GarbageError, InputError, show
from garbage_env.inputs import checks
from garbage_env.kernel.layout import Array
from garbage_env.parallel.processes import Companion

PROCESSES = 8  # For each agent.
_LOADING_SECONDS = 120


class _Profile(NamedTuple):
    observation: str
    skip_forced: bool
    has_memory: bool
    is_built_in: bool
    digest: bytes


class _Junk(str):
    """Stands for an answer that holds no numbers, and shows as that did."""

    __repr__ = str.__str__


def _reply(call: Any, arguments: tuple[Array, ...]) -> Any:
    try:
        answer = call(*arguments)
    except (Exception, SystemExit) as error:
        return NoAnswerError(f"raised {origins.described(error)}")
    numbers = checks.array(answer)
    return _Junk(show(answer)) if numbers is None or numbers.dtype.kind not in "iuf" else numbers


def _serve(link: Connection, spec: str) -> None:
    try:
        agent = specs.make(spec)
    except GarbageError as error:
        link.send(NoAnswerError(str(error)))
        return
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in user.source_files(spec)))
    kinds = isinstance(agent, StatefulAgent), isinstance(agent, BuiltIn)
    player = Player(spec, agent)
    link.send(_Profile(player.kind(), player.skips_forced, *kinds, digest.digest()))
    call = agent.act if isinstance(agent, StatefulAgent) else agent
    while True:
        link.send(_reply(call, link.recv()))


class _Process(Companion):
    def __init__(self, spec: str) -> None:
        super().__init__(_serve, spec)
        self.is_busy = True  # It is loading.
        self.table: weakref.ref[_StandIn] | None = None
        self.profile: _Profile | None = None

    def serves(self) -> Any:
        return self.table and self.table()

    def exchange(self, message: Any, seconds: float | None) -> Any:
        """Raises TimeoutError or EOFError, after which this is of no more use."""
        try:
            if message is not None:
                self.link.send(message)
            if self.link.poll(seconds):
                return self.link.recv()
        except OSError:
            raise EOFError from None
        raise TimeoutError


class Host:
    """The processes of one agent. Close it."""

    def __init__(self, name: str, spec: str, seconds: float) -> None:
        self.name, self._spec, self._seconds = name, spec, seconds
        self._lock, self._is_closed = threading.Lock(), False
        self._processes: list[_Process] = []  # The one that has waited longest comes first.
        trial = _Process(spec)
        try:
            profile = trial.exchange(None, None)
        except EOFError:
            raise InputError(f"cannot load agent {show(spec)}: its process ended") from None
        finally:
            trial.kill()
        if not isinstance(profile, _Profile):
            raise InputError(str(profile))
        self.is_built_in = profile.is_built_in
        self.placeholder = Player(name, _StandIn(self, profile))  # Starts no process.

    def seated(self) -> Player:
        """A stand-in with a new process, for all of this agent's seats at one table."""
        seconds = max(self._seconds, _LOADING_SECONDS)
        try:
            with self._using(process := self._start(), seconds):
                if not isinstance(profile := process.exchange(None, seconds), _Profile):
                    raise NoAnswerError(f"could not start: {profile}")
                table = (_StandInWithMemory if profile.has_memory else _StandIn)(self, profile)
                process.profile, process.table = profile, weakref.ref(table)
        except NoAnswerError as error:
            raise AgentError(f"agent {show(self.name)} {error}") from None
        return Player(self.name, table)

    def _idle(self) -> list[_Process]:
        if self._is_closed:
            raise NoAnswerError("has stopped, with the server")
        return [one for one in self._processes if not one.is_busy]

    def _start(self) -> _Process:
        with self._lock:
            idle, is_full = self._idle(), len(self._processes) >= PROCESSES
            if is_full and not idle:
                raise NoAnswerError(f"is busy at {PROCESSES} other tables")
            for one in [one for one in idle if not one.serves()] or (idle[:1] if is_full else []):
                self._processes.remove(one)
                one.kill()
            self._processes.append(process := _Process(self._spec))
            return process

    def _take(self, table: "_StandIn") -> _Process:
        with self._lock:
            fitting = [one for one in self._idle() if one.serves() is table]
            if not table.profile.has_memory:
                fitting += [one for one in self._idle() if one.profile == table.profile]
            if not fitting:
                raise NoAnswerError("has lost its process to another table")
            self._processes.remove(taken := fitting[0])
            self._processes.append(taken)
            taken.is_busy = True
            return taken

    @contextlib.contextmanager
    def _using(self, process: _Process, seconds: float) -> Iterator[None]:
        """Give a busy process back afterwards, or end it if it has failed."""
        is_sound = False
        try:
            yield
            is_sound = True
        except TimeoutError:
            raise NoAnswerError(f"gave no answer in {seconds:g} seconds") from None
        except EOFError:
            raise NoAnswerError("crashed: its process ended") from None
        finally:
            with self._lock:
                process.is_busy = False
                if not is_sound:
                    self._processes.remove(process)
            if not is_sound:
                process.kill()

    def ask(self, table: "_StandIn", arguments: tuple[Array, ...]) -> Any:
        with self._using(process := self._take(table), self._seconds):
            if isinstance(reply := process.exchange(arguments, self._seconds), NoAnswerError):
                raise reply
            return reply

    def close(self) -> None:
        with self._lock:
            self._is_closed, ending = True, list(self._processes)
        for process in ending:
            process.kill()


class _StandIn:
    def __init__(self, host: Host, profile: _Profile) -> None:
        self._host, self.profile = host, profile
        self.observation, self.skip_forced = profile.observation, profile.skip_forced

    def __call__(self, *arguments: Array) -> Any:
        return self._host.ask(self, arguments)


class _StandInWithMemory(_StandIn, StatefulAgent):
    def act(self, observations: Array, masks: Array, ids: Array, starts: Array) -> Any:
        return self(observations, masks, ids, starts)
