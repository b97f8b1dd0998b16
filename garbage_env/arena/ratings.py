"""Every pairing of some agents, and ratings that sum them up."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from garbage_env.agents import NAMES, AgentLike, seats, specs
from garbage_env.arena import elo
from garbage_env.arena.elo import Pairing
from garbage_env.arena.evaluation import DEFAULT_GAMES, play
from garbage_env.arena.intervals import Estimate
from garbage_env.arena.results import handicap_note
from garbage_env.errors import InputError
from garbage_env.game import state
from garbage_env.inputs import checks, limits, reading
from garbage_env.output import charts, files, progress_bars, tables
from garbage_env.rules import Rules, RulesLike, resolve


def _points(rating: float) -> str:
    return "no bound" if abs(rating) >= elo.UNBOUNDED else f"{rating:+.1f}"


@dataclass(frozen=True)
class Leaderboard:
    """What `leaderboard` found. `print` it for a table.

    Attributes:
        rules: The rules that were played.
        games: Matches in each pairing.
        anchor: The agent rated 0: `greedy`, or else the first.
        ratings: Elo points above the anchor, by name and best first. 3000 or -3000 is no bound.
        pairings: Each agent's win rate against each other one.
        caveats: What to know about these agents under these rules, in sentences.
    """

    rules: Rules
    games: int
    anchor: str
    ratings: dict[str, Estimate]
    pairings: tuple[Pairing, ...]
    caveats: tuple[str, ...] = ()

    def _rates(self) -> dict[tuple[str, str], Estimate]:
        return {(agent, opponent): rate for agent, opponent, rate in self.pairings}

    def to_dict(self) -> dict[str, Any]:
        """All of it as JSON data, as `garbage leaderboard --json` prints it."""
        return {
            "rules": self.rules.to_dict(),
            "games_per_pairing": self.games,
            "handicap_rotates": bool(handicap_note(self.rules)),
            "anchor": self.anchor,
            "agents": [
                {"name": name, "rating": one._asdict()} for name, one in self.ratings.items()
            ],
            "pairings": [
                one._asdict() | {"win_rate": one.win_rate._asdict()} for one in self.pairings
            ],
            "caveats": list(self.caveats),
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

    def _notes(self) -> list[str]:
        notes, players = handicap_note(self.rules), self.rules.players
        if notes and self.games % players:
            notes.append(
                "The last rotation is cut short, which tilts rates without luck adjustment; "
                f"a multiple of {players} matches is even."
            )
        return [*notes, *self.caveats]

    def __str__(self) -> str:
        rows = self._rows(lambda one: ["{} ({} to {})".format(*map(_points, one))], "{:.2%}".format)
        names, folder_note = tables.short_names(list(self.ratings))
        rows = [[str(at + 1), names[at], *row[1:]] for at, row in enumerate(rows)]
        header = ["#", "agent", "rating (95%)", *(f"vs #{row[0]}" for row in rows)]
        caption = (
            f"{self.games:,} matches a pairing, {self.rules.players} players. "
            f"Ratings are Elo points above {self.anchor!r}."
        )
        parts = ["\n".join(tables.paragraphs([caption, *self._notes(), *folder_note]))]
        if tables.width_of(whole := tables.table(header, rows)) <= tables.WIDTH:
            return f"{parts[0]}\n\n{whole}"
        parts.append(tables.fitted(header[:3], [row[:3] for row in rows], 1))
        rates = tables.table(header[:1] + header[3:], [row[:1] + row[3:] for row in rows])
        if tables.width_of(rates) > tables.WIDTH:
            rates = "The win rate of each pairing is in the CSV and the JSON."
        return "\n\n".join([*parts, rates])

    def save_csv(self, file: reading.PathLike) -> None:
        """Save the ratings and the win rates, with a row per agent.

        Args:
            file: The path to write.
        """
        header = ["agent", "rating", "low", "high", *(f"vs {name}" for name in self.ratings)]
        files.write_csv(file, header, self._rows(list, float))

    def save_chart(self, file: reading.PathLike) -> None:
        """Save a chart of the ratings.

        Args:
            file: The path to write. Its suffix picks the format: .png, .svg or .pdf.
        """
        axis = f"Elo points above {self.anchor}, with 95% intervals"
        charts.ratings(file, self.ratings, axis, elo.UNBOUNDED)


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
    """Play every pairing of some agents, and rate them.

    With three or four players, each agent sits alone against copies of each other one.

    Args:
        agents: Agents or specs, or a mapping from names to them. By default all built-in ones.
        rules: A `Rules`, a preset's name or a mapping of options. None gives the defaults.
        games: Matches in each pairing.
        seed: Fixes the deals, and so the result.
        luck: Rate by luck-adjusted win rates. False is quicker per match.
        workers: Threads. They change no result.
        ray: The address of a Ray cluster to play on.
        progress: Show a progress bar on stderr.
        **options: Rule options that override `rules`.
    """
    rules, games = resolve(rules, **options), checks.integer("games", games, 1, limits.GAMES)
    if agents is None:
        agents = [
            specs.as_builtin(name) for name in NAMES if name != "optimal" or rules.players == 2
        ]
    players = _entrants(agents, rules)
    order = itertools.combinations if rules.players == 2 else itertools.permutations
    pairs = list(order(players, 2))
    # A seed of its own for each pairing keeps their errors independent.
    seeds = np.random.SeedSequence(state.seed_key(seed)).generate_state(len(pairs), np.uint64)
    pairings, mirrored = [], []
    with progress_bars.bar(len(pairs), "pairing", progress) as bar:
        for (one, other), own_seed in zip(pairs, seeds.tolist(), strict=True):
            seated = [players[one], *[players[other]] * (rules.players - 1)]
            result = play(
                seated, rules, games=games, seed=own_seed, luck=luck, workers=workers, ray=ray
            )
            pairings.append(Pairing(one, other, result.agents[0].best_estimate))
            if rules.players == 2:
                mirrored.append(Pairing(other, one, result.agents[1].best_estimate))
            bar.update()
    anchor = "greedy" if "greedy" in players else next(iter(players))
    ratings = elo.fit(list(players), anchor, pairings, rules.players, games)
    caveats = seats.caveats(players.values(), rules)
    return Leaderboard(rules, games, anchor, ratings, (*pairings, *mirrored), caveats)
