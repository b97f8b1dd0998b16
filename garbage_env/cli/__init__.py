"""The `garbage` command. Each subcommand is a module with `add_arguments` and `run`.

Those modules import the library inside `run`, so that `--help` answers at once.
"""

import argparse
import importlib
import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from garbage_env import __version__
from garbage_env.cli import interrupts
from garbage_env.cli.arguments import Parser
from garbage_env.errors import GarbageError, printable, unknown

COMMANDS = {
    "train": "train an agent, then measure it against the baselines",
    "suite": "train a learner on tasks that each test one thing, and score it",
    "arena": "play agents against each other at one table",
    "leaderboard": "play every pairing and rate the agents",
    "grade": "grade many agents against one baseline, each in a process of its own",
    "solve": "the exact value and best policy for two players at an endless deck",
    "play": "play in the terminal",
    "serve": "play in the browser",
    "replay": "step through recorded matches, or verify them",
    "compare": "compare training runs, with their seeds grouped, or reports of the suite",
    "bench": "time each interface",
}
WRONG_INPUT = 2


class _Version(argparse.Action):
    """argparse's own would hide a failure to write."""

    def __call__(self, parser: argparse.ArgumentParser, *rest: Any, **more: Any) -> None:
        print(f"garbage-env {__version__}")
        parser.exit()


def _parser() -> Parser:
    parser = Parser(
        prog="garbage", description="The card game Garbage, for reinforcement learning."
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(metavar="COMMAND", dest="command", required=True)
    for name, summary in COMMANDS.items():
        module = importlib.import_module(f"{__name__}.{name}")
        command = commands.add_parser(name, help=summary, description=summary)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def _say(message: object) -> None:
    print(f"garbage: {printable(' '.join(str(message).splitlines()))}", file=sys.stderr)


def _show_warning(message: object, *where: Any, **more: Any) -> None:
    _say(f"warning: {message}")


def _run(arguments: Sequence[str]) -> None:
    if arguments and not arguments[0].startswith("-") and arguments[0] not in COMMANDS:
        raise unknown("command", arguments[0], COMMANDS)
    try:
        with warnings.catch_warnings(), interrupts.prompt():
            warnings.showwarning = _show_warning
            parsed = _parser().parse_args(arguments)
            parsed.run(parsed)
    finally:
        _flush_output()


def _flush_output() -> None:
    """Fail here, where it can be told in one line, and not again as Python exits."""
    try:
        if sys.stdout is not None:
            sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line on `arguments` (by default the process's). Returns the exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _run(sys.argv[1:] if arguments is None else arguments)
    except KeyboardInterrupt as interrupt:
        _say(str(interrupt) or "interrupted")
        return interrupts.EXIT_CODE
    except BrokenPipeError:  # The reader, such as `head`, has what it wants.
        pass
    except Exception as error:
        if isinstance(error, GarbageError):
            _say(error)
        elif isinstance(error, MemoryError):
            _say(f"out of memory; ask for less at once, or free some ({str(error) or 'no detail'})")
        elif isinstance(error, OSError):
            _say(f"{error.filename or 'input or output failed'}: {error.strerror or error}")
        else:
            raise
        return WRONG_INPUT
    return 0
