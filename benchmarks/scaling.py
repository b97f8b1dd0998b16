"""Threads, growth and start-up. Rewrites those tables in docs/speed.md. It needs Linux."""

import os
import statistics
import subprocess
import sys
import tempfile
import time

import report

from garbage_env import bench

PEAK = "print([line.split()[1] for line in open('/proc/self/status') if 'VmHWM' in line][0])"
MAKE_VEC = "import gymnasium as g; e = g.make_vec('garbage_env:Garbage-v0', {}); e.reset(seed=0)"
FIRST_STEPS = {
    "AEC": "import garbage_env; e = garbage_env.env(); e.reset(); e.last(); e.step(0)",
    "Gymnasium": "import gymnasium as g;e = g.make('garbage_env:Garbage-v0');e.reset();e.step(0)",
    "vector": MAKE_VEC.format(1024) + "; e.step([0] * 1024)",
}


def python(*arguments: str, **variables: str) -> tuple[float, str]:
    """Seconds from the process's start to its first line of output, and that line."""
    began, command = time.perf_counter(), [sys.executable, "-u", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | variables, text=True, **pipes) as process:
        line, seconds = process.stdout.readline(), time.perf_counter() - began
        process.stdout.read()
    if process.returncode:
        raise SystemExit(f"{command} failed")
    return seconds, line


def peak_megabytes(code: str) -> float:
    return int(python("-c", f"{code}; {PEAK}")[1]) / 1024


def threads() -> str:
    makers = {
        "arena": lambda workers: bench.matches(False, 48_000, workers),
        "arena with luck adjustment": lambda workers: bench.matches(True, 48_000, workers),
        "vector env, 16,384 games": lambda workers: bench.vector(16_384, workers),
        "vector env, 100,000 games": lambda workers: bench.vector(100_000, workers),
    }
    rows = []
    for name, make in makers.items():
        one, two = bench.measure({"1": make(1), "2": make(2)}, 15, 0.25, time.perf_counter).values()
        rows.append(
            [name, f"{one.median:,.0f}", f"{two.median:,.0f}", f"{two.median / one.median:.2f}x"]
        )
    return report.markdown(["per second of wall time", "one thread", "two threads", "gain"], rows)


def growth() -> str:
    sizes = (1024, 10_240, 100_000, 1_000_000)
    rates = bench.measure({str(size): bench.vector(size) for size in sizes}, 5, 0.5)
    stepped = MAKE_VEC + "; e.step(e.action_masks().argmax(1))"
    base = peak_megabytes(stepped.format(1))
    rows = [
        [
            f"{size:,}",
            f"{1e9 / rate.median:.0f} ns",
            f"{peak_megabytes(stepped.format(size)) - base:,.0f} MB",
        ]
        for size, rate in zip(sizes, rates.values(), strict=True)
    ]
    arena = "from garbage_env import arena; arena.play(['numbers_only', 'greedy'], games={})"
    peaks = [
        f"{peak_megabytes(arena.format(games)):.0f} MB for {games:,}"
        for games in (10**4, 10**5, 10**6)
    ]
    table = report.markdown(["games", "CPU time per step", "peak memory above one game"], rows)
    return f"{table}\n\nThe arena's process peaks at {', '.join(peaks)} matches."


def start_up() -> str:
    def median(*arguments: str, runs: int = 5) -> str:
        return f"{statistics.median(python(*arguments)[0] for _ in range(runs)):.2f} s"

    def cold(*arguments: str) -> float:
        with tempfile.TemporaryDirectory() as cache:
            return python(*arguments, NUMBA_CACHE_DIR=cache)[0]

    commands = {
        f"{name}: first step": ("-c", f"{code}; print()") for name, code in FIRST_STEPS.items()
    }
    commands["`garbage arena greedy random`: result"] = (
        "-m",
        "garbage_env",
        "arena",
        "greedy",
        "random",
    )
    commands["`garbage --help`"] = ("-m", "garbage_env", "--help")
    rows = [
        [name, median(*command), f"{statistics.median(cold(*command) for _ in range(3)):.2f} s"]
        for name, command in commands.items()
    ]
    return report.markdown(["from process start", "warm cache", "very first run"], rows)


if __name__ == "__main__":
    for section in (threads, growth, start_up):
        report.publish("speed.md", section.__name__, section())
