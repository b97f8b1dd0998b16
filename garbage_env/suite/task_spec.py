"""A task as plain data. `Task` explains each field, and adds its envs and its score."""

from dataclasses import dataclass

from garbage_env.rules import Rules


@dataclass(frozen=True)
class TaskSpec:
    name: str
    version: int
    asks: str
    rules: Rules | tuple[Rules, ...]
    steps: int
    floor: str
    ceiling: str
    opponent: str = "greedy"
    random_sizes: bool = False
    observation: str = "full"
    skip_forced: bool = True
    every_seat: bool = False
    covers_others: bool = False
    held_out: tuple[Rules, ...] = ()
    env_version: int = 0
    remove_luck: float = 0.0
    by_exploitability: bool = False
    recorded_matches: int = 0

    @property
    def _scored_on(self) -> tuple[Rules, ...]:
        return self.held_out or (self.rules if isinstance(self.rules, tuple) else (self.rules,))
