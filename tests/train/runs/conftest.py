import os
import runpy
import sys

import pytest
from finished_runs import TINY
from helpers import ROOT, forked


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
