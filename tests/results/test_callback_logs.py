"""Which models may go on with the log of an `ArenaCallback`."""

import json

import pytest
from sb3_contrib import MaskablePPO

from garbage_env import InputError
from garbage_env.train import ArenaCallback, GarbageVecEnv


def unseeded():
    env = GarbageVecEnv(2, size=2, skip_forced=True)
    return MaskablePPO("MlpPolicy", env, n_steps=8, batch_size=16, n_epochs=1)


def go_on(model, folder):
    callback = ArenaCallback(folder, games=2)
    model.learn(16, callback, reset_num_timesteps=False)
    return [row["steps"] for row in callback.rows]


@pytest.mark.slow
def test_another_unseeded_model_with_the_same_settings_is_refused(tmp_path):
    first, second = unseeded(), unseeded()
    go_on(first, tmp_path / "first"), go_on(second, tmp_path / "second")
    for other in (second, unseeded().learn(16)):
        with pytest.raises(InputError, match="log of another run"):
            go_on(other, tmp_path / "first")
    manifest = tmp_path / "first" / "callback.json"
    earlier_release = json.loads(manifest.read_text())
    del earlier_release["model_id"]
    manifest.write_text(json.dumps(earlier_release))
    assert go_on(first, tmp_path / "first") == [0, 16, 32]


def test_a_model_that_was_saved_before_its_log_began_starts_it_again(tmp_path):
    unseeded().learn(16).save(tmp_path / "model")
    for _ in range(2):
        model = MaskablePPO.load(tmp_path / "model", unseeded().env)
        assert go_on(model, tmp_path / "log") == [16, 32]
