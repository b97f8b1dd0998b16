import argparse
import contextlib
from pathlib import Path
from typing import Any

from garbage_env.cli import arguments
from garbage_env.errors import InputError
from garbage_env.inputs import parsers


def add_arguments(parser: arguments.Parser) -> None:
    parser.add_argument(
        "agents",
        nargs="*",
        metavar="AGENT",
        help="your own agents, offered beside the built-in ones; NAME=AGENT gives a short name",
    )
    parser.add_value("--port", parsers.whole, "0 picks a free one (8000)", default=8000)
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (127.0.0.1)")
    parser.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="accept this Host header too",
    )
    parser.add_value(
        "--timeout",
        parsers.number,
        "for one move of an agent that is your own code (30)",
        default=30,
        metavar="SECONDS",
    )
    arguments.add_rules(parser)


def _offered(typed: list[str], seconds: float, hosts: contextlib.ExitStack) -> dict[str, Any]:
    from garbage_env import agents
    from garbage_env.agents.seats import Player
    from garbage_env.agents.specs import Spec, as_builtin, builtin_name
    from garbage_env.play import hosting, names

    specs: dict[str, str] = {}
    for name, spec in map(arguments.named_agent, [*typed, *map(as_builtin, agents.NAMES)]):
        if name is None and (built_in := builtin_name(spec)):
            specs[built_in] = spec
            continue
        name = name or Path(spec).name or spec  # The page has no need to see our folders.
        if name in (*specs, *agents.NAMES, names.HUMAN):
            raise InputError(
                f"two players would both be called {name!r}; give one a name, as in mine={spec}"
            )
        specs[name] = spec
    offered: dict[str, Any] = {}
    for name, spec in specs.items():
        if (parsed := Spec.parse(spec)).kind == "code":
            offered[name] = host = hosting.Host(name, parsed, seconds)
            hosts.callback(host.close)
        else:
            offered[name] = Player(name, parsed.load())
    return offered


def run(parsed: argparse.Namespace) -> None:
    from garbage_env import rules
    from garbage_env.inputs import checks
    from garbage_env.play import lobby, saves, server
    from garbage_env.play.session import Session

    house_rules = arguments.rule_options(parsed)
    in_force = rules.resolve(house_rules)
    port = checks.integer("--port", parsed.port, 0, 65535)
    seconds = checks.real("--timeout", parsed.timeout, 0.01, 86_400)
    with contextlib.ExitStack() as hosts:
        offered = _offered(parsed.agents, seconds, hosts)
        listener = server.listen(parsed.host, port)
        # Load the kernel now, not at the first move.
        warm = Session(in_force, [None] * in_force.players)
        offered["greedy"].agent(warm.game.observe(), warm.game.action_mask())
        warm.play(warm.game.legal_actions()[0])
        known = {*server.LOOPBACK_NAMES, *map(str.lower, (parsed.host, *parsed.allow_host))}
        address = f"[{parsed.host}]" if ":" in parsed.host else parsed.host
        games = lobby.Lobby(offered, house_rules, saves.Saves(saves.default_folder()))
        print(f"Play at http://{address}:{listener.getsockname()[1]}/ (Ctrl-C stops)", flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            server.run(server.app(games, known), listener, hosts.close)
