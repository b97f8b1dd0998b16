"""`garbage suite`: learners that work and fail, and what is refused."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, SAMPLES
from own_learners import LEARNERS, started

from garbage_env import InputError, suite
from garbage_env.inputs import limits
from garbage_env.suite import TASKS

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("beside_learners")]

TABLE_LEARNER = f"{ROOT / 'examples' / 'table_learner.py'}:learn"


def names_in(folder):
    return {one.name for one in Path(folder).iterdir()} - {"__pycache__"}


def test_the_quick_form_runs_our_ppo_on_every_task(reported):
    report = reported("ppo", "--quick", "--out", "run")
    tasks = {one["name"]: one for one in report["tasks"]}
    assert list(tasks) == list(TASKS) and report["quick"]
    assert tasks.pop("offline")["status"] == "unsupported" and report["interquartile_mean"]
    for one in tasks.values():
        [run] = one["runs"]
        assert one["status"] == "ok" and not run["warnings"] and len(run["curve"]) > 3
        assert 0.9 * one["steps"] < run["steps"] <= one["steps"] == 163_840
    assert min(tasks[name]["score"]["mean"] for name in ("counting", "table")) > 0.5
    assert json.loads(Path("run/report.json").read_text()) == report
    charts = {f"{name}.{kind}" for name in ("scores", "curves") for kind in ("png", "pdf")}
    assert charts <= names_in("run")


def test_the_example_learns_and_a_seed_fixes_its_result(reported):
    [shown] = reported(TABLE_LEARNER, "--tasks", "Tiny", "--seeds", "2")["tasks"]
    assert min(run["score"]["low"] for run in shown["runs"]) > 0.9
    assert [len(run["curve"]) for run in shown["runs"]] == [21, 21]
    assert len(list(Path("runs").glob("suite-table_learner-*/report.json"))) == 1
    again = suite.run(TABLE_LEARNER, ["tiny"]).tasks["tiny"].runs[0].score
    assert again._asdict() == shown["runs"][0]["score"] != shown["runs"][1]["score"]


def test_luck_is_removed_in_training_alone_and_the_report_says_so(reported, refused):
    learner = ["mine.py:sees_rewards", "--tasks=tiny", "--quick"]
    plain = reported(*learner, "--out=plain")
    steady = reported(*learner, "--out=steady", "--remove-luck=0.5")
    assert (plain["remove_luck"], steady["remove_luck"]) == (0, 0.5)
    assert plain["tasks"][0]["runs"][0]["score"] == steady["tasks"][0]["runs"][0]["score"]
    for folder, printed in (("plain", "False"), ("steady", "True")):
        assert f"fractions: {printed}" in next(Path(folder).rglob("*.log")).read_text()
    assert "remove_luck=0.5" in str(suite.Report.load("steady"))
    assert "remove_luck 0 and 0.5" in refused("compare", "plain", "steady")
    assert "luck" in refused("suite", *learner, "--out=steady", "--resume")
    [run] = suite.run("mine.py:removes_luck_itself", ["tiny"], quick=True).tasks["tiny"].runs
    assert "--remove-luck" in run.error


def test_the_runs_of_a_task_share_no_deals():
    runs = suite.run("mine.py:noted", ["tiny"], seeds=2, quick=True).tasks["tiny"].runs
    assert runs[1].seed - runs[0].seed > limits.ENVS  # Game `i` of a batch takes `seed + i`.
    assert started() == [f"tiny {run.seed}" for run in runs]


def test_a_built_in_agent_beside_a_run_of_its_name(reported, refused):
    shutil.copytree(SAMPLES / "run-1", "greedy")
    assert "builtin:greedy" in refused("suite", "--agent=greedy", "--tasks=tiny")
    shown = reported("--agent=builtin:greedy", "--tasks=signal", "--quick")
    assert shown["name"] == "greedy" and shown["tasks"][0]["score"]["low"] < 0.01


def test_each_way_to_fail_gets_its_row(garbage):
    code, out, _ = garbage(
        "suite", "mine.py:faulty", "--tasks=tiny", "--seeds=9", "--out=run", "--quick"
    )
    result = suite.Report.load("run").tasks["tiny"]
    full, *failed, idle = result.runs
    causes = [
        "the budget is 163,840 steps, 163,840 are taken",
        "raised ZeroDivisionError",
        "Segmentation fault",
        "returned None, and not an agent",
        "an agent must use its masks",
        "cannot score its own agents",
        "SystemExit",
    ]
    for run, cause in zip(failed, causes, strict=True):
        assert run.score is None and cause in run.error and cause in " ".join(out.split())
    assert code == 0 and result.status == "partly failed" and "2 of 9 seeds" in out
    assert full.steps == 163_840 and full.score.mean == pytest.approx(1, abs=0.02)
    assert [round(score, 1) for _, score in full.curve].count(0) > 15
    assert idle.steps == 0 and "took no steps" in idle.warnings[0]
    assert "a last word" in Path("run/logs/tiny-seed-2000002.log").read_text()
    assert "163,840 are taken" in Path("run/logs/tiny-seed-7000007.log").read_text()


def test_a_learner_for_one_seat_is_told_why_it_fails_at_the_table():
    assert "makes a batch_env" in suite.run("mine.py:noted", ["table"]).tasks["table"].error
    with pytest.raises(
        suite.UnsupportedTask, match="makes a batch_env, which has no autoreset_mode"
    ):
        TASKS["table"].make_vec(2, autoreset_mode="SameStep")


def test_a_learner_may_decline_a_task_before_its_first_step():
    tiny, signal, offline = suite.run(
        "mine.py:declines", ["tiny", "signal", "offline"]
    ).tasks.values()
    assert (tiny.status, tiny.error) == ("unsupported", "it needs a record")
    assert signal.status == "failed" and "after it had taken steps" in signal.error
    [run] = offline.runs
    assert (run.score.mean, run.steps, run.warnings, run.curve) == (pytest.approx(1), 0, (), ())


def test_the_offline_examples_clone_their_data_and_beat_it():
    def score(name, **settings):
        spec = f"{ROOT / 'examples' / 'offline_learners.py'}:{name}"
        return suite.run(spec, ["offline"], settings=settings).tasks["offline"].score.mean

    assert score("bc", updates=300) == pytest.approx(0, abs=0.1)
    assert score("cql", updates=1000) > 0.3


def test_set_gives_a_function_its_keywords(reported, refused):
    learner = ["mine.py:with_keywords", "--tasks=tiny", "--out=run"]
    given = "Rate=5e-1", "name=7", "shy=no", "widths=64", "K=1,2"
    shown = reported(*learner, *(f"--set={one}" for one in given))
    assert Path("run/logs/tiny-seed-0.log").read_text() == "(0.5, '7', False, (64,), (1, 2))\n"
    assert shown["settings"] == {
        "rate": 0.5,
        "name": "7",
        "shy": False,
        "widths": [64],
        "K": [1, 2],
    }
    assert reported(*learner, *(f"--set={one}" for one in given[::-1]), "--resume") == shown
    assert "name=7 rate=0.5" in refused("suite", *learner, "--resume")


def test_set_overrides_a_config():
    report = suite.run("ppo", ["tiny"], settings={"num-envs": "4096", "n_steps": 64}, quick=True)
    assert report.settings == {"num_envs": 4096, "n_steps": 64}
    assert "one update takes 262,144 steps" in report.tasks["tiny"].error


def test_the_agent_of_a_learner_can_import_the_modules_beside_it():
    Path("lab").mkdir()
    Path("lab/learner.py").write_text(LEARNERS)
    Path("lab/beside.py").write_text("lowest = lambda masks: masks.argmax(1)")
    assert (
        suite.run("lab/learner.py:imports_late", ["tiny"], quick=True).tasks["tiny"].error is None
    )


def test_a_full_disk_stops_the_suite_and_fails_no_run(garbage):
    Path("saves.py").write_text("def learn(task, seed):\n    raise OSError(28, 'No space left')\n")
    code, _, said = garbage("suite", "saves.py:learn", "--tasks=tiny", "--out=run")
    assert code == 2 and "the disk is full" in said
    assert suite.Report.load("run").tasks["tiny"].status == "unfinished"


def test_a_learner_that_hangs_times_out(reported):
    [task] = reported("mine.py:hangs", "--tasks", "tiny", "--timeout", "0.2")["tasks"]
    assert task["status"] == "failed" and task["score"] is None and "0.2 s" in task["error"]


def test_a_finished_agent_is_scored_where_it_fits(garbage):
    code, out, _ = garbage("suite", "--agent=counter", "--tasks=counting,memory", "--out=run")
    counting, memory = suite.Report.load("run").tasks.values()
    assert code == 0 and counting.score == TASKS["counting"].score("counter")
    assert counting.runs[0].steps is None and "no task has counted" in out
    assert memory.status == "failed" and "hides the unseen counts" in memory.error


def test_a_function_needs_no_file_and_nothing_is_left_behind():
    weights = str(SAMPLES / "run-1")

    def learn(task, seed):
        task.make_sb3(4).reset()
        return weights

    report = suite.run(learn, "tiny")
    assert report.name == "learn" and report.tasks["tiny"].runs[0].score == TASKS["tiny"].score(
        weights
    )
    assert names_in(".") == {"mine.py"}


def test_a_config_is_told_what_a_task_leaves_out():
    Path("wide.toml").write_text("steps = 5000\nnum_envs = 4096\nn_steps = 64\n")
    with pytest.warns(UserWarning, match="leaves out what wide.toml sets for steps$"):
        report = suite.run("wide.toml", ["tiny"], quick=True)
    assert "one update takes 262,144 steps" in report.tasks["tiny"].error
    assert "leaves out" in report.tasks["tiny"].runs[0].warnings[0]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "give either a learner"),
        ("ppo --agent greedy", "give either a learner"),
        ("pppo", "did you mean 'ppo'"),
        ("greedy", "with --agent"),
        ("mine.py", "mine.py:learn"),
        ("mine.py:agent", "with --agent"),
        ("mine.py:lacks_a_seed", "takes (task, seed)"),
        ("mine.py:notes", "did you mean 'noted'"),
        ("absent.py:learn", "cannot load learner"),
        ("ppo --tasks tiny,signl", "did you mean 'signal'"),
        ("ppo --tasks tiny,tiny", "twice"),
        ("ppo --seeds 0", "seeds"),
        ("ppo --set steps=5", "steps cannot be set"),
        ("ppo --set size=5", "size cannot be set"),
        ("ppo --set gama=1", "did you mean 'gamma'"),
        ("mine.py:with_keywords --set rat=1", "did you mean 'rate'"),
        ("mine.py:with_keywords --set rate=0,5", "ambiguous"),
        ("mine.py:with_keywords --set K={1}", "a report holds only"),
        ("mine.py:noted --set rate=1", "takes no keywords"),
        ("--agent greedy --set rate=1", "has no settings"),
        ("cql", "offline_learners.py:cql"),
        ("self-play", "each task decides"),
        ("ppo --timeout 0", "timeout"),
        ("ppo --resume", "add --out"),
        ("ppo --out .", "holds other files"),
        ("ppo --out mine.py", "mine.py"),
        ("ppo --workers 2 --ray auto", "with Ray, leave it out"),
        ("--agent greedy --seeds 2", "scored once"),
        ("--agent mine.py:noted", "is a learner"),
    ],
)
def test_what_is_refused_leaves_nothing_behind(refused, arguments, cause):
    assert cause in refused("suite", *arguments.split())
    assert names_in(".") == {"mine.py"}


def test_python_is_as_strict():
    for keywords in ({"tasks": []}, {"seeds": 1.5}, {"quick": "no"}, {"learner": 3}):
        with pytest.raises(InputError):
            suite.run(**{"learner": "mine.py:noted"} | keywords)


def test_the_tasks_need_neither_torch_nor_the_kernel_to_be_listed():
    code = (
        "import sys, gymnasium, garbage_env; gymnasium.spec('Garbage-Tiny-v0'); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "numba", "matplotlib"} & set(loaded)
