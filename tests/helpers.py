import copy
import json
import multiprocessing
import random
import subprocess
import sys
import warnings
from pathlib import Path

import gymnasium
import numpy as np
from hypothesis import strategies as st

from garbage_env import Rules, views
from garbage_env.agents import StatefulAgent
from garbage_env.rules import FLAGS

ENV_ID = "garbage_env:Garbage-v0"
ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "tests" / "samples"
GARBAGE = [sys.executable, "-m", "garbage_env"]
DRAW, TAKE = 0, 1
TINY_DECK = {"copies": 3, "garbage": 1, "wilds": 2}  # It reshuffles in most rounds.
TINY = ["--steps", "1536"] + [
    f"--set={setting}"
    for setting in [
        "num_envs=16",
        "n_steps=8",
        "batch_size=64",
        "checkpoint_every=2",
        "evaluations=2",
        "eval_games=12",
        "final_games=12",
        "self_play=0.5",
        "pool_size=2",
        "pool_every=2",
    ]
]
WILD_RULES = [("never", True), ("always", True), ("always", False), ("except_last_round", True)]


def tiny(algorithm, more=""):
    """`TINY` for any algorithm, with some more `KEY=VALUE` settings."""
    chosen = dict(one.removeprefix("--set=").split("=") for one in TINY[2:])
    chosen |= {"learning_starts": 128, "gradient_steps": 2} if algorithm == "dqn" else {}
    chosen |= dict(one.split("=") for one in more.split())
    left_out = "batch_size" if algorithm == "a2c" else None
    return [
        algorithm,
        *TINY[:2],
        *(f"--set={key}={chosen[key]}" for key in chosen if key != left_out),
    ]


def slot(number):
    return number + 1


@st.composite
def rule_sets(draw):
    players = draw(st.integers(2, 4))
    sizes = st.integers(1, 10)
    wilds_finish, wilds_bounce = draw(st.sampled_from(WILD_RULES))
    return Rules(
        players=players,
        size=draw(sizes | st.lists(sizes, min_size=players, max_size=players)),
        copies=players + draw(st.sampled_from([1, 1, 2, 6])),
        garbage=draw(st.sampled_from([0, 1, 16])),
        wilds=draw(st.sampled_from([0, 2, 8, 30])),
        wilds_finish=wilds_finish,
        wilds_bounce=wilds_bounce,
        next_starter=draw(st.sampled_from(["winner", "after_winner", "rotate"])),
        **{flag: draw(st.booleans()) for flag in FLAGS if flag != "wilds_bounce"},
    )


def make(**keywords):
    return gymnasium.make(ENV_ID, **keywords).unwrapped


def make_vec(count, **keywords):
    return gymnasium.make_vec(ENV_ID, count, **keywords)


def last_legal(masks):
    """A policy for one mask or many: take when possible, and use the highest slot."""
    return 11 - np.asarray(masks)[..., ::-1].argmax(axis=-1)


def taking(number, wild):
    """A policy that takes a number and a wild with these chances, and picks any slot for a wild."""

    def policy(observations, masks):
        probabilities = masks / masks.sum(axis=1, keepdims=True)
        chances = np.where(views(observations).discard[:, 11], wild, number)
        rows = masks[:, TAKE] == 1
        probabilities[rows, :2] = np.stack([1 - chances, chances], axis=1)[rows]
        return probabilities

    return policy


def random_network(seed, scale=0.5):
    """A policy that tells all slots and discards apart."""
    weights = np.random.default_rng(seed).normal(0, scale, (152, 12))

    def network(observations, masks):
        odds = np.exp(observations @ weights) * masks
        return odds / odds.sum(axis=1, keepdims=True)

    return network


def sample(probabilities, generator):
    return (probabilities / generator.exponential(size=probabilities.shape)).argmax(axis=-1)


def standard_errors_from(expected, samples):
    return abs(np.mean(samples) - expected) / np.std(samples) * len(samples) ** 0.5


def wander(game, steps, seed=0):
    chooser = random.Random(seed)
    for _ in range(steps):
        if not (legal := game.legal_actions()):
            break
        game.step(chooser.choice(legal))
    return game


def until_reshuffled(game):
    while not (game.snapshot()["reshuffles"] or game.is_over):
        game.step(game.legal_actions()[0])
    return game


def same(one, other):
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(same(one[key], other[key]) for key in one)
    if isinstance(one, list | tuple):
        return len(one) == len(other) and all(map(same, one, other))
    return np.array_equal(one, other)


def python(code, **keywords):
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, timeout=300, **keywords
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def warns_only_of_illegal_actions(check, env):
    """Run a library's checker. It samples without the mask, so our warning of that is due."""
    env.action_space.seed(0)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        check(env)
    assert [
        str(one.message) for one in caught if "Use the action mask" not in str(one.message)
    ] == []


def sample_positions(players=2):
    env = make_vec(500, skip_forced=True, players=players)
    seen, info = env.reset(seed=0)
    for _ in range(8):
        seen, *_, info = env.step(last_legal(info["action_mask"]))
    return seen, info["action_mask"]


def forked(function, *arguments):
    """Start a function in a copy of this process, which need not import torch again."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*fork")
        child = multiprocessing.get_context("fork").Process(target=function, args=arguments)
        child.start()
    return child


def stored(text):
    """A stored snapshot or record as JSON data, with later options at their defaults, and no checksum."""
    data = json.loads(text)
    return data | {"rules": Rules().to_dict() | data["rules"], "checksum": None}


def hidden(snapshot):
    return [held for row in snapshot["tableaus"] for held in row if not held["up"]]


def with_hidden_cards_shuffled(snapshot, seed):
    snapshot, shuffler = copy.deepcopy(snapshot), random.Random(seed)
    down, stock = [held["card"] for held in hidden(snapshot)], snapshot["stock"]
    pools = [down, stock] if snapshot["reshuffles"] else [down + stock]
    cards = [card for pool in pools for card in shuffler.sample(pool, len(pool))]
    for held in hidden(snapshot):
        held["card"] = cards.pop(0)
    return snapshot | {"stock": cards}


def keys_in(data):
    """The keys at every depth, but for the rule options."""
    inside = [data[key] for key in data if key != "rules"] if isinstance(data, dict) else data
    own = set(data) if isinstance(data, dict) else set()
    return own.union(*(keys_in(one) for one in inside if isinstance(one, dict | list)))


class Historian(StatefulAgent):
    """Its choice hangs on all that it has seen in a match, so any leak changes the play."""

    def __init__(self):
        self.digests, self.starts = {}, 0

    def act(self, observations, masks, ids, starts):
        assert (ids.dtype, starts.dtype, len(set(ids))) == (np.int64, bool, len(masks))
        self.starts += starts.sum()
        for one, seen, is_new in zip(ids.tolist(), observations, starts, strict=True):
            self.digests[one] = hash((0 if is_new else self.digests[one], *seen.tolist()))
        takes = [self.digests[one] % 3 for one in ids.tolist()]
        return np.where(takes, last_legal(masks), masks.argmax(axis=1))
