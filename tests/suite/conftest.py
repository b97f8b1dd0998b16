import json

import pytest
from own_learners import LEARNERS


@pytest.fixture
def beside_learners(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(LEARNERS)


@pytest.fixture
def reported(garbage):
    def run(*arguments):
        code, out, err = garbage("suite", *arguments, "--json")
        assert code == 0, err
        return json.loads(out)

    return run
