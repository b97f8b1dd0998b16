import argparse

from garbage_env.cli import arguments
from garbage_env.errors import printable


def add_arguments(parser: arguments.Parser) -> None:
    parser.add_argument("runs", nargs="+", metavar="DIR", help="folders from garbage train")
    parser.add_argument(
        "--chart", default="compare.png", metavar="FILE", help=".png, .svg or .pdf (compare.png)"
    )


def run(parsed: argparse.Namespace) -> None:
    from garbage_env.train import reports

    print(f"{reports.compare(parsed.runs, parsed.chart)}\n\nSaved {printable(parsed.chart)}")
