"""The rules of Kill the Hippies, and our rulings on them."""

from collections import Counter

import numpy as np
import pytest
from hippies_positions import Hippies, table
from positions import Position

from bunny_envs.errors import InputError
from bunny_envs.games import make_variant
from bunny_envs.games.kill_the_hippies.cards import TABLE, Type
from bunny_envs.games.kill_the_hippies.state import Event, Phase
from bunny_envs.runtime.state.states import States

GAME = "kill_the_hippies"
SEVEN = "Hymn Book, Hymn Book, Hymn Book, Pamphlet, Pamphlet, Pamphlet, Casserole"
PLAIN = table("Stick,30,relic,,1,1", "Dreamer,15,hippie,3")


def copies(kind, key):
    counts = Counter()
    for row in TABLE.load(None).rows:
        if row.type == kind:
            counts[key(row)] += row.count
    return counts


def with_converted(*hands):
    """Seat 0 has converted a Hippie of power 6 with 2 Kill on it, and seat 1 is to play."""
    game = Hippies("Choir of Angels, Both Hands, Hymn Book, " + hands[0], *hands[1:])
    return game.play("play Both Hands").kill("Hymn Book").convert("Choir of Angels")


# The cards


def test_the_deck_has_the_printed_number_of_each_type_of_card():
    assert [copies(kind, lambda row: 0)[0] for kind in Type] == [40, 30, 15, 15]


def test_each_hippie_has_a_flower_power():
    powers = sorted(copies(Type.HIPPIE, lambda row: row.power).elements())
    assert powers == [4, 4, 5, 5, 6, 6, 6, 7, 7, 8, 8, 9, 9, 10, 12]


def test_each_relic_has_a_convert_and_a_kill_strength():
    by_copies = {4: "1/2 2/1 2/2 1/4 3/1", 3: "2/4 3/3 4/1 0/5", 2: "4/0 5/2 1/6", 1: "6/0 0/8"}
    expected = {pair: n for n, pairs in by_copies.items() for pair in pairs.split()}
    assert copies(Type.RELIC, lambda row: f"{row.convert}/{row.kill}") == expected


def test_the_deeds_and_events_come_in_their_numbers():
    assert list(copies(Type.DEED, lambda row: row.effect).values()) == [4] + [3] * 6 + [2] * 4
    assert list(copies(Type.EVENT, lambda row: row.effect).values()) == [3] + [2] * 6


# The deal


@pytest.mark.parametrize("players", [1, 7])
def test_the_game_seats_two_to_six(players):
    with pytest.raises(InputError, match="2 to 6"):
        make_variant(GAME, num_players=players)


@pytest.mark.parametrize("players", range(2, 7))
def test_each_player_is_dealt_three_main_cards(players):
    state = Position(GAME, num_players=players, cards=PLAIN).state
    assert state.seats["hand"]["of"][:players, 0].tolist() == [3] * players
    assert state.deck.count == 30 - 3 * players


@pytest.mark.parametrize(("players", "hippies"), [(2, 5), (3, 7), (4, 9), (5, 11), (6, 13)])
def test_five_hippies_are_in_play_and_two_more_for_each_further_player(players, hippies):
    cards = table("Brick,100,relic,,0,9", "Dreamer,15,hippie,3")
    game = Position(GAME, num_players=players, cards=cards, skip_forced=True)
    while not game.state.over:
        game.play("draw" if "draw" in game.legal() else "play Brick")
    assert game.state.taken_count == hippies


def test_both_decks_are_shuffled_apart_and_a_hippie_is_turned_up():
    states = States(make_variant(GAME), 200)
    states.start(np.arange(200))
    setup, records = states.variant.game_spec.setup, states.records
    assert set(records["current"]) == set(range(setup.main_kinds, setup.kinds))
    assert set(records["deck"]["cards"][:, :60].ravel()) == set(range(setup.main_kinds))
    assert len(set(records["deck"]["cards"][:, 0])) > 25


def test_opening_events_resolve_seat_by_seat_before_the_first_turn_and_are_not_replaced():
    cards = table("Stick,4,relic,,1,1", "Rain,5,event,,,,clear_kill", "Dreamer,7,hippie,3")
    for seed in range(5):
        game = Position(GAME, seed, num_players=3, cards=cards)
        drawers = [event.seat for event in game.states.events(None) if event.kind == Event.HAPPEN]
        assert drawers == sorted(drawers)
        held = game.state.seats["hand"]["count"]
        assert [held[seat] + drawers.count(seat) for seat in range(3)] == [3, 3, 3]
        assert (game.mover, game.state.discards.count) == (0, 5)


def test_seat_0_starts_and_turns_go_round():
    assert Position(GAME, cards=PLAIN).mover == 0
    game = Hippies("", "", "")
    assert [game.end().mover for _ in range(4)] == [1, 2, 0, 1]


# A turn


def test_a_player_may_pass():
    game = Hippies("Runaway Bus, Zeal").play("end turn")
    assert (game.mover, game.hand(0)) == (1, ["Runaway Bus", "Zeal"])


def test_one_relic_and_then_one_deed():
    game = Hippies("Hymn Book, Pamphlet, Kind Word, Zeal").kill("Hymn Book")
    assert game.legal() == {"play Kind Word", "play Zeal", "end turn"}
    assert game.play("play Kind Word").mover == 1


def test_one_deed_and_then_one_relic():
    game = Hippies("Hymn Book, Pamphlet, Kind Word, Zeal").play("play Kind Word")
    assert game.legal() == {"play Hymn Book", "play Pamphlet", "end turn"}
    assert game.kill("Hymn Book").mover == 1


def test_a_relic_is_declared_as_convert_or_kill_and_counts_on_that_side_alone():
    assert Hippies("Bar of Soap").play("play Bar of Soap").legal() == {"convert side", "kill side"}
    assert Hippies("Bar of Soap").convert("Bar of Soap").sides == (2, 0)
    assert Hippies("Bar of Soap").kill("Bar of Soap").sides == (0, 4)


def test_a_side_of_strength_zero_cannot_be_declared():
    assert Hippies("Hair Clippers").play("play Hair Clippers").legal() == {"kill side"}
    assert with_converted("", "Sunday Best").play("play Sunday Best").legal() == {"convert side"}


def test_totals_are_pooled_and_the_final_blow_takes_the_hippie():
    game = Hippies("Pipe Organ", "Hymn Book").convert("Pipe Organ").end().convert("Hymn Book")
    assert game.scores == [0, 12]


def test_the_two_sides_do_not_add_up():
    game = Hippies("Pipe Organ", "Hair Clippers").convert("Pipe Organ").end().kill("Hair Clippers")
    assert (game.sides, game.scores) == ((5, 5), [0, 0])


@pytest.mark.parametrize("relic", ["Lawn Mower", "Runaway Bus"])
def test_kill_equal_to_the_flower_power_or_above_kills(relic):
    game = Hippies(relic).kill(relic)
    assert game.scores == [6, 0]
    assert not game.state.taken[0].alive


def test_all_cards_on_a_killed_hippie_are_discarded():
    game = Hippies("Pamphlet", "Lawn Mower").convert("Pamphlet").end().kill("Lawn Mower")
    assert (game.discards, game.sides) == (["Lawn Mower", "Pamphlet"], (0, 0))


def test_a_converted_hippie_loses_its_convert_cards_and_keeps_its_kill_cards():
    game = with_converted("", "")
    assert game.discards == ["Both Hands", "Choir of Angels"]
    assert (game.view(1)["taken_needs"][0], game.sides) == (4, (0, 0))


def test_taking_a_hippie_turns_up_the_next_and_ends_the_turn():
    game = Hippies("Lawn Mower, Kind Word").kill("Lawn Mower")
    assert (game.current, game.mover) == ("Tree Hugger", 1)


# Converted Hippies


def test_a_relic_may_go_on_a_rivals_converted_hippie_in_place_of_the_current_one():
    game = with_converted("", "Hymn Book, Pamphlet").play("play Hymn Book")
    assert game.legal() == {"convert side", "kill side", "hippie #1"}
    assert game.play("hippie #1").legal() == {"end turn"}
    assert (game.view(0)["taken_needs"][0], game.sides) == (2, (0, 0))


def test_nobody_may_attack_their_own_hippie_or_a_killed_one():
    sides = {"convert side", "kill side"}
    game = with_converted("Pamphlet", "").end().play("do not draw", "play Pamphlet")
    assert game.legal() == sides
    assert (
        Hippies("Lawn Mower", "Pamphlet").kill("Lawn Mower").play("play Pamphlet").legal() == sides
    )


def test_a_converted_hippie_that_is_killed_stays_with_its_owner_and_the_turn_goes_on():
    game = with_converted("", "Garden Hose, Zeal").kill("Garden Hose", "hippie #1")
    assert game.scores == [6, 0]
    assert {"Garden Hose", "Hymn Book"} <= set(game.discards)
    assert (game.mover, game.legal()) == (1, {"play Zeal", "end turn"})


# Drawing


def test_nobody_draws_in_the_first_round():
    game = Hippies("", "", "")
    assert [game.end().phase for _ in range(4)] == [Phase.PLAY] * 2 + [Phase.DRAW] * 2


def test_a_later_turn_starts_with_the_choice_to_draw_two():
    game = Hippies("", "").end(2)
    assert game.legal() == {"draw", "do not draw"}
    assert game.play("draw", "end turn", "do not draw").hand_sizes == [2, 0]
    assert game.phase == Phase.PLAY


def test_drawing_stops_at_seven_cards():
    game = Hippies(SEVEN, SEVEN.replace("Hymn Book", "Megaphone").removesuffix(", Casserole"))
    assert game.end(2).phase == Phase.PLAY
    assert game.end().play("draw").hand_sizes == [7, 7]


def test_cards_over_seven_are_discarded_by_choice_at_the_start_of_the_turn():
    game = Hippies(SEVEN + ", Zeal, Megaphone").end()
    assert game.hand_sizes[0] == 9
    held = ("Hymn Book", "Pamphlet", "Casserole", "Zeal", "Megaphone")
    assert game.end().legal() == {f"discard {name}" for name in held}
    game.play("discard Zeal", "discard Pamphlet")
    assert (game.phase, game.discards) == (Phase.PLAY, ["Pamphlet", "Zeal"])


def test_the_discards_are_reshuffled_in_the_middle_of_a_draw():
    game = Hippies(deck="Zeal", discards="Pamphlet, Pamphlet", rest=False).end(2).play("draw")
    assert (game.hand(0), game.deck, game.discards) == (["Pamphlet", "Zeal"], ["Pamphlet"], [])


def test_no_draw_is_offered_when_there_is_no_card():
    assert Hippies(rest=False).end(2).phase == Phase.PLAY


def test_an_event_resolves_once_the_draw_is_complete_and_is_not_replaced():
    game = Hippies(deck="Leaky Roof, Zeal").end(2).play("draw")
    assert (game.hand(0), game.discards) == ([], ["Leaky Roof", "Zeal"])


def test_an_event_goes_round_from_its_drawer():
    game = Hippies("", "", "", deck="Potluck, Zeal, Megaphone, Pamphlet, Casserole").end(4)
    game.play("draw")
    hands = [game.hand(seat) for seat in (1, 2, 0)]
    assert hands == [["Megaphone", "Zeal"], ["Pamphlet"], ["Casserole"]]


def test_events_resolve_in_order_and_one_drawn_through_another_waits_its_turn():
    game = Hippies(deck="Potluck, Drum Circle, Guitar Solo").end(2).play("draw")
    order = [line for line in game.events() if line.endswith("takes effect")][-3:]
    assert order == [f"{name} takes effect" for name in ("Potluck", "Drum Circle", "Guitar Solo")]


def test_a_reshuffle_cannot_feed_a_chain_of_events_for_ever():
    game = Hippies(deck="Potluck", discards="Potluck, Charity Drive", rest=False).end(2)
    game.play("draw")
    assert (game.phase, game.discards) == (Phase.PLAY, ["Charity Drive", "Potluck", "Potluck"])


# The end


def test_the_game_ends_at_once_with_the_last_hippie():
    game = Hippies("Lawn Mower, Zeal", to_come="").kill("Lawn Mower")
    assert (game.legal(), game.payoffs()) == (set(), [1, -1])


def test_a_score_is_twice_the_converted_power_plus_the_killed_and_the_highest_wins():
    game = Hippies("Choir of Angels, Lawn Mower", "Runaway Bus", to_come="Van Dweller, Daydreamer")
    game.convert("Choir of Angels").kill("Runaway Bus").play("do not draw").kill("Lawn Mower")
    assert (game.scores, game.payoffs()) == ([2 * 6 + 4, 8], [1, -1])


def test_converting_the_last_hippie_ends_the_game_too():
    game = Hippies("Choir of Angels", to_come="").convert("Choir of Angels")
    assert (game.scores, game.payoffs()) == ([12, 0], [1, -1])


def test_a_tie_shares_the_win():
    game = Hippies("Lawn Mower", "Runaway Bus", "", to_come="Bongo Player")
    assert game.kill("Lawn Mower").kill("Runaway Bus").payoffs() == [0.25, 0.25, -0.5]


@pytest.mark.parametrize("players", [2, 5])
def test_two_idle_rounds_stall_the_game_and_everyone_loses(players):
    game = Hippies("Lawn Mower", *[""] * (players - 1), rest=False, first_round=False)
    game.state.seats[0].score = 12
    assert not game.end(2 * players - 1).state.over
    assert game.end().state.stalled
    assert game.payoffs() == [round(-1 / (players - 1), 4)] * players


def test_playing_a_card_restarts_the_count_of_idle_turns():
    game = Hippies("", "Pamphlet", rest=False).end(3).kill("Pamphlet").end(4)
    assert not game.state.over
    assert game.end().state.stalled


def test_a_turn_on_which_a_draw_was_declined_is_not_idle():
    assert not Hippies().end(12).state.over


def test_the_turn_limit_stalls_the_game_unless_it_ends_on_that_turn():
    assert make_variant(GAME, num_players=3).max_turns == 300
    assert Hippies(max_turns=3).end(3).state.stalled
    game = Hippies("", "Lawn Mower", to_come="", max_turns=2).end().kill("Lawn Mower")
    assert game.payoffs() == [-1, 1]
