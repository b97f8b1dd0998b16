"""The suite's tasks: their envs, budgets and scores."""

import copy
import hashlib
import json
import pickle
import runpy
from itertools import permutations

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import ROOT, SAMPLES

from garbage_env import AgentError, InputError, agents, arena, records, solver, views
from garbage_env.stats import Estimate
from garbage_env.suite import (
    TASKS,
    BudgetError,
    UnsupportedTask,
    anchors,
    recording,
    registered,
    scoring,
)

SOLVED = ("tiny", "equilibrium", "offline")
EVERY_TASK = pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
WITH_AN_ID = pytest.mark.parametrize(
    "task", [one for one in TASKS.values() if one.env_id], ids=lambda task: task.name
)


def last_legal(observations, masks):
    return 11 - masks[:, ::-1].argmax(axis=1)


def play(envs, steps, seed=0):
    """What a batch of either kind shows, step by step: observations, masks and rewards."""
    shown = envs.reset(seed=seed)
    for _ in range(steps):
        if hasattr(shown, "masks"):
            seen, masks, rewards = shown.observations, shown.masks, shown.rewards
        else:
            seen, masks, rewards = shown[0], shown[-1]["action_mask"], shown[1:-1][:1]
        yield seen, masks, np.array(rewards, float)
        shown = envs.step(last_legal(seen, masks))


def games_of(envs):
    digest = hashlib.sha256()
    for arrays in play(envs, 300):
        digest.update(b"".join(one.tobytes() for one in arrays))
    return digest.hexdigest()[:16]


def behaviour(task):
    record = task.data and b"".join(one.tobytes() for one in (*task.data, task.data.probabilities))
    return {
        "games": hashlib.sha256(record).hexdigest()[:16] if record else games_of(task.make_vec(8)),
        "steps": task.steps,
        "ends": [task.floor, task.ceiling, *(end.mean for end in scoring.anchor_rates(task.name))],
        "rate": scoring.win_rate(task, last_legal, 0, lambda _: True).estimate.mean,
    }


@EVERY_TASK
def test_a_task_that_changes_gets_a_new_version(task):
    """Never change an entry of the sample. Raise the task's version, and add one."""
    pinned = json.loads((SAMPLES / "suite-tasks.json").read_text())[f"{task.name}-v{task.version}"]
    assert behaviour(task) == pinned | {"rate": pytest.approx(pinned["rate"], abs=1e-5)}


@pytest.mark.filterwarnings("ignore:.*out of date")
def test_an_id_deals_its_games_after_its_task_has_moved_on():
    pinned = json.loads((SAMPLES / "suite-tasks.json").read_text())
    for version in (0, 1):
        envs = gymnasium.make_vec(f"Garbage-Tiny-v{version}", 8)
        assert games_of(envs) == pinned[f"tiny-v{version}"]["games"]
    # Stored specs, as in Minari's sets, name the task alone.
    assert games_of(registered.vector("tiny", 8)) == pinned["tiny-v0"]["games"]


@EVERY_TASK
@pytest.mark.slow
def test_the_floor_scores_0_and_the_ceiling_1(task):
    precision = 0.1 if task.name == "denial" else 0.03  # Its expert would take 20 seconds.
    for name, expected in ((task.floor, 0), (task.ceiling, 1)):
        mean, low, high = scoring.score(task, name, 0, precision).estimate
        if task.name in SOLVED:
            assert (mean, low, high) == pytest.approx([expected] * 3, abs=1e-6)
        else:
            assert mean == pytest.approx(expected, abs=1.5 * precision)  # Three standard errors.
            assert mean - precision <= low < mean < high <= mean + precision


def uniform(observations, masks):
    return masks / masks.sum(axis=1, keepdims=True)


def test_a_small_task_is_scored_exactly_unless_the_agent_rules_that_out():
    task, random = TASKS["tiny"], np.random.default_rng(0)
    floor, best, own = (
        solver.evaluate(agent, "greedy", task.rules) for agent in ("greedy", "optimal", uniform)
    )
    gap = best.expected_return - floor.expected_return
    truth = (own.expected_return - floor.expected_return) / gap
    assert task.score(uniform) == pytest.approx([truth] * 3)
    for agent, expected in (
        (lambda _, masks: random.uniform(0, masks).argmax(axis=1), truth),
        (lambda seen, _: best.probabilities[best.index(seen)], 1),  # It knows only its own rows.
    ):
        assert task.score(agent).mean == pytest.approx(expected, abs=0.045)
    assert task.score(lambda _, masks: random.uniform(0, masks).argmax(axis=1)).margin > 0


def test_tiny_has_no_shortcut():
    task, random = TASKS["tiny"], np.random.default_rng(0)

    def best_of(scores):
        return lambda seen, masks: agents.base.best_legal(scores(seen), masks)

    def untrained():
        first, last = random.normal(size=(152, 64)) / 12, random.normal(size=(64, 12))
        return best_of(lambda seen: np.tanh(seen @ first) @ last)

    def constant(takes, order):
        liking = np.array([0.0, takes, *order, *[0] * 7])
        return best_of(lambda seen: np.tile(liking, (len(seen), 1)))

    def score(agent):
        rate = solver.win_rate(agent, "greedy", task.rules)
        return scoring.as_score(task, Estimate(rate, rate, rate)).mean

    constants = [constant(takes, order) for takes in (-1, 1) for order in permutations(range(3))]
    assert max(map(score, constants)) == pytest.approx(0, abs=1e-6)
    assert max(score(untrained()) for _ in range(100)) < 0.5


def test_equilibrium_is_scored_by_exploitability():
    task = TASKS["equilibrium"]
    own, greedys = (solver.exploitability(agent, task.rules) for agent in (uniform, "greedy"))
    assert task.score(uniform) == pytest.approx([1 - own / greedys] * 3)
    counter = runpy.run_path(str(ROOT / "examples" / "card_counter.py"))["agent"]
    with pytest.raises(UnsupportedTask, match="an agent with a memory"):
        task.score(counter)
    random = np.random.default_rng(0)
    with pytest.raises(InputError, match="return its probabilities"):
        task.score(lambda _, masks: random.uniform(0, masks).argmax(axis=1))


def test_offline_has_the_rows_of_a_record_and_no_env(tmp_path):
    task, file = TASKS["offline"], tmp_path / "record.jsonl"
    table = [anchors.BY_NAME[task.floor], task.opponent]
    arena.play(table, task.rules, games=200, seed=recording.SEED, paired=False, record=file)
    loaded, data = records.load_arrays(file, skip_forced=True), task.data
    own = loaded.seats == loaded.matches % 2
    for name in (*loaded._fields, "probabilities", "next_observations", "next_masks"):
        expected, found = getattr(loaded, name)[own], getattr(data, name)[data.matches < 200]
        assert found.dtype == expected.dtype and np.array_equal(found, expected), name
    assert set(data.probabilities.round(6)) == {0.03, 0.97, 0.25, 0.75, 0.5}
    for make in (task.make_vec, task.make_sb3):
        with pytest.raises(UnsupportedTask, match="has no env"):
            make(2)
    assert [name for name, one in TASKS.items() if one.data is not None] == ["offline"]


def test_mistakes_are_those_that_the_arena_finds():
    task = TASKS["tiny"]
    ours = scoring.score(task, "greedy", 0).mistakes[0]
    theirs = arena.play(["greedy", "greedy"], task.rules, games=20_000).agents[0].mistakes[0]
    assert ours.kind == theirs.kind == "takes a discarded wild"
    assert ours[1:] == pytest.approx(theirs[1:], rel=0.06)
    assert scoring.score(task, "optimal", 0).mistakes == ()


@pytest.mark.slow
def test_the_intervals_cover_the_exact_score_though_play_stops_when_they_are_narrow(monkeypatch):
    task = TASKS["tiny"]
    truth = task.score("numbers_only").mean
    monkeypatch.setattr(scoring, "_exact_rate", lambda *_: None)
    scores = [
        scoring.score(task, "numbers_only", seed, precision=0.1).estimate for seed in range(200)
    ]
    assert sum(low <= truth <= high for _, low, high in scores) >= 181  # 190, less 3 deviations.
    assert np.mean([one.mean for one in scores]) == pytest.approx(truth, abs=0.011)


@pytest.mark.slow
def test_scoring_stops_where_more_play_would_hardly_narrow_the_interval(monkeypatch):
    counts, play_block = [], scoring.play_block
    monkeypatch.setattr(scoring, "play_block", lambda *to: counts.append(to[2]) or play_block(*to))
    score = TASKS["counting"].score("random")
    assert score.mean < -5 and score.margin < 0.03 * -score.mean and sum(counts) < 200_000


def test_scoring_deals_other_games_than_training_with_the_same_seed(monkeypatch):
    task = TASKS["counting"]

    def telling(batches):
        """Observations with so many cards seen that no two deals share them."""
        seen = np.concatenate(batches)
        return {row.tobytes() for row in seen[views(seen).stock_size < 0.4]}

    def scored():
        shown = []
        watching = lambda seen, masks: shown.append(seen) or last_legal(seen, masks)  # noqa: E731
        scoring.win_rate(task, watching, 7, lambda _: True)
        return telling(shown)

    trained = telling([seen for seen, _, _ in play(task.make_vec(1), 3000, seed=7)])
    assert not scored() & trained
    monkeypatch.setattr(scoring, "FIRST_MATCH", 0)
    assert scored() & trained


@pytest.mark.parametrize("name", ["counting", "memory"])
def test_the_other_tableau_is_covered_wherever_it_could_show(name):
    task, shown = TASKS[name], []

    def watching(observations, masks):
        shown.append(observations)
        return last_legal(observations, masks)

    scoring.win_rate(task, watching, 0, lambda _: True)
    batch, sb3 = task.make_vec(16, autoreset_mode="SameStep"), task.make_sb3(16)
    single, draws = gymnasium.make(task.env_id), np.zeros(16, int)
    shown += [batch.reset(seed=0)[0], sb3.reset(), single.reset(seed=0)[0][None]]
    with pytest.warns(UserWarning, match="illegal"):
        for _ in range(60):
            seen, _, ended, _, infos = batch.step(draws)
            shown += [seen, *([np.stack(infos["final_obs"][ended])] if ended.any() else [])]
            seen, _, ended, infos = sb3.step(draws)
            shown += [seen, *(infos[at]["terminal_observation"][None] for at in ended.nonzero()[0])]
            seen, _, ended, _, _ = single.step(0)
            shown += [seen[None], *([single.reset()[0][None]] if ended else [])]
    seen = views(np.concatenate(shown))
    assert seen.face_down[:, 1].all() and not seen.wilds[:, 1].any()
    assert seen.wilds[:, 0].any() and seen.phase[:, 2].any()


@pytest.mark.parametrize("name", ["draw_only", "greedy", "numbers_only", "counter"])
def test_a_compiled_bot_gains_nothing_by_playing_inside_the_kernel(name):
    bot = agents.make(name)
    inside, outside = (
        scoring.win_rate(TASKS["counting"], agent, 0, lambda _: True).estimate
        for agent in (name, lambda seen, masks: bot(seen, masks))
    )
    assert inside == pytest.approx(outside)


def test_memory_is_scored_on_recent_observations_whatever_the_agent_says():
    counter = runpy.run_path(str(ROOT / "examples" / "card_counter.py"))["agent"]
    assert TASKS["memory"].score(counter).low > 0.85
    with pytest.raises(InputError, match="hides the unseen counts"):
        TASKS["memory"].score("counter")
    bot = agents.make("counter")
    with pytest.raises(AgentError, match='was given a "recent" one'):
        TASKS["memory"].score(lambda seen, masks: bot(seen, masks))


def test_transfer_is_scored_on_rules_that_it_never_trains_on():
    task, decks = TASKS["transfer"], {"trained": set(), "scored": set()}

    def note(side, observations):
        seen = views(observations)
        decks[side].update(map(tuple, np.c_[seen.copies, seen.garbage, seen.wild_cards]))

    def watching(observations, masks):
        note("scored", observations)
        return last_legal(observations, masks)

    scoring.win_rate(task, watching, 0, lambda _: True)
    note("trained", task.make_vec(500).reset(seed=0)[0])
    assert [len(one) for one in decks.values()] == [4, 2]
    assert not decks["trained"] & decks["scored"]


@pytest.mark.filterwarnings("ignore:action .* is illegal")
@pytest.mark.parametrize(
    ("name", "maker"), [("tiny", "make_vec"), ("tiny", "make_sb3"), ("table", "make_vec")]
)
@pytest.mark.slow
def test_a_step_past_the_budget_is_refused(name, maker):
    task, draws = TASKS[name], np.zeros(1 << 15, int)
    envs = getattr(task, maker)(len(draws))
    envs.reset()
    twin = copy.deepcopy(envs)
    with pytest.raises(InputError):  # A refused step is free.
        envs.step(draws[:5])
    for step in range(task.steps // len(draws)):
        (twin if step == 2 else envs).step(draws)
    with pytest.raises(BudgetError, match=f"{task.steps:,} are taken"):
        envs.step(draws)
    assert pickle.loads(pickle.dumps(task)) == task


def test_a_task_cannot_be_changed_through_its_envs():
    task = TASKS["signal"]
    for attempt in (
        lambda: task.make_vec(2, opponent="random"),
        lambda: task.make_sb3(2, size=3),
        lambda: task.make_sb3(2).set_attr("opponent", "random"),
        lambda: gymnasium.make(task.env_id, skip_forced=False),
        lambda: setattr(gymnasium.make(task.env_id).unwrapped, "opponent", "random"),
        lambda: gymnasium.make_vec(task.env_id, 2, rules="classic"),
    ):
        with pytest.raises(InputError, match=r"the task signal|opponent cannot be changed"):
            attempt()
    with pytest.raises(InputError, match="gives the learner every seat"):
        TASKS["table"].make_sb3(2)


@WITH_AN_ID
@pytest.mark.filterwarnings("ignore:.*action .* is illegal")
def test_its_id_gives_the_same_games(task):
    by_id = gymnasium.make_vec(f"garbage_env:{task.env_id}", 4)
    for ours, theirs in zip(play(task.make_vec(4), 50), play(by_id, 50), strict=True):
        assert all(map(np.array_equal, ours, theirs))
    single = gymnasium.make(task.env_id)
    check_env(single.unwrapped, skip_render_check=True)
    assert np.array_equal(single.reset(seed=3)[0], task.make_vec(1).reset(seed=3)[0][0])
    pickle.loads(pickle.dumps(single)).step(0)  # Worker processes need that.


def test_every_single_learner_task_has_an_id():
    assert [name for name, task in TASKS.items() if not task.env_id] == [
        "table",
        "equilibrium",
        "offline",
    ]
    assert TASKS["signal"].env_id == "Garbage-Signal-v0"
