"""Choosing a game and its options, and the errors for a bad choice."""

import copy
import json
import pickle

import numpy as np
import pytest

from bunny_envs.errors import InputError
from bunny_envs.games import NAMES, load_game, make_variant, variant_from_spec


def refusal(call, *arguments, **options):
    with pytest.raises(InputError) as raised:
        call(*arguments, **options)
    assert "\n" not in str(raised.value)
    return str(raised.value)


@pytest.mark.parametrize("name", ["dumb_bunny", "dumb_bunny-v0", "dumb_bunny_v0"])
def test_a_game_is_found_by_name_or_by_module(name):
    assert load_game(name) is load_game("bunny_envs.games.dumb_bunny:GAME")


def test_an_unknown_game_names_the_nearest_and_all_the_others():
    assert refusal(make_variant, "Dumb_Buny") == (
        f"Unknown game 'Dumb_Buny'. Did you mean 'dumb_bunny'? Choose from: {', '.join(NAMES)}."
    )
    assert "Did you mean" not in refusal(make_variant, "chess")


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        (None, "Unknown game None"),
        ("bunny_envs:GAMES", "is a tuple, not a bunny_envs.engine.Game"),
        ("bunny_envs:nothing", "Cannot load 'bunny_envs:nothing'"),
        ("bunny_envs.nowhere:GAME", "No module named 'bunny_envs.nowhere'"),
    ],
)
def test_something_that_is_no_game_is_refused(name, problem):
    assert problem in refusal(make_variant, name)


def test_an_unknown_option_names_the_nearest_and_all_the_others():
    assert refusal(make_variant, "badass_bunnies", targt=5) == (
        "Unknown badass_bunnies option 'targt'. Did you mean 'target'? "
        "Choose from: num_players, max_turns, skip_forced, target, bust_scores_zero."
    )


def test_a_game_without_a_card_table_has_no_cards_option():
    assert "option 'cards'" in refusal(make_variant, "dumb_bunny", cards="mine.csv")


@pytest.mark.parametrize("players", [-1, 0, 1, 18, 10**9])
def test_a_bad_player_count_names_the_range(players):
    message = refusal(make_variant, "dumb_bunny", num_players=players)
    assert message == f"Dumb Bunny seats 2 to 17 players, not {players}."


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("num_players", 2.5),
        ("num_players", True),
        ("num_players", None),
        ("num_players", "two"),
        ("max_turns", 0),
        ("max_turns", 30_001),
        ("max_turns", float("nan")),
        ("decks", 4),
        ("decks", np.True_),
        ("tens_always", "perhaps"),
    ],
)
def test_a_bad_value_names_the_option_and_what_was_given(key, value):
    message = refusal(make_variant, "dumb_bunny", **{key: value})
    assert message.startswith(f"Bad dumb_bunny option {key!r}: should be ")
    assert message.endswith(f"; got {value!r}.")


def test_a_long_bad_value_is_cut_short():
    assert len(refusal(make_variant, "dumb_bunny", decks="x" * 10_000)) < 200


@pytest.mark.parametrize("three", [3, 3.0, "3", np.int8(3)])
def test_numbers_and_flags_may_come_as_text_or_from_numpy(three):
    variant = make_variant("dumb_bunny", num_players=three, tens_always="true")
    assert (variant.players, type(variant.players), variant.options.tens_always) == (3, int, True)


def test_defaults_are_the_smallest_table_and_the_games_own_turn_limit():
    options = make_variant("dumb_bunny").options
    assert (options.num_players, options.max_turns, options.skip_forced) == (2, 1000, True)


def test_options_given_with_a_variant_override_its_own():
    variant = make_variant("badass_bunnies", num_players=3, target=7)
    assert make_variant(variant) is variant
    assert make_variant(variant, target=4).keywords() == variant.keywords() | {"target": 4}


def test_actions_are_found_by_name():
    variant = make_variant("dumb_bunny")
    assert variant.action_names[variant.action("play 7 x2")] == "play 7 x2"
    assert "Did you mean 'pick up'?" in refusal(variant.action, "pickup")


def test_the_layout_key_changes_with_the_table_but_not_with_the_target():
    def key(**options):
        return make_variant("badass_bunnies", **options).layout_key

    assert key() == key(target=4, max_turns=9) != key(num_players=3)


@pytest.mark.parametrize(
    ("game", "payoffs", "shares", "par"),
    [
        ("badass_bunnies", [1, -1 / 3, 1 / 3], [1, 0, 0.5], 0.25),
        ("dumb_bunny", [1 / 3, -1], [1, 0], 0.75),
    ],
)
def test_payoffs_map_to_shares_of_a_win(game, payoffs, shares, par):
    variant = make_variant(game, num_players=4)
    assert (list(variant.win_share(np.float32(payoffs))), variant.par) == (shares, par)


def test_a_variant_survives_json_pickle_and_deep_copies():
    variant = make_variant("dumb_bunny", num_players=7, voluntary_pickup=True)
    stored = variant_from_spec(json.loads(json.dumps(variant.spec())), "The file")
    for twin in (stored, pickle.loads(pickle.dumps(variant)), copy.deepcopy(variant)):
        assert (twin.spec(), twin.layout_key) == (variant.spec(), variant.layout_key)


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"version": 1}, "The file: This release has no dumb_bunny-v1."),
        ({"options": None}, "The file does not say which game, version and options"),
        ({"game": "bunny_envs.games.dumb_bunny:GAME"}, "which is not one of"),
    ],
)
def test_a_stored_variant_must_fit_and_cannot_name_code(change, problem):
    spec = make_variant("dumb_bunny").spec() | change
    assert problem in refusal(variant_from_spec, spec, "The file")
