"""Runs a user's agent in processes of its own, so that it can stall only the table that asks.

A process serves one call at a time. It stays with its table if the agent has a memory, and is
otherwise for whoever asks next. This is no sandbox.
"""

import hashlib
import threading
import weakref
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import numpy as np

from garbage_env.agents import origins, specs, user
from garbage_env.agents.base import BuiltIn
from garbage_env.agents.seats import NoAnswerError, Player
from garbage_env.agents.stateful import StatefulAgent
from garbage_env.errors import GarbageError, InputError, show
from garbage_env.inputs import checks
from garbage_env.kernel.layout import Array
from garbage_env.parallel.processes import Companion

PROCESSES = 8  # For each agent.
_LOADING_SECONDS = 120


class _Profile(NamedTuple):
    observation: str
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
    link.send(_Profile(specs.observation_kind(agent), *kinds, digest.digest()))
    call = agent.act if isinstance(agent, StatefulAgent) else agent
    while True:
        link.send(_reply(call, link.recv()))


class _Process(Companion):
    def __init__(self, spec: str) -> None:
        super().__init__(_serve, spec)
        self.is_busy, self.is_loaded = False, False
        self.ids: set[int] = set()  # Those of its table that it has seen.
        self.table: weakref.ref[Any] | None = None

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
        self._processes = [first := _Process(spec)]  # The one that has waited longest comes first.
        try:
            self._profile = first.exchange(None, None)
            if not isinstance(self._profile, _Profile):
                raise InputError(str(self._profile))
        except BaseException as error:
            self.close()
            if isinstance(error, EOFError):
                raise InputError(f"cannot load agent {show(spec)}: its process ended") from None
            raise
        first.is_loaded = True

    @property
    def is_built_in(self) -> bool:
        return bool(self._profile.is_built_in)

    def seated(self) -> Player:
        """A stand-in, for all of this agent's seats at one table."""
        stand_in = (_StandInWithMemory if self._profile.has_memory else _StandIn)(self)
        stand_in.observation = self._profile.observation
        return Player(self.name, stand_in)

    def _take(self, table: "_StandIn") -> _Process:
        with self._lock:
            idle = [one for one in self._processes if not one.is_busy]
            fitting = [one for one in idle if one.serves() is table]
            fitting += [one for one in idle if not (self._profile.has_memory and one.serves())]
            if self._is_closed:
                raise NoAnswerError("has stopped, with the server")
            if not fitting and len(self._processes) < PROCESSES:
                fitting.append(_Process(self._spec))
            if not (fitting or idle):
                raise NoAnswerError(f"is busy at {PROCESSES} other tables")
            taken = (fitting or idle)[0]
            self._processes = [*(one for one in self._processes if one is not taken), taken]
            if taken.serves() is not table:
                taken.table, taken.ids = weakref.ref(table), set()
            taken.is_busy = True
            return taken

    def _load(self, process: _Process) -> None:
        profile = process.exchange(None, max(self._seconds, _LOADING_SECONDS))
        if not isinstance(profile, _Profile):
            raise NoAnswerError(f"could not start again: {profile}")
        if profile != self._profile:
            raise NoAnswerError("has changed on disk; restart the server to play the new one")
        process.is_loaded = True

    def ask(self, table: "_StandIn", observations: Array, masks: Array, *memory: Array) -> Any:
        process, is_sound = self._take(table), False
        try:
            if not process.is_loaded:
                self._load(process)
            if memory and not memory[1].all() and not process.ids.issuperset(memory[0].tolist()):
                # After any failure, the table starts that seat afresh.
                reply = NoAnswerError("has lost its memory of this match, and will start afresh")
            else:
                process.ids.update(np.ravel(memory[:1]).tolist())
                reply = process.exchange((observations, masks, *memory), self._seconds)
            is_sound = True
        except TimeoutError:
            raise NoAnswerError(f"gave no answer in {self._seconds:g} seconds") from None
        except EOFError:
            raise NoAnswerError("crashed: its process ended") from None
        finally:
            self._give_back(process, is_sound)
        if isinstance(reply, NoAnswerError):
            raise reply
        return reply

    def _give_back(self, process: _Process, is_sound: bool) -> None:
        with self._lock:
            process.is_busy = False
            if not is_sound:
                self._processes.remove(process)
        if not is_sound:
            process.kill()

    def close(self) -> None:
        with self._lock:
            self._is_closed, ending = True, list(self._processes)
        for process in ending:
            process.kill()


class _StandIn:
    observation = "full"

    def __init__(self, host: Host) -> None:
        self._host = host

    def __call__(self, *arguments: Array) -> Any:
        return self._host.ask(self, *arguments)


class _StandInWithMemory(_StandIn, StatefulAgent):
    def act(self, observations: Array, masks: Array, ids: Array, starts: Array) -> Any:
        return self(observations, masks, ids, starts)
