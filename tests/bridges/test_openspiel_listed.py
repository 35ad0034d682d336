"""Small games in OpenSpiel: listed chance, and its own full-tree algorithms."""

import copy
import json
import pickle

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms import cfr, expected_game_score, exploitability
from open_spiel.python.policy import TabularPolicy
from small_games import DICE, MINIS, ROLL, cut_down

from bunny_envs import InputError
from bunny_envs.agents import Policy
from bunny_envs.agents.policies.layers import Layer
from bunny_envs.bridges import openspiel
from bunny_envs.errors import IllegalActionError
from bunny_envs.exact import best_responses, game_tree
from bunny_envs.games import make_variant
from examples import kuhn_poker

Utility = pyspiel.GameType.Utility
TABLES = {
    "kuhn": lambda: make_variant(kuhn_poker.GAME),
    "three seats": lambda: make_variant(DICE, num_players=3, sides=2, max_turns=3),
    "forced moves": lambda: make_variant(cut_down("mini_dumb_bunny"), skip_forced=False),
}


@pytest.mark.parametrize(
    "name", ["kuhn", "three seats", pytest.param("forced moves", marks=pytest.mark.slow), *MINIS]
)
def test_openspiels_exploitability_is_ours(name):
    variant, rng = TABLES[name]() if name in TABLES else cut_down(name), np.random.default_rng(0)
    shape = variant.num_actions, variant.observation_size
    policy = Policy(variant, [Layer(rng.normal(size=shape).astype("f"), np.zeros(shape[0], "f"))])
    game = openspiel.load(variant)
    table = TabularPolicy(game)
    seen = np.array([state.observation_tensor() for state in table.states], np.float32)
    table.action_probability_array[:] = policy.probabilities(seen, table.legal_actions_mask > 0)

    assert len(table.states) == game_tree(variant).information_states
    theirs = exploitability.nash_conv(game, table, return_only_nash_conv=False)
    ours = best_responses(variant, policy)
    assert theirs.player_improvements == pytest.approx(
        np.subtract(ours.best, ours.payoffs), abs=1e-6
    )
    assert ours.nash_conv > 0.01


def test_cfr_finds_the_value_of_our_kuhn_poker():
    game = openspiel.load(kuhn_poker.GAME)
    solver = cfr.CFRPlusSolver(game)
    for _ in range(25):
        solver.evaluate_and_update_policy()
    average = solver.average_policy()
    value = expected_game_score.policy_value(game.new_initial_state(), [average] * 2)[0]
    assert 2 * value == pytest.approx(-1 / 18, abs=2e-3)
    assert exploitability.exploitability(game, average) < 0.005


def test_the_utility_type_is_that_of_the_endings():
    openspiel.register("mini_dumb_bunny")
    games = {
        Utility.ZERO_SUM: pyspiel.load_game("bunny_mini_dumb_bunny(deck=5 5 5 5 8 K K,hand=1)"),
        Utility.CONSTANT_SUM: openspiel.load(DICE, bonus=0.125),
        Utility.GENERAL_SUM: openspiel.load(kuhn_poker.GAME, max_turns=2),
    }
    for utility, game in games.items():
        assert game.get_type().utility == utility
        pyspiel.random_sim_test(game, 5, serialize=True, verbose=False)


def test_a_chance_node_follows_an_action_and_is_copied():
    game = openspiel.load(DICE)
    state = game.new_initial_state().child(4).child(ROLL)
    assert [chance for _, chance in state.chance_outcomes()] == pytest.approx([5 / 9, 3 / 9, 1 / 9])
    with pytest.raises(IllegalActionError, match="from 0 to 2"):
        state.apply_action(3)
    copies = state, copy.deepcopy(state), game.deserialize_state(state.serialize())
    assert len({str(each.child(2)) for each in copies}) == 1
    assert str(state.child(1)) != str(state.child(2))


def test_a_resampled_state_still_lists_its_chance():
    state = openspiel.load(kuhn_poker.GAME).new_initial_state().child(0)
    world = pickle.loads(pickle.dumps(state.resample_from_infostate(0, lambda: 0.5)))
    assert json.loads(world.serialize())["chance"] == "listed"
    assert world.information_state_string(0) == state.information_state_string(0)
    with pytest.raises(InputError, match="damaged"):
        state.get_game().deserialize_state(state.serialize().replace("listed", "other"))
