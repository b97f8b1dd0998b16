"""The suite's reports: their sums, their files and their charts."""

import dataclasses
import json
import re
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, SAMPLES, keys_in
from made_up import declined, report, result
from scipy import stats

from garbage_env import InputError, suite
from garbage_env.arena import Mistake
from garbage_env.suite import REFERENCES, TASKS, Report

SAMPLE = SAMPLES / "suite-report-1.json"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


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
    mlp = Report.load("mlp")
    assert mlp.interquartile_mean.mean == pytest.approx(stats.trim_mean(mlp.scores, 0.25, None))


def test_a_failed_run_ranks_last_in_the_interquartile_mean():
    assert middle_of([[None, -9.0], [1.0, 0.5]]).mean == (0.5 - 9) / 2
    assert middle_of([[None, None], [1.0, 0.5]]) is middle_of([[0.1], [1.0, 0.5]]) is None


@pytest.mark.parametrize(("seeds", "splits"), [(2, 0), (3, 0), (5, 0), (5, 0.4), (10, 0.4)])
@pytest.mark.slow
def test_the_overall_intervals_cover_the_truth(seeds, splits):
    random, truths = np.random.default_rng(0), np.linspace(0.3, 1, 8)[:, None]

    def scores(count):
        shape = len(truths), count
        return random.normal(truths * (random.random(shape) >= splits), 0.1)

    def figures():
        both = [report(**dict(zip(TASKS, scores(seeds).tolist(), strict=False))) for _ in "ab"]
        chance = suite.compare(*both).pairs[0].probability_of_improvement
        [share] = both[0].performance_profile([0.6])
        return both[0].interquartile_mean, both[0].optimality_gap, share, chance

    many = scores(20_000)
    truth = stats.trim_mean(many, 0.25, None), 1 - many.clip(max=1).mean(), (many > 0.6).mean(), 0.5
    _, lows, highs = np.transpose([figures() for _ in range(200)], (2, 0, 1))
    covered = ((lows <= truth) & (truth <= highs)).sum(axis=0)
    assert min(covered) >= 181  # 190, less 3 deviations.


def test_a_learner_with_one_seed_has_no_interval():
    mine = report(tiny=[0.5], signal=[0.7])
    shown = [mine.to_dict()["interquartile_mean"], mine.to_dict()["tasks"][0]["score"]]
    shown.append(suite.compare(mine, "ppo").to_dict()["tasks"][0]["difference"])
    assert {(one["low"], one["high"]) for one in shown} == {(None, None)}
    assert "0.50" in str(mine) and not re.search(r"\d to ", str(mine))
    mine.save("mine.json")
    assert Report.load("mine.json") == mine


def test_a_declined_task_is_no_failure_and_no_part_of_the_overall_figures():
    mine = report(tiny=[0.5, 0.7], signal=[0.9, 1.1], offline=declined("offline", 2))
    assert mine.tasks["offline"].status == "unsupported" and "failed" not in str(mine)
    assert mine.scored_tasks == ("tiny", "signal")
    assert mine.scores.tolist() == [[0.5, 0.9], [0.7, 1.1]]
    assert mine.interquartile_mean.mean == pytest.approx(0.8)
    assert mine.optimality_gap.mean == pytest.approx((0.5 + 0.3 + 0.1) / 4)
    assert [one.mean for one in mine.performance_profile([0.5, 1])] == [0.75, 0.25]
    mine.save("mine.json")
    assert Report.load("mine.json") == mine


def test_a_seed_cannot_be_dropped_by_declining():
    good, bad = result("tiny", [1, 1]), declined("tiny")
    mine = report(tiny=dataclasses.replace(good, runs=(good.runs[0], bad.runs[1])))
    assert mine.tasks["tiny"].status == "partly failed" and mine.optimality_gap is None
    assert np.isnan(mine.scores).tolist() == [[False], [True]]
    assert mine.performance_profile([-100])[0].mean == 0.5


def test_a_tasks_mistakes_are_means_over_the_runs_with_a_score():
    plain = result("signal", [0, 1, None])
    wild, slot = Mistake("takes a wild", 0.2, 0.0016, 0.008), Mistake("worse slot", 1, 1e-4, 1e-4)
    runs = (
        dataclasses.replace(run, mistakes=made)
        for run, made in zip(plain.runs, [(wild, slot), (slot,), ()], strict=True)
    )
    mine = report(signal=dataclasses.replace(plain, runs=tuple(runs)))
    assert mine.tasks["signal"].mistakes == (Mistake("takes a wild", 0.1, 0.0008, 0.008), slot)
    assert re.search(r"signal +takes a wild +0.1 +0.080% +0.50\n", str(mine))


def holds(new, old):
    """Whether JSON data has all that the old has."""
    if isinstance(old, dict):
        return all(holds(new[key], old[key]) for key in old)
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_version_1_opens_whole():
    assert holds(Report.load(SAMPLE).to_dict()["tasks"], json.loads(SAMPLE.read_text())["tasks"])
    assert {one.status for one in Report.load(SAMPLE).tasks.values()} == {"ok", "failed"}


@pytest.mark.parametrize(("version", "remove_luck"), [(2, 0), (3, 1), (4, 0)])
def test_later_versions_open_whole(version, remove_luck):
    sample = SAMPLES / f"suite-report-{version}.json"
    assert Report.load(sample).remove_luck == remove_luck
    assert holds(Report.load(sample).to_dict()["tasks"], json.loads(sample.read_text())["tasks"])
    assert Report.load(sample).settings == ({"rate": 0.5} if version == 4 else {})
    assert "tiny" in str(Report.load(sample))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: data.update(format=5), "newer"),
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
    only = {"recurrent_ppo": ["memory"], "bc": ["offline"], "cql": ["offline"]}
    assert (shipped.name, list(shipped.tasks)) == (name, only.get(name, list(TASKS)))
    for one in shipped.tasks.values():
        task = TASKS[one.name]
        assert (one.version, one.steps, len(one.runs)) == (task.version, task.steps, 10)
        assert one.status == "unsupported" or f"{one.score.mean:z.2f} ±" in page


def test_every_json_key_is_documented():
    keys = keys_in([Report.load("ppo").to_dict(), suite.compare("ppo", "dqn").to_dict()])
    page = "".join((ROOT / "docs" / name).read_text() for name in ("suite.md", "formats.md"))
    assert [key for key in keys if f"`{key}`" not in page] == []
