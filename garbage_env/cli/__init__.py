"""The `garbage` command. Each subcommand is a module with `add_arguments` and `run`.

Those modules import the library inside `run`, so that `--help` answers at once.
"""

import importlib
import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from garbage_env import __version__
from garbage_env.cli.arguments import Parser
from garbage_env.errors import GarbageError, printable

COMMANDS = {
    "train": "train a PPO agent, then measure it against the baselines",
    "arena": "play agents against each other at one table",
    "leaderboard": "play every pairing and rate the agents",
    "solve": "the exact value and best policy for two players at an endless deck",
    "play": "play in the terminal",
    "serve": "play in the browser",
    "replay": "step through recorded matches, or verify them",
    "compare": "chart training runs side by side",
    "convert": "turn a Stable-Baselines3 zip into a weights file",
    "bench": "time each interface",
}
WRONG_INPUT = 2


def _parser() -> Parser:
    parser = Parser(
        prog="garbage", description="The card game Garbage, for reinforcement learning."
    )
    parser.add_argument("--version", action="version", version=f"garbage-env {__version__}")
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


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            parsed = _parser().parse_args(arguments)
            parsed.run(parsed)
            sys.stdout.flush()
    except GarbageError as error:
        _say(error)
        return WRONG_INPUT
    except KeyboardInterrupt as interrupt:
        _say(str(interrupt) or "interrupted")
        return 128 + signal.SIGINT
    except BrokenPipeError:  # The reader, such as `head`, has what it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0
