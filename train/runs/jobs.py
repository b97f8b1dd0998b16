"""One seed's run, as it is handed to whoever trains it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from garbage_env.agents import weights
from garbage_env.train.config.run_settings import RunSettings


@dataclass(frozen=True)
class Job:
    name: str  # Tells it from the others of one command.
    folder: Path
    settings: RunSettings
    opponents: Any  # Their `Player`s, or what an executor has shared in their place.
    start: weights.Stored | None
