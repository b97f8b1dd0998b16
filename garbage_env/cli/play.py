import argparse
import contextlib
import sys
from collections.abc import Sequence

from garbage_env.cli import arguments
from garbage_env.errors import InputError
from garbage_env.inputs import parsers


def add_arguments(parser: arguments.Parser) -> None:
    parser.add_argument(
        "opponents",
        nargs="*",
        metavar="AGENT",
        help=f"one per other seat (greedy): {arguments.AGENT_HELP}; NAME=AGENT gives a short name",
    )
    parser.add_argument(
        "--name",
        action="append",
        default=[],
        help="your name; repeat it for each person at the table",
    )
    parser.add_value("--seat", parsers.whole, "the first person's; seat 0 starts (0)", default=0)
    parser.add_value("--seed", parsers.whole, "fix the deals")
    parser.add_switch("--auto", "play forced moves for me")
    parser.add_value(
        "--pause", parsers.number, "after each card (0.15 on a terminal)", metavar="SECONDS"
    )
    parser.add_argument("--record", metavar="FILE", help="add the finished match to this file")
    arguments.add_rules(parser)


def run(parsed: argparse.Namespace) -> None:
    from garbage_env import agents, records, rules
    from garbage_env.agents import seats, specs
    from garbage_env.inputs import checks
    from garbage_env.kernel.layout import MAX_PLAYERS
    from garbage_env.play import names, terminal
    from garbage_env.play.session import Session

    people: Sequence[str | None] = [names.checked(name) for name in parsed.name] or [None]
    count = len(people) + len(parsed.opponents)
    if count > MAX_PLAYERS:
        raise InputError(f"a table has at most {MAX_PLAYERS} players, not {count}")
    options = arguments.rule_options(parsed, count if parsed.opponents else None)
    if len(people) > 1 and options.setdefault("players", count) < count:
        raise InputError(f"players is {options['players']}, but {count} people are named")
    in_force = rules.resolve(options)
    typed = parsed.opponents or [specs.as_builtin("greedy")] * (in_force.players - len(people))
    bots = [
        seats.Player(
            name or specs.plain(spec),
            agents.make(spec, in_force, None if parsed.seed is None else parsed.seed + place),
        )
        for place, (name, spec) in enumerate(map(arguments.named_agent, typed))
    ]
    for place, person in enumerate(filter(None, people)):
        names.refuse_twins(person, [*filter(None, people[:place]), *(bot.name for bot in bots)])
    seat = checks.integer("--seat", parsed.seat, 0, len(bots))
    players = [*bots[:seat], *[None] * len(people), *bots[seat:]]
    pause = 0.15 * sys.stdout.isatty() if parsed.pause is None else parsed.pause
    checks.real("--pause", pause, 0, 60)
    session = Session(in_force, players, parsed.seed, people)
    with records.Writer(parsed.record) if parsed.record else contextlib.nullcontext() as writer:
        if terminal.Dialogue(session, parsed.auto, pause).play() and writer:
            writer.write(session.recorder.match())
