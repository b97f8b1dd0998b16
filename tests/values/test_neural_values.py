"""The fitted values: `Evaluator`, `expert`, the coach, and the check of regret."""

import itertools
import json
import re

import numpy as np
import pytest
from helpers import TAKE, TINY_DECK, last_legal, make_vec, rule_sets, wander
from hypothesis import given, settings
from hypothesis import strategies as st

import garbage_env
from garbage_env import Game, InputError, Rules, agents, arena, solver
from garbage_env.arena import blocks
from garbage_env.play import coach as coaching
from garbage_env.play.session import Session
from garbage_env.values import by_rules, networks

STAYS_PUT = {"wilds_finish": "always", "wilds_bounce": False}
SPARSE = {"copies": 3, "garbage": 30, "wilds": 8, **STAYS_PUT}


def positions(rules, steps=40, games=64):
    """Observations and masks of every seat's choices, with play at random."""
    envs, rng, seen = (
        garbage_env.batch_env(games, rules, skip_forced=True),
        np.random.default_rng(0),
        [],
    )
    step = envs.reset(seed=0)
    for _ in range(steps):
        seen.append((step.observations.copy(), step.masks.copy()))
        step = envs.step((step.masks * rng.random(step.masks.shape)).argmax(axis=1))
    return [np.concatenate(part) for part in zip(*seen, strict=True)]


@settings(max_examples=25)
@given(rule_sets(), st.integers(0, 300))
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
    seen, masks = positions(Rules(**options))
    q = solver.Evaluator(**options).q_values(seen)
    assert (np.isnan(q) == (masks == 0)).all()
    chosen = agents.make("expert")(seen, masks)
    assert q[np.arange(len(q)), chosen] == pytest.approx(np.nanmax(q, axis=1), abs=1e-6)
    assert (chosen != masks.argmax(axis=1)).any() and (chosen != last_legal(masks)).any()


def test_q_values_keep_the_leading_axes():
    seen, evaluator = positions(Rules(), steps=2)[0], solver.Evaluator()
    assert evaluator.q_values(seen.reshape(2, 64, -1).astype(float)).shape == (2, 64, 12)
    assert evaluator.q_values(seen[0].tolist()).shape == (12,)
    assert evaluator.q_values(seen[:0]).shape == (0, 12)


def changed(seen, part, value):
    seen = seen.copy()
    getattr(garbage_env.views(seen), part)[1] = value
    return seen


def test_q_values_refuse_what_is_no_observation_of_these_rules():
    seen = positions(Rules(), steps=3)[0][-4:]
    for given_instead, message in [
        (seen[:, :100], r"152 numbers each.*not shape \(4, 100\)"),
        (seen.astype(complex), r"not shape \(4, 152\) of complex"),
        ({"observation": seen}, "152 numbers each"),
        (changed(seen, "sizes", np.nan), "observation 1: its values must be from 0 to 1"),
        (changed(seen, "discard", 1), "observation 1: .* its discard does not fit"),
        (changed(seen, "stock_pool", 0), "observation 1: no game has it"),
        (np.vstack([seen, positions(Rules(wilds=2), 1)[0]]), r"observation 4: .*wilds: 2, not 8"),
        (make_vec(4, observation="recent").reset(seed=0)[0], "lacks the unseen counts"),
    ]:
        with pytest.raises(InputError, match=message):
            solver.Evaluator().q_values(given_instead)


@pytest.mark.parametrize(
    ("table", "rules", "lead"),
    [
        ("counter optimal", SPARSE, 0.025),
        ("greedy optimal", "classic", 0.0027),
        ("numbers_only greedy", {}, 0.0074),
    ],
)
def test_regret_gives_the_lead(table, rules, lead):
    result = arena.play(table.split(), rules, games=6000)
    first, second = result.agents
    assert first.adjusted_win_rate.mean - 0.5 == pytest.approx(lead, rel=0.15)
    by_regret = second.regret_per_match.mean - first.regret_per_match.mean
    assert by_regret == pytest.approx(lead, rel=0.15)
    assert first.regret_check.lead_by_regret == pytest.approx(by_regret)
    assert result.regret_is_trusted and "passed its check" in str(result)
    assert ("ignores the counts" in " ".join(str(result).split())) == ("optimal" in table)


def test_regret_counts_the_numbers_that_are_better_left():
    """At three players the open slot keeps a number from the next player."""
    result = arena.play(["expert", "numbers_only", "numbers_only"], games=6000)
    check, costliest = result.agents[0].regret_check, result.agents[1].mistakes[0]
    assert check.lead > 0.0015 and abs(check.gap.mean) < 0.0008
    assert costliest.kind == "takes a number where a draw is better"
    regrets = [one.regret_per_match.mean for one in result.agents]
    assert regrets == pytest.approx([0, 0.003, 0.003], abs=0.0006)


def test_regret_that_ignores_the_counts_fails_its_check(monkeypatch):
    value_fn = by_rules.value_function_for(Rules(**SPARSE))
    value_fn = value_fn._replace(  # That leaves the solved duel.
        value=value_fn.value._replace(weights=0 * value_fn.value.weights)
    )
    monkeypatch.setattr(blocks, "value_function_for", lambda rules: value_fn)
    result = arena.play(["optimal", "counter"], SPARSE, games=6000)
    check = result.agents[0].regret_check
    assert check.verdict == "failed" and check.lead < -0.02 and check.lead_by_regret > 0.005
    assert result.regret_is_trusted is False and result.to_dict()["regret_is_trusted"] is False
    assert "Regret is not to be trusted here" in str(result) and "(unreliable)" in str(result)


def test_a_short_run_leaves_the_check_open(garbage):
    assert "too few to check regret" in garbage("arena", "random", "greedy", "--games", 4)[1]
    found = json.loads(garbage("arena", "random", "greedy", "--games", 4, "--json")[1])
    assert found["regret_is_trusted"] is None
    exact = arena.play(["random", "optimal"], games=4, endless_deck=True)
    assert exact.regret_is_trusted and not exact.caveats
    assert arena.play(["random", "greedy"], games=4, luck=False).regret_is_trusted is None


@pytest.mark.parametrize("endless_deck", [False, True])
def test_on_fixed_seats_the_check_allows_for_a_handicap(endless_deck):
    result = arena.play(
        ["random", "greedy"], size=[2, 4], fixed_seats=True, endless_deck=endless_deck
    )
    assert result.regret_is_trusted


def test_the_leaderboard_says_what_optimal_ignores():
    board = arena.leaderboard(["optimal", "greedy"], games=4)
    assert "ignores the counts" in board.to_dict()["caveats"][0] and "expert" in str(board)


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


def test_at_four_seats_expert_is_clearly_above_counter():
    rules = Rules(players=4, copies=5, garbage=50, wilds=14, **STAYS_PUT)
    result = arena.play(["expert", *["counter"] * 3], rules, games=2400)
    assert result.agents[0].adjusted_win_rate.low > 0.269
    assert result.agents[0].regret_per_match.mean == 0 and result.regret_is_trusted is not False


@pytest.mark.parametrize(
    ("players", "options", "gain"),
    [
        (2, {}, 3000),
        (3, {}, 300),
        (4, {}, 120),
        (2, {"last_turn": True, "opening_discard": True}, 500),
    ],
)
def test_luck_adjustment_spares_matches(players, options, gain):
    result = arena.play(["numbers_only", *["greedy"] * (players - 1)], options, games=4800)
    raw_margin = 1.96 * np.sqrt((players - 1) / result.games) / players
    assert (raw_margin / result.agents[0].adjusted_win_rate.margin) ** 2 > gain


def test_a_choice_that_symmetry_ties_is_no_mistake():
    """Where each player lacks one number, and not the same one, an extra card helps both alike."""
    picky, greedy = arena.play(["numbers_only", "greedy"], games=1000).agents
    times = {mistake.kind: mistake.times_per_match for mistake in picky.mistakes}
    assert (
        times.get("leaves a discarded wild", 0) < 0.01 < times["unclear: within the values' error"]
    )
    assert greedy.mistakes[0].kind == "takes a discarded wild"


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
        seen, masks = positions(Rules(single_round=True, **options))
        found = solver.Evaluator(single_round=True, **options).q_errors(seen)
        assert (np.isnan(found) == (masks == 0)).all()
        return found[masks == 1]

    assert not errors(endless_deck=True).any()
    assert (
        0 < errors().mean() < 0.002
        and errors(players=3, copies=4, garbage=0, wilds=0).mean() > 0.01
    )


def test_copies_of_one_agent_cannot_pass_the_check():
    result = arena.play(["greedy"] * 2, games=4000, size=3)
    assert result.regret_is_trusted is None and "Among copies" in str(result)


def test_replay_marks_the_draw_and_not_its_reshuffle(garbage, tmp_path):
    file = tmp_path / "matches.jsonl"
    table, rules = ["draw_only"] * 2, {"copies": 3, "garbage": 0, "wilds": 0}
    arena.play(table, rules, games=2, luck=False, record=file)
    lines = garbage("replay", file)[1].splitlines()
    after = [then for line, then in itertools.pairwise(lines) if line.endswith("a new stock.")]
    assert any("Mistake" in line for line in after) and "stock. Mistake" not in "".join(lines)


def test_expert_names_an_observation_of_no_game():
    with pytest.raises(InputError, match=r"expert was given an observation of no game \(row 0"):
        agents.make("expert")(np.zeros(152), np.ones(12))


def test_a_cost_within_the_error_is_no_mistake():
    rules, judged, called = Rules(**SPARSE), [], 0
    session = Session(rules, [None, None], seed=0)
    while not session.game.is_over:
        action = session.game.legal_actions()[-1]
        judged.append(session.coach.judge()[action])
        assert bool(session.play(action).mistake) == judged[-1].is_mistake
        called += judged[-1].is_mistake
    close = [cost for cost, is_mistake in judged if cost and not is_mistake]
    assert called and close and max(close) < 0.002
    one = arena.play(["greedy", "counter"], rules, games=200).agents[0]
    assert "unclear: within the values' error" in [mistake.kind for mistake in one.mistakes]
    assert sum(kind.cost_per_match for kind in one.mistakes) == pytest.approx(
        one.regret_per_match.mean
    )
    assert not re.search("unclear", str(arena.play(["random"] * 2, games=200, endless_deck=True)))


@pytest.mark.parametrize("players", [2, 3, 4])
def test_the_shipped_networks_fit_their_targets_in_torch_as_in_the_kernel(players):
    pytest.importorskip("torch")
    from garbage_env.train.values import fitting, targets
    from garbage_env.values import fitted

    model = fitting.untrained(players)
    for name, weights in model.tensors().items():
        weights[:] = networks.shipped(players)[name]
    rules = Rules(players=players, last_turn=True)
    rollouts = targets.Rollouts(rules, fitted.duels_for(rules), targets.rough_stakes(players), 1)
    batch = fitting.collect(model, [rollouts])
    odds, luck, _ = model.losses(batch["rules"][:, 0], batch)
    assert 0 < odds.item() < 0.015 and 0 < luck.item() < 0.02


def test_fitting_learns(monkeypatch, capsys):
    pytest.importorskip("pytorch_optimizer")
    from garbage_env.train.values import fitting

    monkeypatch.setattr(fitting, "RULE_SETS", 4)
    errors = []
    for iterations in (1, 40):
        tensors = fitting.fit(2, iterations)
        errors.append(float(re.findall(r"([\d.]+)% \(luck", capsys.readouterr().out)[-1]))
    assert errors[1] < errors[0] / 3 and tensors.keys() == networks.shipped(2).keys()
