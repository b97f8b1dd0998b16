"""What luck adjustment gains, and whether it is biased. Rewrites those tables in docs/skill.md."""

import math
import time
from typing import Any

import report

from garbage_env import arena
from garbage_env.arena import Estimate

SMALL_DECK = {"copies": 5, "garbage": 1, "wilds": 3}


def timed(table: list[str], **keywords: Any) -> tuple[Estimate, float]:
    arena.play(table, **{**keywords, "games": 12})
    began = time.process_time()
    return arena.play(table, **keywords).agents[0].best_estimate, time.process_time() - began


def gains() -> str:
    rows = []
    for players, games in ((2, 96_000), (3, 24_000), (4, 24_000)):
        table = ["numbers_only", *["greedy"] * (players - 1)]
        raw, raw_seconds = timed(table, games=games, luck=False, paired=False)
        for paired in (False, True):
            adjusted, seconds = timed(table, games=games, paired=paired)
            gain = (raw.margin / adjusted.margin) ** 2
            cells = [
                f"{gain:.0f}x",
                f"{games / seconds:,.0f}",
                f"{gain * raw_seconds / seconds:.1f}x",
            ]
            rows.append([players, "yes" if paired else "no", adjusted.percent(), *cells])
    header = ["players", "paired", "adjusted win rate", "fewer matches", "matches per CPU second"]
    table_text = report.markdown([*header, "gain per CPU second"], rows)
    return f"{table_text}\n\nOn {report.machine()}."


def bias() -> str:
    cases: list[tuple[str, dict[str, Any], int]] = [
        ("numbers_only greedy", {}, 6_000_000),
        ("draw_only random", {}, 2_000_000),
        ("counter greedy", SMALL_DECK | {"copies": 3}, 2_000_000),
        ("greedy random draw_only", SMALL_DECK, 1_000_000),
        ("numbers_only greedy greedy greedy", SMALL_DECK, 1_000_000),
    ]
    rows = []
    for table, options, games in cases:
        raw = arena.play(table.split(), options, games=games, luck=False, seed=1, workers=2)
        few = games // (20 if len(raw.agents) == 2 else 40)
        adjusted = arena.play(table.split(), options, games=few, seed=2, workers=2)
        one, other = raw.agents[0].win_rate, adjusted.agents[0].best_estimate
        apart = 1.96 * (other.mean - one.mean) / math.hypot(one.margin, other.margin)
        deck = "/".join(map(str, options.values())) or "default"
        rows.append(
            [
                table,
                deck,
                f"{one.percent()}, {games:,}",
                f"{other.percent()}, {few:,}",
                f"{apart:+.1f}",
            ]
        )
    header = [
        "table",
        "deck",
        "raw rate, matches",
        "adjusted rate, other matches",
        "standard errors apart",
    ]
    return report.markdown(header, rows)


def coverage() -> str:
    table, seeds = ["numbers_only", "greedy"], 500
    truth = arena.play(table, games=600_000, seed=10**6, workers=2).agents[0].best_estimate.mean
    ways: dict[str, dict[str, Any]] = {
        "`--games 10`": {"games": 10},
        "`--games 300 --paired no`": {"games": 300, "paired": False},
        "`--games 300`": {"games": 300},
        "`--precision 0.002`": {"precision": 0.002},
        "`--until-decided`": {"until_decided": True},
    }
    rows = []
    for name, keywords in ways.items():
        firsts = [arena.play(table, seed=seed, **keywords).agents[0] for seed in range(seeds)]
        kinds = [one.win_rate for one in firsts], [one.best_estimate for one in firsts]
        shares = (sum(rate.low <= truth <= rate.high for rate in rates) / seeds for rates in kinds)
        rows.append([name, *(f"{share:.1%}" for share in shares)])
    return report.markdown(
        [f"over {seeds} seeds", "raw interval covers", "adjusted interval covers"], rows
    )


if __name__ == "__main__":
    for section in (gains, bias, coverage):
        report.publish("skill.md", section.__name__, section())
