import argparse
import functools
import shlex
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from garbage_env.cli import arguments
from garbage_env.errors import InputError, printable
from garbage_env.inputs import parsers, reading

if TYPE_CHECKING:
    from garbage_env.train.config.run_settings import RunSettings


def add_arguments(parser: arguments.Parser) -> None:
    parser.add_argument(
        "config",
        nargs="?",
        metavar="CONFIG",
        help="a TOML file, or ppo (the default), a2c, dqn, recurrent_ppo, self-play, every-seat, "
        "endless or mlp",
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
    parser.add_argument(
        "--sweep",
        action="append",
        default=[],
        metavar="KEY=A,B",
        help="train with each of these values (repeatable: every combination)",
    )
    parser.add_argument(
        "--from",
        dest="start_from",
        metavar="AGENT",
        help="start from a run folder, a checkpoint, a weights file or ppo",
    )
    parser.add_switch("--resume", "go on with the run in --out; a larger --steps extends it")
    parser.add_value("--workers", parsers.whole, "runs at once (1; in a sweep, one per core)")
    parser.add_argument("--ray", metavar="ADDRESS", help="train on this Ray cluster")
    arguments.add_json(parser)
    arguments.add_rules(parser)


def _overrides(parsed: argparse.Namespace, swept: Mapping[str, str]) -> dict[str, object]:
    flags = {key: getattr(parsed, key) for key in ("steps", "seed", "seeds", "start_from")}
    options = parsers.assignments(parsed.rule, "--rule")
    return reading.without_repeats(
        [
            *((key, value) for key, value in flags.items() if value is not None),
            *parsers.assignments(parsed.set, "--set").items(),
            *((f"rules.{key}", value) for key, value in options.items()),
            *swept.items(),
        ]
    )


def _settings(
    parsed: argparse.Namespace, saved: "RunSettings | None", swept: Mapping[str, str]
) -> "RunSettings":
    """What the command asks for. `saved` are the settings of the run that it resumes."""
    from garbage_env import rules
    from garbage_env.train.config import settings

    other_rules = None if parsed.rules is None else rules.load_options(parsed.rules)
    return settings.load(parsed.config or "default", _overrides(parsed, swept), other_rules, saved)


def _workers(parsed: argparse.Namespace, default: int) -> int:
    from garbage_env.inputs import checks, limits

    if parsed.workers is None:
        return default
    if parsed.ray is not None:
        raise InputError("--workers is for this machine's cores; with --ray, leave it out")
    return checks.integer("--workers", parsed.workers, 1, limits.WORKERS)


def _train(parsed: argparse.Namespace, folder: Path) -> tuple[Any, list[object]]:
    from garbage_env.arena.results import handicap_note
    from garbage_env.train import extra
    from garbage_env.train.config import settings
    from garbage_env.train.runs import folders, launch, reports
    from garbage_env.values.by_rules import is_exact

    goes_on = parsed.resume and folders.holds_run(folder)
    chosen = _settings(parsed, settings.saved(folder / folders.SETTINGS) if goes_on else None, {})
    extra.require_extra()
    report = launch.train(chosen, folder, parsed.resume, parsed.ray, _workers(parsed, 1))
    notes = handicap_note(chosen.rules)
    if "seeds" not in report and not is_exact(chosen.rules):
        notes.append("Regret is an estimate under these rules.")
    return report, [reports.table(report), *notes]


def _sweep(parsed: argparse.Namespace, folder: Path) -> tuple[Any, list[object]]:
    from garbage_env.parallel import executors
    from garbage_env.train import extra
    from garbage_env.train.runs import comparing, metrics, sweeps

    typed = parsers.assignments(parsed.sweep, "--sweep")
    swept = sweeps.combinations(typed) if typed else []
    chosen = sweeps.settings_of(folder, swept, functools.partial(_settings, parsed), parsed.resume)
    extra.require_extra()
    sweeps.train(chosen, folder, parsed.resume, parsed.ray, _workers(parsed, executors.cores()))
    comparison = comparing.Comparison([folder])
    with metrics.unless_open_elsewhere():
        comparison.chart(folder / metrics.CHART)
    return comparison.to_dict(), [comparison]


def run(parsed: argparse.Namespace) -> None:
    from garbage_env.train.runs import folders, sweeps

    if parsed.resume and not parsed.out:
        raise InputError("--resume needs the run's folder; add --out DIR")
    name = "sweep" if parsed.sweep else Path(parsed.config or "default").stem
    folder = reading.path(parsed.out or f"runs/{name}-{time.strftime('%Y%m%d-%H%M%S')}")
    quoted = printable(shlex.quote(str(folder)))
    carry_out = _sweep if parsed.sweep or sweeps.holds_sweep(folder) else _train
    try:
        with arguments.stdout_kept_clean():
            report, lines = carry_out(parsed, folder)
    except KeyboardInterrupt:
        if not (sweeps.holds_sweep(folder) or folders.holds_run(folder)):
            raise  # With nothing saved, --resume would not know the settings.
        raise KeyboardInterrupt(
            f"interrupted; go on with: garbage train --out {quoted} --resume"
        ) from None
    arguments.report(parsed, report, [*lines, "", f"Saved in {quoted}"])
