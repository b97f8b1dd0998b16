"""The keywords that restrict a learner: `on_step`, `covers_others` and `fixed_opponent`."""

import numpy as np
import pytest
from helpers import last_legal, make, make_vec, same

from garbage_env import IllegalActionError, InputError, batch_env, views


class Single:
    games = 1

    def __init__(self, **keywords):
        self.env = make(**keywords)
        self.observations, info = self.env.reset(seed=0)
        self.masks = info["action_mask"]

    def step(self, actions):
        self.observations, *_, info = self.env.step(actions)
        self.masks = info["action_mask"]


class Vector(Single):
    games = 3

    def __init__(self, **keywords):
        self.env = make_vec(3, **keywords)
        self.observations, infos = self.env.reset(seed=0)
        self.masks = infos["action_mask"]


class EverySeat:
    games = 3

    def __init__(self, **keywords):
        self.env = batch_env(3, **keywords)
        step = self.env.reset(seed=0)
        self.observations, self.masks = step.observations, step.masks

    def step(self, actions):
        step = self.env.step(actions)
        self.observations, self.masks = step.observations, step.masks


KINDS = pytest.mark.parametrize("kind", [Single, Vector, EverySeat])


@KINDS
def test_on_step_counts_each_step_and_may_refuse_it(kind):
    calls = []

    def refuse_the_second(games):
        calls.append(games)
        if len(calls) == 2:
            raise OverflowError

    counted, plain = kind(on_step=refuse_the_second), kind()
    with pytest.raises(IllegalActionError):
        counted.step(last_legal(counted.masks) + 12)
    counted.step(last_legal(counted.masks))
    with pytest.raises(OverflowError):
        counted.step(last_legal(counted.masks))
    counted.step(last_legal(counted.masks))
    for _ in range(2):
        plain.step(last_legal(plain.masks))
    assert calls == [kind.games] * 3 and same(counted.observations, plain.observations)


@KINDS
def test_covers_others_hides_their_tableaus_and_nothing_else(kind):
    covered, plain = kind(covers_others=True, single_round=True), kind(single_round=True)
    for _ in range(12):
        for run in (covered, plain):
            run.step(last_legal(run.masks))
    expected = views(plain.observations)
    assert not expected.face_down[..., 1, :].all()
    expected.face_down[..., 1, :], expected.wilds[..., 1, :] = 1, 0
    assert np.array_equal(covered.observations, plain.observations)


def test_covers_others_hides_them_in_the_last_views_of_a_truncated_match():
    env = batch_env(3, covers_others=True, max_cycles=6)
    step = env.reset(seed=0)
    while not step.truncated.any():
        step = env.step(last_legal(step.masks))
    assert views(step.cut_observations).face_down[:, :, 1].all()


@pytest.mark.parametrize("kind", [Single, Vector])
def test_a_fixed_opponent_stays(kind):
    env = kind(fixed_opponent=True).env
    with pytest.raises(InputError, match="opponent cannot be changed"):
        env.opponent = "random"
    assert env.opponent == "greedy"


@KINDS
@pytest.mark.parametrize("keyword", ["on_step", "covers_others"])
def test_a_wrong_value_is_refused(kind, keyword):
    with pytest.raises(InputError, match=keyword):
        kind(**{keyword: "often"})
