"""The neural value function, through `Evaluator`, `expert`, `lookahead` and the coach."""

import numpy as np
import pytest
from helpers import TAKE, TINY_DECK, last_legal, make_vec, rule_sets, wander
from hypothesis import given, settings
from hypothesis import strategies as st

import garbage_env
from garbage_env import Game, InputError, Rules, agents, arena, solver
from garbage_env.play import coach as coaching

STAYS_PUT = {"wilds_finish": "always", "wilds_bounce": False}
SPARSE = {"copies": 3, "garbage": 30, "wilds": 8, **STAYS_PUT}


def positions(rules, steps=40, games=64):
    """Observations and masks of every seat's choices, with play at random."""
    envs, rng, observations = (
        garbage_env.batch_env(games, rules, skip_forced=True),
        np.random.default_rng(0),
        [],
    )
    step = envs.reset(seed=0)
    for _ in range(steps):
        observations.append((step.observations.copy(), step.masks.copy()))
        step = envs.step((step.masks * rng.random(step.masks.shape)).argmax(axis=1))
    return [np.concatenate(part) for part in zip(*observations, strict=True)]


@settings(max_examples=25)
@given(rule_sets(), st.integers(0, 300))
@pytest.mark.slow
def test_any_position_has_chances_that_add_up(rules, steps):
    game, evaluator = wander(Game(rules, seed=steps), steps), solver.Evaluator(rules)
    by_action = evaluator.chances_by_action(game)
    assert list(by_action) == game.legal_actions()
    for chances in (*by_action.values(), np.array(evaluator.win_chances(game))):
        assert chances.sum() == pytest.approx(1) and chances.min() >= -1e-12
    for observer in range(rules.players):
        q = evaluator.q_values(game.observe(observer))
        assert np.flatnonzero(~np.isnan(q)).tolist() == game.legal_actions()
        assert q[game.legal_actions()] == pytest.approx(
            list(evaluator.action_values(game).values()), abs=1e-9
        )


@pytest.mark.parametrize("players", [2, 3, 4])
@pytest.mark.slow
def test_a_take_that_wins_a_last_turn_shows_100_percent(players):
    rules, found = Rules(players=players, size=[2] * (players - 1) + [1], last_turn=True), 0
    for seed in range(400):
        game = Game(rules, seed)
        while not game.is_over:
            now = game.snapshot()
            needs_one = len(now["tableaus"][game.to_move]) == 1 and now["discards"][-1:] == [1]
            if needs_one and now["finisher"] is not None and TAKE in game.legal_actions():
                coach, found = coaching.Coach(game), found + 1
                assert coach.chances[game.to_move] == 1 and coach.judge()[TAKE] == (0, False)
            game.step(game.legal_actions()[0])
    assert found


def test_only_what_is_certain_shows_as_100_percent():
    shown = map(coaching.percent, [0, 1e-16, 1e-5, 0.5, 1 - 1e-5, 1 - 1e-16, 1])
    assert " ".join(shown) == "0.0% 0.0% 0.1% 50.0% 99.9% 100.0% 100.0%"


@pytest.mark.parametrize("options", [{}, STAYS_PUT, {"last_turn": True, "opening_discard": True}])
@pytest.mark.slow
def test_at_the_largest_deck_they_are_nearly_the_solved_ones(options):
    rules = Rules(copies=76, garbage=152, wilds=76, **options)
    games = [wander(Game(rules, seed), seed, seed) for seed in range(150)]
    fitted, solved = (
        np.array([judge.win_chances(game)[0] for game in games])
        for judge in (solver.Evaluator(rules), solver.solve(rules))
    )
    assert 0 < np.abs(fitted - solved).mean() < 0.002


@pytest.mark.parametrize(
    "options", [SPARSE, {"players": 3, "last_turn": True, **TINY_DECK, "copies": 4}]
)
def test_expert_plays_the_best_of_the_q_values(options):
    observations, masks = positions(Rules(**options))
    q = solver.Evaluator(**options).q_values(observations)
    assert (np.isnan(q) == (masks == 0)).all()
    chosen = agents.make("expert")(observations, masks)
    assert q[np.arange(len(q)), chosen] == pytest.approx(np.nanmax(q, axis=1), abs=1e-6)
    assert (chosen != masks.argmax(axis=1)).any() and (chosen != last_legal(masks)).any()


def test_q_values_keep_the_leading_axes():
    observations, evaluator = positions(Rules(), steps=2)[0], solver.Evaluator()
    assert evaluator.q_values(observations.reshape(2, 64, -1).astype(float)).shape == (2, 64, 12)
    assert evaluator.q_values(observations[0].tolist()).shape == (12,)
    assert evaluator.q_values(observations[:0]).shape == (0, 12)


def changed(observations, part, value):
    observations = observations.copy()
    getattr(garbage_env.views(observations), part)[1] = value
    return observations


def test_q_values_refuse_what_is_no_observation_of_these_rules():
    observations = positions(Rules(), steps=3)[0][-4:]
    for given_instead, message in [
        (observations[:, :100], r"152 numbers each.*not shape \(4, 100\)"),
        (observations.astype(complex), r"not shape \(4, 152\) of complex"),
        ({"observation": observations}, "152 numbers each"),
        (changed(observations, "sizes", np.nan), "observation 1: its values must be from 0 to 1"),
        (changed(observations, "discard", 1), "observation 1: .* its part 'discard' does not fit"),
        (changed(observations, "stock_pool", 0), "observation 1: no game has it"),
        (
            np.vstack([observations, positions(Rules(wilds=2), 1)[0]]),
            r"observation 4: .*wilds: 2, not 8",
        ),
        (make_vec(4, observation="recent").reset(seed=0)[0], "lacks the unseen counts"),
    ]:
        with pytest.raises(InputError, match=message):
            solver.Evaluator().q_values(given_instead)


@pytest.mark.parametrize("players", [3, 4])
def test_at_larger_tables_lookahead_plays_as_expert_does(players):
    observations, masks = positions(Rules(players=players, **STAYS_PUT), steps=10)
    chosen = [agents.make(name)(observations, masks) for name in ("lookahead", "expert")]
    assert np.array_equal(*chosen)


def test_lookahead_holds_its_own_under_last_turn():
    """Values that leave out the last turns lose several points here."""
    deck = {"copies": 4, "garbage": 10, "wilds": 7}
    rules = Rules(players=3, last_turn=True, wilds_finish="except_last_round", **deck)
    result = arena.play(["lookahead", "greedy", "greedy"], rules, games=600)
    assert result.agents[0].adjusted_win_rate.low > 1 / 3 - 0.01


@pytest.mark.slow
def test_at_four_seats_expert_is_clearly_above_counter():
    rules = Rules(players=4, copies=5, garbage=50, wilds=14, **STAYS_PUT)
    result = arena.play(["expert", *["counter"] * 3], rules, games=600)
    assert result.agents[0].adjusted_win_rate.low > 0.269
    assert result.agents[0].regret_per_match.mean == 0 and result.regret_is_trusted is not False


def test_giving_up_a_certain_win_is_a_mistake():
    """The network's own estimate of its error is the whole stake in such positions."""
    rules, judged = Rules.preset("classic", single_round=True), []
    for seed in range(190, 230):
        game = Game(rules, seed)
        while not game.is_over:
            if TAKE in game.legal_actions():
                judged.append(coaching.Coach(game).judge()[garbage_env.DRAW])
            game.step(game.legal_actions()[0])
    assert {is_mistake for cost, is_mistake in judged if cost > 0.25} == {True}


def test_the_errors_say_where_the_values_are_rough():
    def errors(**options):
        observations, masks = positions(Rules(single_round=True, **options))
        found = solver.Evaluator(single_round=True, **options).q_errors(observations)
        assert (np.isnan(found) == (masks == 0)).all()
        return found[masks == 1]

    assert not errors(endless_deck=True).any()
    assert (
        0 < errors().mean() < 0.002
        and errors(players=3, copies=4, garbage=0, wilds=0).mean() > 0.01
    )


def test_expert_names_an_observation_of_no_game():
    with pytest.raises(InputError, match=r"expert was given an observation of no game \(row 0"):
        agents.make("expert")(np.zeros(152), np.ones(12))
