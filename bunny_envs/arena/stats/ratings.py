"""Bradley-Terry ratings, fitted by choix."""

import itertools
from collections.abc import Sequence

import numpy as np

from bunny_envs._support.intervals import Interval
from bunny_envs.arena.stats.bootstrap import PRIOR_DEALS, Bootstrap, around
from bunny_envs.arena.stats.totals import MatchTotals

ELO_POINTS = 400 / np.log(10)  # a lead of 400 is odds of ten to one
_REFITS = 1000


def rate(
    tallies: Sequence[MatchTotals], agents: int, bootstrap: Bootstrap
) -> Sequence[Interval | None]:
    """Each agent's rating on the Elo scale, centred on 0; None unless games connect them all.

    In each game each two seats of different agents are compared, and the higher payoff wins.
    Every pair also gets half a win each way, so that an unbeaten agent has a finite rating.
    """
    from choix import ilsr_pairwise_dense  # it loads SciPy, which takes a second
    from scipy.sparse.csgraph import connected_components

    met = np.zeros((agents, agents))
    for tally in tallies:
        met[np.ix_(tally.match.agents, tally.match.agents)] = 1
    if connected_components(met, return_labels=False) > 1:
        return [None] * agents  # only the prior would set one group against another
    others = 1 - np.eye(agents)
    wins = PRIOR_DEALS * others
    resampled = bootstrap.rng.standard_gamma(PRIOR_DEALS, (_REFITS, agents, agents)) * others
    for tally in tallies:
        for (side, winner), (rival, loser) in itertools.permutations(
            enumerate(tally.match.agents), 2
        ):
            ahead = tally.sides[side].ahead[rival].groups
            wins[winner, loser] += ahead.sum()
            resampled[:, winner, loser] += bootstrap.resample(ahead)[:_REFITS]

    def fit(counts: np.ndarray, start: np.ndarray | None = None) -> np.ndarray:
        return np.asarray(ilsr_pairwise_dense(counts, 0.0, start, max_iter=100_000, tol=1e-5))

    best = fit(wins)
    refits = np.array([fit(counts, best) for counts in resampled])
    return [around(ELO_POINTS * best[i], ELO_POINTS * refits[:, i]) for i in range(agents)]
