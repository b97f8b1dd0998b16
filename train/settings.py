"""A training run's settings: from a named config or a TOML file, with overrides."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import resources
from typing import Any

from garbage_env import rules
from garbage_env.agents.network import ARCHITECTURES
from garbage_env.errors import InputError, unknown
from garbage_env.game import observations
from garbage_env.inputs import checks, limits, parsers, reading
from garbage_env.rules import Rules

FORMAT = 1
_MAX_OPPONENTS = 32


@dataclass(frozen=True)
class Settings:
    """docs/training.md explains each. A saved run lists them all, so defaults may change."""

    steps: int = 3_000_000
    seed: int = 0
    seeds: int = 1
    # Whom and what the learner plays.
    opponents: tuple[str, ...] = ("greedy",)
    self_play: float = 0.0
    pool_size: int = 8
    episodes: str = "rounds"
    observation: str = "full"
    # The network.
    architecture: str = "slots"
    hidden: tuple[int, ...] = (32,)
    critic_hidden: tuple[int, ...] = (64, 32)
    # MaskablePPO's own.
    num_envs: int = 1024
    n_steps: int = 32
    batch_size: int = 2048
    n_epochs: int = 1
    learning_rate: float = 0.003
    final_learning_rate: float = 0.0003
    gamma: float = 1.0
    gae_lambda: float = 0.0
    ent_coef: float = 0.02
    vf_coef: float = 0.5
    clip_range: float = 0.2
    max_grad_norm: float = 0.5
    # Saving and measuring.
    checkpoint_every: int = 8
    evaluations: int = 10
    eval_games: int = 2400
    final_games: int = 10_000
    rules: Rules = field(default_factory=Rules)

    def __post_init__(self) -> None:
        for key, (low, high) in _RANGES.items():
            check: Any = checks.real if isinstance(high, float) else checks.integer
            check(key, getattr(self, key), low, high)
        checks.choice("episodes", self.episodes, ("rounds", "matches"))
        checks.choice("observation", self.observation, observations.KINDS)
        checks.choice("architecture", self.architecture, ARCHITECTURES)
        for key in ("hidden", "critic_hidden"):
            for width in checks.sequence(key, getattr(self, key), limits.LAYERS):
                checks.integer(f"a width in {key}", width, 1, limits.LAYER_WIDTH)
        checks.integer("the number of opponents", len(self.opponents), 1, _MAX_OPPONENTS)
        checks.integer("num_envs * n_steps", self.rollout, 2, limits.ROLLOUT_STEPS)
        if self.rollout % self.batch_size == 1:
            raise InputError("batch_size leaves a last batch of one sample; change it by one")

    @property
    def rollout(self) -> int:
        """Steps in one update."""
        return self.num_envs * self.n_steps

    @property
    def updates(self) -> int:
        return -(-self.steps // self.rollout)

    def to_dict(self) -> dict[str, Any]:
        data = {
            key: list(one) if isinstance(one, tuple) else one for key, one in vars(self).items()
        }
        return {"format": FORMAT, **data, "rules": self.rules.to_dict()}

    def differences(self, other: "Settings") -> list[str]:
        ours, theirs = self.to_dict(), other.to_dict()
        keys = [key for key in ours if key != "rules" and ours[key] != theirs[key]]
        differing = [f"{key}: {ours[key]}, not {theirs[key]}" for key in keys]
        return differing + rules.differences(self.rules, other.rules)


_RANGES: dict[str, tuple[float, float]] = {
    "steps": (1, limits.TRAINING_STEPS),
    "seed": (0, 2**62),
    "seeds": (1, limits.SEEDS),
    "pool_size": (1, 64),
    "num_envs": (1, limits.ENVS),
    "n_steps": (1, limits.ROLLOUT_STEPS),
    "batch_size": (2, limits.ROLLOUT_STEPS),
    "n_epochs": (1, 1000),
    "checkpoint_every": (1, 10**6),
    "evaluations": (1, 10**4),
    **dict.fromkeys(("eval_games", "final_games"), (1, limits.GAMES)),
    **dict.fromkeys(("self_play", "gamma", "gae_lambda", "final_learning_rate"), (0.0, 1.0)),
    **dict.fromkeys(("learning_rate", "clip_range"), (1e-12, 1.0)),
    **dict.fromkeys(("ent_coef", "vf_coef"), (0.0, 100.0)),
    "max_grad_norm": (1e-12, 1e6),
}
_PARSERS = {
    one.name: parsers.BY_TYPE[one.type]
    for one in dataclasses.fields(Settings)
    if one.name != "rules"
}
_PARSERS["format"] = parsers.whole


def _shipped() -> dict[str, Any]:
    found = resources.files("garbage_env.configs").iterdir()
    return {file.name.removesuffix(".toml"): file for file in found if file.name.endswith(".toml")}


def _parse(mapping: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Typed settings, as the run's own and the rule options. Those may stand bare or in `rules`."""
    own = parsers.named(mapping, "a config")
    checks.version("config", parsers.whole("format", own.get("format", FORMAT)), FORMAT)
    listed = own.pop("rules", {})
    if isinstance(listed, list):
        raise InputError("a run has one rule set, on which it is measured too; rules lists several")
    pairs = list(
        parsers.named({"preset": listed} if isinstance(listed, str) else listed, "rules").items()
    )
    for key in list(own):
        if key.startswith("rules.") or key in rules.PARSERS:
            pairs.append((key.removeprefix("rules."), own.pop(key)))
        elif key not in _PARSERS:
            raise unknown("config key", key, [*_PARSERS, *rules.PARSERS])
    own.pop("format", None)
    return parsers.values(own, _PARSERS, "config key"), rules.typed_options(
        reading.without_repeats(pairs)
    )


def _read(config: reading.PathLike) -> tuple[dict[str, Any], dict[str, Any]]:
    shipped = {parsers.name(name): file for name, file in _shipped().items()}
    if parsers.name(config) in shipped:
        return _parse(reading.parse_toml(shipped[parsers.name(config)].read_text("utf-8")))
    if not reading.looks_like_file(config):
        raise unknown("config", str(config), sorted(_shipped()))
    mapping = reading.read_toml(config)
    try:
        return _parse(mapping)
    except InputError as error:
        raise InputError(f"{config}: {error}") from None


def from_mapping(mapping: Mapping[str, Any]) -> Settings:
    own, options = _parse(mapping)
    return Settings(**own, rules=rules.resolve(options))


def load(
    config: reading.PathLike = "default",
    overrides: Mapping[str, Any] | None = None,
    other_rules: Mapping[str, Any] | None = None,
) -> Settings:
    """A config with typed `overrides`. `other_rules` stands in for the config's own rules."""
    own, options = _read(config)
    more, more_options = _parse(overrides or {})
    options = {**(options if other_rules is None else other_rules), **more_options}
    return Settings(**{**own, **more}, rules=rules.resolve(options))
