"""An array of games, played here with Dumb Bunny."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from positions import same_games

from bunny_envs.errors import IllegalActionError, InputError, ResetNeededError
from bunny_envs.games import make_variant
from bunny_envs.runtime.state.states import States

VARIANT = make_variant("dumb_bunny", num_players=3, max_turns=60)


def dealt(seeds, variant=VARIANT, **keywords):
    states = States(variant, len(seeds), log=True)
    states.start(seeds, **keywords)
    return states


def advance(states, steps):
    """Play the first legal action in each game that goes on."""
    for _ in range(steps):
        states.play(states.masks().argmax(axis=1)[~states.over], ~states.over)
    return states


def test_a_game_depends_on_its_seed_alone_and_not_on_its_row():
    many = advance(dealt([5, 6, 5]), 20)
    assert same_games(many.take([2]), advance(dealt([5]), 20))
    assert not same_games(many.take([0]), many.take([1]))


@given(st.integers(0, 2**63 - 1), st.integers(0, 30))
def test_the_next_episode_does_not_depend_on_earlier_play(seed, steps):
    states = advance(dealt([seed]), steps)
    states.restart()
    assert same_games(states, dealt([seed], episodes=1))
    assert not same_games(states, dealt([seed]))
    assert states.events(None) == []


@pytest.mark.parametrize("rows", [[1], np.array([1], np.uint8), [False, True, False]])
def test_only_the_chosen_rows_move(rows):
    states = dealt([1, 2, 3])
    states.play([states.legal(1)[0]], rows)
    assert same_games(states.take([0, 2]), dealt([1, 3]))
    assert same_games(states.take([1]), advance(dealt([2]), 1))


@pytest.mark.parametrize("rows", [[2], [-1], [0.0], [[0]], 0, [True]])
def test_rows_that_do_not_exist_are_refused(rows):
    with pytest.raises(InputError, match="Rows must be a list of numbers from 0 to 1"):
        dealt([1, 2]).observe(rows)


@pytest.mark.parametrize("seat", [-1, 3])
def test_seats_that_do_not_exist_are_refused(seat):
    with pytest.raises(InputError, match="Seats run from 0 to 2"):
        dealt([1]).observe(seats=seat)


def test_a_row_must_be_dealt_before_it_is_used():
    states = States(VARIANT, 2)
    states.start(0, [0])
    assert states.masks([0]).any()
    with pytest.raises(ResetNeededError, match=r"call reset\(\) first"):
        states.masks()


def test_one_illegal_action_stops_every_game_from_moving():
    states = dealt([1, 2])
    with pytest.raises(IllegalActionError) as raised:
        states.play([states.legal(0)[0], VARIANT.action("flip")])
    assert str(raised.value).startswith("Action 1 (flip) is illegal for player_0 in game 1. Legal")
    assert all(VARIANT.action_names[action] in str(raised.value) for action in states.legal(1))
    assert same_games(states, dealt([1, 2]))


@pytest.mark.parametrize("forfeit_illegal", [False, True])
@pytest.mark.parametrize(
    "actions", [[-1], [VARIANT.num_actions], [2**64 - 1], [2.0], [True], [], 2]
)
def test_what_is_no_action_at_all_is_always_refused(actions, forfeit_illegal):
    states = dealt([1])
    with pytest.raises(IllegalActionError):
        states.play(actions, forfeit_illegal=forfeit_illegal)
    assert same_games(states, dealt([1]))


def test_a_forfeit_ends_the_game_against_the_mover():
    states = dealt([1, 2])
    states.play([VARIANT.action("flip"), states.legal(1)[0]], forfeit_illegal=True)
    assert states.payoffs().tolist() == [[-1, 0.5, 0.5], [0, 0, 0]]
    assert states.result(0).startswith("Forfeited by player_0: player_0 -1.00, player_1 +0.50")
    assert states.result(1) == ""


def test_a_finished_game_has_no_moves_and_keeps_its_result():
    states = advance(dealt([1], make_variant(VARIANT, max_turns=1)), 12)
    states.forfeit()
    assert states.result() == "Stalled: player_0 -1.00, player_1 -1.00, player_2 -1.00"
    assert (states.legal(), states.scene(None).prompt) == ([], "")
    with pytest.raises(IllegalActionError, match="none, the game is over"):
        states.play([0])


def test_forced_moves_are_asked_only_if_the_option_says_so():
    def fewest_choices(skip_forced):
        states = dealt(range(50), make_variant(VARIANT, skip_forced=skip_forced))
        return advance(states, 20).masks(~states.over).sum(axis=1).min()

    assert (fewest_choices(True), fewest_choices(False)) == (2, 1)


@pytest.mark.parametrize(
    "clone", [States.take, copy.deepcopy, lambda states: pickle.loads(pickle.dumps(states))]
)
def test_a_copy_plays_on_identically_and_apart(clone):
    states = advance(dealt([1, 2]), 12)
    twin = advance(clone(states), 10)
    assert not same_games(states, twin)
    assert same_games(advance(states, 10), twin)
    assert states.events(1, row=1) == twin.events(1, row=1) != []


def test_a_game_without_a_log_plays_the_same():
    silent = States(VARIANT, 1)
    silent.start(1)
    assert same_games(advance(silent, 15), advance(dealt([1]), 15))
    with pytest.warns(UserWarning, match="not kept from its start"):
        assert silent.events(None) == []


@given(st.integers(0, 2**32), st.integers(0, 40), st.integers(0, 2))
def test_a_resample_keeps_the_seats_view_and_the_cards_but_not_the_seed(seed, steps, seat):
    states = advance(dealt([seed]), steps)
    guess = states.take()
    guess.resample(seat, seed + 1)
    assert np.array_equal(guess.observe(seats=seat), states.observe(seats=seat))
    assert guess.frame(seat) == states.frame(seat)
    assert guess.events(None) == states.events(seat)
    assert not np.array_equal(guess.expose(seats=seat), states.expose(seats=seat))
    assert (guess.census()[0].tolist(), guess.slots["seed"][0]) == (
        VARIANT.game_spec.copies,
        seed + 1,
    )


def test_only_the_mover_is_prompted():
    assert [bool(dealt([1]).scene(viewer).prompt) for viewer in (None, 0, 1)] == [True, True, False]


def test_the_whole_table_is_the_movers_view_its_secrets_and_its_seat():
    states = advance(dealt([1]), 4)
    table = states.whole_table()[0]
    assert len(table) == VARIANT.state_size
    assert list(table) == [*states.observe(seats=1)[0], *states.expose(seats=1)[0], 0, 1, 0]
