"""The rules run without compilation, where a debugger and coverage can see them."""

import os

import numpy as np
import pytest
from helpers import ROOT, python

CODE = """
import json, sys
import playthroughs
from garbage_env import Game

for line in list(open("samples/release-1/played.jsonl"))[:72:5]:
    case = json.loads(line)
    actions, digest = case.pop("actions"), case.pop("digest")
    assert playthroughs.replay(playthroughs.start(**case), actions) == digest, case

called = set()
sys.settrace(lambda frame, *_: called.add(frame.f_code.co_name))
Game(seed=0).step(0)
print(*called)
"""


@pytest.mark.slow
def test_the_interpreted_kernel_plays_the_stored_games_in_plain_sight():
    variables = os.environ | {"NUMBA_DISABLE_JIT": "1", "PYTHONWARNINGS": "error::RuntimeWarning"}
    called = python(CODE, cwd=ROOT / "tests", env=variables).split()
    assert {"deal", "begin", "carry_on", "end_turn"} <= set(called)


VARIED = """
import hashlib, garbage_env
decks = [{"copies": 3, "garbage": 1, "wilds": 0}, {"endless_deck": True, "size": 1}]
envs = garbage_env.batch_env(4, decks, random_sizes=True, observation="recent", skip_forced=True)
step, digest = envs.reset(seed=0), hashlib.sha256()
for _ in range(100):
    step = envs.step(step.masks.argmax(1))
    digest.update(step.observations.tobytes() + step.rewards.tobytes())
print(digest.hexdigest())
"""


@pytest.mark.slow
def test_it_varies_matches_and_shows_recent_cards_as_the_compiled_one_does(capsys):
    exec(VARIED, {})
    assert python(VARIED, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}) == capsys.readouterr().out


NETWORK = """
import numba, numpy as np
from garbage_env.kernel.support import dense, interpreted, jit, vectors

def evaluate(weights, widths, counts, activations):
    cards, some = vectors.of_counts(counts), vectors.of_set(0b1000_0110_1001)
    parts = (cards, cards * some, cards == 2, some / vectors.at_least(cards - 1, 0.5))
    vectors.store(activations, 0, vectors.totals(parts) * 0.1 + vectors.load(activations, 0))
    return dense.run(weights, widths, activations)

rng = np.random.default_rng(0)
rows, counts = rng.normal(0, 0.4, (2 * 5 + 65, 32)).astype(np.float32), rng.integers(4, size=12)
evaluate = interpreted.entry(evaluate) if jit.INTERPRETED else numba.njit(evaluate)
for weights in (rows, dense.packed(rows)):
    activations = np.ones(dense.ACTIVATIONS, np.float32)
    at = evaluate(weights, np.array([4, 64, 32]), counts.astype(np.int16), activations)
    print(*activations[at : at + 32])
"""


def test_its_vectors_and_networks_compute_what_the_compiled_ones_do(capsys):
    exec(NETWORK, {})
    plain = python(NETWORK, env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    compiled = np.loadtxt(capsys.readouterr().out.splitlines())
    assert np.loadtxt(plain.splitlines()) == pytest.approx(compiled, abs=1e-4)
    assert 0 < np.abs(compiled[0] - compiled[1]).max() < np.abs(compiled[0]).max() / 50
