"""Claiming, locking and resuming a folder, for each kind of run."""

import pytest

from garbage_env import InputError
from garbage_env.output import run_folder
from garbage_env.output.run_folder import CALLBACK, REPORT, SETTINGS, SWEEP

every_kind = pytest.mark.parametrize("manifest", [SETTINGS, SWEEP, CALLBACK, REPORT])


@every_kind
def test_a_folder_is_claimed_once_and_then_only_resumed(tmp_path, manifest):
    folder = tmp_path / "new" / "run"
    assert not run_folder.check(folder, manifest, resume=True) and not folder.exists()
    with run_folder.claim(folder, manifest, resume=False) as resumes:
        assert not resumes
        (folder / manifest).touch()
        with pytest.raises(InputError, match="another run is using"):
            run_folder.check(folder, manifest, resume=True)
    with pytest.raises(InputError, match="add --resume"):
        run_folder.check(folder, manifest, resume=False)
    with run_folder.claim(folder, manifest, resume=True) as resumes:
        assert resumes


@every_kind
def test_the_remains_of_a_run_are_refused_and_left_as_they_are(tmp_path, manifest):
    (tmp_path / "progress.csv").touch()
    with (
        pytest.raises(InputError, match=f"no {manifest}"),
        run_folder.claim(tmp_path, manifest, True),
    ):
        pass
    assert [file.name for file in tmp_path.iterdir()] == ["progress.csv"]
