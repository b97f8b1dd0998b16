"""PPO in one file, on the Gymnasium vector env: python single_file_ppo.py [STEPS]"""

import sys

import gymnasium as gym
import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical

from garbage_env import arena

ENVS, HORIZON, MINIBATCH, EPOCHS = 512, 32, 2048, 2
GAMMA, LAMBDA, CLIP, ENTROPY = 0.9, 0.7, 0.2, 0.01


class ActorCritic(nn.Module):
    def __init__(self, inputs: int, actions: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(inputs, 64), nn.Tanh(), nn.Linear(64, actions + 1))

    def forward(
        self, observations: torch.Tensor, masks: torch.Tensor
    ) -> tuple[Categorical, torch.Tensor]:
        outputs = self.layers(observations)
        return Categorical(logits=outputs[..., 1:].masked_fill(masks == 0, -1e8)), outputs[..., 0]


@torch.no_grad()
def collect(
    envs: gym.vector.VectorEnv, net: ActorCritic, now: tuple
) -> tuple[list[torch.Tensor], tuple]:
    """One rollout with its advantages, and where the envs stand after it."""
    rows = []
    for _ in range(HORIZON):
        observations, masks, was_ended = map(torch.as_tensor, now)
        policy, values = net(observations, masks)
        actions = policy.sample()
        seen, rewards, ended, _, infos = envs.step(actions.numpy())
        now = seen, infos["action_mask"], ended
        outcome = torch.as_tensor(rewards).float(), torch.as_tensor(ended), was_ended
        rows.append((observations, masks, actions, policy.log_prob(actions), values, *outcome))
    *samples, values, rewards, ended, was_ended = map(torch.stack, zip(*rows, strict=True))
    advantages, advantage, following = (
        torch.zeros_like(values),
        0,
        net(*map(torch.as_tensor, now[:2]))[1],
    )
    for step in reversed(range(HORIZON)):
        future = GAMMA * ~ended[step] * (following + LAMBDA * advantage)
        advantages[step] = advantage = rewards[step] + future - values[step]
        following = values[step]
    # The step after an ending only deals the next match, so it teaches nothing.
    return [column[~was_ended] for column in (*samples, advantages, advantages + values)], now


def update(net: ActorCritic, optimiser: torch.optim.Optimizer, rollout: list[torch.Tensor]) -> None:
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(rollout[0])).tensor_split(ENVS * HORIZON // MINIBATCH):
            observations, masks, actions, old, advantages, returns = (
                column[rows] for column in rollout
            )
            policy, values = net(observations, masks)
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
            ratio = (policy.log_prob(actions) - old).exp()
            gain = torch.min(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
            loss = 0.5 * (values - returns) ** 2 - gain - ENTROPY * policy.entropy()
            optimiser.zero_grad()
            loss.mean().backward()
            optimiser.step()


def main(steps: int) -> None:
    torch.manual_seed(0)
    envs = gym.make_vec("garbage_env:Garbage-v0", ENVS, skip_forced=True, reward="round")
    envs = counted = gym.wrappers.vector.RecordEpisodeStatistics(envs, buffer_length=1000)
    envs = gym.wrappers.vector.NormalizeReward(envs, gamma=GAMMA)
    net = ActorCritic(envs.single_observation_space.shape[0], envs.single_action_space.n)
    optimiser = torch.optim.Adam(net.parameters(), 2e-3)
    seen, infos = envs.reset(seed=0)
    now = seen, infos["action_mask"], np.zeros(ENVS, bool)
    for _ in range(0, steps, ENVS * HORIZON):
        rollout, now = collect(envs, net, now)
        update(net, optimiser, rollout)
    print(f"Rounds won less lost, per match against greedy: {np.mean(counted.return_queue):+.2f}")

    def ppo(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return net(torch.as_tensor(observations), torch.as_tensor(masks))[0].mode.numpy()

    print(arena.play([ppo, "random"], games=2000))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 500_000)
