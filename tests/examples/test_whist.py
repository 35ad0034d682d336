"""The tutorial's game with partners and points."""

import numpy as np

from bunny_envs import make_agent
from bunny_envs.conformance import check
from bunny_envs.games import make_variant
from bunny_envs.runtime.state.states import dealt
from examples.whist import GAME, RANKS


def test_it_passes_every_check():
    (report,) = check(GAME, games=8)
    assert {"rules", "leaks", "twins", "resamples", "descriptions"} <= set(report.passed)


def test_players_follow_suit_and_the_highest_card_of_that_suit_takes_the_trick():
    variant = make_variant(GAME, skip_forced=False)
    states, agent = dealt(variant, range(50)), make_agent("random", variant, 0)
    rows, lead = states.all_rows, np.zeros(50)
    for _ in range(4):
        seats, cards = np.zeros((2, 4, 50), int)
        for place in range(4):
            hands = variant.view.counts(states.observe())["hand"].reshape(50, 2, RANKS)
            seats[place], cards[place] = states.movers, agent.act_batch(states)
            follows = cards[place] // RANKS == cards[0] // RANKS
            assert np.array_equal(follows, hands[rows, cards[0] // RANKS].any(axis=1))
            states.play(cards[place])
        takers = seats[np.where(cards // RANKS == cards[0] // RANKS, cards, -1).argmax(0), rows]
        assert np.array_equal(states.movers, takers)
        lead += np.where(takers % 2, -1, 1)
    assert np.array_equal(states.payoffs(), lead[:, None] * [1, -1, 1, -1])
