"""Reads a run's settings: from a named config or a TOML file, with overrides."""

from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any

from garbage_env import rules
from garbage_env.agents import specs
from garbage_env.errors import InputError, unknown
from garbage_env.inputs import checks, parsers, reading
from garbage_env.train.config.algorithm_settings import BY_NAME
from garbage_env.train.config.run_settings import FORMAT, RunSettings
from garbage_env.train.runs import warm_start

_PARSERS = {
    key: parsers.BY_TYPE[its_type]
    for kind in BY_NAME.values()
    for key, its_type in kind.types().items()
} | {"format": parsers.whole, "algorithm": parsers.word, "start_from": parsers.text}
# The settings that the defaults and the shipped configs had otherwise in an earlier release.
_TUNING = (
    *("steps", "n_steps", "batch_size", "learning_rate", "final_learning_rate", "gae_lambda"),
    *("ent_coef", "checkpoint_every", "eval_games", "final_games"),
)
_FROM_A_START = (
    *("algorithm", "architecture", "hidden", "critic_hidden", "memory", "observation"),
    *("episodes", "critic_warmup", "rules"),
)


def _shipped() -> dict[str, Any]:
    found = resources.files("garbage_env.configs").iterdir()
    named = {file.name.removesuffix(".toml"): file for file in found if file.name.endswith(".toml")}
    return named | {"ppo": named["default"]}


def names() -> list[str]:
    """Of the shipped configs."""
    return sorted(_shipped())


def _shipped_file(config: reading.PathLike | RunSettings) -> Any:
    """None for a config of the user's own."""
    by_name = {parsers.name(name): file for name, file in _shipped().items()}
    return None if isinstance(config, RunSettings) else by_name.get(parsers.name(config))


def parse(mapping: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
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


def _kind(own: Mapping[str, Any]) -> type[RunSettings]:
    return BY_NAME[checks.choice("algorithm", own.get("algorithm", "ppo"), list(BY_NAME))]


def _read_shipped(file: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """Without the defaults that it only lists, which give way to another algorithm's or --from."""
    own, options = parse(reading.parse_toml(file.read_text("utf-8")))
    defaults = vars(_kind(own)())
    chosen = {key: value for key, value in own.items() if defaults.get(key) != value}
    return chosen, {} if rules.resolve(options) == rules.Rules() else options


def _read(config: reading.PathLike) -> tuple[dict[str, Any], dict[str, Any]]:
    if file := _shipped_file(config):
        own, options = _read_shipped(file)
        # It shares the file of "default", which takes the algorithm of a start.
        return own | ({"algorithm": "ppo"} if parsers.name(config) == "ppo" else {}), options
    if not reading.looks_like_file(config):
        raise unknown("config", str(config), names())
    mapping = reading.read_toml(config)
    try:
        return parse(mapping)
    except InputError as error:
        raise InputError(f"{config}: {error}") from None


def _build(own: Mapping[str, Any], options: Mapping[str, Any]) -> RunSettings:
    kind = _kind(own)
    values = {key: value for key, value in own.items() if key != "algorithm"}
    if key := next((key for key in values if key not in kind.types()), None):
        owners = " and ".join(name for name, other in BY_NAME.items() if key in other.types())
        raise InputError(f"{key} is a setting of {owners}, not of {kind.algorithm}")
    return kind(**values, rules=rules.resolve(options))


def from_mapping(mapping: Mapping[str, Any]) -> RunSettings:
    """Settings as a run has saved them."""
    return _build(*parse(mapping))


def saved(file: Path) -> RunSettings:
    """Those in a run's folder. They list all that its start gave, which may be gone by now."""
    return _build(*_read(file))


def _check_unambiguous(typed: Mapping[str, Any]) -> None:
    """From here on, and in a saved run, a bare name means the built-in agent."""
    for spec in (*typed.get("opponents", ()), typed.get("start_from")):
        specs.builtin_name(spec)


def _inherited(spec: str, in_force: rules.Rules, resumed: RunSettings | None) -> dict[str, Any]:
    if resumed is None or resumed.start_from != spec:
        return warm_start.inherited(spec, warm_start.read(spec, in_force))
    return {key: value for key, value in resumed.to_dict().items() if key in _FROM_A_START}


def load(
    config: reading.PathLike | RunSettings = "default",
    overrides: Mapping[str, Any] | None = None,
    other_rules: Mapping[str, Any] | None = None,
    resumed: RunSettings | None = None,
) -> RunSettings:
    """A config with typed `overrides`. `other_rules` stands in for the config's own rules.

    A `resumed` run keeps its tuning wherever the user has not chosen another.
    """
    own, options = parse(config.to_dict()) if isinstance(config, RunSettings) else _read(config)
    more, more_options = parse(overrides or {})
    kept = {}
    if resumed is None:
        _check_unambiguous(more if _shipped_file(config) else own | more)
    else:
        kept = {key: value for key, value in vars(resumed).items() if key in _TUNING}
    own = (own | kept if _shipped_file(config) else kept | own) | more
    options = options if other_rules is None else dict(other_rules)
    if spec := own.get("start_from"):
        given, its_options = parse(_inherited(spec, rules.resolve(options | more_options), resumed))
        own = given | own
        options = options if options or other_rules is not None else its_options
        own.setdefault("critic_warmup", warm_start.warmup(own.get("steps", _kind(own)().steps)))
    if resumed is not None and (asked := _kind(own).algorithm) != resumed.algorithm:
        raise InputError(
            f"the run was started with other settings (algorithm: {resumed.algorithm}, not "
            f"{asked}); resume with the same ones, or choose another --out"
        )
    if spec and "memory" in given and "memory" not in _kind(own).types():
        raise InputError(f"{spec} has a memory, which only recurrent_ppo can take")
    return _build(own, options | more_options)
