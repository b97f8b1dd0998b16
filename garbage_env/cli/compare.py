import argparse

from garbage_env.cli import arguments
from garbage_env.errors import printable


def add_arguments(parser: arguments.Parser) -> None:
    parser.add_argument(
        "runs", nargs="+", metavar="DIR", help="folders from garbage train or an ArenaCallback"
    )
    parser.add_argument(
        "--chart", default="compare.png", metavar="FILE", help=".png, .svg or .pdf (compare.png)"
    )
    arguments.add_json(parser)


def run(parsed: argparse.Namespace) -> None:
    from garbage_env.train import comparing

    comparison = comparing.compare(parsed.runs, parsed.chart)
    lines = [comparison, "", f"Saved {printable(parsed.chart)}"]
    arguments.report(parsed, comparison.to_dict(), lines)
