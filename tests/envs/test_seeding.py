"""Where each deal's randomness comes from."""

import copy
import pickle

import numpy as np
import pytest
from helpers import last_legal, make, make_vec, same, wander

import garbage_env
from garbage_env import Game, InputError, agents


def keys(env):
    """What decides the later deals of each of an env's games."""
    if hasattr(env, "snapshot"):
        return [env.snapshot()["key"]]
    return env._batch.state.games["match_key"].tolist()


EVERY_ENV = pytest.mark.parametrize(
    "new_env", [garbage_env.env, make, lambda **keywords: make_vec(3, **keywords)]
)


@EVERY_ENV
def test_the_seed_fills_in_for_a_snapshot_with_no_key(new_env):
    snapshot, env, found = Game(seed=0).snapshot(), new_env(), []
    keyless = {name: value for name, value in snapshot.items() if name != "key"}
    for seed in (0, None, 10, 0):
        env.reset(seed=seed, options={"snapshot": keyless})
        found.append(keys(env))
    assert found[0] == found[3] and len(set(np.ravel(found[:3]))) == 3 * len(found[0])
    env.reset(seed=5, options={"snapshot": snapshot})
    assert set(keys(env)) <= {snapshot["key"], int(snapshot["key"], 16)}
    assert Game.from_snapshot(keyless).snapshot()["key"] == "0" * 16


@EVERY_ENV
def test_copies_of_an_env_that_was_never_seeded_deal_differently(new_env):
    env = new_env()
    copies = [env, copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    for one in copies:
        one.reset()
    assert len({keys(one)[0] for one in copies}) == 3


def test_for_the_aec_env_also_after_a_reset():
    env = garbage_env.env()
    env.reset()
    twin = copy.deepcopy(env)
    assert keys(twin) == keys(env)
    env.reset(), twin.reset()
    assert keys(twin) != keys(env)


@pytest.mark.parametrize("new_env", [make, lambda: make_vec(3)])
@pytest.mark.parametrize("asks_first", [False, True])
def test_np_random_seed_replays_a_reset_with_no_seed(new_env, asks_first):
    env, again = new_env(), new_env()
    early = env.np_random_seed if asks_first else None
    env.reset()
    again.reset(seed=early or env.np_random_seed)
    assert keys(again) == keys(env) and again.np_random_seed == env.np_random_seed
    env.reset(), again.reset()
    assert keys(again) == keys(env)


def test_np_random_seed_follows_a_list_of_seeds_and_a_partial_reset():
    env, again = make_vec(3), make_vec(3)
    env.reset(seed=5)
    env.reset(seed=[9, 7, 2])
    assert env.np_random_seed == (9, 7, 2)
    env.reset(seed=20, options={"reset_mask": np.array([False, True, False])})
    assert env.np_random_seed == (9, 21, 2)
    for seeded in (env, make_vec(3)):
        seeded.reset(seed=[4, None, 2**70] if seeded is not env else env.np_random_seed)
        again.reset(seed=seeded.np_random_seed)
        assert keys(again) == keys(seeded)


@EVERY_ENV
def test_a_seed_may_be_an_array_of_no_dimensions(new_env):
    env, plain = new_env(), new_env()
    env.reset(seed=np.array(3)), plain.reset(seed=3)
    assert keys(env) == keys(plain)
    for wrong in (np.array(3.0), np.array(True), np.array([[3]] * 3)):
        with pytest.raises(InputError, match="seed"):
            env.reset(seed=wrong)


def play_on(thing):
    if isinstance(thing, Game):
        return wander(thing, 9).snapshot()
    if callable(thing):
        return thing(np.zeros((9, 152)), np.ones((9, 12)))
    if hasattr(thing, "last"):
        thing.step(last_legal(thing.last()[0]["action_mask"]))
        return thing.snapshot()
    return thing.step(last_legal(thing.action_masks()))


@pytest.mark.parametrize("kind", [bytes, bytearray])
@pytest.mark.parametrize(
    "new",
    [
        garbage_env.env,
        make,
        lambda: make_vec(3, max_episode_steps=9),
        Game,
        lambda: agents.make("random"),
    ],
)
def test_what_is_unpickled_leaves_the_buffers_alone(new, kind):
    thing, buffers = new(), []
    if hasattr(thing, "reset"):
        thing.reset(seed=0)
    play_on(thing)
    data = pickle.dumps(thing, 5, buffer_callback=buffers.append)
    lent, before = ([make(one.raw()) for one in buffers] for make in (kind, bytearray))
    again = pickle.loads(data, buffers=lent)
    assert same(play_on(again), play_on(thing))
    if hasattr(again, "reset"):
        again.reset(seed=1)
    assert lent and lent == before
