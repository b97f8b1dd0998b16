"""Measures anyone's model in the arena while it learns."""

from __future__ import annotations

import contextlib
import hashlib
import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback

from garbage_env.agents import Agent
from garbage_env.errors import InputError
from garbage_env.inputs import checks, limits, reading
from garbage_env.output import files, run_folder
from garbage_env.output.run_folder import CALLBACK, CSV
from garbage_env.rules import Rules, RulesLike, resolve
from garbage_env.train.runs import evaluation, loading, logger, metrics
from garbage_env.train.sb3 import wrappers
from garbage_env.train.sb3.model_agents import as_agent
from garbage_env.train.sb3.model_settings import IDENTITY, settings_of

# Attributes that we set on the model, so that they are saved with it.
_MODEL_ID = "arena_model_id"
_STEPS_BEFORE = "arena_steps_before"  # The log's steps before the model last counted from 0.


def _model_id(model: Any, rules: Rules) -> str:
    """A hash of its weights and settings, as they were when a callback first met it."""
    if not hasattr(model, _MODEL_ID):
        digest = hashlib.sha256(json.dumps(settings_of(model, rules)).encode())
        for tensor in model.policy.parameters():
            digest.update(tensor.detach().float().cpu().numpy().tobytes())
        setattr(model, _MODEL_ID, digest.hexdigest()[:16])
    return getattr(model, _MODEL_ID)


def _rules_of(model: Any) -> Rules:
    env = model.get_env()
    rules = wrappers.keyword(env, "rules")
    if not isinstance(rules, Rules):
        raise InputError(
            "this env has no one rule set to be measured on; give ArenaCallback rules="
        )
    stand_for_matches = rules.single_round and wrappers.keyword(env, "random_sizes")
    return rules.replace(single_round=False) if stand_for_matches else rules


class ArenaCallback(BaseCallback):
    """Logs a model's luck-adjusted win rate and regret against `greedy`, from any `learn()`.

    It measures as `garbage train` does, at the start, along the way and at the end, and changes
    nothing of what is learned. `garbage compare` reads its folder. SB3's logger gets the same
    values, under `arena/`.

    Args:
        folder: For its files. It must hold no other run; a log goes on from any saved model of its
            own. Name a program's seeds `NAME/seed-0` and up, and they are compared as one group.
        every: Steps between measurements. Each waits for the next rollout to start.
        games: Matches in a measurement.
        rules: Those to measure on. None takes the env's, and whole matches where its single
            rounds have `random_sizes`.
        verbose: 1 prints each measurement.
        on_illegal: As for `as_agent`, for a model with no masks.

    Attributes:
        rows: The measurements so far, as dicts with the columns of `progress.csv`.
    """

    def __init__(
        self,
        folder: reading.PathLike,
        every: int = 100_000,
        games: int = 2400,
        rules: RulesLike = None,
        verbose: int = 0,
        *,
        on_illegal: str | None = None,
    ) -> None:
        super().__init__(verbose)
        self._folder: Path = reading.path(folder)
        self._every = checks.integer("every", every, 1, limits.TRAINING_STEPS)
        self._games = checks.integer("games", games, 1, limits.GAMES)
        self._given_rules = None if rules is None else resolve(rules)
        self._on_illegal = on_illegal
        self.rows: list[metrics.Row] = []
        self._followed: Any = None
        self._last_step = 0
        self._written: list[bytes] | None = None

    def _on_training_start(self) -> None:
        if self.parent is not None:
            raise InputError(
                f"within {type(self.parent).__name__}, an ArenaCallback would not hear of rollouts "
                "or the end; give it to learn() itself or in a list, and set its every="
            )
        if self._followed not in (None, self.model):
            raise InputError("an ArenaCallback follows one model; make a new one for this model")
        self._agent: Agent = as_agent(self.model, on_illegal=self._on_illegal)
        rules = self._given_rules or _rules_of(self.model)
        if self._followed is None:
            self._rules = rules
            with run_folder.claim(self._folder, CALLBACK, resume=True) as resumes:
                if resumes and (self._folder / CSV).exists():
                    self._resume()
        elif rules != self._rules:
            raise InputError("the env's rules have changed; give ArenaCallback rules= to keep to")
        self._followed = self.model
        # A second learn() may count from zero again. The log goes on from where it was.
        self._steps_before = max(self._last_step - self.model.num_timesteps, 0)
        setattr(self.model, _STEPS_BEFORE, self._steps_before)
        self._cpu_zero = time.process_time() - (self.rows[-1]["cpu_seconds"] if self.rows else 0)
        self._logged: metrics.Row = {}
        self._save_manifest(has_ended=False)
        self._measure()

    def _resume(self) -> None:
        """A log goes on from where its model stands, which after a crash is before its end."""
        saved, rows = loading.read_callback(self._folder), metrics.read_csv(self._folder)
        if not (last := int(rows[-1]["steps"])):
            return
        ours = self._manifest(has_ended=False)
        is_same_model = (
            saved.get("model_id") in (None, ours["model_id"])  # Earlier releases wrote none.
            and (saved["seed"], saved["rules"]) == (ours["seed"], self._rules)
            and all(saved["settings"].get(key) == ours["settings"].get(key) for key in IDENTITY)
        )
        if not (is_same_model and self.model.num_timesteps):
            raise InputError(
                f"{self._folder} holds the log of another run, to step {last:,}; choose another "
                "folder, or go on with its model and reset_num_timesteps=False"
            )
        self._last_step = self.model.num_timesteps + getattr(self.model, _STEPS_BEFORE, 0)
        self.rows = [row for row in rows if row["steps"] <= self._last_step]
        if self._last_step < last:  # The user may have a later model too, so keep its rows.
            files.write(self._folder / f"progress-to-{last}.csv", (self._folder / CSV).read_bytes())
            if self.rows:
                metrics.write_csv(self._folder, self.rows)

    def _manifest(self, has_ended: bool) -> dict[str, Any]:
        return {
            "format": loading.CALLBACK_FORMAT,
            "model_id": _model_id(self.model, self._rules),
            "seed": None if self.model.seed is None else int(self.model.seed),
            "settings": settings_of(self.model, self._rules),
            "rules": self._rules.to_dict(),
            "ended": has_ended,
        }

    def _save_manifest(self, has_ended: bool) -> None:
        with self._sole_writer():
            files.write(self._folder / CALLBACK, json.dumps(self._manifest(has_ended), indent=2))

    @contextlib.contextmanager
    def _sole_writer(self) -> Iterator[None]:
        """A claim would outlive a learn() that failed, so this looks for another's changes."""
        if self._written not in (None, self._contents()):
            raise run_folder.refusal(CALLBACK, f"something else writes to {self._folder}")
        yield
        self._written = self._contents()

    def _contents(self) -> list[bytes]:
        paths = self._folder / CALLBACK, self._folder / CSV
        return [path.read_bytes() for path in paths if path.exists()]

    def _on_step(self) -> bool:
        self._last_step = self._steps_before + self.model.num_timesteps
        return True

    def _on_rollout_start(self) -> None:
        self._logged = metrics.diagnostics(self.logger.name_to_value) or self._logged
        if self._last_step // self._every > self.rows[-1]["steps"] // self._every:
            self._measure()

    def _on_training_end(self) -> None:
        self._logged = metrics.diagnostics(self.logger.name_to_value) or self._logged
        self._measure()
        self._save_manifest(has_ended=True)
        metrics.write_chart(self._folder, {self._folder.name: self.rows})

    def _measure(self) -> None:
        self._last_step = steps = self._steps_before + self.model.num_timesteps
        if self.rows and self.rows[-1]["steps"] == steps:
            return
        began = time.process_time()
        measured = evaluation.so_far(self._agent, self._rules, self._games)
        effort = {"steps": steps, "cpu_seconds": round(began - self._cpu_zero, 2)}
        self._cpu_zero += time.process_time() - began  # Measuring is no part of learning.
        self.rows.append(effort | measured | self._logged)
        with self._sole_writer():
            metrics.write_csv(self._folder, self.rows)
        for key, value in measured.items():
            self.logger.record(f"arena/{key}", value)
        self.logger.record("time/total_timesteps", self.model.num_timesteps, exclude="tensorboard")
        self.logger.dump(self.model.num_timesteps)
        if self.verbose:
            logger.print_row(self.rows[-1])
