import argparse
from typing import Any

from garbage_env.cli import arguments
from garbage_env.errors import InputError, printable
from garbage_env.inputs import reading


def add_arguments(parser: arguments.Parser) -> None:
    parser.add_argument(
        "runs",
        nargs="+",
        metavar="DIR",
        help="folders from garbage train or an ArenaCallback; or two reports of garbage suite, "
        "each a folder, a file or a reference's name",
    )
    parser.add_argument(
        "--chart", default="compare.png", metavar="FILE", help=".png, .svg or .pdf (compare.png)"
    )
    arguments.add_json(parser)


def _path(given: str) -> str:
    """A reference's name as its file."""
    from garbage_env.agents import specs
    from garbage_env.suite import REFERENCES
    from garbage_env.suite.reports import REPORT, SHIPPED

    name = specs.builtin_name(given, REFERENCES, (REPORT, "settings.toml", "**/progress.csv"))
    return str(SHIPPED / f"{name}.json") if name else given


def _is_report(given: str) -> bool:
    from garbage_env.suite.reports import REPORT

    path = reading.path(_path(given))
    if path.is_dir():
        return (path / REPORT).exists() and not any(path.rglob("progress.csv"))
    return path.suffix.lower() == ".json" and path.exists()


def _compare(runs: list[str], chart: str) -> Any:
    reports = [given for given in runs if _is_report(given)]
    if not reports:
        from garbage_env.train.runs import comparing

        return comparing.compare(runs, chart)
    from garbage_env import suite

    loaded = [suite.Report.load(_path(given)) for given in (runs if len(runs) == 2 else reports)]
    if len(runs) != 2:
        raise InputError(
            f"{reports[0]} is a report of the suite; give just one more, or the name of a "
            f"reference: {', '.join(suite.REFERENCES)}"
        )
    comparison = suite.compare(*loaded)
    comparison.save_chart(chart)
    return comparison


def run(parsed: argparse.Namespace) -> None:
    comparison = _compare(parsed.runs, parsed.chart)
    lines = [comparison, "", f"Saved {printable(parsed.chart)}"]
    arguments.report(parsed, comparison.to_dict(), lines)
