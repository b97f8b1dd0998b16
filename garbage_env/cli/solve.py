import argparse

from garbage_env.cli import arguments


def add_arguments(parser: arguments.Parser) -> None:
    arguments.add_json(parser)
    arguments.add_rules(parser)


def run(parsed: argparse.Namespace) -> None:
    from garbage_env import solver

    solution = solver.solve(arguments.rule_options(parsed))
    policy = solution.policy()
    first, second = solution.seat_wins
    arguments.report(
        parsed,
        {"seat_wins": [first, second], "policy": policy, "rules": solution.rules.to_dict()},
        [
            "Two players, an endless deck, best play on both sides.",
            f"Seat 0 starts and wins {first:.7%}; seat 1 wins {second:.7%}.",
            "",
            "Best play (points are percentage points of the chance to win the match):",
            *(f"- {sentence}" for sentence in policy),
        ],
    )
