"""Exact payoffs and best responses, for each kind of agent, against known and sampled answers."""

import json

import numpy as np
import pytest
from small_games import DICE, MINIS, cut_down
from training_helpers import KUHN, TINY

from bunny_envs import Agent, InputError, make_agent
from bunny_envs.agents import Opinion
from bunny_envs.agents.baselines import RandomAgent
from bunny_envs.agents.policies.layers import Layer
from bunny_envs.agents.policies.policy import Policy, PolicyAgent
from bunny_envs.exact import Mixture, best_responses, exploitability
from bunny_envs.games import make_variant
from bunny_envs.runtime.state.states import dealt
from bunny_training import train
from examples.kuhn_poker.exact import Equilibrium

GAMES = 30_000


def always(action):
    return lambda observations, masks: np.full(len(masks), action)


def sampled_payoffs(variant, agents):
    """Each seat's mean payoff in seeded games of the usual build, and four standard errors."""
    states = dealt(variant, np.arange(GAMES), log=False)
    seated = [make_agent(agent, states, seat) for seat, agent in enumerate(agents)]
    while not states.over.all():
        for seat, agent in enumerate(seated):
            if len(rows := np.flatnonzero(~states.over & (states.movers == seat))):
                states.play(agent.choose(states, rows), rows)
    return states.payoffs().mean(axis=0), 4 * states.payoffs().std() / np.sqrt(GAMES)


def test_kuhn_pokers_known_answers():
    assert 2 * exploitability(KUHN, "random") == pytest.approx(11 / 24, abs=1e-12)
    found = best_responses(KUHN, Equilibrium(make_variant(KUHN)))
    assert found.exploitability == pytest.approx(0, abs=1e-12)
    assert 2 * np.array(found.payoffs) == pytest.approx([-1 / 18, 1 / 18])
    assert 2 * exploitability(KUHN, always(0)) == pytest.approx(1)  # it folds to every bet


@pytest.mark.parametrize("name", [*MINIS, "dice"])
def test_exact_payoffs_are_the_means_of_real_games(name):
    variant = make_variant(DICE, num_players=3) if name == "dice" else cut_down(name)
    agents = ["heuristic", "random", "heuristic"][: variant.players]
    means, margin = sampled_payoffs(variant, agents)
    assert best_responses(variant, agents).payoffs == pytest.approx(means, abs=margin)


def test_a_heuristic_that_draws_has_its_exact_odds():
    class Same(Agent):
        choose = None

        def explain(self, states, row=0):
            stands = min(round(9 * states.observe([row])[0, 0]), 7) / 7
            return Opinion(np.array([stands, 1 - stands]), None)

    same = exploitability(DICE, Same(make_variant(DICE)))
    assert exploitability(DICE, "heuristic") == pytest.approx(same, abs=1e-12)


@pytest.mark.slow
def test_a_policy_with_a_memory_and_events_plays_as_in_real_games(tmp_path):
    variant = cut_down("mini_dumb_bunny")
    settings = TINY | {"options": variant.keywords(), "network": "gru", "encoder": "history:3"}
    policy = train(variant.game, out=tmp_path, quiet=True, **settings | {"evaluations": 0}).policy
    rng = np.random.default_rng(0)  # large weights, so that its memory matters
    weights = {k: rng.normal(size=x.shape).astype(x.dtype) for k, x in policy.arrays().items()}
    policy = policy.with_arrays(weights)
    means, margin = sampled_payoffs(variant, [policy, policy])
    assert best_responses(variant, policy).payoffs == pytest.approx(means, abs=margin)


def test_a_mixture_is_drawn_once_for_each_game():
    members = always(0), always(1)
    mixed = best_responses(KUHN, [Mixture(members, [0.25, 0.75]), "heuristic"]).payoffs[0]
    pure = [best_responses(KUHN, [member, "heuristic"]).payoffs[0] for member in members]
    assert mixed == pytest.approx(0.25 * pure[0] + 0.75 * pure[1])
    assert exploitability(KUHN, Mixture(members, [0.5, 0.5])) != exploitability(KUHN, "random")
    with pytest.raises(InputError, match="summing to 1"):
        Mixture(members, [1, 1])


def test_a_subclass_that_only_chooses_is_judged_by_its_choices():
    class Greedy(PolicyAgent):
        def choose(self, states, rows):
            return self.policy.logits(self.observe(states, rows)).argmax(axis=1)

    class Renamed(RandomAgent):
        pass

    variant = make_variant(KUHN)
    layer = Layer(np.zeros((2, variant.observation_size), "f"), np.array([0, 0.1], "f"))
    assert exploitability(KUHN, Greedy(Policy(variant, [layer]))) == exploitability(KUHN, always(1))
    assert exploitability(KUHN, Renamed(variant)) == exploitability(KUHN, "random")


class Peeker(Agent):
    """The dice game has no resampling with which to hide the other seat's total."""

    def choose(self, states, rows):
        return (states.records["totals"][rows, :2].sum(axis=1) > 3).astype(np.int64)


class Oracle(Peeker):
    sees_hidden_cards = True


class Remembers(Peeker):
    def begin(self, rows):
        pass


class Unsure(Peeker):
    def explain(self, states, row=0):
        return Opinion(np.array([0.5, 0.25]), None)


@pytest.mark.parametrize(
    ("agent", "reason"),
    [
        (Peeker, "two answers where its seat knew the same"),
        (Oracle, "sees hidden cards"),
        (Remembers, "memory of its own"),
        (Unsure, "do not sum to 1"),
    ],
)
def test_an_agent_without_true_probabilities_is_refused(agent, reason):
    with pytest.raises(InputError, match=reason):
        exploitability(DICE, agent(make_variant(DICE)))


def test_a_search_and_a_function_that_is_sometimes_random_are_refused():
    rng = np.random.default_rng(0)
    with pytest.raises(InputError, match="give it an `explain`"):
        exploitability(KUHN, lambda seen, masks: (rng.random(len(masks)) < 0.01).astype(int))
    with pytest.raises(InputError, match="a search"):
        exploitability(KUHN, "ismcts:10")
    with pytest.raises(InputError, match="one for each of the 2 seats"):
        exploitability(KUHN, ["random"])


def test_the_command_prints_each_seats_gain(bunny):
    command = "exploit", KUHN, "random", "--method", "exact"
    assert "exact exploitability is 0.229167" in bunny(*command).out
    found = json.loads(bunny(*command, "--json").out)
    assert found["bound"]["method"] == "exact"
    assert found["bound"]["low"] == found["exact"]["exploitability"] == pytest.approx(11 / 48)
    assert "does not take steps" in bunny(*command, "--steps", 100).err
    refused = bunny("exploit", "dumb_bunny", "random", "--method", "exact")
    assert (refused.status, "too large to list" in refused.err) == (2, True)
