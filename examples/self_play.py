"""Self-play with your own network, in which every seat learns: python self_play.py [STEPS]

One actor-critic plays all the seats of a `batch_env`. A `SeatTracker` pairs each decision with the
same seat's next one, and the critic's change between the two judges the action.
"""

import sys

import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical

import garbage_env
from garbage_env import SeatTransitions, arena

GAMES, LEARNING_RATE, ENTROPY = 2048, 0.003, 0.01


class ActorCritic(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(152, 64), nn.ReLU(), nn.Linear(64, 1 + 12))

    def forward(
        self, observations: np.ndarray, masks: np.ndarray
    ) -> tuple[Categorical, torch.Tensor]:
        outputs = self.layers(torch.as_tensor(observations))
        logits = outputs[:, 1:].masked_fill(torch.as_tensor(masks == 0), -1e8)
        return Categorical(logits=logits), outputs[:, 0]


def loss(net: ActorCritic, done: SeatTransitions) -> torch.Tensor:
    with torch.no_grad():
        later = net(done.next_observations, done.next_masks)[1] * torch.as_tensor(~done.terminated)
    policy, values = net(done.observations, done.masks)
    surprise = torch.as_tensor(done.rewards) + later - values
    gain = surprise.detach() * policy.log_prob(torch.as_tensor(done.actions))
    return (surprise**2 / 2 - gain - ENTROPY * policy.entropy()).mean()


def main(steps: int) -> None:
    torch.manual_seed(0)
    net = ActorCritic()
    optimiser = torch.optim.Adam(net.parameters())
    envs = garbage_env.batch_env(GAMES, single_round=True, random_sizes=True, skip_forced=True)
    step = envs.reset(seed=0)
    tracker = garbage_env.SeatTracker(step)
    for left in np.linspace(1, 0, steps // GAMES, endpoint=False):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * left
        with torch.no_grad():
            actions = net(step.observations, step.masks)[0].sample().numpy()
        step = envs.step(actions)
        optimiser.zero_grad()
        loss(net, tracker.add(step)).backward()
        optimiser.step()

    def learned(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return net(observations, masks)[0].mode.numpy()

    for agent in (learned, "greedy"):
        result = arena.play([agent, "random"], games=4000).agents[0]
        print(f"{result.name} wins {result.best_estimate.percent()} of matches against random")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
