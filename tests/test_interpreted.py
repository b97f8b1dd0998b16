"""The rules run without compilation, where a debugger and coverage can see them."""

import os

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


def test_it_varies_matches_and_shows_recent_cards_as_the_compiled_one_does(capsys):
    exec(VARIED, {})
    assert python(VARIED, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}) == capsys.readouterr().out
