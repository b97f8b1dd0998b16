"""A user's agent in `garbage serve`: whatever it does, only its own table suffers."""

import contextlib
import os
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from helpers import GARBAGE

from garbage_env import Rules
from garbage_env.errors import AgentError, InputError
from garbage_env.play import hosting
from garbage_env.play.session import Session

BOTS = """
import os, pathlib, re
from garbage_env.agents import StatefulAgent
HERE = pathlib.Path(__file__).parent

def last(observations, masks):
    if (order := HERE / "order").exists():
        code = order.read_text()
        order.unlink()
        exec(code)
    return 11 - masks[:, ::-1].argmax(1)

class Counts(StatefulAgent):
    calls = {}
    def act(self, observations, masks, ids, starts):
        (one,) = ids
        self.calls[one] = 1 if starts[0] else self.calls[one] + 1
        (HERE / "calls").write_text(str(self.calls[one]))
        return last(observations, masks)
counts = Counts()
"""
# It tells its process id through a pipe, and then holds the interpreter's lock for ever.
HANG = "(HERE / 'pipe').write_text(str(os.getpid())); re.match('(a+)+b', 'a' * 99)"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "bots.py").write_text(BOTS)
    return tmp_path


def hosted(folder, name):
    return contextlib.closing(hosting.Host(name, f"{folder}/bots.py:{name}", 9999))


def table(host):
    return Session(Rules(), [host.seated(), None], seed=0)


def decide(session):
    """Play on until the agent has made one choice."""
    while session.waits_for_human or len(session.game.legal_actions()) == 1:
        session.play(session.game.legal_actions()[0])
    session.play_agent()


def test_a_hanging_agent_stalls_one_table_and_ctrl_c_ends_it(folder):
    os.mkfifo(folder / "pipe")
    (folder / "order").write_text(HANG)
    command = [*GARBAGE, "serve", f"mine={folder}/bots.py:last", "--port=0", "--timeout=9999"]
    with (
        ThreadPoolExecutor() as pool,
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
    ):
        address = re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
        client = httpx.Client(base_url=f"{address}api", timeout=None, trust_env=False)

        def play(state):
            path = f"matches/{state['id']}/moves"
            while not (state["view"]["over"] or "error" in state):
                state = client.post(path, json={"version": state["version"], "action": None}).json()
            return state

        try:
            request = {"seats": ["mine", "mine"], "rules": {"size": 5, "wilds": 30}}
            stuck, other = (client.post("matches", json=request).json() for _ in range(2))
            stalled = pool.submit(play, stuck)
            hanging = int((folder / "pipe").read_text())
            assert client.get(f"matches/{stuck['id']}").json()["thinking"]
            assert play(other)["view"]["over"] and not stalled.done()
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0 and "mine" in stalled.result()["error"]
    with pytest.raises(ProcessLookupError):
        os.kill(hanging, 0)


def test_after_any_failure_the_agent_can_be_asked_again(folder):
    failures = {"1 / 0": "ZeroDivisionError", "exit()": "SystemExit", "os._exit(1)": "crashed"}
    with hosted(folder, "last") as host:
        session = table(host)
        for order, told in failures.items():
            (folder / "order").write_text(order)
            with pytest.raises(AgentError, match=told):
                decide(session)
            position = session.game.snapshot()
            decide(session)
            assert session.game.snapshot() != position


def test_an_edited_agent_does_not_play_under_the_old_name(folder):
    with hosted(folder, "last") as host:
        session = table(host)
        (folder / "order").write_text("os._exit(1)")
        (folder / "bots.py").write_text(BOTS + "edited = True")
        for told in ("crashed", "changed on disk"):
            with pytest.raises(AgentError, match=told):
                decide(session)


def test_each_table_has_its_own_memory_and_is_told_when_it_is_lost(folder, monkeypatch):
    monkeypatch.setattr(hosting, "PROCESSES", 2)

    def calls(session):
        decide(session)
        return int((folder / "calls").read_text())

    with hosted(folder, "counts") as host:
        first, second, third = (table(host) for _ in range(3))
        assert [*map(calls, [first, second, first, second, third])] == [1, 1, 2, 2, 1]
        with pytest.raises(AgentError, match="lost its memory"):
            decide(first)
        assert [*map(calls, [first, first, third])] == [1, 2, 2]


@pytest.mark.parametrize(("code", "told"), [("", "last"), ("import os; os._exit(1)", "ended")])
def test_an_agent_that_cannot_load_is_refused_at_the_start(tmp_path, code, told):
    (tmp_path / "bots.py").write_text(code)
    with pytest.raises(InputError, match=told):
        hosted(tmp_path, "last")
