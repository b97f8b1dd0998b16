"""An agent that plays in a `Worker`, and its proxy in this process."""

import collections
import contextlib
import copy
import inspect
import os
import threading
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

from garbage_env.agents.base import Agent, attribute
from garbage_env.agents.stateful import StatefulAgent
from garbage_env.errors import GarbageError, WorkerError, show
from garbage_env.inputs import checks
from garbage_env.kernel.layout import Array
from garbage_env.parallel.worker import CAN_START, Worker
from garbage_env.user_code import files, loader, serialization

_agent: Any = None  # In the worker.


class Traits(NamedTuple):
    observation: str | None
    skip_forced: bool
    is_stateful: bool
    is_function: bool
    files: dict[str, str]  # The hashes of those that its import read.


class _Junk(str):
    """Stands for an answer that holds no numbers, and shows as that did."""

    __repr__ = str.__str__


def _load(load: Callable[[], Agent]) -> Traits:
    global _agent
    _agent = load()
    kind = attribute(_agent, "observation")
    return Traits(
        observation=kind if isinstance(kind, str) else None,
        skip_forced=attribute(_agent, "skip_forced") is not False,
        is_stateful=isinstance(_agent, StatefulAgent),
        is_function=inspect.isfunction(_agent),
        files=loader.imported_files(),
    )


def _act(*arguments: Any) -> tuple[Any, str | None]:
    """The answer, or else what it raised."""
    try:
        answer = _agent.act(*arguments) if isinstance(_agent, StatefulAgent) else _agent(*arguments)
    except (Exception, SystemExit) as error:
        return None, f"raised {files.describe(error)}"
    numbers = checks.array(answer)
    if numbers is None or numbers.dtype.kind not in "iuf":
        return _Junk(show(answer)), None
    return numbers, None


def _pack() -> serialization.Packed:
    return serialization.pack(_agent, "the agent", with_sources=True)


class AgentProcess:
    """The worker of one agent. It ends when this is closed, or no longer in use."""

    def __init__(self, load: Callable[[], Agent], quiet: bool = False) -> None:
        self._load, self._quiet, self._has_played = load, quiet, False
        self._start_worker()
        _PROCESSES.add(self)

    def _start_worker(self) -> None:
        self._worker = Worker(quiet=self._quiet)
        self.close = weakref.finalize(self, self._worker.close)

    def load(self, seconds: float = float("inf")) -> "AgentProcess":
        try:
            self.traits: Traits = self._worker.call(_load, self._load, seconds=seconds)
        except BaseException:
            self.close()
            raise
        return self

    def _call(self, function: Callable[..., Any], *arguments: Any, **limits: float) -> Any:
        if not self._worker.has_state:
            if self._has_played or not self.close.alive:
                raise WorkerError(
                    "exited",
                    "its process has ended, or cannot be copied; make it again",
                )
            self._start_worker()  # This is a fork of its owner, and loading gives the same agent.
            self.load()
        return self._worker.call(function, *arguments, **limits)

    def act(self, *arguments: Array, seconds: float = float("inf")) -> Any:
        """Raises a `WorkerError` whose words follow the agent's name."""
        try:
            answer, problem = self._call(_act, *arguments, seconds=seconds)
        except WorkerError as error:
            if error.cause == "timed out":
                raise WorkerError(error.cause, f"gave no answer in {seconds:g} seconds") from None
            raise WorkerError("crashed", f"crashed: {error}") from None
        finally:
            self._has_played = True
        if problem:
            raise WorkerError("raised", problem)
        return answer

    def pack(self) -> serialization.Packed:
        return self._call(_pack)

    def save_for_fork(self) -> None:
        """A fork cannot share the worker, so it starts its own from the agent as it is now."""
        if self._has_played and self._worker.has_state:
            with contextlib.suppress(GarbageError):
                self._load, self._has_played = self.pack().keep_open, False

    def is_current(self) -> bool:
        """Whether it still runs, with the code that is on disk."""
        return self._worker.has_state and not self._worker.call(loader.has_changed)


_PROCESSES = weakref.WeakSet[AgentProcess]()


def _before_fork() -> None:
    for process in list(_PROCESSES):
        process.save_for_fork()


if CAN_START:
    os.register_at_fork(before=_before_fork)


class Proxy:
    """Plays for the agent of `process`, which has `traits` and `act`."""

    def __init__(self, process: Any, name: str) -> None:
        self.process, self.name = process, name
        self.observation, self.skip_forced = process.traits[:2]

    def __call__(self, *arguments: Array) -> Any:
        return self.process.act(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return start, (self.process.pack().keep_open, self.name)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return self if self.process.traits.is_function else copy.copy(self)


class _StatefulProxy(Proxy, StatefulAgent):
    def act(self, observations: Array, masks: Array, ids: Array, starts: Array) -> Any:
        return self.process.act(observations, masks, ids, starts)


def proxy(process: Any, name: str) -> Proxy:
    return (_StatefulProxy if process.traits.is_stateful else Proxy)(process, name)


def start(load: Callable[[], Agent], name: str, quiet: bool = False) -> Proxy:
    """`load` must pickle. It makes the agent in the worker."""
    return proxy(AgentProcess(load, quiet).load(), name)


_BY_KEY: weakref.WeakValueDictionary[Any, Proxy] = weakref.WeakValueDictionary()
_RECENT: collections.deque[Proxy] = collections.deque(maxlen=4)  # These stay even if unused.
_LOCK = threading.Lock()


def shared(key: Any, load: Callable[[], Agent], name: str) -> Proxy:
    """`start`, unless that agent is in use already and its code has not changed."""
    with _LOCK:
        if (found := _BY_KEY.get(key)) is None or not found.process.is_current():
            found = _BY_KEY[key] = start(load, name)
            _RECENT.append(found)
        return found
