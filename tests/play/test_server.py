import json
import mimetypes
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import ROOT, SAMPLES, last_legal
from starlette.testclient import TestClient

from garbage_env import Game, Rules, agents, records
from garbage_env.agents.seats import Player
from garbage_env.game.game import state_of
from garbage_env.play import lobby, server, setup, uploads
from garbage_env.play.refusals import Refusal

FAILURES = []


def moody(observations, masks):
    if FAILURES:
        raise FAILURES.pop()
    return last_legal(masks)


@pytest.fixture
def games():
    return lobby.Lobby(
        {"greedy": Player("greedy", agents.make("greedy")), "moody": Player("moody", moody)}, {}
    )


@pytest.fixture
def client(games):
    with TestClient(server.app(games), "http://127.0.0.1:8000") as opened:
        yield opened


def start(client, seats=("human", "greedy"), **rules):
    return client.post("/api/matches", json={"seats": seats, "rules": rules}).json()


def move(client, key, state):
    action = state["actions"][-1]["action"] if state["actions"] else None
    return client.post(
        f"/api/matches/{key}/moves", json={"version": state["version"], "action": action}
    )


def review(client, record, number=1):
    key = client.post("/api/records", content=record).json()["id"]
    return client.get(f"/api/records/{key}/matches/{number}").json()


@pytest.mark.slow
def test_fifty_matches_do_not_disturb_one_another(client):
    def play(size):
        state = start(client, size=size)
        key, told = state["id"], []
        while not state["view"]["over"]:
            state = move(client, key, state).json()
            told += [
                event["card"]
                for step in state["steps"]
                for event in step["events"]
                if event["kind"] == "draw"
            ]
        match = records.Match.from_line(client.get(f"/api/matches/{key}/record").text)
        revealed = iter(match.cards)
        return (
            match.rules == Rules(size=size)
            and match.winner == state["view"]["winner"]
            and all(card in revealed for card in told)
        )

    with ThreadPoolExecutor(50) as pool:
        assert all(pool.map(play, [1, 2] * 25))


def test_nothing_hidden_reaches_the_page(client, games):
    state = start(client)
    key = state["id"]
    for _ in range(6):
        state = move(client, key, state).json()
    game = games._matches[key].session.game
    shown, snapshot = client.get(f"/api/matches/{key}").text, game.snapshot()
    state_of(game).resample(1)
    assert game.snapshot()["stock"] != snapshot["stock"]
    assert client.get(f"/api/matches/{key}").text == shown
    assert client.get(f"/api/matches/{key}/record").status_code == 400


def test_a_move_cannot_be_played_twice(client):
    state = start(client)
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: move(client, state["id"], state), range(4)))
    assert sorted(answer.status_code for answer in answers) == [200, 409, 409, 409]


@pytest.mark.parametrize("action", [1, 12, None, "0", True, 0.0])
def test_a_bad_move_changes_nothing(client, action):
    state = start(client)
    path = f"/api/matches/{state.pop('id')}"
    assert client.post(f"{path}/moves", json={"version": 0, "action": action}).status_code == 400
    assert client.get(path).json() == state


def test_a_failing_agent_is_reported_and_can_be_asked_again(client):
    state = start(client, ["moody", "moody"])
    key = state["id"]
    FAILURES.append(KeyError("tired"))
    while "error" not in state:
        state = move(client, key, state).json()
    assert "'moody' raised KeyError" in state["error"]
    assert move(client, key, state).json()["version"] > state["version"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example:8000"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:9"},
        {"Origin": "null"},
    ],
)
def test_foreign_hosts_and_origins_are_refused(client, headers):
    assert client.get("/", headers=headers).status_code == 403
    assert (
        client.post(
            "/api/matches", headers=headers, json={"seats": ["human", "greedy"]}
        ).status_code
        == 403
    )
    assert client.get("/", headers={"Origin": "http://127.0.0.1:8000"}).status_code == 200


@pytest.mark.parametrize(
    "request_body",
    [
        {"seats": ["human", "os:getcwd"]},
        {"seats": ["human", str(SAMPLES / "run-1")]},
        {"seats": ["human", "greedy"], "names": ["Ann"]},
        {"seats": ["human"]},
        {"seats": ["human", "greedy"], "preset": "rules.toml"},
        {"seats": ["human", "greedy"], "seed": 1},
        {"seats": ["human", "greedy"], "rules": {"size": 11}},
        {"seats": ["human", "greedy"], "rules": {"name": 1, "cls": 2}},
        [],
    ],
)
def test_the_page_picks_only_what_is_offered(client, request_body):
    assert client.post("/api/matches", json=request_body).status_code == 400


@pytest.mark.parametrize(
    ("field", "request_body"),
    [
        ("size", {"rules": {"size": [3, 11]}}),
        ("players", {"rules": {"copies": 2}}),
        ("wilds_bounce", {"rules": {"wilds_bounce": False}}),
        ("name-0", {"names": ["Greedy", None]}),
        ("name-1", {"names": ["Ann", "Bo"]}),
        ("seat-2", {"seats": ["human", "greedy", "optimal"]}),
    ],
)
def test_a_refusal_names_the_forms_field(field, request_body):
    with pytest.raises(Refusal) as raised:
        setup.read({"seats": ["human", "greedy"]} | request_body, agents.NAMES, {"regal": {}})
    assert raised.value.fields["field"] == field and "_" not in raised.value.fields["advice"]


def test_limits(client, monkeypatch):
    assert client.post("/api/matches", content=b" " * 5000).status_code == 413
    monkeypatch.setattr(uploads, "UPLOAD_BYTES", 9000)
    assert client.post("/api/records", content=b" " * 9001).status_code == 413
    monkeypatch.setattr(lobby, "OPEN_MATCHES", 2)
    first, second = start(client), start(client)
    assert "limit of 2" in start(client)["error"]
    monkeypatch.setattr(lobby, "IDLE_SECONDS", -1)
    assert "id" in start(client)
    assert [client.get(f"/api/matches/{one['id']}").status_code for one in (first, second)] == [
        404,
        200,
    ]


def test_reviews(client):
    text = (SAMPLES / "record-1.jsonl").read_text()
    story = review(client, text.encode("utf-8-sig"), 2)
    assert story["matches"] == 3 and len(story["steps"]) == len(
        json.loads(text.splitlines()[1])["actions"]
    )
    assert "line 1" in review(client, text[:200])["error"]


def test_the_page_is_served_as_what_it_is_whatever_the_system_says(client, monkeypatch):
    mimetypes.init()
    for suffix in (".js", ".css", ".svg", ".html"):
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    assert mimetypes.guess_type("main.js")[0] == "text/plain"
    kinds = {
        ".js": "text/javascript",
        ".css": "text/css",
        ".svg": "image/svg",
        ".html": "text/html",
    }
    for file in (ROOT / "garbage_env" / "play" / "page").iterdir():
        assert client.get(f"/{file.name}").headers["content-type"].startswith(kinds[file.suffix])


def test_a_paused_match_refuses_moves(client):
    state = start(client)
    path = f"/api/matches/{state['id']}/pause"
    for paused, status in [(True, 409), (False, 200)]:
        assert client.post(path, json={"paused": paused}).json()["paused"] is paused
        assert move(client, state["id"], state).status_code == status
    for bad in ({}, {"paused": 1}, {"paused": True, "for": 5}):
        assert client.post(path, json=bad).status_code == 400
    assert not client.get(path.removesuffix("/pause")).json()["paused"]


@pytest.mark.slow
def test_cards_come_one_at_a_time_and_none_twice(client):
    state = start(client, size=2)
    path, told = f"/api/matches/{state['id']}/cards", []
    while state["shown"]["cards_left"] or not state["view"]["over"]:
        request = {"card": len(told), "action": 0}
        if state["shown"]["cards_left"] or not state["actions"]:
            assert client.post(path, json=request).status_code == 400
            request["action"] = None
        else:
            request["action"] = state["actions"][-1]["action"]
        state = client.post(path, json=request).json()
        assert client.post(path, json=request).status_code == 409
        told.append(state["shown"]["event"]["text"])
    assert (told[-60:], state["shown"]["view"]) == (state["log"], state["view"])


def test_the_record_that_was_used_longest_ago_gives_way(client, monkeypatch):
    monkeypatch.setattr(uploads, "KEPT_RECORDS", 2)
    paths = []
    for line in (SAMPLES / "record-1.jsonl").read_text().splitlines():
        paths.append(f"/api/records/{client.post('/api/records', content=line).json()['id']}")
        client.get(paths[0])
    assert [client.get(path).status_code for path in paths] == [200, 404, 200]


def test_the_first_releases_routes_keep_their_fields(client):
    def lacking(old, new, path=""):
        if isinstance(old, dict):
            return [gap for key in old for gap in lacking(old[key], new.get(key), f"{path}/{key}")]
        if isinstance(old, list):
            return lacking(old[0], new[0], path) if new else [path]
        return [] if type(new).__name__ == old else [path]

    state = start(client, ["human", "greedy"], size=2)
    answers = {
        "options": client.get("/api/options").json(),
        "start": state,
        "move": move(client, state["id"], state).json(),
        "review": review(client, (SAMPLES / "record-1.jsonl").read_text()),
    }
    assert lacking(json.loads((SAMPLES / "routes-1.json").read_text()), answers) == []


def test_mistakes_and_close_calls_add_up_to_a_seats_own_choices(client):
    recorder = records.Recorder(Game(Rules(players=4), seed=0), agents=[*"abcd"])
    while not recorder.game.is_over:
        recorder.step(recorder.game.legal_actions()[-1])
    story = review(client, recorder.match().to_line())
    assert any(story["unclear"])
    for seat, said in enumerate(story["unclear"]):
        own = [step["details"] for step in story["steps"] if step["seat"] == seat]
        listed = sum(mistake["cost"] for mistake in filter(None, own))
        rest = float(re.search(r"[\d.]+", said or "0")[0]) / 100
        assert listed + rest == pytest.approx(-story["splits"][seat]["own_choices"], abs=1e-4)


@pytest.mark.parametrize(("method", "path"), [("GET", "/api/nope"), ("PUT", "/api/matches")])
def test_an_unknown_route_is_refused_in_json(client, method, path):
    answer = client.request(method, path)
    assert answer.status_code in (404, 405) and f"{method} {path}" in answer.json()["error"]
