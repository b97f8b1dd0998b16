"""An agent with a memory: it counts the cards from "recent" observations.

Run this file, or: garbage arena examples/card_counter.py:agent greedy
"""

import numpy as np

from garbage_env import agents, arena, views


class CardCounter(agents.StatefulAgent):
    """Rebuilds the full observation, and leaves the choice to an agent that needs one."""

    observation = "recent"

    def __init__(self, chooser: agents.Agent) -> None:
        self.chooser = chooser
        self.pools = np.zeros((0, 2, 12))  # By id: the unseen cards of the stock, and face down.
        self.reshuffled = np.zeros(0, bool)

    def act(self, observations: np.ndarray, masks: np.ndarray, ids: np.ndarray, starts: np.ndarray):
        if (more := ids.max() + 1 - len(self.pools)) > 0:
            self.pools = np.pad(self.pools, ((0, more), (0, 0), (0, 0)))
            self.reshuffled = np.pad(self.reshuffled, (0, more))
        seen = views(observations)
        deck = np.rint(1000 * np.column_stack([seen.copies] * 10 + [seen.garbage, seen.wild_cards]))

        # Wherever `starts` is true, so is `dealt`.
        dealt, reshuffled = seen.dealt[:, None] == 1, seen.reshuffled[:, None] == 1
        face_down = np.where(dealt, deck, self.pools[ids, 1]) - np.rint(seen.face_down_pool * deck)
        stock = np.where(reshuffled, deck - face_down, np.where(dealt, deck, self.pools[ids, 0]))
        stock -= np.rint(seen.stock_pool * deck)
        self.pools[ids, 0], self.pools[ids, 1] = stock, face_down
        self.reshuffled[ids] = reshuffled[:, 0] | (self.reshuffled[ids] & ~dealt[:, 0])

        # Until a reshuffle, the stock's pool holds the face-down cards too.
        shared = ~self.reshuffled[ids] & (seen.endless_deck == 0)
        in_stock = stock.sum(axis=1) - shared * seen.face_down.sum(axis=(1, 2))
        seen.stock_pool[:], seen.face_down_pool[:] = (stock, face_down) / np.maximum(deck, 1)
        seen.stock_size[:], seen.reshuffled[:] = in_stock / deck.sum(axis=1), self.reshuffled[ids]
        return self.chooser(observations, masks)


agent = CardCounter(agents.make("counter"))

if __name__ == "__main__":
    # Counting pays where a wild stays on its slot, and each number has few copies.
    rules = {"wilds_finish": "always", "wilds_bounce": False, "copies": 3, "garbage": 30}
    print(arena.play([agent, "greedy"], rules, games=4000))
