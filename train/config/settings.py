"""Reads a run's settings: from a named config or a TOML file, with overrides."""

from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any

from garbage_env import rules
from garbage_env.agents import network, specs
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
_LONGEST_WARMUP = 500_000
_FINE_TUNING_RATE = 0.001  # The rates that suit a new network make a trained one forget.


def _shipped() -> dict[str, Any]:
    found = resources.files("garbage_env.configs").iterdir()
    named = {file.name.removesuffix(".toml"): file for file in found if file.name.endswith(".toml")}
    return named | {"ppo": named["default"]}


def names() -> list[str]:
    """Of the shipped configs."""
    return sorted(_shipped())


def _shipped_file(config: reading.PathLike) -> Any:
    """None for a config of the user's own."""
    return {parsers.name(name): file for name, file in _shipped().items()}.get(parsers.name(config))


def parse(mapping: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Typed settings, as the run's own and the rule options. Those may stand bare or in `rules`."""
    values = parsers.named(mapping, "a config")
    checks.version("config", parsers.whole("format", values.get("format", FORMAT)), FORMAT)
    listed = values.pop("rules", {})
    if isinstance(listed, list):
        raise InputError(
            "rules lists several rule sets, and a run is measured on one; to train on many, "
            "set random_rules"
        )
    pairs = list(
        parsers.named({"preset": listed} if isinstance(listed, str) else listed, "rules").items()
    )
    for key in list(values):
        if key.startswith("rules.") or key in rules.PARSERS:
            pairs.append((key.removeprefix("rules."), values.pop(key)))
        elif key not in _PARSERS:
            raise unknown("config key", key, [*_PARSERS, *rules.PARSERS])
    values.pop("format", None)
    options = reading.without_repeats(pairs)
    return parsers.values(values, _PARSERS, "config key"), rules.typed_options(options)


def _kind(values: Mapping[str, Any]) -> type[RunSettings]:
    return BY_NAME[checks.choice("algorithm", values.get("algorithm", "ppo"), list(BY_NAME))]


def _read(config: reading.PathLike) -> tuple[dict[str, Any], dict[str, Any]]:
    """What a config chooses. The defaults that a shipped one lists are no choices."""
    if file := _shipped_file(config):
        values, options = parse(reading.parse_toml(file.read_text("utf-8")))
        defaults = vars(_kind(values)())
        values = {key: value for key, value in values.items() if defaults.get(key) != value}
        if parsers.name(config) in BY_NAME:
            values["algorithm"] = parsers.name(config)
        return values, {} if rules.resolve(options) == rules.Rules() else options
    if not reading.looks_like_file(config):
        raise unknown("config", str(config), names())
    mapping = reading.read_toml(config)
    try:
        return parse(mapping)
    except InputError as error:
        raise InputError(f"{config}: {error}") from None


def _build(values: Mapping[str, Any], options: Mapping[str, Any]) -> RunSettings:
    kind = _kind(values)
    values = {key: value for key, value in values.items() if key != "algorithm"}
    if key := next((key for key in values if key not in kind.types()), None):
        owners = " and ".join(name for name, other in BY_NAME.items() if key in other.types())
        raise InputError(f"{key} is a setting of {owners}, not of {kind.algorithm}")
    widths = network.widths(values.get("architecture", kind.architecture))
    return kind(**widths | values, rules=rules.resolve(options))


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


def _check_same_algorithm(resumed: RunSettings, values: Mapping[str, Any]) -> None:
    if (asked := values.get("algorithm", resumed.algorithm)) != resumed.algorithm:
        raise InputError(
            f"the run was started with other settings (algorithm: {resumed.algorithm}, not "
            f"{asked}); resume with the same ones, or choose another --out"
        )


def load(
    config: reading.PathLike = "default",
    overrides: Mapping[str, Any] | None = None,
    other_rules: Mapping[str, Any] | None = None,
    resumed: RunSettings | None = None,
) -> RunSettings:
    """A config with typed `overrides`. `other_rules` stands in for the config's own rules.

    From weakest to strongest: the defaults, a warm start's settings, a shipped config, the
    `resumed` run's settings, the user's own file, and the overrides.
    """
    values, options = _read(config)
    typed, typed_options = parse(overrides or {})
    is_shipped = _shipped_file(config) is not None
    if resumed is None:
        _check_unambiguous(typed if is_shipped else values | typed)
    else:
        _check_same_algorithm(resumed, values | typed)
        if is_shipped:
            values, options = {}, {}
    values |= typed
    if other_rules is not None:
        options = {"preset": "regal", **other_rules}

    inherited, inherited_options = parse(resumed.to_dict() if resumed else {})
    if resumed is None and values.get("start_from"):
        in_force = rules.resolve(options | typed_options)
        inherited, inherited_options = parse(warm_start.inherited(values, in_force))
        steps = values.get("steps", _kind(inherited | values).steps)
        inherited["critic_warmup"] = min(steps // 2, _LONGEST_WARMUP)
        inherited["learning_rate"] = _FINE_TUNING_RATE
    return _build(inherited | values, (options or inherited_options) | typed_options)
