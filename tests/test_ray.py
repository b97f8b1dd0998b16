"""Against a real Ray head on loopback."""

import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from helpers import GARBAGE, SAMPLES
from test_train import TINY

AGENT = """
import os, signal
from pathlib import Path
from helper_of_agent import lowest

def agent(observations, masks):
    return lowest(masks)

def dies_once(observations, masks):
    fuse = Path({fuse!r})
    if fuse.exists() and len(masks) < 500:
        fuse.unlink()
        os.kill(os.getpid(), signal.SIGKILL)
    return lowest(masks)

def raises(observations, masks):
    raise KeyError("mine")
"""


@pytest.fixture(scope="module")
def head(tmp_path_factory):
    """The address of a head, and the environment that keeps Ray on this machine."""
    home = tmp_path_factory.mktemp("ray")
    # Without this file a head asks cloud metadata addresses, even with usage statistics off.
    (home / "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
    variables = os.environ | {
        "HOME": str(home),
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "",  # Else `ray start` reports that statistics are off.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [
        Path(sys.executable).with_name("ray"),
        "start",
        "--head",
        "--block",
        f"--port={port}",
    ]
    command += ["--node-ip-address=127.0.0.1", "--include-dashboard=false", "--disable-usage-stats"]
    command += ["--num-cpus=2", "--num-gpus=0", "--object-store-memory=100000000", "--no-monitor"]
    with (home / "log").open("w") as log:
        process = subprocess.Popen(
            command, env=variables, cwd=home, stdout=log, stderr=log, start_new_session=True
        )
    try:
        deadline = time.monotonic() + 120
        while "Ray runtime started" not in (said := (home / "log").read_text()):
            assert process.poll() is None and time.monotonic() < deadline, said
            time.sleep(0.2)
        yield f"127.0.0.1:{port}", variables
    finally:
        process.terminate()
        try:
            process.wait(30)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture
def on_ray(head, tmp_path, monkeypatch):
    """Runs a command in a folder that the workers cannot see by its relative paths."""
    (tmp_path / "mine.py").write_text(AGENT.format(fuse=str(tmp_path / "fuse")))
    (tmp_path / "helper_of_agent.py").write_text("def lowest(masks):\n    return masks.argmax(1)\n")
    (tmp_path / "net.safetensors").write_bytes(
        (SAMPLES / "run-1" / "policy.safetensors").read_bytes()
    )
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        command = [*GARBAGE, *arguments, "--ray", head[0]]
        return subprocess.run(command, env=head[1], capture_output=True, text=True, timeout=400)

    return run


@pytest.mark.parametrize("command", ["arena", "leaderboard"])
def test_results_equal_the_local_ones(garbage, on_ray, command):
    arguments = [
        command,
        "mine.py:agent",
        "net.safetensors",
        "--games",
        "10000",
        "--rule",
        "size=3",
        "--json",
    ]
    done = on_ray(*arguments)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == json.loads(garbage(*arguments)[1])


def test_a_worker_killed_mid_arena(garbage, on_ray, tmp_path):
    arguments = [
        "arena",
        "mine.py:dies_once",
        "random",
        "--games",
        "15000",
        "--rule",
        "size=3",
        "--json",
    ]
    expected = garbage(*arguments)[1]
    (tmp_path / "fuse").touch()
    done = on_ray(*arguments)
    assert not (tmp_path / "fuse").exists()
    assert json.loads(done.stdout) == json.loads(expected)


def test_seeds_train_to_the_local_weights_though_a_worker_is_killed(garbage, on_ray, tmp_path):
    arguments = ["train", *TINY, "--seeds", "2", "--set", "opponents=mine.py:dies_once"]
    assert garbage(*arguments, "--out", "here")[0] == 0
    (tmp_path / "fuse").touch()
    done = on_ray(*arguments, "--out", "there")
    assert done.returncode == 0, done.stderr
    assert not (tmp_path / "fuse").exists()
    for file in ("seed-0/policy.safetensors", "seed-1/policy.safetensors", "results.json"):
        assert (tmp_path / "there" / file).read_bytes() == (tmp_path / "here" / file).read_bytes()


def test_an_agents_error_comes_back_as_one_line(on_ray):
    done = on_ray("arena", "mine.py:raises", "random", "--games", "10")
    assert done.returncode == 2 and "Traceback" not in done.stderr
    assert "'mine.py:raises' raised KeyError" in done.stderr


def test_no_cluster_is_ever_started(refused):
    assert "ray start" in refused("arena", "greedy", "random", "--ray", "local")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        assert "no Ray cluster answers" in refused("arena", "greedy", "random", "--ray", address)
