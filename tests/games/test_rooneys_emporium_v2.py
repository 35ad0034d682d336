"""What version 2 changes: loot, the end, the prices, the observation and the card table."""

import numpy as np
import pytest
from rooney_positions import LEVEL, V1, V2, Player, TableV1
from rooney_positions import TableV2 as Table

import bunny_envs
from bunny_envs.arena import duel
from bunny_envs.games import load_game, make_variant
from bunny_envs.runtime.state.frames import move_labels

PIANO = LEVEL[9]


def market(game):
    return int(game.state.carrots)


def hungry(*seats, table=Table, **options):
    """Seat 0 has played a Feed card on seat 1's bunny, whose owner must now feed it or not."""
    return table(Player("Nibble"), *seats, **options).aim().finish().idle()


def test_the_plain_name_means_it():
    assert load_game("rooneys_emporium") is load_game(V2)
    assert bunny_envs.rooneys_emporium_v2.env().variant.game is load_game(V2)
    assert make_variant(V2).action_names == make_variant(V1).action_names


@pytest.mark.parametrize(("players", "carrots", "price"), [(2, 12, 12), (4, 16, 24), (6, 20, 36)])
def test_the_carrots_and_their_price_grow_with_the_table(players, carrots, price):
    prices = (game := Table(*[Player(short=True)] * players)).state.prices
    assert (market(game), prices.carrot, prices.supplies.tolist()) == (carrots, price, [9, 1, 1])


# Loot


@pytest.mark.parametrize(("held", "carrots", "left"), [(2, [1, 1], 10), (0, [1, 0], 11)])
def test_a_kill_loots_the_owner_or_else_the_market(held, carrots, left):
    game = Table(Player(PIANO), Player(carrots=held)).dice(1).aim()
    assert (game.each("carrots"), market(game)) == (carrots, left)


def test_a_weapon_loots_once_for_each_rival_and_never_for_the_attackers_own_bunny():
    game = Table(Player(LEVEL[12]), Player(bunnies=2), Player(carrots=3)).aim()
    assert (game.each("bunnies"), game.each("carrots"), market(game)) == ([0] * 3, [2, 0, 2], 10)


@pytest.mark.parametrize(("held", "carrots", "left"), [(2, [1, 1], 10), (0, [1, 0], 11)])
def test_a_bunny_that_starves_is_loot_for_the_player_of_the_feed_card(held, carrots, left):
    game = hungry(Player(carrots=held)).play("let bunny starve")
    assert (game.each("carrots"), market(game), game.mover) == (carrots, left, 0)


def test_a_bunny_that_is_fed_is_no_loot():
    game = hungry(Player(carrots=2, cabbage=1, water=1)).play("feed bunny")
    assert (game.each("carrots"), game.each("bunnies")) == ([0, 2], [1, 1])


def test_of_two_feed_cards_on_a_bunny_the_last_loots():
    game = Table(Player("Nibble"), Player("Banquet"), Player(carrots=2))
    game.aim(steps=2).finish().aim().finish().idle()
    assert game.play("let bunny starve").each("carrots") == [0, 1, 1]


def test_each_bunny_that_starves_is_loot_for_its_own_attacker():
    game = Table(Player("Nibble"), Player("Banquet"), Player(bunnies=2, carrots=2))
    game.aim(steps=2, number=2).finish().aim().finish().idle()
    assert game.view(2)["starvers"][:, :2].tolist() == [[0, 0], [0, 1], [1, 0]]
    assert game.play("let bunny starve").each("carrots") == [0, 1, 1]
    assert game.play("let bunny starve").each("carrots") == [1, 1, 0]


def test_a_misfortune_is_no_loot():
    game = Table(Player(bunnies=0), Player(carrots=2), draws=["Open Manhole"])
    game.play("discard top run", "target +1", "bunny 1")
    assert (game.each("bunnies"), game.each("carrots"), market(game)) == ([0, 0], [0, 2], 10)


def test_without_the_option_nothing_is_looted():
    starved = hungry(Player(carrots=2), loot=False).play("let bunny starve")
    shot = Table(Player(PIANO), loot=False).dice(1).aim()
    assert (starved.each("carrots"), shot.each("carrots")) == ([0, 2], [0, 0])


def test_version_1_loots_neither_the_market_nor_a_bunny_that_starves():
    starved = hungry(Player(carrots=2), table=TableV1).play("let bunny starve")
    shot = TableV1(Player(PIANO)).dice(1).aim()
    assert (starved.each("carrots"), shot.each("carrots")) == ([0, 2], [0, 0])


@pytest.mark.parametrize(
    ("held", "others", "loss"),
    [
        (1, 0, "one of your carrots"),
        (0, 0, "a carrot from the market"),
        (0, 13, "the market's last carrot, which ends the game"),
    ],
)
def test_the_owner_is_told_what_starving_costs(held, others, loss):
    game = hungry(Player(bunnies=["Blue Lop"], carrots=held), Player(carrots=others))
    game.legal()
    assert move_labels(game.states)["let bunny starve"].endswith(f"and player_0 loots {loss}")
    assert "player_1's bunny 1 (Blue Lop) starves" in game.play("let bunny starve").events()


# The end


def test_a_seat_with_no_bunny_keeps_its_carrots():
    game = Table(Player(dolla=12, carrots=2), Player(bunnies=0, carrots=9), magic_carrot=False)
    assert game.play("buy carrot").each("carrots") == [3, 9]
    assert game.payoffs() == [-0.5, 0.5]


def test_a_game_that_ends_with_an_empty_ring_has_a_winner():
    game = Table(Player(bunnies=0, dolla=12, carrots=11), Player(bunnies=0)).play("buy carrot")
    assert game.payoffs() == [1, -1]
    assert "a random one is magic" in game.states.frame(0).verdict


def test_loot_that_empties_the_market_ends_the_game_once_every_bunny_has_rolled():
    seats = Player(LEVEL[12]), Player(), Player(), Player(carrots=15)
    game = Table(*seats, magic_carrot=False).aim()
    assert (game.state.over, len(game.rolls()), game.each("carrots")) == (True, 4, [2, 0, 0, 14])
    assert (game.in_play, game.emporium) == (None, [LEVEL[12]])


def test_starving_can_end_the_game_too():
    game = hungry(Player(), Player(carrots=13), magic_carrot=False).play("let bunny starve")
    assert (game.state.over, game.each("carrots")) == (True, [1, 0, 13])


@pytest.mark.parametrize("players", [2, 6])
def test_no_carrot_is_ever_made_or_lost(players):
    vec = bunny_envs.make_vec(V2, num_envs=100, num_players=players)
    agent, ended = bunny_envs.make_agent("heuristic", vec, 0), 0
    vec.reset(seed=0)
    for _ in range(800):
        ended += vec.step(agent.act_batch(vec)).done.sum()
        left, held = vec.states.records["carrots"], vec.states.stats()["score"].sum(axis=1)
        assert (left > 0).all()
        assert (left + held == 8 + 2 * players).all()
    assert ended > 50


# The observation


def test_everyone_observes_who_pays_and_for_whom():
    game = Table(Player(LEVEL[10]), Player(defense=(11,)), Player()).aim().play("protect +1")
    for seat in range(3):
        view = game.view(seat)
        assert np.roll(view["payer"], seat).tolist() == [0, 1, 0]
        assert np.roll(view["ward"], seat).tolist() == [0, 0, 1]


def test_each_place_on_an_axis_of_cards_is_the_card_that_the_axis_names():
    mine = Player("Nibble", "Banquet", bunnies=["Green Rex"], saved=["Windfall"], defense=(7,))
    mine.dolla = 9
    game = Table(mine, Player(bunnies=["Blue Lop"]), used=[PIANO, LEVEL[2]], discards=["5 Dolla"])
    game.attach("Clover Patch", 1).attach("Thin Soup", 0).play(f"buy used {PIANO}", "play top run")
    view, named = game.view(0), {}
    for field in game.variant.view.fields:
        if field.first_cards and (first := field.first_cards[-1]) is not None:
            named[field.name] = [game.names[first + n] for n in view[field.name].nonzero()[-1]]
    del named["hand"], named["unsold"]
    assert named == {
        "run": ["Banquet"],
        "in_play": ["Nibble"],
        "emporium": [LEVEL[2]],
        "discards": ["5 Dolla"],
        "owners": ["Green Rex", "Blue Lop"],
        "places": ["Blue Lop", "Green Rex"],
        "clovers": ["Blue Lop"],
        "debts": ["Green Rex", "Green Rex"],
        "attached": ["Thin Soup", "Clover Patch"],
        "defense": ["Defense 7"],
        "saved": ["Windfall"],
        "bought": [PIANO],
        "behind": [PIANO],
    }


def test_a_bought_weapon_is_observed_on_its_way_through_the_run():
    game = Table(Player(dolla=12), used=[LEVEL[12]]).play(f"buy used {LEVEL[12]}")
    barred = [game.view(1)["behind"][1, 11]]
    barred += [game.idle().play(min(game.options("cut"))).view(1)["behind"][1, 11]]
    barred += [game.idle().idle().view(1)["behind"][1, 11]]
    assert (barred, game.view(1)["bought"][1, 11]) == ([2, 1, 0], 1)


def test_a_purse_is_observed_up_to_the_price_of_all_the_carrots():
    game = Table(Player(dolla=143), Player(dolla=40_000))
    assert game.view(0)["dolla"].tolist() == [143, 144]


# The card table


@pytest.mark.parametrize(
    ("row", "copies", "words"),
    [
        ("Twin {},2,bunny,,,,,,,,,,,blue,lop", 1, "each bunny needs a row of its own"),
        ("Bunny {},1,bunny,,,,,,,,,,,blue,lop", 9, "24 bunnies"),
        ("Weapon {},1,weapon,,3,,,,,,,,,,", 5, "16 kinds of weapons"),
        ("Special {},1,free_defense,1,,,,,,,,,,,", 5, "8 kinds of Specials"),
        ("Clover {},7,clover,1,,,,,,,,,,,", 1, "16 feed and clover cards"),
    ],
)
def test_a_table_that_the_observation_has_no_room_for_is_refused(row, copies, words, tmp_path):
    ours = make_variant(V2).spec()["cards"]["csv"].rstrip()
    file = tmp_path / "cards.csv"
    file.write_text("\n".join([ours, *(row.format(number) for number in range(copies))]))
    make_variant(V1, cards=file)
    with pytest.raises(bunny_envs.InputError, match=words):
        make_variant(V2, cards=file)


# The heuristic


def test_the_heuristic_buys_a_dear_meal_to_save_a_carrot():
    game = Table(Player(dolla=15, defense=(11, 1))).attach("Banquet", 0).play("discard top run")
    assert game.heuristic() == "buy cabbage"


def test_the_heuristic_buys_the_last_carrot_without_a_bunny():
    game = Table(Player(bunnies=0, dolla=12, defense=(11, 1), carrots=11)).play("discard top run")
    assert game.play(min(game.options("lay"))).heuristic() == "buy carrot"


@pytest.mark.parametrize("players", [2, 4, 6])
def test_the_shipped_policy_beats_the_heuristic(players):
    table = make_variant(V2, num_players=players, magic_carrot=False)
    score = duel(table, "pretrained", "heuristic", deals=600 // players, seed=1)
    assert score.win_rate.low > score.par
