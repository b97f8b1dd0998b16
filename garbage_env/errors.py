"""The errors that this package raises on purpose, and helpers for their wording."""

import re
import reprlib
from collections.abc import Iterable
from typing import Any


class GarbageError(Exception):
    """The base of all of them. The command line shows it as one line."""

    _summary = ""  # The message without its details, where it has any.


class InputError(GarbageError, ValueError):
    """A value, name or file is wrong."""


class IllegalActionError(InputError):
    """An action is no integer in 0-11, or the mask forbids it."""


class UnsupportedTask(InputError):
    """A learner raises it to decline a task of the suite. Its message says why."""


class AgentError(GarbageError, ValueError):
    """An agent raised, or answered with something other than legal actions."""


class StateError(GarbageError, RuntimeError):
    """A call came at the wrong time: before `reset`, or after the match's end."""


class BudgetError(StateError):
    """A step would pass the budget of a task of the suite. It was not played."""


class WorkerError(GarbageError):
    """A call in another process gave no result. `cause` says how, as in "timed out"."""

    def __init__(self, cause: str, message: str) -> None:
        super().__init__(cause, message)
        self.cause = cause

    def __str__(self) -> str:
        return str(self.args[1])


def show(value: Any) -> str:
    """A value for a message: quoted, on one line, and short whatever its size."""
    printer = reprlib.Repr()
    printer.maxstring = printer.maxother = 120
    try:
        return re.sub(r"\n\s*", " ", printer.repr(value))
    except ValueError:  # Python refuses to print integers of thousands of digits.
        return "a huge number"


def unknown(kind: str, name: Any, known: Iterable[str]) -> InputError:
    """An error for a name that is not known, with the nearest that is."""
    import difflib

    known = list(known)
    nearest = difflib.get_close_matches(str(name)[:100].lower(), known, n=1, cutoff=0.5)
    hint = f"did you mean {nearest[0]!r}? Choose" if nearest else "choose"
    return InputError(f"unknown {kind} {show(name)}; {hint} from: {', '.join(known)}")


def printable(text: str) -> str:
    """Someone else's text with its control characters escaped, so a terminal shows it as text."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
