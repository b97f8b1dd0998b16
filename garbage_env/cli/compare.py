import argparse
from pathlib import Path
from typing import Any

from garbage_env import notices
from garbage_env.cli import arguments
from garbage_env.errors import InputError, printable
from garbage_env.inputs import reading
from garbage_env.output.run_folder import CSV, REPORT, SETTINGS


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


def _is_report(typed: str, file: Path) -> bool:
    """A folder of training runs may hold a report.json of the user's own."""
    is_training = any(reading.path(typed).rglob(CSV))
    return file.suffix.lower() == ".json" and file.exists() and not is_training


@notices.waiting("reading and charting the runs")
def _compare(runs: list[str], chart: str) -> Any:
    from garbage_env import suite
    from garbage_env.output import charts
    from garbage_env.suite import reports

    charts.file_format(chart)
    markers = REPORT, SETTINGS, f"**/{CSV}"
    files = [reports.file_of(typed, markers) for typed in runs]
    named = [typed for typed, file in zip(runs, files, strict=True) if _is_report(typed, file)]
    if not named:
        from garbage_env.train.runs import comparing

        (groups := comparing.Comparison(runs)).chart(chart)
        return groups
    if len(runs) != 2:
        suite.Report.load(named[0])  # It may be some other JSON.
        raise InputError(
            f"{named[0]} is a report of the suite; give just one more, or the name of a "
            f"reference: {', '.join(suite.REFERENCES)}"
        )
    (comparison := suite.compare(*runs)).save_chart(chart)
    return comparison


def run(parsed: argparse.Namespace) -> None:
    comparison = _compare(parsed.runs, parsed.chart)
    lines = [comparison, "", f"Saved {printable(parsed.chart)}"]
    arguments.report(parsed, comparison.to_dict(), lines)
