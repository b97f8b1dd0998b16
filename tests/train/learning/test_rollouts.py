"""Our rollouts give SB3's `train` what its own buffer would."""

import numpy as np
import pytest
import torch
from learners import learner_of, scrambled
from stable_baselines3.common.buffers import RolloutBuffer

from garbage_env.train.learning import rollouts


def test_the_advantages_and_log_probabilities_are_sb3s(monkeypatch):
    learner = scrambled(learner_of("ppo", num_envs=16, n_steps=12, gamma=0.9, size=2))
    learner.update()
    model, env = learner.model, learner.env
    theirs = RolloutBuffer(12, env.observation_space, env.action_space, "cpu", 0.4, 0.9, 16)
    step = env.step

    def recorded(actions):
        before, starts = model._last_obs.copy(), model._last_episode_starts
        judged = model.policy.evaluate_actions(torch.as_tensor(before), torch.as_tensor(actions))
        after = step(actions)
        theirs.add(before, actions, after[1], starts, *judged[:2])
        return after

    monkeypatch.setattr(env, "step", recorded)
    model.gae_lambda = 0.4
    (ours,) = rollouts.collect(model, None).get()
    last = model.policy.predict_values(torch.as_tensor(model._last_obs)).detach()
    theirs.compute_returns_and_advantage(last, model._last_episode_starts)
    assert theirs.episode_starts[1:].any() and theirs.rewards.any()
    for one, other in [
        (ours.advantages, theirs.advantages),
        (ours.returns, theirs.returns),
        (ours.old_log_prob, theirs.log_probs),
    ]:
        assert one.numpy() == pytest.approx(other.flatten(), abs=1e-3)


@pytest.mark.parametrize("architecture", ["deep_sets", "mlp"])
@pytest.mark.parametrize(("num_envs", "batch_size"), [(128, 256), (6, 10), (7, 5)])
def test_minibatches_hold_each_step_once_and_whole(architecture, num_envs, batch_size):
    learner = learner_of("ppo", architecture=architecture, num_envs=num_envs, n_steps=6)
    scrambled(learner).update()
    rollout = rollouts.collect(learner.model, None)
    parts = list(rollout.get(batch_size))
    assert {len(part.actions) for part in parts[:-1]} == {batch_size}
    returns = np.concatenate([part.returns for part in parts])
    assert np.array_equal(np.sort(returns), np.sort(rollout.returns, axis=None))
    assert not np.array_equal(returns, rollout.returns.flatten())
    for part in parts:
        values, log_probs, _ = learner.model.policy.evaluate_actions(*part[:2])
        torch.testing.assert_close(log_probs, part.old_log_prob, atol=1e-3, rtol=1e-3)
        expected = part.returns - part.advantages
        torch.testing.assert_close(values[:, 0], expected, atol=1e-3, rtol=1e-3)
