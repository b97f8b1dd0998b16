"""Prints pyproject.toml's lower bounds as pins, for `make oldest`."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirement in [*project["dependencies"], *extras["train"], *extras["ray"]]:
    print(re.sub(r"(\[.*\])?>=", "==", requirement))  # A constraint may name no extra.
