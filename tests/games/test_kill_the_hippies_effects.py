"""Each Deed and Event of Kill the Hippies."""

import pytest
from hippies_positions import Hippies, table

from bunny_envs.games.kill_the_hippies.cards import TABLE, Type
from bunny_envs.games.kill_the_hippies.state import Phase

DEEDS = [row.name for row in TABLE.load(None).rows if row.type == Type.DEED]


def happen(game, *events):
    """Have the seat to decide draw Events, with Hymn Books to make up two cards."""
    deck = game.state.deck
    for place, name in enumerate([*events, "Hymn Book"][:2]):
        deck.cards[deck.count - 1 - place] = game.names.index(name)
    game.state.phase = Phase.DRAW
    return game.play("draw")


@pytest.mark.parametrize("deed", DEEDS)
def test_a_deed_that_would_do_nothing_is_still_playable(deed):
    game = Hippies(deed, to_come="", rest=False).play(f"play {deed}")
    while game.phase != Phase.PLAY:
        game.play(min(game.legal()))
    assert (game.mover, game.hand_sizes, game.legal()) == (0, [0, 0], {"end turn"})


def test_a_convert_deed_lies_on_the_current_hippie_may_win_it_and_goes_with_its_side():
    game = Hippies("Kind Word", "Kind Word, Pamphlet").play("play Kind Word")
    assert (game.sides, game.discards) == ((2, 0), [])
    game.end().convert("Pamphlet").play("play Kind Word")
    assert (game.scores, game.discards) == ([0, 12], ["Kind Word", "Kind Word", "Pamphlet"])


def test_a_kill_deed_lies_on_the_current_hippie_or_a_rivals_converted_one():
    game = Hippies("Stern Lecture, Choir of Angels", "Stern Lecture").kill("Stern Lecture")
    assert game.sides == (0, 3)
    game.convert("Choir of Angels").play("play Stern Lecture")
    assert game.legal() == {"kill side", "hippie #1"}
    assert game.play("hippie #1").scores == [6, 0]


def test_double_relic_doubles_the_next_relic_while_it_lies_there():
    game = Hippies("Zeal, Hymn Book", "Choir of Angels").play("play Zeal").kill("Hymn Book")
    assert game.sides == (0, 4)
    assert game.convert("Choir of Angels").view(0)["taken_needs"][0] == 2


def test_double_relic_does_nothing_for_an_earlier_relic_or_a_later_turn():
    game = Hippies("Zeal, Hymn Book", "Hymn Book").kill("Hymn Book").play("play Zeal")
    assert game.kill("Hymn Book").sides == (0, 4)


@pytest.mark.parametrize("relic_first", [False, True])
def test_extra_relic_allows_a_second_relic_and_no_third(relic_first):
    game = Hippies("Both Hands, Pamphlet, Pamphlet, Pamphlet")
    plays = [["play Both Hands"], ["play Pamphlet", "kill side"]]
    game.play(*plays[relic_first], *plays[not relic_first]).convert("Pamphlet")
    assert (game.sides, game.mover) == ((2, 1), 1)


def test_taking_the_hippie_loses_the_second_relic():
    game = Hippies("Both Hands, Lawn Mower, Pamphlet").play("play Both Hands")
    assert game.kill("Lawn Mower").mover == 1


def test_draw_goes_past_the_hand_limit():
    game = Hippies("Bake Sale" + ", Pamphlet, Casserole" * 3).play("play Bake Sale")
    assert (game.hand_sizes, game.discards) == ([8, 0], ["Bake Sale"])


def test_an_event_drawn_by_a_deed_resolves_and_the_turn_goes_on():
    game = Hippies("Bake Sale", deck="Drum Circle, Pamphlet").play("play Bake Sale")
    assert (game.state.extra, game.legal()) == (2, {"play Pamphlet", "end turn"})


def test_steal_takes_a_random_card_from_any_other_player():
    stolen = set()
    for seed in range(8):
        game = Hippies("Pass the Plate", "", "Zeal, Pamphlet", seed=seed)
        assert game.play("play Pass the Plate").legal() == {"player +1", "player +2"}
        assert game.play("player +2").hand_sizes == [1, 0, 1]
        stolen.update(game.hand(0))
    assert stolen == {"Zeal", "Pamphlet"}


def test_remove_relic_chooses_among_the_relics_on_every_hippie_its_players_own_too():
    game = Hippies("Hymn Book, Pamphlet", "Choir of Angels, Confiscate, Casserole")
    game.kill("Hymn Book").end().convert("Choir of Angels")
    game.play("do not draw").convert("Pamphlet").end().play("do not draw").convert("Casserole")
    assert game.play("play Confiscate").legal() == {"convert side", "hippie #1"}
    assert game.play("convert side").legal() == {"pick Pamphlet", "pick Casserole"}
    assert game.play("pick Pamphlet").sides == (3, 0)
    assert game.discards == ["Choir of Angels", "Confiscate", "Pamphlet"]


@pytest.mark.parametrize(("copy", "left"), [("plain copy", 2), ("doubled copy", 1)])
def test_remove_relic_chooses_between_a_plain_and_a_doubled_copy(copy, left):
    game = Hippies("Zeal, Pamphlet", "Pamphlet, Confiscate").play("play Zeal").kill("Pamphlet")
    game.kill("Pamphlet").play("play Confiscate", "kill side", "pick Pamphlet")
    assert game.play(copy).sides == (0, left)


def test_a_doubled_relic_counts_double_on_a_converted_hippie_until_it_is_removed():
    game = Hippies("Choir of Angels, Confiscate", "Zeal, Hymn Book").convert("Choir of Angels")
    assert game.play("play Zeal").kill("Hymn Book", "hippie #1").view(0)["taken_needs"][0] == 2
    game.play("do not draw", "play Confiscate", "hippie #1", "pick Hymn Book")
    assert game.view(0)["taken_needs"][0] == 6


def test_a_deed_that_lies_on_a_hippie_is_not_a_relic():
    game = Hippies("Kind Word", "Confiscate").play("play Kind Word").end().play("play Confiscate")
    assert (game.phase, game.sides) == (Phase.PLAY, (2, 0))


def test_force_discard_lets_the_victim_choose_two_and_then_the_turn_goes_on():
    game = Hippies("Guilt Trip", "Zeal, Pamphlet, Casserole").play("play Guilt Trip", "player +1")
    assert game.mover == 1
    game.play("discard Zeal", "discard Casserole")
    assert (game.hand(1), game.mover, game.phase) == (["Pamphlet"], 0, Phase.PLAY)


def test_force_discard_takes_a_last_card():
    game = Hippies("Guilt Trip", "Zeal").play("play Guilt Trip", "player +1", "discard Zeal")
    assert (game.mover, game.phase) == (0, Phase.PLAY)


def test_a_missed_turn_skips_the_draw_counts_as_a_turn_and_does_not_stack():
    game = Hippies("Committee Duty", "Committee Duty", "", first_round=False)
    game.play("play Committee Duty", "player +2").end()
    game.play("do not draw", "play Committee Duty", "player +1").end()
    assert (game.mover, game.state.turns_left, game.state.idle_turns) == (0, 297, 1)
    assert (game.end(2).mover, game.hand_sizes[2]) == (2, 0)


def test_a_hand_over_seven_is_not_cut_on_a_missed_turn():
    game = Hippies("Committee Duty", "Pamphlet, Casserole, " * 4, first_round=False)
    game.play("play Committee Duty", "player +1").end()
    assert (game.mover, game.hand_sizes) == (0, [0, 8])
    assert (game.end().mover, game.phase) == (1, Phase.DISCARD)


def test_swap_puts_the_hippie_on_top_of_its_deck_for_all_to_know_and_discards_its_cards():
    game = Hippies("Kind Word, Pamphlet", "Wrong Van, Runaway Bus")
    game.play("play Kind Word").kill("Pamphlet").play("play Wrong Van")
    assert (game.current, game.sides) == ("Tree Hugger", (0, 0))
    assert game.discards == ["Kind Word", "Pamphlet", "Wrong Van"]
    assert game.view(0)["next_power"] == 6
    assert game.kill("Runaway Bus").current == "Bongo Player"
    assert game.view(0)["next_power"] == 0


def test_the_last_hippie_is_not_swapped_but_loses_its_cards():
    game = Hippies("Pamphlet, Wrong Van", to_come="").kill("Pamphlet").play("play Wrong Van")
    assert (game.current, game.sides) == ("Bongo Player", (0, 0))


def test_recover_takes_a_chosen_relic_from_the_discards_and_it_can_be_played_at_once():
    game = Hippies("Rummage Sale", discards="Pamphlet, Megaphone, Zeal, Tithe")
    assert game.play("play Rummage Sale").legal() == {"pick Pamphlet", "pick Megaphone"}
    assert game.play("pick Megaphone").legal() == {"play Megaphone", "end turn"}


def test_toughen_adds_two_to_both_sides_and_does_not_stack():
    game = happen(Hippies(), "Drum Circle", "Drum Circle")
    assert game.view(0)["needs"].tolist() == [8, 8]


def test_toughen_lapses_when_the_hippie_is_taken_and_adds_no_points():
    game = happen(Hippies("Runaway Bus"), "Drum Circle").kill("Runaway Bus")
    assert (game.scores, game.view(0)["needs"].tolist()) == ([6, 0], [7, 7])


def test_toughen_lapses_when_the_hippie_is_swapped():
    game = happen(Hippies("Wrong Van, Runaway Bus"), "Drum Circle").play("play Wrong Van")
    assert game.view(0)["needs"].tolist() == [7, 7]
    assert game.kill("Runaway Bus").view(0)["needs"].tolist() == [6, 6]


def test_toughen_outlasts_a_swap_that_finds_no_other_hippie():
    game = happen(Hippies("Wrong Van", to_come=""), "Drum Circle").play("play Wrong Van")
    assert game.view(0)["needs"].tolist() == [8, 8]


def test_a_converted_hippie_dies_only_when_kill_is_added():
    game = happen(Hippies("Lawn Mower, Pamphlet", "Zeal, Sunday Best"), "Drum Circle")
    game.kill("Lawn Mower").end().play("play Zeal").convert("Sunday Best")
    assert game.scores == [0, 12]
    assert game.play("do not draw").kill("Pamphlet", "hippie #1").scores == [0, 6]


def test_all_draw_gives_everyone_a_card_past_seven_too():
    game = happen(Hippies("", "Megaphone" + ", Pamphlet, Casserole" * 3, ""), "Potluck")
    assert game.hand_sizes == [2, 8, 1]


def test_all_discard_takes_a_random_card_from_everyone_who_has_one():
    kept = set()
    for seed in range(8):
        game = happen(Hippies("", "Zeal, Pamphlet", "", seed=seed), "Leaky Roof")
        assert game.hand_sizes == [0, 1, 0]
        kept.update(game.hand(1))
    assert kept == {"Zeal", "Pamphlet"}


def test_each_largest_hand_chooses_two_discards_going_round_from_the_drawer():
    three = "Zeal, Pamphlet, Casserole"
    game = happen(Hippies(three, "Megaphone", three).end(), "Tithe")
    assert game.mover == 2
    assert game.play("discard Zeal", "discard Pamphlet").mover == 0
    game.play("discard Casserole", "discard Zeal")
    assert (game.hand_sizes, game.mover, game.phase) == ([1, 2, 1], 1, Phase.PLAY)


def test_a_later_event_waits_for_the_discards_of_an_earlier_one():
    game = happen(Hippies("Zeal"), "Tithe", "Drum Circle")
    assert (game.state.extra, game.view(1)["waiting"].sum()) == (0, 1)
    assert game.play("discard Zeal").state.extra == 2


@pytest.mark.parametrize(
    ("event", "sides", "converted_needs"), [("Guitar Solo", (0, 1), 3), ("Peace March", (2, 0), 6)]
)
def test_clear_convert_empties_one_side_and_clear_kill_every_kill_side(
    event, sides, converted_needs
):
    game = Hippies("Stern Lecture, Choir of Angels", "Kind Word, Pamphlet").kill("Stern Lecture")
    game.convert("Choir of Angels").play("play Kind Word").kill("Pamphlet")
    happen(game, event)
    assert (game.sides, game.view(0)["taken_needs"][0]) == (sides, converted_needs)


def test_all_with_the_lowest_score_draw_two():
    game = happen(Hippies("Lawn Mower", "", "").kill("Lawn Mower"), "Charity Drive")
    assert game.hand_sizes == [0, 3, 2]


def test_the_amount_column_sets_the_size_of_an_effect():
    cards = table(
        "Stick,20,relic,,1,1",
        "Heist,1,deed,,,,steal,3",
        "Haul,1,deed,,,,draw,5",
        "Octopus,1,deed,,,,extra_relic,3",
        "Dreamer,7,hippie,9",
    )
    game = Hippies("Haul", "Heist", "Octopus", hippie="Dreamer", to_come="", cards=cards)
    game.play("play Haul").end().play("play Heist", "player +2").end().play("play Octopus")
    assert (game.hand_sizes, game.state.relics_left) == ([2, 3, 0], 4)
