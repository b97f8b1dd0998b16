"""Against a real Ray cluster. The head has no CPUs, and the other node cannot see the agents."""

import json
import os
import shutil
import socket
import sys
import types
from pathlib import Path

import pytest
from helpers import ROOT, SAMPLES, TINY
from ray_cluster import ADDRESS, CLIENT_ADDRESS, Cluster, can_isolate
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from garbage_env.parallel import cluster

pytestmark = pytest.mark.slow

AGENT = """
import functools, os, signal
from pathlib import Path
from helper_of_agent import lowest

@functools.cache
def late():
    from late_helper import same
    return same

def agent(observations, masks):
    return late()(lowest(masks))

def coin(observations, masks):
    return masks / masks.sum(1, keepdims=True)

def dies_once(observations, masks):
    fuse = Path({fuse!r})
    if fuse.exists() and len(masks) < 500:
        fuse.unlink()
        os.kill(os.getpid(), signal.SIGKILL)
    return lowest(masks)

def raises(observations, masks):
    raise KeyError("mine")

def reads(observations, masks):
    open(__file__)
"""
SHORT = ["--rule", "size=3", "--json"]


@pytest.fixture(scope="module")
def unshared(tmp_path_factory):
    return tmp_path_factory.mktemp("unshared")


@pytest.fixture(scope="module")
def nodes(tmp_path_factory, unshared):
    if not can_isolate() and not os.environ.get("CI"):
        pytest.skip("Ray tests skipped: unshare cannot make a network namespace here")
    with Cluster(tmp_path_factory.mktemp("ray")) as made:
        made.node("--head", "--num-cpus=0", "--include-dashboard=false", "--no-monitor")
        made.node(f"--address={ADDRESS}", "--num-cpus=1", hidden=unshared)
        made.on_a_node, made.elsewhere = made.driver(), made.driver(sees_nodes=False)
        yield made


@pytest.fixture
def fuse(tmp_path):
    return tmp_path / "fuse"


@pytest.fixture
def on_ray(nodes, unshared, fuse, monkeypatch):
    (folder := unshared / fuse.parent.name).mkdir()
    monkeypatch.chdir(folder)
    (folder / "mine.py").write_text(AGENT.format(fuse=str(fuse)))
    (folder / "helper_of_agent.py").write_text("def lowest(masks):\n    return masks.argmax(1)\n")
    (folder / "late_helper.py").write_text("same = lambda actions: actions\n")
    (folder / "net.safetensors").write_bytes(
        (SAMPLES / "run-1" / "policy.safetensors").read_bytes()
    )
    return lambda *arguments, **more: nodes.on_a_node(*arguments, "--ray", ADDRESS, **more)


@pytest.mark.parametrize(("command", "name"), [("arena", "coin"), ("leaderboard", "agent")])
def test_results_equal_the_local_ones(garbage, on_ray, command, name):
    arguments = [command, f"mine.py:{name}", "net.safetensors", "--games", "10000", *SHORT]
    code, out, err = on_ray(*arguments)
    assert code == 0, err
    assert json.loads(out) == json.loads(garbage(*arguments)[1])


def test_an_agent_with_a_memory_plays_there_as_here(garbage, on_ray):
    shutil.copy(ROOT / "examples" / "card_counter.py", ".")
    flags = [
        "--games",
        "10000",
        "--rule",
        "wilds_bounce=no",
        "--rule",
        "wilds_finish=always",
        *SHORT,
    ]
    code, out, err = on_ray("arena", "card_counter.py:agent", "greedy", *flags)
    assert code == 0, err
    here = garbage("arena", "counter", "greedy", *flags)[1]
    assert out.replace("card_counter.py:agent", "counter") == here


def test_agents_from_two_folders_keep_their_own_helpers(garbage, on_ray):
    for name, choice in (("a", "masks.argmax(1)"), ("b", "11 - masks[:, ::-1].argmax(1)")):
        Path(name).mkdir()
        Path(name, "helper.py").write_text(f"choose = lambda masks: {choice}")
        Path(name, "bot.py").write_text(
            "def bot(_, masks):\n    import helper\n    return helper.choose(masks)"
        )
    arguments = ["arena", "a/bot.py:bot", "b/bot.py:bot", "--games", "100", *SHORT]
    assert on_ray(*arguments)[:2] == [0, garbage(*arguments)[1]]


def test_an_agents_error_comes_back_as_one_line(on_ray):
    code, _, err = on_ray("arena", "mine.py:raises", "random", "--games", "10")
    assert code == 2 and "Traceback" not in err
    assert "'mine.py:raises' raised KeyError" in err and "mine.py, line 25" in err
    assert "FileNotFoundError" in on_ray("arena", "mine.py:reads", "random", "--games", "10")[2]


def test_the_suite_gives_the_local_scores_and_brings_the_logs_home(garbage, on_ray):
    source = (ROOT / "examples" / "table_learner.py").read_text()
    Path("learner.py").write_text(
        source.replace("    return agent", "    print(seed)\n    return agent")
    )
    arguments = ["suite", "learner.py:learn", "--tasks=tiny", "--seeds=2", "--json"]
    code, out, err = on_ray(*arguments, "--out", "there")
    assert code == 0, err
    [there], [here] = (json.loads(text)["tasks"] for text in (out, garbage(*arguments)[1]))
    assert there["score"] == here["score"] and there["score"]["mean"] > 0.9
    assert Path("there/logs/tiny-seed-1000001.log").read_text() == "1000001\n"


def test_a_worker_killed_mid_arena(garbage, on_ray, fuse):
    arguments = ["arena", "mine.py:dies_once", "random", "--games", "15000", *SHORT]
    expected = garbage(*arguments)[1]
    fuse.touch()
    out = on_ray(*arguments)[1]
    assert not fuse.exists()
    assert json.loads(out) == json.loads(expected)


def test_seeds_train_to_the_local_weights_though_a_worker_is_killed(garbage, on_ray, fuse):
    arguments = ["train", *TINY, "--seeds", "2", "--set", "opponents=mine.py:dies_once"]
    assert garbage(*arguments, "--out", "here")[0] == 0
    fuse.touch()
    code, _, err = on_ray(*arguments, "--out", "there")
    assert code == 0, err
    assert not fuse.exists()
    for file in ("seed-0/policy.safetensors", "seed-1/policy.safetensors", "results.json"):
        assert Path("there", file).read_bytes() == Path("here", file).read_bytes()


def test_a_sweep_from_a_local_agent_equals_the_local_one(garbage, on_ray):
    swept = "--sweep", "algorithm=recurrent_ppo,ppo", "--from", str(SAMPLES / "run-1")
    arguments = ["train", *TINY[2:], "--steps", "768", "--set=keep_checkpoints=9", *swept]
    assert garbage(*arguments, "--workers", 1, "--out", "here")[0] == 0
    code, _, err = on_ray(*arguments, "--out", "there")
    assert code == 0, err
    found = [*Path("here").glob("*/policy.safetensors"), *Path("here").glob("*/results.json")]
    assert len(found) == 4 and len(list(Path("there").glob("*/checkpoints/*"))) == 12
    assert all(file.read_bytes() == Path("there", *file.parts[1:]).read_bytes() for file in found)


def test_an_open_tensorboard_follows_a_run_of_many_tasks(on_ray):
    # Each task makes one stretch, and the board is opened after the first.
    preamble = """
from unittest.mock import patch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from garbage_env.train.runs import logger
from garbage_env.train.runs import remote
def look(row, _, board=EventAccumulator("run/tensorboard"), file=undo.enter_context(open("run.log", "w"))):
    print(board.Reload().Scalars("win_rate")[-1].step == row["steps"], os.stat(board.path + "/events.out.tfevents.garbage").st_ino, file=file)
undo.enter_context(patch.object(remote, "_TASK_SECONDS", -1))
undo.enter_context(patch.object(logger, "print_row", look))"""
    code, _, err = on_ray("train", *TINY[2:], "--steps", 256, "--out", "run", preamble=preamble)
    assert code == 0, err
    looks = Path("run.log").read_text().splitlines()
    assert len(looks) > 1 and len(set(looks)) == 1 and looks[0].startswith("True")
    assert len(EventAccumulator("run/tensorboard").Reload().Scalars("win_rate")) == 2


def test_a_node_with_other_code_is_refused(on_ray):
    preamble = """
from unittest.mock import patch
undo.enter_context(patch("garbage_env.parallel.cluster.release", lambda: "9.9"))"""
    code, _, err = on_ray("arena", "greedy", "random", "--games", 2, preamble=preamble)
    assert code == 2 and "needs garbage-env 9.9" in err and f"has {cluster.release()}" in err


def test_and_one_with_no_or_an_older_package(monkeypatch):
    monkeypatch.setitem(sys.modules, "garbage_env.parallel.cluster", None)
    assert cluster._task()("1.0", b"")[0].endswith("has none, or an older one")


def test_auto_finds_the_cluster(nodes):
    assert nodes.on_a_node("arena", "greedy", "random", "--games", 2, "--ray", "auto")[0] == 0


def test_from_a_machine_with_no_node_until_the_line_drops(garbage, nodes, on_ray):
    arguments = ["arena", "mine.py:agent", "random", "--games", "100", *SHORT]
    code, _, err = nodes.elsewhere(*arguments, "--ray", ADDRESS)
    assert code == 2 and "none runs on this machine" in err and CLIENT_ADDRESS in err
    code, out, err = nodes.elsewhere(*arguments, "--ray", CLIENT_ADDRESS)
    assert code == 0, err
    assert out == garbage(*arguments)[1]
    preamble = """
import ray
from unittest.mock import patch
def drop(task, get=ray.get):
    (worker := ray.util.client.ray.get_context().client_worker).channel.close()
    worker._in_shutdown = True  # As when it has failed to connect again.
    try:
        return get(task)
    finally:
        ray.util.client.ray.get_context().client_worker = None  # As when Ray gives up on it.
undo.enter_context(patch.object(ray, "get", drop))
undo.enter_context(patch.object(ray, "init", lambda *_, **__: print("Ray starts by itself")))"""
    many_tasks = ["arena", "greedy", "random", "--games", "1e6", "--ray", CLIENT_ADDRESS]
    code, out, err = nodes.elsewhere(*many_tasks, preamble=preamble)
    assert (code, out) == (2, "") and "lost the connection" in err and "Traceback" not in err


def test_no_cluster_is_ever_started(refused, monkeypatch):
    never = types.SimpleNamespace(is_initialized=lambda: False)  # It has no `init`.
    monkeypatch.setitem(sys.modules, "ray", never)
    monkeypatch.setenv("RAY_ADDRESS", "local")
    for address in ("local", "auto", "other://127.0.0.1:1"):
        assert "ray start" in refused("arena", "greedy", "random", "--ray", address)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        assert "no Ray cluster answers" in refused("arena", "greedy", "random", "--ray", address)
