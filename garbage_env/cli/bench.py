import argparse

from garbage_env.cli import arguments
from garbage_env.inputs import parsers


def add_arguments(parser: arguments.Parser) -> None:
    parser.add_value("--rounds", parsers.whole, "rounds of timing (5)", default=5)
    parser.add_value(
        "--seconds", parsers.number, "for each interface in a round (0.3)", default=0.3
    )
    parser.add_value(
        "--workers", parsers.whole, "threads for the batches and the arena (1)", default=1
    )
    arguments.add_json(parser)
    arguments.add_rules(parser)


def run(parsed: argparse.Namespace) -> None:
    import time

    import garbage_env
    from garbage_env import bench, rules
    from garbage_env.inputs import checks
    from garbage_env.results.table import Table

    rounds = checks.integer("--rounds", parsed.rounds, 1, 1000)
    seconds = checks.real("--seconds", parsed.seconds, 0.01, 600)
    in_force, workers = rules.resolve(arguments.rule_options(parsed)), parsed.workers
    workloads = {
        "aec": bench.aec(garbage_env.env(in_force)),
        "gymnasium": bench.single(in_force),
        "vector": bench.vector(1024, workers, in_force),
        "batch": bench.every_seat(1024, workers, in_force),
        "arena": bench.matches(False, 4800 * workers, workers, in_force),
        "arena_with_luck": bench.matches(True, 4800 * workers, workers, in_force),
    }
    # Threads save waiting, not CPU time.
    clock, per = (
        (time.process_time, "CPU second") if workers == 1 else (time.perf_counter, "second")
    )
    rates = bench.measure(workloads, rounds, seconds, clock)
    units = {name: f"{'matches' if 'arena' in name else 'steps'} per {per}" for name in rates}
    rows = [[name, *map("{:,.0f}".format, rate), units[name]] for name, rate in rates.items()]
    arguments.report(
        parsed,
        {name: rate._asdict() | {"unit": units[name]} for name, rate in rates.items()},
        [Table(["interface", "median", "slowest", "fastest", "unit"], rows)],
    )
