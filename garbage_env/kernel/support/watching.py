"""What goes on around a compilation: a word to the user, no garbage collection, and Ctrl-C."""

import gc
import sys
from collections.abc import Callable
from typing import Any

from numba.core import event

from garbage_env import notices


def _module_of(heard: Any) -> str:
    # Listeners hear of all Numba code in the process, and some has no function or module.
    function = getattr((heard.data or {}).get("dispatcher"), "py_func", None)
    return str(getattr(function, "__module__", ""))


class CompileWatch(event.Listener):
    """LLVM calls back into Python, and an interrupt that arrives there is printed and dropped."""

    def __init__(self) -> None:
        self._interrupted = self._was_collecting = False
        self._hooks: list[Callable[[Any], object]] = []  # What each nested compilation replaced.

    def _keep_interrupt(self, dropped: Any) -> None:
        if dropped.exc_type is KeyboardInterrupt:
            self._interrupted = True
        else:
            self._hooks[0](dropped)

    def on_start(self, started: Any) -> None:
        if not (module := _module_of(started)).startswith("garbage_env.kernel."):
            return
        if (
            not self._hooks
        ):  # The compiler keeps nearly all that it makes, so a search finds little.
            self._was_collecting = gc.isenabled()
            gc.disable()
        self._hooks.append(sys.unraisablehook)
        sys.unraisablehook = self._keep_interrupt
        part = "the solver" if ".values." in module else "the game"
        notices.once(f"compiling {part} for its first use")

    def on_end(self, ended: Any) -> None:
        if not _module_of(ended).startswith("garbage_env.kernel."):
            return
        sys.unraisablehook = self._hooks.pop()
        if self._was_collecting and not self._hooks:
            gc.enable()
        if self._interrupted:
            self._interrupted = False
            raise KeyboardInterrupt
