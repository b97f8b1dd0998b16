"""Reports with made-up scores."""

from garbage_env.arena import Estimate
from garbage_env.suite import TASKS, Report, Run, TaskResult


def result(name, means, version=None, margin=0.03):
    """None is a run that has failed."""
    runs = [
        Run(seed, None, "it broke")
        if mean is None
        else Run(
            seed, Estimate(mean, mean - margin, mean + margin), steps=min(TASKS[name].steps, 1000)
        )
        for seed, mean in enumerate(means)
    ]
    return TaskResult(
        name,
        TASKS[name].version if version is None else version,
        TASKS[name].steps,
        len(runs),
        tuple(runs),
    )


def report(name="mine", quick=False, **means):
    results = {
        task: one if isinstance(one, TaskResult) else result(task, one)
        for task, one in means.items()
    }
    return Report(name, True, quick, "0", "", results)


def declined(name, seeds=3):
    runs = (Run(seed, None, "not for me", 0, unsupported=True) for seed in range(seeds))
    return TaskResult(name, TASKS[name].version, TASKS[name].steps, seeds, tuple(runs))
