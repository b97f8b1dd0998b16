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
from garbage_env.agents import NAMES
from garbage_env.agents.specs import Spec
from garbage_env.cli import serve
from garbage_env.errors import AgentError, InputError
from garbage_env.play import hosting, lobby
from garbage_env.play.session import Session

pytestmark = pytest.mark.slow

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

def coin(observations, masks):
    return masks / masks.sum(1, keepdims=True)

class Counts(StatefulAgent):
    calls = {}
    def act(self, observations, masks, ids, starts):
        (one,) = ids
        self.calls[one] = 1 if starts[0] else self.calls[one] + 1
        (HERE / "calls").write_text(str(sum(self.calls.values())))
        return last(observations, masks)
counts = Counts()
"""
# It tells its process id through a pipe, and then holds the interpreter's lock for ever.
HANG = "(HERE / 'pipe').write_text(str(os.getpid())); re.match('(a+)+b', 'a' * 99)"


@pytest.fixture(autouse=True)
def _seeded(monkeypatch):
    monkeypatch.setattr(lobby.secrets, "randbits", lambda _: 0)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "bots.py").write_text(BOTS)
    return tmp_path


def hosted(folder, name):
    return contextlib.closing(hosting.Host(name, Spec.parse(f"{folder}/bots.py:{name}"), 9999))


def table(host):
    return Session(Rules(), [host.seated(), None], seed=0)


def decide(session):
    """Play on until the agent has made one choice."""
    while session.waits_for_human or len(session.game.legal_actions()) == 1:
        session.play(session.game.legal_actions()[0])
    session.play_agent()


def test_a_stochastic_agent_follows_the_seed_after_a_restart_too(folder):
    def finished(session):
        while not session.game.is_over:
            if session.waits_for_agent:
                session.play_agent()
            else:
                session.play(session.game.legal_actions()[0])
        return session.recorder.match()

    with hosted(folder, "coin") as host:
        match, restored = finished(table(host)), table(host)
        for action in match.actions[:100]:
            restored.replay(action)
        assert finished(restored).actions == match.actions
    assert {0.5, 1, None} <= set(match.probabilities)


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


def start(games):
    return games.start({"seats": ["mine", "mine"], "rules": {"wilds": 30}})["id"]


def play(games, key, steps=30):
    request = {"version": games.state(key)["version"], "action": None, "most_steps": steps}
    return games.move(key, request)


def test_after_any_failure_the_agent_can_be_asked_again(folder):
    failures = {"1 / 0": "ZeroDivisionError", "exit()": "SystemExit", "os._exit(1)": "crashed"}
    with hosted(folder, "last") as host:
        key = start(games := lobby.Lobby({"mine": host}, {}))
        for order, told in failures.items():
            (folder / "order").write_text(order)
            assert told in play(games, key)["error"]
        assert len(play(games, key)["steps"]) == 30


def test_a_new_game_and_a_new_try_play_the_corrected_code(folder):
    (file := folder / "bots.py").write_text(BOTS.replace("11 - masks", "11 - mask"))
    with hosted(folder, "last") as host:
        old = start(games := lobby.Lobby({"mine": host}, {}))
        assert "NameError" in play(games, old)["error"]
        file.write_text(BOTS + "(")
        assert "SyntaxError" in play(games, start(games))["error"]
        file.write_text(BOTS)
        assert [len(play(games, key)["steps"]) for key in (start(games), old)] == [30, 30]


def test_a_new_game_reads_the_agents_data_again_and_an_old_one_plays_on(folder):
    (data := folder / "data").write_text("old")
    (folder / "bots.py").write_text(BOTS + "DATA = (HERE / 'data').read_text()")

    def data_of(session):
        (folder / "order").write_text("(HERE / 'told').write_text(DATA)")
        decide(session)
        return (folder / "told").read_text()

    with hosted(folder, "last") as host:
        old = table(host)
        data.write_text("new")
        assert [*map(data_of, [table(host), old])] == ["new", "old"]


def test_a_table_that_lost_its_process_borrows_only_the_same_code(folder, monkeypatch):
    monkeypatch.setattr(hosting, "PROCESSES", 1)
    with hosted(folder, "last") as host:
        first, second = table(host), table(host)
        decide(first)
        (folder / "bots.py").write_text(BOTS + "edited = True")
        decide(table(host))
        with pytest.raises(AgentError, match="lost its process"):
            decide(second)


def test_each_table_has_its_own_memory_and_gets_it_back(folder, monkeypatch):
    monkeypatch.setattr(hosting, "PROCESSES", 2)

    def calls(key):
        return play(games, key, 10).get("error") or int((folder / "calls").read_text())

    with hosted(folder, "counts") as host:
        games = lobby.Lobby({"mine": host}, {})
        first, second, third = (start(games) for _ in range(3))
        early, _, later = map(calls, [first, second, second])
        assert calls(third) == early < later  # All three have the same deal.
        assert "lost its process" in calls(first)
        assert [*map(calls, [third, first])] == [later, later]


def test_an_agent_that_asks_for_forced_steps_is_called_at_them(folder):
    (folder / "bots.py").write_text(BOTS + "counts.skip_forced = False")
    with hosted(folder, "counts") as host:
        session = table(host)
        assert len(session.game.legal_actions()) == 1
        session.play_agent()
    assert (folder / "calls").read_text() == "1"


def test_a_run_folder_does_not_hide_the_built_in_agent_of_its_name(tmp_path, monkeypatch, refused):
    monkeypatch.chdir(tmp_path)
    for name in ("ppo", "greedy"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "settings.toml").touch()
    for typed in ([], ["builtin:ppo"]):
        offered = serve._offered(typed, 30, contextlib.ExitStack())
        assert sorted(offered) == sorted(NAMES) and offered["ppo"].is_built_in
    assert "./ppo" in refused("serve", "ppo", "--port=0")


@pytest.mark.parametrize(("code", "told"), [("", "last"), ("import os; os._exit(1)", "exited")])
def test_an_agent_that_cannot_load_is_refused_at_the_start(tmp_path, code, told):
    (tmp_path / "bots.py").write_text(code)
    with pytest.raises(InputError, match=told):
        hosted(tmp_path, "last")
