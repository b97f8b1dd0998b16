"""What a release gave, it still gives: a seed's games and its pickles."""

import json
import pickle

import playthroughs
import pytest
from helpers import SAMPLES

from garbage_env import InputError, Rules
from garbage_env.envs.setup import KEYWORDS
from garbage_env.migrations import load_pickle

# The first two were made by commit 296ceac, and the others by cea2e9c and 3e4474c.
RELEASES = ["release-1", "release-1-opponents", "release-2", "release-3"]


def stored(release, name):
    lines = (SAMPLES / release / f"{name}.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def unpickled(release, name):
    return load_pickle(SAMPLES / release / f"{name}.pickle")


@pytest.mark.parametrize("case", stored("release-1", "played"), ids="{0[kind]}: {0[rules]}".format)
@pytest.mark.slow
def test_a_seed_and_actions_give_the_same_play(case):
    run = playthroughs.start(case["kind"], case["rules"], case["keywords"], case["seed"])
    assert playthroughs.replay(run, case["actions"]) == case["digest"]


@pytest.mark.parametrize(
    ("release", "case"),
    [(release, case) for release in RELEASES for case in stored(release, "pickled")],
    ids=lambda value: value["file"] if isinstance(value, dict) else value,
)
@pytest.mark.slow
def test_a_pickle_plays_on_and_can_be_saved_again(release, case, tmp_path):
    (file := tmp_path / "again").write_bytes(
        pickle.dumps(load_pickle(SAMPLES / release / case["file"]))
    )
    for env in (load_pickle(SAMPLES / release / case["file"]), load_pickle(file)):
        run = playthroughs.ALL_RUNS[case["kind"]](env)
        assert playthroughs.replay(run, case["actions"]) == case["digest"]


@pytest.mark.parametrize("release", ["release-1", "release-2", "release-3"])
@pytest.mark.parametrize("kind", ["aec", "single", "vector", "sb3"])
def test_a_pickled_env_has_the_settings_of_a_new_one(release, kind):
    keywords = playthroughs.KEYWORDS[1] | {"render_mode": "ansi"}
    if kind != "aec":
        keywords["opponent"] = "random"
    old, new = (
        unpickled(release, kind),
        playthroughs.start(kind, "three, last turns", keywords, 1).env,
    )
    old, new = old.unwrapped, new.unwrapped
    assert "Round" in str(old.render())
    for name in set(KEYWORDS) - {"seat"}:
        assert (name, getattr(old, name, "absent")) == (name, getattr(new, name, "absent"))
    assert vars(old._setup).get("seat") is None


def test_an_opponent_from_a_users_file_is_imported_again(monkeypatch):
    monkeypatch.chdir(SAMPLES / "release-3-file")
    [case] = stored("release-3-file", "pickled")
    run = playthroughs.ALL_RUNS[case["kind"]](load_pickle(case["file"]))
    assert playthroughs.replay(run, case["actions"]) == case["digest"]


def test_a_pickled_task_env_keeps_its_opponent():
    with pytest.raises(InputError, match="opponent cannot be changed"):
        unpickled("release-3", "task").unwrapped.opponent = "random"


@pytest.mark.parametrize("release", ["release-1", "release-3"])
def test_pickled_rules_keep_their_preset(release):
    plain, classic = unpickled(release, "rules")
    assert plain == Rules(players=3, size=(1, 2, 3))
    assert classic.replace(players=4) == Rules(players=4, size=4, wilds_finish="always")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "cannot read .*No such file"),
        (b"", "is no pickle"),
        (b'{"format": 1}', "is no pickle"),
        (b"hello\n", "is no pickle"),
        (pickle.dumps(Rules())[:-9], "is no pickle, or is damaged"),
        (b"cmy_lost_bot\nAgent\n.", "needs code that is not here: .*my_lost_bot"),
    ],
)
def test_a_file_that_cannot_be_opened_is_named(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "env.pickle").write_bytes(content)
    with pytest.raises(InputError, match=cause) as raised:
        load_pickle(tmp_path / "env.pickle")
    assert "env.pickle" in str(raised.value)
