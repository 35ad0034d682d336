"""A learned belief: which hidden cards are likely, given that all seats follow one policy.

A resample deals the unseen cards uniformly, but players keep some cards and spend others. The
belief tilts resamples towards the real games of the policy against itself.
"""

from dataclasses import dataclass

import numpy as np

from bunny_envs.agents.base import Agent
from bunny_envs.runtime.state.states import States

CANDIDATES = 8  # resamples, of which one becomes a world
_GAMES, _SNAPSHOTS, _STRIDE = 512, 16, 16
_RIDGE = 0.1  # of each secret's own variance
_LEAST_EVIDENCE = 0.05  # in nats. Below it, the candidates are not worth their time.


@dataclass(frozen=True)
class Belief:
    """A world's weight is `exp(secrets @ tilt)`. With no tilt, all resamples count the same."""

    tilt: np.ndarray | None = None

    @classmethod
    def learn(cls, player: Agent) -> "Belief":
        """Tell real secrets from resampled ones by linear discriminant analysis, in self-play."""
        if not player.variant.game.has("secrets"):
            return cls()
        player.reseed(0)
        states = States(player.variant, _GAMES, log=player.reads_history)
        states.start(0, episodes=states.all_rows)
        real, drawn = [], []
        for snapshot in range(_SNAPSHOTS):
            # Games are seen at both odd and even steps, since seats often simply alternate.
            for _ in range(_STRIDE - snapshot % 2):
                states.play(player.choose(states, states.all_rows))
                states.restart(states.over)
            real.append(states.expose())
            drawn.append(states.sample_worlds(states.all_rows, 2, snapshot).expose())
        first, second = (np.concatenate(drawn)[half::2] for half in (0, 1))
        gap = (np.concatenate(real) - (first + second) / 2).mean(axis=0, dtype=np.float64)
        covariance = (first - second).T @ (first - second) / (2 * len(first))
        tilt = np.linalg.solve(covariance + np.diag(_RIDGE * covariance.diagonal() + 1e-6), gap)
        # Chance alone gives each secret that varies about this much.
        evidence = (tilt @ gap - np.count_nonzero(covariance.diagonal()) / len(first)) / 2
        return cls(tilt.astype(np.float32) if evidence > _LEAST_EVIDENCE else None)

    def sample_worlds(self, states: States, rows: np.ndarray, count: int, seed: int) -> States:
        """As `States.sample_worlds`, by sampling-importance-resampling. It reads only resamples."""
        if self.tilt is None:
            return states.sample_worlds(rows, count, seed)
        candidates = states.sample_worlds(rows, count * CANDIDATES, seed)
        scores = (candidates.expose() @ self.tilt).reshape(-1, CANDIDATES)
        picked = (scores + np.random.default_rng(seed).gumbel(size=scores.shape)).argmax(axis=1)
        return candidates.take(np.arange(len(scores)) * CANDIDATES + picked)
