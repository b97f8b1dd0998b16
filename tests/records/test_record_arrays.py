"""Records as arrays and as Minari datasets."""

import errno
import resource
from pathlib import Path

import numpy as np
import pytest
from helpers import SAMPLES, last_legal, rule_sets, same
from hypothesis import given, settings
from hypothesis import strategies as st

import garbage_env
from garbage_env import Game, GarbageError, InputError, StateError, arena, records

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
        observation, earned, ended, _, _ = env.last()
        if agent in last_rows:
            rewards[last_rows[agent]] += earned + earned_before_acting.pop(agent, 0)
        else:
            earned_before_acting[agent] = earned
        if not ended:
            assert np.array_equal(data.observations[row], observation["observation"])
            assert np.array_equal(data.masks[row], observation["action_mask"])
            assert f"player_{data.seats[row]}" == agent
            last_rows[agent], row = row, row + 1
        env.step(None if ended else data.actions[row - 1])
    np.testing.assert_allclose(data.rewards, rewards, atol=1e-6)
    assert sorted(last_rows.values()) == np.flatnonzero(data.dones).tolist()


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
@pytest.mark.slow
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
        stored = episode.infos["probability"][:-1]
        assert np.array_equal(stored, data.probabilities[own], equal_nan=True)
        assert about["agent"] == match.agents[about["seat"]]
        assert (episode.rewards[-1] > 0) == (match.winner == about["seat"]) or keywords
        assert garbage_env.views(episode.observations[-1]).phase.tolist() == [0, 0, 1]
    env = dataset.recover_environment().unwrapped
    assert (env.rules, env.skip_forced) == (matches[0].rules, bool(keywords))
    assert list(minari.list_local_datasets()) == ["garbage/three-v0"]


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
def test_an_export_to_a_full_disk_raises_and_leaves_nothing(
    minari, three_players, tmp_path, monkeypatch
):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # Python would keep a file cut short.
    whole = records.to_minari(three_players, "whole-v0").storage.data_path / "main_data.hdf5"
    size, usual = whole.stat().st_size, resource.getrlimit(resource.RLIMIT_FSIZE)
    minari.delete_dataset("whole-v0")
    for share in (0, 0.5, 0.99):
        with pytest.raises(GarbageError, match=r"cannot write .*too large"):
            resource.setrlimit(resource.RLIMIT_FSIZE, (int(share * size), usual[1]))
            try:
                records.to_minari(three_players, "our/three-v0")
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_an_export_that_fails_at_its_last_step_leaves_no_namespace(
    minari, three_players, tmp_path, monkeypatch
):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "rename", full)
    with pytest.raises(GarbageError, match="No space"):
        records.to_minari(three_players, "our/own/three-v0")
    assert not list(tmp_path.iterdir())
