import errno
import gzip
import json
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import GARBAGE, SAMPLES, last_legal, rule_sets, same, stored
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import garbage_env
from garbage_env import Game, GarbageError, InputError, StateError, arena, records
from garbage_env.game import events
from garbage_env.records.matches import Replay

SAMPLE = SAMPLES / "record-1.jsonl"


@settings(max_examples=50)
@given(rule_sets(), st.integers(0, 99), st.sampled_from(["match", "round"]), st.booleans())
def test_a_record_gives_back_what_the_env_gave(rules, seed, reward, skip_forced):
    recorder = records.Recorder(Game(rules, seed))
    while not recorder.game.is_over:
        recorder.step(last_legal(recorder.game.action_mask()))
    match = records.Match.from_line(recorder.match().to_line())
    assert match == recorder.match()
    data = records.load_arrays([match], reward=reward, skip_forced=skip_forced)
    env = garbage_env.env(rules, reward=reward, skip_forced=skip_forced)
    env.reset(seed=seed)
    if env.game.is_over:
        assert not len(data.actions)
        return
    row, last_rows, rewards = 0, {}, np.zeros(len(data.actions))
    earned_before_acting = dict.fromkeys(env.agents, 0)
    for agent in env.agent_iter():
        seen, earned, ended, _, _ = env.last()
        if agent in last_rows:
            rewards[last_rows[agent]] += earned + earned_before_acting.pop(agent, 0)
        else:
            earned_before_acting[agent] = earned
        if not ended:
            assert np.array_equal(data.observations[row], seen["observation"])
            assert np.array_equal(data.masks[row], seen["action_mask"])
            assert f"player_{data.seats[row]}" == agent
            last_rows[agent], row = row, row + 1
        env.step(None if ended else data.actions[row - 1])
    np.testing.assert_allclose(data.rewards, rewards, atol=1e-6)
    assert sorted(last_rows.values()) == np.flatnonzero(data.dones).tolist()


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
    assert list(map(stored, written)) == list(map(stored, SAMPLE.read_text().splitlines()))
    assert list(map(records.Match.from_line, written)) == list(records.read(SAMPLE))


def edited(key, change):
    def edit(line):
        data = json.loads(line)
        return json.dumps(data | {key: change(data[key])})

    return edit


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda line: line[:-30], "cut short"),
        (edited("format", lambda _: 2), "newer"),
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
    said = refused("replay", tmp_path / "bad.jsonl", "--check")
    assert "line 3" in said and cause in said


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
    said = refused("replay", file)
    assert f"{file} is no record" in said and cause in said
    with pytest.raises(InputError, match="is no record"):
        records.load_arrays(file)


def test_bad_lines_block_no_other_match(garbage, refused, tmp_path):
    line = SAMPLE.read_text().splitlines()[0]
    cut_at_a_brace = line[: line.index("}") + 1]
    (file := tmp_path / "bad.jsonl").write_text(f"notes\n{line}\n{cut_at_a_brace}\n{line}\n")
    code, out, _ = garbage("replay", file)
    assert code == 2 and out.count("the match is won") == 2
    assert "line 1: it is no match" in out and "line 3: it is cut short" in out
    assert "Also bad: line 3. Valid matches: 2 of 4" in refused("replay", file, "--check")
    assert garbage("replay", file, "--match", 4)[0] == 0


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


def test_replay_marks_mistakes_and_makes_a_gif(garbage, refused, tmp_path):
    code, out, _ = garbage("replay", SAMPLE, "--match", "1")
    assert code == 0 and "Mistake: leaves a needed number" in out and "points" in out
    assert garbage("replay", SAMPLE, "--gif", tmp_path / "round.gif", "--round", "1")[0] == 0
    assert Image.open(tmp_path / "round.gif").n_frames > 5
    assert "no round 99" in refused(
        "replay", SAMPLE, "--gif", tmp_path / "none.gif", "--round", "99"
    )
    assert "no match 9" in refused("replay", SAMPLE, "--match", "9")


@pytest.mark.parametrize("source", [None, [str(SAMPLE)]])
def test_load_arrays_says_what_it_takes(source):
    with pytest.raises(InputError, match="one record's path or some Match"):
        records.load_arrays(source)


@pytest.fixture(scope="module")
def three_players(tmp_path_factory):
    file = tmp_path_factory.mktemp("records") / "games.jsonl"
    arena.play(["random", "greedy", "counter"], size=3, games=12, luck=False, record=file)
    return file


@pytest.mark.parametrize("skip_forced", [False, True])
def test_next_observations_follow_each_seat(three_players, skip_forced):
    data = records.load_arrays(three_players, skip_forced=skip_forced)
    assert len(data) == 7 and data._fields[-1] == "matches"  # Programs unpack it.
    later = {}
    for row in reversed(range(len(data.actions))):
        following, later[place] = later.get(place := (data.matches[row], data.seats[row]), -1), row
        assert (data.next_rows[row], data.dones[row]) == (following, following < 0)
        ending = np.zeros(152), np.arange(12) == 0
        expected = (
            ending if following < 0 else (data.observations[following], data.masks[following])
        )
        assert same((data.next_observations[row], data.next_masks[row]), expected)
    with pytest.raises(StateError, match="before you pick or shuffle"):
        records.Transitions(*(column[::2] for column in data)).next_observations  # noqa: B018


def test_pieces_add_up_to_the_whole(three_players):
    whole, pieces = (
        records.load_arrays(three_players),
        list(records.load_pieces(three_players, 300)),
    )
    assert len(pieces) > 2 and all(len(piece.actions) >= 300 for piece in pieces[:-1])
    for name in (*whole._fields, "next_observations", "next_masks"):
        assert same(
            np.concatenate([getattr(piece, name) for piece in pieces]), getattr(whole, name)
        )
    for arguments, cause in (((three_players, 0), "rows must be"), (([],), "no matches")):
        with pytest.raises(InputError, match=cause):
            list(records.load_pieces(*arguments))


@pytest.fixture
def minari(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    return pytest.importorskip("minari")


@pytest.mark.parametrize("keywords", [{}, {"reward": "round", "skip_forced": True}])
def test_minari_reads_episodes_that_equal_the_records(minari, three_players, keywords):
    records.to_minari(three_players, "garbage/three-v0", **keywords)
    dataset, data = (
        minari.load_dataset("garbage/three-v0"),
        records.load_arrays(three_players, **keywords),
    )
    matches = list(records.read(three_players))
    count = data.dones.sum()  # A seat that never had a choice has no episode.
    assert (dataset.total_episodes, dataset.total_steps) == (count, len(data.actions))
    for episode, about in zip(
        dataset, dataset.storage.get_episode_metadata(range(count)), strict=True
    ):
        match, own = (
            matches[about["match"]],
            (data.matches == about["match"]) & (data.seats == about["seat"]),
        )
        got = (
            episode.observations[:-1],
            episode.infos["action_mask"][:-1],
            episode.actions,
            episode.rewards,
            episode.terminations,
        )
        assert same(got, [column[own] for column in data[:5]]) and not episode.truncations.any()
        assert about["agent"] == match.agents[about["seat"]]
        assert (episode.rewards[-1] > 0) == (match.winner == about["seat"]) or keywords
        assert garbage_env.views(episode.observations[-1]).phase.tolist() == [0, 0, 1]
    env = dataset.recover_environment().unwrapped
    assert (env.rules, env.skip_forced) == (matches[0].rules, bool(keywords))
    assert list(minari.list_local_datasets()) == ["garbage/three-v0"]


def test_an_export_is_whole_or_not_at_all(minari, three_players, tmp_path):
    matches = [*records.read(three_players), *records.read(SAMPLE)]
    for source, name, cause in (
        ([*matches, None], "a-v0", "Match objects"),
        (matches, "../a-v0", "dataset id"),
        (matches, "a", "dataset id"),
    ):
        with pytest.raises(InputError, match=cause):
            records.to_minari(source, name)
    assert not list(tmp_path.iterdir())
    assert records.to_minari(matches, "a-v0").env_spec is None  # They have no one rule set.
    for name, cause in (("a-v0", "exists"), ("a-v0/b-v0", "would hide")):
        with pytest.raises(InputError, match=cause):
            records.to_minari(matches, name)


def test_a_dataset_names_a_step_limit_and_the_built_in_opponent(
    minari, three_players, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "greedy").touch()
    dataset = records.to_minari(three_players, "our/own/three-v0")
    env = dataset.recover_environment()
    assert env.spec.max_episode_steps > max(map(len, dataset))  # d3rlpy gives it to `TimeLimit`.
    assert env.unwrapped.opponent == "greedy"
    assert sorted(minari.namespace.list_local_namespaces()) == ["our", "our/own"]


@pytest.mark.parametrize("share", [0, 0.5, 0.99])
def test_an_export_to_a_full_disk_raises_and_leaves_nothing(
    minari, three_players, tmp_path, monkeypatch, share
):
    monkeypatch.setenv(
        "PYTHONDONTWRITEBYTECODE", "1"
    )  # Python would keep a file that is cut short.
    whole = records.to_minari(three_players, "whole-v0").storage.data_path / "main_data.hdf5"
    room = int(share * whole.stat().st_size)
    minari.delete_dataset("whole-v0")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(GarbageError, match=r"cannot write .*too large"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, usual[1]))
        try:
            records.to_minari(three_players, "our/three-v0")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert not list(tmp_path.iterdir())


def test_an_export_that_fails_at_its_last_step_leaves_no_namespace(
    minari, three_players, tmp_path, monkeypatch
):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "rename", full)
    with pytest.raises(GarbageError, match="No space"):
        records.to_minari(three_players, "our/own/three-v0")
    assert not list(tmp_path.iterdir())
