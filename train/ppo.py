"""`python -m train.ppo` is `garbage train`. The loop of a run is in `runs/loop.py`."""

import runpy
import sys

if __name__ == "__main__":
    sys.argv.insert(1, "train")
    runpy.run_module("garbage_env", run_name="__main__")
