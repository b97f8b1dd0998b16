"""Information-set search with `Game.resample` and `Game.clone`: python search.py [MATCHES]

For each choice, imagine some worlds that fit all that is public, try each action in each world, and
play the round out. All actions meet the same worlds, so the luck of the cards mostly cancels.
"""

import random
import sys

from scipy.stats import binomtest

from garbage_env import Game, Rules

RULES = Rules(size=4, single_round=True)
WORLDS = 24


def play_out(game: Game, action: int) -> int | None:
    game.step(action)
    while game.winner is None:
        game.step(game.legal_actions()[-1])  # Take what can be taken.
    return game.winner


def search(game: Game, chooser: random.Random) -> int:
    legal = game.legal_actions()
    if len(legal) == 1:
        return legal[0]
    worlds = [game.resample(chooser.getrandbits(64)) for _ in range(WORLDS)]
    return max(
        legal,
        key=lambda action: sum(play_out(world.clone(), action) == game.to_move for world in worlds),
    )


def main(matches: int) -> None:
    chooser, wins = random.Random(0), 0
    for number in range(matches):
        game, seat = Game(RULES, seed=number), number % 2
        while game.winner is None:
            game.step(
                search(game, chooser)
                if game.to_move == seat
                else chooser.choice(game.legal_actions())
            )
        wins += game.winner == seat
    low, high = binomtest(wins, matches).proportion_ci()
    print(f"search wins {wins / matches:.2%} ({low:.2%} to {high:.2%}) of rounds against random")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 4000)
