"""Fits the solver's networks by self-play. `make values` runs it for each number of players."""

import argparse
import collections
import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch

from garbage_env.kernel.entries.rollouts import LESSON
from garbage_env.output import files
from garbage_env.train.values import targets
from garbage_env.train.values.networks import ValueNetworks
from garbage_env.values import fitted, networks

# By players: the hidden layers of the value network and of the luck network, and the laps to fit.
PLANS = {
    2: ((64, 64, 32), (32,), 1200),
    3: ((96, 64, 64), (64, 32), 1200),
    4: ((96, 64, 64), (64, 32), 1200),
}
RULE_SETS, SEED = 3000, 0
_WEIGHT_SETS = 8
# A lap plays some cards under each of some rule sets, and then learns from the last few laps.
_RULES_A_LAP, _CARDS, _LAPS_KEPT = 48, 1024, 4
_STEPS_A_LAP, _CARDS_A_STEP = 24, 64
_LEARNING_RATE, _WARM_UP_LAPS = 3e-3, 5

Batch = dict[str, torch.Tensor]


def untrained(players: int) -> ValueNetworks:
    return ValueNetworks(players, *PLANS[players][:2], _WEIGHT_SETS)


def lap_at(model: ValueNetworks, tables: Sequence[targets.Practice]) -> Batch:
    lessons, tensors = np.zeros((len(tables), _CARDS), LESSON), model.tensors()
    for table, row in zip(tables, lessons, strict=True):
        table.play(tensors, row)
    rules = np.array([networks.mixer_inputs(table.rules) for table in tables], np.float32)
    arrays = targets.targets(lessons, model.players) | {"rules": rules[:, None]}
    return {name: torch.tensor(array) for name, array in arrays.items()}


def _learn(model: ValueNetworks, optimizer: torch.optim.Optimizer, laps: Sequence[Batch]) -> None:
    kept = {name: torch.cat([lap[name] for lap in laps]) for name in laps[0]}
    rules = kept.pop("rules")[:, 0]
    for _ in range(_STEPS_A_LAP):
        rows = torch.randperm(len(rules))[:_RULES_A_LAP]
        cards = torch.randint(_CARDS, (len(rows), _CARDS_A_STEP)) + rows[:, None] * _CARDS
        batch = {
            name: array.flatten(0, 1).index_select(0, cards.ravel()).unflatten(0, cards.shape)
            for name, array in kept.items()
        }
        optimizer.zero_grad()
        model.losses(rules[rows], batch)[-1].backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()


def fit(players: int, laps: int) -> networks.Tensors:
    # SOAP leaves two thirds of the error that Adam does, in the same time.
    from pytorch_optimizer import SOAP

    torch.set_num_threads(1)
    torch.manual_seed(SEED)
    model = untrained(players)
    optimizer = SOAP(
        model.parameters(), betas=(0.95, 0.98), weight_decay=0, precondition_frequency=20
    )
    listed = targets.curriculum(players, RULE_SETS, SEED)
    stakes, duels = targets.rough_stakes(players), functools.cache(fitted.duels_for)

    @functools.cache
    def table(place: int) -> targets.Practice:
        return targets.Practice(listed[place], duels(listed[place]), stakes, place)

    kept: collections.deque[Batch] = collections.deque(maxlen=_LAPS_KEPT)
    errors = []
    for lap in range(1, laps + 1):
        places = torch.randperm(len(listed))[:_RULES_A_LAP].tolist()
        kept.append(lap_at(model, [table(place) for place in places]))
        with torch.no_grad():  # On cards that it has not learned from.
            errors.append(
                [part.mean() for part in model.losses(kept[-1]["rules"][:, 0], kept[-1])[:2]]
            )
        share = min(lap / _WARM_UP_LAPS, 1, (laps + 1 - lap) / (0.8 * laps))
        optimizer.param_groups[0]["lr"] = _LEARNING_RATE * share
        _learn(model, optimizer, kept)
        if lap % 20 == 0 or lap == laps:
            odds, luck = np.mean(errors[-20:], axis=0)
            print(f"lap {lap} of {laps}: errors {odds:.3%} (odds), {luck:.3%} (luck)", flush=True)
    return model.tensors()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("players", type=int, choices=PLANS)
    parser.add_argument("--laps", type=int, help="fewer, for a trial")
    parser.add_argument("--out", type=Path, default=networks.FOLDER, help="the folder to write to")
    parsed = parser.parse_args()
    file = networks.file_for(parsed.players, parsed.out)
    files.check_writable(file)
    tensors = fit(parsed.players, parsed.laps or PLANS[parsed.players][-1])
    files.write(file, safetensors.numpy.save(dict(tensors)))


if __name__ == "__main__":
    main()
