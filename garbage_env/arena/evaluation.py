"""One table of agents, played for a number of matches or until the answer is clear."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from garbage_env import records
from garbage_env.agents import AgentLike, seats
from garbage_env.arena import runners
from garbage_env.arena.blocks import Job, recorded_matches
from garbage_env.arena.results import Result
from garbage_env.arena.tallies import Tally
from garbage_env.errors import InputError
from garbage_env.game import state
from garbage_env.inputs import checks, limits, reading
from garbage_env.output import progress_bars
from garbage_env.rules import Rules, RulesLike, resolve

DEFAULT_GAMES = 10_000
MOST_GAMES_WHEN_STOPPING_EARLY = 10_000_000
# Multiples of 12, so that each block holds whole rotations for 2, 3 and 4 players.
_SMALLEST_BLOCK, _BLOCK = 300, 4800


def spans_of(games: int, first: int = _BLOCK) -> Iterator[runners.Span]:
    """Blocks that double in size, so that an early stop can come early."""
    start = 0
    while start < games:
        count = min(max(start, first), _BLOCK, games - start)
        yield start, count
        start += count


def _rules_for(count: int, rules: RulesLike, options: Mapping[str, Any]) -> Rules:
    if not 2 <= count <= 4:
        raise InputError(f"a table seats 2 to 4 agents, not {count}")
    asked = options.get("players", rules.get("players") if isinstance(rules, Mapping) else None)
    if asked not in (None, count):
        raise InputError(f"players is {asked}, but {count} agents are given; give one per seat")
    return resolve(rules, **{**options, "players": count})


def _reason_to_stop(tally: Tally, precision: float | None, until_decided: bool) -> str | None:
    if precision is None and not until_decided:
        return None
    rates = [tally.agent(index).best_estimate for index in range(len(tally.job.players))]
    if until_decided and not rates[0].low <= 1 / len(rates) <= rates[0].high:
        return "decided"
    if precision is not None and all(
        max(mean - low, high - mean) <= precision for mean, low, high in rates
    ):
        return "precision"
    return None


def play(
    agents: Sequence[AgentLike | seats.Player],
    rules: RulesLike = None,
    *,
    games: int | None = None,
    seed: int = 0,
    fixed_seats: bool = False,
    luck: bool = True,
    paired: bool | None = None,
    precision: float | None = None,
    until_decided: bool = False,
    workers: int = 1,
    ray: str | None = None,
    record: reading.PathLike | None = None,
    progress: bool = False,
    **options: Any,
) -> Result:
    """Play matches between 2 to 4 agents, and measure each of them.

    Args:
        agents: An agent or a spec for each seat. Their number sets `players`.
        rules: A `Rules`, a preset's name or a mapping of options. None gives the defaults.
        games: Matches to play: 10,000 by default. When stopping early it is the cap, 10 million
            by default.
        seed: Fixes the deals, and so the result.
        fixed_seats: Keep the agents on their seats. By default they rotate.
        paired: Repeat each deal with the agents on other seats. By default that is done unless
            the seats are fixed or all agents have one name.
        precision: Stop once every bound is this near its mean. 0.001 is a tenth of a point.
        until_decided: Stop once the first agent is clearly above or below an even share.
        record: A file to add the matches to.
        luck: Add luck-adjusted rates and regret. False is quicker per match.
        workers: Threads. They change no result.
        ray: The address of a Ray cluster to play on.
        progress: Show a progress bar on stderr.
        **options: Rule options that override `rules`.

    Raises:
        AgentError: An agent raised, or gave something other than legal actions.
    """
    if not isinstance(agents, list | tuple):
        raise InputError("agents must be a list, with one agent per seat")
    rules = _rules_for(len(agents), rules, options)
    if precision is not None:
        checks.real("precision", precision, 1e-9, 0.5)
    stops_early = checks.boolean("until_decided", until_decided) or precision is not None
    if games is None:
        games = MOST_GAMES_WHEN_STOPPING_EARLY if stops_early else DEFAULT_GAMES
    games = checks.integer("games", games, 1, limits.GAMES)
    workers = checks.integer("workers", workers, 1, limits.WORKERS)
    if ray is not None and workers > 1:
        warnings.warn("workers has no effect on Ray, which uses the cluster's CPUs", stacklevel=2)
    rotates = not checks.boolean("fixed_seats", fixed_seats)
    if paired is not None and checks.boolean("paired", paired) and not rotates:
        raise InputError("paired deals swap the seats, so they cannot go with fixed seats")
    players = tuple(seats.player(spec, rules) for spec in agents)
    if paired is None:  # Among copies of one agent, a paired match would only repeat the first.
        paired = rotates and len({player.name for player in players}) > 1
    job = Job(
        rules=rules,
        players=players,
        seed=state.seed_key(seed),
        rotates=rotates,
        paired=paired,
        adjusted=checks.boolean("luck", luck),
        recorded=record is not None,
    )
    tally, stopped = Tally(job, any_time=until_decided), None
    spans = spans_of(games, _SMALLEST_BLOCK if stops_early else _BLOCK)
    with contextlib.ExitStack() as stack:
        blocks = stack.enter_context(contextlib.closing(runners.run(job, spans, workers, ray)))
        writer = None if record is None else stack.enter_context(records.Writer(record))
        bar = stack.enter_context(
            progress_bars.bar(None if stops_early else games, "match", progress)
        )
        for block in blocks:
            if writer:
                for match in recorded_matches(job, tally.games, block):
                    writer.write(match)
                    bar.update()
            tally.add(block)
            bar.update(tally.games - bar.n)
            if stopped := _reason_to_stop(tally, precision, until_decided):
                break
    return tally.result(stopped or "games")
