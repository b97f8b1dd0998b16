"""A user's file of learners that work and fail."""

from pathlib import Path

LEARNERS = """
import importlib, multiprocessing, os, signal, sys, threading
from pathlib import Path
import numpy as np
from garbage_env import suite

def spend(task, steps):
    envs = task.make_vec(4096)
    masks = envs.reset(seed=0)[1]["action_mask"]
    for _ in range(steps // 4096):
        masks = envs.step(masks.argmax(1))[4]["action_mask"]

def in_a_child(task, steps):
    child = multiprocessing.get_context("fork").Process(target=spend, args=(task, steps))
    child.start()
    child.join()
    return child.exitcode

def with_workers(task, seed):
    import gymnasium
    in_a_child(task, 4096)
    context = {"context": "forkserver"}
    envs = gymnasium.make_vec("garbage_env:" + task.env_id, 1, "async", context)
    masks = envs.reset(seed=0)[1]["action_mask"]
    for _ in range(20):
        envs.reset(seed=0)
        envs.step(masks.argmax(1))
    envs.close()
    return "greedy"

def stops_in_time(task):
    try:
        while True:
            spend(task, 4096)
            task.offer("greedy")
    except suite.BudgetError:
        return "optimal"

FAULTS = [
    stops_in_time,
    lambda task: [spend(task, task.steps // 2 + 4096) for _ in range(2)],
    lambda task: print("a last word") or 1 / 0,
    lambda task: os.kill(os.getpid(), signal.SIGSEGV),
    lambda task: spend(task, 4096),
    lambda task: lambda seen, masks: masks.argmin(1),
    lambda task: task.score("greedy"),
    lambda task: sys.exit(in_a_child(task, task.steps + 4096)),
    lambda task: "greedy",
]

def faulty(task, seed):
    return FAULTS[seed // 1_000_001](task)

def noted(task, seed):
    with open("started", "a") as file:
        print(task.name, seed, file=file)
    if seed == 1_000_001 and Path("hold").exists():
        threading.Event().wait()
    if task.name == "signal" and Path("broken").exists():
        raise ValueError("not yet")
    spend(task, 4096)
    return "greedy"

def edits_itself(task, seed):
    Path(__file__).write_text(Path(__file__).read_text() + "# Edited.")
    task.offer(lambda seen, masks: 1 / 0)
    spend(suite.TASKS["signal"], 4096)
    return "greedy"

def hangs(task, seed):
    threading.Event().wait()

def agent(observations, masks):
    return masks.argmax(1)

def imports_late(task, seed):
    return lambda seen, masks: importlib.import_module("beside").lowest(masks)

def sees_rewards(task, seed):
    envs = task.make_vec(64)
    rewards = envs.step(envs.reset(seed=0)[1]["action_mask"].argmax(1))[1]
    print("fractions:", (rewards % 1 != 0).any())
    return lambda seen, masks: masks / masks.sum(1, keepdims=True)

def removes_luck_itself(task, seed):
    task.make_vec(64, remove_luck=1)

def declines(task, seed):
    if task.name == "signal":
        spend(task, 4096)
    if task.data is None:
        raise suite.UnsupportedTask("it needs a record")
    task.offer("greedy")
    return "optimal"

def with_keywords(task, seed, rate=1, name="a", shy=True, widths=(8,), K=None):
    print(repr((rate, name, shy, widths, K)))
    return "greedy"

def lacks_a_seed(task):
    pass
"""


def started():
    return sorted(Path("started").read_text().splitlines())
