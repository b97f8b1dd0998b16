"""What a release gave, it still gives: a seed's games, its pickles and its module paths."""

import json
import pickle

import playthroughs
import pytest
from helpers import SAMPLES

from garbage_env import Rules

RELEASE = SAMPLES / "release-1"  # Made by commit 296ceac.


def stored(name):
    return [json.loads(line) for line in (RELEASE / f"{name}.jsonl").read_text().splitlines()]


def unpickled(name):
    return pickle.loads((RELEASE / name).read_bytes())


@pytest.mark.parametrize("case", stored("played"), ids="{0[kind]}: {0[rules]}".format)
def test_a_seed_and_actions_give_the_same_play(case):
    run = playthroughs.start(case["kind"], case["rules"], case["keywords"], case["seed"])
    assert playthroughs.replay(run, case["actions"]) == case["digest"]


@pytest.mark.parametrize("case", stored("pickled"), ids="{0[file]}".format)
def test_a_pickle_plays_on(case):
    run = playthroughs.RUNS[case["kind"]](unpickled(case["file"]))
    assert playthroughs.replay(run, case["actions"]) == case["digest"]


def test_pickled_rules_keep_their_preset():
    plain, classic = unpickled("rules.pickle")
    assert plain == Rules(players=3, size=(1, 2, 3))
    assert classic.replace(players=4) == Rules(players=4, size=4, wilds_finish="always")
