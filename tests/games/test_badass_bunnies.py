"""The rules, rulings and options of Badass Bunnies."""

import numpy as np
import pytest
from badass_positions import START, Table, counts, spell
from positions import Position

from bunny_envs.errors import InputError
from bunny_envs.games import make_variant
from bunny_envs.games.badass_bunnies.state import IN_BOX, Phase
from bunny_envs.runtime.state.states import States

TEN = "H" * 10
COSTS = {
    "Carrot": 2,
    "Hungry Bunny": 3,
    "Stealing Bunny": 4,
    "Bunnies in Love": 5,
    "Bunny Scout": 6,
    "Bunny with Gun": 7,
}


def dealt(count, **options):
    states = States(make_variant("badass_bunnies", **options), count)
    states.start(np.arange(count))
    return states


class TestSetup:
    def test_the_box_holds_108_cards(self):
        assert sum(IN_BOX) == 108
        assert make_variant("badass_bunnies", num_players=4).game_spec.copies == list(IN_BOX)

    @pytest.mark.parametrize("players", [2, 3, 4])
    def test_everyone_starts_with_two_carrots_two_hungry_bunnies_and_two_foxes(self, players):
        game = Position("badass_bunnies", num_players=players)
        assert [spell(deck) for deck in game.view(0)["known"]] == [START] * players
        assert spell(game.state.seats[0].deck.of + game.state.turn.row.of) == START

    @pytest.mark.parametrize("n", [2, 3, 4])
    def test_the_supply_has_one_stealing_bunny_and_one_fox_for_each_player(self, n):
        game = Position("badass_bunnies", num_players=n)
        assert list(game.state.supply.of) == [28 - 2 * n, 28 - 2 * n, n, 4, 4, 4, 12, n]
        assert game.state.spare_sleepers == 12

    @pytest.mark.parametrize("players", [1, 5])
    def test_the_game_seats_two_to_four(self, players):
        with pytest.raises(InputError, match="2 to 4"):
            make_variant("badass_bunnies", num_players=players)

    def test_seat_zero_starts_and_play_goes_up_the_seats(self):
        game = Position("badass_bunnies", num_players=3)
        movers = []
        for _ in range(4):
            movers.append(game.mover)
            game.play("stop")
        assert movers == [0, 1, 2, 0]


class TestRevealing:
    def test_the_first_card_is_revealed_without_asking(self):
        game = Position("badass_bunnies")
        assert game.state.turn.row.count == 1
        assert game.play("stop").state.turn.row.count == 1

    def test_the_deck_is_shuffled_for_every_turn(self):
        states = dealt(3000)
        firsts = []
        for _ in range(2):
            firsts.append(states.records["turn"]["row"]["of"].argmax(axis=1))
            for _seat in range(2):
                states.play(np.full(3000, states.variant.action("stop")))
        for first in firsts:
            shares = np.bincount(first, minlength=8) / 3000
            assert shares == pytest.approx(np.array(counts(START)) / 6, abs=0.03)
        assert np.mean(firsts[0] == firsts[1]) == pytest.approx(1 / 3, abs=0.03)

    def test_after_each_card_the_player_goes_on_or_stops(self):
        game = Table()
        for card in "CHFCH":
            assert game.reveal(card).legal() == {"reveal", "stop"}

    def test_revealing_the_last_card_ends_the_turn(self):
        game = Table("CCF").reveal("CFC")
        assert game.legal() == {"buy Carrot", "stop buying"}

    def test_a_player_with_no_deck_reveals_nothing(self):
        game = Table(START, "", START, max_turns=10)
        game.state.seats[1].score = 4
        game.turn("C")
        assert (game.mover, game.state.turns_left, game.state.seats[1].score) == (2, 8, 0)

    def test_a_deck_of_one_card_plays_its_own_turn(self):
        game = Table(START, "L", START).turn("C")
        assert (game.mover, game.owns(1), game.state.seats[1].score) == (2, "LB", 2)

    def test_turns_with_no_decision_run_to_the_limit_in_one_step(self):
        game = Table("CF", "", max_turns=500, skip_forced=True)
        game.state.seats[0].deck.of[:], game.state.seats[0].deck.count = counts("C"), 1
        assert game.reveal("C").state.stalled

    def test_the_deck_takes_back_what_was_revealed(self):
        game = Table().turn("HF")
        assert spell(game.state.seats[0].deck.of) == START


class TestBuying:
    @pytest.mark.parametrize(
        ("card", "bunnies", "carrots"),
        [
            ("C", 0, 1),
            ("H", 1, 1),
            ("T", 1, 0),
            ("L", 2, 0),
            ("S", 1, 0),
            ("G", 1, 0),
            ("B", 1, 0),
            ("F", 0, 0),
        ],
    )
    def test_what_each_card_is_worth(self, card, bunnies, carrots):
        view = Table(card + "C").reveal(card).view(0)
        assert (view["bunnies"], view["carrots"]) == (bunnies, carrots)

    @pytest.mark.parametrize(("name", "cost"), COSTS.items())
    def test_what_each_card_costs(self, name, cost):
        assert f"buy {name}" not in Table("C" * 12).turn("C" * (cost - 1)).legal()
        game = Table("C" * 12).turn("C" * (cost + 2)).play(f"buy {name}")
        assert game.view(0)["carrots"] == 2

    def test_the_carrots_of_all_revealed_cards_add_up(self):
        game = Table().turn("CHFH")
        assert game.legal() == {"buy Carrot", "buy Hungry Bunny", "stop buying"}

    def test_foxes_and_babies_are_never_for_sale(self):
        game = Table("C" * 21).turn("C" * 20)
        assert game.legal() == {f"buy {name}" for name in COSTS} | {"stop buying"}

    def test_a_player_buys_card_by_card_until_nothing_is_affordable(self):
        game = Table("C" * 9).turn("C" * 8).play("buy Carrot", "buy Hungry Bunny")
        assert game.mover == 0
        assert game.play("buy Hungry Bunny").mover == 1
        assert game.owns(0) == "C" * 10 + "HH"

    def test_a_bought_card_leaves_the_supply(self):
        game = Table().turn("CC").play("buy Carrot")
        assert (game.supply("C"), game.owns(0)) == (23, "CCCHHFF")

    def test_an_empty_pile_sells_nothing(self):
        assert Table(sold_out="C").turn("CCH").legal() == {"buy Hungry Bunny", "stop buying"}
        assert Table(sold_out="C").turn("CC").mover == 1

    def test_leftover_carrots_are_lost(self):
        game = Table().turn("CCHH").play("stop buying", "stop")
        assert game.mover == 0
        assert game.view(0)["carrots"] <= 1
        assert game.play("stop").mover == 1

    def test_cards_gained_do_not_count_in_that_turn(self):
        game = Table("TLCCCCF", "HH").turn("TLCCCC").steal(1, "H").play("buy Hungry Bunny")
        assert (game.mover, game.state.seats[0].score) == (0, 3)  # seat 1's one card played itself
        assert game.owns(0) == "CCCCHHTLBF"


class TestFoxes:
    def test_one_fox_does_nothing(self):
        assert "buy Carrot" in Table().turn("CFC").legal()

    def test_a_second_fox_ends_the_turn_at_once_and_brings_a_sleeping_fox(self):
        game = Table().reveal("FCF")
        assert game.mover == 1
        assert (game.state.seats[0].sleeping_foxes, game.state.spare_sleepers) == (1, 11)

    def test_a_bust_allows_no_purchase_steal_or_baby_and_adds_nothing_to_the_deck(self):
        game = Table("CCCTLFF").reveal("CCCTLFF")
        assert (game.mover, game.owns(0)) == (1, "CCCTLFF")

    def test_two_sleeping_foxes_must_be_traded_for_a_fox_that_the_giver_aims(self):
        game = Table(START, START, START, sleepers=1).reveal("FF")
        assert game.legal() == {"give fox to +1", "give fox to +2"}
        game.play("give fox to +2")
        assert [game.owns(seat) for seat in range(3)] == [START, START, START + "F"]
        assert (game.state.seats[0].sleeping_foxes, game.state.spare_sleepers) == (0, 12)
        assert (game.supply("F"), game.mover) == (2, 1)

    def test_receivers_are_counted_from_the_giver(self):
        game = Table(START, START, START, mover=2, sleepers=1).reveal("FF").play("give fox to +1")
        assert game.owns(0) == START + "F"

    def test_with_two_players_the_gift_is_a_forced_move(self):
        game = Table(sleepers=1, skip_forced=True).reveal("FF")
        assert (game.mover, game.owns(1)) == (1, START + "F")

    def test_two_sleeping_foxes_are_too_few_once_the_supply_has_no_fox(self):
        game = Table(sleepers=1, sold_out="F").reveal("FF")
        assert (game.mover, game.state.seats[0].sleeping_foxes) == (1, 2)

    def test_three_sleeping_foxes_give_away_a_revealed_fox(self):
        game = Table(sleepers=2, sold_out="F").reveal("FF").play("give fox to +1")
        assert (game.owns(0), game.owns(1)) == ("CCHHF", "CCHHFFFFF")
        assert (game.state.seats[0].sleeping_foxes, game.state.spare_sleepers) == (0, 12)

    def test_the_fox_given_away_is_the_only_one_to_leave_a_row_with_a_gun(self):
        game = Table("CGFFF", sleepers=2, sold_out="F").reveal("GFFF").play("give fox to +1")
        assert (game.owns(0), game.bounds(1, 0)) == ("CGFF", ("CGFF", ""))

    def test_sleeping_foxes_are_counted_only_when_one_is_gained(self):
        game = Table(sleepers=2, sold_out="F").turn("F")
        assert (game.mover, game.state.seats[0].sleeping_foxes) == (1, 2)


class TestScoutAndGun:
    def test_a_scout_sees_the_cards_that_follow_it(self):
        game = Table("CHSF").scout("C", sees="S")
        assert spell(game.view(0)["top_card"]) == ""
        assert spell(game.scout("S", sees="F").view(0)["top_card"]) == "F"

    def test_a_scout_shows_every_later_card_and_that_card_is_the_one_revealed(self):
        game = Table("CCHHSFB").reveal("S")
        for _ in range(5):
            seen, row = game.view(0)["top_card"], game.view(0)["row"]
            assert seen.sum() == 1
            assert list(game.play("reveal").view(0)["row"]) == list(row + seen)

    def test_a_scouted_card_may_be_put_back_which_stops_the_turn(self):
        game = Table("CCSFF").reveal("CCF").scout("S", sees="F").play("stop")
        assert game.legal() == {"buy Carrot", "stop buying"}
        assert spell(game.state.seats[0].deck.of) == "F"

    def test_revealing_a_scouted_fox_is_legal(self):
        game = Table("CSFF").reveal("F").scout("S", sees="F").play("reveal")
        assert game.state.seats[0].sleeping_foxes == 1

    def test_a_scout_shows_nothing_in_a_later_turn(self):
        game = Table("CHSF").turn("S")
        game.rig("stop", lambda game: spell(game.state.turn.row.of) == "C")
        assert (game.mover, spell(game.view(0)["top_card"])) == (0, "")

    def test_a_gun_covers_a_later_fox_which_does_not_count(self):
        game = Table("CGFF").reveal("FGF")
        assert (game.mover, game.view(0)["live_foxes"], game.view(0)["free_guns"]) == (0, 1, 0)

    def test_a_gun_does_not_cover_an_earlier_fox(self):
        view = Table("CGFF").reveal("FG").view(0)
        assert (view["live_foxes"], view["free_guns"]) == (1, 1)

    @pytest.mark.parametrize("guns", [1, 2])
    def test_each_gun_covers_one_fox_and_further_foxes_count_again(self, guns):
        game = Table("CGGFFFF").reveal("G" * guns + "F" * (guns + 1))
        assert game.mover == 0
        assert game.reveal("F").state.seats[0].sleeping_foxes == 1

    def test_a_covered_fox_returns_to_the_deck_and_a_free_gun_lapses(self):
        game = Table("CGGF").turn("GFG")
        assert (game.owns(0), game.view(1)["free_guns"]) == ("CGGF", 0)


class TestStealingAndLove:
    def test_stealing_comes_before_buying(self):
        game = Table("CCTF").turn("CCT")
        assert game.legal() == {"steal from +1", "stop stealing"}
        assert game.play("steal from +1").legal() == {"buy Carrot", "stop buying"}

    def test_a_stealing_bunny_that_was_not_revealed_steals_nothing(self):
        assert Table("CTF").turn("C").mover == 1

    def test_two_stealing_bunnies_may_rob_the_same_player_twice(self):
        game = Table("TTF", START, START).turn("TT").steal(2, "H").steal(2, "H")
        assert [game.owns(seat) for seat in range(3)] == ["HHTTF", START, "CCFF"]
        assert game.mover == 1

    def test_two_stealing_bunnies_may_rob_two_players(self):
        game = Table("TTF", START, START).turn("TT").steal(2, "H").steal(1, "C")
        assert [game.owns(seat) for seat in range(3)] == ["CHTTF", "CHHFF", "CCHFF"]

    def test_declining_ends_all_stealing(self):
        game = Table("CCTTF").turn("CCTT").play("stop stealing")
        assert (game.phase, game.owns(1)) == (Phase.BUYING, START)

    def test_any_card_can_be_stolen_each_as_likely_as_the_next(self):
        game = Table("TC", "HHHGFF").turn("T")
        states = game.states.take([0] * 3000)
        states.records["rng"]["counter"] = np.arange(3000)
        states.play(np.full(3000, game.variant.action("steal from +1")))
        loot = states.records["seats"]["deck"]["of"][:, 0].mean(axis=0) - counts("TC")
        assert loot == pytest.approx(np.array(counts("HHHGFF")) / 6, abs=0.03)

    def test_a_stolen_fox_does_not_bust_the_thief(self):
        game = Table("CCTFF").turn("CCTF").steal(1, "F")
        assert "buy Carrot" in game.legal()

    def test_an_empty_deck_cannot_be_robbed(self):
        assert Table("TF", "", START).turn("T").legal() == {"steal from +2", "stop stealing"}

    def test_stealing_ends_when_nobody_has_a_card_left(self):
        assert Table("CCTTF", "H").turn("CCTT").play("steal from +1").phase == Phase.BUYING

    def test_each_revealed_bunnies_in_love_brings_a_baby(self):
        game = Table("LLLF").turn("LL")
        assert (game.owns(0), game.supply("B"), game.mover) == ("LLLBBF", 10, 1)

    def test_a_baby_cannot_be_refused_and_arrives_before_any_steal(self):
        game = Table("TLF").turn("TL")
        assert (game.owns(0), game.legal()) == ("TLBF", {"steal from +1", "stop stealing"})

    def test_no_more_babies_come_than_the_supply_holds(self):
        assert Table("LLF", "B" * 11).turn("LL").owns(0) == "LLBF"
        assert Table("LLF", sold_out="B").turn("LL").owns(0) == "LLF"


def finish(game, letters):
    """Put back the card that began the turn, reveal these, and buy nothing."""
    state = game.state
    deck = state.seats[game.mover].deck
    deck.of[:] += state.turn.row.of
    deck.count += state.turn.row.count
    game.states.records["turn"] = 0
    game.turn(letters)
    return game.play("stop buying") if game.phase == Phase.BUYING else game


class TestEnding:
    def test_nine_bunnies_do_not_end_the_game(self):
        assert not finish(Table(START, TEN, mover=1), "H" * 9).state.over

    def test_ten_bunnies_from_the_last_seat_end_it_at_once(self):
        assert finish(Table(START, TEN + "F", mover=1), TEN).payoffs() == [-1, 1]

    def test_a_player_with_ten_bunnies_may_go_on_revealing(self):
        assert Table(TEN + "HF").reveal(TEN).legal() == {"reveal", "stop"}

    def test_the_round_is_finished_so_that_all_have_had_as_many_turns(self):
        game = finish(Table(START, TEN + "F", START, START, mover=1), TEN)
        assert not game.play("stop").state.over
        assert game.play("stop").state.over
        assert game.payoffs() == [-0.3333, 1, -0.3333, -0.3333]

    def test_a_later_seat_with_more_bunnies_wins(self):
        game = finish(Table(TEN + "F", TEN + "LF"), TEN)
        assert finish(game, "L" + "H" * 9).payoffs() == [-1, 1]

    def test_tied_players_win_together(self):
        game = finish(Table(TEN + "F", START, TEN + "F"), TEN).play("stop")
        assert finish(game, TEN).payoffs() == [0.25, -0.5, 0.25]

    def test_a_bust_turn_still_counts_its_bunnies(self):
        assert Table(START, TEN + "FF", mover=1).reveal(TEN + "FF").payoffs() == [-1, 1]

    def test_option_bust_scores_zero_keeps_a_bust_from_ending_the_game(self):
        game = Table(START, TEN + "FF", mover=1, bust_scores_zero=True).reveal(TEN + "FF")
        assert (game.state.over, game.state.seats[1].score) == (False, 0)

    def test_option_bust_scores_zero_keeps_a_bust_from_winning(self):
        game = finish(Table(TEN + "F", TEN + "HHFF", bust_scores_zero=True), TEN)
        game.state.turn.bunnies, game.state.turn.live_foxes = 12, 1
        assert game.reveal("F").payoffs() == [1, -1]

    def test_option_target_sets_the_bunnies_that_end_the_game(self):
        assert finish(Table(mover=1, target=2), "HH").payoffs() == [-1, 1]

    @pytest.mark.parametrize("target", [0, 101, 2.5, True, "many"])
    def test_option_target_must_be_a_whole_number_in_range(self, target):
        with pytest.raises(InputError, match="'target'"):
            make_variant("badass_bunnies", target=target)

    @pytest.mark.parametrize("players", [2, 3, 4])
    def test_the_turn_limit_is_100_for_each_player(self, players):
        assert make_variant("badass_bunnies", num_players=players).max_turns == 100 * players

    def test_at_the_turn_limit_everybody_loses(self):
        game = Table(START, START, START, max_turns=2).turn("H").play("stop")
        assert (game.state.stalled, game.payoffs()) == (True, [-0.5] * 3)

    def test_a_limit_inside_the_last_round_is_a_stall(self):
        assert finish(Table(TEN + "F", max_turns=1), TEN).payoffs() == [-1, -1]

    def test_a_natural_end_is_checked_before_the_limit(self):
        game = finish(Table(TEN + "F", max_turns=2), TEN).play("stop")
        assert (game.state.stalled, game.payoffs()) == (False, [1, -1])


class TestHeuristic:
    @pytest.mark.parametrize(
        ("deck", "row", "move"),
        [
            pytest.param(START, "CCHH", "reveal", id="no live fox"),
            pytest.param("CCCGFF", "CCCFG", "reveal", id="a free gun"),
            pytest.param("CCCHF", "CCCF", "reveal", id="no fox left"),
            pytest.param(START, "CCHF", "stop", id="three carrots at stake"),
            pytest.param(START, "CCF", "reveal", id="under three carrots"),
            pytest.param("CCFF", "CCF", "stop", id="a certain bust"),
            pytest.param("H" * 9 + "FF", "H" * 7 + "F", "stop", id="seven bunnies"),
            pytest.param("H" * 9 + "FF", "H" * 8 + "F", "reveal", id="eight bunnies"),
            pytest.param("C" * 9 + "FF", "CCCF", "stop", id="a risk of one in seven"),
            pytest.param("C" * 10 + "FF", "CCCF", "reveal", id="a risk of one in eight"),
            pytest.param(TEN + "FF", TEN + "F", "reveal", id="the target is reached"),
        ],
    )
    def test_when_it_goes_on(self, deck, row, move):
        assert Table(deck).reveal(row).heuristic() == move

    @pytest.mark.parametrize(("seen", "move"), [("F", "stop"), ("C", "reveal")])
    def test_it_trusts_its_scout(self, seen, move):
        assert Table("CCCCSFF").reveal("CCCF").scout("S", seen).heuristic() == move

    @pytest.mark.parametrize("bust_scores_zero", [False, True])
    def test_it_goes_on_when_behind_in_the_last_round(self, bust_scores_zero):
        game = Table(mover=1, bust_scores_zero=bust_scores_zero).reveal("CCHF")
        game.state.best = 10
        assert game.heuristic() == "reveal"

    def test_it_keeps_a_winning_count_that_a_bust_would_erase(self):
        assert Table(TEN + "CFF", bust_scores_zero=True).reveal(TEN + "F").heuristic() == "stop"

    @pytest.mark.parametrize(
        ("carrots", "owned", "sold_out", "card"),
        [
            (7, "", "", "Bunny with Gun"),
            (6, "", "", "Bunnies in Love"),
            (6, "", "L", "Bunny Scout"),
            (6, "S", "L", "Hungry Bunny"),
            (4, "", "", "Hungry Bunny"),
            (2, "", "", "Carrot"),
        ],
    )
    def test_what_it_buys(self, carrots, owned, sold_out, card):
        game = Table("C" * 8 + owned, sold_out=sold_out).turn("C" * carrots)
        assert game.heuristic() == f"buy {card}"

    def test_it_picks_receivers_and_victims_at_random(self):
        giving = Table(START, START, START, sleepers=1).reveal("FF")
        assert {giving.heuristic(seed) for seed in range(20)} == giving.legal()
        stealing = Table("TF", START, START).turn("T")
        moves = {stealing.heuristic(seed) for seed in range(20)}
        assert moves == {"steal from +1", "steal from +2"}
