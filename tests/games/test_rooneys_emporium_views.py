"""What a seat knows in Rooney's Weapons Emporium, and what the heuristic does with it."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rooney_positions import GAME, LEVEL, Player, Table

from bunny_envs.engine.records import leaves
from bunny_envs.games import make_variant
from bunny_envs.games.rooneys_emporium.heuristic import cheapest_face
from bunny_envs.games.rooneys_emporium.state import DEFENSE_FACES, Phase, Seat, Supply


def guesses(game, viewer, count=200):
    states = game.states.take([0] * count)
    states.resample(viewer, np.arange(count))
    return states


def look_alike(first, second, viewer):
    """Whether a seat can tell two games apart in no way, even through its resamples."""
    fields = (dict(leaves(guesses(game, viewer, 3).records)) for game in (first, second))
    one, other = fields
    return (
        all((one[name] == other[name]).all() for name in one)
        and (first.states.observe(seats=viewer) == second.states.observe(seats=viewer)).all()
        and first.states.frame(viewer) == second.states.frame(viewer)
    )


# Hidden information


def test_only_its_owner_sees_which_card_was_laid():
    twins = [
        Table(Player(hand=["Nibble", "Picnic"])).play("discard top run", f"lay {card}")
        for card in ("Nibble", "Picnic")
    ]
    assert look_alike(*twins, viewer=1)
    assert not look_alike(*twins, viewer=0)


def test_nobody_else_knows_whether_a_bought_weapon_was_laid():
    twins = [
        Table(Player(dolla=9), used=[LEVEL[9]]).play(
            "discard top run", "buy used Falling Piano", f"lay {card}"
        )
        for card in (LEVEL[9], "Bunny")
    ]
    assert look_alike(*twins, viewer=1)


def test_a_card_drawn_after_a_reshuffle_is_known_to_its_drawer_alone():
    def reshuffled(seed):
        cards = ["Nibble", "Picnic", "Banquet"]
        return Table(discards=cards, rest="discards", seed=seed).play("discard top run")

    first = reshuffled(0)
    twins = (reshuffled(seed) for seed in range(1, 200))
    second = next(g for g in twins if g.events(1) == first.events(1) and g.hand() != first.hand())
    assert look_alike(first, second, viewer=1)
    assert not look_alike(first, second, viewer=0)


def test_the_order_of_the_decks_and_the_dice_is_hidden_from_all():
    first = Table(draws=["Nibble"]).next_supply(Supply.DEFENSE, 1).dice(1)
    second = Table(draws=["Picnic"]).next_supply(Supply.DEFENSE, 11).dice(12)
    assert look_alike(first, second, viewer=0)
    assert look_alike(first, second, viewer=1)


def test_a_bought_weapon_stays_with_its_buyer_in_the_hand_or_the_run():
    game = Table(Player(dolla=12), used=[LEVEL[12]]).play("buy used Nuclear Warhead").idle()
    card = game.names.index(LEVEL[12])
    buyer = guesses(game, viewer=1).records["seats"][:, 0]
    in_hand, in_run = buyer["hand"]["of"][:, card], (buyer["run"]["cards"] == card).sum(axis=1)
    assert (in_hand + in_run == 1).all()
    assert 0 < in_run.sum() < in_hand.sum()


@pytest.mark.parametrize("leaves_by", ["the cut", "the Run"])
def test_a_bought_weapon_is_remembered_until_it_is_seen_to_leave(leaves_by):
    game = Table(Player(dolla=9), used=[LEVEL[9]]).play("buy used Falling Piano")
    if leaves_by == "the cut":
        game.idle()
    else:
        game.play("discard top run", "lay Falling Piano", "end shopping", "cut Bunny")
        game.idle().idle().idle()
    assert game.view(1)["bought"][1].tolist() == [0] * 8 + [1, 0, 0, 0]
    game.play("cut Falling Piano" if leaves_by == "the cut" else "discard top run")
    assert game.view(1)["bought"].sum() == 0


def test_a_bought_weapon_is_forgotten_when_a_copy_that_was_laid_earlier_is_flipped():
    game = Table(Player(LEVEL[9], dolla=9), used=[LEVEL[9]]).play("buy used Falling Piano")
    game.play("discard top run")
    assert LEVEL[9] in game.hand()
    assert game.view(1)["bought"].sum() == 0


def test_cards_seen_going_into_the_draw_pile_are_remembered_as_lower_bounds():
    game = Table(Player("Nibble", short=True, hand=["Bunny"] * 6), rest="discards")
    bunny = game.names.index("Bunny")
    shuffled_in = int(game.state.discards.of[bunny])
    game.play("discard top run")
    assert game.view(1)["in_deck"][bunny] == shuffled_in - 1
    assert game.view(0)["in_deck"][bunny] == game.cards(game.state.deck).count("Bunny")
    decks = guesses(game, viewer=1).records["deck"]["cards"]
    assert (decks == bunny).sum(axis=1).min() >= shuffled_in - 1


def test_a_resample_never_puts_dolla_or_a_misfortune_in_a_hand_or_run():
    game = Table()
    other = guesses(game, viewer=0).records["seats"][:, 1]
    assert other["hand"]["of"][:, game.setup.held_kinds :].sum() == 0
    assert other["run"]["cards"].max() < game.setup.held_kinds


def test_a_waiting_seat_cannot_follow_the_window_round():
    game = Table(Player(LEVEL[3]), Player(defense=(3,)), Player(defense=(5,))).aim()
    before = game.states.observe(seats=0), game.states.frame(0)
    assert game.play("pass").mover == 2
    assert (game.states.observe(seats=0) == before[0]).all()
    assert game.states.frame(0) == before[1]


def test_a_defender_observes_the_weapon_its_risk_and_what_is_owed():
    game = Table(Player(LEVEL[10]), Player(bunnies=2, defense=(9, 1)), Player())
    view = game.attach("Clover Meadow", 1, 2).aim(number=2).view(1)
    assert (view["ratings"][2], view["place"], view["ring_clovers"][0]) == (10, 1, 3)
    assert (view["hits"].tolist(), view["risk"].tolist()) == ([2, 1, 0], [16, 9, 0])
    view = game.play("protect +1", "pay 9").view(0)
    assert (view["payer"].tolist(), view["owed"].tolist()) == ([0, 1, 0], [0, 0, 1])


def test_a_huge_purse_is_observed_as_a_full_one():
    assert Table(Player(dolla=40_000)).view(0)["dolla"].tolist() == [80, 0]


def test_the_scene_offers_each_bunny_by_the_move_that_picks_it():
    game = Table(Player("Nibble"), Player(bunnies=6)).play("play top run", "target +1")
    bunnies = game.states.scene(0).seats[1].zones[0].cards
    moves = [f"bunny {n}" for n in range(1, 5)] + ["more bunnies"] * 2
    assert [card.moves for card in bunnies] == [(move,) for move in moves]


# The heuristic


@pytest.mark.parametrize(
    ("bunnies", "hand", "card"),
    [
        (0, ["Choose a Carrot", "Bunny"], "Bunny"),
        (1, ["Choose a Carrot", "Bunny"], "Choose a Carrot"),
        (1, [LEVEL[12], "Bunny"], "Bunny"),
        (2, [LEVEL[9], LEVEL[2], "Nibble", "Bunny"], LEVEL[9]),
        (2, [LEVEL[2], "Banquet", "Bunny"], "Banquet"),
    ],
)
def test_the_heuristic_lays_a_bunny_then_carrots_a_second_bunny_and_attacks(bunnies, hand, card):
    player = Player("Picnic", "Coleslaw", hand=hand, bunnies=bunnies, short=True)
    game = Table(player, draws=[LEVEL[1], LEVEL[1], "Gone Fishing", "Gone Fishing"])
    assert game.play("discard top run").heuristic() == f"lay {card}"


def test_the_heuristic_saves_specials():
    assert Table(Player("Loyalty Card")).heuristic() == "save top run"


@pytest.mark.parametrize(("defense", "move"), [((11,), "buy defense"), ((11, 1), "buy carrot")])
def test_the_heuristic_keeps_twelve_units_and_spends_the_rest_on_carrots(defense, move):
    game = Table(Player(dolla=20, defense=defense)).play("discard top run", "lay Bunny")
    assert game.heuristic() == move


def test_the_heuristic_protects_only_itself():
    game = Table(Player(LEVEL[3]), Player(defense=(3,)), Player(defense=(5,))).aim()
    assert game.heuristic() == "protect self"
    assert game.play("pass").heuristic() == "pass"


@given(st.lists(st.integers(0, 2), min_size=DEFENSE_FACES, max_size=DEFENSE_FACES), st.data())
def test_the_heuristic_overpays_least(copies, data):
    copies[0] = max(copies[0], 1)
    setup = make_variant(GAME).game_spec.setup
    cards = [int(setup.faces[face].units) for face, n in enumerate(copies) for _ in range(n)]
    level = data.draw(st.integers(1, min(sum(cards), 20)))
    totals = {sum(some) for n in range(len(cards) + 1) for some in combinations(cards, n)}
    player, paid = Seat.new(), 0
    player.defense[:] = copies
    while paid < level:
        face = cheapest_face(player, setup, level - paid)
        player.defense[face] -= 1
        paid += int(setup.faces[face].units)
    assert paid == min(total for total in totals if total >= level)


def test_the_heuristic_attacks_an_undefended_carrot_holder_with_few_bunnies():
    others = Player(carrots=4, defense=(7,)), Player(), Player(carrots=2, bunnies=2)
    game = Table(Player(LEVEL[7]), *others, Player(carrots=1)).play("play top run")
    assert game.heuristic() == "target +4"


@pytest.mark.parametrize(("level", "held", "buys"), [(7, 6, True), (6, 5, False), (8, 8, False)])
def test_the_heuristic_buys_a_strong_weapon_that_beats_its_hand(level, held, buys):
    player = Player(hand=[LEVEL[held]], dolla=12, defense=(11, 1))
    game = Table(player, used=[LEVEL[level]], draws=["Nibble"]).play("discard top run")
    assert (game.heuristic() == f"buy used {LEVEL[level]}") == buys


@pytest.mark.parametrize(("meal", "move"), [("Picnic", "buy cabbage"), ("Banquet", "end shopping")])
def test_the_heuristic_feeds_when_it_is_cheap(meal, move):
    game = Table(Player(dolla=15, defense=(11, 1))).attach(meal, 0)
    game.play("discard top run", "lay Bunny")
    assert (game.phase, game.heuristic()) == (Phase.SHOP, move)
