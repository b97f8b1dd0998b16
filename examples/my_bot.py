"""Your own bot. Run this file, or: garbage arena examples/my_bot.py:picky greedy"""

import numpy as np

from garbage_env import TAKE, arena, views


def picky(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """Take a discarded number, but never a wild (the last of the 12 kinds of card)."""
    take = (masks[:, TAKE] == 1) & (views(observations).discard[:, -1] == 0)
    return np.where(take, TAKE, masks.argmax(axis=1))


if __name__ == "__main__":
    print(arena.play([picky, "greedy"]))
