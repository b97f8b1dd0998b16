"""What a release gave, it still gives: a seed's games and its pickles."""

import json

import playthroughs
import pytest
from helpers import SAMPLES

from garbage_env import Rules
from garbage_env.migrations import load_pickle

RELEASE = SAMPLES / "release-1"  # Made by commit 296ceac.
LATER_PICKLES = SAMPLES / "release-2"  # Made by commit cea2e9c, whose envs hold a `State`.


def stored(name, release=RELEASE):
    return [json.loads(line) for line in (release / f"{name}.jsonl").read_text().splitlines()]


def unpickled(name, release=RELEASE):
    return load_pickle(release / name)


@pytest.mark.parametrize("case", stored("played"), ids="{0[kind]}: {0[rules]}".format)
def test_a_seed_and_actions_give_the_same_play(case):
    run = playthroughs.start(case["kind"], case["rules"], case["keywords"], case["seed"])
    assert playthroughs.replay(run, case["actions"]) == case["digest"]


@pytest.mark.parametrize(
    ("release", "case"),
    [
        (release, case)
        for release in (RELEASE, LATER_PICKLES)
        for case in stored("pickled", release)
    ],
    ids=lambda one: one["file"] if isinstance(one, dict) else one.name,
)
def test_a_pickle_plays_on(release, case):
    run = playthroughs.RUNS[case["kind"]](unpickled(case["file"], release))
    assert playthroughs.replay(run, case["actions"]) == case["digest"]


def test_pickled_envs_know_their_settings():
    single, vector = unpickled("single.pickle").unwrapped, unpickled("vector.pickle")
    assert (single.opponent, vector.opponent, vector.num_envs) == ("random", "random", 3)
    assert single.render_mode == "ansi" and "Round" in single.render()


def test_pickled_rules_keep_their_preset():
    plain, classic = unpickled("rules.pickle")
    assert plain == Rules(players=3, size=(1, 2, 3))
    assert classic.replace(players=4) == Rules(players=4, size=4, wilds_finish="always")
