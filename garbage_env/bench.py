"""Times our own interfaces in CPU seconds, as a caller would use them.

A workload is a function that does a fixed amount of work and returns how many steps it took. Each
pays for resets, observations, masks and choosing a legal action.
"""

import statistics
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import gymnasium

from garbage_env import arena, notices
from garbage_env.envs.every_seat import GarbageBatchEnv
from garbage_env.output import progress_bars
from garbage_env.rules import Rules

Workload = Callable[[], int]
ENV_ID = "garbage_env:Garbage-v0"
REGAL = Rules()


class Rate(NamedTuple):
    """Per CPU second: the median round, the slowest and the fastest."""

    median: float
    low: float
    high: float


def aec(env: Any) -> Workload:
    env.reset(seed=0)

    def work() -> int:
        steps = 0
        env.reset()
        for _ in env.agent_iter():
            seen, _, ended, cut_short, _ = env.last()
            env.step(None if ended or cut_short else seen["action_mask"].argmax())
            steps += 1
        return steps

    return work


def single(rules: Rules = REGAL) -> Workload:
    env = gymnasium.make(ENV_ID, rules=rules)
    env.reset(seed=0)

    def work() -> int:
        (_, info), steps, ended = env.reset(), 0, False
        while not ended:
            _, _, ended, _, info = env.step(info["action_mask"].argmax())
            steps += 1
        return steps

    return work


def vector(
    num_envs: int = 1024, workers: int = 1, rules: Rules = REGAL, copy: bool = True
) -> Workload:
    env = gymnasium.make_vec(ENV_ID, num_envs, rules=rules, workers=workers, copy=copy)
    _, info = env.reset(seed=0)

    def work() -> int:
        nonlocal info
        *_, info = env.step(info["action_mask"].argmax(axis=1))
        return num_envs

    return work


def every_seat(num_envs: int = 1024, workers: int = 1, rules: Rules = REGAL) -> Workload:
    env = GarbageBatchEnv(num_envs, rules, workers=workers)
    step = env.reset(seed=0)

    def work() -> int:
        nonlocal step
        step = env.step(step.masks.argmax(axis=1))
        return num_envs

    return work


def matches(luck: bool, games: int = 4800, workers: int = 1, rules: Rules = REGAL) -> Workload:
    agents = ["builtin:numbers_only", *["builtin:greedy"] * (rules.players - 1)]
    return lambda: arena.play(agents, rules, games=games, luck=luck, workers=workers).games


def measure(
    workloads: Mapping[str, Workload],
    rounds: int,
    seconds: float,
    clock: Callable[[], float] = time.process_time,
) -> dict[str, Rate]:
    """Run the workloads in turn, `rounds` times over, so that a slow spell hits them all alike."""
    rates: dict[str, list[float]] = {name: [] for name in workloads}
    with progress_bars.bar((1 + rounds) * len(workloads), "turn", notices.is_watched()) as bar:
        for work in workloads.values():
            work()  # Compiles and warms up.
            bar.update()
        for _ in range(rounds):
            for name, work in workloads.items():
                rates[name].append(_rate(work, seconds, clock))
                bar.update()
    return {name: Rate(statistics.median(one), min(one), max(one)) for name, one in rates.items()}


def _rate(work: Workload, seconds: float, clock: Callable[[], float]) -> float:
    # The CPU clock is a system call, too slow to read after each short workload.
    steps, began, deadline = 0, clock(), time.perf_counter() + seconds
    while not steps or time.perf_counter() < deadline:
        steps += work()
    return steps / max(clock() - began, 1e-9)
