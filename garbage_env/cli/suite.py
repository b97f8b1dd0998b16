import argparse
import re
import shlex
import time
from pathlib import Path

from garbage_env.cli import arguments
from garbage_env.errors import printable
from garbage_env.inputs import limits, parsers, reading


def add_arguments(parser: arguments.Parser) -> None:
    parser.add_argument(
        "learner",
        nargs="?",
        metavar="LEARNER",
        help="a config of garbage train (ppo, mlp, a2c, dqn, recurrent_ppo or a TOML file), or "
        "file.py:name of a function (task, seed) -> agent",
    )
    parser.add_argument("--agent", metavar="AGENT", help="score this finished agent instead")
    parser.add_value(
        "--tasks",
        parsers.texts,
        "some of: tiny, signal, credit, placement, counting, memory, table, transfer, denial, "
        "equilibrium, offline (all)",
        metavar="A,B",
    )
    parser.add_value("--seeds", parsers.whole, "runs of each task (1; the references have 10)")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="give a function a keyword, or override a config's setting (repeatable)",
    )
    parser.add_argument("--out", metavar="DIR", help="the report's folder (runs/suite-NAME-TIME)")
    parser.add_switch("--resume", "go on in --out, with the runs that are missing or have failed")
    parser.add_switch("--quick", "small budgets and rough scores, to see that all works")
    parser.add_value(
        "--remove-luck",
        parsers.number,
        "train on rewards with this share of the luck removed, from 0 to 1 (0)",
        metavar="SHARE",
    )
    parser.add_value("--timeout", parsers.number, "seconds for one run (no limit)", metavar="S")
    parser.add_value("--workers", parsers.whole, "runs at once (one per core)")
    parser.add_argument("--ray", metavar="ADDRESS", help="run on this Ray cluster")
    arguments.add_json(parser)


def _new_folder(spec: str) -> Path:
    name = re.sub(r"\W+", "-", Path(spec.partition(".py:")[0]).stem)[:40]
    stem = f"runs/suite-{name}-{time.strftime('%Y%m%d-%H%M%S')}"
    names = (stem, *(f"{stem}-{number}" for number in range(2, limits.SEEDS)))
    return next(folder for folder in map(Path, names) if not folder.exists())


def run(parsed: argparse.Namespace) -> None:
    from garbage_env import suite
    from garbage_env.suite.reports import REPORT

    folder = reading.path(parsed.out) if parsed.out else None
    if not (folder or parsed.resume):
        folder = _new_folder(parsed.learner or parsed.agent or "")
    keys = ("learner", "tasks", "agent", "seeds", "resume", "quick", "timeout", "ray")
    quoted = printable(shlex.quote(str(folder)))
    try:
        with arguments.stdout_kept_clean():
            report = suite.run(
                **{key: getattr(parsed, key) for key in keys},
                settings=parsers.assignments(parsed.set, "--set", spelled=str.strip),
                out=folder,
                remove_luck=parsed.remove_luck or 0.0,
                workers=arguments.workers(parsed),
                progress=True,
            )
    except KeyboardInterrupt:
        if not (folder and (folder / REPORT).exists()):
            raise
        raise KeyboardInterrupt(
            f"interrupted; to go on, give the same command with --out {quoted} --resume"
        ) from None
    arguments.report(parsed, report.to_dict(), [report, "", f"Saved in {quoted}"])
