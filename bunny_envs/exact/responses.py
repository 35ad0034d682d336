"""Expected payoffs and best responses, worked out on the sequence form."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bunny_envs.agents.making import make_seated
from bunny_envs.engine.game import Game
from bunny_envs.errors import InputError
from bunny_envs.exact.strategies import strategy
from bunny_envs.exact.tree import Tree, game_tree
from bunny_envs.games import make_variant
from bunny_envs.runtime.state.variant import Variant


@dataclass(frozen=True)
class Mixture:
    """A seat that draws one agent at the deal, in secret, and keeps to it, as in PSRO.

    Attributes:
        agents: Each is anything that `make_agent` takes.
        weights: The probability of each.
    """

    agents: Sequence[Any]
    weights: Sequence[float]

    def __post_init__(self) -> None:
        weights = np.asarray(self.weights, np.float64)
        fits = weights.shape == (len(self.agents),) and (weights >= 0).all()
        if not (fits and abs(weights.sum() - 1) < 1e-6):
            raise InputError("A Mixture needs a weight of 0 or more for each agent, summing to 1.")


class BestResponses(NamedTuple):
    """What each seat gets from its agent, and what it could get against the other seats' agents."""

    payoffs: tuple[float, ...]
    """Each seat's expected payoff."""
    best: tuple[float, ...]
    """Each seat's expected payoff if it alone changes to a perfect response."""

    @property
    def nash_conv(self) -> float:
        """The sum over seats of what a perfect response gains."""
        return max(sum(self.best) - sum(self.payoffs), 0.0)  # only rounding makes it negative

    @property
    def exploitability(self) -> float:
        """The mean over seats of that gain."""
        return self.nash_conv / len(self.payoffs)

    def figures(self) -> dict[str, Any]:
        """The attributes as JSON data."""
        return self._asdict() | {"nash_conv": self.nash_conv, "exploitability": self.exploitability}


def exploitability(game: str | Game | Variant, agent: Any, /, **options: Any) -> float:
    """The mean over seats of what a perfect response gains. It is 0 only at a Nash equilibrium.

    Args:
        game: A small game, its name, or a `Variant`.
        agent: Anything that `make_agent` takes and that has move probabilities, or a `Mixture`, or
            a list with one of those for each seat.
        **options: The game's options.
    """
    return best_responses(game, agent, **options).exploitability


def best_responses(game: str | Game | Variant, agent: Any, /, **options: Any) -> BestResponses:
    """Each seat's exact payoff, and that of a response with perfect recall of what the seat saw.

    Args:
        game: A small game, its name, or a `Variant`.
        agent: Anything that `make_agent` takes and that has move probabilities, or a `Mixture`, or
            a list with one of those for each seat.
        **options: The game's options.
    """
    variant = make_variant(game, **options)
    seated = agent if isinstance(agent, list | tuple) else [agent] * variant.players
    if len(seated) != variant.players:
        raise InputError(f"Give one agent, or one for each of the {variant.players} seats.")
    tree = game_tree(variant)
    distinct = {id(each): each for each in seated}
    plans = {key: _mixed_plan(tree, variant, each) for key, each in distinct.items()}
    return _respond(tree, [plans[id(each)] for each in seated])


def _mixed_plan(tree: Tree, variant: Variant, agent: Any) -> np.ndarray:
    mixture = agent if isinstance(agent, Mixture) else Mixture([agent], [1])
    plan = np.zeros(len(tree.actions) + 1)
    for each, weight in zip(mixture.agents, mixture.weights, strict=True):
        plan += weight * _plan(tree, strategy(tree, make_seated(each, variant, 0)))
    return np.asarray(plan / plan[-1])


def _plan(tree: Tree, probabilities: np.ndarray) -> np.ndarray:
    """The realisation plan: for each sequence, the product of its seat's probabilities along it."""
    starts, parents = tree.decisions.starts, tree.decisions.parents
    plan, counts = np.append(probabilities, 1.0), np.diff(starts)
    for each in tree.decisions.rounds:
        plan[starts[each.start] : starts[each.stop]] *= plan[parents[each]].repeat(counts[each])
    return plan


def _respond(tree: Tree, plans: Sequence[np.ndarray]) -> BestResponses:
    decisions, endings, payoffs, best = tree.decisions, tree.endings, [], []
    reaches = [plan[endings.sequences[:, seat]] for seat, plan in enumerate(plans)]
    for seat, plan in enumerate(plans):
        weights = endings.chances * endings.payoffs[:, seat]
        for other in (*reaches[:seat], *reaches[seat + 1 :]):
            weights *= other
        values = np.bincount(endings.sequences[:, seat], weights, len(plan))
        payoffs.append(float((values * plan).sum()))
        for each in reversed(decisions.rounds):  # the other seats' sequences all stay at 0
            starts = decisions.starts[each]
            chosen = np.maximum.reduceat(values[: decisions.starts[each.stop]], starts)
            np.add.at(values, decisions.parents[each], chosen)
        best.append(float(values[-1]))
    return BestResponses(tuple(payoffs), tuple(best))
