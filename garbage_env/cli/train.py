import argparse
import shlex
import time
from pathlib import Path

from garbage_env.cli import arguments
from garbage_env.errors import InputError, printable
from garbage_env.inputs import parsers, reading


def add_arguments(parser: arguments.Parser) -> None:
    parser.add_argument(
        "config",
        nargs="?",
        metavar="CONFIG",
        help="a shipped config's name or a TOML file (default)",
    )
    parser.add_argument("--out", metavar="DIR", help="the run's folder (runs/CONFIG-TIME)")
    parser.add_value("--steps", parsers.whole, "learner steps, rounded up to whole updates")
    parser.add_value("--seed", parsers.whole, "the same seed gives the same weights")
    parser.add_value("--seeds", parsers.whole, "train this many seeds, from --seed upwards")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="override a setting (repeatable)",
    )
    parser.add_switch("--resume", "go on with the run in --out")
    parser.add_argument("--ray", metavar="ADDRESS", help="train on this Ray cluster")
    arguments.add_json(parser)
    arguments.add_rules(parser)


def _overrides(parsed: argparse.Namespace) -> dict[str, object]:
    flags = {key: getattr(parsed, key) for key in ("steps", "seed", "seeds")}
    options = parsers.assignments(parsed.rule, "--rule")
    return reading.without_repeats(
        [
            *((key, value) for key, value in flags.items() if value is not None),
            *parsers.assignments(parsed.set, "--set").items(),
            *((f"rules.{key}", value) for key, value in options.items()),
        ]
    )


def run(parsed: argparse.Namespace) -> None:
    from garbage_env import rules
    from garbage_env.arena.results import handicap_note
    from garbage_env.solver.evaluator import is_exact
    from garbage_env.train import extra, folders, reports, runs, settings

    config = parsed.config or "default"
    if parsed.resume and not parsed.out:
        raise InputError("--resume needs the run's folder; add --out DIR")
    fresh = f"runs/{Path(config).stem}-{time.strftime('%Y%m%d-%H%M%S')}"
    folder = reading.path(parsed.out or fresh)
    if parsed.resume and not parsed.config:
        config = folder / folders.SETTINGS if folders.holds_run(folder) else config
    other_rules = None if parsed.rules is None else rules.load_options(parsed.rules)
    chosen = settings.load(config, _overrides(parsed), other_rules)
    extra.require_extra()
    quoted = printable(shlex.quote(str(folder)))
    try:
        with arguments.stdout_kept_clean():
            report = runs.train(chosen, folder, parsed.resume, parsed.ray)
    except KeyboardInterrupt:
        raise KeyboardInterrupt(
            f"interrupted; go on with: garbage train --out {quoted} --resume"
        ) from None
    notes = handicap_note(chosen.rules)
    if "seeds" not in report and not is_exact(chosen.rules):
        notes.append("Regret is an estimate under these rules.")
    lines = [reports.table(report), *notes, "", f"Saved in {quoted}"]
    arguments.report(parsed, report, lines)
