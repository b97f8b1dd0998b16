"""Seeded mutations of every stored format: each gives something valid, or our own error."""

import copy
import json
import random

import numpy as np
import pytest
from helpers import SAMPLES, TINY_DECK, wander

import garbage_env
from garbage_env import Game, GarbageError, agents, records, rules
from garbage_env.agents import tensor_files
from garbage_env.game.observations import SLICES
from garbage_env.train.config import settings

ODD = [
    None,
    True,
    False,
    -1,
    0,
    1,
    2,
    3,
    10,
    11,
    511,
    2**31,
    2**70,
    1.5,
    float("nan"),
    "",
    "W",
    "G",
    "wild",
    "over",
    [],
    {},
    [[]],
    [1] * 600,
]
TRIES = 1500


def mutated_data(data, chooser):
    data = copy.deepcopy(data)
    for _ in range(chooser.choice([1, 1, 2, 3])):
        holder = data
        while True:
            key = chooser.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if not (
                isinstance(holder[key], dict | list) and holder[key] and chooser.random() < 0.8
            ):
                break
            holder = holder[key]
        if chooser.random() < 0.15 and len(holder) > 1:
            del holder[key]
        else:
            holder[key] = copy.deepcopy(chooser.choice(ODD))
    return data


def mutated_bytes(content, chooser):
    at, span = chooser.randrange(len(content)), chooser.choice([0, 1, 1, 8, 200])
    inserts = [
        b"",
        chooser.randbytes(chooser.randint(1, 4)),
        b"[" * 3000,
        b"9" * 5000,
        b"e999",
        b"\n",
        b'"',
        b"\0",
        content[:at][-40:],
    ]
    return content[:at] + chooser.choice(inserts) + content[at + span :]


def written(file, content):
    file.unlink(missing_ok=True)  # Writing over a file makes some file systems wait for the disk.
    file.write_bytes(content)
    return file


def outcomes(read, inputs):
    """How many were accepted, and how many refused. Any other exception fails the test."""
    refusals = 0
    for one in inputs:
        try:
            read(one)
        except GarbageError:
            refusals += 1
    return TRIES - refusals, refusals


@pytest.mark.parametrize(
    "options",
    [
        TINY_DECK | {"size": 3},
        {"players": 3, "size": 2, "last_turn": True},
        {"endless_deck": True, "size": [1, 3]},
    ],
)
@pytest.mark.slow
def test_snapshots(options):
    chooser = random.Random(0)
    env = garbage_env.env(**options)
    env.reset(seed=0, options={"deck": [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]})
    snapshots = [
        wander(env.game.clone(), steps).snapshot() | {"env": env.snapshot()["env"]}
        for steps in range(80)
    ]

    def plays_to_the_end(snapshot):
        game = Game.from_snapshot(snapshot)
        assert 0 <= game.observe().min() <= game.observe().max() <= 1
        for resumed in (game.resample(0), game):
            assert Game.from_snapshot(wander(resumed, 100_000).snapshot()).is_over

    assert (
        min(
            outcomes(
                plays_to_the_end,
                (mutated_data(chooser.choice(snapshots), chooser) for _ in range(TRIES)),
            )
        )
        > 30
    )


@pytest.mark.parametrize(
    ("sample", "read"),
    [
        ("snapshot-1.json", lambda file: wander(Game.from_snapshot(file), 20)),
        ("record-1.jsonl", lambda file: list(records.read(file))),
        ("run-1/settings.toml", settings.load),
        ("rules-1.toml", lambda file: Game(rules.load_options(file))),
        ("run-1/policy.safetensors", agents.make),
    ],
)
@pytest.mark.slow
def test_files(tmp_path, sample, read):
    chooser, content = random.Random(0), (SAMPLES / sample).read_bytes()
    read(SAMPLES / sample)

    def through_a_file(mutant):
        read(written(tmp_path / "mutant.file", mutant))

    assert (
        outcomes(through_a_file, (mutated_bytes(content, chooser) for _ in range(TRIES)))[1] > 500
    )


def test_record_fields():
    chooser, data = (
        random.Random(0),
        json.loads((SAMPLES / "record-1.jsonl").read_text().splitlines()[1]),
    )
    lines = (json.dumps(mutated_data(data, chooser)) for _ in range(TRIES))
    assert outcomes(records.Match.from_line, lines)[1] > 1000


@pytest.mark.slow
def test_weight_headers_with_a_valid_checksum(tmp_path):
    chooser, game = random.Random(0), Game(seed=0)
    tensors, header = tensor_files.read(SAMPLES / "run-1" / "policy.safetensors", "weights", 1)

    def plays(mutant):
        file = written(tmp_path / "weights", tensor_files.encode(tensors, mutant))
        assert agents.make(file)(game.observe(), game.action_mask()) == 0

    assert min(outcomes(plays, (mutated_data(header, chooser) for _ in range(TRIES)))) > 30


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", agents.NAMES)
def test_agents_survive_any_observation(name):
    chooser, agent = np.random.default_rng(0), agents.make(name)
    observations = np.tile(wander(Game(seed=0), 9).observe(), (TRIES, 1))
    noise = chooser.choice(np.array([0, 1, 0.5, -3, 1e30, np.nan], np.float32), observations.shape)
    wrong = chooser.random(observations.shape) < 0.2
    wrong[:, SLICES["players"].start :] = False
    masks = chooser.random((TRIES, 12)) < 0.5
    masks[:, 0] = True
    assert masks[np.arange(TRIES), agent(np.where(wrong, noise, observations), masks)].all()
