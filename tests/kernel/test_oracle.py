"""The kernel against the oracle, step by step, over random rules."""

import random
from collections import Counter

import numpy as np
import pytest
from helpers import rule_sets
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import Oracle

import garbage_env
from garbage_env.game import events

CARDS = [*range(1, 11), "G", "W"]
COMPARED = ("round", "sizes", "to_move", "phase", "winner", "tableaus")


class KernelShuffles:
    """Tells the oracle what the kernel's generator came up with. The oracle does all the rest."""

    def __init__(self, game):
        self.game, self.drawn = game, None

    def peek(self, action):
        """Before a step, learn the card that a draw will bring, and the stock beneath it."""
        copy = self.game.clone()
        for move in events.moves(copy, action):
            if events.event(copy, move).kind == "reshuffle":
                self.new_stock = copy.snapshot()["stock"]
            elif events.event(copy, move).kind == "draw":
                self.drawn = CARDS[move.card]

    def deal(self):
        dealt = self.game.snapshot()
        return (
            [held["card"] for row in dealt["tableaus"] for held in row]
            + dealt["discards"]
            + dealt["stock"]
        )

    def reshuffle(self, discards):
        assert Counter(self.new_stock) == Counter(discards)
        return self.new_stock

    def endless_card(self):
        return self.drawn


def all_cards(snapshot):
    held = [held["card"] for row in snapshot["tableaus"] for held in row]
    return Counter(
        held + snapshot["stock"] + snapshot["discards"] + ["W"] * (snapshot["phase"] == "wild")
    )


def check_observation(observation, observer, oracle, reshuffled):
    seen, rules = garbage_env.views(observation), oracle.rules
    assert observation.min() >= 0 and observation.max() <= 1
    for place in range(4):
        row = oracle.tableaus[(observer + place) % rules.players] if place < rules.players else []
        blank = [0] * (10 - len(row))
        assert seen.face_down[place].tolist() == [not held["up"] for held in row] + blank
        assert (
            seen.wilds[place].tolist()
            == [held == {"card": "W", "up": True} for held in row] + blank
        )
        assert round(seen.sizes[place] * 10) == len(row)
    assert [CARDS[card] for card in np.flatnonzero(seen.discard)] == oracle.discards[-1:]
    assert np.flatnonzero(seen.to_move).tolist() == [(oracle.to_move - observer) % rules.players]
    assert ["draw", "wild", "over"][seen.phase.argmax()] == oracle.phase
    if not rules.endless_deck:
        hidden = [held["card"] for row in oracle.tableaus for held in row if not held["up"]]
        pools = (oracle.stock, hidden) if reshuffled else (oracle.stock + hidden,) * 2
        for shares, pool in zip((seen.stock_pool, seen.face_down_pool), pools, strict=True):
            assert np.round(shares * rules.deck).tolist() == [pool.count(card) for card in CARDS]


@settings(max_examples=120)
@given(rule_sets(), st.integers(0, 2**70), st.sampled_from(["match", "round"]))
@pytest.mark.slow
def test_kernel_agrees_with_the_oracle(rules, seed, reward):
    env = garbage_env.env(rules, reward=reward)
    env.reset(seed=seed)
    game, chooser = env.game, random.Random(seed)
    shuffles = KernelShuffles(game)
    oracle, earned = Oracle(rules, shuffles), np.zeros(rules.players)
    while oracle.phase != "over":
        assert game.legal_actions() == oracle.legal_actions()
        action = chooser.choice(oracle.legal_actions())
        shuffles.peek(action)
        env.step(action)
        oracle.step(action)
        earned += list(env.rewards.values())
        snapshot = game.snapshot()
        assert {key: snapshot[key] for key in COMPARED} == {
            key: getattr(oracle, key) for key in COMPARED
        }
        assert (snapshot["stock"], snapshot["discards"]) == (oracle.stock, oracle.discards)
        if not rules.endless_deck:
            assert all_cards(snapshot) == Counter(dict(zip(CARDS, rules.deck, strict=True)))
        if chooser.random() < 0.2:
            observer = chooser.randrange(rules.players)
            check_observation(game.observe(observer), observer, oracle, snapshot["reshuffles"])
    winners = oracle.round_winners if reward == "round" else [oracle.winner]
    expected = [
        sum(1 if seat == winner else -1 / (rules.players - 1) for winner in winners)
        for seat in range(rules.players)
    ]
    np.testing.assert_allclose(earned, expected, atol=1e-9)


def test_shuffles_are_uniform():
    from scipy.stats import chisquare

    deals = [garbage_env.Game(seed=seed).snapshot() for seed in range(3000)]
    for pick in (
        lambda deal: deal["tableaus"][0][0]["card"],
        lambda deal: deal["stock"][0],
        lambda deal: deal["stock"][-1],
    ):
        counts = Counter(map(pick, deals))
        assert (
            chisquare(
                [counts[card] for card in CARDS], np.array([8] * 10 + [16, 8]) / 104 * 3000
            ).pvalue
            > 0.001
        )


def test_an_endless_round_may_outlast_the_pile():
    game = garbage_env.Game(seed=1, endless_deck=True, size=1, copies=3, garbage=970, wilds=0)
    longest = 0
    for seed in range(30):
        playing = game.resample(seed)
        while not playing.is_over:
            playing.step(0)
        snapshot = playing.snapshot()
        longest = max(longest, snapshot["turns"])
        assert garbage_env.Game.from_snapshot(snapshot).snapshot() == snapshot
    assert longest > 600
