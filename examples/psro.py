"""Policy-space response oracles (PSRO), for a two-player zero-sum game.

Each round trains a best response to the population's equilibrium mixture, and adds it to the
population. Run `python -m examples.psro [SEED]` to see the exact exploitability fall on Kuhn poker.
It needs the `train` extra.
"""

import sys
import tempfile

import numpy as np
from scipy.optimize import linprog

import bunny_envs
import bunny_envs.exact
from bunny_envs.arena import duel
from bunny_training import run_exploit
from examples.kuhn_poker import GAME, exact


class Mixture(bunny_envs.Agent):
    """Draws one member of a population for each game, and plays that whole game as it would.

    Training takes no weights for its opponents, so this presents the mixture as a single agent.
    """

    def __init__(self, variant, population, weights, seed=None):
        self.population, self.weights, self.drawn = population, weights, {}
        super().__init__(variant, seed)

    def reseed(self, seed):
        super().reseed(seed)
        self.rng = np.random.default_rng(self.seed)
        self.members = [
            bunny_envs.make_agent(member, self.variant, int(self.rng.integers(2**62)))
            for member in self.population
        ]

    def begin(self, rows):
        drawn = self.rng.choice(len(self.members), len(rows), p=self.weights)
        # A new dict, since the arena's copies of an agent would share the old one.
        self.drawn = self.drawn | dict(zip(rows.tolist(), drawn.tolist(), strict=True))

    def choose(self, states, rows):
        drawn = np.array([self.drawn[row] for row in rows.tolist()])
        actions = np.empty(len(rows), np.int64)
        for number in np.unique(drawn):
            actions[drawn == number] = self.members[number].choose(states, rows[drawn == number])
        return actions


def equilibrium(payoffs):
    """The mixture of rows that no column beats. An antisymmetric table has the value 0."""
    count = len(payoffs)
    found = linprog(np.zeros(count), -payoffs.T, np.zeros(count), np.ones((1, count)), [1])
    weights = found.x.clip(0)
    return weights / weights.sum()


def psro(game, rounds, seed=0, deals=20_000, **training):
    """After each round, yields the population and its mixture. `training` goes to `run_exploit`."""
    variant = bunny_envs.make(game).variant
    population, payoffs, weights = ["random"], np.zeros((1, 1)), np.ones(1)
    for round_seed in np.random.default_rng(seed).integers(2**32, size=rounds).tolist():
        mixture = Mixture(variant, population, weights)
        with tempfile.TemporaryDirectory() as out:
            response = run_exploit(
                game, mixture, deals=2, seed=round_seed, out=out, quiet=True, **training
            ).response

        # A duel plays each deal from both seats, so the table is antisymmetric.
        scores = [duel(variant, response, old, deals=deals, seed=seed) for old in population]
        payoffs = np.pad(payoffs, (0, 1))
        payoffs[-1, :-1] = [score.payoff.mean for score in scores]
        payoffs[:-1, -1] = -payoffs[-1, :-1]
        population, weights = [*population, response], equilibrium(payoffs)
        yield population, weights


def kuhn_exploitability(population, weights):
    """What a perfect response to the mixture gains in Kuhn poker, in chips."""
    return exact.exact_exploitability(bunny_envs.exact.Mixture(population, weights))


def on_kuhn_poker(rounds, seed):
    """The exploitability after each round."""
    training = {"config": exact.CONFIGS / "exploit.toml", "steps": 150_000}
    return (kuhn_exploitability(*mixture) for mixture in psro(GAME, rounds, seed, **training))


if __name__ == "__main__":
    print(f"Random play is exploitable by {kuhn_exploitability(['random'], [1]):.3f} chips")
    for number, chips in enumerate(on_kuhn_poker(10, int(sys.argv[1]) if sys.argv[1:] else 0), 1):
        print(f"After round {number}: {chips:.3f}")
