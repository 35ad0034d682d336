"""The example game, checked against OpenSpiel's Kuhn poker."""

import copy
from collections import Counter

import numpy as np
import pyspiel
import pytest

import bunny_envs

KUHN = "examples.kuhn_poker:GAME"


def dealt(seed, **options):
    env = bunny_envs.make(KUHN, **options)
    env.reset(seed=seed)
    return env


def cards(env):
    return tuple(int(hand.cards[0]) for hand in env.states.records[0].hands)


def compare_subtrees(env, theirs):
    """Returns how many endings it reached."""
    for seat, agent in enumerate(env.possible_agents):
        assert env.observe(agent)["observation"].tolist() == theirs.information_state_tensor(seat)
    assert all(env.terminations.values()) == theirs.is_terminal()
    if theirs.is_terminal():
        assert [2 * reward for reward in env.rewards.values()] == theirs.returns()
        return 1
    assert env.agent_selection == f"player_{theirs.current_player()}"
    assert env.states.legal() == theirs.legal_actions()
    endings = 0
    for action in theirs.legal_actions():
        assert env.action_names[action] == theirs.action_to_string(action).lower()
        child = copy.deepcopy(env)
        child.step(action)
        endings += compare_subtrees(child, theirs.child(action))
    return endings


def test_the_whole_game_tree_equals_openspiels():
    deals = {cards(env): env for env in map(dealt, range(40))}
    root = pyspiel.load_game("kuhn_poker").new_initial_state()
    assert sum(compare_subtrees(env, root.child(a).child(b)) for (a, b), env in deals.items()) == 30


def test_all_six_deals_are_equally_likely():
    vec = bunny_envs.make_vec(KUHN, 6000)
    vec.reset(seed=0)
    counts = Counter(map(tuple, vec.states.records["hands"]["cards"][:, :, 0].tolist()))
    assert list(counts.values()) == pytest.approx([1000] * 6, abs=100)


def test_a_resample_keeps_the_own_card_and_varies_the_other():
    env = dealt(0)
    own = cards(env)[0]
    seen = {cards(env.resample("player_0", seed)) for seed in range(20)}
    assert seen == {(own, other) for other in range(3) if other != own}


def test_cards_shown_down_stay_in_a_resample():
    env = dealt(0)
    env.step(1)
    env.step(1)
    assert {cards(env.resample("player_0", seed)) for seed in range(20)} == {cards(env)}


def test_a_round_cut_short_is_a_loss_for_both():
    env = dealt(0, max_turns=1)
    env.step(0)
    assert list(env.rewards.values()) == [-1, -1]
    assert env.infos["player_0"]["stalled"]


def test_the_heuristic_bets_the_king_and_calls_with_the_queen():
    vec = bunny_envs.make_vec(KUHN, 50)
    agent = bunny_envs.make_agent("heuristic", vec)
    card = vec.reset(seed=0).observation[:, 2:5].argmax(axis=1)
    assert np.array_equal(agent.act_batch(vec), card == 2)
    card = vec.step(np.ones(50, int)).observation[:, 2:5].argmax(axis=1)
    assert np.array_equal(agent.act_batch(vec), card >= 1)
