"""`explain_batch` gives a whole batch's move weights and values, and searches count their steps."""

import numpy as np
import pytest

import bunny_envs
from bunny_envs import Agent, ResetNeededError, States, make_agent
from bunny_envs.agents import LookaheadAgent, Opinion, Policy, SearchAgent
from bunny_envs.agents.policies.layers import Layer
from bunny_envs.games import make_variant
from bunny_envs.runtime.state.meters import Meter, metering
from examples import kuhn_poker

DUMB = make_variant("dumb_bunny")
KUHN = make_variant(kuhn_poker.GAME)
PASS, BET = 0, 1


def dealt(variant, count):
    states = States(variant, count)
    states.start(0, episodes=states.all_rows)
    return states


def uniform_player(variant):
    outputs = variant.num_actions + 1
    layer = Layer(
        np.zeros((outputs, variant.observation_size), np.float32), np.zeros(outputs, np.float32)
    )
    return make_agent(Policy(variant, [layer]), variant, 0)


SEARCHES = {
    "ismcts": lambda: SearchAgent(KUHN, 0, iterations=16),
    "lookahead": lambda: LookaheadAgent(uniform_player(KUHN), 0, worlds=8, turns=4),
}


@pytest.mark.parametrize("name", ["random", "heuristic", "pretrained"])
def test_a_batch_holds_what_explain_says_of_each_row(name):
    states, agent, rows = dealt(DUMB, 5), make_agent(name, DUMB, 0), [3, 0, 4]
    probabilities, values = agent.explain_batch(states, rows)
    for place, row in enumerate(rows):
        weights, value = agent.explain(states, row)
        assert probabilities[place] == pytest.approx(weights, abs=1e-5)
        wanted = np.nan if value is None else value
        assert values[place] == pytest.approx(wanted, abs=1e-5, nan_ok=True)


@pytest.mark.parametrize("name", SEARCHES)
def test_a_search_finds_each_rows_own_best_move_and_value(name):
    """Facing a bet, the highest card wins the most by calling, and the lowest should fold."""
    states = dealt(KUHN, 30)
    states.play(np.full(30, BET))
    cards = KUHN.view.counts(states.observe())["card"].argmax(axis=1)
    probabilities, values = SEARCHES[name]().explain_batch(states)
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert set(probabilities[cards == 2].argmax(axis=1)) == {BET}
    assert set(probabilities[cards == 0].argmax(axis=1)) == {PASS}
    assert values[cards == 2] == pytest.approx(1, abs=0.02)
    assert values[cards == 0] == pytest.approx(-0.5, abs=0.02)


@pytest.mark.parametrize("name", SEARCHES)
def test_a_search_counts_every_step_that_it_simulates(name):
    """Each of the 16 trials of a reply to a bet is one step, which ends the game."""
    states, search = dealt(KUHN, 5), SEARCHES[name]()
    with metering(Meter()) as outer:
        states.play(np.full(5, BET))
        search.explain_batch(states)
        search.explain(states, 2)
    assert search.simulated_steps == outer.simulated_steps == 6 * 16


def test_rollouts_on_a_device_count_the_same_steps():
    counts = []
    for device in (None, "cpu"):
        vec, search = bunny_envs.make_vec(KUHN, 6, device=device), SEARCHES["lookahead"]()
        vec.reset(seed=0)
        search.act_batch(vec)
        counts.append(search.simulated_steps)
    assert counts[0] == counts[1] > 6 * 16


def test_a_search_of_your_own_is_counted_and_its_explain_is_used():
    class Mine(Agent):
        def choose(self, states, rows):
            worlds = states.sample_worlds(rows, 3, 0).take()
            worlds.play(np.full(len(worlds), BET))
            return np.full(len(rows), BET)

        def explain(self, states, row=0):
            return Opinion(super().explain(states, row).probabilities, row / 10)

    agent = Mine(KUHN, 0)
    probabilities, values = agent.explain_batch(dealt(KUHN, 4), [1, 3])
    assert (probabilities.tolist(), values.tolist()) == ([[0, 1], [0, 1]], [0.1, 0.3])
    assert agent.simulated_steps == 6


@pytest.mark.parametrize("name", SEARCHES)
def test_no_rows_give_no_opinions_and_a_finished_game_is_refused(name):
    states, search = dealt(KUHN, 2), SEARCHES[name]()
    assert search.explain_batch(states, []).probabilities.shape == (0, 2)
    states.forfeit([1])
    with pytest.raises(ResetNeededError, match="over"):
        search.explain_batch(states)
