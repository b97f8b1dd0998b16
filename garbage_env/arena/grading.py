"""Grades many agents against one baseline, each in a process of its own."""

from __future__ import annotations

import dataclasses
import functools
import math
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from garbage_env.agents import AgentLike, seats, specs
from garbage_env.arena.differences import clear_leads
from garbage_env.arena.evaluation import DEFAULT_GAMES
from garbage_env.arena.exam import BASELINE_FAILED, Entrant, Exam, warm_up_for
from garbage_env.arena.grades import NOT_GRADED, Grade, Grades
from garbage_env.arena.regret_checks import FAILED, RegretCheck
from garbage_env.errors import InputError, show
from garbage_env.game import state
from garbage_env.inputs import checks, limits
from garbage_env.output import progress_bars
from garbage_env.parallel import isolation, ward
from garbage_env.parallel.warden import Limits, Outcome
from garbage_env.rules import Rules, RulesLike, resolve
from garbage_env.stats import Estimate

_TRIAL_GAMES = 24  # The baseline's own, to see that it works.
_LONGEST_TEXT = 600
_STOPPED = Outcome("stopped", "grading was stopped before this agent was done")
_STATUSES = {
    "timed out": "timed out",
    **dict.fromkeys([_STOPPED.ending, ward.FULL_DISK, BASELINE_FAILED], NOT_GRADED),
}


def _packed(spec: Any, rules: Rules, name: str | None = None) -> tuple[str, Entrant]:
    """An agent's name, and what its process needs to make it. A spec is not loaded here."""
    if isinstance(spec, str | os.PathLike):
        # Settled now, since an agent may write a file of that name.
        built_in = specs.builtin_name(spec)
        return name or specs.plain(spec), specs.as_builtin(built_in) if built_in else spec
    from garbage_env.agents import parcels

    player = seats.player(spec, rules)
    player = seats.Player(name or player.name, player.agent)
    return player.name, parcels.for_travel([player], "its own process")[0]


def _entrants(agents: Any, rules: Rules) -> list[tuple[str, Entrant]]:
    if not isinstance(agents, Mapping | list | tuple):
        raise InputError(f"agents must be a list, or a mapping from names, not {show(agents)}")
    checks.integer("the number of agents", len(agents), 1, limits.GRADED_AGENTS)
    if isinstance(agents, Mapping):
        return [_packed(spec, rules, str(name)) for name, spec in agents.items()]
    return [_packed(spec, rules) for spec in agents]


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}..."


def _notes(outcome: Outcome) -> dict[str, str]:
    notes = {}
    if outcome.printed_bytes:
        notes["prints"] = (
            f"it printed {outcome.printed_bytes:,} bytes, ending in {show(outcome.last_printed)}"
        )
    if outcome.read_input:
        notes["reads input"] = "it tried to read its input, and there is none"
    if outcome.warned:
        notes["warns"] = _short(f"it warned: {'; '.join(outcome.warned)}")
    return notes


def _unranked(name: str, outcome: Outcome) -> Grade:
    found, notes = outcome.detail, _notes(outcome)
    if outcome.ending != "returned":
        found = {"cause": outcome.ending, "error": found}
    if "rates" in found:
        raw, adjusted, regret = (Estimate(*rate) for rate in found["rates"])
        verdict, lead, by_regret, gap = found["regret_check"]
        check = RegretCheck(verdict, lead, by_regret, Estimate(*gap))
        sound = None if verdict == FAILED else regret
        return Grade(name, "ok", raw, adjusted, sound, notes=notes, regret_check=check)
    cause, error = found["cause"], _short(found["error"])
    if cause == BASELINE_FAILED or (outcome.ended_aside and cause in ("exited", "crashed")):
        cause, notes = BASELINE_FAILED, {}
    elif outcome.ended_aside:
        error += "; the baseline was choosing at that moment"
    return Grade(name, _STATUSES.get(cause, "failed"), cause=cause, error=error, notes=notes)


def _ranked(names: Sequence[str], outcomes: Sequence[Outcome], players: int) -> tuple[Grade, ...]:
    grades = list(map(_unranked, names, outcomes))
    means = {
        at: one.adjusted_win_rate.mean for at, one in enumerate(grades) if one.adjusted_win_rate
    }
    if not means:
        return tuple(grades)
    samples = [np.array(outcomes[at].detail["samples"]) for at in means]
    # Against copies of itself, the baseline wins an even share.
    leads = clear_leads([*samples, np.full_like(samples[0], 1 / players)])
    rates = np.array(list(means.values()))
    ranks = 1 + (rates[:, None] < rates).sum(axis=1)
    for place, at in enumerate(means):
        grades[at] = dataclasses.replace(
            grades[at],
            rank=int(ranks[place]),
            baseline="above" if leads[place, -1] else "below" if leads[-1, place] else "unclear",
            ahead_of=tuple(np.unique(ranks[leads[place, :-1]]).tolist()),
        )
    return tuple(grades)


def _try_baseline(
    wardens: isolation.Wardens, exam: Exam, name: str, allowed: Limits
) -> tuple[str, ...]:
    """Refuse one that cannot play itself, or it would fail every agent. Returns its warnings."""
    if specs.builtin_name(exam.baseline):
        allowed = allowed._replace(seconds=math.inf)  # It does not loop.
    trial = dataclasses.replace(exam, games=min(exam.games, _TRIAL_GAMES))
    [(_, outcome)] = wardens.run([functools.partial(trial.sit, exam.baseline)], allowed)
    if error := _unranked(name, outcome).error:
        raise InputError(f"the baseline {show(name)} cannot play: {error}")
    for message in outcome.warned:
        warnings.warn(message, stacklevel=3)
    return outcome.warned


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
    allowed = Limits(
        checks.real("timeout", timeout, 0.001, 1e9), checks.integer("memory", memory, 1, 10**9)
    )
    progress = checks.boolean("progress", progress)
    workers = checks.integer("workers", workers, 1, limits.WORKERS)
    names, entrants = zip(*_entrants(agents, rules), strict=True)
    baseline_name, baseline = _packed(against, rules)
    exam = Exam(baseline, rules, games, state.seed_key(checks.integer("seed", seed, 0)))
    built_in = {str(one) for one in (baseline, *entrants) if specs.builtin_name(one)}
    warm_up = functools.partial(warm_up_for, rules, sorted(built_in))
    outcomes = [_STOPPED] * len(names)

    def so_far() -> Grades:
        grades = _ranked(names, outcomes, rules.players)
        judged = (outcomes[at].detail for at, one in enumerate(grades) if one.status == "ok")
        caveats = tuple(dict.fromkeys(text for found in judged for text in found["caveats"]))
        return Grades(rules, baseline_name, games, exam.seed, grades, caveats)

    try:
        with isolation.Wardens(warm_up, workers) as wardens:
            its_warnings = _try_baseline(wardens, exam, baseline_name, allowed)
            calls = [functools.partial(exam.sit, one) for one in entrants]
            with progress_bars.bar(len(calls), "agent", progress) as bar:
                for at, outcome in wardens.run(calls, allowed):
                    warned = tuple(one for one in outcome.warned if one not in its_warnings)
                    outcomes[at] = outcome._replace(warned=warned)
                    bar.update()
        return so_far()
    except BaseException as stop:
        if any(one is not _STOPPED for one in outcomes):
            vars(stop)["grades"] = so_far()
        raise
