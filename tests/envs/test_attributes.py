"""Settings changed on a live env: each takes effect or is refused."""

import gymnasium
import pytest
from helpers import ENV_ID, last_legal, make, make_vec, same

import garbage_env
from garbage_env import InputError, Rules, agents

ALL_ENVS = pytest.mark.parametrize("new_env", [garbage_env.env, make, lambda: make_vec(2)])


def counted(calls):
    def agent(observations, masks):
        calls.append(len(masks))
        return masks.argmax(axis=1)

    return agent


def to_the_end(env):
    steps = [env.step(last_legal(env.unwrapped.action_masks()))]
    while not steps[-1][2]:
        steps.append(env.step(last_legal(env.unwrapped.action_masks())))
    return steps


@pytest.mark.parametrize(
    ("old", "new"), [("greedy", counted([])), (counted([]), "greedy"), ("random", ["draw_only"])]
)
@pytest.mark.parametrize("way", ["attribute", "wrapper"])
def test_a_new_opponent_plays_from_the_next_reset(old, new, way):
    env = gymnasium.make(ENV_ID, opponent=old, max_episode_steps=10**6)
    kept, changed = make(opponent=old), make(opponent=new)
    env.reset(seed=0), kept.reset(seed=0)
    if way == "attribute":
        env.unwrapped.opponent = new
    else:
        env.set_wrapper_attr("opponent", new)
    assert env.unwrapped.opponent == changed.opponent
    assert same(to_the_end(env), to_the_end(kept))
    for one in (env, kept, changed):
        one.reset(seed=1)
    played = to_the_end(env)
    assert same(played, to_the_end(changed)) and not same(played, to_the_end(kept))


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_each_game_of_a_batch_gets_it_at_its_next_deal(mode):
    keywords = {"size": 2, "players": 3, "opponent": counted([])}
    native = make_vec(4, autoreset_mode=mode, **keywords)
    looped = make_vec(
        4, vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **keywords
    )
    masks, calls = native.reset(seed=0)[1]["action_mask"], []
    looped.reset(seed=0)
    changes = ["random", ["greedy", counted(calls), ["counter", counted([])], "greedy"]]
    for step in range(400):
        if step % 3 == 0:  # Far more agents in all than a batch can seat at once.
            opponent = changes[step // 60 % 2] if step % 2 else counted([])
            for env in (native, looped):
                env.set_attr("opponent", opponent)
            assert native.get_attr("opponent") == tuple(one.opponent for one in looped.envs)
        ours, theirs = native.step(last_legal(masks)), looped.step(last_legal(masks))
        assert same(ours[:4], theirs[:4])
        masks = ours[4]["action_mask"]
    assert calls


def test_a_batch_takes_it_as_an_attribute():
    env, calls = make_vec(8), []
    env.opponent = counted(calls)
    env.reset(seed=0)
    for _ in range(10):
        env.step(last_legal(env.action_masks()))
    assert calls


@pytest.mark.parametrize("new_env", [make, lambda: make_vec(2)])
def test_a_bad_opponent_changes_nothing(new_env):
    env = new_env()
    with pytest.raises(InputError, match="did you mean 'random'"):
        env.opponent = "randon"
    assert env.opponent == "greedy" and same(env.reset(seed=3), new_env().reset(seed=3))


def test_more_agents_than_a_batch_can_seat():
    env = make_vec(130)
    with pytest.raises(InputError, match="at most 121 agents"):
        env.set_attr("opponent", [counted([]) for _ in range(130)])
    env.set_attr("opponent", [agents.make("random") for _ in range(130)])


@ALL_ENVS
@pytest.mark.parametrize(
    ("name", "now", "other"),
    [
        ("rules", Rules(), Rules(size=3)),
        ("reward", "match", "round"),
        ("skip_forced", False, True),
        ("on_illegal", "forfeit", "raise"),
        ("size", 10, 3),
        ("wilds_bounce", True, False),
    ],
)
def test_what_cannot_change_is_refused(new_env, name, now, other):
    env = new_env()
    setattr(env, name, now)
    with pytest.raises(InputError, match=f"{name} cannot be set on a live env"):
        setattr(env, name, other)
    assert getattr(env, name) == now


@pytest.mark.parametrize(
    ("new_env", "name"),
    [
        *((make, name) for name in ("seat", "max_episode_steps", "autoreset_mode")),
        (garbage_env.env, "opponent"),
        (garbage_env.env, "max_cycles"),
        *(
            (lambda: make_vec(2), name)
            for name in ("seat", "workers", "num_envs", "max_episode_steps")
        ),
    ],
)
def test_and_so_is_what_only_some_envs_have(new_env, name):
    with pytest.raises(AttributeError, match=f"{name} cannot be set"):
        setattr(new_env(), name, 3)


def test_also_through_a_wrapper_and_on_a_game():
    with pytest.raises(InputError, match="reward cannot be set"):
        gymnasium.make(ENV_ID, max_episode_steps=9).set_wrapper_attr("reward", "round")
    with pytest.raises(AttributeError, match="rules"):
        garbage_env.Game().rules = Rules(size=3)


@ALL_ENVS
def test_the_render_mode_can_change(new_env):
    env = new_env()
    env.reset(seed=0)
    env.render_mode = "ansi"
    assert "Round 1" in str(env.render())
    with pytest.raises(InputError, match="render_mode"):
        env.render_mode = "asci"


def test_the_autoreset_mode_can_change():
    env = make_vec(8, size=1)
    env.autoreset_mode = "same_step"
    env.reset(seed=0)
    assert env.metadata["autoreset_mode"].name == "SAME_STEP"
    assert any("final_obs" in env.step(last_legal(env.action_masks()))[4] for _ in range(9))


def test_an_opponent_left_on_ones_own_wrapper_is_refused():
    class Mine(gymnasium.Wrapper):
        pass

    env = Mine(make(players=3))
    env.opponent = ["builtin:random", lambda _, masks: last_legal(masks)]
    with pytest.raises(InputError, match="opponent is set on the wrapper Mine"):
        env.reset(seed=0)
    env.unwrapped.opponent = env.opponent
    env.reset(seed=0)


@pytest.mark.parametrize("name", ["reward", "seat"])
def test_a_setting_left_on_ones_own_wrapper_is_pointed_out(name):
    class Mine(gymnasium.Wrapper):
        pass

    env = Mine(make())
    setattr(env, name, "other")
    with pytest.warns(
        UserWarning, match=f"{name} is set on the wrapper Mine, where the env does not use it"
    ):
        env.reset(seed=0)
