"""Sums up an arena's blocks as they come."""

import numpy as np

from garbage_env import stats
from garbage_env.agents import seats
from garbage_env.arena import intervals
from garbage_env.arena.blocks import Block, Job
from garbage_env.arena.intervals import Moments
from garbage_env.arena.regret_checks import Checker
from garbage_env.arena.results import AgentResult, Result, mistakes_of
from garbage_env.solver.evaluator import MISTAKES


class Tally:
    def __init__(self, job: Job, any_time: bool) -> None:
        """`any_time`: give intervals that hold however often they are looked at."""
        self.job, self.any_time = job, any_time
        self.wins, self.adjusted, self.regret = (
            [Moments(job.group) for _ in job.players] for _ in range(3)
        )
        self.checkers = [Checker(job, agent) for agent in range(len(job.players)) if job.adjusted]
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
            if self.job.adjusted:
                self.adjusted[agent].add(wins - block.luck[agent])
                self.regret[agent].add(block.regret[agent])
                self.checkers[agent].add(block)

    def agent(self, index: int) -> AgentResult:
        name, wins = self.job.players[index].name, self.wins[index]
        tail = intervals.tail_at_any_time(wins.groups) if self.any_time else stats.TAIL
        raw = wins.share(tail, self.job.paired)
        if not self.job.adjusted:
            return AgentResult(name, raw)
        mistakes = mistakes_of(MISTAKES, self.counts[index], self.costs[index], wins.counted)
        # Regrets add up over a match, so they can pass 1. A bound may do so once a match has.
        regret = self.regret[index].estimate(tail, most=max(self.regret[index].largest, 1.0))
        adjusted, check = self.adjusted[index].estimate(tail), self.checkers[index].check(tail)
        return AgentResult(name, raw, adjusted, regret, mistakes, check)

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
            caveats=seats.caveats(job.players, job.rules),
        )
