"""What one rating for each agent cannot show: cycles, and the Nash average."""

from collections.abc import Sequence

import numpy as np

from bunny_envs.arena.stats.comparisons import Comparison


def find_cycles(
    names: Sequence[str], comparisons: Sequence[Comparison]
) -> tuple[tuple[str, ...], ...]:
    """The shortest circle of clear wins through each agent that is in one. Each beats the next."""
    if len(comparisons) < 3:
        return ()
    from scipy.sparse.csgraph import shortest_path  # slow to load

    beats = np.zeros((len(names), len(names)))
    for one in (*comparisons, *(one.swapped() for one in comparisons)):
        beats[names.index(one.agent), names.index(one.other)] = one.is_clear_win
    steps, before = shortest_path(beats, return_predecessors=True)
    cycles: dict[frozenset[int], tuple[str, ...]] = {}
    for first in range(len(names)):
        lengths = np.where(beats[:, first], steps[first], np.inf)
        if np.isfinite(lengths.min()):
            path = [int(lengths.argmin())]
            while path[-1] != first:
                path.append(int(before[first, path[-1]]))
            cycles.setdefault(frozenset(path), tuple(names[agent] for agent in reversed(path)))
    return tuple(cycles.values())


def nash_average(
    names: Sequence[str], comparisons: Sequence[Comparison]
) -> list[tuple[float, float]] | None:
    """Each agent's weight in the equilibrium, and its lead over it; None unless all pairs met."""
    if len(comparisons) < len(names) * (len(names) - 1) // 2:
        return None
    leads = np.zeros((len(names), len(names)))
    for one in comparisons:
        leads[names.index(one.agent), names.index(one.other)] = one.difference.mean
    leads -= leads.T.copy()
    weights = max_entropy_nash(leads)
    figures = np.column_stack([weights, leads @ weights]).round(6) + 0.0
    return [(weight, average) for weight, average in figures.tolist()]


def max_entropy_nash(leads: np.ndarray) -> np.ndarray:
    """Of the mixtures that no agent leads, the most even. `leads` is antisymmetric."""
    from scipy import linalg, optimize, special

    leads = leads / (np.abs(leads).max() or 1)
    inner = _widest_nash(leads)
    used = inner > -leads @ inner
    # Every equilibrium ties with the agents in use, which often leaves only this one.
    free = linalg.null_space(np.vstack([leads[used][:, used], np.ones(used.sum())]), rcond=1e-9)
    directions = np.zeros((len(leads), free.shape[1]))
    directions[used] = free
    weights = np.where(used, inner, 0)
    if free.size:
        limits = np.vstack([np.eye(len(leads))[used], -leads[~used]])
        best = optimize.minimize(
            lambda move: -special.entr(np.maximum(weights + directions @ move, 0)).sum(),
            np.zeros(free.shape[1]),
            method="SLSQP",
            constraints=optimize.LinearConstraint(limits @ directions, -limits @ weights),
            options={"ftol": 1e-12, "maxiter": 1000},
        )
        weights = np.maximum(weights + directions @ best.x, 0)
    return np.asarray(weights / weights.sum())


def _widest_nash(leads: np.ndarray) -> np.ndarray:
    """An equilibrium in which each agent has weight or trails, as Tucker's theorem promises."""
    from scipy import optimize

    count = len(leads)
    # The unknowns are the weights, and then the least margin of an agent's weight over its lead.
    margins = np.block(
        [[leads, np.zeros((count, 1))], [leads - np.eye(count), np.ones((count, 1))]]
    )
    is_weight = np.append(np.ones(count), 0)
    found = optimize.linprog(is_weight - 1, margins, np.zeros(2 * count), [is_weight], [1])
    return np.asarray(found.x[:count])
