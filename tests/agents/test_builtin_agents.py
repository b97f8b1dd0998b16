import copy
import functools
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from helpers import SAMPLES, TINY_DECK, make_vec, python

import garbage_env
from garbage_env import AgentError, Game, InputError, Rules, agents, arena, solver
from garbage_env.agents import shipped_weights, tensor_files, weights
from garbage_env.agents.base import best_legal
from garbage_env.game.observations import shows_kind

WEIGHTS = SAMPLES / "run-1" / "policy.safetensors"


def positions(**keywords):
    env = make_vec(200, skip_forced=True, **keywords)
    seen, info = env.reset(seed=0)
    for _ in range(10):
        seen, *_, info = env.step(agents.make("random", seed=0)(seen, info["action_mask"]))
    return seen, info["action_mask"]


@pytest.mark.parametrize("name", ["draw_only", "greedy", "numbers_only", "counter"])
def test_a_bot_plays_the_same_from_observations_as_inside_the_kernel(name):
    bot, rules = agents.make(name), Rules(wilds_finish="always", wilds_bounce=False, **TINY_DECK)
    inside, outside = (
        arena.play([one, "random"], rules, games=200, luck=False)
        for one in (name, lambda observations, masks: bot(observations, masks))
    )
    assert (inside.steps_per_match, inside.agents[0].win_rate) == (
        outside.steps_per_match,
        outside.agents[0].win_rate,
    )


def test_the_bots_habits():
    seen, masks = positions()
    view, placing = garbage_env.views(seen), masks[:, 0] == 0
    can_take = masks[:, 1] == 1
    assert placing.any() and (can_take & (view.discard[:, 11] == 1)).any()
    lowest_slot = masks.argmax(axis=1)
    for name, takes in {
        "draw_only": False,
        "greedy": True,
        "numbers_only": view.discard[:, 11] == 0,
    }.items():
        assert np.array_equal(
            agents.make(name)(seen, masks), np.where(placing, lowest_slot, can_take & takes)
        )
    scarcest = np.where(masks[:, 2:], view.stock_pool[:, :10], 9).argmin(axis=1) + 2
    assert np.array_equal(agents.make("counter")(seen, masks)[placing], scarcest[placing])


def test_random_is_uniform_and_seeded():
    seen, masks = np.tile(Game(seed=0).observe(), (9000, 1)), np.zeros((9000, 12), bool)
    masks[:, [2, 5, 11]] = True
    actions = agents.make("random", seed=1)(seen, masks)
    assert np.array_equal(actions, agents.make("random", seed=1)(seen, masks))
    assert np.abs(np.bincount(actions)[[2, 5, 11]] - 3000).max() < 150


@pytest.mark.parametrize("name", agents.NAMES)
@pytest.mark.slow
def test_built_in_agents_are_legal_at_mixed_tables_and_check_their_input(name):
    tables = [
        positions(),
        positions(rules="classic"),
        positions(players=2 if name == "optimal" else 3),
    ]
    seen, masks = (np.concatenate(parts) for parts in zip(*tables, strict=True))
    agent = agents.make(name)
    assert masks[np.arange(len(masks)), agent(seen.astype(float), masks.astype(bool))].all()
    assert masks[0, agent(seen[0], masks[0])]
    with pytest.raises(InputError, match="shape"):
        agent(seen[:, 1:], masks)


def test_a_users_file_and_module(tmp_path, monkeypatch):
    folder = tmp_path / "my bots é"
    folder.mkdir()
    (folder / "random.py").write_text(
        "def first(observations, masks):\n    return masks.argmax(1)\n"
    )
    (tmp_path / "own_bots.py").write_text((folder / "random.py").read_text())
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    expected = arena.play(["draw_only", "greedy"], games=20, luck=False).turns_per_match
    for spec in ("~/my bots é/random.py:first", "own_bots:first"):
        assert arena.play([spec, "greedy"], games=20, luck=False).turns_per_match == expected
    with pytest.raises(InputError, match="did you mean 'first'"):
        agents.make("own_bots:frist")


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda masks: 1 / 0, "raised ZeroDivisionError"),
        (lambda masks: masks[:, :2], "returned shape"),
        (lambda masks: None, "returned None"),
        (lambda masks: np.full(len(masks), np.nan), "NaN"),
        (lambda masks: np.full(len(masks), 0.5), "illegal action 0.5"),
        (lambda masks: np.full(len(masks), 99), "illegal action 99"),
        (lambda masks: masks.fill(1) or np.full(len(masks), 11), "illegal action 11"),
    ],
)
def test_a_faulty_agent_is_reported_with_the_position(answer, cause):
    def my_bot(observations, masks):
        return answer(masks)

    with pytest.raises(AgentError, match=rf"'my_bot' .*{cause}.*own tableau \[.*legal actions \["):
        arena.play([my_bot, "greedy"], games=10, luck=False)


@pytest.mark.slow
def test_stored_weights_of_format_1_play_without_torch():
    code = f"""
import sys
from garbage_env import arena
for spec in ({str(WEIGHTS)!r}, {str(WEIGHTS.parent)!r}, "ppo"):
    print(arena.play([spec, "random"], games=600, luck=False).agents[0].win_rate.mean > 0.7)
print("torch" in sys.modules)"""
    assert python(code).split() == ["True", "True", "True", "False"]


def restamped(**changes):
    tensors, header = tensor_files.read(WEIGHTS, "weights", weights.FORMAT)
    return tensor_files.encode(tensors, header | changes)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: WEIGHTS.read_bytes()[:-9], "damaged"),
        (lambda: WEIGHTS.read_bytes()[:-1] + b"\x01", "checksum"),
        (lambda: b"", "damaged"),
        (lambda: safetensors.numpy.save({"w": np.zeros(3)}), "foreign"),
        (lambda: b"PK\x03\x04 a model", "export_weights"),
        (lambda: restamped(observation_version=7), "observation version 7"),
        (lambda: restamped(format=weights.FORMAT + 1), "newer"),
        (lambda: restamped(format=4, on_illegal="forfeit"), "on_illegal"),
        (lambda: restamped(hidden=[5]), "tensors"),
    ],
)
def test_bad_weights_are_refused_by_name(tmp_path, content, cause):
    (tmp_path / "mine.bin").write_bytes(content())
    with pytest.raises(InputError, match=rf"mine\.bin.*{cause}"):
        agents.make(tmp_path / "mine.bin")


@pytest.mark.parametrize(
    ("rules", "name"),
    [
        (Rules(players=3), "regal-3p"),
        (Rules.preset("classic", players=4, size=6, single_round=True), "classic-4p"),
        (Rules(wilds=9), "general-2p"),
        (Rules(players=3, wilds_bounce=False, wilds_finish="always"), "general-3p"),
    ],
)
def test_ppo_plays_a_presets_own_network_or_else_the_general_one(rules, name):
    env = make_vec(500, rules=rules, skip_forced=True)
    observations, info = env.reset(seed=0)
    for _ in range(8):
        actions = agents.make("ppo", rules)(observations, info["action_mask"])
        assert np.array_equal(
            actions, shipped_weights.load(name)(observations, info["action_mask"])
        )
        observations, *_, info = env.step(actions)


@pytest.mark.parametrize(
    ("rules", "opponent", "games"),
    [
        (Rules(players=3), "numbers_only", 9000),
        (Rules(wilds=24, wilds_bounce=False, wilds_finish="always"), "counter", 1200),
    ],
)
@pytest.mark.slow
def test_the_shipped_ppo_beats_the_best_simple_bot(rules, opponent, games):
    table = ["ppo", *[opponent] * (rules.players - 1)]
    assert arena.play(table, rules, games=games).agents[0].best_estimate.low > 1 / rules.players


@pytest.mark.slow
def test_the_shipped_ppo_plays_last_turns_though_it_never_trained_on_one():
    rules = Rules.preset("classic", players=3, wilds=20, last_turn=True)
    result = arena.play(["ppo", "greedy", "greedy"], rules, games=2400)
    assert result.agents[0].best_estimate.mean > 0.33


@pytest.mark.slow
def test_the_shipped_ppo_beats_greedy():
    rate = arena.play(["ppo", "greedy"], games=9600, seed=11).agents[0].adjusted_win_rate
    assert rate.mean >= 0.506 and rate.low > 0.5


def test_lookahead_uses_the_real_counts():
    rules = Rules.preset("classic", wilds_bounce=False)
    assert (
        arena.play(["lookahead", "optimal"], rules, games=2400).agents[0].adjusted_win_rate.low
        > 0.5
    )


@pytest.fixture
def runs_with_built_in_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in agents.NAMES:
        (tmp_path / name).symlink_to(SAMPLES / "run-1")


@pytest.mark.usefixtures("runs_with_built_in_names")
def test_a_built_in_name_that_is_also_a_path_is_refused(refused):
    Path("counter").unlink()
    shutil.copy(WEIGHTS, "counter")
    for use in (
        agents.make,
        lambda spec: arena.play([spec, "builtin:greedy"], games=2),
        lambda spec: arena.leaderboard([spec, "builtin:greedy"], games=2),
        lambda spec: make_vec(2, opponent=[spec]),
        lambda spec: make_vec(2).set_attr("opponent", spec),
        lambda spec: solver.exploitability(spec, size=1, endless_deck=True),
    ):
        for name in ("ppo", "counter"):
            with pytest.raises(InputError, match=rf"write \./{name} .* builtin:{name}"):
                use(name)
    assert "builtin:ppo" in refused("compare", "ppo", "dqn")
    assert agents.make("./ppo").architecture == agents.make(Path("ppo")).architecture
    assert isinstance(agents.make("builtin:ppo"), shipped_weights.ShippedPPO)
    with pytest.raises(InputError, match="did you mean 'greedy'"):
        agents.make("builtin:gredy")


@pytest.mark.usefixtures("runs_with_built_in_names")
@pytest.mark.slow
def test_defaults_are_the_built_in_agents_in_any_folder(garbage):
    env = make_vec(2)
    for one in (env, copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
        one.reset(seed=0)
        assert one.opponent == "greedy" and not one._setup.calls_python
    assert garbage_env.GarbageEnv().opponent == "greedy"
    assert "against greedy" in repr(solver.mdp(size=1))
    assert arena.leaderboard(games=2, luck=False).anchor == "greedy"
    result = arena.play(["builtin:greedy", "./greedy"], games=2, luck=False)
    assert [one.name for one in result.agents] == ["greedy", "./greedy"]
    assert garbage("compare", "builtin:ppo", "dqn")[0] == 0
    assert "response to greedy" in garbage("solve", "--rule=size=1", "--agent=builtin:greedy")[1]


def test_a_folder_that_is_no_run_leaves_a_built_in_name_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("greedy").mkdir()
    assert agents.make("greedy").name == "greedy"


def wrapped(function):
    return functools.wraps(function)(lambda *arguments: function(*arguments))


@pytest.mark.parametrize(
    "form",
    [
        lambda bot: bot.play,
        lambda bot: functools.partial(bot.play),
        lambda bot: wrapped(bot),
        lambda bot: wrapped(functools.partial(bot.play)),
    ],
)
def test_what_stands_for_an_agent_gets_its_kind_of_observation(form):
    class Forgetful:
        observation = "recent"

        def play(self, seen, masks):
            assert shows_kind(seen, "recent")
            return masks.argmax(1)

        __call__ = play

    arena.play([form(Forgetful()), "greedy"], games=4, single_round=True, luck=False)


def test_scores_that_differ_only_by_rounding_tie_and_the_first_wins():
    scores = np.float32([[9, 0.5, 0.5 + 1e-7, 0], [9, 0.5, 0.501, 0], [0, 0, 0, 0]])
    masks = np.int8([[0, 1, 1, 1]] * 3)
    assert best_legal(scores, masks).tolist() == [1, 2, 1]
