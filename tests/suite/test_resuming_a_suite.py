"""`garbage suite --resume`, and how a report never mixes two learners."""

import functools
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from helpers import GARBAGE, SAMPLES
from own_learners import LEARNERS, started

from garbage_env import InputError, suite
from garbage_env.suite.learner_files import LearnerFiles

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("beside_learners")]

READS = """
from pathlib import Path

def learn(task, seed):
    from lab import late
    Path("rate.txt").read_text()
    Path("calls.txt").write_text(Path("calls.txt").read_text() + "1")
    Path("output").write_text(str(seed))
    Path("output").read_text()
    return "greedy"
"""
LOADS_ITS_HABIT = """
from pathlib import Path

def agent(seen, masks):
    return 11 - masks[:, ::-1].argmax(1) if Path("habit").read_text() == "last" else masks.argmax(1)
"""


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_it_resumes_after_a_kill(reported, refused, how):
    command = ["mine.py:noted", "--tasks", "tiny", "--seeds", "3", "--workers", "1", "--out", "run"]
    Path("hold").touch()
    with subprocess.Popen([*GARBAGE, "suite", *command], stderr=subprocess.PIPE, text=True) as it:
        next(line for line in it.stderr if "[1/3]" in line)
        assert "another run is using run" in refused("suite", *command, "--resume")
        it.send_signal(how)
        assert ("--out run --resume" in it.stderr.read()) == (how == signal.SIGINT)
    cut = suite.Report.load("run")
    assert cut.tasks["tiny"].status == "unfinished" and cut.interquartile_mean is None
    Path("hold").unlink()
    Path("started").unlink()
    assert "add --resume" in refused("suite", *command)
    [task] = reported("mine.py:noted", "--out", "run", "--resume")["tasks"]
    assert started() == ["tiny 1000001", "tiny 2000002"] and task["status"] == "ok"
    assert task["runs"][0]["score"] == cut.tasks["tiny"].runs[0].score._asdict()


def test_resuming_tries_failures_again_adds_tasks_and_never_mixes_learners(reported, refused):
    command = ["mine.py:noted", "--quick", "--out", "run"]
    Path("broken").touch()
    first = reported(*command, "--tasks", "signal,tiny")
    assert [one["status"] for one in first["tasks"]] == ["ok", "failed"]
    Path("broken").unlink()
    second = reported(*command, "--tasks", "signal,transfer", "--resume")
    assert [one["status"] for one in second["tasks"]] == ["ok"] * 3
    assert started() == ["signal 0", "signal 0", "tiny 0", "transfer 0"]

    assert "started with --quick" in refused("suite", "mine.py:noted", "--out=run", "--resume")
    reported(*command, "--tasks", "tiny", "--seeds", "2", "--resume")
    saved = Path("run/report.json").read_bytes()
    assert "tiny has 2 seeds" in refused("suite", *command, "--seeds", "1", "--resume")
    assert "it is of 'mine.py:noted'" in refused("suite", "mine.py:hangs", *command[1:], "--resume")
    Path("mine.py").write_text(LEARNERS.replace("4096", "2048"))
    assert "has changed since" in refused("suite", *command, "--resume")
    assert Path("run/report.json").read_bytes() == saved


def test_an_edit_meanwhile_fails_the_later_runs_and_a_bad_offer_fails_none():
    with pytest.warns(UserWarning, match="has no run to resume"):
        report = suite.run("mine.py:edits_itself", ["tiny"], seeds=2, out="run", resume=True)
    first, second = report.tasks["tiny"].runs
    assert first.score and first.steps == 4096 and "an offer has no point" in first.warnings[0]
    assert "has changed on disk" in second.error and "tiny (seed 0) warned" in str(report)


def test_a_resume_checks_what_the_learner_has_really_read():
    Path("lab").mkdir()
    Path("lab/__init__.py").touch()
    Path("lab/learner.py").write_text(READS)
    inputs = {"lab/late.py": "rate = 1", "rate.txt": "1", "calls.txt": ""}
    for name, text in inputs.items():
        Path(name).write_text(text)
    run = functools.partial(suite.run, "lab.learner:learn", ["tiny"], quick=True, out="run")
    assert run().tasks["tiny"].status == "ok"
    for name in inputs:
        Path(name).write_text((text := Path(name).read_text()) + "0")
        with pytest.raises(InputError, match=f"{name} has changed"):
            run(resume=True, seeds=2)
        Path(name).write_text(text)
    Path("lab/unused.py").touch()
    assert run(resume=True, seeds=2).tasks["tiny"].status == "ok"
    Path("run/learner.json").unlink()
    with pytest.raises(InputError, match="what its learner read is not known"):
        run(resume=True, seeds=3)


def test_the_stored_list_of_a_learners_files_opens():
    shutil.copy(SAMPLES / "learner-1.json", "learner.json")
    Path("rate.txt").write_text("1")
    assert LearnerFiles.load(Path()).objection({}) is None
    Path("override.txt").touch()
    assert "override.txt has changed" in LearnerFiles.load(Path()).objection({})


def test_steps_in_the_learners_own_workers_count_and_rule_out_a_resume():
    run = functools.partial(suite.run, "mine.py:with_workers", ["tiny"], quick=True, out="run")
    assert run().tasks["tiny"].runs[0].steps == 4096 + 20
    with pytest.raises(InputError, match="processes of its own"):
        run(resume=True, seeds=2)


def test_a_resumed_agent_is_scored_anew_as_its_weights_may_differ():
    Path("loads.py").write_text(LOADS_ITS_HABIT)
    scores = []
    for habit, task in (("argmax", "tiny"), ("last", "transfer")):
        Path("habit").write_text(habit)
        report = suite.run(
            agent="loads.py:agent", tasks=[task], out="run", quick=True, resume=bool(scores)
        )
        scores.append(report.tasks["tiny"].score.mean)
    assert scores[0] < -1 and scores[1] > -0.1
