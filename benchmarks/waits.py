"""What a user waits for. Rewrites that table in docs/speed.md, and prints the gains over a release.

It needs Linux, and the git history.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import report

BASELINE, ROUNDS = "3e4474c", 5
ROOT = Path(__file__).resolve().parent.parent
FIRST_STEP = "import gymnasium as g; e = g.make('garbage_env:Garbage-v0'); e.reset(); e.step(0)"
ARENA, TRAIN = ["-m", "garbage_env", "arena"], ["-m", "garbage_env", "train"]
COMMANDS = {
    "An env's first step": ["-c", FIRST_STEP],
    "`garbage arena greedy random`": [*ARENA, "greedy", "random"],
    "`garbage arena lookahead greedy greedy`": [*ARENA, "lookahead", "greedy", "greedy"],
    "`garbage arena numbers_only greedy greedy greedy`": [*ARENA, "numbers_only", *["greedy"] * 3],
    "`garbage train`": TRAIN,
}
BATCH_RATE = "from garbage_env.bench import *; print(measure({{0: vector({})}}, 20, 0.2)[0].high)"


class Run(NamedTuple):
    wall: float
    cpu: float
    output: str


def run(code: Path, cache: str, arguments: list[str]) -> Run:
    """A whole process, with the package that is in `code`."""
    variables = os.environ | {"PYTHONPATH": str(code), "NUMBA_CACHE_DIR": cache}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)  # An install has its bytecode.

    def clocks() -> tuple[float, float]:
        return time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    with tempfile.TemporaryDirectory() as folder:
        wall, cpu = clocks()
        command = [sys.executable, *arguments]
        done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"{command} failed with {code}:\n{done.stderr}")
        return Run(clocks()[0] - wall, clocks()[1] - cpu, done.stdout)


def prepare(code: Path, cache: str) -> None:
    """Check that this code is what runs, and write its bytecode."""
    check = f"import garbage_env as g; assert g.__file__.startswith({str(code)!r}), g.__file__"
    run(code, cache, ["-c", check])
    run(code, cache, [*TRAIN, "--steps", "1", "--set", "final_games=12"])


def print_gain(name: str, costs_before: list[float], costs_now: list[float]) -> None:
    gains = sorted(before / now for before, now in zip(costs_before, costs_now, strict=True))
    spread = f"{gains[0]:.2f} to {gains[-1]:.2f}"
    print(f"{name}: a gain of {statistics.median(gains):.2f}x ({spread}) over {BASELINE}")


def waits(release: Path) -> str:
    runs: dict[str, dict[Path, list[Run]]] = defaultdict(lambda: defaultdict(list))
    for _ in range(ROUNDS):
        for name, arguments in COMMANDS.items():
            for code in (release, ROOT):
                with tempfile.TemporaryDirectory() as cache:
                    for when in ("cold", "warm"):
                        runs[f"{name}, {when}"][code].append(run(code, cache, arguments))
    rows = []
    for name, by_side in runs.items():
        before, now = ([one.cpu for one in side] for side in by_side.values())
        wall = statistics.median(one.wall for one in by_side[ROOT])
        cpu = f"{statistics.median(now):.1f} ({min(now):.1f} to {max(now):.1f})"
        rows.append([name, f"{wall:.1f}", cpu])
        print_gain(name, before, now)
    table = report.markdown(["wait", "seconds", "CPU seconds (range)"], rows)
    return f"{table}\n\nOn {report.machine()}."


def cost_of_precision(code: Path, cache: str, seed: int) -> float:
    """The squared width of a four-player interval, times the CPU seconds that it took."""
    done = run(code, cache, [*ARENA, "numbers_only", *["greedy"] * 3, "--json", f"--seed={seed}"])
    rate = json.loads(done.output)["agents"][0]["adjusted_win_rate"]
    return (rate["high"] - rate["low"]) ** 2 * done.cpu


def cost_of_a_step(code: Path, cache: str, _: int) -> float:
    """In the best of 20 rounds, since a slow spell of the machine can last a whole process."""
    program = BATCH_RATE.format("copy=False" if code == ROOT else "")
    return 1 / float(run(code, cache, ["-c", program]).output)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        release = Path(scratch, "code")
        subprocess.run(["git", "clone", "-q", ROOT, release], check=True)
        subprocess.run(["git", "-C", release, "checkout", "-q", BASELINE], check=True)
        sides = {release: f"{scratch}/before", ROOT: f"{scratch}/now"}
        for code, cache in sides.items():
            prepare(code, cache)
        for cost in (cost_of_precision, cost_of_a_step):
            turns = [[cost(*side, turn) for side in sides.items()] for turn in range(1 + ROUNDS)]
            print_gain(cost.__name__, *map(list, zip(*turns[1:], strict=True)))  # One compiles.
        report.publish("speed.md", "waits", waits(release))


if __name__ == "__main__":
    main()
