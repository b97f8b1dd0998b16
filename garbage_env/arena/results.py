"""What an arena found."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from garbage_env.arena import regret_checks
from garbage_env.arena.intervals import Estimate
from garbage_env.arena.regret_checks import RegretCheck
from garbage_env.output import tables
from garbage_env.rules import Rules
from garbage_env.values.by_rules import is_exact


def handicap_note(rules: Rules) -> list[str]:
    """A line to say that agents who rotate share a handicap, if these rules have one."""
    if len(set(rules.sizes)) == 1:
        return []
    sizes = ", ".join(map(str, rules.sizes))
    return [f"The handicap (sizes {sizes}) rotates with the seats: each agent plays every size."]


class Mistake(NamedTuple):
    """One kind of mistake that an agent makes. Costs are chances of winning: 0.01 is a point.

    Attributes:
        kind: The mistake, in words.
        times_per_match: How often it makes it.
        cost_per_match: Its part of the regret per match.
        cost_each: Its average cost.
    """

    kind: str
    times_per_match: float
    cost_per_match: float
    cost_each: float


@dataclass(frozen=True)
class AgentResult:
    """How one agent did. Without luck adjustment, the last four are None or empty.

    Attributes:
        name: Its spec, or its `name` or `__name__`.
        win_rate: The share of the matches that it won.
        adjusted_win_rate: The same, with the luck of the cards taken out.
        regret_per_match: The winning chance that its choices gave away.
        mistakes: That regret by kind of mistake, costliest first. A choice whose cost is within
            the values' own error is of the kind `"unclear: within the values' error"`.
        regret_check: Whether regret explains its win rate.
    """

    name: str
    win_rate: Estimate
    adjusted_win_rate: Estimate | None = None
    regret_per_match: Estimate | None = None
    mistakes: tuple[Mistake, ...] = ()
    regret_check: RegretCheck | None = None

    @property
    def best_estimate(self) -> Estimate:
        """The adjusted win rate if there is one, else the raw."""
        return self.adjusted_win_rate or self.win_rate

    def to_dict(self) -> dict[str, Any]:
        """All of it as JSON data."""
        data: dict[str, Any] = {"name": self.name, "win_rate": self.win_rate._asdict()}
        if self.adjusted_win_rate and self.regret_per_match:
            data["adjusted_win_rate"] = self.adjusted_win_rate._asdict()
            data["regret_per_match"] = self.regret_per_match._asdict()
            data["mistakes"] = [mistake._asdict() for mistake in self.mistakes]
        if self.regret_check:
            data["regret_check"] = self.regret_check.to_dict()
        return data


@dataclass(frozen=True)
class Result:
    """What `play` found. `print` it for a table.

    Attributes:
        rules: The rules that were played.
        seed: The seed of the deals.
        games: How many matches were played.
        paired: Whether each deal was repeated with the agents on other seats.
        stopped: Why it ended: `"games"`, `"precision"` or `"decided"`.
        turns_per_match: Draws and takes in an average match, by all seats.
        rounds_per_match: Rounds in an average match.
        steps_per_match: Actions in an average match, forced ones too.
        agents: Each agent's result, in the order given.
        fixed_seats: Whether the agents kept their seats.
        caveats: What to know about these agents under these rules, in sentences.
    """

    rules: Rules
    seed: int
    games: int
    paired: bool
    stopped: str
    turns_per_match: float
    rounds_per_match: float
    steps_per_match: float
    agents: tuple[AgentResult, ...]
    fixed_seats: bool = False
    caveats: tuple[str, ...] = ()

    @property
    def handicap_rotates(self) -> bool:
        """Whether the seats have different sizes, and every agent played each of them."""
        return bool(handicap_note(self.rules)) and not self.fixed_seats

    @property
    def regret_is_exact(self) -> bool:
        """True for two players at an endless deck. Elsewhere regret is an estimate."""
        return is_exact(self.rules)

    @property
    def regret_is_trusted(self) -> bool | None:
        """False if an agent's `regret_check` failed, True if all passed, and else None."""
        verdicts = [one.regret_check.verdict for one in self.agents if one.regret_check]
        return regret_checks.is_trusted(verdicts) if verdicts else None

    def to_dict(self) -> dict[str, Any]:
        """All of it as JSON data, as `garbage arena --json` prints it."""
        data = vars(self) | {
            "rules": self.rules.to_dict(),
            "handicap_rotates": self.handicap_rotates,
            "caveats": list(self.caveats),
        }
        if self.agents[0].regret_per_match:
            data["regret_is_exact"] = self.regret_is_exact
            data["regret_is_trusted"] = self.regret_is_trusted
        return data | {"agents": [agent.to_dict() for agent in self.agents]}

    def _seating_notes(self) -> list[str]:
        notes, left_over = [], 0 if self.fixed_seats else self.games % self.rules.players
        if self.handicap_rotates:
            notes.append(f"{handicap_note(self.rules)[0]} To pin it, use fixed seats.")
        if left_over and left_over == self.games:
            notes.append("That is less than one rotation of the seats, which tells nothing.")
        elif left_over:
            notes.append(
                f"The last rotation of the seats is cut short, after {left_over} of "
                f"{self.rules.players} matches. It counts towards the raw win rate alone."
            )
        return notes

    def _regret_notes(self) -> list[str]:
        for agent in self.agents:
            if agent.regret_check and agent.regret_check.verdict == regret_checks.FAILED:
                return [regret_checks.failure(agent.regret_check, f"{agent.name}'s")]
        if self.regret_is_exact or not self.agents[0].regret_check:
            return []
        if self.regret_is_trusted:
            return ["Regret passed its check: it gives each lead to within a fifth or 0.1 points."]
        if regret_checks.is_among_copies((one.name for one in self.agents), not self.fixed_seats):
            return ["Among copies of one agent, regret cannot be checked against the win rates."]
        return ["These matches are too few to check regret against the win rates."]

    def __str__(self) -> str:
        why = {"precision": ", stopped at the precision asked", "decided": ", stopped once decided"}
        lines = [
            f"{self.games:,} matches (seed {self.seed}{why.get(self.stopped, '')}); "
            f"{self.rounds_per_match:.1f} rounds and {self.turns_per_match:.0f} turns each. "
            "Intervals are 95%.",
            *self._seating_notes(),
            "",
        ]
        rows = [
            [agent.name, agent.win_rate.percent()]
            + [rate.percent() for rate in (agent.adjusted_win_rate, agent.regret_per_match) if rate]
            for agent in self.agents
        ]
        standing = "exact" if self.regret_is_exact else "estimate"
        regret = (
            f"regret per match ({'unreliable' if self.regret_is_trusted is False else standing})"
        )
        lines.append(
            tables.table(["agent", "win rate", "luck-adjusted", regret][: len(rows[0])], rows)
        )
        mistakes = [
            [agent.name, kind, f"{times:.3g}", f"{each:.3%}", f"{cost:.3%}"]
            for agent in self.agents
            for kind, times, cost, each in agent.mistakes
        ]
        if mistakes:
            header = ["agent", "mistake", "times a match", "cost each", "cost a match"]
            lines += ["", tables.table(header, mistakes)]
        if notes := [*self._regret_notes(), *self.caveats]:
            lines += ["", *tables.paragraphs(notes)]
        return "\n".join(lines)
