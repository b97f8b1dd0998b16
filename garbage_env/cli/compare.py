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
        help="folders from garbage train or an ArenaCallback; or reports of garbage suite, "
        "each a folder, a file or a reference's name, and optionally LABEL=REPORT",
    )
    parser.add_argument(
        "--chart", default="compare.png", metavar="FILE", help=".png, .svg or .pdf (compare.png)"
    )
    parser.add_argument("--csv", metavar="FILE", help="for reports: save the table")
    parser.add_argument("--latex", metavar="FILE", help="for reports: save it as a tabular")
    parser.add_argument(
        "--profiles", metavar="FILE", help="for reports: chart the performance profiles"
    )
    arguments.add_json(parser)


def _is_report(typed: str) -> bool:
    """A folder of training runs may hold a report.json of the user's own."""
    from garbage_env.output.run_folder import CSV, REPORT, SETTINGS
    from garbage_env.suite import labels, reports

    label, typed = labels.split(typed)
    file = reports.file_of(typed, markers=(REPORT, SETTINGS, f"**/{CSV}"))
    is_training = file.parent == reading.path(typed) and any(file.parent.rglob(CSV))
    if is_training and label is not None:
        raise InputError(f"{typed} holds training runs, and only reports of the suite take labels")
    return label is not None or (
        file.suffix.lower() == ".json" and file.exists() and not is_training
    )


@notices.waiting("reading and charting the runs")
def _compare(runs: list[str], outputs: dict[str, str]) -> Any:
    from garbage_env import suite
    from garbage_env.output import charts, files

    for flag in outputs.keys() & {"--chart", "--profiles"}:
        charts.file_format(outputs[flag])
    files.check_outputs(outputs)
    if not [typed for typed in runs if _is_report(typed)]:
        from garbage_env.train.runs import comparing

        groups = comparing.Comparison(runs)
        if others := outputs.keys() - {"--chart"}:
            raise InputError(f"{min(others)} is for reports of the suite, not for training runs")
        groups.chart(outputs["--chart"])
        return groups
    comparison = suite.compare(*runs)
    savers = {
        "--profiles": comparison.save_profiles,  # First, since it may be refused.
        "--chart": comparison.save_chart,
        "--csv": comparison.save_csv,
        "--latex": comparison.save_latex,
    }
    for flag, save in savers.items():
        if flag in outputs:
            save(outputs[flag])
    return comparison


def run(parsed: argparse.Namespace) -> None:
    asked = {f"--{key}": getattr(parsed, key) for key in ("chart", "profiles", "csv", "latex")}
    outputs = {flag: file for flag, file in asked.items() if file is not None}
    comparison = _compare(parsed.runs, outputs)
    lines = [comparison, "", f"Saved {printable(', '.join(outputs.values()))}"]
    arguments.report(parsed, comparison.to_dict(), lines)
