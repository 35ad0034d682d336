"""Listing a game's chance: the same odds as the usual build's, and quick refusals."""

import math
import re
from collections import Counter

import numpy as np
import pytest
import small_games
from small_games import DICE, ROLL, Luck, cut_down

from bunny_envs import InputError
from bunny_envs.engine import debug_mode
from bunny_envs.errors import TooLargeError
from bunny_envs.exact import exploitability, game_tree
from bunny_envs.exact import tree as tree_module
from bunny_envs.games import MINIS, make_variant
from bunny_envs.runtime.chance.walk import Weight
from bunny_envs.runtime.state.states import dealt
from examples import kuhn_poker

SAMPLES = 10_000


def without_luck(states):
    states.records["rng"]["counter"] = 0
    return [row.tobytes() for row in states.records.view(np.uint8).reshape(len(states), -1)]


def test_kuhn_poker_has_its_known_size():
    tree = game_tree(kuhn_poker.GAME)
    assert (tree.information_states, tree.histories, len(tree.endings.chances)) == (12, 54, 30)
    assert (tree.depth, tree.most_outcomes, tree.utility_sum) == (3, 6, 0)


@pytest.mark.parametrize("name", small_games.MINIS)
def test_the_listed_deals_are_the_seeded_ones_with_the_same_odds(name):
    variant = make_variant(cut_down(name), skip_forced=False)
    tree = game_tree(variant)
    count = len(tree.deals.nodes)
    states, listed = dealt(variant, np.arange(count)), Counter()
    tree.steps.replay(states, tree.nodes, np.arange(1, count + 1))
    for state, chance in zip(without_luck(states), tree.deals.weights[:, 0], strict=True):
        listed[state] += chance
    seen = Counter(without_luck(dealt(variant, np.arange(SAMPLES))))
    assert seen.keys() == listed.keys()
    for state, chance in listed.items():
        assert abs(seen[state] - SAMPLES * chance) < 5 * math.sqrt(SAMPLES * chance)


def test_draws_that_end_alike_are_one_outcome():
    steps = game_tree(DICE).steps
    outcomes = steps.outcomes(dealt(steps.variant, 0), ROLL)
    assert outcomes.tapes == 9
    assert outcomes.weights[:, Weight.CHANCE] == pytest.approx([5 / 9, 3 / 9, 1 / 9])


@pytest.mark.slow
def test_the_order_of_cards_that_no_rule_reads_makes_no_outcome():
    assert len(game_tree("examples.high_card:GAME").deals.nodes) == 10 * 9


def test_the_rules_as_plain_python_give_the_same_answer():
    with debug_mode():
        variant = make_variant(kuhn_poker.GAME)
    assert exploitability(variant, "heuristic") == exploitability(kuhn_poker.GAME, "heuristic")


@pytest.mark.slow
def test_a_kernel_that_is_edited_gets_a_new_tree(monkeypatch):
    before = exploitability(DICE, "random")
    monkeypatch.setattr(small_games, "BUST", 4)
    assert exploitability(DICE, "random") != pytest.approx(before)


@pytest.mark.parametrize(
    ("options", "utility_sum"), [({}, 0), ({"bonus": 0.125}, 0.25), ({"num_players": 3}, 0)]
)
def test_the_sum_of_the_payoffs_is_found(options, utility_sum):
    assert game_tree(DICE, **options).utility_sum == pytest.approx(utility_sum)
    assert game_tree(kuhn_poker.GAME, max_turns=2).utility_sum is None  # both lose in a stall


@pytest.mark.parametrize(
    ("luck", "reason"),
    [
        (Luck.UNIT, "random_unit has no list"),
        (Luck.RETRIES, "can draw without end"),
        (Luck.OWN_GENERATOR, "generator other than"),
    ],
)
def test_chance_with_no_finite_list_is_refused(luck, reason):
    with pytest.raises(InputError, match=f"cannot be listed: .*{reason}"):
        game_tree(DICE, luck=luck)


def test_a_large_deal_is_refused_with_its_size():
    deals = math.log10(math.factorial(52) / 24**13)
    with pytest.raises(TooLargeError, match=rf"deal alone has about 10\^{deals:.0f} outcomes"):
        game_tree("dumb_bunny")


@pytest.mark.slow
def test_a_game_that_draws_as_it_goes_is_refused_too():
    with pytest.raises(TooLargeError, match=r"at least about 10\^15 histories"):
        game_tree("badass_bunnies")


def test_a_long_game_is_refused_with_an_estimate_of_its_size():
    with pytest.raises(TooLargeError, match="and the limit is 15,000,000") as refusal:
        game_tree(DICE, max_turns=20)
    # Each decision has 10 tapes and 4 distinct outcomes.
    exponent = int(re.search(r"10\^(\d+) histories", str(refusal.value))[1])
    assert exponent == round(math.log10(9 * 10 * 4**20 / 3))
    with pytest.raises(TooLargeError, match=r"at least about 10\^15"):
        game_tree(DICE, max_turns=30_000)


def test_a_game_just_past_the_limit_is_stopped_there(monkeypatch):
    monkeypatch.setattr(tree_module, "MAX_HISTORIES", 2 * 25_000)  # it takes 30,699 tapes
    with pytest.raises(TooLargeError, match="over 25,000 histories"):
        game_tree(DICE, max_turns=5)


@pytest.mark.slow
@pytest.mark.parametrize("name", MINIS)
def test_a_mini_is_zero_sum_and_far_larger_than_leduc(name):
    tree = game_tree(name)
    assert tree.utility_sum == 0
    assert tree.information_states >= 100_000
