"""Input as people type and save it."""

import json

import pytest
from helpers import SAMPLES

from garbage_env import Game, InputError, Rules, records, rules
from garbage_env.inputs import reading
from garbage_env.train.config import settings
from garbage_env.train.config.algorithm_settings import PPOSettings

CLEAN = 'players = 3\nsize = [3, 7, 10]\nwilds_finish = "except_last_round"\nlast_turn = true\ncopies = 10\n'
MEANT = Rules(
    players=3, size=[3, 7, 10], wilds_finish="except_last_round", last_turn=True, copies=10
)
SPELLINGS = [
    CLEAN,
    "[Rules]\n" + CLEAN.upper(),
    CLEAN.replace("_", "-"),
    'players = "3"\nsize = "3, 7, 10"\nwilds_finish = Except-Last-Round\nlast_turn = Yes # été\ncopies = 1e1',
    "players=3.0\nsize = [\n '3',\n 7,\n 1_0,\n]\n\n[rules]\nwilds_finish = \u201cexcept last round\u201d\nlast_turn = 'True'\ncopies = +010",
    'rules = { players = 3, size = [3, 7, 10], wilds_finish = "except_last_round", last_turn = True, copies = 10 }',
]
SAVES = pytest.mark.parametrize(
    ("encoding", "newline"),
    [
        ("utf-8", "\n"),
        ("utf-8-sig", "\r\n"),
        ("utf-16", "\r\n"),
        ("utf-16-be", "\n"),
        ("utf-16-le", "\r"),
    ],
)


@SAVES
@pytest.mark.parametrize("text", SPELLINGS)
def test_rules_files(tmp_path, monkeypatch, text, encoding, newline):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "mes règles.toml").write_text(text, encoding, newline=newline)
    assert rules.resolve(rules.load_options("~/mes règles.toml")) == MEANT
    assert settings.load("~/mes règles.toml").rules == MEANT


@SAVES
def test_training_files_records_and_snapshots(tmp_path, encoding, newline):
    def saved(text):
        (tmp_path / "file.txt").write_text(text, encoding, newline=newline)
        return tmp_path / "file.txt"

    typed = 'Steps = 1_000_000\nlearning-rate = "1E-3"\nhidden = 8, 8\nopponents = Greedy'
    meant = PPOSettings(steps=10**6, learning_rate=0.001, hidden=(8, 8), opponents=("Greedy",))
    assert settings.load(saved(typed)) == meant
    record = SAMPLES / "record-1.jsonl"
    assert list(records.read(saved(record.read_text() + "\n"))) == list(records.read(record))
    snapshot = Game(seed=0).snapshot()
    assert Game.from_snapshot(saved(json.dumps(snapshot, indent=2))).snapshot() == snapshot


def test_each_table_has_its_own_keys():
    text = "a = 1\nb = { a = 2 }\n[c]\na = yes\n[[d]]\na = [\n[4],\n]\n[[d]]\na = 5"
    assert list(reading.parse_toml(text)) == ["a", "b", "c", "d"]
    with pytest.raises(InputError, match="'a' is given twice"):
        reading.parse_toml("a = [\n[4], [5]\n]  # a = 1\n a=2")


def test_the_command_line_reads_the_same_way(garbage):
    typed = ["SIZE=3,7,1e1", "wilds-finish='Except-last-round'", "last_turn=YES", 'copies="10"']
    flags = [f"--rule={one}" for one in typed]
    out = garbage(
        "arena", "Greedy", "RANDOM", "draw-only", *flags, "--games", "1_2", "--no-luck", "--json"
    )[1]
    assert (json.loads(out)["rules"], json.loads(out)["games"]) == (MEANT.to_dict(), 12)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("learning_rate = 0,001", "learning_rate.*ambiguous"),
        ("steps = 1,000", "steps.*ambiguous"),
        ("steps = 100.000", "steps.*ambiguous"),
        ("hidden = [1,024]", "hidden.*ambiguous"),
        ("steps = 0x" + "f" * 5000, "steps must be a number"),
        ("steps = 2026-01-01", "steps must be a number"),
        ("steps = 1.5", "whole number"),
        ("steps = true", "steps must be a number"),
        ("gamma = nan", "gamma"),
        ("steps = 1\nsteps = 1", "'steps' is given twice"),
        ("n_steps = 1\nN-Steps = 2", "'n_steps' is given twice"),
        ("size = 1\n[rules]\nsize = 2", "'size' is given twice"),
        ("lerning_rate = 1", "did you mean 'learning_rate'"),
        ("[rules]\nplayer = 3", "did you mean 'players'"),
        ("[ppo]\ngamma = 1", "unknown config key 'ppo'"),
        ("last_turn = maybe", "true or false"),
        ("format = 4", "newer"),
        ("steps =", "not valid TOML"),
    ],
)
def test_what_is_unclear_is_refused_by_name(tmp_path, text, cause):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=rf"mine\.toml.*{cause}"):
        settings.load(tmp_path / "mine.toml")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("", "COMMAND"),
        ("areena", "did you mean 'arena'"),
        ("arena greedy", "2 to 4"),
        ("arena greedy gredy", "did you mean 'greedy'"),
        ("arena greedy runs/none", "no weights file"),
        ("arena greedy bot.py", "bot.py:my_agent"),
        ("arena greedy none.py:bot", "none.py"),
        ("arena greedy random --game 5", "did you mean '--games'"),
        ("arena greedy random --games 0", "games"),
        ("arena greedy random --games 1,000", "ambiguous"),
        ("arena greedy random --games 5 --games 6", "twice"),
        ("arena greedy random --seed -1", "seed"),
        ("arena greedy random --rule size", "KEY=VALUE"),
        ("arena greedy random --rule size=2 --rule Size=3", "twice"),
        ("arena greedy random --rule players=3", "2 seats"),
        ("arena greedy random --rules clasic", "did you mean 'classic'"),
        ("arena greedy random --rules none.toml", "cannot read"),
        ("arena greedy random --record none/games.jsonl", "cannot write"),
        ("leaderboard greedy greedy", "twice"),
        ("leaderboard --chart board.docx", "chart format"),
        ("leaderboard --csv=", "--csv is empty"),
        ("leaderboard --csv new/", "a folder"),
        ("leaderboard --csv a.png --chart ./a.png", "same file"),
        ("train selfplay", "did you mean 'self-play'"),
        ("train --set gama=1", "did you mean 'gamma'"),
        ("train --steps 5 --set steps=6", "twice"),
        ("train --resume", "--out"),
        ("compare nowhere", "run's folder"),
        ("replay none.jsonl", "cannot read"),
        ("play --seat 2", "--seat"),
        ("serve --port 70000", "--port"),
    ],
)
def test_wrong_commands_get_one_line_and_leave_nothing(
    refused, tmp_path, monkeypatch, command, cause
):
    monkeypatch.chdir(tmp_path)
    assert cause in refused(*command.split())
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("sloppy", ["", "last_turn = no\n"])
@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("steps = 0x10", {"steps": 16}),
        ("hidden = [0o10, 0b11, 0xA_0]", {"hidden": (8, 3, 160)}),
        ("steps = 1e0_3\ngamma = 5e-0001", {"steps": 1000, "gamma": 0.5}),
        ('opponents = ["my\u00a0bot.py:bot"]', {"opponents": ("my\u00a0bot.py:bot",)}),
        ('steps\u00a0=\u00a05\nopponents = "a\u00a0b"', {"steps": 5, "opponents": ("a\u00a0b",)}),
        ('opponents = "runs/mine (1)"', {"opponents": ("runs/mine (1)",)}),
        ("opponents = [\"runs/Ross'\", 'a, b ']", {"opponents": ("runs/Ross'", "a, b ")}),
        ('opponents = ["""a\\"""=b"""]', {"opponents": ('a"""=b',)}),
    ],
)
def test_valid_toml_means_what_it_says_also_beside_a_sloppy_line(tmp_path, sloppy, text, meant):
    (tmp_path / "mine.toml").write_text(sloppy + text, "utf-8")
    assert settings.load(tmp_path / "mine.toml") == PPOSettings(**meant)


@pytest.mark.parametrize("typed", ["a,b", " a , b, ", "[a, b]", "'a', 'b'", '["a", "b"]', "'a, b'"])
def test_a_typed_list(typed):
    assert settings.load(overrides={"opponents": typed}).opponents == ("a", "b")


@pytest.mark.parametrize(
    "command",
    [
        "leaderboard --csv {}",
        "leaderboard --chart {}.png",
        "arena greedy random --record {}",
        "arena greedy {}",
        "solve --rules {}",
        "train --out {}",
        "train --out {} --resume",
        "compare {}",
        "replay {}",
    ],
)
def test_a_name_too_long_for_a_file(refused, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    assert "too long" in refused(*command.format("n" * 300).split())
