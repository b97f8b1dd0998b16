import argparse
import contextlib
from pathlib import Path

from garbage_env.cli import arguments
from garbage_env.errors import InputError
from garbage_env.inputs import parsers


def add_arguments(parser: arguments.Parser) -> None:
    parser.add_argument(
        "agents",
        nargs="*",
        metavar="AGENT",
        help="your own agents, offered beside the built-in ones",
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
    arguments.add_rules(parser)


def run(parsed: argparse.Namespace) -> None:
    from garbage_env import agents, rules
    from garbage_env.agents.seats import Player
    from garbage_env.inputs import checks
    from garbage_env.play import lobby, server
    from garbage_env.play.session import Session

    offered: dict[str, Player] = {}
    for spec in [*parsed.agents, *agents.NAMES]:
        if (name := parsers.name(spec)) not in agents.NAMES:
            name = Path(spec).name or spec  # The page has no need to see this machine's folders.
            if name in (*offered, *agents.NAMES, lobby.HUMAN):
                raise InputError(f"two agents would both be called {name!r}; rename one")
        offered[name] = Player(name, agents.make(spec))
    house_rules = arguments.rule_options(parsed)
    in_force = rules.resolve(house_rules)
    listener = server.listen(parsed.host, checks.integer("--port", parsed.port, 0, 65535))
    # Load the kernel now, not at the first move.
    warm = Session(in_force, [None] * in_force.players)
    offered["greedy"].agent(warm.game.observe(), warm.game.action_mask())
    warm.play(warm.game.legal_actions()[0])
    hosts = {*server.LOOPBACK_NAMES, *(name.lower() for name in (parsed.host, *parsed.allow_host))}
    address = f"[{parsed.host}]" if ":" in parsed.host else parsed.host
    print(f"Play at http://{address}:{listener.getsockname()[1]}/ (Ctrl-C stops)", flush=True)
    with contextlib.suppress(KeyboardInterrupt):
        server.run(server.app(lobby.Lobby(offered, house_rules), hosts), listener)
