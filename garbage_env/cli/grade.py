import argparse
import warnings
from typing import Any

from garbage_env.cli import arguments, interrupts
from garbage_env.errors import GarbageError, InputError
from garbage_env.inputs import parsers, reading


def add_arguments(parser: arguments.Parser) -> None:
    parser.epilog = "This is no sandbox: an agent can do all that you can, to your files too."
    parser.add_argument("agents", nargs="+", metavar="AGENT", help=arguments.AGENT_HELP)
    parser.add_argument("--name", help="the agent's name in each file.py that is given without one")
    parser.add_argument(
        "--against", metavar="AGENT", default="builtin:greedy", help="the baseline (greedy)"
    )
    parser.add_value("--games", parsers.whole, "matches for each agent (10,000)", default=10_000)
    parser.add_value(
        "--timeout", parsers.number, "seconds for each agent in all (60)", default=60, metavar="S"
    )
    parser.add_value(
        "--memory", parsers.whole, "megabytes for each agent (2,000)", default=2000, metavar="MB"
    )
    parser.add_value("--seed", parsers.whole, "the same seed gives the same deals (0)", default=0)
    parser.add_value("--workers", parsers.whole, "agents that play at once (1)", default=1)
    parser.add_argument("--csv", metavar="FILE", help="save the table")
    arguments.add_json(parser)
    arguments.add_rules(parser)


def _specs(given: list[str], name: str | None) -> list[str]:
    """The baseline's, and then the agents'."""
    if name is None:
        if all(spec.lower().endswith(".py") for spec in given[1:]):
            raise InputError("name the agent in these files, as in --name agent, or file.py:agent")
        return given
    specs = [f"{spec}:{name}" if spec.lower().endswith(".py") else spec for spec in given]
    if specs == given:
        raise InputError("--name is for agents that are given as file.py, and none is")
    return specs


def _partial_csv(file: str) -> str:
    """Where the grades of a stopped command go. They are not to replace those of a whole class."""
    path = reading.path(file)
    if not (path.suffix and path.is_file()):
        return file
    partial = str(path.with_stem(f"{path.stem}.partial"))
    warnings.warn(f"{file} is left as it was; the grades so far go to {partial}", stacklevel=1)
    return partial


def _hand_over(parsed: argparse.Namespace, grades: Any, csv: str | None) -> None:
    try:  # A failure of either is not to lose the other.
        if csv:
            grades.save_csv(csv)
    finally:
        arguments.report(parsed, grades.to_dict(), [grades])


def run(parsed: argparse.Namespace) -> None:
    from garbage_env import arena
    from garbage_env.arena.grades import NOT_GRADED
    from garbage_env.output import files

    files.check_outputs({"--csv": parsed.csv})
    against, *agents = _specs([parsed.against, *parsed.agents], parsed.name)
    kept = {key: getattr(parsed, key) for key in ("games", "seed", "timeout", "memory", "workers")}
    rules = arguments.rule_options(parsed)
    try:
        with interrupts.exit_when_terminated():
            grades = arena.grade(agents, rules, against=against, progress=True, **kept)
    except BaseException as stop:
        if done := getattr(stop, "grades", None):
            _hand_over(parsed, done, parsed.csv and _partial_csv(parsed.csv))
        raise
    _hand_over(parsed, grades, parsed.csv)
    if causes := sorted({str(one.cause) for one in grades.agents if one.status == NOT_GRADED}):
        raise GarbageError(
            f"some agents were not graded, through no fault of theirs: {', '.join(causes)}"
        )
