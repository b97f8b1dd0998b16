"""The parser, and the arguments that several commands share."""

import argparse
import contextlib
import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

from garbage_env.errors import InputError, show, unknown
from garbage_env.inputs import limits, parsers

AGENT_HELP = (
    "random, draw_only, greedy, numbers_only, counter, optimal, lookahead, expert, ppo, "
    "a run folder, checkpoint or weights file, module:name or file.py:name; "
    "where a name is also a path, write builtin:NAME or ./NAME"
)


class _Once(argparse.Action):
    """Stores a value, parsed by `const` if there is one, and refuses a second."""

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        given = vars(namespace).setdefault("flags_given", set())
        if self.dest in given:
            raise InputError(f"{flag} is given twice; keep one")
        if value == "":  # As from a shell variable that is not set.
            raise InputError(f"{flag or self.dest} is empty; give it a value or leave it out")
        given.add(self.dest)
        setattr(namespace, self.dest, self.const(flag, value) if self.const else value)


class Parser(argparse.ArgumentParser):
    """Raises our one-line errors, with the nearest match for a mistyped name."""

    def __init__(self, **settings: Any) -> None:
        self.flags: list[str] = []
        super().__init__(allow_abbrev=False, **settings)

    def add_argument(self, *names: str, **settings: Any) -> argparse.Action:
        self.flags += [name for name in names if name.startswith("--")]
        return super().add_argument(*names, **{"action": _Once, **settings})

    def add_value(self, flag: str, parse: parsers.Parser, help: str, **settings: Any) -> None:
        """A flag whose value goes through the same reader as those in files."""
        self.add_argument(flag, const=parse, help=help, **{"metavar": "N", **settings})

    def add_switch(self, flag: str, help: str) -> None:
        self.add_argument(flag, action="store_true", help=help)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see {self.prog} --help")

    def print_help(self, file: Any = None) -> None:
        print(self.format_help(), end="", file=file)  # argparse would hide a failure to write.

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        parsed, extra = super().parse_known_args(args, namespace)
        if extra and extra[0].startswith("-"):
            raise unknown("option", extra[0].partition("=")[0], self.flags)
        if extra:
            self.error(f"unexpected argument {show(extra[0])}")
        return parsed, extra


def named_agent(typed: str) -> tuple[str | None, str]:
    """NAME=AGENT as its two parts. A path that has an equals sign in it has no name."""
    from garbage_env.play import names

    name, equals, spec = typed.partition("=")
    is_path = any(map(os.path.exists, (typed, typed.rpartition(":")[0])))
    if not equals or is_path or re.search(r"[/\\]", name):
        return None, typed
    if not spec:
        raise InputError(f"{show(typed)} names no agent; write NAME=AGENT")
    return names.checked(name), spec


def add_rules(parser: Parser) -> None:
    parser.add_argument("--rules", metavar="NAME_OR_TOML", help="regal, classic or a rules file")
    parser.add_argument(
        "--rule",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="override one rule option (repeatable; size=3,7 for a list)",
    )


def rule_options(parsed: argparse.Namespace, seats: int | None = None) -> dict[str, Any]:
    """The options from --rules and --rule. `seats` is the number of agents."""
    from garbage_env import rules

    options = {} if parsed.rules is None else rules.load_options(parsed.rules)
    typed = rules.typed_options(parsers.assignments(parsed.rule, "--rule"))
    if seats is not None and (players := (options | typed).get("players", seats)) != seats:
        raise InputError(f"players is {players}, but the agents fill {seats} seats; give one each")
    return options | typed | ({} if seats is None else {"players": seats})


def add_evaluation(parser: Parser) -> None:
    parser.add_value("--seed", parsers.whole, "the same seed gives the same result (0)", default=0)
    parser.add_value("--workers", parsers.whole, "threads (one per core)")
    parser.add_argument("--ray", metavar="ADDRESS", help="run on this Ray cluster")
    parser.add_switch("--no-luck", "skip luck adjustment and regret, which is faster")
    add_json(parser)
    add_rules(parser)


def workers(parsed: argparse.Namespace) -> int:
    """--workers, which is by default one for each core that is to work."""
    from garbage_env.parallel import executors

    if parsed.workers is not None:
        return parsed.workers
    return 1 if parsed.ray else min(executors.cores(), limits.WORKERS)


def evaluation(parsed: argparse.Namespace) -> dict[str, Any]:
    kept = {key: getattr(parsed, key) for key in ("games", "seed", "ray")}
    return kept | {"workers": workers(parsed), "luck": not parsed.no_luck, "progress": True}


def add_json(parser: Parser) -> None:
    parser.add_switch("--json", "print one JSON document")


@contextlib.contextmanager
def stdout_kept_clean() -> Iterator[None]:
    """Send what users' agents print to stderr, so that stdout holds the result alone."""
    with contextlib.redirect_stdout(sys.stderr):
        yield


def report(parsed: argparse.Namespace, data: Any, lines: Sequence[object]) -> None:
    print(json.dumps(data, indent=2) if parsed.json else "\n".join(map(str, lines)))
