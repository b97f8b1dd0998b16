import argparse
from typing import Any

from garbage_env import notices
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


def _is_report(typed: str) -> bool:
    """A folder of training runs may hold a report.json of the user's own."""
    from garbage_env.output.run_folder import CSV, REPORT, SETTINGS
    from garbage_env.suite import reports

    file = reports.file_of(typed, markers=(REPORT, SETTINGS, f"**/{CSV}"))
    is_training = file.parent == reading.path(typed) and any(file.parent.rglob(CSV))
    return file.suffix.lower() == ".json" and file.exists() and not is_training


@notices.waiting("reading and charting the runs")
def _compare(runs: list[str], chart: str) -> Any:
    from garbage_env import suite
    from garbage_env.output import charts

    charts.file_format(chart)
    named = [typed for typed in runs if _is_report(typed)]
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
