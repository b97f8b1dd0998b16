"""What a user waits for. Rewrites that table in docs/speed.md, and prints the gains over a release.

It needs Linux, and the git history.
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import report

BASELINE, ROUNDS = "3e4474c", 3
ROOT = Path(__file__).resolve().parent.parent
FIRST_STEP = "import gymnasium as g; e = g.make('garbage_env:Garbage-v0'); e.reset(); e.step(0)"
COMMANDS = {
    "An env's first step": ["-c", FIRST_STEP],
    **{
        f"`garbage arena {table}`": ["-m", "garbage_env", "arena", *table.split()]
        for table in ("greedy random", "lookahead greedy greedy")
    },
}
TRAIN = ["-m", "garbage_env", "train"]


def run(code: Path, cache: str, arguments: list[str]) -> tuple[float, float]:
    """Seconds of wall time and of CPU time, with the package that is in `code`."""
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
        return clocks()[0] - wall, clocks()[1] - cpu


def prepare(code: Path, cache: str) -> None:
    """Check that this code is what runs, and compile what training needs."""
    check = f"import garbage_env as g; assert g.__file__.startswith({str(code)!r}), g.__file__"
    run(code, cache, ["-c", check])
    run(code, cache, [*TRAIN, "--steps", "1", "--set", "final_games=12"])


def waits(sides: dict[Path, str]) -> str:
    """`sides` has the baseline and then the checkout, each with its cache for training."""
    seconds: dict[str, dict[Path, list[float]]] = defaultdict(lambda: defaultdict(list))
    for _ in range(ROUNDS):
        for name, arguments in COMMANDS.items():
            for code in sides:
                with tempfile.TemporaryDirectory() as cache:
                    for when in ("cold", "warm"):
                        seconds[f"{name}, {when}"][code].append(run(code, cache, arguments)[0])
        for code, cache in sides.items():
            seconds["`garbage train`, warm, CPU time"][code].append(run(code, cache, TRAIN)[1])
    rows = []
    for name, by_side in seconds.items():
        before, now = map(statistics.median, by_side.values())
        spread = f"{min(by_side[ROOT]):.1f} to {max(by_side[ROOT]):.1f}"
        rows.append([name, f"{now:.1f}", spread])
        print(f"{name}: {before:.1f} at {BASELINE}, a gain of {before / now:.2f}x")
    table = report.markdown(["wait", "seconds", "range"], rows)
    return f"{table}\n\nOn {report.machine()}."


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        last_release = Path(scratch, "code")
        subprocess.run(["git", "clone", "-q", ROOT, last_release], check=True)
        subprocess.run(["git", "-C", last_release, "checkout", "-q", BASELINE], check=True)
        sides = {last_release: f"{scratch}/before", ROOT: f"{scratch}/now"}
        for code, cache in sides.items():
            prepare(code, cache)
        report.publish("speed.md", "waits", waits(sides))


if __name__ == "__main__":
    main()
