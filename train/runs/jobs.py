"""One seed's run, as it is handed to whoever trains it."""

from dataclasses import dataclass
from pathlib import Path

from garbage_env.agents import seats, weights
from garbage_env.train.config.run_settings import RunSettings


@dataclass(frozen=True)
class Job:
    name: str  # Tells it from the others of one command.
    folder: Path
    settings: RunSettings
    opponents: tuple[seats.Player, ...]
    start: weights.Stored | None
