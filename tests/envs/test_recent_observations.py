"""`observation="recent"`: all that a counter needs, and nothing that it should have to remember."""

import functools
import json
import runpy

import gymnasium
import numpy as np
import pytest
from helpers import ROOT, SAMPLES, TINY_DECK, last_legal, make, make_vec, rule_sets, same
from hypothesis import given, settings
from hypothesis import strategies as st

import garbage_env
from garbage_env import Game, InputError, agents, arena, batch_env, views
from garbage_env.agents import network, weights
from garbage_env.game.observations import SLICES, shows_kind

CardCounter = runpy.run_path(str(ROOT / "examples" / "card_counter.py"))["CardCounter"]
REPLACED = slice(SLICES["stock_pool"].start, SLICES["reshuffled"].stop)


class Witness:
    """Keeps the observations that it is shown. It takes only the lowest numbers, so stocks run out."""

    def __init__(self):
        self.seen = []

    def __call__(self, observations, masks):
        self.seen.append(observations.copy())
        takes = views(observations).discard[:, :2].any(axis=1)
        return np.where(takes, last_legal(masks), masks.argmax(axis=1))


@pytest.mark.parametrize("skip_forced", [False, True])
@settings(max_examples=50)
@given(rules=rule_sets(), seed=st.integers(0, 99))
@pytest.mark.slow
def test_a_memory_rebuilds_the_full_observation_on_every_seat(skip_forced, rules, seed):
    full, recent = (
        batch_env(8, rules, skip_forced=skip_forced, observation=kind, random_sizes=seed % 2 == 1)
        for kind in ("full", "recent")
    )
    truth, step, witness = full.reset(seed=seed), recent.reset(seed=seed), Witness()
    counter = CardCounter(witness)
    for _ in range(60):
        assert shows_kind(step.observations, "recent") and not shows_kind(step.observations, "full")
        assert not any(shows_kind(row[None], "recent") for row in truth.observations)
        assert step.observations.min() >= 0 and step.observations.max() <= 1
        assert same(*(np.delete(one.observations, REPLACED, axis=1) for one in (step, truth)))
        ids = np.arange(8) * rules.players + step.seats
        actions = counter.act(step.observations, step.masks, ids, None)
        assert same(witness.seen[-1], truth.observations)
        truth, step = full.step(actions), recent.step(actions)


def in_the_arena(agent, rules):
    arena.play([agent, "random", agent, agent][: rules["players"]], rules, games=24, luck=False)


def against_a_batch(agent, rules):
    envs = make_vec(6, rules=rules, opponent=agent, skip_forced=True, max_episode_steps=70)
    _, info = envs.reset(seed=0)
    for _ in range(100):
        *_, info = envs.step(info["action_mask"].argmax(axis=1))


def against_one(agent, rules):
    env = make(rules=rules, opponent=agent, observation="recent")
    _, info = env.reset(seed=0)
    for _ in range(400):
        _, _, ended, _, info = env.step(info["action_mask"].argmax())
        info = env.reset()[1] if ended else info


@pytest.mark.parametrize("play", [in_the_arena, against_a_batch, against_one])
@pytest.mark.parametrize("players", [2, 3, 4])
@pytest.mark.slow
def test_a_stateful_agent_rebuilds_it_wherever_it_sits(play, players):
    rules, plain, counted = (
        TINY_DECK | {"players": players, "copies": players + 1},
        Witness(),
        Witness(),
    )
    play(plain, rules), play(CardCounter(counted), rules)
    assert same(plain.seen, counted.seen)
    assert views(np.concatenate(plain.seen)).reshuffled.sum() > 10


@pytest.mark.parametrize("mode", ["next_step", "same_step"])
def test_the_envs_with_a_learner_agree(mode):
    keywords = TINY_DECK | {"observation": "recent", "size": 4, "opponent": Witness()}
    envs, env = make_vec(1, autoreset_mode=mode, **keywords), make(**keywords)
    (in_batch, _), (seen, info) = envs.reset(seed=0), env.reset(seed=0)
    truth, witness = [], Witness()
    counter = CardCounter(witness)
    for _ in range(300):
        assert same(seen, in_batch[0])
        truth.append(env.game.observe(env.seat)[None])
        action = counter.act(seen[None], info["action_mask"][None], np.zeros(1, int), None)
        (in_batch, *_, infos), (seen, _, ended, _, info) = envs.step(action), env.step(action[0])
        if ended:
            assert same(seen, infos.get("final_obs", in_batch)[0])
            seen, info = env.reset()
            in_batch = envs.step([0])[0] if mode == "next_step" else in_batch
    assert same(truth, witness.seen)


def test_it_shows_just_the_cards_since_the_seat_acted():
    """Two matches that differ only in a card of long ago look alike."""
    seen = {}
    for kind in ("full", "recent"):
        for old in (5, 6):
            env = garbage_env.env(size=1, observation=kind)
            env.reset(seed=0, options={"deck": [1, 1, old, "G", 7, "G"]})
            for _ in range(4):
                env.step(0)
            seen[kind, old] = env.last()[0]["observation"]
    assert same(seen["recent", 5], seen["recent", 6]) and not same(seen["full", 5], seen["full", 6])
    parts = views(seen["recent", 5])
    assert parts.stock_pool.tolist() == [0] * 6 + [1 / 8, 0, 0, 0, 1 / 16, 0]
    assert (parts.dealt, parts.reshuffled) == (0, 0)
    assert same(env.state(), seen["full", 6])


def wandered(rules, seed, steps):
    env = garbage_env.env(rules, observation="recent", skip_forced=seed % 2 == 1)
    env.reset(seed=seed)
    for _ in range(steps):
        if not env.game.is_over:
            env.step(env.last()[0]["action_mask"].argmax())
    return env


@settings(max_examples=60)
@given(rule_sets(), st.integers(0, 99), st.integers(0, 90))
def test_a_snapshot_keeps_it_and_the_hidden_cards_do_not_matter(rules, seed, steps):
    env, twin = wandered(rules, seed, steps), garbage_env.env(rules, observation="recent")
    snapshot = json.loads(json.dumps(env.snapshot()))
    shuffled = env.game.resample(seed).snapshot() | {
        key: snapshot[key] for key in ("env", "format")
    }
    for start in (snapshot, shuffled):
        twin.reset(options={"snapshot": start})
        for agent in env.possible_agents:
            assert same(twin.observe(agent)["observation"], env.observe(agent)["observation"])
    twin.reset(options={"snapshot": env.game.snapshot()})
    assert views(twin.last()[0]["observation"]).dealt == 1


def test_a_stored_snapshot_of_format_2_opens():
    env = garbage_env.env(TINY_DECK, observation="recent")
    env.reset(options={"snapshot": SAMPLES / "snapshot-2.json"})
    assert env.snapshot() == json.loads((SAMPLES / "snapshot-2.json").read_text())
    assert views(env.observe("player_1")["observation"]).reshuffled == 1
    assert Game.from_snapshot(SAMPLES / "snapshot-2.json").snapshot()["format"] == 2


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"stock_pool": [0] * 12}, "a count in stock_pool"),
        ({"face_down_pool": [99] * 12}, "a count in face_down_pool"),
        ({"stock_pool": [8]}, "12 counts"),
        ({"before_reshuffle": True}, "no reshuffle"),
        ({"round": 1}, "unknown key in acted"),
    ],
)
def test_broken_marks_are_refused(change, cause):
    env = wandered("regal", 0, 3)
    snapshot = env.snapshot()
    snapshot["env"]["acted"][0] |= change
    with pytest.raises(InputError, match=cause):
        env.reset(options={"snapshot": snapshot})


def test_weights_are_given_the_kind_that_they_are_stamped_with(tmp_path):
    stored = agents.make(SAMPLES / "weights-2.safetensors")
    assert stored.observation == "recent"

    class ByHand(agents.StatefulAgent):
        observation = "recent"

        def act(self, observations, masks, ids, starts):
            return stored(observations, masks)

    on_full = network.Network("on full", "mlp", "relu", 2, stored.tensors)
    rates = [
        arena.play([agent, "greedy"], size=4, games=300, workers=2).agents[0].adjusted_win_rate
        for agent in (stored, ByHand(), on_full)
    ]
    assert rates[0] == rates[1] != rates[2]
    for policy in (stored, on_full):
        weights.save(policy, tmp_path / "again")
        assert agents.make(tmp_path / "again").observation == policy.observation


def test_agents_refuse_the_kind_that_would_mislead_them():
    full, recent = (batch_env(4, observation=kind).reset(seed=0) for kind in ("full", "recent"))
    for name in ("counter", "lookahead", "ppo"):
        with pytest.raises(InputError, match='takes "full" observations'):
            agents.make(name)(recent.observations, recent.masks)
    with pytest.raises(InputError, match='takes "recent" observations'):
        agents.make(SAMPLES / "weights-2.safetensors")(full.observations, full.masks)
    assert agents.make("greedy")(recent.observations, recent.masks).tolist() == [0] * 4
    with pytest.raises(InputError, match='takes "full" observations'):
        agents.make("counter")(recent.observations + 0, recent.masks)
    with pytest.raises(InputError, match="this is a full one"):
        _ = views(full.observations).dealt
    with pytest.raises(InputError, match="did you mean 'recent'"):
        make(observation="Recent")


def test_a_plain_callable_may_ask_for_them():
    witness = Witness()
    witness.observation = "recent"
    arena.play([functools.partial(witness), "greedy"], size=3, games=10, luck=False)
    assert shows_kind(np.concatenate(witness.seen), "recent")
    witness.observation = "recnet"
    with pytest.raises(InputError, match="did you mean 'recent'"):
        agents.make(witness)


@pytest.mark.filterwarnings("error")
def test_a_wrapper_may_keep_its_last_observation_under_that_name():
    class Keeps(gymnasium.Wrapper):
        def reset(self, **keywords):
            self.observation, info = super().reset(**keywords)
            return self.observation, info

    env = Keeps(make())
    env.reset(seed=0)
    assert env.reset()[0] is env.observation and env.unwrapped.observation == "full"
    with pytest.raises(InputError, match="live env"):
        make().observation = "recent"
