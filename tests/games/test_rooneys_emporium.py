"""The Emporium: its rulebook sentence by sentence, then our rulings on it."""

import pytest
from rooney_positions import LEVEL, Player, Table

from bunny_envs.games.rooneys_emporium.state import Phase, Supply

PAID_UP = ("protect self", "pay 11", "pay 1")


def attack(level, *others, **attacker):
    """Seat 0 has launched a weapon at the next seat's first bunny."""
    return Table(Player(LEVEL[level], **attacker), *others).dice(1).aim()


def shelf(game):
    return game.options("buy defense") | game.options("buy used")


# Buying


def test_the_emporium_starts_open_and_sells_defense_and_used_weapons():
    game = Table(Player(dolla=9), used=[LEVEL[7]])
    assert shelf(game) == {"buy defense", "buy used Turnip Cannon"}


def test_a_player_may_buy_before_the_flip_before_laying_and_after_it():
    game = Table(Player(dolla=15))
    game.play("buy defense", "discard top run", "buy defense", "lay Bunny", "buy defense")
    assert game.state.seats[0].defense.sum() == 3
    assert game.each("dolla") == [0, 0]


def test_a_buyer_needs_no_bunny():
    game = Table(Player(dolla=9, bunnies=0), used=[LEVEL[4]])
    game.play("buy defense", "buy used Garden Rake")
    assert game.units()[Supply.DEFENSE] > 0
    assert LEVEL[4] in game.hand()


def test_nothing_is_sold_on_credit():
    assert shelf(Table(Player(dolla=4), used=[LEVEL[4], LEVEL[5]])) == {"buy used Garden Rake"}


def test_nobody_buys_or_uses_a_special_in_a_chain_or_a_window():
    rich = {"dolla": 50, "defense": (7,), "saved": ["Free Samples"]}
    game = Table(Player(LEVEL[3], **rich), Player(**rich))
    for action in ("play top run", "target +1", "bunny 1", "protect self"):
        game.play(action)
        assert not game.options("buy") | game.options("use")


def test_nobody_buys_once_feeding_has_started():
    game = Table(Player(dolla=50), used=[LEVEL[9]]).attach("Nibble", 0)
    game.play("buy used Falling Piano").idle()
    assert game.legal() == {"let bunny starve"}
    game.play("let bunny starve")
    assert game.legal() == game.options("cut")


def test_a_defense_card_costs_five_and_lies_face_up_outside_the_hand():
    game = Table(Player(dolla=6)).next_supply(Supply.DEFENSE, 9).play("buy defense")
    assert game.each("dolla") == [1, 0]
    assert len(game.hand()) == 5
    assert game.view(1)["defense"][1].tolist() == [0, 0, 0, 0, 1, 0]
    assert game.idle().mover == 1


def test_the_defense_deck_holds_two_of_each_odd_number_to_eleven():
    game = Table(Player(dolla=100)).play(*["buy defense"] * 12)
    assert game.state.seats[0].defense.tolist() == [2] * 6
    assert game.units()[Supply.DEFENSE] == 2 * (1 + 3 + 5 + 7 + 9 + 11)
    assert "buy defense" not in game.legal()


# Prices


def test_a_card_closes_the_emporium_but_not_the_market():
    game = Table(Player("Gone Fishing", dolla=50), used=[LEVEL[7]]).play("play top run")
    assert game.options("buy") == {"buy carrot", "buy cabbage", "buy water"}


@pytest.mark.parametrize(
    ("card", "defense", "level_7", "level_8"),
    [("Rooney's Markup", 8, 9, 10), ("Rooney's Sale", 2, 4, 4)],
)
def test_a_price_card_changes_an_open_emporiums_prices(card, defense, level_7, level_8):
    game = Table(Player(card, dolla=50), used=[LEVEL[7], LEVEL[8]]).play("play top run")
    bills = {"buy defense": defense, "buy used Turnip Cannon": level_7}
    for purchase, price in (bills | {"buy used Rogue Mower": level_8}).items():
        before = game.each("dolla")[0]
        assert before - game.play(purchase).each("dolla")[0] == price


def test_a_price_card_reopens_the_emporium_and_lasts_until_the_next():
    game = Table(Player("Gone Fishing", dolla=10), Player("Rooney's Sale", "Rooney's Markup"))
    game.play("play top run").finish().play("play top run").finish()
    assert game.play("buy defense").each("dolla")[0] == 8
    game.idle().play("play top run").finish()
    assert game.play("buy defense").each("dolla")[0] == 0


def test_a_discarded_price_card_changes_nothing():
    game = Table(Player("Gone Fishing", dolla=5)).play("discard top run")
    assert "buy defense" in game.legal()


# Used weapons


def test_a_launched_weapon_goes_to_the_emporium_once_resolved():
    game = attack(7, Player(defense=(7,)))
    assert (game.in_play, game.emporium) == (LEVEL[7], [])
    game.play("pass")
    assert (game.in_play, game.emporium) == (None, [LEVEL[7]])
    assert LEVEL[7] not in game.discards


def test_a_weapon_that_was_stopped_goes_to_the_emporium_too():
    game = attack(7, Player(defense=(7,))).play("protect self", "pay 7")
    assert game.emporium == [LEVEL[7]]


@pytest.mark.parametrize("is_open", [True, False])
def test_even_a_closed_emporium_takes_in_a_discarded_top_run_weapon(is_open):
    game = Table(Player(LEVEL[7]))
    game.state.prices.emporium_open = is_open
    game.play("discard top run")
    assert (game.emporium, game.discards) == ([LEVEL[7]], [])


@pytest.mark.parametrize("level", LEVEL)
def test_a_used_weapon_costs_its_level(level):
    game = Table(Player(dolla=12), used=[LEVEL[level]]).play(f"buy used {LEVEL[level]}")
    assert game.each("dolla")[0] == 12 - level
    assert game.emporium == []


def test_a_bought_weapon_must_pass_through_the_bottom_and_top_run():
    game = Table(Player(dolla=9), used=[LEVEL[9]]).play("buy used Falling Piano")
    assert not [name for name in game.legal() if LEVEL[9] in name]
    game.play("discard top run", "lay Falling Piano", "end shopping", "cut Bunny").idle()
    assert game.run() == ["Bunny", LEVEL[9]]
    game.idle().idle().play("play top run")
    assert game.in_play == LEVEL[9]


def test_a_weapon_bought_after_the_draw_can_be_this_turns_bottom_run():
    game = Table(Player(LEVEL[9], dolla=9)).dice(12).aim()
    game.play("buy used Falling Piano", "lay Falling Piano")
    assert game.run()[1] == LEVEL[9]


def test_a_reshuffle_takes_in_the_emporiums_weapons():
    game = Table(Player("Nibble"), used=[LEVEL[7], LEVEL[8]], rest="nowhere")
    game.play("discard top run")
    assert (game.emporium, game.discards) == ([], [])
    drawn = [card for card in game.hand() if card != "Bunny"]
    assert sorted(drawn + game.cards(game.state.deck)) == ["Nibble", LEVEL[8], LEVEL[7]]


def test_drawing_the_last_card_does_not_reshuffle():
    game = Table(draws=["Nibble"], used=[LEVEL[7]], rest="nowhere").play("discard top run")
    assert (game.state.deck.count, game.emporium) == (0, [LEVEL[7]])


def test_a_buyer_with_an_extra_card_cuts_any_one_before_the_turn_ends():
    game = Table(Player(hand=["Nibble"], dolla=9), used=[LEVEL[9]], draws=["Picnic"])
    game.play("buy used Falling Piano", "discard top run", "lay Bunny", "end shopping")
    assert game.legal() == {"cut Bunny", "cut Nibble", "cut Picnic", "cut Falling Piano"}
    game.play("cut Nibble")
    assert "Nibble" in game.discards
    assert (len(game.hand()), game.mover) == (5, 1)


def test_a_cut_weapon_goes_face_up_to_the_discards_and_not_the_emporium():
    game = Table(Player(dolla=9), used=[LEVEL[9]]).play("buy used Falling Piano").idle()
    game.play("cut Falling Piano")
    assert (LEVEL[9] in game.discards, game.emporium) == (True, [])
    assert "player_0 cuts Falling Piano from the hand" in game.events(viewer=1)


def test_a_hand_can_pass_twenty_cards_before_the_cut():
    weapons = [*LEVEL.values(), *(LEVEL[level] for level in range(1, 10))]
    game = Table(Player(dolla=200), used=weapons)
    game.play(*(f"buy used {weapon}" for weapon in weapons))
    game.play("discard top run", "lay Bunny", "end shopping")
    assert len(game.hand()) == 26
    game.play(*(f"cut {weapon}" for weapon in weapons))
    assert (len(game.hand()), game.mover) == (5, 1)


# Defense


@pytest.mark.parametrize(
    ("level", "cards"),
    [(7, (7,)), (8, (3, 5)), (8, (11,))],
    ids=["7 stops a 7", "3 and 5 stop an 8", "11 stops an 8"],
)
def test_units_that_match_or_exceed_the_level_stop_a_weapon(level, cards):
    game = attack(level, Player(defense=cards, carrots=1))
    game.play("protect self", *(f"pay {units}" for units in cards))
    assert game.phase == Phase.LAY
    assert (game.rolls(), game.each("bunnies"), game.each("carrots")) == ([], [1, 1], [0, 1])


def test_a_player_with_too_few_units_is_not_asked():
    game = attack(8, Player(defense=(7,)))
    assert (game.phase, game.each("bunnies")) == (Phase.LAY, [1, 0])


def test_no_change_is_given():
    game = attack(8, Player(defense=(11,))).play("protect self", "pay 11")
    assert (game.units(1)[Supply.DEFENSE], game.each("dolla")) == (0, [0, 0])


def test_used_defense_is_never_sold_again():
    game = attack(7, Player(defense=(7, 7)), dolla=100).play("protect self", "pay 7")
    game.play(*["buy defense"] * 10)
    assert "buy defense" not in game.legal()
    assert game.state.seats[0].defense.tolist() == [2, 2, 2, 0, 2, 2]


def test_defense_comes_before_the_roll_and_never_after():
    game = attack(7, Player(defense=(7,)))
    assert game.rolls() == []
    game.play("pass")
    assert game.rolls() == ["player_1 rolls 1, and Bunny dies"]
    assert (game.mover, game.options("protect")) == (0, set())


def test_defense_saves_all_of_one_players_bunnies_from_the_warhead_and_no_others():
    game = attack(12, Player(bunnies=2, defense=(11, 1)), Player(bunnies=3)).play(*PAID_UP)
    assert game.each("bunnies") == [0, 2, 1]


def test_a_neighbour_may_use_its_own_defense_against_the_same_weapon():
    game = attack(12, Player(defense=(11, 1)), Player(defense=(11, 1))).play(*PAID_UP)
    assert game.mover == 2
    assert game.play(*PAID_UP).each("bunnies") == [0, 1, 1]


def test_a_player_may_defend_another():
    game = attack(7, Player(), Player(defense=(7,), bunnies=0))
    assert (game.mover, game.legal()) == (2, {"pass", "protect +2"})
    game.play("protect +2", "pay 7")
    assert (game.rolls(), game.units(2)[Supply.DEFENSE]) == ([], 0)


def test_the_attacker_may_defend_its_victim():
    game = attack(7, Player(), defense=(7,)).play("protect +1", "pay 7")
    assert game.each("bunnies") == [1, 1]


def test_a_weapon_that_the_minilith_doubles_is_stopped_at_its_printed_level():
    game = attack(5, Player(defense=(5,), bunnies=2), saved=["The Minilith"])
    assert game.around("strength") == [10, 10, 10]
    game.play("protect self", "pay 5")
    assert game.rolls() == ["player_0 rolls 1, and Bunny dies"]


def test_a_black_hole_weakened_by_distance_still_needs_its_printed_level():
    def far_off(defense):
        seats = Player(LEVEL[11], bunnies=4), Player(bunnies=4), Player(defense=defense)
        return Table(*seats).aim()

    assert far_off((9, 1)).phase == Phase.LAY
    game = far_off((9, 1, 1))
    assert game.around("strength")[-1] == 7
    game.play("protect self", "pay 9", "pay 1")
    assert game.legal() == {"pay 1"}


def test_clovers_do_not_lower_the_defense_needed():
    game = Table(Player(LEVEL[8]), Player(defense=(7,))).attach("Clover Meadow", 1)
    assert game.aim().phase == Phase.LAY


def test_defense_already_owned_works_while_the_emporium_is_closed():
    game = Table(Player(LEVEL[7]), Player(defense=(7,)))
    game.state.prices.emporium_open = False
    assert game.aim().play("protect self", "pay 7").rolls() == []


# The window


def asked(game):
    order = []
    while game.phase == Phase.DEFEND:
        order.append(game.mover)
        game.play("pass")
    return order


def test_the_window_asks_those_hit_and_then_the_others_in_seat_order_from_the_attacker():
    seats = [Player(defense=(units,)) for units in (3, 5, 7, 9, 11)]
    seats[2].top = LEVEL[3]
    assert asked(Table(*seats, turn=2).aim(steps=4)) == [1, 2, 3, 4, 0]


def test_an_attacker_caught_in_the_splash_is_asked_first():
    seats = [Player(defense=cards) for cards in ((11,), (11,), (9, 1), (9, 1), (7,))]
    seats[2].top = LEVEL[10]
    assert asked(Table(*seats, turn=2).aim(steps=4)) == [2, 0, 1, 3]


def test_the_window_goes_round_once():
    game = attack(12, Player(defense=(11, 1)), Player(defense=(11, 1)))
    game.play("pass", *PAID_UP)
    assert (game.phase, game.each("bunnies")) == (Phase.LAY, [0, 0, 1])


def test_protection_is_offered_only_for_those_still_exposed():
    game = attack(10, Player(defense=(11, 11, 9, 1)), Player(), Player())
    assert game.options("protect") == {"protect self", "protect +1", "protect +3"}
    game.play("protect +1", "pay 11")
    assert game.options("protect") == {"protect self", "protect +3"}


def test_the_window_closes_when_everyone_hit_is_protected():
    game = attack(3, Player(defense=(3, 3)), Player(defense=(5,))).play("protect self", "pay 3")
    assert game.phase == Phase.LAY


def test_players_cannot_pool_their_units():
    assert attack(8, Player(defense=(5,)), Player(defense=(3,))).each("bunnies") == [1, 0, 1]


def test_the_payer_chooses_cards_until_they_reach_the_level_and_cannot_back_out():
    game = attack(8, Player(defense=(1, 3, 11))).play("protect self", "pay 3")
    assert game.legal() == {"pay 1", "pay 11"}
    game.play("pay 11")
    assert (game.phase, game.units(1)[Supply.DEFENSE]) == (Phase.LAY, 1)


def test_spare_units_do_not_count_towards_the_next_protected_player():
    game = attack(3, Player(defense=(11, 1)), Player(), saved=["The Minilith"])
    assert game.play("protect self", "pay 11").phase == Phase.LAY


def test_protection_lasts_for_one_weapon():
    game = Table(Player(LEVEL[7], LEVEL[8]), Player(defense=(7,)))
    game.aim().play("protect self", "pay 7").finish().idle()
    assert game.dice(1).aim().each("bunnies") == [1, 0]
