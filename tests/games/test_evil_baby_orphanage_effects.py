"""Evil Baby Orphanage: each card effect, and the Clock-Hat windows."""

import pytest
from orphanage_positions import LEFT, RIGHT, Orphanages, table_with

from bunny_envs.games.evil_baby_orphanage.state import Phase, Step

# Babies' written effects


def test_discard_card_makes_the_owner_discard_a_card_of_its_choice():
    game = Orphanages(lines=["Nero"], hands=["Mix-Up, Playpen"]).play("pass", "pass")
    assert game.legal() == {"discard Mix-Up", "discard Playpen"}
    assert game.play("discard Mix-Up").hands()[0] == "Playpen"
    assert game.step == Step.ADOPT


def test_discard_card_does_nothing_to_an_empty_hand():
    assert Orphanages(lines=["Nero"]).play("pass").step == Step.ADOPT


def test_discard_toy_takes_a_toy_of_the_owners_choice_but_no_time_machine():
    game = Orphanages(lines=["Attila"], toys=["Tin Drum, Big Nappy Bag, Time Pram"])
    game.play("pass", "myself", "choose Attila", LEFT)
    assert game.legal() == {"choose Tin Drum", "choose Big Nappy Bag"}
    game.play("choose Tin Drum")
    assert (game.toys()[0], game.spent()) == ("Big Nappy Bag, Time Pram", "Tin Drum")


def test_discard_toy_does_nothing_with_only_a_time_machine():
    game = Orphanages(lines=["Attila"], toys=["Time Pram"])
    assert game.play("pass", "myself", "choose Attila", LEFT).step == Step.ADOPT


def test_swap_with_stream_takes_a_baby_to_an_end_without_adopting_it():
    game = Orphanages(lines=["Narcissus, Loki, Narcissus"], stream="Time Pram, Pandora, Iago")
    assert game.play("pass").legal() == {"choose Pandora", "choose Iago"}
    game.play("choose Pandora", "left end")
    assert game.lines()[0] == "Pandora, Narcissus, Narcissus"
    assert (game.stream(), game.hand_sizes()[0]) == ("Time Pram, Loki, Iago", 0)


def test_swap_with_stream_does_nothing_with_no_baby_there():
    game = Orphanages(lines=["Loki"], stream="Time Pram", only_these=["babies"]).play("pass")
    assert (game.lines()[0], game.step) == ("Loki", Step.ADOPT)


def test_bad_toy_bonus_counts_the_bad_toys_in_its_own_orphanage():
    toys = ["Tin Drum, Jack-in-a-Box, Teddy Bear", "Tin Drum"]
    game = Orphanages(lines=["Moriarty", "Midas"], hands=["Tin Drum"], toys=toys)
    assert game.mischief() == [4, 1, 0]
    assert game.play("play Tin Drum").mischief() == [5, 1, 0]
    assert game.play("spend Tin Drum").mischief() == [4, 1, 0]


def test_bad_toy_bonus_counts_for_the_win():
    game = Orphanages(lines=["", "Moriarty, Hydra, Yaga"], toys=["", "Tin Drum"])
    assert game.play("pass").end_turn().payoffs()[1] == 1


def test_spoils_toys_makes_good_toys_bad_too():
    game = Orphanages(lines=["Circe, Moriarty"], toys=["Teddy Bear, Time Rocker, Playpen"])
    assert game.mischief()[0] == 2 + 2 + 2
    assert game.legal() == {"pass", "spend Teddy Bear", "spend Time Rocker"}
    assert game.play("spend Teddy Bear", "myself", "choose Circe").acted() == ["Circe"]
    assert game.play("pass").legal() == {"pass", "spend Time Rocker"}


def test_spoils_toys_leaves_other_orphanages_alone():
    assert Orphanages(lines=["Midas", "Circe"], toys=["Teddy Bear"]).legal() == {"pass"}


def test_cannot_be_taken_stops_taking_swapping_and_burying():
    cards = table_with("Big Lure,1,action,,,take_small,9")
    hands = ["Big Lure, Mix-Up, Long Time-Out"]
    game = Orphanages(lines=["Midas", "Medusa"], hands=hands, toys=["Teething Ring"], cards=cards)
    assert game.legal() == {"pass"}


def test_cannot_be_taken_stops_its_own_owner_swapping_it():
    assert Orphanages(lines=["Medusa", "Midas"], hands=["Mix-Up"]).legal() == {"pass"}


def test_cannot_be_taken_does_not_stop_symbols():
    game = Orphanages(lines=["Brutus", "Medusa"]).play("pass", LEFT, "choose Medusa", LEFT)
    assert game.lines() == ["Brutus", "", "Medusa"]


def test_draw_when_adopted_draws_two():
    assert Orphanages().play("pass", "choose Pandora").hand_sizes() == [2, 0, 0]


def test_draw_when_adopted_draws_nothing_when_it_is_taken():
    game = Orphanages(lines=["", "Pandora"], hands=["Lollipop Lure"])
    assert game.play("play Lollipop Lure", LEFT, "choose Pandora").hand_sizes() == [0, 0, 0]


# Time Machines


def test_adopt_unseen_may_take_the_top_card_and_keeps_the_machine():
    game = Orphanages(toys=["Time Pram"], babies="Hydra").play("pass", "adopt the top card")
    assert (game.lines()[0], game.toys()[0]) == ("Hydra", "Time Pram")
    assert game.stream() == "Narcissus, Iago, Pandora"


def test_adopt_unseen_needs_a_card_in_the_deck():
    game = Orphanages(toys=["Time Pram"], only_these=["babies"]).play("pass")
    assert "adopt the top card" not in game.legal()


def test_adopt_again_adopts_now_and_goes_under_the_deck():
    game = Orphanages(toys=["Time Stork"], babies="Hydra").play("spend Time Stork", "choose Iago")
    assert (game.lines()[0], game.buried(), game.step) == ("Iago", "Time Stork", Step.ACTIVITY)
    game.play("pass")
    assert game.acted() == ["Iago"]
    assert game.legal() == {"choose Narcissus", "choose Pandora", "choose Hydra"}


def test_a_time_machine_that_is_a_good_toy_supervises_and_goes_under_the_deck():
    game = Orphanages(lines=["Phantom"], toys=["Time Rocker"]).play("pass", "spend Time Rocker")
    assert (game.lines()[0], game.buried(), game.spent()) == ("Phantom", "Time Rocker", "")


# Toys


def test_good_and_bad_serves_as_either():
    game = Orphanages(lines=["Phantom, Midas"], toys=["Jack-in-a-Box, Jack-in-a-Box"])
    game.play("spend Jack-in-a-Box", "myself", "choose Midas", "pass", "spend Jack-in-a-Box")
    assert (game.acted(), game.toys()[0], game.step) == (["Midas", "Midas"], "", Step.ADOPT)


def test_supervise_leftmost_covers_one_baby_and_stays():
    game = Orphanages(lines=["Phantom, Iago"], toys=["Playpen, Playpen"]).play("pass")
    assert (game.acted(), game.toys()[0]) == (["Iago"], "Playpen, Playpen")


def test_a_baby_that_has_become_leftmost_during_the_walk_is_covered():
    game = Orphanages(lines=["Yaga, Phantom"], toys=["", "Playpen"])
    game.play("pass", LEFT, "choose Playpen", LEFT)
    assert (game.lines()[0], game.step) == ("Phantom", Step.ADOPT)


def test_hand_size_draws_up_to_five_and_two_do_not_add_up():
    game = Orphanages(toys=["Big Nappy Bag, Big Nappy Bag"]).play("pass").end_turn()
    assert game.hand_sizes()[0] == 5


@pytest.mark.parametrize(
    ("toy", "baby"),
    [
        ("Punching Bag", "Goliath"),
        ("Teething Ring", "Grendel"),
        ("Shiny Keys", "Caligula"),
        ("Night Light", "Phantom"),
    ],
)
def test_take_by_symbol_takes_another_players_baby_with_that_symbol(toy, baby):
    game = Orphanages(lines=["Hydra", "Goliath, Grendel, Caligula, Phantom", "Iago"], toys=[toy])
    assert game.play(f"spend {toy}").legal() == {LEFT}
    assert game.play(LEFT).legal() == {f"choose {baby}"}
    game.play(f"choose {baby}", "right end")
    assert (game.lines()[0], game.spent()) == (f"Hydra, {baby}", toy)


# Actions


def test_an_action_with_nothing_to_work_on_cannot_be_played():
    hand = "Lollipop Lure, Mix-Up, Confiscate, Time Ripple, Long Time-Out"
    game = Orphanages(["Midas"], [hand], ["Playpen"], stream="", only_these=["babies"])
    assert game.legal() == {"pass"}


def test_supervise_all_lasts_for_this_turn_and_this_player():
    game = Orphanages(lines=["Phantom, Hydra", "Midas"], hands=["Nap Time"])
    game.play("play Nap Time", "pass").end_turn()
    assert game.acted() == []
    assert game.play("pass", "pass").acted() == ["Midas"]


def test_take_small_takes_a_baby_of_two_mischief_or_less():
    game = Orphanages(lines=["", "Yaga, Hook, Midas", "Hydra"], hands=["Lollipop Lure"])
    assert game.play("play Lollipop Lure").legal() == {LEFT}
    assert game.play(LEFT).legal() == {"choose Hook", "choose Midas"}
    assert game.play("choose Hook").lines() == ["Hook", "Yaga, Midas", "Hydra"]


def test_take_small_goes_by_the_printed_mischief():
    game = Orphanages(lines=["", "Moriarty"], hands=["Lollipop Lure"], toys=["", "Tin Drum"])
    assert "play Lollipop Lure" in game.legal()


def test_swap_babies_lets_each_player_pick_an_end():
    game = Orphanages(lines=["Midas, Hook", "", "Hydra, Yaga"], hands=["Mix-Up"])
    assert game.play("play Mix-Up", "choose Midas", RIGHT, "choose Hydra").mover == 0
    assert game.play("right end").mover == 2
    assert game.play("right end").lines() == ["Hook, Hydra", "", "Yaga, Midas"]


def test_take_toy_reaches_any_orphanage_and_a_time_machine():
    game = Orphanages(hands=["Confiscate"], toys=["", "", "Playpen, Time Pram"], num_players=4)
    assert game.play("play Confiscate", "seat +2").legal() == {"choose Playpen", "choose Time Pram"}
    assert game.play("choose Time Pram").toys() == ["Time Pram", "", "Playpen", ""]


def test_flush_stream_puts_the_cards_under_in_their_order_and_refills():
    game = Orphanages(hands=["Time Ripple"], babies="Hydra, Yaga, Hook").play("play Time Ripple")
    assert (game.stream(), game.buried()) == ("Hydra, Yaga, Hook", "Narcissus, Iago, Pandora")


def test_flushed_cards_come_up_again_when_the_deck_runs_out():
    game = Orphanages(hands=["Time Ripple"], babies="Hydra", only_these=["babies"])
    game.play("play Time Ripple")
    assert (game.stream(), game.buried()) == ("Hydra, Narcissus, Iago", "Pandora")


def test_bury_baby_puts_another_players_baby_under_the_deck():
    game = Orphanages(lines=["Midas", "Hydra"], hands=["Long Time-Out"])
    assert game.play("play Long Time-Out").legal() == {LEFT}
    game.play(LEFT, "choose Hydra")
    assert (game.lines()[1], game.buried()) == ("", "Hydra")


def test_a_buried_baby_refills_a_short_stream_and_still_takes_no_second_bad_toy():
    toys = ["Tin Drum, Tin Drum, Time Stork"]
    game = Orphanages(["", "Narcissus"], ["Long Time-Out"], toys, stream="", only_these=["babies"])
    game.play("spend Tin Drum", LEFT, "choose Narcissus")
    assert game.play("play Long Time-Out", LEFT, "choose Narcissus").stream() == "Narcissus"
    assert game.play("spend Time Stork", "choose Narcissus").legal() == {"pass"}


# Clock-Hats


def test_clock_hats_are_not_played_outside_their_windows():
    game = Orphanages(lines=["Phantom"], hands=["Baby Gate, Stern Look, Lullaby"])
    assert game.legal() == {"pass"}


def test_an_action_picks_its_targets_then_may_be_cancelled_then_the_baby_kept():
    game = Orphanages(lines=["", "Hook"], hands=["Lollipop Lure", "Baby Gate, Stern Look, Lullaby"])
    game.play("play Lollipop Lure", LEFT, "choose Hook")
    assert (game.mover, game.legal()) == (1, {"pass", "play Stern Look"})
    assert game.play("pass").legal() == {"pass", "play Baby Gate"}
    assert game.play("pass").lines() == ["Hook", "", ""]


def test_a_window_asks_once_everyone_eligible_who_holds_any_card():
    hands = ["Nap Time, Stern Look", "Playpen", "", "Tin Drum"]
    game = Orphanages(hands=hands, num_players=4).play("play Nap Time")
    assert (game.mover, game.legal()) == (1, {"pass"})
    assert (game.play("pass").mover, game.legal()) == (3, {"pass"})
    assert (game.play("pass").mover, game.phase) == (0, Phase.ACTIVITY)


def test_a_window_starts_with_the_current_player():
    game = Orphanages(
        lines=["", "", "Midas"], hands=["", "Mix-Up", "Mix-Up"], toys=["", "Tin Drum"]
    )
    game.play("pass").end_turn().play("spend Tin Drum", LEFT, "choose Midas")
    asked = []
    while game.phase == Phase.SUPERVISE_WINDOW:
        asked.append(game.mover)
        game.play("pass")
    assert asked == [1, 2, 0]


def test_cancel_action_may_come_from_a_bystander_and_nothing_answers_it():
    hands = ["Long Time-Out, Stern Look", "Stern Look", "Playpen"]
    game = Orphanages(lines=["", "", "Hydra"], hands=hands)
    game.play("play Long Time-Out", RIGHT, "choose Hydra", "play Stern Look")
    assert (game.lines()[2], game.spent()) == ("Hydra", "Long Time-Out, Stern Look")
    assert (game.mover, game.phase) == (0, Phase.ACTIVITY)


def test_a_cancelled_supervise_all_supervises_nobody():
    game = Orphanages(lines=["Midas"], hands=["Nap Time", "Stern Look"])
    assert game.play("play Nap Time", "play Stern Look", "pass").acted() == ["Midas"]


def test_a_toy_cannot_be_cancelled_but_the_baby_it_takes_may_be_kept():
    game = Orphanages(lines=["", "Hook"], hands=["Shiny Keys", "Stern Look, Baby Gate"])
    game.play("play Shiny Keys", "spend Shiny Keys", LEFT, "choose Hook")
    assert game.legal() == {"pass", "play Baby Gate"}
    assert game.play("play Baby Gate").lines() == ["", "Hook", ""]


@pytest.mark.parametrize(
    ("line", "choices"),
    [
        ("Phantom", [LEFT]),
        ("Fenrir, Narcissus", ["choose Narcissus", LEFT]),
        ("Brutus", ["myself", "choose Brutus", LEFT]),
        ("Loki", ["choose Iago"]),
    ],
)
def test_keep_baby_holds_against_unsupervised_effects(line, choices):
    game = Orphanages(lines=[line], hands=["Baby Gate"]).play("pass", "pass", *choices)
    game.play("play Baby Gate")
    assert (game.lines(), game.step) == ([line, "", ""], Step.ADOPT)


def test_only_the_owner_of_a_leaving_baby_is_asked_to_keep_it():
    game = Orphanages(lines=["Phantom"], hands=["", "Baby Gate"]).play("pass", "pass", LEFT)
    assert game.lines() == ["", "Phantom", ""]


@pytest.mark.parametrize("answers", [["play Baby Gate"], ["pass", "play Baby Gate"]])
def test_a_baby_that_stays_undoes_the_whole_swap(answers):
    game = Orphanages(lines=["Midas", "Hydra"], hands=["Mix-Up, Baby Gate", "Baby Gate"])
    game.play("play Mix-Up", "choose Midas", LEFT, "choose Hydra", "pass", *answers)
    assert (game.lines(), game.phase) == (["Midas", "Hydra", ""], Phase.ACTIVITY)


def test_supervise_any_comes_after_the_good_toy_and_may_be_anyones():
    game = Orphanages(lines=["Hydra"], hands=["", "", "Lullaby"], toys=["Teddy Bear"])
    assert game.play("pass").phase == Phase.GOOD_TOY
    assert game.play("pass").mover == 2
    assert (game.play("play Lullaby").acted(), game.step) == ([], Step.ADOPT)


def test_supervise_any_answers_a_bad_toy_for_that_one_time():
    game = Orphanages(lines=["Midas"], hands=["", "Lullaby"], toys=["Tin Drum"])
    assert game.play("spend Tin Drum", "myself", "choose Midas", "play Lullaby").acted() == []
    assert game.play("pass").acted() == ["Midas"]


def test_a_baby_with_no_effect_opens_no_window():
    game = Orphanages(lines=["Narcissus"], hands=["", "Lullaby"], toys=["Tin Drum"])
    assert game.play("spend Tin Drum", "myself", "choose Narcissus").phase == Phase.ACTIVITY
    assert game.play("pass").step == Step.ADOPT
