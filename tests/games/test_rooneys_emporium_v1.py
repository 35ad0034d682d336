"""Versions 1 and 2: a test for each sentence of the Emporium's rulebook, in order, then rulings."""

import pytest
from positions import Position
from rooney_positions import LEVEL, V1, V2, Player
from rooney_positions import TableV1 as Table

from bunny_envs.games.rooneys_emporium.state import Phase, Supply

PAID_UP = ("protect self", "pay 11", "pay 1")
PIANO, BUY_PIANO = LEVEL[9], f"buy used {LEVEL[9]}"


@pytest.fixture(autouse=True, params=[V1, V2])
def version(request, monkeypatch):
    monkeypatch.setattr(Table, "game", request.param)
    return request.param


def attack(level, *others, **attacker):
    """Seat 0 has launched a weapon at the next seat's first bunny, and the first roll is a 1."""
    return Table(Player(LEVEL[level], **attacker), *others).dice(1).aim()


def shelf(game):
    return game.options("buy defense") | game.options("buy used")


def spent_on(game, purchase):
    before = game.each("dolla")[game.mover]
    return before - game.play(purchase).each("dolla")[game.mover]


# Buying


def test_a_player_may_buy_at_every_decision_of_its_turn():
    buyer = Player(LEVEL[10], dolla=99, bunnies=3, defense=(1, 9))
    game = Table(buyer, used=[PIANO], draws=["Open Manhole"]).attach("Banquet", 0, 2)
    game.play(BUY_PIANO).dice(12)
    turn = ["play top run", "target +1", "bunny 1", "protect self", "pay 1", "pay 9"]
    turn += ["bunny 1", f"lay {PIANO}", "end shopping", "let bunny starve", ""]
    phases = set()
    for action in turn:
        assert "buy defense" in game.legal()
        phases.add(game.phase)
        game.play(*filter(None, [action]))
    assert phases == set(Phase) - {Phase.SET_UP}


def test_it_sells_defense_cards_and_used_weapons():
    game = Table(Player(dolla=12), used=[LEVEL[7]])
    assert shelf(game) == {"buy defense", "buy used Turnip Cannon"}


def test_a_buyer_needs_no_bunny():
    game = Table(Player(dolla=21, bunnies=0), used=[PIANO]).play("buy defense", BUY_PIANO)
    assert game.units()[Supply.DEFENSE] > 0
    assert PIANO in game.hand()


def test_it_is_open_when_the_game_begins(version):
    game = Position(version)
    game.state.seats[0].dolla = 20
    while game.state.phase == Phase.SET_UP:
        assert not [name for name in game.legal() if name.startswith("buy")]
        game.play(min(game.legal()))
    assert "buy defense" in game.legal()


def test_a_run_card_closes_it_and_another_changes_its_prices():
    closed = Table(Player("Gone Fishing", dolla=50), used=[PIANO]).play("play top run")
    assert closed.options("buy") == {"buy carrot", "buy cabbage", "buy water"}
    closed.state.seats[1].run.cards[0] = closed.names.index("Rooney's Sale")
    assert spent_on(closed.finish().play("play top run").finish(), BUY_PIANO) == 5


def test_prices_can_change_while_it_is_open():
    game = Table(Player("Rooney's Markup", dolla=50), used=[PIANO]).play("play top run")
    assert spent_on(game, BUY_PIANO) == 11


@pytest.mark.parametrize(
    ("card", "defense", "weapons"),
    [
        ("Rooney's Markup", {V1: 15, V2: 11}, "100% of level plus 2"),
        ("Rooney's Sale", {V1: 9, V2: 7}, "50% of level"),
    ],
)
def test_the_new_prices_are_those_on_the_card(version, card, defense, weapons):
    game = Table(Player(card, dolla=50)).play("play top run")
    text = f"Defense {defense[version]} Dolla, weapons {weapons}"
    assert text in game.variant.game_spec.cards[game.names.index(card)].text
    assert spent_on(game, "buy defense") == defense[version]


# Used weapons


@pytest.mark.parametrize("launched", [True, False])
def test_spent_weapons_lie_face_up_in_a_pile_of_their_own(launched):
    game = attack(7) if launched else Table(Player(LEVEL[7])).play("discard top run")
    assert game.emporium == [LEVEL[7]]
    assert LEVEL[7] not in game.discards
    assert game.view(1)["emporium"].tolist() == [0] * 6 + [1] + [0] * 5


def test_any_weapon_of_that_pile_can_be_had_for_its_level():
    game = Table(Player(dolla=78), used=LEVEL.values())
    assert [spent_on(game, f"buy used {name}") for name in LEVEL.values()] == list(LEVEL)


def test_a_bought_weapon_waits_for_the_bottom_run_and_the_top_run():
    game = Table(Player(dolla=9), used=[PIANO]).play(BUY_PIANO)
    assert not [name for name in game.legal() if PIANO in name]
    game.play("discard top run", f"lay {PIANO}", "end shopping").play(min(game.options("cut")))
    assert game.run()[1] == PIANO
    assert game.idle().idle().run()[0] == PIANO
    assert game.idle().play("play top run").in_play == PIANO


def test_a_reshuffle_takes_in_the_used_weapons():
    game = Table(Player("Nibble"), used=[LEVEL[11], LEVEL[12]], rest="nowhere")
    game.play("discard top run")
    assert (game.emporium, game.discards) == ([], [])
    assert {LEVEL[11], LEVEL[12]} < {*game.hand(), *game.cards(game.state.deck)}


def test_a_bought_weapon_can_leave_six_cards_in_the_hand():
    game = Table(Player(dolla=9), used=[PIANO]).play(BUY_PIANO).idle()
    assert (len(game.hand()), game.mover) == (6, 0)


@pytest.mark.parametrize("card", ["Nibble", PIANO])
def test_the_buyer_then_puts_any_card_of_its_choice_on_the_discards_to_end_the_turn(card):
    game = Table(Player(hand=["Nibble"], dolla=9), used=[PIANO]).play(BUY_PIANO).idle()
    assert game.legal() == {f"cut {name}" for name in game.hand()}
    game.play(f"cut {card}")
    assert (card in game.discards, game.emporium) == (True, [])
    assert (len(game.hand()), game.mover) == (5, 1)


# Defense


def test_a_defense_card_is_bought_unseen_and_kept_face_up():
    game = Table(Player(dolla=20)).next_supply(Supply.DEFENSE, 9)
    assert spent_on(game, "buy defense") == game.variant.options.defense_price
    assert game.view(1)["defense"][1].tolist() == [0, 0, 0, 0, 1, 0]
    assert len(game.hand()) == 5


def test_defense_cancels_a_weapon_for_one_player():
    assert attack(7, Player(defense=(9,))).play("pass").each("bunnies") == [1, 0]
    game = attack(7, Player(defense=(9,))).play("protect self", "pay 9")
    assert (game.rolls(), game.each("bunnies")) == ([], [1, 1])


def test_units_below_the_level_stop_nothing():
    game = attack(8, Player(defense=(7, 1))).play("protect self", "pay 7", "pass", "pass")
    assert game.each("bunnies") == [1, 0]


def test_a_seven_stops_level_seven():
    assert attack(7, Player(defense=(7,))).play("protect self", "pay 7").each("bunnies") == [1, 1]


def test_a_three_and_a_five_stop_level_eight():
    game = attack(8, Player(defense=(3, 5))).play("protect self", "pay 3", "pay 5")
    assert (game.phase, game.each("bunnies")) == (Phase.LAY, [1, 1])


def test_an_eleven_stops_level_eight():
    game = attack(8, Player(defense=(3, 5, 11))).play("protect self", "pay 11")
    assert (game.phase, game.each("bunnies")) == (Phase.LAY, [1, 1])


def test_no_change_is_given():
    game = attack(8, Player(defense=(11,))).play("protect self", "pay 11")
    assert (game.units(1)[Supply.DEFENSE], game.state.supplies[Supply.DEFENSE].count) == (0, 23)


def test_used_defense_is_never_sold_again():
    game = attack(7, Player(defense=(7, 7)), dolla=300).play("protect self", "pay 7")
    game.play(*["buy defense"] * 22)
    assert "buy defense" not in game.legal()
    assert game.state.seats[0].defense.tolist() == [4, 4, 4, 2, 4, 4]


def test_defense_comes_before_the_roll_and_never_after():
    game = attack(7, Player(defense=(7,)))
    assert game.rolls() == []
    assert len(game.play("pass").rolls()) == 1
    assert (game.mover, game.options("protect")) == (0, set())


def test_one_payment_protects_one_player():
    game = attack(10, Player(defense=(11,)), Player()).play("protect self", "pay 11")
    assert {roll.split()[0] for roll in game.rolls()} == {"player_0", "player_2"}


def test_it_covers_all_of_that_players_bunnies_against_the_warhead():
    game = attack(12, Player(bunnies=3, defense=(11, 1))).play(*PAID_UP)
    assert game.each("bunnies")[1] == 3


def test_the_neighbours_are_still_hit():
    game = attack(12, Player(bunnies=2, defense=(11, 1)), Player(bunnies=3)).play(*PAID_UP)
    assert game.each("bunnies") == [0, 2, 1]


def test_a_neighbour_may_use_its_own_defense_against_the_same_weapon():
    game = attack(12, Player(defense=(11, 1)), Player(defense=(11, 1))).play(*PAID_UP)
    assert game.mover == 2
    assert game.play(*PAID_UP).each("bunnies") == [0, 1, 1]


@pytest.mark.parametrize(("payer", "ward"), [(0, "+1"), (1, "self"), (2, "+2")])
def test_anybody_may_pay_on_anybodys_turn_for_itself_or_another(payer, ward):
    seats = [Player(LEVEL[7]), Player(), Player(bunnies=0)]
    seats[payer].defense = (7,)
    game = Table(*seats).dice(1).aim()
    assert game.mover == payer
    assert game.play(f"protect {ward}", "pay 7").each("bunnies") == [1, 1, 0]


def test_the_minilith_strengthens_a_weapon_and_distance_weakens_the_black_hole():
    boosted = attack(5, Player(defense=(5,), bunnies=4), saved=["The Minilith"])
    assert boosted.around("strength") == [10, 10, 10, 0, 0]
    assert attack(11, Player(defense=(11,), bunnies=4)).around("strength") == [10, 11, 10, 9, 9]


def test_the_defense_needed_is_the_printed_level_whatever_the_strength():
    boosted = attack(5, Player(defense=(5,)), saved=["The Minilith"])
    assert boosted.play("pass", "protect self", "pay 5").each("bunnies") == [0, 1]

    seats = Player(LEVEL[11], bunnies=4), Player(bunnies=4), Player(defense=(9, 1, 1))
    far_off = Table(*seats).attach("Clover Meadow", 2).aim()
    assert far_off.around("strength")[-1] == 7
    assert far_off.play("protect self", "pay 9", "pay 1").phase == Phase.PAY_MORE
    assert far_off.play("pay 1").phase == Phase.LAY


# Rulings: shopping at any time


def test_nobody_buys_on_anothers_turn():
    game = attack(3, Player(dolla=50, defense=(7,), saved=["Windfall"]))
    assert game.legal() == {"pass", "protect self"}


def test_an_attacker_caught_in_its_own_splash_may_buy_defense_and_use_it():
    game = Table(Player(LEVEL[10], dolla=20)).next_supply(Supply.DEFENSE, 11).dice(1).aim()
    assert (game.mover, game.options("protect")) == (0, set())
    assert game.play("buy defense", "protect self", "pay 11").each("bunnies") == [1, 0]


def test_food_may_be_bought_while_feeding():
    game = Table(Player(dolla=6)).attach("Nibble", 0).idle()
    assert "feed bunny" not in game.legal()
    assert game.play("buy cabbage", "buy water", "feed bunny").each("bunnies") == [1, 1]


def test_the_last_carrot_ends_the_game_even_with_a_weapon_in_flight():
    game = Table(Player(LEVEL[12], dolla=20, carrots=1), magic_carrot=False)
    game.state.seats[1].carrots, game.state.carrots = game.state.carrots - 1, 1
    game.aim().play("buy carrot")
    assert (game.state.over, game.rolls(), game.each("carrots")[0]) == (True, [], 2)
    assert game.states.frame(0).verdict.startswith("The last carrot is taken")


def test_no_carrot_is_sold_until_a_drawn_misfortune_has_killed():
    game = Table(Player(dolla=50), draws=["Open Manhole"]).play("discard top run")
    assert game.options("buy") == {"buy defense", "buy cabbage", "buy water"}
    assert "buy carrot" in game.play("bunny 1").legal()


# Rulings: pooling


def test_players_may_pool_their_units_for_one_of_them():
    game = attack(8, Player(defense=(5,)), Player(defense=(3,)))
    game.play("protect self", "pay 5", "pass")
    assert (game.mover, game.view(2)["owed"].tolist()) == (2, [0, 0, 3])
    game.play("protect +2", "pay 3")
    assert (game.rolls(), game.each("bunnies")) == ([], [1, 1, 1])
    told = game.states.frame(0).recent
    assert "player_1 pays Defense 5, leaving 3 to go" in told
    assert "player_2 pays Defense 3, which stops the weapon there" in told


def test_a_part_payment_sends_the_window_round_once_more():
    game = attack(8, Player(defense=(5,)), Player(defense=(3,)))
    game.play("pass", "protect +2", "pay 3", "pass")
    assert game.mover == 1
    assert game.play("protect self", "pay 5").each("bunnies") == [1, 1, 1]


def test_without_a_part_payment_a_pass_is_final():
    game = attack(7, Player(defense=(7,)), Player(defense=(9,))).play("pass", "pass")
    assert game.each("bunnies") == [1, 0, 1]


def test_a_pool_that_falls_short_is_lost_and_does_not_count_against_the_next_weapon():
    game = Table(Player(LEVEL[8], LEVEL[7]), Player(defense=(5,), bunnies=2), Player(defense=(3,)))
    game.dice(1).aim().play("protect self", "pay 5", "pass", "pass", "pass")
    assert (game.each("bunnies"), game.units(1)[Supply.DEFENSE]) == ([1, 1, 1], 0)
    assert game.finish().idle().idle().aim().legal() == {"pass"}


def test_nobody_may_start_a_pool_that_the_whole_table_could_not_fill():
    game = attack(9, Player(defense=(5,)), Player(defense=(3,)))
    assert game.legal() == game.play("pass").legal() == {"pass"}


def test_an_offer_to_protect_costs_at_least_one_card():
    game = attack(8, Player(defense=(3, 5))).play("protect self")
    assert game.legal() == {"pay 3", "pay 5"}
    assert game.play("pay 3").legal() == {"pay 5", "pass"}


def test_payments_for_different_players_are_kept_apart():
    game = attack(10, Player(defense=(9,)), Player(defense=(9, 1)))
    game.play("protect self", "pay 9", "pass", "protect self", "pay 1")
    assert game.view(0)["owed"].tolist() == [10, 1, 9]
