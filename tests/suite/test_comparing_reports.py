"""`garbage compare` on reports of the suite."""

import csv
import dataclasses
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import SAMPLES
from made_up import declined, report, result

from garbage_env import StateError, suite
from garbage_env.suite import TASKS

HIGH, LOW = [0.9, 0.92, 0.94], [0.1, 0.12, 0.14]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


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
    assert "twice" in refused("compare", "x=a.json", "x=ppo")
    assert "label must be some text" in refused("compare", "=a.json", "ppo")
    assert "names no report" in refused("compare", "x=", "ppo")
    assert "absent.json" in refused("compare", "x=absent.json", "ppo")
    assert "only reports of the suite" in refused("compare", f"x={SAMPLES / 'run-1'}")
    assert "for reports of the suite" in refused("compare", SAMPLES / "run-1", "--csv=out.csv")
    assert "would overwrite" in refused("compare", "--latex", "a.json", "ppo", "dqn")
    assert "the same file" in refused("compare", "ppo", "--latex=out", "--csv=out")
    assert "no task was taken by all" in refused("compare", "ppo", "cql", "--profiles=p.png")
    assert {file.name for file in Path().iterdir()} == {"a.json", "b.json", "quick.json"}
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


def test_more_reports_raise_the_bar_for_a_lead():
    better, worse = report("a", tiny=np.add(HIGH, -0.6)), report("b", tiny=LOW)
    assert suite.compare(better, worse).verdicts == {"tiny": "first"}
    many = suite.compare(better, worse, *[report(tiny=LOW)] * 6)
    assert many.tests == len(many.pairs) == 28 and many.pairs[0].verdicts == {"tiny": "unclear"}
    with pytest.raises(StateError, match="use reports and pairs"):
        _ = many.verdicts


def test_overall_figures_are_over_the_tasks_that_all_have_taken():
    online = report("online", tiny=LOW, signal=HIGH, offline=declined("offline"))
    both = report("both", tiny=HIGH, signal=HIGH, offline=HIGH)
    older = report("older", tiny=HIGH, signal=result("signal", LOW, version=9), offline=LOW)
    comparison = suite.compare(online, both, older)
    assert comparison.shared_tasks == ("tiny",)
    assert {label: one.T.tolist() for label, one in comparison.scores.items()} == {
        "online": [LOW],
        "both": [HIGH],
        "older": [HIGH],
    }
    assert comparison.interquartile_means["online"].mean == pytest.approx(0.12)
    assert [pair.probability_of_improvement.mean for pair in comparison.pairs] == [0, 0, 0.5]
    assert [pair.verdicts for pair in comparison.pairs] == [
        {"tiny": "second", "signal": "unclear", "offline": "unsupported"},
        {"tiny": "second", "offline": "unsupported"},
        {"tiny": "unclear", "offline": "first"},  # Though its runs take no steps.
    ]
    assert comparison.tests == 5 and "older, which has another version: signal" in str(comparison)
    assert "no overall figures" in str(suite.compare("ppo", "cql"))


def test_labels_and_paths_may_hold_an_equals_sign(garbage):
    for name in ("lr=1.json", "b.json", "c.json"):
        report(tiny=HIGH).save(name)
    dataclasses.replace(report(tiny=LOW), settings={"rate": 0.5}).save("d.json")
    typed = "lr=1.json", "λ=0.9=lr=1.json", "b.json", "d.json", "ours=ppo", "dqn"
    shown = json.loads(garbage("compare", *typed, "--json")[1])
    labels = ["lr=1.json", "λ=0.9", "b.json", "mine rate=0.5", "ours", "dqn"]
    assert [one["label"] for one in shown["reports"]] == labels
    twins = suite.compare("b.json", "c.json").to_dict()
    assert (twins["first"], twins["second"]) == ("b.json", "c.json")
    assert suite.compare("b.json", "c.json", labels=["x", "y"]).to_dict()["second"] == "y"


def test_labels_stay_text_in_csv_and_latex(garbage):
    report(tiny=HIGH, signal=[1, None, 1], offline=declined("offline")).save("a.json")
    report(tiny=LOW, signal=[1], offline=LOW).save("b.json")
    labels = '+SUM(A1), "x"', "\\input{x} 5% & a_b^~\n--"
    typed = f"{labels[0]}=a.json", f"{labels[1]}=b.json"
    assert garbage("compare", *typed, "--csv=t.csv", "--latex=t.tex")[0] == 0
    rows = list(csv.DictReader(Path("t.csv").read_text().splitlines()))
    assert rows[0]["learner"] == f"'{labels[0]}" and float(rows[0]["mean"]) == pytest.approx(0.92)
    assert rows[0]["ahead_of"] == rows[1]["learner"] == labels[1].replace("\n", "\\n")
    assert [(row["status"], row["low"] != "") for row in rows[2:5]] == [
        ("partly failed", True),
        ("ok", False),
        ("unsupported", False),
    ]
    lines = [line for line in Path("t.tex").read_text().splitlines() if line[0] != "%"]
    assert lines[2] == (
        r'task & +SUM(A1), "x" & \textbackslash{}input\{x\} 5\% \& a\_b\textasciicircum{}'
        r"\textasciitilde{}\textbackslash{}n-{}- \\"
    )
    assert lines[4].startswith(r"tiny & $\mathbf{0.92}$ {\scriptsize $[0.86, 0.98]$} & $0.12$")
    assert lines[5].endswith(r", 2 of 3 seeds & $1.00$ \\") and "unsupported" in lines[6]


def test_one_report_alone_is_shown_whole_and_profiles_are_drawn(garbage):
    code, out, _ = garbage("compare", "mlp", "--profiles=profiles.svg")
    assert code == 0 and str(suite.Report.load("mlp")) in out and "costliest mistakes" in out
    assert "Share of the runs" in Path("profiles.svg").read_text()


def test_one_tasks_interquartile_mean_of_three_seeds_is_its_mean():
    mine = report(tiny=[0.84, 0.6, -0.01])
    [overall] = suite.compare(mine).interquartile_means.values()
    assert overall == pytest.approx(mine.tasks["tiny"].score)


def test_files_show_the_terms_the_old_versions_and_the_tasks_of_the_overall_figures():
    old = result("tiny", HIGH, version=0)
    mine = report(tiny=old, offline=declined("offline"))
    comparison = suite.compare(dataclasses.replace(mine, remove_luck=1))
    savers = {"t.csv": "csv", "t.tex": "latex", "chart.svg": "chart", "profiles.svg": "profiles"}
    for file, kind in savers.items():
        getattr(comparison, f"save_{kind}")(file)
        lines = Path(file).read_text().replace("\\%", "%").splitlines()
        shown = "".join(line for line in lines if not line.startswith("%"))
        assert "100% of luck removed" in shown and "tiny (version 0)" in shown
    assert "overall figures leave out offline" in Path("t.tex").read_text()
