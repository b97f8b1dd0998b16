"""Each algorithm of `garbage train`, and self-play in which every seat learns."""

import dataclasses
import shutil

import numpy as np
import pytest
import torch
from helpers import ROOT, SAMPLES, last_legal, python, rule_sets, same, sample_positions, tiny
from hypothesis import given
from hypothesis import settings as tries
from hypothesis import strategies as st

import garbage_env
from garbage_env import InputError, Rules, agents, arena
from garbage_env.agents import seats, tensor_files, weights
from garbage_env.train import GarbageVecEnv
from garbage_env.train.config import algorithm_settings, settings
from garbage_env.train.learning import every_seat, layers
from garbage_env.train.learning.learner import Learner
from garbage_env.train.runs import loop, metrics, warm_start

ALGORITHMS = list(algorithm_settings.BY_NAME)


def learner_of(algorithm, **chosen):
    loaded = settings.load(algorithm, chosen)
    return Learner(loaded, [seats.player("greedy", loaded.rules)])


def scrambled(learner):
    torch.manual_seed(0)
    for tensor in learner.model.policy.parameters():
        torch.nn.init.normal_(tensor, std=0.3)
    return learner


@tries(max_examples=25, deadline=None)
@given(rule_sets(), st.sampled_from(["full", "recent"]))
def test_an_observation_tells_its_mask(rules, kind):
    env = garbage_env.batch_env(32, rules, observation=kind)
    step, chooser = env.reset(seed=0), agents.make("random", seed=0)
    for _ in range(150):
        assert np.array_equal(layers.legal(torch.as_tensor(step.observations)), step.masks)
        step = env.step(chooser(step.observations, step.masks))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_config_lists_its_algorithms_defaults(algorithm):
    defaults = algorithm_settings.BY_NAME[algorithm]()
    file = (
        ROOT
        / "configs"
        / f"{algorithm.replace('ppo', 'default') if algorithm == 'ppo' else algorithm}.toml"
    )
    assert settings.load(file) == settings.load(algorithm) == defaults
    assert settings.load("default", {"algorithm": algorithm}) == defaults
    assert settings.from_mapping(defaults.to_dict()) == defaults


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("dqn --set ent_coef=0.1", "ent_coef is a setting of ppo and a2c and recurrent_ppo, not of dqn"),
        ("--set buffer_size=9", "a setting of dqn, not of ppo"),
        ("self-play --set algorithm=dqn --set ent_coef=0.04", "ent_coef is a setting"),
        ("--set algorithm=sac", "unknown algorithm"),
        ("a2c --set n_steps=0", "n_steps must be"),
        ("dqn --steps 100", "would never learn"),
        ("dqn --set buffer_size=10", "buffer_size must be"),
        ("recurrent_ppo --set every_seat=yes", "not every_seat"),
        ("self-play --set every_seat=yes", "no seat for opponents"),
    ],
)  # fmt: skip
def test_settings_that_would_be_ignored_are_refused(refused, tmp_path, typed, cause):
    assert cause in refused("train", *typed.split(), "--out", tmp_path / "run")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("algorithm", "steps", "all_seats"),
    [
        ("a2c", 60_000, False),
        ("a2c", 60_000, True),
        ("ppo", 60_000, True),
        ("dqn", 12_000, False),
        ("dqn", 12_000, True),
        ("recurrent_ppo", 30_000, False),
    ],
)
def test_each_learns_and_never_plays_an_illegal_action(algorithm, steps, all_seats):
    learner = learner_of(algorithm, steps=steps, every_seat=all_seats)  # Its envs raise on one.
    before = arena.play([learner.policy(), "random"], games=1000).agents[0].adjusted_win_rate
    learner.learn(learner.settings.updates)
    after = arena.play([learner.policy(), "random"], games=1000).agents[0].adjusted_win_rate
    assert after.low > 0.72 and after.mean != before.mean and steps <= learner.steps < 2 * steps


def test_dqn_explores_and_sets_its_targets_among_legal_actions():
    model = scrambled(learner_of("dqn")).model
    seen, masks = sample_positions()
    model.exploration_rate = 1.0
    tried = np.zeros_like(masks)
    for _ in range(200):
        tried[np.arange(len(masks)), model.explore(seen, masks)] = 1
    assert np.array_equal(tried, masks)
    values = model.q_net_target(torch.as_tensor(seen)).detach().numpy()
    assert values[masks == 0].max() < -1e6 and values[masks == 1].min() > -1e3


@pytest.mark.parametrize("algorithm", ["a2c", "dqn"])
def test_weights_pick_what_the_model_picks(algorithm):
    learner, (seen, masks) = scrambled(learner_of(algorithm)), sample_positions()
    expected, _ = learner.model.predict(seen, deterministic=True)
    assert np.array_equal(learner.policy()(seen, masks), expected) and len(set(expected)) > 4


def chances_by_action(policy, seen, state, forgets):
    state = state or [np.zeros((1, len(seen), policy.lstm_hidden_state_shape[-1]))] * 2
    seen, forgets, *state = (torch.tensor(one).float() for one in (seen, forgets, *state))
    return policy.get_distribution(seen, state, forgets)[0].distribution.probs.detach().numpy()


@pytest.mark.parametrize("architecture", ["slots", "mlp"])
@pytest.mark.parametrize("episodes", ["matches", "rounds"])
def test_recurrent_weights_pick_and_forget_as_the_model_does(architecture, episodes):
    chosen = {"architecture": architecture, "episodes": episodes, "observation": "recent"}
    learner = scrambled(learner_of("recurrent_ppo", num_envs=4, players=3, **chosen))
    env = GarbageVecEnv(40, players=3, size=3, observation="recent", skip_forced=True)
    env.seed(0)
    seen, starts_match, state, agent = env.reset(), np.ones(40, bool), None, learner.policy()
    rounds, agreed, blank = np.zeros(40), [], []
    for _ in range(60):
        now = env._batch.state.games["round"].copy()
        forgets, rounds = starts_match | ((now != rounds) & (episodes == "rounds")), now
        chances = chances_by_action(learner.model.policy, seen, state, forgets)
        expected, state = learner.model.predict(seen, state, forgets, deterministic=True)
        picked = agent.act(seen, env.action_masks(), np.arange(40), starts_match)
        # Slots that look alike tie, and each library's rounding then picks one.
        agreed += list(chances[np.arange(40), picked] > chances.max(axis=1) - 1e-6)
        blank += list(learner.model.predict(seen, deterministic=True)[0] == expected)
        seen, _, starts_match, _ = env.step(expected)
    assert all(agreed) and not all(blank)


def test_recurrent_ppo_judges_whole_sequences_as_it_played_them():
    learner = scrambled(
        learner_of("recurrent_ppo", num_envs=16, batch_size=32, learning_rate=1e-12)
    )
    learner.learn(3)
    assert learner.losses()["approx_kl"] < 1e-7


@pytest.mark.parametrize(
    ("algorithm", "more", "logs"),
    [
        ("ppo", "every_seat=true self_play=0 gae_lambda=0.9", "approx_kl clip_fraction explained_variance"),
        ("a2c", "", "entropy explained_variance"),
        ("recurrent_ppo", "", "approx_kl clip_fraction explained_variance"),
        ("dqn", "", "q_loss"),
    ],
)  # fmt: skip
def test_each_resumes_and_plays_without_torch(garbage, tmp_path, algorithm, more, logs):
    arguments, run = tiny(algorithm, more), tmp_path / "run"
    assert garbage("train", *arguments, "--out", run)[0] == 0
    whole = agents.make(run).tensors
    assert set(logs.split()) < metrics.read_csv(run)[-1].keys()
    *_, before, last = warm_start.checkpoints(run)
    assert same(agents.make(last).tensors, whole) and not same(agents.make(before).tensors, whole)
    last.unlink()
    assert garbage("train", "--out", run, "--resume")[0] == 0
    assert same(agents.make(run).tensors, whole) == (algorithm != "dqn")
    assert not same(agents.make(run).tensors, agents.make(before).tensors)
    if algorithm == "recurrent_ppo":
        code = f"import sys; from garbage_env import arena; arena.play([{str(run)!r}, {str(before)!r}], games=4, luck=False); print('torch' in sys.modules)"
        assert python(code).strip() == "False"


def test_dqn_does_not_pause_for_a_cluster(tmp_path):
    chosen = settings.load(
        "dqn", {"steps": 1536, "learning_starts": 0, "eval_games": 4, "final_games": 4}
    )
    assert loop.train(chosen, tmp_path, [seats.player("greedy", chosen.rules)], pause_after=-1)


def test_a_memory_is_the_same_on_any_threads_and_is_never_skipped():
    agent = agents.make(SAMPLES / "weights-3.safetensors")
    assert tensor_files.read(SAMPLES / "weights-3.safetensors", "weights", 3)[1]["format"] == 3
    one, two = (
        arena.play([agent, agent, "greedy"], games=60, luck=False, workers=n) for n in (1, 2)
    )
    assert one.to_dict()["agents"] == two.to_dict()["agents"]
    assert weights.describe(agent).items() >= {"memory": 4, "observation": "recent"}.items()
    with pytest.raises(InputError, match="has a memory"):
        agent(*sample_positions())


def test_a_stored_run_of_format_2_resumes(garbage, tmp_path):
    folder = shutil.copytree(SAMPLES / "run-2", tmp_path / "run")
    assert garbage("train", "--out", folder, "--resume", "--steps", 2048)[0] == 0
    assert metrics.read_csv(folder)[-1]["steps"] == 2048


def test_every_seats_decisions_are_handed_out_once_and_in_order():
    def taken(counts):
        decisions = every_seat.Decisions(garbage_env.batch_env(8, players=3, size=2))
        decisions.deal(seed=0)
        parts = [decisions.take(count, lambda _, masks: last_legal(masks)) for count in counts]
        assert [len(part.actions) for part in parts] == counts
        return [
            np.concatenate(column) for column in zip(*map(dataclasses.astuple, parts), strict=True)
        ]

    made = garbage_env.SeatTransitions(*taken([900]))
    assert same(taken([1, 99, 3, 797]), dataclasses.astuple(made))
    assert set(made.seats) == {0, 1, 2} and set(made.rewards) == {1, 0, -0.5}

    surprises, later, expected = np.random.default_rng(0).normal(size=900), {}, np.zeros(900)
    for row in reversed(range(900)):
        place = made.games[row], made.seats[row]
        later[place] = surprises[row] + 0.9 * later.get(place, 0) * (not made.terminated[row])
        expected[row] = later[place]
    assert every_seat.advantages(made, surprises, 0.9) == pytest.approx(expected)
    assert np.array_equal(every_seat.advantages(made, surprises, 0), surprises)


def test_every_seat_fills_the_buffer_with_all_the_seats():
    learner = learner_of("ppo", every_seat=True, num_envs=32, n_steps=32, batch_size=512, players=4)
    learner.learn(2)
    assert learner.settings.rules == Rules(players=4) and learner.steps == 2048
    starter = garbage_env.views(learner.model.rollout_buffer.observations).starter
    assert (starter.mean(axis=0) > 0.1).all()
