"""Whist with other payoffs and declarations. Only its `payoff` is compiled again."""

from dataclasses import replace

import numpy as np

from bunny_envs import engine
from bunny_envs.agents.policies.policy import Layer, Policy
from bunny_envs.games import load_game, make_variant
from examples import whist

WHIST = make_variant(whist.GAME)


def declaring(game, **fields):
    """The game with these fields of its `GameSpec` changed."""
    game = load_game(game)
    return replace(game, make_spec=lambda *given: replace(game.make_spec(*given), **fields))


@engine.kernel
def unit_payoff(state, setup, seat) -> float:
    return whist.payoff(state, setup, seat) / whist.TRICKS


@engine.kernel
def win_payoff(state, setup, seat) -> float:
    """A tie goes to the team that took the last trick."""
    lead = whist.payoff(state, setup, seat)
    return 1.0 if lead > 0 or (lead == 0 and seat % 2 == state.leader % 2) else -1.0


@engine.kernel
def seat_share_payoff(state, setup, seat) -> float:
    return engine.share_payoff(state, 0.5 * (win_payoff(state, setup, seat) > 0))


_PLAIN = declaring(whist.GAME, payoff_range=None)
UNIT_WHIST = make_variant(replace(_PLAIN, payoff=unit_payoff))
WIN_WHIST = make_variant(replace(_PLAIN, payoff=win_payoff, payoffs_are_wins=True))


def counting_policy(variant):
    """It plays at random, and its value is its team's lead in tricks."""
    weight = np.zeros((variant.num_actions + 1, variant.observation_size), np.float32)
    weight[-1, -2:] = 1, -1
    return Policy(variant, [Layer(weight, np.zeros(len(weight), np.float32))])
