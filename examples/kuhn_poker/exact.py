"""Checks training against exact answers. All figures are in chips.

Run `python -m examples.kuhn_poker.exact [SEED...]`. It needs the `train` extra.
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from bunny_envs import Agent, States
from bunny_envs.agents import Opinion
from bunny_envs.exact import best_responses, exploitability
from bunny_envs.games import make_variant
from bunny_training import AnyPolicy, Exploit, run_exploit, train

from . import GAME
from .rules import MOST_CHIPS, Action

CONFIGS = Path(__file__).parent


class Equilibrium(Agent):
    """One of Kuhn's equilibria. Its `explain` gives the probabilities that exact answers need."""

    def explain(self, states: States, row: int = 0) -> Opinion:
        seen = self.variant.view.counts(states.observe([row])[0])
        bets: tuple[float, ...]  # with the jack, the queen and the king
        if seen["betting"][:, Action.BET].any():
            bets = (0, 1 / 3, 1)
        else:
            bets = (1 / 3, 0, 1) if seen["seat"][1] else (0, 0, 0)
        bet = bets[seen["card"].argmax()]
        return Opinion(np.array([1 - bet, bet]), None)

    def choose(self, states: States, rows: np.ndarray) -> np.ndarray:
        draws = np.random.default_rng([self.seed, self.next_call()]).random(len(rows))
        bets = self.explain_batch(states, rows).probabilities[:, Action.BET]
        return (draws < bets).astype(np.int64)


def game_value() -> float:
    """What the first player wins in an equilibrium: -1/18."""
    return MOST_CHIPS * best_responses(GAME, Equilibrium(make_variant(GAME))).payoffs[0]


def exact_exploitability(agent: Any) -> float:
    """What a perfect response gains, as a mean over the two seats."""
    return MOST_CHIPS * exploitability(GAME, agent)


def exact_gain_on_uniform(response: AnyPolicy) -> float:
    first = best_responses(GAME, [response, "random"]).payoffs[0]
    second = best_responses(GAME, ["random", response]).payoffs[1]
    return MOST_CHIPS * (first + second) / 2


def trained(algo: str, seed: int) -> AnyPolicy:
    with tempfile.TemporaryDirectory() as out:
        return train(GAME, config=CONFIGS / f"{algo}.toml", seed=seed, out=out, quiet=True).policy


def exploited_uniform(seed: int) -> Exploit:
    with tempfile.TemporaryDirectory() as out:
        config = CONFIGS / "exploit.toml"
        return run_exploit(GAME, "random", config=config, seed=seed, out=out, quiet=True)


def figures(seed: int) -> dict[str, Any]:
    """Each algorithm's exploitability, and what a trained response gains on uniform play."""
    found = exploited_uniform(seed)
    return {
        "seed": seed,
        "uniform": exact_exploitability("random"),
        **{algo: exact_exploitability(trained(algo, seed)) for algo in ("mmd", "nfsp")},
        "reported_gain": [MOST_CHIPS * payoff for payoff in found.gain],
        "exact_gain": exact_gain_on_uniform(found.response),
    }


if __name__ == "__main__":
    print(f"The value of the game is {game_value():.6f} chips.")
    for argument in sys.argv[1:] or ["0"]:
        print(figures(int(argument)))
