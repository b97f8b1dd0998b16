"""Plays stored actions through each interface, and digests all that a learner would see.

It uses the public API alone, so any release can run it. To pin a release, put that release on
PYTHONPATH with this folder, and call `pin("tests/samples/release-N")`.
"""

import hashlib
import itertools
import json
import pickle
import random
import warnings
from pathlib import Path

import gymnasium
import numpy as np

import garbage_env.agents
from garbage_env import Game, Rules

RULES = {
    "default": {},
    "classic": {"preset": "classic", "size": 3},
    "reshuffling": {"copies": 3, "garbage": 1, "wilds": 2, "size": 4},
    "endless": {"endless_deck": True, "size": 2, "opening_discard": True},
    "no bouncing": {"wilds_finish": "always", "wilds_bounce": False, "wilds": 30, "size": [2, 5]},
    "three, last turns": {"players": 3, "size": 3, "last_turn": True, "next_starter": "rotate"},
    "four": {"players": 4, "size": 2, "wilds_finish": "except_last_round", "next_starter": "after_winner"},
    "one card": {"size": 1, "single_round": True},  # With skip_forced, most end within reset.
}  # fmt: skip
KEYWORDS = [
    {"on_illegal": "forfeit"},
    {"on_illegal": "first_legal", "skip_forced": True, "reward": "round"},
]
GAMES, STEPS, ILLEGAL = 3, 160, 0.02
SAMPLES = Path(__file__).parent / "samples"


def highest(observations, masks):
    return 11 - masks[:, ::-1].argmax(axis=1)


class Alternating(
    getattr(garbage_env.agents, "StatefulAgent", object)
):  # The first release has none.
    """Plays each seat's highest and lowest action in turn."""

    def __init__(self):
        self.turns = {}

    def act(self, observations, masks, ids, starts):
        for key, start in zip(ids.tolist(), starts, strict=True):
            self.turns[key] = 0 if start else self.turns[key] + 1
        is_odd = [self.turns[key] % 2 for key in ids.tolist()]
        return np.where(is_odd, masks.argmax(axis=1), highest(observations, masks))


class GameRun:
    def __init__(self, env):
        self.env = env

    def masks(self):
        return [self.env.action_mask()]

    def step(self, actions):
        self.env.step(actions[0])
        seen = [self.env.observe(seat) for seat in range(self.env.rules.players)]
        if self.env.is_over:
            seen.append(self.env.winner)
            self.env = Game(self.env.rules, int(sum(seen[0] > 0)))
        elif actions[0] > 1:
            self.env = self.env.resample(actions[0])
        return seen


class AECRun(GameRun):
    def masks(self):
        return [self.env.last()[0]["action_mask"]]

    def step(self, actions):
        self.env.step(actions[0])
        seen = list(self.env.rewards.values())
        while self.env.agents and self.env.last()[2]:
            seen += self._last()
            self.env.step(None)
        if not self.env.agents:
            self.env.reset()
        return [*seen, *self._last(), self.env.state()]

    def _last(self):
        seen, *rest, info = self.env.last()
        return [*seen.values(), *rest, info["illegal"], int(self.env.agent_selection[-1])]


class SingleRun(GameRun):
    def masks(self):
        return [self.env.unwrapped.action_masks()]

    def step(self, actions):
        *seen, info = self.env.step(actions[0])
        seen += [info["action_mask"], info["illegal"], self.env.unwrapped.seat]
        return [*seen, self.env.reset()[0]] if seen[2] else seen


class VectorRun(GameRun):
    def masks(self):
        return self.env.action_masks()

    def step(self, actions):
        *seen, infos = self.env.step(np.array(actions))
        last = [one for one in infos.get("final_obs", ()) if one is not None]
        return [*seen, infos["action_mask"], *last]


class SB3Run(VectorRun):
    def step(self, actions):
        *seen, infos = self.env.step(np.array(actions))
        return seen + [one["terminal_observation"] for one in infos if "episode" in one]


class EverySeatRun(GameRun):
    """A `batch_env` gives its masks only with a step, so the two are pickled together."""

    def masks(self):
        return self.env[1].masks

    def step(self, actions):
        step = self.env[1] = self.env[0].step(np.array(actions))
        return [step.observations, step.rewards, step.terminated, step.cut_observations]


RUNS = {
    "game": GameRun,
    "aec": AECRun,
    "single": SingleRun,
    "vector": VectorRun,
    "same step": VectorRun,
    "sb3": SB3Run,
}
ALL_RUNS = RUNS | {"every seat": EverySeatRun}


def start(kind, rules, keywords, seed):
    rules = RULES[rules]
    if kind == "game":
        return GameRun(Game(rules, seed))
    if keywords.get("opponent") == "highest":
        keywords = keywords | {"opponent": highest}
    if kind == "every seat":
        env = garbage_env.batch_env(GAMES, rules, **keywords)
        return EverySeatRun([env, env.reset(seed)])
    if kind == "sb3":
        env = garbage_env.train.GarbageVecEnv(GAMES, rules, **keywords)
        env.seed(seed)
        env.reset()
        return SB3Run(env)
    if kind == "aec":
        env = garbage_env.env(rules, **keywords)
    elif kind == "single":
        env = gymnasium.make("Garbage-v0", rules=rules, **keywords)
    else:
        mode = {"autoreset_mode": "same_step"} if kind == "same step" else {}
        env = gymnasium.make_vec("Garbage-v0", GAMES, rules=rules, **keywords, **mode)
    env.reset(seed=seed)
    return RUNS[kind](env)


def _digest(run, steps):
    digest = hashlib.sha256()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "action .* is illegal")
        for actions in steps:
            for value in run.step(actions):
                digest.update(np.asarray(value, "<f8").tobytes())
    return digest.hexdigest()[:16]


def replay(run, actions):
    """The digest of stored actions, a hexadecimal digit each."""
    numbers = np.array([int(digit, 16) for digit in actions])
    return _digest(run, numbers.reshape(-1, len(run.masks())).tolist())


def _record(run, chooser, steps=STEPS):
    played = []

    def choose(mask):
        if type(run) is not GameRun and chooser.random() < ILLEGAL:
            return chooser.randrange(12)
        return chooser.choice(np.flatnonzero(mask).tolist())

    def chosen():
        for _ in range(steps):
            played.append([choose(mask) for mask in run.masks()])
            yield played[-1]

    digest = _digest(run, chosen())
    return {"actions": "".join(f"{one:x}" for step in played for one in step), "digest": digest}


def _cases(chooser):
    for kind in RUNS:
        for rules in RULES:
            for keywords in [{}] if kind == "game" else KEYWORDS:
                if kind not in ("game", "aec"):
                    opponent = chooser.choice(["greedy", "random", "counter", "highest"])
                    keywords = keywords | {"opponent": opponent}
                seed = chooser.getrandbits(chooser.choice([8, 62, 80]) if kind != "sb3" else 30)
                yield {"kind": kind, "rules": rules, "keywords": keywords, "seed": seed}


def plain_runs():
    """Each interface in mid-match, and with a result that waits for the first step."""
    for kind in RUNS:
        keywords = {} if kind == "game" else KEYWORDS[1] | {"render_mode": "ansi"}
        keywords |= {} if kind in ("game", "aec") else {"opponent": "random"}
        yield kind, kind, start(kind, "three, last turns", keywords, 1), 5
        if kind in ("aec", "single"):
            dealt = (start(kind, "one card", keywords, seed) for seed in range(99))
            over = next(one for one in dealt if one.env.unwrapped.game.is_over)
            yield f"{kind} over", kind, over, 0


def runs_against(opponents):
    for (name, opponent), kind in zip(opponents.items(), itertools.cycle(["vector", "single"])):
        yield name, kind, start(kind, "classic", KEYWORDS[1] | {"opponent": opponent}, 1), 5


def _later_runs():
    """What the first release did not have."""
    cut = {"max_cycles": 4, "observation": "recent", "random_sizes": True}
    yield "every seat", "every seat", start("every seat", "four", cut, 1), 5
    mixed = start("vector", "classic", {"max_episode_steps": 9}, 1)
    mixed.env.set_attr("opponent", ["counter", highest, Alternating()])
    yield "mixed", "vector", mixed, 12
    waiting = start("single", "classic", {}, 1)
    waiting.env.unwrapped.opponent = "random"
    yield "next opponent", "single", waiting, 1
    task = gymnasium.make("Garbage-Counting-v0")
    task.reset(seed=1)
    yield "task", "single", SingleRun(task), 5


def runs_against_models():
    """Untrained models as opponents: a plain one, and one behind each wrapper that is followed."""
    from sb3_contrib import MaskablePPO
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

    from garbage_env.train import GarbageVecEnv, SlotPolicy, as_agent

    small = {"n_steps": 8, "batch_size": 8, "seed": 0}
    env = gymnasium.make("Garbage-v0", on_illegal="first_legal")
    flat = gymnasium.wrappers.FlattenObservation(garbage_env.MaskInObservation(env))
    wrapped = VecFrameStack(VecNormalize(DummyVecEnv([lambda: flat])), 2)
    models = {
        "model": MaskablePPO(SlotPolicy, GarbageVecEnv(2), **small),
        "wrapped model": PPO("MlpPolicy", wrapped, policy_kwargs={"net_arch": []}, **small),
    }
    return runs_against({name: as_agent(model) for name, model in models.items()})


def pin_pickles(folder, runs):
    """Each run comes with its name, its kind, and how many steps to play before it is pickled."""
    chooser, lines = random.Random(0), []
    for name, kind, run, steps in runs:
        _record(run, chooser, steps)
        file = folder / f"{name.replace(' ', '-')}.pickle"
        file.write_bytes(pickle.dumps(run.env, 4))
        lines.append({"kind": kind, "file": file.name, **_record(run, chooser)})
    _write_lines(folder / "pickled.jsonl", lines)
    rules = [Rules(players=3, size=[1, 2, 3]), Rules.preset("classic", size=4)]
    (folder / "rules.pickle").write_bytes(pickle.dumps(rules, 4))


def all_runs():
    opponents = {name: name for name in ("optimal", "lookahead", "expert", "ppo")} | {
        "function": highest,
        "stateful": Alternating(),
        **{f"weights {n}": str(SAMPLES / f"weights-{n}.safetensors") for n in (2, 3)},
    }
    return [*plain_runs(), *runs_against(opponents), *_later_runs(), *runs_against_models()]


def _write_lines(file, lines):
    file.write_text("".join(json.dumps(line) + "\n" for line in lines))


def pin(folder):
    (folder := Path(folder)).mkdir()
    chooser = random.Random(0)
    played = [case | _record(start(**case), chooser) for case in _cases(chooser)]
    _write_lines(folder / "played.jsonl", played)
    pin_pickles(folder, all_runs())
