import argparse

from garbage_env.cli import arguments
from garbage_env.inputs import parsers


def add_arguments(parser: arguments.Parser) -> None:
    parser.add_argument(
        "agents", nargs="*", metavar="AGENT", help=f"{arguments.AGENT_HELP} (all built-in ones)"
    )
    parser.add_value("--games", parsers.whole, "matches in each pairing (10,000)", default=10_000)
    parser.add_argument("--csv", metavar="FILE", help="save the table")
    parser.add_argument("--chart", metavar="FILE", help="save a chart (.png, .svg or .pdf)")
    arguments.add_evaluation(parser)


def run(parsed: argparse.Namespace) -> None:
    from garbage_env import arena
    from garbage_env.output import charts, files

    files.check_outputs({"--csv": parsed.csv, "--chart": parsed.chart})
    if parsed.chart:
        charts.file_format(parsed.chart)
    with arguments.stdout_kept_clean():
        board = arena.leaderboard(
            parsed.agents or None, arguments.rule_options(parsed), **arguments.evaluation(parsed)
        )
    if parsed.csv:
        board.save_csv(parsed.csv)
    if parsed.chart:
        board.save_chart(parsed.chart)
    arguments.report(parsed, board.to_dict(), [board])
