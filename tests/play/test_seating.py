"""Who sits at a table, what they are called, and what they are told."""

import io

import pytest
from helpers import SAMPLES, rule_sets
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from garbage_env import Game, Rules, records
from garbage_env.game import events
from garbage_env.play import coach, explaining, names
from garbage_env.render import text

PIECES = st.sampled_from(["runs/", "seed-1", "seed-2", "/", ":", ".py", "…", " 1", "a" * 18, "b"])
NAMES = st.lists(PIECES, min_size=1, max_size=8).map("".join)


@given(st.lists(NAMES, min_size=2, max_size=6, unique=True))
def test_labels_are_short_and_distinct_whatever_the_seats(agents):
    labels = names.shortened(agents)
    assert labels == names.shortened(agents[::-1])
    assert len(set(labels.values())) == len(agents)
    assert max(map(len, labels.values())) <= names.LONGEST


@given(st.lists(NAMES, min_size=2, max_size=4))
def test_no_two_seats_share_a_label(agents):
    assert len(set(names.labels(agents))) == len(agents)


def test_a_label_keeps_the_part_that_differs():
    agents = [f"experiments/winter/{seed}/checkpoints/last" for seed in ("seed-1", "seed-2")]
    assert names.labels([*agents, "greedy"]) == ["…seed-1…", "…seed-2…", "greedy"]


@pytest.mark.parametrize("rates", [("0.01", "0.001"), ("1e-3", "1e-4")])
def test_a_label_keeps_a_number_whole(rates):
    agents = [f"baseline-lr{rate}-seed3" for rate in rates]
    assert names.labels(agents) == [f"…lr{rate}…" for rate in rates]


@given(st.lists(st.sampled_from([0, 1, 7, 3335, 3336, 10**6]), min_size=2, max_size=4).filter(any))
def test_shown_chances_add_up_and_only_a_lost_seat_has_none(weights):
    chances = [weight / sum(weights) for weight in weights]
    tenths = [round(10 * float(shown[:-1])) for shown in coach.percents(chances)]
    assert sum(tenths) == 1000 and list(map(bool, tenths)) == list(map(bool, weights))
    room = 3 if any(0 < chance < 0.001 for chance in chances) else 1
    assert tenths == pytest.approx([1000 * chance for chance in chances], abs=room)


@settings(max_examples=40)
@given(rule_sets())
def test_how_to_play_tells_of_wilds_and_garbage_only_if_the_deck_has_them(rules):
    told = " ".join(explaining.how_to_play(rules)).lower()
    assert ("wild" in told, "garbage" in told) == (rules.wilds > 0, rules.garbage > 0)


@pytest.mark.parametrize("wilds_finish", ["never", "always", "except_last_round"])
def test_a_reminder_names_exactly_the_numbers_under_a_full_rows_wilds(wilds_finish):
    game, reminded = Game(Rules(size=3, wilds=20, wilds_finish=wilds_finish), seed=1), set()
    while not game.is_over:
        view = events.view(game)
        for seat, row in enumerate(view.tableaus):
            wanted = [str(slot) for slot, card in enumerate(row, 1) if card == "W"]
            said = [letter for letter in text.reminder(view, seat, "AB") if letter.isdigit()]
            assert said == ([] if None in row else wanted)
            reminded |= {len(row)} if said else set()
        game.step(game.legal_actions()[0])
    assert reminded == {"never": {1, 2, 3}, "always": set(), "except_last_round": {1}}[wilds_finish]


def test_several_people_in_the_terminal(garbage, monkeypatch, tmp_path):
    monkeypatch.setattr("sys.stdin", io.StringIO("r\n" + "d\n1\n2\n" * 500))
    people, file = ["--name", "Ann", "--name", "Bo"], tmp_path / "family.jsonl"
    flags = ["--seat=1", "--seed=0", "--rule=size=2", "--record", file]
    code, out, _ = garbage("play", "robot=greedy", *people, *flags)
    assert code == 0 and "Each slot wants its own number" in out
    assert ["Ann: (d)raw" in out, "Bo: (d)raw" in out, "robot: (d)" in out] == [True, True, False]
    assert [match.agents for match in records.read(file)] == [("robot", "Ann", "Bo")]


@pytest.mark.parametrize("typed", [[], ["builtin:greedy"]])
def test_a_file_does_not_hide_the_terminals_default_bot(garbage, monkeypatch, tmp_path, typed):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", io.StringIO("q\n"))
    (tmp_path / "greedy").touch()
    code, out, _ = garbage("play", *typed)
    assert code == 0 and "greedy" in out and "builtin" not in out


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("play --name Ann --name ann", "two players are called"),
        ("play --name greedy", "two players are called"),
        ("play --name Ann Ann=random", "two players are called"),
        ("play --name A --name B --name C random random", "at most 4 players"),
        ("play --name A --name B --name C --rule players=2", "3 people"),
        (f"play --name {'x' * 21}", "at most 20"),
        ("play --name a\x1b[2J", "cannot be shown"),
        ("serve greedy=random", "both be called"),
        ("serve a=random a=greedy", "both be called"),
        ("serve --timeout 0", "--timeout"),
    ],
)
def test_bad_tables_are_refused(refused, command, cause):
    assert cause in refused(*command.split())


def test_replay_names_a_wrong_file_and_never_advises_an_edit(refused, tmp_path):
    Image.new("RGB", (4, 4)).save(tmp_path / "holiday.png")
    (tmp_path / "results.json").write_text('{\n "format": 1,\n "win_rate": 0.5\n}')
    (tmp_path / "notes.txt").write_text("milk, eggs")
    for name, cause in [("holiday.png", "PNG"), ("results.json", "JSON"), ("notes.txt", "text")]:
        said = refused("replay", tmp_path / name)
        assert f"{name} is no record" in said and cause in said and "delete" not in said


def test_replay_goes_on_past_a_bad_line(garbage, tmp_path):
    first, second, third = (SAMPLES / "record-1.jsonl").read_text().splitlines()
    (file := tmp_path / "games.jsonl").write_text(f"{first}\n{second[:300]}\n{third}\n")
    assert garbage("replay", file, "--match", 3)[0] == 0
    code, _, err = garbage("replay", file, "--check")
    assert code == 2 and "line 2" in err and "line 3" not in err


@pytest.mark.parametrize(
    ("ending", "cause"), [("", "cut short"), ("},", "damaged"), (",}", "damaged")]
)
def test_only_a_line_that_lacks_its_end_is_called_cut_short(refused, tmp_path, ending, cause):
    line = (SAMPLES / "record-1.jsonl").read_text().splitlines()[0]
    (tmp_path / "games.jsonl").write_text(line.removesuffix("}") + ending)
    assert cause in refused("replay", tmp_path / "games.jsonl", "--match", 1)
