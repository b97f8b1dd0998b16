"""The public surface: what it is, and that `help()` explains all of it."""

import dataclasses
import importlib
import inspect
import pickle
import re

import numpy as np
import pytest
from helpers import ROOT, make

import garbage_env
from garbage_env import (
    DRAW,
    TAKE,
    Game,
    InputError,
    Rules,
    Views,
    records,
    slot_action,
    solver,
    views,
)
from garbage_env.game.observations import SLICES

MODULES = [
    f"garbage_env{part}"
    for part in ("", ".agents", ".arena", ".records", ".solver", ".suite", ".train", ".migrations")
]


def public():
    """Each public class and function, and the methods and properties that we gave the classes."""
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            thing = getattr(module, name)
            if inspect.isclass(thing) or inspect.isfunction(thing):
                yield name, thing
            for base in getattr(thing, "__mro__", ()):
                for key, member in (
                    vars(base).items() if base.__module__.startswith("garbage_env") else ()
                ):
                    member = getattr(member, "__func__", member)
                    if key[0] != "_" and (
                        inspect.isfunction(member) or isinstance(member, property)
                    ):
                        yield f"{name}.{key}", member


def unexplained(thing):
    text = thing.__doc__ or ""  # Its own: an inherited one describes another class.
    if not text or re.match(r"\w+\(", text):  # Dataclasses and named tuples make one up.
        return ["a docstring"]
    if isinstance(thing, property) or (inspect.isclass(thing) and issubclass(thing, Exception)):
        return []
    names = inspect.signature(thing).parameters
    return [
        one
        for one in names
        if one not in ("self", "cls") and not re.search(rf"(?m)^ +\**{one}: \S", text)
    ]


def test_all_that_is_public_has_a_docstring_with_its_arguments():
    things = dict(public())
    assert {
        "GarbageEnv.snapshot",
        "Rules.preset",
        "Result.to_dict",
        "export_weights",
    } < things.keys()
    assert {name: lacks for name, one in things.items() if (lacks := unexplained(one))} == {}


def test_the_page_of_the_api_lists_just_what_is_exported():
    rows = re.findall(
        r"(?m)^\| `(garbage_env[.\w]*)` \|(.*)", (ROOT / "docs" / "api.md").read_text()
    )
    listed = {name: set() for name in MODULES}
    for module, cells in rows:
        listed[module] |= set(re.findall(r"`(\w+)`", cells))
    assert listed == {name: set(importlib.import_module(name).__all__) for name in MODULES}


def test_named_actions():
    env = make(seat=0, on_illegal="raise")
    env.reset(seed=0, options={"deck": [*range(1, 11), *["G"] * 10, "W"]})
    assert (
        np.flatnonzero(env.step(DRAW)[4]["action_mask"]).tolist()
        == slot_action(np.arange(1, 11)).tolist()
    )
    assert views(env.step(slot_action(7))[0]).face_down[0].tolist() == [1] * 6 + [0] + [1] * 3
    assert (DRAW, TAKE) == (0, 1) and type(env) is garbage_env.GarbageEnv


@pytest.mark.parametrize("slot", [0, 11, 1.0, True, "1", None, np.array([1, 11]), np.array([1.0])])
def test_a_slot_that_is_none(slot):
    with pytest.raises(InputError, match="slot must be a whole number from 1 to 10"):
        slot_action(slot)


def test_the_type_of_the_views_names_every_part():
    seen = views(Game(seed=0).observe())
    assert list(Views.__annotations__) == list(SLICES) == list(vars(seen))
    assert type(pickle.loads(pickle.dumps(seen))) is Views


def test_a_game_shows_what_is_public():
    game = Game(size=2, single_round=True, endless_deck=True, seed=1115)
    assert (
        repr(game)
        == "<Game: round 1, seat 0 to move, discard none; sizes [2, 2], face down [2, 2]>"
    )
    game.step(DRAW), game.step(DRAW)
    assert repr(game) == repr(
        game.resample(1)
    ) and "discard 2; sizes [2, 2], face down [2, 1]" in repr(game)
    game.step(DRAW)
    assert "seat 0 has won" in repr(game)


def test_rules_show_the_preset_that_they_follow():
    classic = Rules.preset("classic", size=[2, 3])
    plain = Rules(**classic.to_dict())
    assert classic == plain and (classic.preset_name, plain.preset_name) == ("classic", None)
    assert repr(classic) == "Rules.preset('classic', size=(2, 3))"
    assert dataclasses.replace(classic).preset_name is None
    for rules, copies in ((classic, 8), (plain, 4)):
        assert eval(repr(rules)).replace(players=3, size=5).copies == copies


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: views({"observation": np.zeros(152)}), "AEC env's"),
        (lambda: views(make().reset(seed=0)), "array of numbers"),
        (lambda: views([None] * 152), "array of numbers"),
        (lambda: slot_action([1, 2]), "NumPy array"),
        (lambda: solver.Solution("classic").win_chances(np.zeros(152)), "must be a Game"),
        (lambda: solver.Evaluator().action_values(make()), "must be a Game"),
        (lambda: records.Recorder(None), "must be a Game"),
        (lambda: garbage_env.env().action_space("bob"), "^unknown agent"),
        (lambda: Rules().replace(name="regal"), "unknown rule option"),
    ],
)
def test_likely_slips_are_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_a_writer_takes_only_matches(tmp_path):
    with records.Writer(tmp_path / "games") as writer, pytest.raises(InputError, match="a Match"):
        writer.write(Game())


def test_a_match_that_ended_within_reset_cannot_be_forfeited():
    env = make(size=1, skip_forced=True)
    env.reset(seed=0)
    with pytest.warns(UserWarning, match="unless it ended within reset"):
        assert env.game.winner == env.seat and env.step(TAKE)[1:3] == (1, True)
