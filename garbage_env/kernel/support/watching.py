"""What goes on around a compilation: a word to the user, no garbage collection, and Ctrl-C."""

import contextlib
import functools
import gc
import sys
from collections.abc import Callable
from typing import Any

from numba.core import event

from garbage_env import notices


def _name_if_ours(compile_event: Any) -> str | None:
    # Listeners hear of all Numba code in the process, and some has no function or module.
    function: Any = getattr((compile_event.data or {}).get("dispatcher"), "py_func", None)
    module = str(getattr(function, "__module__", ""))
    if not module.startswith("garbage_env.kernel."):
        return None
    return f"{module.rpartition('.')[2]}.{function.__name__}"


class CompileWatch(event.Listener):
    def __init__(self) -> None:
        self._interrupted = False
        self._undoing: list[contextlib.ExitStack] = []  # For each compilation under way.

    def _keep_interrupt(self, usual_hook: Callable[[Any], object], dropped: Any) -> None:
        """LLVM calls back into Python, and an interrupt that arrives there would be dropped."""
        if dropped.exc_type is KeyboardInterrupt:
            self._interrupted = True
        else:
            usual_hook(dropped)

    def on_start(self, started: Any) -> None:
        if not (name := _name_if_ours(started)):
            return
        self._undoing.append(undo := contextlib.ExitStack())
        if len(self._undoing) > 1:
            return
        undo.callback(setattr, sys, "unraisablehook", sys.unraisablehook)
        sys.unraisablehook = functools.partial(self._keep_interrupt, sys.unraisablehook)
        if gc.isenabled():  # The compiler keeps nearly all that it makes, so a search finds little.
            gc.disable()
            undo.callback(gc.enable)
        undo.enter_context(notices.waiting(f"compiling {name} for its first use", after=0))

    def on_end(self, ended: Any) -> None:
        if not _name_if_ours(ended):
            return
        self._undoing.pop().close()
        if self._interrupted:
            self._interrupted = False
            raise KeyboardInterrupt
