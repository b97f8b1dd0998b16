"""Every pairing of some agents, and ratings that sum them up."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from garbage_env import charts, checks, files, limits, progress_bars, reading, state, tabular
from garbage_env.agents import NAMES, AgentLike, seats
from garbage_env.arena.contest import DEFAULT_GAMES, play
from garbage_env.arena.intervals import Estimate
from garbage_env.errors import InputError
from garbage_env.rules import Rules, RulesLike, resolve

ELO_PER_LOG_ODDS = 400 / math.log(10)


class Pairing(NamedTuple):
    """`agent` on one seat, and `opponent` on each of the others."""

    agent: str
    opponent: str
    win_rate: Estimate


@dataclass(frozen=True)
class Leaderboard:
    """`ratings` are Elo points above `anchor`, best first. `print` it for a table."""

    rules: Rules
    games: int
    anchor: str
    ratings: dict[str, Estimate]
    pairings: tuple[Pairing, ...]

    def _rates(self) -> dict[tuple[str, str], Estimate]:
        return {(agent, opponent): rate for agent, opponent, rate in self.pairings}

    def to_dict(self) -> dict[str, Any]:
        return {
            "rules": self.rules.to_dict(),
            "games_per_pairing": self.games,
            "anchor": self.anchor,
            "agents": [
                {"name": name, "rating": one._asdict()} for name, one in self.ratings.items()
            ],
            "pairings": [
                one._asdict() | {"win_rate": one.win_rate._asdict()} for one in self.pairings
            ],
        }

    def _rows(self, rating_cells: Any, rate_cell: Any) -> list[list[Any]]:
        rates = self._rates()
        return [
            [name, *rating_cells(rating)]
            + [
                "" if name == other else rate_cell(rates[name, other].mean)
                for other in self.ratings
            ]
            for name, rating in self.ratings.items()
        ]

    def __str__(self) -> str:
        rows = self._rows(
            lambda one: ["{:+.1f} ({:+.1f} to {:+.1f})".format(*one)], "{:.2%}".format
        )
        numbered = [[str(rank), *row] for rank, row in enumerate(rows, 1)]
        header = ["#", "agent", "rating (95%)", *(f"vs #{row[0]}" for row in numbered)]
        return (
            f"{self.games:,} matches a pairing, {self.rules.players} players. "
            f"Ratings are Elo points above {self.anchor!r}.\n\n{tabular.table(header, numbered)}"
        )

    def save_csv(self, file: reading.PathLike) -> None:
        header = ["agent", "rating", "low", "high", *(f"vs {name}" for name in self.ratings)]
        files.write_csv(file, header, self._rows(list, float))

    def save_chart(self, file: reading.PathLike) -> None:
        """Save a chart, in the format that the file's suffix names."""
        charts.ratings(file, self.ratings, f"Elo points above {self.anchor}, with 95% intervals")


def _fit(
    names: list[str], anchor: str, pairings: list[Pairing], players: int
) -> dict[str, Estimate]:
    """Weighted least squares on log-odds, with the pairings' independent errors carried through.

    The model is Luce's: an agent's chance is its share of the table's strength.
    """
    rated = [name for name in names if name != anchor]
    design = np.array(
        [[(name == one) - (name == other) for name in rated] for one, other, _ in pairings]
    )
    margins = np.array([pairing.win_rate.margin for pairing in pairings])
    edge = np.clip(margins / 2, 1e-9, 0.25)  # A clean sweep has no finite log-odds.
    rates = np.clip([pairing.win_rate.mean for pairing in pairings], edge, 1 - edge)
    errors = margins / (rates * (1 - rates))
    weights = errors**-2
    solver = np.linalg.solve((design.T * weights) @ design, design.T * weights) * ELO_PER_LOG_ODDS
    means = solver @ np.log(rates * (players - 1) / (1 - rates))
    widths = np.sqrt(solver**2 @ errors**2)
    ratings = {anchor: Estimate(0.0, 0.0, 0.0)}
    for name, mean, width in zip(rated, means.tolist(), widths.tolist(), strict=True):
        ratings[name] = Estimate(mean, mean - width, mean + width)
    return dict(sorted(ratings.items(), key=lambda item: -item[1].mean))


def _entrants(agents: Any, rules: Rules) -> dict[str, seats.Player]:
    if isinstance(agents, Mapping):
        players = [
            seats.Player(str(name), seats.player(spec, rules).agent)
            for name, spec in agents.items()
        ]
    else:
        listed = checks.sequence("agents", agents, limits.LEADERBOARD_AGENTS)
        players = [seats.player(spec, rules) for spec in listed]
    checks.integer("the number of agents", len(players), 2, limits.LEADERBOARD_AGENTS)
    names = [player.name for player in players]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"agent {twice[0]!r} is listed twice; list each once, under its own name")
    return dict(zip(names, players, strict=True))


def leaderboard(
    agents: Sequence[AgentLike] | Mapping[str, AgentLike] | None = None,
    rules: RulesLike = None,
    *,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    luck: bool = True,
    workers: int = 1,
    ray: str | None = None,
    progress: bool = False,
    **options: Any,
) -> Leaderboard:
    """Play every pairing of `agents` (by default all built-in ones) for `games` matches.

    A mapping gives the agents names. With three or four players, each agent sits alone against a
    table of each other one. The other arguments are those of `play`.
    """
    table = resolve(rules, **options)
    if agents is None:
        agents = [name for name in NAMES if name != "optimal" or table.players == 2]
    players = _entrants(agents, table)
    order = itertools.combinations if table.players == 2 else itertools.permutations
    pairs = list(order(players, 2))
    # A seed of its own for each pairing keeps their errors independent.
    seeds = np.random.SeedSequence(state.seed_key(seed)).generate_state(len(pairs), np.uint64)
    pairings, mirrored = [], []
    with progress_bars.bar(len(pairs), "pairing", progress) as bar:
        for (one, other), own_seed in zip(pairs, seeds.tolist(), strict=True):
            seated = [players[one], *[players[other]] * (table.players - 1)]
            result = play(
                seated, table, games=games, seed=own_seed, luck=luck, workers=workers, ray=ray
            )
            pairings.append(Pairing(one, other, result.agents[0].best_estimate))
            if table.players == 2:
                mirrored.append(Pairing(other, one, result.agents[1].best_estimate))
            bar.update()
    anchor = "greedy" if "greedy" in players else next(iter(players))
    ratings = _fit(list(players), anchor, pairings, table.players)
    return Leaderboard(table, games, anchor, ratings, (*pairings, *mirrored))
