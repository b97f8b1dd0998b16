"""The text view, the picture and the terminal."""

import re

import numpy as np
import pexpect
import pytest
from gymnasium.wrappers import RecordVideo
from helpers import DRAW, GARBAGE, SAMPLES, last_legal, make, make_vec, with_hidden_cards_shuffled

import garbage_env
from garbage_env import Rules, arena, records, solver
from garbage_env.agents import seats
from garbage_env.game.events import View
from garbage_env.play.session import Session
from garbage_env.render import picture

EXAMPLE = """\
Player 0 draws a 3.
Player 0 puts a 3 in slot 3; up comes a 5.
Player 0 puts a 5 in slot 5; up comes a 3.
Player 0 discards a 3.

Round 1: Player 1 to move
Stock 96   Discard [ 3]   In hand [  ]

  Player 0 (size 6)
   1-5  [##] [##] [ 3] [##] [ 5]
     6  [##]

> Player 1 (size 1)
     1  [##]
"""


@pytest.mark.parametrize("mode", ["ansi", "human"])
def test_the_text_view_tells_the_chain(capsys, mode):
    env = garbage_env.env(size=[6, 1], render_mode=mode)
    env.reset(seed=0, options={"deck": ["G", "G", 5, "G", 3, "G", "W", 3]})
    capsys.readouterr()
    env.step(DRAW)
    assert (env.render() if mode == "ansi" else capsys.readouterr().out[:-1]) == EXAMPLE


def test_rendering_changes_nothing_and_tells_the_opponents_moves():
    watched, plain = (
        make(render_mode="ansi", opponent="optimal", seat=0),
        make(opponent="optimal", seat=0),
    )
    watched.reset(seed=1), plain.reset(seed=1)
    pages = []
    for _ in range(40):
        for env in (watched, plain):
            env.step(last_legal(env.action_masks()))
        pages.append(watched.render())
    assert watched.snapshot() == plain.snapshot()
    assert "Player 1 takes" in "".join(pages)


@pytest.mark.parametrize("part", [(0, 0, 380, 100), (0, 130, 350, 160)], ids=["headline", "seat"])
def test_a_picture_tells_long_names_apart(part):
    view = View(((None,),) * 2, None, None, 1, 1, 0, False, None)
    first, second = (
        picture.image(view, names=[f"MOMENTUM_WARMUP_MEM{end}", "greedy"]).crop(part)
        for end in "12"
    )
    assert first.tobytes() != second.tobytes()


@pytest.mark.parametrize("players", [2, 3, 4])
def test_a_picture_shows_the_table_and_no_hidden_card(players):
    env = make(players=players, render_mode="rgb_array")
    env.reset(seed=0)
    opening = env.render()
    for _ in range(9):
        env.step(last_legal(env.action_masks()))
    snapshot, frames = env.snapshot(), []
    for one in (snapshot, with_hidden_cards_shuffled(snapshot, 1)):
        env.reset(options={"snapshot": one})
        frames.append(env.render())
    assert (opening.dtype, opening.shape) == (np.uint8, frames[0].shape)
    assert np.array_equal(*frames) and not np.array_equal(opening, frames[0])


def test_a_batch_renders_each_game():
    env = make_vec(3, render_mode="rgb_array")
    env.reset(seed=0)
    assert [frame.shape[2] for frame in env.render()] == [3] * 3


def test_record_video(tmp_path):
    env = RecordVideo(make(render_mode="rgb_array"), str(tmp_path / "video"))
    env.reset(seed=0)
    for _ in range(5):
        env.step(env.unwrapped.action_masks().argmax())
    env.close()
    assert next((tmp_path / "video").glob("*.mp4")).stat().st_size > 1000


def test_the_coach_splits_the_result_into_luck_and_skill():
    rules = Rules(size=4, endless_deck=True)
    session = Session(
        rules, [seats.player(name, rules) for name in ("draw_only", "optimal")], seed=0
    )
    costs = []
    while not session.game.is_over:
        costs += [session.coach.judge()[session.game.legal_actions()[0]].cost] * (
            session.game.to_move == 0
        )
        session.play_agent()
    careless, careful = session.coach.split(0), session.coach.split(1)
    # The coach takes luck as what is left over. The arena adds it up card by card.
    graded = arena.play(["draw_only", "optimal"], rules, games=1, fixed_seats=True).agents[0]
    assert graded.win_rate.mean == (session.game.winner == 0)
    assert careless["start"] == pytest.approx(solver.solve(rules).seat_wins[0])
    assert careless["luck"] == pytest.approx(graded.win_rate.mean - graded.adjusted_win_rate.mean)
    assert careful["luck"] == pytest.approx(-careless["luck"]) and abs(careful["luck"]) > 0.1
    assert sum(careless.values()) == pytest.approx(float(session.game.winner == 0))
    assert careless["own_choices"] == pytest.approx(-sum(costs), abs=1e-4) and sum(costs) > 0.01
    assert careful["own_choices"] == pytest.approx(0, abs=1e-12)
    assert careful["others_choices"] == pytest.approx(-careless["own_choices"])


def terminal(*arguments):
    child = pexpect.spawn(
        GARBAGE[0], [*GARBAGE[1:], *map(str, arguments)], encoding="utf-8", timeout=200
    )
    child.delaybeforesend = None
    return child


@pytest.mark.slow
def test_a_whole_match_in_a_terminal(tmp_path):
    child = terminal(
        "play", "random", "--seed", "3", "--pause", "0", "--record", tmp_path / "mine.jsonl"
    )
    for typed, answer in (
        ("drw", "not a move"),
        ("h", "chance of winning"),
        ("", "You draw"),
        ("a", None),
    ):
        child.expect(r"\)[^\n]*> ")
        child.sendline(typed)
        child.expect(answer or "played for you")
    while child.expect([r"\n(\(d\)raw or|Slot for)[^\n]*> ", pexpect.EOF]) == 0:
        child.sendline(re.search(r"\d+|t(?=\)ake)", child.after)[0])
    assert "own choices" in child.before and child.wait() == 0
    (match,) = records.read(tmp_path / "mine.jsonl")
    assert match.agents == ("human", "random") and match.rules == Rules()


@pytest.mark.parametrize(("key", "code"), [("c", 130), ("d", 0)])
@pytest.mark.slow
def test_leaving_the_terminal(key, code):
    child = terminal("play", "--seed", "0")
    child.expect(r"Enter\]> ")
    child.sendcontrol(key)
    child.expect(pexpect.EOF)
    assert "Traceback" not in child.before and child.wait() == code


@pytest.mark.slow
def test_stepping_through_a_record():
    child = terminal("replay", SAMPLES / "record-1.jsonl")
    for typed, answer in (("m", "Mistake"), ("r", "finishes"), ("q", pexpect.EOF)):
        child.expect("uit> ")
        child.sendline(typed)
        child.expect(answer)
    assert child.wait() == 0
