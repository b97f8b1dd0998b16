import argparse

from garbage_env.cli import arguments
from garbage_env.errors import printable


def add_arguments(parser: arguments.Parser) -> None:
    parser.add_argument(
        "--agent", metavar="AGENT", help=f"add its exact exploitability: {arguments.AGENT_HELP}"
    )
    arguments.add_json(parser)
    arguments.add_rules(parser)


def run(parsed: argparse.Namespace) -> None:
    from garbage_env import solver
    from garbage_env.agents import specs

    options = arguments.rule_options(parsed)
    deck = {key: options[key] for key in options.keys() & {"endless_deck"}}
    solution = solver.solve(options, **deck)
    policy = solution.policy()
    first, second = solution.seat_wins
    data = {"seat_wins": [first, second], "policy": policy, "rules": solution.rules.to_dict()}
    lines = [
        "Two players, an endless deck, best play on both sides.",
        f"Seat 0 starts and wins {first:.7%}; seat 1 wins {second:.7%}.",
        "",
        "Best play (points are percentage points of the chance to win the match):",
        *(f"- {sentence}" for sentence in policy),
    ]
    if parsed.agent is not None:
        with arguments.stdout_kept_clean():
            lead = solver.exploitability(parsed.agent, solution.rules, progress=True)
        name = specs.plain(parsed.agent)
        data |= {"agent": name, "exploitability": lead}
        lines += [
            "",
            f"The best response to {printable(name)} wins {0.5 + lead:.7%}, over both seats: "
            f"its exploitability is {100 * lead:.7f} points.",
        ]
    arguments.report(parsed, data, lines)
