"""Stacked decks pin the worked example and each ruling."""

import dataclasses

import pytest
from helpers import DRAW, TAKE, slot

import garbage_env
from garbage_env import InputError, Rules


def table(hands, stock, first=0, **options):
    env = garbage_env.env(players=len(hands), size=[len(hand) for hand in hands], **options)
    env.reset(
        seed=0, options={"deck": [card for hand in hands for card in hand] + stock, "first": first}
    )
    return env.game


def after(game, *actions):
    for action in actions:
        game.step(action)
    return game.snapshot()


def faces(snapshot, seat):
    return [held["card"] if held["up"] else None for held in snapshot["tableaus"][seat]]


def test_the_worked_example():
    now = after(table([["G", "G", 5, "G", 3], [1]], [3]), DRAW)
    assert (faces(now, 0), now["discards"], now["to_move"]) == ([None, None, 3, None, 5], [3], 1)


def test_only_a_playable_discard_may_be_taken():
    game = table([["G"], ["G", "G"]], [2, "G", 7])
    assert game.legal_actions() == [DRAW]
    after(game, DRAW)
    assert game.legal_actions() == [DRAW, TAKE]
    after(game, DRAW)
    assert game.legal_actions() == [DRAW]


def test_a_number_above_the_size_is_discarded():
    now = after(table([["G", "G"], [1]], [3]), DRAW)
    assert (faces(now, 0), now["discards"]) == ([None, None], [3])


def test_a_wild_bounces():
    game = table([["G", "G", "G"], ["G"]], ["W", "G", 2])
    now = after(game, DRAW, slot(2), DRAW, DRAW)
    assert (faces(now, 0), now["phase"]) == ([None, 2, None], "wild")
    assert game.legal_actions() == [slot(1), slot(3)]


def test_a_wild_that_does_not_bounce_blocks_its_number():
    game = table([["G", "G", "G"], ["G"]], ["W", "G", 2], wilds_bounce=False, wilds_finish="always")
    now = after(game, DRAW, slot(2), DRAW, DRAW)
    assert (faces(now, 0), now["discards"][-1]) == ([None, "W", None], 2)


def test_a_wild_with_no_face_down_slot_is_discarded_and_does_not_finish():
    now = after(table([["W"], ["G"]], ["W"]), DRAW, slot(1))
    assert (faces(now, 0), now["discards"], now["winner"]) == (["W"], ["W"], None)


@pytest.mark.parametrize(
    ("option", "hand", "finishes"),
    [
        ("never", [2, "G"], False),
        ("always", [2, "G"], True),
        ("always", ["G"], True),
        ("except_last_round", [2, "G"], True),
        ("except_last_round", ["G"], False),
    ],
)
def test_when_wilds_finish(option, hand, finishes):
    game = table([hand, ["G"]], ["W"], wilds_finish=option, single_round=True)
    assert (after(game, DRAW, slot(1))["winner"] == 0) == finishes


def test_the_card_in_hand_is_discarded_at_the_finish():
    now = after(table([[9], ["G"]], [1]), DRAW)
    assert (now["phase"], now["winner"], now["discards"]) == ("over", 0, [9])


def test_the_reshuffle_keeps_the_top_discard():
    dead = [number for number in range(2, 11) for _ in range(3)]
    game = table([[1], [1]], [*dead, 1], copies=3, garbage=0, wilds=0)
    emptied = after(game, *[DRAW] * 27)
    emptied["stock"], emptied["discards"] = [], [1, *emptied["discards"]]
    now = after(garbage_env.Game.from_snapshot(emptied), DRAW)
    assert now["discards"][0] == 10 and len(now["discards"]) == 2
    assert sorted(now["stock"] + now["discards"]) == [1, *dead]
    assert now["stock"] != sorted(now["stock"])


@pytest.mark.parametrize(("option", "starter"), [("winner", 2), ("after_winner", 0), ("rotate", 2)])
def test_the_next_round(option, starter):
    game = table([["G", "G"], ["G", "G"], [2, "G"]], ["G", 1], first=1, next_starter=option)
    now = after(game, DRAW, DRAW)
    assert (now["round"], now["sizes"], now["to_move"], now["discards"]) == (
        2,
        [2, 2, 1],
        starter,
        [],
    )


def test_rotation_ignores_the_winner():
    assert after(table([[2, "G"], ["G"], ["G"]], [1], next_starter="rotate"), DRAW)["to_move"] == 1


def test_the_opening_discard():
    game = table([["G", "G"], ["G"]], [2, 9], opening_discard=True)
    assert (game.snapshot()["discards"], game.snapshot()["stock"][0]) == ([2], 9)
    assert game.legal_actions() == [DRAW, TAKE]


def test_a_last_turn_shrinks_all_who_finish():
    game = table([[2, "G"], ["G", "G"], [2, "G"]], [1, "G", 1], last_turn=True)
    assert after(game, DRAW, DRAW)["round"] == 1
    now = after(game, DRAW)
    assert (now["round"], now["sizes"], now["to_move"]) == (2, [1, 2, 1], 0)


def test_a_last_card_finished_in_a_last_turn_wins_the_match():
    assert after(table([[2, 1], ["G"]], [1], last_turn=True), DRAW, TAKE)["winner"] == 1


def test_classic_packs_follow_the_players():
    assert Rules.preset("classic").deck == (*[4] * 10, 8, 4)
    two_packs = Rules(players=3, wilds_finish="always")
    assert Rules.preset("classic", players=3) == two_packs
    for given in ("classic", {"preset": "classic"}, Rules.preset("classic")):
        assert garbage_env.env(rules=given, players=3).rules == two_packs


def test_rules_are_frozen_and_hashable():
    rules = Rules(size=[3, 7])
    assert {rules: 1}[Rules(size=(3, 7))] == 1
    with pytest.raises(dataclasses.FrozenInstanceError):
        rules.players = 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"players": 5}, "players"),
        ({"players": True}, "players"),
        ({"size": 0}, "size"),
        ({"size": [3, 4, 5]}, "size lists 3"),
        ({"copies": 2}, "greater than players"),
        ({"copies": 99}, "1,000"),
        ({"wilds": -1}, "wilds"),
        ({"wilds_bounce": False}, "wilds_finish"),
        ({"last_turn": "no"}, "last_turn"),
        ({"wilds_finish": "allways"}, "did you mean 'always'"),
    ],
)
def test_impossible_rules_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        Rules(**options)
