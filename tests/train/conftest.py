import os
import runpy
import sys

import pytest
from helpers import ROOT, TINY, forked

from garbage_env.train.runs import metrics


@pytest.fixture(scope="session")
def whole_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "whole"

    def as_python_m():
        os.chdir(ROOT)
        sys.path.insert(0, str(ROOT))
        sys.argv = ["train.ppo", *TINY, "--out", str(folder)]
        runpy.run_module("train.ppo", run_name="__main__")

    (child := forked(as_python_m)).join()
    assert child.exitcode == 0
    return folder


@pytest.fixture
def no_charts(monkeypatch):
    """Drawing its chart is most of a tiny run."""
    monkeypatch.setattr(metrics, "write_chart", lambda *_: None)
