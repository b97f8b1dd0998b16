"""Agents with a memory: their ids and starts, wherever they sit."""

import copy
import gc
import pickle
import runpy

import numpy as np
import pytest
from helpers import ROOT, TINY_DECK, Historian, last_legal, make, make_vec, same

from garbage_env import AgentError, Game, InputError, Rules, agents, arena, views
from garbage_env.agents import StatefulAgent, seats
from garbage_env.arena import evaluation
from garbage_env.play.lobby import Lobby
from garbage_env.play.session import Session
from garbage_env.suite import TASKS, scoring

CardCounter = runpy.run_path(str(ROOT / "examples" / "card_counter.py"))["CardCounter"]


def stepper(env, seed):
    """Each call plays a step, with a reset where one is due."""
    env.reset(seed=seed)

    def step(env=env):
        seen, _, ended, *_ = env.step(last_legal(env.action_masks()))
        return env.reset()[0] if ended is True else seen

    return step


@pytest.mark.parametrize("players", [2, 3])
@pytest.mark.slow
def test_results_depend_on_neither_blocks_threads_nor_a_shared_instance(players, monkeypatch):
    def rates(table, **keywords):
        result = arena.play(
            [*table, "greedy"][:players], size=4, games=1200, luck=False, **keywords
        )
        return result.steps_per_match, [one.win_rate.mean for one in result.agents]

    shared = Historian()
    expected = rates([Historian(), Historian()])
    assert rates([shared, shared]) == rates([shared, shared], workers=2) == expected
    assert max(shared.digests) < 1200 * players
    monkeypatch.setattr(evaluation, "spans_of", lambda *_: [(at, 60) for at in range(0, 1200, 60)])
    assert rates([small := Historian(), small]) == expected and max(small.digests) < 60 * players


def test_each_seat_of_each_match_starts_once():
    agent = Historian()
    arena.play([agent, agent, "greedy"], games=12)
    assert agent.starts == 24
    arena.leaderboard([agent, "greedy", "random"], games=10)
    assert agent.starts == 44


def test_one_instance_sits_in_many_envs_and_an_arena_at_once():
    def played(new):
        envs = [make(opponent=new(), size=4), make(opponent=[new(), new()], players=3, size=3)]
        envs.append(make_vec(3, opponent=new(), size=3))
        steps, seen = [stepper(env, seed) for seed, env in enumerate(envs)], []
        for turn in range(150):
            seen += [step() for step in steps]
            if turn % 50 == 9:
                seen.append(arena.play([new(), "greedy"], size=3, games=8).steps_per_match)
        return seen

    shared = Historian()
    assert same(played(lambda: shared), played(Historian))
    gc.collect()
    shared.digests.clear()
    arena.play([shared, "greedy"], games=2)
    assert sorted(shared.digests) == [0, 3]  # The ids of envs that are gone are free again.


def test_a_batch_equals_single_envs_through_a_change_of_opponent():
    envs = make_vec(2, opponent=Historian(), size=3, autoreset_mode="same_step")
    singles = [make(opponent=Historian(), size=3) for _ in range(2)]
    steps, together = [stepper(env, 5 + row) for row, env in enumerate(singles)], stepper(envs, 5)
    for turn in range(200):
        if turn % 40 == 7:
            for env in (envs, *singles):
                env.opponent = "greedy" if turn == 47 else Historian()
        assert same(together(), [step() for step in steps])


@pytest.mark.parametrize("build", [make, lambda **keywords: make_vec(2, **keywords)])
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_of_an_env_plays_on_with_a_copy_of_the_memory(build, duplicate):
    agent = Historian()
    busy, env = make(opponent=agent, skip_forced=True), build(opponent=agent)
    other_step, step = stepper(busy, 0), stepper(env, 1)
    for _ in range(30):
        other_step(), step()
    twin = duplicate(env)
    assert all(same(step(), step(twin)) for _ in range(200))


class Checked(CardCounter):
    """Fails when asked to, after it has counted. Its counts must always fit a real game."""

    def __init__(self):
        super().__init__(self.check)
        self.fails, self.calls = False, 0

    def check(self, observations, masks):
        self.calls += len([Game.from_observation(one, 0) for one in observations])
        if self.fails:
            self.fails = False
            raise RuntimeError("once")
        return masks.argmax(axis=1)

    def __deepcopy__(self, memo):
        return self


@pytest.mark.parametrize("build", [make, lambda **keywords: make_vec(3, **keywords)])
def test_after_a_failure_a_snapshot_or_a_copy_without_it_the_agent_starts_afresh(build):
    agent, failures = Checked(), 0
    env = build(opponent=agent, rules=TINY_DECK)
    step, source = stepper(env, 0), make(rules=TINY_DECK, observation="recent")
    source_step = stepper(source, 1)
    for turn in range(150):
        source_step()
        agent.fails |= turn % 10 == 0
        try:
            step()
            if turn % 25 == 3:
                env.reset(options={"snapshot": source.snapshot()})
            if turn % 25 == 14:
                twin = copy.deepcopy(env)
                [step(twin) for _ in range(9)]
        except AgentError as error:
            assert "RuntimeError: once" in str(error)
            failures += 1
    assert failures > 5 and agent.calls > 50


def test_in_play_and_serve():
    agent, rules = Historian(), Rules(size=4)
    shared = seats.Player("mine", agent)
    sessions = [Session(rules, [shared, shared], seed) for seed in range(3)]
    while going := [one for one in sessions if not one.game.is_over]:
        [one.play_agent() for one in going]
    for seed, session in enumerate(sessions):
        alone = Session(rules, [seats.Player("mine", Historian()) for _ in range(2)], seed)
        while not alone.game.is_over:
            alone.play_agent()
        assert alone.recorder.match() == session.recorder.match()

    counter = Checked()
    lobby = Lobby({"mine": seats.Player("mine", counter)}, {})
    tables = [lobby.start({"seats": ["mine"] * 2, "rules": TINY_DECK}) for _ in range(2)]
    for _ in range(30):
        for table in tables:
            table |= lobby.move(table["id"], {"version": table["version"], "action": None})
    assert counter.calls > 20 and not any("error" in table for table in tables)


def test_from_a_file_it_has_its_neighbours(tmp_path, garbage, refused):
    (tmp_path / "helper.py").write_text("def pick(masks): return masks.argmax(1)")
    (tmp_path / "bot.py").write_text("""import importlib
from garbage_env.agents import StatefulAgent
class Mine(StatefulAgent):
    def act(self, observations, masks, ids, starts):
        return importlib.import_module("helper").pick(masks)
mine = Mine()""")
    assert garbage("arena", f"{tmp_path}/bot.py:mine", "greedy", "--games", 4)[0] == 0
    assert "instance of a StatefulAgent" in refused("arena", f"{tmp_path}/bot.py:Mine", "greedy")


def test_it_gets_its_own_kind_whatever_the_env_shows():
    def plain(observations, masks):
        sizes.append(views(observations).stock_size)
        return last_legal(masks)

    sizes = []
    step = stepper(make_vec(4, opponent=plain, observation="recent"), 0)
    [step() for _ in range(9)]
    assert np.concatenate(sizes).min() > 0.5 and np.concatenate(sizes).max() < 1


def test_likely_slips_are_named():
    class Misspelt(Historian):
        observation = "recnet"

    class NoSubclass:
        def act(self): ...

    for spec, cause in [
        (Historian, r"give an instance, as in Historian\(\)"),
        (Misspelt(), "Misspelt.observation 'recnet'; did you mean 'recent'"),
        (NoSubclass(), "subclass StatefulAgent"),
    ]:
        with pytest.raises(InputError, match=cause):
            agents.make(spec)
    with pytest.raises(InputError, match="call its act"):
        Historian()(np.zeros((1, 152)), np.ones((1, 12)))
    with pytest.raises(TypeError, match="act"):
        StatefulAgent()


class CountsForced(Historian):
    def __init__(self, skip_forced):
        super().__init__()
        self.skip_forced, self.forced = skip_forced, 0

    def act(self, observations, masks, ids, starts):
        self.forced += (masks.sum(axis=1) == 1).sum()
        return super().act(observations, masks, ids, starts)


def _play_in(env):
    step = stepper(env, 0)
    for _ in range(30):
        step()


def _seated_later(table):
    env = make(players=3)
    env.opponent = table
    _play_in(env)


@pytest.mark.parametrize(
    "play",
    [
        lambda table: arena.play([*table, "greedy"], size=2, games=6, luck=False),
        lambda table: _play_in(make(opponent=table, players=3)),
        lambda table: _play_in(make_vec(3, opponent=table, players=3)),
        _seated_later,
    ],
)
def test_only_an_agent_that_asks_for_forced_steps_is_shown_them(play):
    play(table := [CountsForced(skip_forced=False), CountsForced(skip_forced=True)])
    assert table[0].forced > 0 == table[1].forced


def test_forced_steps_change_no_result():
    def shown_all(observations, masks):
        return last_legal(masks)

    shown_all.skip_forced = False
    one, other = (
        arena.play([agent, "greedy"], games=40, single_round=True).agents[0]
        for agent in (shown_all, lambda _, masks: last_legal(masks))
    )
    assert one.win_rate == pytest.approx(other.win_rate)


@pytest.mark.parametrize(("task", "is_shown"), [("credit", True), ("tiny", False)])
@pytest.mark.slow
def test_scoring_shows_a_memory_the_forced_steps_that_its_task_shows(task, is_shown):
    agent = CountsForced(skip_forced=not is_shown)  # The task overrules it.
    scoring.win_rate(TASKS[task], agent, 0, lambda _: True)
    assert (agent.forced > 0) == is_shown
