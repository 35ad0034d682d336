"""How often the arena's intervals cover par, and how much replaying deals narrows them.

This is the part `intervals` of `python -m benchmarks.measure`.
"""

import csv
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from bunny_envs import Agent, States, Variant, make_agent
from bunny_envs.arena import run_arena
from bunny_envs.arena.stats.bootstrap import Bootstrap

MATCHES, DEALS = 400, 100
WIDTH_DEALS = 5000
BLUNDERS = 0.05


class Blundering(Agent):
    """The heuristic with some random moves, so that two copies play a deal differently."""

    def choose(self, states: States, rows: np.ndarray) -> np.ndarray:
        rng = np.random.default_rng([self.seed, self.next_call()])
        blunders, moves = (
            make_agent(name, self.variant, int(rng.integers(2**62))).choose(states, rows)
            for name in ("random", "heuristic")
        )
        return np.where(rng.random(len(rows)) < BLUNDERS, blunders, moves)


def win_shares(variant: Variant, agent: object, opponent: object, deals: int) -> np.ndarray:
    """The lone agent's share of each win, by deal and seat."""
    with tempfile.TemporaryDirectory() as out:
        run_arena(variant, [agent, opponent], deals=deals, block=1000, out=out)
        with open(Path(out) / "games.csv", encoding="utf-8") as file:
            rows = enumerate(csv.DictReader(file))
            payoffs = [float(row[f"payoff_{index % variant.players}"]) for index, row in rows]
    return variant.win_share(np.reshape(payoffs, (deals, variant.players)))


def relative_width(shares: np.ndarray) -> float | None:
    """The standard error, over that of as many games on deals of their own, if results vary."""
    apart = shares.var(axis=0).mean() / shares.shape[1]
    return float(np.sqrt(shares.mean(axis=1).var() / apart)) if apart else None


def figures(variant: Variant) -> dict[str, Any]:
    equal = win_shares(variant, Blundering(variant), Blundering(variant), MATCHES * DEALS)
    identical = win_shares(variant, "heuristic", "heuristic", WIDTH_DEALS)
    unequal = win_shares(variant, "heuristic", "random", WIDTH_DEALS)
    matches = enumerate(equal.mean(axis=1).reshape(MATCHES, DEALS))
    intervals = [Bootstrap(DEALS, seed).mean(match) for seed, match in matches]

    def coverage(rate: float) -> float:
        return float(np.mean([one.low <= rate <= one.high for one in intervals]))

    return {
        "covers_par": coverage(variant.par),
        "covers_true_rate": coverage(equal.mean()),
        "width_identical": relative_width(identical),
        "width_equal": relative_width(equal),
        "width_unequal": relative_width(unequal),
    }
