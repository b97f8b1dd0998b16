"""Grades many agents against one baseline, each in a process of its own."""

from __future__ import annotations

import dataclasses
import functools
import math
import warnings
from collections.abc import Mapping, Sequence
from concurrent.futures import as_completed
from typing import Any

import numpy as np

from garbage_env.agents import AgentLike
from garbage_env.agents.specs import Spec
from garbage_env.arena import grader
from garbage_env.arena.differences import clear_leads
from garbage_env.arena.evaluation import DEFAULT_GAMES
from garbage_env.arena.grader import Failure, Grader, Played
from garbage_env.arena.grades import NOT_GRADED, Grade, Grades
from garbage_env.arena.regret_checks import FAILED
from garbage_env.errors import InputError, WorkerError, show
from garbage_env.game import state
from garbage_env.inputs import checks, limits
from garbage_env.output import progress_bars
from garbage_env.parallel import executors
from garbage_env.parallel.worker import Outcome
from garbage_env.rules import RulesLike, resolve

_TRIAL_GAMES = 24  # The baseline's own, to see that it works.
_LONGEST_TEXT, _LAST_LINE_BYTES = 600, 400
_STOPPED = Outcome(error=WorkerError("stopped", "grading was stopped before this agent was done"))
_STATUSES = {
    "timed out": "timed out",
    **dict.fromkeys(["stopped", grader.FULL_DISK, grader.BASELINE_FAILED], NOT_GRADED),
}


def _specs(agents: Any) -> list[Spec]:
    """All are settled now, since an agent may write a file that has a built-in's name."""
    if not isinstance(agents, Mapping | list | tuple):
        raise InputError(f"agents must be a list, or a mapping from names, not {show(agents)}")
    checks.integer("the number of agents", len(agents), 1, limits.GRADED_AGENTS)
    if not isinstance(agents, Mapping):
        return [Spec.parse(agent).packed() for agent in agents]
    return [
        dataclasses.replace(Spec.parse(agent), name=str(name)).packed()
        for name, agent in agents.items()
    ]


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}..."


def _notes(outcome: Outcome) -> dict[str, str]:
    notes = {}
    if outcome.printed_bytes:
        end = outcome.printed[-_LAST_LINE_BYTES:].decode(errors="replace").strip()
        last_line = show(end.rpartition("\n")[2])
        notes["prints"] = f"it printed {outcome.printed_bytes:,} bytes, ending in {last_line}"
    if outcome.value and outcome.value[1]:
        notes["reads input"] = "it tried to read its input, and there is none"
    if outcome.warnings:
        notes["warns"] = _short(f"it warned: {'; '.join(outcome.warnings)}")
    return notes


def _ending(outcome: Outcome) -> Played | Failure:
    return Failure(outcome.error.cause, str(outcome.error)) if outcome.error else outcome.value[0]


def _unranked(name: str, outcome: Outcome) -> Grade:
    ending, notes = _ending(outcome), _notes(outcome)
    if isinstance(ending, Failure):
        status = _STATUSES.get(ending.cause, "failed")
        return Grade(name, status, cause=ending.cause, error=_short(ending.error), notes=notes)
    result, check = ending.result, ending.result.regret_check
    regret = None if check and check.verdict == FAILED else result.regret_per_match
    rates = result.win_rate, result.adjusted_win_rate, regret
    return Grade(name, "ok", *rates, notes=notes, regret_check=check)


def _ranked(grades: list[Grade], played: Mapping[int, Played], players: int) -> tuple[Grade, ...]:
    if not played:
        return tuple(grades)
    samples = [ending.samples for ending in played.values()]
    # Against copies of itself, the baseline wins an even share.
    leads = clear_leads([*samples, np.full_like(samples[0], 1 / players)])
    rates = np.array([ending.result.best_estimate.mean for ending in played.values()])
    ranks = 1 + (rates[:, None] < rates).sum(axis=1)
    for row, index in enumerate(played):
        grades[index] = dataclasses.replace(
            grades[index],
            rank=int(ranks[row]),
            baseline="above" if leads[row, -1] else "below" if leads[-1, row] else "unclear",
            ahead_of=tuple(np.unique(ranks[leads[row, :-1]]).tolist()),
        )
    return tuple(grades)


def _grades(matches: Grader, specs: Sequence[Spec], outcomes: Sequence[Outcome]) -> Grades:
    endings = dict(enumerate(map(_ending, outcomes)))
    played = {index: ending for index, ending in endings.items() if isinstance(ending, Played)}
    unranked = list(map(_unranked, (spec.name for spec in specs), outcomes))
    grades = _ranked(unranked, played, matches.rules.players)
    caveats = tuple(dict.fromkeys(text for ending in played.values() for text in ending.caveats))
    name = matches.baseline.name
    return Grades(matches.rules, name, matches.games, matches.seed, grades, caveats)


def _try_baseline(
    executor: executors.Executor, matches: Grader, seconds: float, megabytes: int
) -> tuple[str, ...]:
    """Refuse one that cannot play, or it would fail every agent. Returns its warnings."""
    baseline, games = matches.baseline, min(matches.games, _TRIAL_GAMES)
    if baseline.kind == "builtin":
        seconds = math.inf  # It does not loop.
    trial = dataclasses.replace(matches, baseline=Spec.parse("builtin:greedy"), games=games)
    future = executor.submit_isolated(trial.grade, baseline, seconds=seconds, megabytes=megabytes)
    if error := _unranked(baseline.name, outcome := future.result()).error:
        raise InputError(f"the baseline {show(baseline.name)} cannot play: {error}")
    for message in outcome.warnings:
        warnings.warn(message, stacklevel=3)
    return outcome.warnings


def grade(
    agents: Sequence[AgentLike] | Mapping[str, AgentLike],
    rules: RulesLike = None,
    *,
    against: AgentLike = "builtin:greedy",
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    timeout: float = 60,
    memory: int = 2000,
    workers: int = 1,
    progress: bool = False,
    **options: Any,
) -> Grades:
    """Play each agent against one baseline, on the same deals, in a process of its own.

    An agent that fails in any way gets a grade that says so. This is no sandbox: an agent can do
    all that your program can.

    If Ctrl-C or an error stops it once some agents are done, the exception's `grades`
    attribute holds the result so far.

    Args:
        agents: Agents or specs, or a mapping from names to them. An object is graded as a copy.
        rules: A `Rules`, a preset's name or a mapping of options. None gives the defaults.
        against: The baseline, on all the other seats.
        games: Matches for each agent.
        seed: Fixes the deals, and seeds each agent's `random`, `numpy.random` and torch.
        timeout: Seconds for one agent to load and play all its matches.
        memory: Megabytes for one agent's processes. The game itself takes about 100.
        workers: How many agents play at once.
        progress: Show a progress bar on stderr.
        **options: Rule options that override `rules`.

    Raises:
        InputError: The baseline cannot play.
    """
    rules, games = resolve(rules, **options), checks.integer("games", games, 1, limits.GAMES)
    seconds = checks.real("timeout", timeout, 0.001, 1e9)
    megabytes = checks.integer("memory", memory, 1, 10**9)
    progress = checks.boolean("progress", progress)
    workers = checks.integer("workers", workers, 1, limits.WORKERS)
    specs, [baseline] = _specs(agents), _specs([against])
    matches = Grader(baseline, rules, games, state.seed_key(checks.integer("seed", seed, 0)))
    built_in = {spec.source: spec for spec in (baseline, *specs) if spec.kind == "builtin"}
    warm_up = functools.partial(grader.warm_up, rules, list(built_in.values()))
    outcomes = [_STOPPED] * len(specs)
    try:
        with executors.make(workers, warm_up=warm_up) as executor:
            expected = _try_baseline(executor, matches, seconds, megabytes)
            submit = functools.partial(
                executor.submit_isolated, seconds=seconds, megabytes=megabytes
            )
            futures = {submit(matches.grade, spec): index for index, spec in enumerate(specs)}
            with progress_bars.bar(len(specs), "agent", progress) as bar:
                for future in as_completed(futures):
                    outcome = future.result()
                    own = tuple(text for text in outcome.warnings if text not in expected)
                    outcomes[futures[future]] = outcome._replace(warnings=own)
                    bar.update()
        return _grades(matches, specs, outcomes)
    except BaseException as stop:
        if any(outcome is not _STOPPED for outcome in outcomes):
            vars(stop)["grades"] = _grades(matches, specs, outcomes)
        raise
