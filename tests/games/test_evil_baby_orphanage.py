"""Evil Baby Orphanage: the deal, the turn, the five symbols, toys and Time Machines."""

import numpy as np
import pytest
from orphanage_positions import LEFT, RIGHT, Orphanages, table_with
from positions import Position

from bunny_envs.engine.piles import pile_cards
from bunny_envs.errors import InputError
from bunny_envs.games import make_variant
from bunny_envs.games.evil_baby_orphanage.state import STREAM, Phase, Step
from bunny_envs.runtime.state.states import States

TEN = "Dracula, Hydra, Hyde"

# The deal


@pytest.mark.parametrize("players", [3, 4, 5, 6])
def test_the_deal_is_four_nanny_cards_each_a_stream_of_three_and_one_purple_card_each(players):
    states = States(
        make_variant("evil_baby_orphanage", num_players=players, skip_forced=False), 200
    )
    states.start(np.arange(200))
    seats, lines = states.records["seats"][:, :players], states.records["lines"]["count"]
    machines = seats["machine"] >= 0
    assert (seats["hand"]["count"] == 4).all()
    assert (lines[:, STREAM] == 3).all()
    assert (lines[:, :players] + machines == 1).all()
    assert machines.any(), "a dealt Time Machine is kept, in place of a baby"
    assert (states.records["nanny_deck"]["count"] == 54 - 4 * players).all()
    assert (states.records["baby_deck"]["count"] == 56 - 3 - players).all()
    assert (states.movers == 0).all()


def test_the_two_decks_are_kept_apart():
    game = Position("evil_baby_orphanage")
    first_purple = game.variant.game_spec.setup.nanny_kinds
    assert max(pile_cards(game.state.nanny_deck)) < first_purple
    assert min(pile_cards(game.state.baby_deck)) >= first_purple


@pytest.mark.parametrize("players", [2, 7])
def test_it_seats_three_to_six(players):
    with pytest.raises(InputError, match="3 to 6"):
        make_variant("evil_baby_orphanage", num_players=players)


# The turn


def test_the_steps_come_in_order_and_play_goes_to_the_left():
    game = Orphanages(lines=["Midas"], toys=["Teddy Bear"])
    steps = []
    for move in ("pass", "pass", "choose Narcissus", "left end", "pass"):
        steps.append(game.step)
        game.play(move)
    assert steps == [Step.ACTIVITY, Step.SUPERVISE, Step.ADOPT, Step.ADOPT, Step.DRAW]
    assert (game.mover, game.step) == (1, Step.ACTIVITY)


def test_ten_mischief_at_the_start_of_your_turn_wins():
    game = Orphanages(lines=["", TEN]).play("pass").end_turn()
    assert game.payoffs() == [-0.5, 1, -0.5]


def test_nine_mischief_does_not_win():
    game = Orphanages(lines=["", "Dracula, Hydra, Midas"]).play("pass").end_turn()
    assert not game.state.over


def test_only_your_own_win_step_wins():
    game = Orphanages(lines=["Dracula, Hydra, Midas", "", TEN], hands=["Nap Time"])
    game.play("play Nap Time", "pass").end_turn()
    assert game.mischief() == [10, 0, 10]
    assert not game.state.over
    assert game.play("pass").end_turn("Iago").payoffs() == [-0.5, -0.5, 1]


def test_no_card_answers_the_win_step():
    game = Orphanages(lines=["", TEN], hands=["", "", "Stern Look, Lullaby, Baby Gate"])
    assert game.play("pass").end_turn().state.over


@pytest.mark.parametrize(("target", "over"), [(12, True), (15, False)])
def test_a_longer_game_plays_to_a_higher_target(target, over):
    game = Orphanages(lines=["", f"{TEN}, Hyde"], target=target).play("pass").end_turn()
    assert game.state.over == over


def test_at_the_turn_limit_the_next_win_step_still_happens():
    game = Orphanages(lines=["", TEN], max_turns=1).play("pass").end_turn()
    assert (game.payoffs(), game.state.stalled) == ([-0.5, 1, -0.5], False)


def test_at_the_turn_limit_without_a_winner_everyone_loses():
    game = Orphanages(lines=["", "", TEN], max_turns=1).play("pass").end_turn()
    assert (game.payoffs(), game.state.stalled) == ([-0.5] * 3, True)


def test_the_turn_limit_is_fifty_for_each_player():
    assert make_variant("evil_baby_orphanage", num_players=5).max_turns == 250


def test_any_number_of_cards_may_be_played_in_the_activity_step():
    game = Orphanages(hands=["Teddy Bear, Teddy Bear, Playpen, Nap Time"])
    game.play("play Teddy Bear", "play Nap Time", "play Playpen", "play Teddy Bear")
    assert (game.toys()[0], game.spent()) == ("Teddy Bear, Teddy Bear, Playpen", "Nap Time")


def test_an_empty_hand_does_not_end_the_activity_step():
    game = Orphanages(hands=["Teddy Bear"]).play("play Teddy Bear")
    assert (game.phase, game.legal()) == (Phase.ACTIVITY, {"pass"})


def test_cards_are_played_and_bad_toys_spent_only_in_the_activity_step():
    game = Orphanages(lines=["Midas"], hands=["Teddy Bear, Nap Time"], toys=["Tin Drum"])
    assert game.legal() == {"pass", "play Teddy Bear", "play Nap Time", "spend Tin Drum"}
    assert game.play("pass").legal() == {"pass"}


def test_a_toy_may_be_played_and_spent_in_one_activity_step():
    game = Orphanages(lines=["", "Iago"], hands=["Tin Drum"])
    game.play("play Tin Drum", "spend Tin Drum", LEFT, "choose Iago")
    assert (game.acted(), game.spent()) == (["Iago"], "Tin Drum")


def test_adopting_is_compulsory():
    game = Orphanages().play("pass")
    assert game.legal() == {"choose Narcissus", "choose Iago", "choose Pandora"}


@pytest.mark.parametrize(
    ("end", "line"), [("left end", "Iago, Midas, Hook"), ("right end", "Midas, Hook, Iago")]
)
def test_an_adopted_baby_goes_on_either_end(end, line):
    game = Orphanages(lines=["Midas, Hook"]).play("pass", "choose Iago")
    assert game.legal() == {"left end", "right end"}
    assert game.play(end).lines()[0] == line


def test_the_stream_refills_to_three_only_once_the_adoption_is_final():
    game = Orphanages(lines=["Midas"], babies="Hydra").play("pass", "choose Iago")
    assert game.stream() == "Narcissus, Pandora"
    assert game.play("left end").stream() == "Narcissus, Pandora, Hydra"


def test_with_the_baby_deck_empty_the_stream_shrinks():
    game = Orphanages(only_these=["babies"]).play("pass", "choose Iago")
    assert game.stream() == "Narcissus, Pandora"


def test_an_empty_stream_means_no_adopt_step():
    assert Orphanages(stream="", only_these=["babies"]).play("pass").step == Step.DRAW


def test_the_draw_step_draws_up_to_four():
    game = Orphanages(hands=["Lullaby"], nanny="Playpen, Mix-Up, Baby Gate").play("pass").end_turn()
    assert game.hands()[0] == "Playpen, Mix-Up, Baby Gate, Lullaby"


def test_discards_go_face_up_one_at_a_time_before_the_draw():
    game = Orphanages(hands=["Tin Drum, Mix-Up, Lullaby"]).play("pass", "choose Iago")
    game.play("discard Mix-Up")
    assert game.legal() == {"pass", "discard Tin Drum", "discard Lullaby"}
    assert "player_0 discards Mix-Up" in game.events(1)
    game.play("discard Lullaby", "pass")
    assert (game.spent(), game.hand_sizes()[0]) == ("Mix-Up, Lullaby", 4)


def test_a_hand_of_more_than_four_is_kept():
    game = Orphanages(hands=[", ".join(["Tin Drum"] * 6)]).play("pass").end_turn()
    assert game.hand_sizes()[0] == 6


def test_an_empty_nanny_deck_is_made_anew_from_the_spent_pile():
    game = Orphanages(nanny="Lullaby", spent=", ".join(["Tin Drum"] * 5), only_these=["nanny"])
    game.play("pass").end_turn()
    assert game.hands()[0] == "Tin Drum, Tin Drum, Tin Drum, Lullaby"
    assert (game.spent(), game.state.nanny_deck.count) == ("", 2)


def test_drawing_the_last_nanny_card_does_not_reshuffle():
    hand = ", ".join(["Tin Drum"] * 3)
    game = Orphanages(hands=[hand], nanny="Lullaby", spent="Mix-Up", only_these=["nanny"])
    game.play("pass").end_turn()
    assert (game.hand_sizes()[0], game.state.nanny_deck.count, game.spent()) == (4, 0, "Mix-Up")


def test_a_draw_stops_short_when_deck_and_spent_pile_run_out():
    game = Orphanages(nanny="Lullaby", only_these=["nanny"]).play("pass").end_turn()
    assert (game.hands()[0], game.mover) == ("Lullaby", 1)


# The Supervise walk


def test_babies_act_from_left_to_right():
    assert Orphanages(lines=["Hook, Midas, Iago"]).play("pass").acted() == ["Hook", "Midas", "Iago"]


def test_a_babys_effects_resolve_from_left_to_right_and_the_written_one_last():
    game = Orphanages(lines=["Loki"], toys=["", "Playpen"]).play("pass")
    assert (game.hand_sizes(), game.phase) == ([0, 1, 1], Phase.SEAT)
    game.play(LEFT, "choose Playpen")
    assert game.legal() == {"choose Narcissus", "choose Iago", "choose Pandora"}
    assert game.step == Step.SUPERVISE


def test_a_good_toy_supervises_one_baby_against_all_its_effects():
    game = Orphanages(lines=["Hydra, Iago"], toys=["Teddy Bear"]).play("pass")
    assert game.legal() == {"pass", "spend Teddy Bear"}
    game.play("spend Teddy Bear")
    assert (game.acted(), game.spent(), game.step) == (["Iago"], "Teddy Bear", Step.ADOPT)


def test_a_good_toy_is_offered_once_for_each_baby_that_has_an_effect():
    game = Orphanages(
        lines=["Narcissus, Caligula, Pandora, Midas"], toys=["Teddy Bear"], only_these=["nanny"]
    )
    game.play("pass", "pass")
    assert (game.acted(), game.phase) == (["Caligula"], Phase.GOOD_TOY)
    assert game.play("pass").step == Step.ADOPT


def test_a_freshly_grabbed_toy_can_supervise_a_later_baby():
    game = Orphanages(lines=["Midas, Phantom"], toys=["", "Teddy Bear"])
    game.play("pass", LEFT, "choose Teddy Bear", "spend Teddy Bear")
    assert game.lines()[0] == "Midas, Phantom"


@pytest.mark.parametrize(
    ("end", "acted"), [("left end", ["Brutus"]), ("right end", ["Brutus", "Midas"])]
)
def test_a_baby_that_arrives_during_the_walk_acts_only_if_put_on_the_right(end, acted):
    game = Orphanages(lines=["Brutus", "Midas"]).play("pass", LEFT, "choose Midas", RIGHT, end)
    assert game.acted() == acted


def test_a_baby_that_the_walk_has_passed_does_not_act_when_it_returns_on_the_right():
    game = Orphanages(lines=["Brutus, Fenrir, Goliath", "Midas"])
    game.play("pass", LEFT, "choose Midas", RIGHT, "left end")
    game.play("choose Midas", LEFT)
    game.play(LEFT, "choose Midas", RIGHT, "right end")
    assert game.lines()[0] == "Brutus, Fenrir, Goliath, Midas"
    assert (game.acted(), game.step) == (["Brutus", "Fenrir", "Goliath"], Step.ADOPT)


def test_supervise_all_may_be_played_with_no_baby_and_covers_one_that_arrives_later():
    game = Orphanages(hands=["Nap Time"], toys=["Time Stork"], stream="Phantom, Narcissus, Iago")
    game.play("play Nap Time", "spend Time Stork", "choose Phantom", "pass")
    assert (game.lines()[0], game.acted(), game.step) == ("Phantom", [], Step.ADOPT)


def test_a_baby_that_arrives_in_an_empty_line_does_not_act():
    game = Orphanages(lines=["Loki"], stream="Phantom").play("pass", "choose Phantom")
    assert (game.lines()[0], game.acted(), game.step) == ("Phantom", ["Loki"], Step.ADOPT)


def test_the_walk_skips_a_baby_that_has_left():
    game = Orphanages(lines=["Fenrir, Iago, Midas"]).play("pass", "choose Iago", LEFT)
    assert game.acted() == ["Fenrir", "Midas"]


def test_the_walk_misses_nobody_when_a_baby_to_the_left_has_gone():
    game = Orphanages(lines=["Phantom, Midas, Iago"]).play("pass", LEFT)
    assert game.acted() == ["Phantom", "Midas", "Iago"]


def test_two_bully_and_creepy_babies_do_not_loop():
    game = Orphanages(lines=["Mordred", "Mordred"])
    game.play("pass", LEFT, "choose Mordred", RIGHT, "right end", LEFT)
    game.play(LEFT, "choose Mordred", RIGHT, "right end", LEFT)
    assert (game.acted(), game.step) == (["Mordred"] * 2, Step.ADOPT)


def test_two_babies_that_swap_with_the_stream_do_not_loop():
    game = Orphanages(lines=["Narcissus, Loki"], stream="Loki", only_these=["babies", "nanny"])
    game.play("pass", "choose Loki", "right end", "choose Loki", "right end")
    assert (game.acted(), game.step) == (["Loki"] * 2, Step.ADOPT)


def test_a_baby_that_has_resolved_acts_again_in_its_new_owners_turn():
    game = Orphanages(lines=["Phantom"], only_these=["nanny"]).play("pass", LEFT).end_turn()
    assert game.play("pass").acted() == ["Phantom"] * 2


# Symbols


def test_bully_may_name_anyone_with_a_baby_even_its_owner():
    game = Orphanages(lines=["Brutus", "", "Midas", "Hook"], num_players=4).play("pass")
    assert game.legal() == {"myself", "seat +2", RIGHT}


def test_a_bully_with_no_other_target_must_name_its_owner():
    game = Orphanages(lines=["Brutus, Narcissus"]).play("pass")
    assert game.legal() == {"myself"}
    assert game.play("myself").legal() == {"choose Brutus", "choose Narcissus"}


def test_a_lone_bully_with_no_other_target_gives_itself_away():
    game = Orphanages(lines=["Brutus"], skip_forced=True).play("pass")
    assert game.legal() == {LEFT, RIGHT}
    assert game.play(LEFT).lines()[:2] == ["", "Brutus"]


def test_a_bully_may_rid_its_owner_of_a_baby_that_has_yet_to_act():
    game = Orphanages(lines=["Brutus, Fenrir", "Midas"])
    game.play("pass", "myself", "choose Fenrir", RIGHT)
    assert (game.lines(), game.acted()) == (["Brutus", "Midas", "Fenrir"], ["Brutus"])


def test_the_bullied_player_picks_baby_and_neighbour_and_the_receiver_the_end():
    game = Orphanages(lines=["Brutus", "", "Midas, Hook", "Nero"], num_players=4)
    game.play("pass", "seat +2")
    assert (game.mover, game.legal()) == (2, {"choose Midas", "choose Hook"})
    game.play("choose Hook")
    assert (game.mover, game.legal()) == (2, {LEFT, RIGHT})
    assert game.play(LEFT).mover == 3
    assert game.play("left end").lines() == ["Brutus", "", "Midas", "Hook, Nero"]


def test_biter_gives_another_of_your_babies_to_a_neighbour():
    game = Orphanages(lines=["Narcissus, Fenrir, Midas"], num_players=4).play("pass")
    assert game.legal() == {"choose Narcissus", "choose Midas"}
    assert game.play("choose Narcissus").legal() == {LEFT, RIGHT}
    assert game.play(RIGHT).lines() == ["Fenrir, Midas", "", "", "Narcissus"]


def test_a_lone_biter_never_gives_itself_away():
    game = Orphanages(lines=["Fenrir"]).play("pass")
    assert (game.lines()[0], game.step) == ("Fenrir", Step.ADOPT)


def test_a_biter_may_give_its_twin_away():
    game = Orphanages(lines=["Fenrir, Fenrir"]).play("pass", "choose Fenrir", LEFT)
    assert (game.lines(), game.acted()) == (["Fenrir", "Fenrir", ""], ["Fenrir"])


@pytest.mark.parametrize(("copy", "line"), [(1, "Fenrir, Hook, Midas"), (2, "Fenrir, Midas, Hook")])
def test_a_player_says_which_of_two_babies_of_one_kind(copy, line):
    game = Orphanages(lines=["Fenrir, Midas, Hook, Midas"]).play("pass", "choose Midas")
    assert game.legal() == {"copy 1 from the left", "copy 2 from the left"}
    assert game.play(f"copy {copy} from the left", LEFT).lines()[0] == line


def test_twins_side_by_side_are_one_choice():
    game = Orphanages(lines=["Fenrir, Midas, Midas"]).play("pass", "choose Midas")
    assert game.phase == Phase.NEIGHBOUR


def test_grabby_takes_a_toy_or_time_machine_from_a_neighbour_only():
    toys = ["", "Playpen, Time Pram", "Tin Drum", "Teddy Bear"]
    game = Orphanages(lines=["Midas"], toys=toys, num_players=4).play("pass")
    assert game.legal() == {LEFT, RIGHT}
    assert game.play(LEFT).legal() == {"choose Playpen", "choose Time Pram"}
    assert game.play("choose Time Pram").toys()[:2] == ["Time Pram", "Playpen"]


def test_grabby_takes_no_toy_from_a_hand():
    game = Orphanages(lines=["Midas"], hands=["", "Teddy Bear"]).play("pass", "pass")
    assert (game.hands()[1], game.step) == ("Teddy Bear", Step.ADOPT)


def test_babbling_makes_both_neighbours_draw_the_left_one_first():
    game = Orphanages(lines=["Iago"], nanny="Mix-Up, Playpen", num_players=4).play("pass")
    assert game.hands() == ["", "Mix-Up", "", "Playpen"]


def test_babbling_may_take_a_hand_past_four():
    game = Orphanages(lines=["Iago"], hands=["", ", ".join(["Tin Drum"] * 4)]).play("pass", "pass")
    assert game.hand_sizes() == [0, 5, 1]


@pytest.mark.parametrize(("side", "seat"), [(LEFT, 1), (RIGHT, 3)])
def test_creepy_moves_to_the_neighbour_that_its_owner_picks(side, seat):
    game = Orphanages(lines=["Phantom"], num_players=4).play("pass")
    assert game.legal() == {LEFT, RIGHT}
    assert game.play(side).lines() == ["Phantom" * (each == seat) for each in range(4)]


def test_a_baby_that_has_crept_away_finishes_its_symbols_for_the_seat_it_left():
    cards = table_with("Odd One,1,baby,1,creepy babbling creepy,swap_with_stream,")
    game = Orphanages(lines=["One"], cards=cards).play("pass", LEFT)
    assert (game.lines(), game.hand_sizes()) == (["", "One", ""], [0, 1, 1])
    assert game.step == Step.ADOPT, "having left, it neither creeps on nor swaps"


def test_a_bully_that_gives_itself_away_does_not_creep_on():
    game = Orphanages(lines=["Mordred"]).play("pass", "myself", "choose Mordred", RIGHT)
    assert (game.lines(), game.step) == (["", "", "Mordred"], Step.ADOPT)


# Good and Bad Toys


def test_a_toy_stays_in_the_orphanage_from_turn_to_turn():
    game = Orphanages(hands=["Teddy Bear"]).play("play Teddy Bear", "pass").end_turn()
    assert game.toys()[0] == "Teddy Bear"


def test_a_good_toy_is_not_spent_in_the_activity_step():
    assert Orphanages(lines=["Phantom"], toys=["Teddy Bear"]).legal() == {"pass"}


def test_a_bad_toy_aims_at_any_baby_in_any_orphanage():
    lines = ["Midas", "", "Narcissus, Medusa", "Iago"]
    game = Orphanages(lines=lines, toys=["Tin Drum"], num_players=4).play("spend Tin Drum")
    assert game.legal() == {"myself", "seat +2", RIGHT}
    assert game.play("seat +2").legal() == {"choose Narcissus", "choose Medusa"}


def test_a_provoked_babys_owner_chooses_by_its_own_left_and_right():
    game = Orphanages(lines=["", "Phantom"], toys=["Tin Drum"], num_players=4)
    assert game.play("spend Tin Drum", LEFT, "choose Phantom").mover == 1
    assert game.play(LEFT).lines() == ["", "", "Phantom", ""]
    assert (game.mover, game.phase) == (0, Phase.ACTIVITY)


def test_no_toy_or_action_supervises_against_a_bad_toy():
    game = Orphanages(lines=["Iago"], hands=["Nap Time"], toys=["Tin Drum, Teddy Bear, Playpen"])
    game.play("play Nap Time", "spend Tin Drum", "myself", "choose Iago")
    assert game.acted() == ["Iago"]


def test_a_baby_takes_one_bad_toy_in_a_turn_wherever_it_goes():
    game = Orphanages(lines=["", "Phantom"], toys=["Tin Drum, Tin Drum", "Tin Drum"])
    game.play("spend Tin Drum", LEFT, "choose Phantom", LEFT)
    assert game.legal() == {"pass"}
    assert "spend Tin Drum" in game.play("pass").end_turn().legal()


def test_bad_toys_and_babbling_do_not_loop():
    game = Orphanages(lines=["", "", "Iago"], toys=["Tin Drum"], only_these=["nanny"])
    game.play("spend Tin Drum", RIGHT, "choose Iago")
    assert game.hands()[0] == "Tin Drum", "the spent toy has come straight back"
    assert game.play("play Tin Drum").legal() == {"pass"}


def test_a_provoked_baby_still_acts_in_the_walk():
    game = Orphanages(lines=["Midas"], toys=["Tin Drum"])
    assert game.play("spend Tin Drum", "myself", "choose Midas", "pass").acted() == ["Midas"] * 2


# Time Machines


def test_a_time_machine_may_be_adopted_and_stands_outside_the_line():
    game = Orphanages(lines=["Narcissus"], stream="Time Pram, Iago, Midas")
    game.play("pass", "choose Time Pram")
    assert (game.toys()[0], game.lines()[0], game.mischief()[0]) == ("Time Pram", "Narcissus", 1)
    assert game.step == Step.DRAW


@pytest.mark.parametrize(
    ("kept", "given"), [("Time Pram", "Time Stork"), ("Time Stork", "Time Pram")]
)
def test_the_holder_of_two_time_machines_gives_one_to_a_player_who_has_none(kept, given):
    game = Orphanages(toys=["Time Pram", "Time Rocker"], stream="Time Stork", num_players=4)
    game.play("pass", "choose Time Stork")
    assert game.legal() == {"choose Time Pram", "choose Time Stork"}
    assert game.play(f"choose {kept}").legal() == {"seat +2", RIGHT}
    assert game.stream() == "", "the next card is not shown yet"
    assert game.play("seat +2").toys() == [kept, "Time Rocker", given, ""]


def test_the_stream_refills_only_once_a_second_time_machine_has_found_a_home():
    game = Orphanages(toys=["Time Stork"], stream="Time Pram, Iago, Midas", babies="Hook")
    game.play("pass", "choose Time Pram", "choose Time Pram")
    assert game.stream() == "Iago, Midas"
    assert game.play(LEFT).stream() == "Iago, Midas, Hook"


def test_if_everyone_has_a_time_machine_the_extra_one_goes_under_the_baby_deck():
    game = Orphanages(toys=["Time Pram", "Time Rocker", "Time Rocker"], stream="Time Stork")
    game.play("pass", "choose Time Stork", "choose Time Stork")
    assert (game.toys()[0], game.buried()) == ("Time Stork", "Time Pram")


def test_a_grabbed_second_time_machine_is_resolved_before_the_next_symbol():
    game = Orphanages(lines=["Yaga"], toys=["Time Pram", "Time Stork"])
    game.play("pass", LEFT, "choose Time Stork", "choose Time Stork", LEFT)
    assert (game.toys(), game.phase) == (["Time Stork", "Time Pram", ""], Phase.NEIGHBOUR)


def test_one_time_machine_may_be_spent_in_a_turn():
    game = Orphanages(toys=["Time Stork"], stream="Time Stork, Narcissus, Iago")
    game.play("spend Time Stork", "choose Time Stork")
    assert (game.toys()[0], game.legal()) == ("Time Stork", {"pass"})


def test_after_a_time_machine_is_spent_no_other_is_offered_as_a_good_toy():
    game = Orphanages(lines=["Midas"], toys=["Time Stork"], stream="Time Rocker, Narcissus, Iago")
    game.play("spend Time Stork", "choose Time Rocker", "pass")
    assert (game.acted(), game.step) == (["Midas"], Step.ADOPT)


def test_a_spent_time_machine_refills_an_empty_stream_and_does_not_loop():
    game = Orphanages(toys=["Time Stork"], stream="", only_these=["babies"])
    assert game.play("spend Time Stork").legal() == {"choose Time Stork"}
    assert game.play("choose Time Stork").legal() == {"pass"}


def test_a_stream_of_time_machines_must_still_be_adopted_from():
    game = Orphanages(stream="Time Pram, Time Pram, Time Stork").play("pass")
    assert game.legal() == {"choose Time Pram", "choose Time Stork"}
