"""What a release gave, it still gives: a seed's games, its pickles and its module paths."""

import importlib
import json
import pickle

import playthroughs
import pytest
from helpers import SAMPLES, python

from garbage_env import Rules

RELEASE = SAMPLES / "release-1"  # Made by commit 296ceac.
LATER_PICKLES = SAMPLES / "release-2"  # Made by commit cea2e9c, whose envs hold a `State`.
GONE = {
    "log_to_tensorboard",  # Internal. It replaced the log, which froze an open TensorBoard.
    *("garbage_env.cli.convert", "convert_zip"),  # A zip does not show how its model plays.
}


def stored(name, release=RELEASE):
    return [json.loads(line) for line in (release / f"{name}.jsonl").read_text().splitlines()]


def unpickled(name, release=RELEASE):
    return pickle.loads((release / name).read_bytes())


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


def test_every_module_path_and_name_still_imports():
    for case in (one for one in stored("names") if one["module"] not in GONE):
        module = importlib.import_module(case["module"])
        names = set(case["names"].split()) - GONE
        assert [name for name in names if not hasattr(module, name)] == [], case


def test_an_old_path_is_the_new_module_itself():
    code = """import garbage_env.kernel.streams as old, garbage_env
from garbage_env.kernel.support import rng
from garbage_env import limits, inputs
print(old is rng, limits is inputs.limits, garbage_env.observations.SIZE, old.__spec__.name)"""
    assert python(code).split() == ["True", "True", "152", "garbage_env.kernel.support.rng"]
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("garbage_env.kernel.never")


def test_a_star_import_gives_the_names_that_have_moved():
    names = {}
    exec("from garbage_env.game import *; from garbage_env.reading import *", names)
    assert {"Game", "whole", "read_toml"} <= names.keys()
