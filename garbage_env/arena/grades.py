"""What grading found."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from garbage_env.arena.intervals import Estimate
from garbage_env.arena.regret_checks import RegretCheck
from garbage_env.arena.results import handicap_note
from garbage_env.errors import show
from garbage_env.inputs import reading
from garbage_env.output import files, tables
from garbage_env.rules import Rules

NOT_GRADED = "not graded"
_LEGEND = (
    '"baseline" and "ahead of" (by #) show only real differences: the chance that any of them is '
    "luck is 5%. Where they show none, more matches may find one."
)
_RANKS_WIDTH = 9


@dataclass(frozen=True)
class Grade:
    """How one agent did. One that was not graded has a `cause` and an `error`, and no figures.

    Attributes:
        name: Its spec, or its `name` or `__name__`.
        status: `"ok"`, `"failed"`, `"timed out"`, or `"not graded"` through no fault of its own.
        win_rate: The share of the matches that it won.
        adjusted_win_rate: The same, with the luck of the cards taken out.
        regret_per_match: The winning chance that its choices gave away. None if its check failed.
        rank: Its place by adjusted win rate, from 1. Agents that played alike share one.
        baseline: `"above"` or `"below"` if it clearly differs from the baseline, else `"unclear"`.
        ahead_of: The ranks of the agents that it is clearly stronger than.
        cause: The kind of failure, such as `"raised"` or `"out of memory"`.
        error: What happened, in words.
        notes: What else it did, by kind: `"prints"`, `"reads input"` or `"warns"`.
        regret_check: Whether regret explains its win rate.
    """

    name: str
    status: str
    win_rate: Estimate | None = None
    adjusted_win_rate: Estimate | None = None
    regret_per_match: Estimate | None = None
    rank: int | None = None
    baseline: str | None = None
    ahead_of: tuple[int, ...] | None = None
    cause: str | None = None
    error: str | None = None
    notes: dict[str, str] = field(default_factory=dict)
    regret_check: RegretCheck | None = None

    def to_dict(self) -> dict[str, Any]:
        """What it has, as JSON data."""
        data = {key: one for key, one in vars(self).items() if one is not None}
        rates = {key: one._asdict() for key, one in data.items() if isinstance(one, Estimate)}
        if self.regret_check:
            data["regret_check"] = self.regret_check.to_dict()
        return data | rates | ({"ahead_of": list(data["ahead_of"])} if self.rank else {})


@dataclass(frozen=True)
class Grades:
    """What `grade` found. `print` it for a table of 80 columns.

    Attributes:
        rules: The rules that were played.
        against: The baseline's name.
        games: Matches that each agent played.
        seed: The seed of the deals.
        agents: Each agent's grade, in the order given.
        caveats: What to know about these agents under these rules, in sentences.
    """

    rules: Rules
    against: str
    games: int
    seed: int
    agents: tuple[Grade, ...]
    caveats: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """All of it as JSON data, as `garbage grade --json` prints it."""
        agents = [one.to_dict() for one in self.agents]
        return vars(self) | {
            "rules": self.rules.to_dict(),
            "agents": agents,
            "caveats": list(self.caveats),
        }

    def _spans(self) -> list[str]:
        """Each agent's `ahead_of`, as text such as `4-9, 12`."""
        ranks = sorted({one.rank for one in self.agents if one.rank})
        return [_spans(ranks, one.ahead_of or ()) for one in self.agents]

    def __str__(self) -> str:
        names, folder_note = tables.short_names([one.name for one in self.agents])
        listed = sorted(
            zip(self.agents, names, self._spans(), strict=True),
            key=lambda entry: entry[0].rank or len(self.agents) + 1,
        )
        header = ["#", "agent", "luck-adjusted wins (95%)", "baseline", "ahead of"]
        graded = sum(one.status == "ok" for one in self.agents)
        caption = (
            f"{graded} of {len(self.agents)} agents graded. Each played the same {self.games:,} "
            f"matches (seed {self.seed}) against {show(self.against)}, at a table of "
            f"{self.rules.players}."
        )
        if self.games % self.rules.players:
            caption += " The last rotation of the seats is cut short, and is left out below."
        lines = [*tables.paragraphs([caption, *handicap_note(self.rules), *folder_note]), ""]
        lines += [tables.fitted(header, [_row(*entry) for entry in listed], 1), ""]
        lines += tables.paragraphs([_LEGEND, *self.caveats])
        for one, name, _ in listed:
            if said := [text for text in (one.error, *one.notes.values()) if text]:
                lines += ["", *tables.paragraphs([name]), *tables.paragraphs(said, indent=2)]
        return "\n".join(lines)

    def save_csv(self, file: reading.PathLike) -> None:
        """Save a row per agent, in the order given. Rates are fractions.

        Args:
            file: The path to write.
        """
        header = ["agent", "status", "rank", "adjusted_win_rate", "low", "high", "win_rate"]
        header += ["regret_per_match", "baseline", "ahead_of", "cause", "error", "notes"]
        header += ["regret_check"]
        rows = [
            [one.name, one.status, one.rank, *(one.adjusted_win_rate or [None] * 3)]
            + [rate and rate.mean for rate in (one.win_rate, one.regret_per_match)]
            # Without the sign, a spreadsheet would take 4-9 for a date.
            + [one.baseline, spans and f"#{spans}", one.cause, one.error]
            + ["; ".join(one.notes.values()), one.regret_check and one.regret_check.verdict]
            for one, spans in zip(self.agents, self._spans(), strict=True)
        ]
        files.write_csv(file, header, rows)


def _spans(ranks: Sequence[int], chosen: Sequence[int]) -> str:
    runs = [list(run) for is_in, run in itertools.groupby(ranks, set(chosen).__contains__) if is_in]
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def _row(grade: Grade, name: str, ahead_of: str) -> list[str | list[str]]:
    if grade.adjusted_win_rate:
        result = grade.adjusted_win_rate.percent()
    else:
        result = grade.status if grade.cause == grade.status else f"{grade.status}: {grade.cause}"
    notes = [f"({kind})" for kind in grade.notes if kind != grade.cause]
    verdict = "" if grade.baseline == "unclear" else grade.baseline or ""
    spans = tables.wrapped(ahead_of, _RANKS_WIDTH)
    return [str(grade.rank or "-"), name, [result, *notes], verdict, spans]
