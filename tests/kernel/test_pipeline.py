"""Our own compiler pipeline, and stock Numba in its place."""

import importlib.util
import re
from typing import NamedTuple

import numba
import numpy as np
import pytest
from helpers import ROOT, python

from garbage_env.kernel.support import jit

tuned_only = pytest.mark.skipif(not jit.TUNED, reason="this Numba is used as it is")


def our_pipeline():
    return importlib.import_module("garbage_env.kernel.support.passes").EntryCompiler


PLAY = """
import json, playthroughs
from garbage_env import arena

for line in list(open("samples/release-1/played.jsonl"))[:72:5]:
    case = json.loads(line)
    actions, digest = case.pop("actions"), case.pop("digest")
    assert playthroughs.replay(playthroughs.start(**case), actions) == digest, case
for one in arena.play(["counter", "random"], games=200, size=3, endless_deck=True).agents:
    print(one.win_rate.mean, one.adjusted_win_rate.mean, one.regret_per_match.mean)
"""
AS_UNTESTED = """
import sys, numba
numba.__version__ = "99.0.0"
{}
ours = [name for name in sys.modules if name.startswith("garbage_env.")]
classes = [one for name in ours for one in vars(sys.modules[name]).values() if isinstance(one, type)]
bases = {{base for one in classes if one.__module__ in ours for base in one.__bases__}}
print(*sorted(base.__name__ for base in bases if base.__module__.startswith("numba")))
"""


@pytest.mark.slow
def test_an_untested_numba_is_used_as_it_is_and_deals_the_same_games(capsys, monkeypatch):
    monkeypatch.chdir(ROOT / "tests")
    exec(PLAY, {})
    *rates, extended = python(AS_UNTESTED.format(PLAY)).splitlines()
    assert np.loadtxt(rates) == pytest.approx(
        np.loadtxt(capsys.readouterr().out.splitlines()), abs=1e-6
    )
    assert set(extended.split()) <= {"Listener", "PrimitiveModel", "Type"}  # All are public.


def test_the_tested_numbas_are_the_oldest_and_the_pinned():
    oldest = re.search(r'"numba>=(.*)"', (ROOT / "pyproject.toml").read_text())[1]
    pinned = re.search(r"\nnumba==(.*)", (ROOT / "requirements" / "pinned.txt").read_text())[1]
    assert (f"{oldest}.0", pinned) == jit.TESTED_NUMBAS


class Pair(NamedTuple):
    grid: np.ndarray
    records: np.ndarray


class Nest(NamedTuple):
    scale: float
    pair: Pair


@jit.shared
def shuffle_about(nest, at):
    grid, record = nest.pair.grid, nest.pair.records[at]
    record.cells[at, -1] = grid[at, 1] * nest.scale
    record.marks[at] = record.cells[1][at] > at**2
    grid[-1, at] = record.cells[np.uint64(1), 0] // 2 + record.marks[0] - len(record.cells[0])


@tuned_only
@pytest.mark.parametrize("order", "CF")
def test_our_short_instructions_do_what_python_does(order):
    def run(nest):
        for at in range(-2, 2):
            shuffle_about(nest, at)

    def made():
        kind = np.dtype([("marks", np.int8, 3), ("cells", np.int16, (2, 3))], align=True)
        records = np.zeros(3, kind).view(np.recarray)
        records.cells = np.arange(18).reshape(3, 2, 3) - 4
        return Nest(3.0, Pair(np.arange(12.0).reshape(4, 3).copy(order), records))

    compiled, plain = made(), made()
    numba.njit(pipeline_class=our_pipeline())(run)(compiled)
    run(plain)
    for ours, theirs, before in zip(compiled.pair, plain.pair, made().pair, strict=True):
        assert ours.tobytes() == theirs.tobytes() != before.tobytes()


@tuned_only
def test_a_shared_function_stays_one_function_whoever_calls_it():
    @jit.shared
    def kept_apart(x):
        return x * x + 1

    @jit.inner
    def merged(x):
        return kept_apart(x) + kept_apart(x + 1)

    compiled = numba.njit(pipeline_class=our_pipeline())(lambda x: merged(x))
    assert compiled(2) == 15
    defined = re.findall(r"^define .*", compiled.inspect_llvm(compiled.signatures[0]), re.MULTILINE)
    assert [sum(name in line for line in defined) for name in ("kept_apart", "merged")] == [1, 0]
