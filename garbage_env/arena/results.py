"""What an arena found, and the running tally that leads to it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from garbage_env.arena import intervals
from garbage_env.arena.blocks import Block, Job
from garbage_env.arena.intervals import Estimate, Moments
from garbage_env.output import tables
from garbage_env.rules import Rules
from garbage_env.solver.evaluator import MISTAKES, is_exact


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
    """How one agent did. Without luck adjustment, the last three are None or empty.

    Attributes:
        name: Its spec, or its `name` or `__name__`.
        win_rate: The share of the matches that it won.
        adjusted_win_rate: The same, with the luck of the cards taken out.
        regret_per_match: The winning chance that its choices gave away.
        mistakes: That regret by kind of mistake, costliest first.
    """

    name: str
    win_rate: Estimate
    adjusted_win_rate: Estimate | None = None
    regret_per_match: Estimate | None = None
    mistakes: tuple[Mistake, ...] = ()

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

    @property
    def handicap_rotates(self) -> bool:
        """Whether the seats have different sizes, and every agent played each of them."""
        return bool(handicap_note(self.rules)) and not self.fixed_seats

    @property
    def regret_is_exact(self) -> bool:
        """True for two players at an endless deck. Elsewhere regret is an estimate."""
        return is_exact(self.rules)

    def to_dict(self) -> dict[str, Any]:
        """All of it as JSON data, as `garbage arena --json` prints it."""
        data = vars(self) | {
            "rules": self.rules.to_dict(),
            "handicap_rotates": self.handicap_rotates,
        }
        if self.agents[0].regret_per_match:
            data["regret_is_exact"] = self.regret_is_exact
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
        regret = f"regret per match ({'exact' if self.regret_is_exact else 'estimate'})"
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
        return "\n".join(lines)


class Tally:
    def __init__(self, job: Job, any_time: bool) -> None:
        """`any_time`: give intervals that hold however often they are looked at."""
        self.job, self.any_time = job, any_time
        self.wins, self.adjusted, self.regret = (
            [Moments(job.group) for _ in job.players] for _ in range(3)
        )
        self.counts, self.costs = np.zeros((2, len(job.players), len(MISTAKES)))
        self.games = self.turns = self.rounds = self.steps = 0

    def add(self, block: Block) -> None:
        self.games += block.wins.shape[1]
        self.turns += block.turns
        self.rounds += block.rounds
        self.steps += block.steps
        self.counts += block.mistake_counts
        self.costs += block.mistake_costs
        for agent, wins in enumerate(block.wins):
            self.wins[agent].add(wins)
            if self.job.graded:
                self.adjusted[agent].add(wins - block.luck[agent])
                self.regret[agent].add(block.regret[agent])

    def agent(self, index: int) -> AgentResult:
        name, wins = self.job.players[index].name, self.wins[index]
        tail = intervals.tail_at_any_time(wins.groups) if self.any_time else intervals.ALPHA / 2
        raw = wins.share(tail, self.job.paired)
        if not self.job.graded:
            return AgentResult(name, raw)
        mistakes = [
            Mistake(kind, count / wins.counted, cost / wins.counted, cost / count)
            for kind, count, cost in zip(
                MISTAKES, self.counts[index].tolist(), self.costs[index].tolist(), strict=True
            )
            if count
        ]
        mistakes.sort(key=lambda mistake: -mistake.cost_per_match)
        # Regrets add up over a match, so they can pass 1. A bound may do so once a match has.
        regret = self.regret[index].estimate(tail, most=max(self.regret[index].largest, 1.0))
        return AgentResult(name, raw, self.adjusted[index].estimate(tail), regret, tuple(mistakes))

    def result(self, stopped: str) -> Result:
        job, games = self.job, self.games
        return Result(
            rules=job.rules,
            seed=job.seed,
            games=games,
            paired=job.paired,
            stopped=stopped,
            turns_per_match=self.turns / games,
            rounds_per_match=self.rounds / games,
            steps_per_match=self.steps / games,
            agents=tuple(map(self.agent, range(len(job.players)))),
            fixed_seats=not job.rotates,
        )
