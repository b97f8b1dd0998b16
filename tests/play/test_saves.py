"""The server's matches outlast it."""

import os
import shutil
import stat
import zlib

import pytest
from helpers import SAMPLES

from garbage_env import agents, records
from garbage_env.agents.seats import Player
from garbage_env.play import lobby, saves
from garbage_env.play.refusals import Refusal


class Remembers(agents.StatefulAgent):
    """Its choice depends on all that it has seen of the match."""

    observation = "recent"

    def __init__(self, skip_forced=True):
        self.seen, self.skip_forced = {}, skip_forced

    def act(self, observations, masks, ids, starts):
        (one,), legal = ids, masks[0].nonzero()[0]
        self.seen[one] = zlib.crc32(observations.tobytes(), 0 if starts[0] else self.seen[one])
        return [legal[self.seen[one] % len(legal)]]


@pytest.fixture(autouse=True)
def _seeded(monkeypatch):
    monkeypatch.setattr(lobby.secrets, "randbits", lambda bits: 2**bits - 1)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "matches"


def serve(folder, **more):
    offered = {"greedy": agents.make("greedy"), **more}
    players = {name: Player(name, agent) for name, agent in offered.items()}
    return lobby.Lobby(players, {}, saves.Saves(folder))


def start(games, seats=("human", "greedy"), **request):
    return games.start({"seats": seats, **request})["id"]


def move(games, key):
    state = games.state(key)
    action = state["actions"][-1]["action"] if state["actions"] else None
    return games.move(key, {"version": state["version"], "action": action})


def finish(games, key):
    while not games.state(key)["view"]["over"]:
        move(games, key)
    return records.Match.from_line(games.record(key))


def refusal(games, key):
    with pytest.raises(Refusal) as raised:
        games.state(key)
    return raised.value.status, str(raised.value)


def test_a_restart_at_every_move_changes_nothing(folder):
    steady = serve(folder.with_name("steady"))
    request = {"names": ["<b>Ann", None, None], "preset": "classic", "rules": {"size": [3, 2, 3]}}
    own, key = (
        start(games, ("human", "greedy", "human"), **request) for games in (steady, serve(folder))
    )
    while not steady.state(own)["view"]["over"]:
        assert move(serve(folder), key) == move(steady, own)
    assert serve(folder).record(key) == steady.record(own)


def test_the_sample_opens_at_its_paused_card(folder):
    folder.mkdir()
    shutil.copyfile(SAMPLES / "match-1.json", folder / "sample.json")
    state = (games := serve(folder)).state("sample")
    assert (state["names"], state["paused"]) == (["Ann", "greedy"], True)
    assert state["shown"]["cards_left"] and state["shown"]["log"][-1] == "Ann draws a 10."
    games.pause("sample", {"paused": False})
    assert len(finish(games, "sample").actions) == 96


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_only_its_user_can_read_a_match(folder):
    folder.mkdir(0o755)
    move(games := serve(folder), start(games))
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.iterdir())]
    assert modes == [0o700, 0o600]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("}\n", "", "not valid JSON"),
        ('"seed": 1', '"seed": 2', "damaged"),
        ('"seed"', '"sead"', "lacks 'seed'"),
        ('"format": 1', '"format": 2', "upgrade"),
    ],
)
def test_a_damaged_file_is_named_and_kept(folder, old, new, cause):
    file = folder / f"{start(serve(folder))}.json"
    file.write_text(file.read_text().replace(old, new))
    status, said = refusal(serve(folder), file.stem)
    assert status == 409 and file.name in said and cause in said and file.exists()


@pytest.mark.parametrize(
    "wrong",
    [{"actions": [11]}, {"card": 1}, {"seats": [[], 1]}, {"names": 5}, {"rules": []}, {"seed": -1}],
)
def test_a_file_is_checked_beyond_its_checksum(folder, wrong):
    key, store = start(serve(folder)), saves.Saves(folder)
    store.write(key, store.read(key)._replace(**wrong))
    assert refusal(serve(folder), key)[0] == 409


def test_a_key_names_no_file_outside_the_folder(folder):
    (folder / f"{start(serve(folder))}.json").rename(folder.with_name("outside.json"))
    assert refusal(serve(folder), "../outside")[0] == 404


def test_a_match_waits_for_its_agent(folder):
    key = start(serve(folder, mine=Remembers()), ("mine", "mine"))
    assert "needs the agent 'mine'" in refusal(serve(folder), key)[1]
    assert serve(folder, mine=Remembers()).state(key)


@pytest.mark.parametrize("skip_forced", [True, False])
def test_an_agent_has_its_memory_after_a_restart(folder, skip_forced):
    def restarted():
        return serve(folder, mine=Remembers(skip_forced))

    steady = restarted()
    own, key = (
        start(games, ("mine", "mine"), rules={"size": 5}) for games in (steady, restarted())
    )
    for _ in range(15):
        assert move(restarted(), key) == move(steady, own)


def test_closed_and_old_matches_go(folder):
    games = serve(folder)
    closed, old, kept = (start(games) for _ in range(3))
    late = games._matches[closed]
    games.close(closed)
    late.move({"version": 0, "action": 0})
    os.utime(folder / f"{old}.json", (0, 0))
    games = serve(folder)
    assert [refusal(games, key)[0] for key in (closed, old)] == [404, 404]
    assert [file.stem for file in folder.iterdir()] == [kept]


def test_an_idle_match_that_gave_way_comes_back(folder, monkeypatch):
    monkeypatch.setattr(lobby, "OPEN_MATCHES", 1)
    monkeypatch.setattr(lobby, "IDLE_SECONDS", -1)
    games = serve(folder)
    version = move(games, idle := start(games))["version"]
    finish(games, over := start(games, rules={"size": 1}))
    assert games.state(idle)["version"] == version
    assert refusal(games, over)[0] == 404


def test_a_match_that_could_not_be_saved_is_saved_whole_at_its_next_move(folder):
    folder.touch()
    with pytest.warns(UserWarning, match="not saved: cannot write"):
        assert not move(games := serve(folder), key := start(games))["saved"]
    folder.unlink()
    assert move(games, key)["saved"]
    assert serve(folder).state(key) == games.state(key)
