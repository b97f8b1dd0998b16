"""An agent that searches, with `Game.from_observation`: python search.py [MATCHES]

Or: garbage arena examples/search.py:search greedy --rule size=4 --rule single_round=yes --games 500

For each choice, imagine some worlds that fit all that is public, try each action in each world, and
play the round out. All actions meet the same worlds, so much of the luck of the cards cancels.
"""

import sys
import zlib

import numpy as np

from garbage_env import TAKE, Game, arena, views

WORLDS = 200
CAUTION = 1.5  # Standard errors by which an action must beat the habit. Most leads are noise.


def habit(legal: list[int]) -> int:
    """What `greedy` plays."""
    return TAKE if TAKE in legal else legal[0]


def wins(world: Game, action: int) -> bool:
    game = world.clone()
    game.step(action)
    while game.winner is None:
        game.step(habit(game.legal_actions()))
    return game.winner == 0  # The observer's seat.


def choose(observation: np.ndarray) -> int:
    seed = zlib.crc32(observation.tobytes())  # So that a position always gets the same answer.
    seen = views(observation := observation.copy())
    seen.single_round[...] = not seen.finisher.any()  # Look no further than this round.
    game = Game.from_observation(observation, seed)
    legal = game.legal_actions()
    if seen.finisher.any() or (game.rules.wilds_bounce and TAKE not in legal):
        return habit(legal)  # The round is decided, or the wild can move again later.
    worlds = [game.resample(seed + number) for number in range(WORLDS)]
    results = np.array([[wins(world, action) for world in worlds] for action in legal], int)
    leads = results - results[legal.index(habit(legal))]
    sure_leads = leads.sum(axis=1) - CAUTION * np.sqrt(np.abs(leads).sum(axis=1))
    return legal[sure_leads.argmax()] if sure_leads.max() > 0 else habit(legal)


def search(observations: np.ndarray, masks: np.ndarray) -> list[int]:
    return [choose(observation) for observation in observations]


if __name__ == "__main__":
    matches = int(sys.argv[1]) if sys.argv[1:] else 2000
    few_copies = {"wilds_finish": "always", "wilds_bounce": False, "copies": 3, "garbage": 30}
    for title, rules in (("No bouncing, 3 copies", few_copies), ("The default deck", None)):
        result = arena.play([search, "greedy"], rules, size=4, single_round=True, games=matches)
        print(f"{title}: search wins {result.agents[0].best_estimate.percent()} against greedy")
