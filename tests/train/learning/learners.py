"""Small learners for the tests of learning."""

import torch

from garbage_env.agents import seats
from garbage_env.train.config import settings
from garbage_env.train.learning.learner import Learner


def learner_of(algorithm, **chosen):
    loaded = settings.load(algorithm, chosen)
    return Learner(loaded, [seats.player("greedy", loaded.rules)])


def scrambled(learner):
    torch.manual_seed(0)
    for tensor in learner.model.policy.parameters():
        torch.nn.init.normal_(tensor, std=0.3)
    return learner
