"""The suite's reports: their sums, their files, their charts and their comparison."""

import dataclasses
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, SAMPLES, keys_in
from scipy import stats

from garbage_env import InputError, suite
from garbage_env.arena import Estimate
from garbage_env.suite import REFERENCES, TASKS, Report, Run, TaskResult

SAMPLE = SAMPLES / "suite-report-1.json"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def result(name, means, version=None, margin=0.03):
    """None is a run that has failed."""
    runs = [
        Run(seed, None, "it broke")
        if mean is None
        else Run(seed, Estimate(mean, mean - margin, mean + margin), steps=1000)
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


def test_a_tasks_interval_is_students_over_the_seeds():
    means = [0.2, 0.9, 0.5, 0.6, 0.4]
    expected = stats.ttest_1samp(means, 0).confidence_interval()
    assert result("tiny", means, margin=0).score == pytest.approx((0.52, *expected))
    assert result("tiny", [0.5] * 5).score == pytest.approx((0.5, 0.47, 0.53))


def middle_of(means):
    return report(**dict(zip(TASKS, means, strict=False))).interquartile_mean


def test_the_interquartile_mean_pools_all_runs_and_clips_none():
    middle = middle_of([[1.0, -0.2], [0.9, -50.0], [0.4, -0.1], [0.8, -3.0]])
    assert middle.low < middle.mean == pytest.approx((0.8 + 0.4 - 0.1 - 0.2) / 4)
    pooled = [run.score.mean for one in Report.load("mlp").tasks.values() for run in one.runs]
    assert Report.load("mlp").interquartile_mean.mean == pytest.approx(
        stats.trim_mean(pooled, 0.25)
    )


def test_a_failed_run_ranks_last_in_the_interquartile_mean():
    assert middle_of([[None, -9.0], [1.0, 0.5]]).mean == (0.5 - 9) / 2
    assert middle_of([[None, None], [1.0, 0.5]]) is middle_of([[0.1], [1.0, 0.5]]) is None


@pytest.mark.parametrize(("seeds", "splits"), [(2, 0), (3, 0), (5, 0), (5, 0.4)])
@pytest.mark.slow
def test_the_interquartile_means_interval_covers_the_truth(seeds, splits):
    random, truths = np.random.default_rng(0), np.linspace(0.3, 1, len(TASKS))[:, None]

    def scores(count):
        shape = len(TASKS), count
        return random.normal(truths * (random.random(shape) >= splits), 0.1)

    truth = stats.trim_mean(scores(20_000), 0.25, axis=None)
    middles = [middle_of(scores(seeds).tolist()) for _ in range(200)]
    assert sum(low <= truth <= high for _, low, high in middles) >= 181  # 190, less 3 deviations.


def test_a_learner_with_one_seed_has_no_interval():
    mine = report(tiny=[0.5], signal=[0.7])
    shown = [mine.to_dict()["interquartile_mean"], mine.to_dict()["tasks"][0]["score"]]
    shown.append(suite.compare(mine, "ppo").to_dict()["tasks"][0]["difference"])
    assert {(one["low"], one["high"]) for one in shown} == {(None, None)}
    assert "0.50" in str(mine) and not re.search(r"\d to ", str(mine))
    mine.save("mine.json")
    assert Report.load("mine.json") == mine


def test_a_run_that_took_no_steps_gets_no_verdict():
    runs = tuple(dataclasses.replace(run, steps=0) for run in result("tiny", [9, 9]).runs)
    idle = report(tiny=dataclasses.replace(result("tiny", [9, 9]), runs=runs))
    assert (
        suite.compare(idle, "mlp").verdicts
        == suite.compare("mlp", idle).verdicts
        == {"tiny": "no steps"}
    )


def test_equal_learners_are_seldom_told_apart():
    random = np.random.default_rng(0)

    def noisy():
        means = random.normal(0.5, 0.2, (len(TASKS), 5)).tolist()
        return report(**dict(zip(TASKS, means, strict=True)))

    verdicts = [set(suite.compare(noisy(), noisy()).verdicts.values()) for _ in range(100)]
    assert sum(one != {"unclear"} for one in verdicts) <= 5


def test_a_comparison_names_only_clear_leads_on_the_same_terms(garbage):
    high, low = [0.9, 0.92, 0.94], [0.1, 0.12, 0.14]
    both = {"counting": high, "memory": high}
    report(tiny=high, signal=low, credit=[0.9], placement=[0.9, 0.9, None], **both).save("a.json")
    newer = both | {"memory": result("memory", low, version=1)}
    report(tiny=low, signal=high, credit=low, placement=low, table=low, **newer).save("b.json")
    shown = json.loads(garbage("compare", "a.json", "b.json", "--json")[1])
    assert {one["name"]: one["ahead"] for one in shown["tasks"]} == {
        "tiny": "first",
        "signal": "second",
        "credit": "one seed",
        "placement": "runs lacking",
        "counting": "unclear",
    }
    assert shown["tasks"][1]["difference"]["mean"] == pytest.approx(-0.8)
    assert shown["left_out"] == ["memory", "table"] and Path("compare.png").exists()
    assert "one version: memory, table" in " ".join(
        garbage("compare", "a.json", "b.json")[1].split()
    )


def test_what_cannot_be_compared(refused):
    report(tiny=[1]).save("a.json")
    report(signal=[1]).save("b.json")
    report(quick=True, tiny=[1]).save("quick.json")
    assert "no task in common" in refused("compare", "a.json", "b.json")
    assert "quick form" in refused("compare", "quick.json", "ppo")
    assert "give just one more" in refused("compare", "a.json")
    assert "give just one more" in refused("compare", "a.json", "ppo", "dqn")
    assert "report.json" in refused("compare", "a.json", SAMPLES / "run-1")
    assert "no report of the suite" in refused("compare", "a.json", SAMPLES / "sweep-1.json")
    Path("ppo").mkdir()
    shutil.copy("a.json", "ppo/report.json")
    assert "write ./ppo" in refused("compare", "a.json", "ppo")


def test_a_folder_of_training_runs_is_no_report_and_no_reference(garbage, refused):
    shutil.copytree(SAMPLES / "run-2", "ppo")
    assert "write ./ppo" in refused("compare", "ppo", "dqn")
    Path("ppo/report.json").write_text("{}")
    assert "groups" in json.loads(garbage("compare", "./ppo", "--json")[1])


def test_version_1_opens_whole():
    assert Report.load(SAMPLE).to_dict()["tasks"] == json.loads(SAMPLE.read_text())["tasks"]
    assert {one.status for one in Report.load(SAMPLE).tasks.values()} == {"ok", "failed"}


@pytest.mark.parametrize(("version", "remove_luck"), [(2, 0), (3, 1)])
def test_later_versions_open_whole(version, remove_luck):
    sample = SAMPLES / f"suite-report-{version}.json"
    assert Report.load(sample).remove_luck == remove_luck
    assert Report.load(sample).to_dict()["tasks"] == json.loads(sample.read_text())["tasks"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: data.update(format=4), "newer"),
        (lambda data: data.update(tasks=[]), "number of tasks"),
        (lambda data: data.pop("learns"), "learns"),
        (lambda data: data["tasks"].append(data["tasks"][0]), "twice"),
        (lambda data: data["tasks"][0]["runs"][1].update(seed=0), "different seeds"),
        (lambda data: data["tasks"][0]["runs"][0]["score"].update(mean=7), "within its interval"),
        (lambda data: data["tasks"][0]["runs"][0].update(score="high"), "a score"),
    ],
)
def test_a_damaged_report_is_refused_by_name(change, cause):
    change(data := json.loads(SAMPLE.read_text()))
    Path("bad.json").write_text(json.dumps(data))
    with pytest.raises(InputError, match=f"bad.json.*{cause}"):
        Report.load("bad.json")


def test_charts_show_the_references_and_a_name_as_text():
    mine = report("$x^$ <b>", tiny=[-40, -50], signal=[None], memory=result("memory", [1], 1))
    mine.save_chart("scores.svg")
    drawn = Path("scores.svg").read_text()
    assert all(text in drawn for text in ("$x^$ &lt;b&gt;", "dqn (reference)", "-45.0", "failed"))
    assert "recurrent_ppo" not in drawn  # Its only task has another version.
    with pytest.raises(InputError, match="has no curves"):
        mine.save_curves("curves.png")


@pytest.mark.parametrize("name", REFERENCES)
def test_the_references_are_of_todays_tasks_and_stand_in_the_docs(name):
    shipped, page = Report.load(name), (ROOT / "docs" / "suite.md").read_text()
    assert list(shipped.tasks) == (["memory"] if name == "recurrent_ppo" else list(TASKS))
    for one in shipped.tasks.values():
        task = TASKS[one.name]
        assert (one.version, one.steps, len(one.runs)) == (task.version, task.steps, 5)
        assert f"{one.score.mean:z.2f} ±" in page


def test_every_json_key_is_documented():
    keys = keys_in([Report.load(SAMPLE).to_dict(), suite.compare("ppo", "dqn").to_dict()])
    page = "".join((ROOT / "docs" / name).read_text() for name in ("suite.md", "formats.md"))
    assert [key for key in keys if f"`{key}`" not in page] == []
