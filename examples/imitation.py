"""Learns to play from a record alone, by copying its choices: python imitation.py [MATCHES]"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from torch import nn

import garbage_env
from garbage_env import arena, records
from garbage_env.train import SlotExtractor

TEACHER, EPOCHS, BATCH = "numbers_only", 4, 256


def main(matches: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        record = Path(folder, "games.jsonl")
        arena.play([TEACHER, TEACHER], games=matches, luck=False, record=record)
        data = records.load_arrays(record, skip_forced=True)

    torch.manual_seed(0)
    features = SlotExtractor(garbage_env.GarbageEnv().observation_space, seats=2)
    net = nn.Sequential(features, nn.Linear(features.features_dim, 12))
    optimiser = torch.optim.Adam(net.parameters(), lr=0.01)

    def scores(observations: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        return net(torch.as_tensor(observations)).masked_fill(torch.as_tensor(masks == 0), -1e8)

    for _ in range(EPOCHS):
        for rows in torch.randperm(len(data.actions)).split(BATCH):
            guesses = scores(data.observations[rows.numpy()], data.masks[rows.numpy()])
            optimiser.zero_grad()
            nn.functional.cross_entropy(guesses, torch.as_tensor(data.actions)[rows]).backward()
            optimiser.step()

    def pupil(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return scores(observations, masks).argmax(dim=1).numpy()

    for agent in (pupil, TEACHER):
        result = arena.play([agent, "greedy"], games=4000, seed=1).agents[0]
        print(f"{result.name} wins {result.best_estimate.percent()} of matches against greedy")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
