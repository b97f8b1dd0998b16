import argparse
import contextlib
import sys

from garbage_env.cli import arguments
from garbage_env.inputs import parsers


def add_arguments(parser: arguments.Parser) -> None:
    parser.add_argument(
        "opponents",
        nargs="*",
        metavar="AGENT",
        help=f"one per other seat (greedy): {arguments.AGENT_HELP}",
    )
    parser.add_value("--seat", parsers.whole, "your seat; seat 0 starts (0)", default=0)
    parser.add_value("--seed", parsers.whole, "fix the deals")
    parser.add_switch("--auto", "play forced moves for me")
    parser.add_value(
        "--pause", parsers.number, "after each card (0.15 on a terminal)", metavar="SECONDS"
    )
    parser.add_argument("--record", metavar="FILE", help="add the finished match to this file")
    arguments.add_rules(parser)


def run(parsed: argparse.Namespace) -> None:
    from garbage_env import agents, records, rules
    from garbage_env.agents import seats
    from garbage_env.inputs import checks
    from garbage_env.play import terminal
    from garbage_env.play.session import Session

    in_force = rules.resolve(
        arguments.rule_options(parsed, len(parsed.opponents) + 1 if parsed.opponents else None)
    )
    specs = parsed.opponents or ["greedy"] * (in_force.players - 1)
    players: list[seats.Player | None] = [
        seats.Player(
            spec, agents.make(spec, in_force, None if parsed.seed is None else parsed.seed + place)
        )
        for place, spec in enumerate(specs)
    ]
    players.insert(checks.integer("--seat", parsed.seat, 0, len(players)), None)
    pause = 0.15 * sys.stdout.isatty() if parsed.pause is None else parsed.pause
    checks.real("--pause", pause, 0, 60)
    session = Session(in_force, players, parsed.seed)
    with records.Writer(parsed.record) if parsed.record else contextlib.nullcontext() as writer:
        if terminal.Dialogue(session, parsed.auto, pause).play() and writer:
            writer.write(session.recorder.match())
