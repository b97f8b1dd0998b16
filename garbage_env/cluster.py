"""Runs tasks on a Ray cluster that the user names. It never starts one.

No disk is assumed to be shared. Arguments and results travel with each task, and so does the code
of modules that are not installed, such as a user's agent file.
"""

import logging
import os
import socket
import sys
import sysconfig
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from garbage_env.errors import GarbageError, InputError, show

_RETRIES = 5  # For a task whose worker died. A task that raised is not tried again.


def _send_own_modules_by_value(ray: Any) -> None:
    installed = tuple(sysconfig.get_paths()[key] for key in ("stdlib", "purelib", "platlib"))
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        is_ours = name.partition(".")[0] in ("garbage_env", "__main__")
        if is_ours or not isinstance(file, str) or getattr(module, "__name__", None) != name:
            continue
        if file.endswith(".py") and not file.startswith(installed) and "-packages" not in file:
            ray.cloudpickle.register_pickle_by_value(module)


def _guarded(function: Callable[..., Any], *arguments: Any) -> Any:
    """Return our own errors as values: Ray would wrap their one line in a traceback."""
    try:
        return function(*arguments)
    except GarbageError as error:
        return type(error)(str(error))


class Cluster:
    def __init__(self, ray: Any) -> None:
        self._ray = ray
        self._task = ray.remote(num_cpus=1, max_retries=_RETRIES)(_guarded)

    def cpus(self) -> int:
        return max(int(self._ray.cluster_resources().get("CPU", 1)), 1)

    def share(self, value: Any) -> Any:
        """Send a value once, for many tasks."""
        _send_own_modules_by_value(self._ray)
        try:
            return self._ray.put(value)
        except TypeError as error:
            raise InputError(f"an agent cannot be sent to the cluster: {error}") from error

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self._task.remote(function, *arguments)

    def first_done(self, tasks: list[Any]) -> Any:
        return self._ray.wait(tasks)[0][0]

    def collect(self, task: Any) -> Any:
        try:
            result = self._ray.get(task)
        except self._ray.exceptions.RayError as error:
            last_line = str(error).strip().splitlines()[-1]
            raise GarbageError(f"a task failed on the Ray cluster: {last_line}") from error
        if isinstance(result, GarbageError):
            raise result
        return result

    def cancel(self, task: Any) -> None:
        self._ray.cancel(task)


def _check_reachable(address: str) -> None:
    """Fail in seconds where Ray would retry for minutes, and refuse what would start a cluster."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port:
        raise InputError(
            f"a Ray address is HOST:PORT, ray://HOST:PORT or auto, not {show(address)}; "
            "start the cluster yourself, with: ray start --head"
        )
    try:
        socket.create_connection((host, port), timeout=10).close()
    except OSError as error:
        raise InputError(
            f"no Ray cluster answers at {address} ({error}); check the address"
        ) from None


def join(address: str) -> Cluster:
    """Connect to the cluster, unless this process already has a connection."""
    if address != "auto":
        _check_reachable(address)
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError:
        raise InputError('Ray is not installed; install garbage-env with the "ray" extra') from None
    if not ray.is_initialized():
        try:
            ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)
        except (OSError, RuntimeError, ValueError, ImportError, ray.exceptions.RayError) as error:
            raise InputError(f"cannot join the Ray cluster at {address}: {error}") from error
    return Cluster(ray)
