import gzip
import json
import signal
import subprocess
import time

import numpy as np
import pytest
from helpers import GARBAGE, SAMPLES, stored
from PIL import Image

import garbage_env
from garbage_env import InputError, arena, records
from garbage_env.game import events
from garbage_env.records.matches import Replay

SAMPLE = SAMPLES / "record-1.jsonl"


@pytest.mark.slow
def test_the_arena_records_the_matches_that_it_counted(tmp_path):
    table = ["random", "optimal"]
    result = arena.play(table, games=40, record=tmp_path / "games.jsonl")
    assert result == arena.play(table, games=40)
    matches = list(records.read(tmp_path / "games.jsonl"))
    assert (
        np.mean([match.agents[match.winner] == "random" for match in matches])
        == result.agents[0].win_rate.mean
    )
    assert np.mean([len(match.actions) for match in matches]) == result.steps_per_match


def test_a_replay_does_not_lean_on_the_generator():
    match, endings = next(records.read(SAMPLE)), []
    for seed in range(3):
        replay = Replay(match)
        replay.state.resample(seed)
        assert sum(1 for _ in replay.steps()) == len(match.actions)
        endings.append(events.view(replay.game))
    assert endings[0] == endings[1] == endings[2]


def test_stored_records_of_format_1_open_whole():
    written = [match.to_line() for match in records.read(SAMPLE)]
    upgrade = {"format": 2, "probabilities": []}
    expected = [stored(line) | upgrade for line in SAMPLE.read_text().splitlines()]
    assert list(map(stored, written)) == expected
    assert list(map(records.Match.from_line, written)) == list(records.read(SAMPLE))


def test_stored_records_of_format_2_open_whole():
    sample = SAMPLES / "record-2.jsonl"
    written = [match.to_line() for match in records.read(sample)]
    assert list(map(stored, written)) == list(map(stored, sample.read_text().splitlines()))
    assert {None, 0.7, 1} < {one for match in records.read(sample) for one in match.probabilities}


def edited(key, change):
    def edit(line):
        data = json.loads(line)
        return json.dumps(data | {key: change(data[key])})

    return edit


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda line: line[:-30], "cut short"),
        (edited("format", lambda _: 3), "newer"),
        (edited("winner", lambda seat: 1 - seat), "wins, not"),
        (edited("actions", lambda actions: [11, *actions]), "step 1: action 11"),
        (edited("actions", lambda actions: actions[:-1]), "do not end"),
        (edited("cards", lambda cards: cards[:-1]), "run out"),
        (edited("cards", lambda cards: [*cards, 1]), "do not end"),
        (edited("agents", lambda _: ["me", "you"]), "edited"),
    ],
)
def test_check_names_the_bad_line(refused, tmp_path, edit, cause):
    line = SAMPLE.read_text().splitlines()[0]
    (tmp_path / "bad.jsonl").write_text(f"{line}\n\n{edit(line)}\n{line}\n")
    message = refused("replay", tmp_path / "bad.jsonl", "--check")
    assert "line 3" in message and cause in message


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0", "a PNG picture"),
        (gzip.compress(SAMPLE.read_bytes()), "unpack it"),
        (bytes(range(1, 256)) * 3, "not text"),
        (json.dumps({"format": 1, "against": {}}, indent=2).encode(), "a run's results"),
        ((SAMPLES / "snapshot-2.json").read_bytes(), "a snapshot"),
        (json.dumps(json.loads(SAMPLE.read_text().split()[0]), indent=1).encode(), "own"),
        (b"name,wins\nAnn,3\n", "text that starts with 'name,wins'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_of_another_kind_gets_its_name_and_what_it_is(refused, tmp_path, content, cause):
    (file := tmp_path / "wrong").write_bytes(content)
    message = refused("replay", file)
    assert f"{file} is no record" in message and cause in message
    with pytest.raises(InputError, match="is no record"):
        records.load_arrays(file)


@pytest.mark.slow
def test_bad_lines_block_no_other_match(garbage, refused, tmp_path):
    line = SAMPLE.read_text().splitlines()[0]
    cut_at_a_brace = line[: line.index("}") + 1]
    (file := tmp_path / "bad.jsonl").write_text(f"notes\n{line}\n{cut_at_a_brace}\n{line}\n")
    code, out, _ = garbage("replay", file)
    assert code == 2 and out.count("the match is won") == 2
    assert "line 1: it is no match" in out and "line 3: it is cut short" in out
    assert "Also bad: line 3. Valid matches: 2 of 4" in refused("replay", file, "--check")
    assert garbage("replay", file, "--match", 4)[0] == 0


def test_a_byte_that_is_not_utf_8_blocks_no_other_match(refused, tmp_path):
    line = SAMPLE.read_bytes().splitlines()[0]
    edited_as_ansi = line.replace(b'"agents":["', b'"agents":["\xe9')
    (file := tmp_path / "bad.jsonl").write_bytes(b"\n".join([line, edited_as_ansi, line]))
    message = refused("replay", file, "--check")
    assert "line 2: it was edited" in message and "Valid matches: 2 of 3" in message


def test_a_card_that_the_deck_has_run_out_of_is_caught():
    match = records.Match(
        garbage_env.Rules(size=1, copies=3), ("a", "b"), 0, (0,) * 5, (5, 5, 5, 5, 1, 2), 0
    )
    with pytest.raises(InputError, match="step 4: card 5 turns up where none is left"):
        records.Match.from_line(match.to_line())


def test_a_killed_writer_leaves_its_finished_matches(tmp_path):
    file = tmp_path / "games.jsonl"
    run = subprocess.Popen(
        [
            *GARBAGE,
            "arena",
            "greedy",
            "random",
            "--games=1e8",
            "--no-luck",
            "--rule=size=1",
            "--record",
            file,
        ]
    )
    while not (file.exists() and file.stat().st_size > 5000):
        assert run.poll() is None
        time.sleep(0.01)
    run.send_signal(signal.SIGKILL)
    run.wait()
    lines = file.read_text().split("\n")[:-1]
    stream = records.read(file)
    assert [next(stream).to_line() for _ in lines] == lines


def test_a_writer_adds_to_a_record_and_leaves_other_files_alone(tmp_path):
    match, file = next(records.read(SAMPLE)), tmp_path / "games.jsonl"
    file.write_text(match.to_line())
    with records.Writer(file) as writer:
        writer.write(match)
    assert list(records.read(file)) == [match, match]
    file.write_text("my thesis")
    with pytest.raises(InputError, match="another file"):
        records.Writer(file)
    assert file.read_text() == "my thesis"


@pytest.mark.slow
def test_replay_marks_mistakes_and_makes_a_gif(garbage, refused, tmp_path):
    code, out, _ = garbage("replay", SAMPLE, "--match", "1")
    assert code == 0 and "Mistake: leaves a needed number" in out and "points" in out
    assert garbage("replay", SAMPLE, "--gif", tmp_path / "round.gif", "--round", "1")[0] == 0
    assert Image.open(tmp_path / "round.gif").n_frames > 5
    assert "no round 99" in refused(
        "replay", SAMPLE, "--gif", tmp_path / "none.gif", "--round", "99"
    )
    assert "no match 9" in refused("replay", SAMPLE, "--match", "9")
