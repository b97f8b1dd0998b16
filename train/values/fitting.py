"""Fits the solver's networks by self-play. `make values` runs it for each number of players."""

import argparse
import collections
import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch

from garbage_env.kernel.entries.rollouts import SAMPLE
from garbage_env.output import files
from garbage_env.train import random_rules
from garbage_env.train.values import targets
from garbage_env.train.values.networks import ValueNetworks
from garbage_env.values import fitted, networks

# By players: the hidden layers of the value network and of the luck network.
HIDDEN = {
    2: ((64, 64, 32), (32,)),
    3: ((96, 64, 64), (64, 32)),
    4: ((96, 64, 64), (64, 32)),
}
RULE_SETS, ITERATIONS, SEED = 3000, 1200, 0
_WEIGHT_SETS = 8
# An iteration plays some cards under each of some rule sets, and learns from the last few.
_RULES_PER_BATCH, _CARDS, _BUFFERED = 48, 1024, 4
_UPDATES, _CARDS_PER_UPDATE = 24, 64
_LEARNING_RATE, _WARM_UP = 3e-3, 5

Batch = dict[str, torch.Tensor]


def untrained(players: int) -> ValueNetworks:
    return ValueNetworks(players, *HIDDEN[players], _WEIGHT_SETS)


def collect(model: ValueNetworks, rollouts: Sequence[targets.Rollouts]) -> Batch:
    samples, tensors = np.zeros((len(rollouts), _CARDS), SAMPLE), model.tensors()
    for rollout, row in zip(rollouts, samples, strict=True):
        rollout.collect(tensors, row)
    rules = np.array([networks.rule_features(rollout.rules) for rollout in rollouts], np.float32)
    arrays = targets.td_targets(samples, model.players) | {"rules": rules[:, None]}
    return {name: torch.tensor(array) for name, array in arrays.items()}


def _learn(model: ValueNetworks, optimizer: torch.optim.Optimizer, buffer: Sequence[Batch]) -> None:
    data = {name: torch.cat([batch[name] for batch in buffer]) for name in buffer[0]}
    rules = data.pop("rules")[:, 0]
    for _ in range(_UPDATES):
        rows = torch.randperm(len(rules))[:_RULES_PER_BATCH]
        cards = torch.randint(_CARDS, (len(rows), _CARDS_PER_UPDATE)) + rows[:, None] * _CARDS
        batch = {
            name: array.flatten(0, 1).index_select(0, cards.ravel()).unflatten(0, cards.shape)
            for name, array in data.items()
        }
        optimizer.zero_grad()
        model.losses(rules[rows], batch)[-1].backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()


def fit(players: int, iterations: int) -> networks.Tensors:
    # SOAP leaves two thirds of the error that Adam does, in the same time.
    from pytorch_optimizer import SOAP

    torch.set_num_threads(1)
    torch.manual_seed(SEED)
    model = untrained(players)
    optimizer = SOAP(
        model.parameters(), betas=(0.95, 0.98), weight_decay=0, precondition_frequency=20
    )
    rule_sets = random_rules.curriculum(players, RULE_SETS, SEED)
    stakes, duels = targets.rough_stakes(players), functools.cache(fitted.duels_for)

    @functools.cache
    def rollout(index: int) -> targets.Rollouts:
        return targets.Rollouts(rule_sets[index], duels(rule_sets[index]), stakes, index)

    buffer: collections.deque[Batch] = collections.deque(maxlen=_BUFFERED)
    errors = []
    for iteration in range(1, iterations + 1):
        indices = torch.randperm(len(rule_sets))[:_RULES_PER_BATCH].tolist()
        buffer.append(collect(model, [rollout(index) for index in indices]))
        with torch.no_grad():  # On cards that it has not learned from.
            errors.append(
                [part.mean() for part in model.losses(buffer[-1]["rules"][:, 0], buffer[-1])[:2]]
            )
        share = min(iteration / _WARM_UP, 1, (iterations + 1 - iteration) / (0.8 * iterations))
        optimizer.param_groups[0]["lr"] = _LEARNING_RATE * share
        _learn(model, optimizer, buffer)
        if iteration % 20 == 0 or iteration == iterations:
            odds, luck = np.mean(errors[-20:], axis=0)
            print(
                f"{iteration}/{iterations}: errors {odds:.3%} (odds), {luck:.3%} (luck)", flush=True
            )
    return model.tensors()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("players", type=int, choices=HIDDEN)
    parser.add_argument("--iterations", type=int, default=ITERATIONS, help="fewer, for a trial")
    parser.add_argument("--out", type=Path, default=networks.FOLDER, help="the folder to write to")
    parsed = parser.parse_args()
    file = networks.file_for(parsed.players, parsed.out)
    files.check_writable(file)
    tensors = fit(parsed.players, parsed.iterations)
    files.write(file, safetensors.numpy.save(dict(tensors)))


if __name__ == "__main__":
    main()
