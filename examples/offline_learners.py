"""Two learners for the suite's `offline` task: behaviour cloning and conservative Q-learning.

Run this file, or: garbage suite examples/offline_learners.py:cql --tasks offline --set alpha=0.1
"""

import copy

import torch
from torch import nn

from garbage_env import suite

BATCH, TARGET_EVERY = 1024, 50


def record_of(task: suite.Task):
    if task.data is None:
        raise suite.UnsupportedTask("it learns only from a record")
    return task.data


def network() -> nn.Module:
    torch.set_num_threads(1)  # So that a seed repeats.
    layers = nn.Linear(152, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 12)
    return nn.Sequential(*layers)


def masked(net: nn.Module, observations, masks) -> torch.Tensor:
    return net(torch.as_tensor(observations)).masked_fill(torch.as_tensor(masks == 0), -1e9)


def minimise(loss, net: nn.Module, rows: int, updates: int) -> None:
    """Adam on minibatches, at a rate that falls to 0. `loss` takes the update and its rows."""
    optimiser = torch.optim.Adam(net.parameters())
    for update in range(updates):
        optimiser.param_groups[0]["lr"] = 0.003 * (1 - update / updates)
        optimiser.zero_grad()
        loss(update, torch.randint(rows, (BATCH,)).numpy()).backward()
        optimiser.step()


def bc(task: suite.Task, seed: int, updates: int = 2000):
    """Copies the record's policy, and returns its probabilities."""
    data = record_of(task)
    torch.manual_seed(seed)
    net = network()

    def loss(_, rows):
        logits = masked(net, data.observations[rows], data.masks[rows])
        return nn.functional.cross_entropy(logits, torch.as_tensor(data.actions[rows]))

    minimise(loss, net, len(data.actions), updates)
    return lambda observations, masks: masked(net, observations, masks).softmax(1).detach()


def cql(task: suite.Task, seed: int, alpha: float = 0.01, updates: int = 2000):
    """DQN on the record, plus `alpha` times the loss of `bc` (Kumar et al., arXiv 2006.04779)."""
    data = record_of(task)
    torch.manual_seed(seed)
    net = network()
    target = copy.deepcopy(net).requires_grad_(False)

    def loss(update, rows):
        if update % TARGET_EVERY == 0:
            target.load_state_dict(net.state_dict())
        actions, rewards, dones = (
            torch.as_tensor(column[rows]) for column in (data.actions, data.rewards, data.dones)
        )
        ahead = masked(target, data.next_observations[rows], data.next_masks[rows]).amax(1)
        q = masked(net, data.observations[rows], data.masks[rows])
        errors = q.gather(1, actions[:, None])[:, 0] - (rewards + ~dones * ahead)
        return errors.square().mean() / 2 + alpha * nn.functional.cross_entropy(q, actions)

    minimise(loss, net, len(data.actions), updates)
    return lambda observations, masks: masked(net, observations, masks).argmax(1)


if __name__ == "__main__":
    print(suite.run(cql, ["offline"]))
