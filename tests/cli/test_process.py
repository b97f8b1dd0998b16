"""What only a fresh process shows: caches, limits, pipes and odd terminals."""

import json
import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pexpect
import pytest
from helpers import GARBAGE, ROOT, SAMPLES, python

from garbage_env import arena

pytestmark = pytest.mark.slow

# It calls one small entry of the kernel, which calls into `support/rng.py`.
SHUFFLE_KEY = f"""import garbage_env
game = garbage_env.Game.from_snapshot({str(SAMPLES / "snapshot-1.json")!r})
print(garbage_env.__file__, game._kernel_state.games["shuffle_key"])"""


@pytest.fixture
def install(tmp_path):
    """A copy of the package with no compiled code, and an environment that imports it."""
    shutil.copytree(
        ROOT / "garbage_env", tmp_path / "garbage_env", ignore=shutil.ignore_patterns("__pycache__")
    )
    variables = {
        key: value for key, value in os.environ.items() if not key.startswith(("NUMBA", "XDG"))
    }
    return {"cwd": tmp_path, "env": variables | {"NUMBA_OPT": "0"}}  # It compiles sooner.


def test_several_first_runs_at_once_then_no_compiling_until_a_callee_changes(install, tmp_path):
    def on_a_terminal():
        return pexpect.spawn(
            sys.executable, ["-c", SHUFFLE_KEY], encoding="utf-8", timeout=None, **install
        )

    said = [child.read().splitlines() for child in [on_a_terminal() for _ in range(3)]]
    assert any("compiling" in next(filter(None, lines)) for lines in said)
    assert [lines[-1] for lines in said] == on_a_terminal().read().splitlines() * 3
    assert str(tmp_path) in said[0][-1] and list(tmp_path.rglob("*.nbc"))
    callee = tmp_path / "garbage_env" / "kernel" / "support" / "rng.py"
    callee.write_text(callee.read_text().replace("0x9E3779B97F4A7C15", "0x9E3779B97F4A7C17"))
    assert python(SHUFFLE_KEY, **install).strip() != said[0][-1]


def test_a_checkout_without_symlinks_runs_from_its_root(install, tmp_path):
    for name in ("agents", "configs", "train"):
        (tmp_path / "garbage_env" / name).rename(tmp_path / name)
        (tmp_path / "garbage_env" / name).write_text(f"../{name}")
    code = """from garbage_env import agents
from garbage_env.train.config import settings
print(agents.__file__, settings.__file__, *settings._shipped().values(), agents.make("ppo"))"""
    *files, _, name = python(code, **install).split()
    assert name == "ppo>" and all(file.startswith(str(tmp_path)) for file in files) and files[5]


def test_a_read_only_install_with_no_home(install, tmp_path):
    # A file in the place of each cache folder blocks writing, even for root.
    for package in tmp_path.rglob("__init__.py"):
        (package.parent / "__pycache__").touch()
    install["env"]["HOME"] = os.devnull
    command = [*GARBAGE, "arena", "ppo", "random", "--games", "50", "--no-luck", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True, **install)
    assert json.loads(done.stdout)["games"] == 50
    assert not list(tmp_path.rglob("*.nbc"))


def test_help_and_import_load_nothing_heavy():
    code = """
import sys, contextlib
from garbage_env.cli import main
with contextlib.suppress(SystemExit):
    main(["--help"])
print(sorted({"numpy", "numba", "gymnasium", "torch"} & set(sys.modules)))
import garbage_env
garbage_env.env().reset()
print(sorted({"matplotlib", "PIL", "torch", "tqdm", "starlette"} & set(sys.modules)))"""
    assert python(code).splitlines()[-2:] == ["[]", "[]"]


@pytest.mark.parametrize(
    "arguments", [["replay", SAMPLES / "record-1.jsonl", "--match", "1"], ["--help"]]
)
def test_output_piped_to_a_reader_that_has_left(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*GARBAGE, *arguments], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize(("flag", "unbuffered"), [("--help", ""), ("--version", "1")])
def test_output_to_a_full_disk(flag, unbuffered):
    variables = os.environ | {"PYTHONUNBUFFERED": unbuffered}
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*GARBAGE, flag], stdout=full, stderr=subprocess.PIPE, env=variables)
    assert (done.returncode, done.stderr.count(b"\n")) == (2, 1) and b"No space" in done.stderr


def test_running_out_of_memory(refused, monkeypatch):
    def fail(*_, **__):
        raise MemoryError

    monkeypatch.setattr(arena, "play", fail)
    assert "out of memory" in refused("arena", "greedy", "random")


def test_a_terminal_without_utf8_and_an_agent_that_prints(tmp_path):
    (tmp_path / "été.py").write_text(
        "def bot(observations, masks):\n    print('hi')\n    return masks.argmax(1)"
    )
    command = [*GARBAGE, "arena", "été.py:bot", "random", "--games", "4", "--no-luck"]
    variables = os.environ | {"PYTHONIOENCODING": "ascii"}
    out = subprocess.run(
        command, cwd=tmp_path, env=variables, capture_output=True, check=True
    ).stdout
    assert rb"\xe9t\xe9.py:bot" in out and b"hi\n" not in out


def test_the_bench_command(garbage):
    rates = json.loads(garbage("bench", "--json", "--rounds", "1", "--seconds", "0.01")[1])
    assert {name for name, rate in rates.items() if rate["median"] > 0} >= {
        "aec",
        "gymnasium",
        "vector",
        "arena",
    }


PAST_THE_LIMITS = """
import garbage_env, gymnasium
from garbage_env.cli import main
for command in [
    "solve --rules huge", "solve --rules deep.toml", "solve --rules dotted.toml", "solve --rules /dev/zero",
    "replay huge --check", "replay deep.jsonl --check", "arena huge greedy", "arena /dev/zero greedy",
    "arena greedy greedy --workers 1e6", "arena greedy greedy --games 1e999", "train --set num_envs=1e9",
    "train --set n_steps=1e6", "train --set hidden=1e6", "train --set hidden=" + "8," * 99, "train --seeds 1e9",
]:
    assert main(command.split()) == 2, command
for call in (lambda: gymnasium.make_vec("Garbage-v0", 10**9), lambda: garbage_env.Game.from_snapshot("deep.jsonl")):
    try:
        call()
    except garbage_env.InputError:
        print("refused")
"""


def test_refusals_stay_within_a_cap_on_memory_and_time(tmp_path):
    with (tmp_path / "huge").open("wb") as huge:
        huge.truncate(8 << 30)
    (tmp_path / "deep.toml").write_text("size = " + "[\n" * 100_000)
    (tmp_path / "dotted.toml").write_text("a." * 100_000 + "b = 1")
    (tmp_path / "deep.jsonl").write_text("[" * 500_000)

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    variables = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    assert (
        python(PAST_THE_LIMITS, cwd=tmp_path, preexec_fn=cap, env=variables).split()
        == ["refused"] * 2
    )
