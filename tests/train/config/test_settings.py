"""Configs, overrides, and the settings of a run that resumes."""

import pytest
from helpers import ROOT

from garbage_env import InputError
from garbage_env.agents import shipped_weights, tensor_files
from garbage_env.train.config import algorithm_settings, settings
from garbage_env.train.config.algorithm_settings import PPOSettings

ALGORITHMS = list(algorithm_settings.BY_NAME)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_config_lists_its_algorithms_defaults(algorithm):
    defaults = algorithm_settings.BY_NAME[algorithm]()
    file = (
        ROOT
        / "configs"
        / f"{algorithm.replace('ppo', 'default') if algorithm == 'ppo' else algorithm}.toml"
    )
    assert settings.load(file) == settings.load(algorithm) == defaults
    assert settings.load("default", {"algorithm": algorithm}) == defaults
    assert settings.from_mapping(defaults.to_dict()) == defaults


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("dqn --set ent_coef=0.1", "ent_coef is a setting of ppo and a2c and recurrent_ppo, not of dqn"),
        ("--set buffer_size=9", "a setting of dqn, not of ppo"),
        ("self-play --set algorithm=dqn --set ent_coef=0.04", "ent_coef is a setting"),
        ("--set algorithm=sac", "unknown algorithm"),
        ("a2c --set n_steps=0", "n_steps must be"),
        ("dqn --steps 100", "would never learn"),
        ("dqn --set buffer_size=10", "buffer_size must be"),
        ("recurrent_ppo --set every_seat=yes", "not every_seat"),
        ("self-play --set every_seat=yes", "no seat for opponents"),
    ],
)  # fmt: skip
def test_settings_that_would_be_ignored_are_refused(refused, tmp_path, typed, cause):
    assert cause in refused("train", *typed.split(), "--out", tmp_path / "run")
    assert not list(tmp_path.iterdir())


def test_every_shipped_config_loads():
    loaded = {file.stem: settings.load(file.stem) for file in (ROOT / "configs").glob("*.toml")}
    assert loaded["default"] == PPOSettings()
    assert len(set(loaded.values())) == len(loaded) >= 4


@pytest.mark.parametrize("name", shipped_weights.NAMES)
def test_shipped_weights_come_with_the_settings_that_made_them(name):
    shipped = ROOT / "agents" / "shipped"
    chosen = settings.load(shipped / f"{name}.toml")
    notes = tensor_files.read(shipped / f"{name}.safetensors", "weights", 5)[1]["notes"]
    assert settings.from_mapping(notes["settings"]) == chosen
    assert notes["steps"] >= chosen.steps and bool(chosen.random_rules) == ("general" in name)
    played = chosen.rules.replace(wilds=1) if chosen.random_rules else chosen.rules
    assert shipped_weights.name_for(played) == name


FIRST_TUNING = {
    **{"steps": 3_000_000, "n_steps": 32, "batch_size": 2048, "gae_lambda": 0.0, "ent_coef": 0.02},
    **{"learning_rate": 0.003, "final_learning_rate": 0.0003, "checkpoint_every": 8},
    **{"eval_games": 2400, "final_games": 10_000},
}


@pytest.mark.parametrize("config", ["default", "self-play", "endless", "mlp", "every-seat"])
def test_a_resumed_runs_settings_beat_a_shipped_configs(config):
    saved = settings.load(config, FIRST_TUNING | {"gamma": 0.9, "hidden": [5], "wilds": 2})
    assert settings.load(config, resumed=saved) == saved != settings.load(config)


def test_what_the_user_gives_beats_a_resumed_runs_settings(tmp_path):
    saved = settings.load("dqn", {"gamma": 0.9, "wilds": 2})
    (tmp_path / "mine.toml").write_text("gamma = 0.5")
    for arguments, differing in [
        ((tmp_path / "mine.toml",), ["gamma: 0.9, not 0.5"]),
        (("default", {"wilds": 3}), ["wilds: 2, not 3"]),
        (("default", {}, {}), ["wilds: 2, not 8"]),
    ]:
        assert saved.differences(settings.load(*arguments, resumed=saved)) == differing
    with pytest.raises(InputError, match="algorithm: dqn, not ppo"):
        settings.load("ppo", resumed=saved)
