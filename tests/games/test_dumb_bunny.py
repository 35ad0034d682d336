"""The rules, rulings and options of Dumb Bunny."""

import numpy as np
import pytest
from positions import Position, same_games

from bunny_envs.agents import make_agent
from bunny_envs.engine.piles import hand_cards, pile_cards
from bunny_envs.errors import InputError
from bunny_envs.games import make_variant
from bunny_envs.games.dumb_bunny.state import RANKS, Phase
from bunny_envs.games.dumb_bunny.wording import RANK_NAMES
from bunny_envs.runtime.state.states import States

ORDINARY = ["3", "4", "5", "6", "7", "9", "J", "Q", "K", "A"]


def ranks(cards):
    return [RANK_NAMES.index(card) for card in cards.split()]


def names(cards):
    return " ".join(RANK_NAMES[rank] for rank in cards)


def spell(counts):
    return names(np.repeat(np.arange(RANKS), counts))


def fill_hand(hand, cards):
    hand.of[:RANKS], hand.count = np.bincount(ranks(cards), minlength=RANKS), len(cards.split())


def fill_pile(pile, cards):
    """The first card named is the next to be taken."""
    pile.count = len(cards.split())
    pile.cards[:] = 0
    pile.cards[: pile.count] = ranks(cards)[::-1]


class Table(Position):
    """Each seat is "hand / face up / face down". The pile's last card sets the count.

    Every card not named has been cleared.
    """

    def __init__(self, *seats, pile="", deck="", laying=False, **options):
        seats = [*seats, "9 9 J / J"][: max(len(seats), 2)]
        super().__init__("dumb_bunny", num_players=len(seats), **options)
        state = self.state
        for player, zones in zip(state.seats, seats, strict=False):
            hand, face_up, face_down = f"{zones}//".split("/")[:3]
            fill_hand(player.hand, hand)
            fill_hand(player.face_up, face_up)
            fill_pile(player.face_down, face_down)
        fill_hand(state.pile, pile)
        fill_pile(state.deck, deck)
        fill_hand(state.cleared, spell(self.variant.game_spec.copies - self.states.census()[0]))
        state.to_beat = state.top_card = ranks(pile or "2")[-1]
        state.phase = Phase.LAYING if laying else Phase.PLAYING

    def hand(self, seat):
        return names(hand_cards(self.state.seats[seat].hand))

    def face_up(self, seat):
        return names(hand_cards(self.state.seats[seat].face_up))

    @property
    def pile(self):
        return names(hand_cards(self.state.pile))

    @property
    def count(self):
        return RANK_NAMES[self.state.to_beat]

    def resampled(self, seat):
        states = self.states.take([0] * 50)
        states.resample(seat, np.arange(50))
        return states


def assert_twins(one, other, seat):
    assert np.array_equal(one.states.observe(seats=seat), other.states.observe(seats=seat))
    assert one.states.frame(seat) == other.states.frame(seat)
    assert same_games(one.resampled(seat), other.resampled(seat))


def laid(starter, hand="3 4 5 6 7 9"):
    """Both seats have laid their cards, and the starter is turned."""
    game = Table(f"{hand} Q Q Q", "3 4 5 K K K", deck=starter, laying=True)
    return game.play(*["table Q"] * 3, *["table K"] * 3)


class TestDealing:
    @pytest.mark.parametrize("players", range(2, 18))
    def test_each_player_gets_three_cards_face_down_and_six_in_hand(self, players):
        game = Position("dumb_bunny", num_players=players)
        decks = 1 if players <= 5 else 2 if players <= 11 else 3
        view = game.view(0)
        assert (list(view["face_down"]), list(view["hand_sizes"])) == ([3] * players, [6] * players)
        assert list(game.states.census()[0]) == [4 * decks] * 13
        assert view["deck_size"] == 52 * decks - 9 * players
        assert game.variant.max_turns == 1000 * decks

    def test_the_deck_is_shuffled(self):
        deals = {tuple(pile_cards(Position("dumb_bunny", seed).state.deck)) for seed in range(5)}
        assert len(deals) == 5

    def test_option_decks_adds_cards_and_larger_plays(self):
        variant = make_variant("dumb_bunny", decks=3)
        assert variant.game_spec.copies == [12] * 13
        assert "play 7 x12" in variant.action_names

    def test_too_few_decks_are_refused(self):
        with pytest.raises(InputError, match="6 players need decks=2, not 1"):
            make_variant("dumb_bunny", num_players=6, decks=1)

    def test_every_rank_and_number_of_copies_has_its_action(self):
        plays = {f"play {rank} x{n}" for rank in RANK_NAMES for n in range(1, 5)}
        tables = {f"table {rank}" for rank in RANK_NAMES}
        assert set(make_variant("dumb_bunny").action_names) == plays | tables | {"pick up", "flip"}

    def test_each_player_lays_any_three_of_six_one_at_a_time(self):
        game = Table("2 3 3 K K A", "4 4 5 6 7 9", deck="J", laying=True)
        assert game.legal() == {"table 2", "table 3", "table K", "table A"}
        assert game.play("table 3", "table A").mover == 0
        assert game.play("table 3").mover == 1
        assert (game.hand(0), game.face_up(0), game.pile) == ("2 K K", "3 3 A", "")

    def test_the_starter_is_turned_once_all_have_laid_and_seat_zero_leads(self):
        game = laid("7")
        assert (game.pile, game.mover, game.state.turns_left) == ("7", 0, 1000)
        assert game.legal() == {"play 7 x1", "play 9 x1"}

    def test_a_starter_two_counts_as_zero(self):
        assert "play 3 x1" in laid("2").legal()

    def test_a_starter_eight_counts_as_eight(self):
        assert laid("8").legal() == {"play 9 x1"}

    def test_a_starter_ten_stays_as_a_ten_and_takes_another(self):
        game = laid("10", hand="9 10 J")
        assert (game.pile, game.legal()) == ("10", {"play 10 x1", "play J x1"})


class TestPlaying:
    def test_a_four_needs_a_four_or_higher(self):
        assert Table("3 4 5", pile="4").legal() == {"play 4 x1", "play 5 x1"}

    @pytest.mark.parametrize("place", range(len(ORDINARY)))
    def test_ranks_run_from_three_up_to_ace(self, place):
        game = Table(" ".join(ORDINARY), pile=ORDINARY[place])
        assert game.legal() == {f"play {rank} x1" for rank in ORDINARY[place:]}

    def test_nobody_picks_up_while_a_card_fits(self):
        assert Table("3 3 2", pile="K").legal() == {"play 2 x1"}

    def test_with_nothing_that_fits_you_pick_up_and_the_next_seat_leads_anything(self):
        game = Table("3 3 3", "3 9 A", pile="2 4", deck="K")
        assert game.legal() == {"pick up"}
        game.play("pick up")
        assert (game.hand(0), game.pile, game.mover) == ("2 3 3 3 4", "", 1)
        assert game.legal() == {"play 3 x1", "play 9 x1", "play A x1"}

    def test_a_player_draws_back_up_to_three(self):
        assert Table("3 4 5", deck="K A").play("play 5 x1").hand(0) == "3 4 K"

    def test_a_hand_of_three_or_more_draws_nothing(self):
        assert Table("3 4 5 6", deck="K A").play("play 5 x1").hand(0) == "3 4 6"

    def test_two_sixes_go_on_a_four_and_draw_two(self):
        game = Table("3 6 6", pile="4", deck="K A Q")
        assert game.legal() == {"play 6 x1", "play 6 x2"}
        assert (game.play("play 6 x2").hand(0), game.pile) == ("3 K A", "4 6 6")

    def test_drawing_stops_when_the_draw_pile_is_gone(self):
        assert Table("6 6 6", deck="K").play("play 6 x3").hand(0) == "K"

    def test_play_goes_up_the_seats_and_round(self):
        game = Table("3 6", "4 7", "5 9")
        assert [game.play(f"play {rank} x1").mover for rank in "345"] == [1, 2, 0]


class TestWildCards:
    @pytest.mark.parametrize("top", RANK_NAMES)
    def test_twos_and_eights_go_on_anything(self, top):
        assert Table("2 8", pile=top).legal() == {"play 2 x1", "play 8 x1"}

    def test_a_two_sets_the_count_to_zero(self):
        game = Table("2 4", "3 3", pile="A").play("play 2 x1")
        assert (game.pile, game.legal()) == ("2 A", {"play 3 x1", "play 3 x2"})

    def test_a_queen_under_an_eight_is_still_the_count(self):
        assert Table("8 4 4", "J K 3", pile="Q").play("play 8 x1").legal() == {"play K x1"}

    def test_an_eight_on_an_eight_passes_it_on_again(self):
        game = Table("8 4", "8 4", "10 J Q", pile="Q").play("play 8 x1", "play 8 x1")
        assert game.legal() == {"play Q x1"}

    def test_an_eight_mirrors_a_low_card_too(self):
        assert Table("8 4", "3 5", pile="5").play("play 8 x1").legal() == {"play 5 x1"}

    def test_an_eight_on_a_two_leaves_the_count_at_zero(self):
        assert Table("8 4", "3", pile="K 2").play("play 8 x1").legal() == {"play 3 x1"}

    @pytest.mark.parametrize("play", ["play 8 x1", "play 8 x2"])
    def test_an_eight_that_starts_a_pile_is_an_eight(self, play):
        assert Table("8 8 4", "7 9").play(play).legal() == {"play 9 x1"}

    @pytest.mark.parametrize("top", ["", "2", "3", "9", "10"])
    def test_a_ten_clears_a_count_of_ten_or_less_and_its_player_goes_again(self, top):
        game = Table("10 3", pile=top)
        cleared = game.state.cleared.count
        game.play("play 10 x1")
        assert (game.pile, game.mover, game.legal()) == ("", 0, {"play 3 x1"})
        assert game.state.cleared.count == cleared + 1 + bool(top)

    @pytest.mark.parametrize("top", ["J", "Q", "K", "A"])
    def test_a_ten_goes_on_a_higher_card_only_under_tens_always(self, top):
        assert Table("10 10 10 10", pile=top).legal() == {"pick up"}
        assert Table("10 3", pile=top, tens_always=True).play("play 10 x1").pile == ""

    @pytest.mark.parametrize(("beneath", "move"), [("Q", "pick up"), ("10", "play 10 x1")])
    def test_a_ten_on_an_eight_goes_by_the_card_beneath(self, beneath, move):
        assert Table("8 3", "10", pile=beneath).play("play 8 x1").legal() == {move}

    @pytest.mark.parametrize("rank", ["2", "6", "8", "A"])
    def test_four_alike_played_together_clear_the_pile(self, rank):
        game = Table(f"{rank} " * 4 + "3", pile="5").play(f"play {rank} x4")
        assert (game.pile, game.mover, game.legal()) == ("", 0, {"play 3 x1"})

    def test_more_than_four_clear_it_too(self):
        assert Table("6 6 6 6 6 3", pile="5", decks=2).play("play 6 x5").pile == ""

    def test_four_alike_from_separate_plays_clear_nothing(self):
        game = Table("6 6 6 3", pile="6").play("play 6 x3")
        assert (game.pile, game.mover) == ("6 6 6 6", 1)

    def test_the_draw_comes_before_the_extra_turn(self):
        assert "play K x1" in Table("10 3 4", deck="K").play("play 10 x1").legal()

    def test_only_a_two_an_eight_or_an_ace_goes_on_an_ace(self):
        game = Table(" ".join(RANK_NAMES), pile="A")
        assert game.legal() == {"play 2 x1", "play 8 x1", "play A x1"}


class TestTableCards:
    def test_face_up_cards_wait_for_an_empty_hand(self):
        assert Table("3 / K A", pile="4").legal() == {"pick up"}

    def test_a_play_takes_cards_from_one_zone(self):
        assert Table("K / K K").legal() == {"play K x1"}

    def test_face_up_cards_are_played_by_the_same_rules(self):
        game = Table("/ 3 K K / 2", pile="4")
        assert game.legal() == {"play K x1", "play K x2"}
        assert game.play("play K x2").face_up(0) == "3"

    def test_face_up_cards_stay_when_their_owner_takes_the_pile(self):
        game = Table("/ 3 4", pile="K").play("pick up")
        assert (game.hand(0), game.face_up(0), game.mover) == ("K", "3 4", 1)

    @pytest.mark.parametrize("card", ["3", "A"])
    def test_face_down_cards_have_one_blind_action(self, card):
        game = Table(f"// {card} 4 5", pile="K")
        assert game.legal() == {"flip"}
        assert game.states.scene(0).prompt == "Flip a face-down card."

    def test_a_flipped_card_that_fits_is_played(self):
        game = Table("// K 3", pile="Q").play("flip")
        assert (game.pile, game.count, game.hand(0), game.mover) == ("Q K", "K", "", 1)

    @pytest.mark.parametrize("card", ["3", "10"])
    def test_one_that_does_not_is_seen_by_all_and_picked_up(self, card):
        game = Table(f"// {card}", pile="Q").play("flip")
        assert (game.hand(0), game.pile, game.mover) == (f"{card} Q", "", 1)
        assert f"player_0 flips {card}" in game.events(1)
        assert spell(game.view(1)["known"][1]) == f"{card} Q"

    def test_flipped_wild_cards_keep_their_powers(self):
        game = Table("// 10 8 2", "Q 3", pile="9").play("flip")
        assert (game.pile, game.mover) == ("", 0)
        assert game.play("flip").count == "8"
        assert game.play("play Q x1", "flip").count == "2"


class TestEnding:
    def test_the_last_player_holding_cards_loses(self):
        game = Table("3", "4 A", "5").play("play 3 x1", "play 4 x1")
        assert not game.state.over
        assert game.play("play 5 x1").payoffs() == [0.5, -1, 0.5]

    def test_a_player_who_is_out_is_skipped(self):
        assert Table("3", "4 A", "5 A").play("play 3 x1", "play 4 x1", "play 5 x1").mover == 1

    def test_going_out_on_a_clear_passes_the_lead(self):
        assert Table("10", "4", "5").play("play 10 x1").mover == 1

    def test_an_empty_hand_is_not_out_while_the_draw_pile_lasts(self):
        assert not Table("3", deck="4").play("play 3 x1").state.over

    def test_plays_pick_ups_and_flips_all_count_as_turns(self):
        game = Table("10 A 3", "4", "// 5 6").play("play 10 x1", "play A x1", "pick up", "flip")
        assert game.state.turns_left == 996

    def test_at_the_limit_holders_lose_and_anyone_out_is_paid_as_usual(self):
        game = Table("3", "4 A", "5 A", max_turns=2).play("play 3 x1", "play 4 x1")
        assert (game.state.stalled, game.payoffs()) == (True, [0.5, -1, -1])

    def test_a_natural_end_is_checked_before_the_limit(self):
        game = Table("3", max_turns=1).play("play 3 x1")
        assert (game.state.stalled, game.payoffs()) == (False, [1, -1])

    def test_the_dead_loop_of_forced_moves_ends_within_one_step(self):
        game = Table("K / 3", "/ 3", "Q / 3", skip_forced=True).play("play K x1")
        assert (game.state.stalled, game.payoffs()) == (True, [-1, -1, -1])

    def test_taking_a_table_card_breaks_that_loop(self):
        game = Table("K / 3", "/ 3", "Q / 3", skip_forced=True, pickup_takes_table_card=True)
        game.play("play K x1")
        while not game.state.over:
            game.play(game.heuristic())
        assert not game.state.stalled


class TestPickUpOptions:
    def test_voluntary_pickup_offers_any_pile_but_an_empty_one(self):
        assert Table("K", pile="4", voluntary_pickup=True).legal() == {"play K x1", "pick up"}
        assert Table("// K", pile="4", voluntary_pickup=True).legal() == {"flip", "pick up"}
        assert Table("K", voluntary_pickup=True).legal() == {"play K x1"}

    def test_with_no_face_up_card_that_fits_you_choose_one_to_take_in_the_same_turn(self):
        game = Table("/ 3 4 4", pile="K", pickup_takes_table_card=True).play("pick up")
        assert game.legal() == {"table 3", "table 4"}
        game.play("table 4")
        assert (game.hand(0), game.face_up(0), game.mover) == ("4 K", "3 4", 1)
        assert (game.state.turns_left, spell(game.view(1)["known"][1])) == (999, "4 K")

    @pytest.mark.parametrize("seat", ["3 / 4", "/ 3 A", "// 3"])
    def test_any_other_pick_up_takes_no_table_card(self, seat):
        game = Table(seat, pile="K", pickup_takes_table_card=True, voluntary_pickup=True)
        assert game.play("pick up").mover == 1

    def test_the_scene_names_the_house_rules_in_force(self):
        assert "House rules" not in Table("3").states.scene(0).table.stats
        stats = Table("3", tens_always=True).states.scene(0).table.stats
        assert stats["House rules"] == "a 10 goes on anything"


class TestHiddenInformation:
    def test_not_even_its_owner_sees_a_face_down_card(self):
        one, other = Table("// 3 4", "A 5", pile="K"), Table("// A 4", "3 5", pile="K")
        assert_twins(one, other, 0)
        assert len(set(one.resampled(0).records["seats"]["face_down"]["cards"][:, 0, 1])) == 4

    def test_nobody_sees_a_pick_before_the_last_is_made(self):
        def history(pick):
            game = Table("2 3 4 K K A", "5 5 6 7 9 9", deck="J", laying=True)
            return game.play("table K", "table K", f"table {pick}")

        assert_twins(history("A"), history("2"), 1)
        shown = history("A").play("table 5", "table 5", "table 6").view(1)["face_up"]
        assert [spell(cards) for cards in shown] == ["5 5 6", "K K A"]

    def test_drawn_cards_are_hidden_from_the_others(self):
        one, other = (Table("3 4 5", deck=deck).play("play 3 x1") for deck in ("K A", "A K"))
        assert one.hand(0) != other.hand(0)
        assert_twins(one, other, 1)

    def test_a_picked_up_pile_is_remembered_as_counts_that_never_go_below_zero(self):
        game = Table("5 5 6", "3 4 4", pile="5 K").play("pick up")
        assert spell(game.view(1)["known"][1]) == "5 K"
        game.play("play 3 x1", "play 5 x2")
        assert spell(game.view(1)["known"][1]) == "K"
        assert game.resampled(1).records["seats"]["hand"]["of"][:, 0, ranks("K")].min() == 1

    def test_unseen_cards_pool_the_draw_pile_face_down_cards_and_unknown_hands(self):
        game = Table("3 / J / 4", "5 / Q / 6", pile="K", deck="7").play("pick up")
        assert spell(game.view(1)["unseen"]) == "3 4 6 7"


class TestHeuristic:
    def test_it_lays_twos_then_eights_then_tens_then_high_cards(self):
        for hand, picks in [("2 3 8 10 K A", "2 8 10"), ("3 4 9 Q K A", "A K Q")]:
            game = Table(hand, "5 5 6 7 9 9", deck="J", laying=True)
            for pick in picks.split():
                assert game.heuristic() == f"table {pick}"
                game.play(f"table {pick}")

    @pytest.mark.parametrize(
        ("hand", "top", "move"),
        [
            ("2 3 6 6 K", "4", "play 6 x2"),
            ("2 8 10 A", "9", "play A x1"),
            ("2 8 10 10 3", "9", "play 10 x1"),
            ("2 8 8 10", "K", "play 8 x1"),
            ("2 2 10", "K", "play 2 x1"),
            ("3", "K", "pick up"),
            ("// 3", "K", "flip"),
        ],
    )
    def test_it_sheds_its_lowest_rank_and_otherwise_one_wild_card(self, hand, top, move):
        assert Table(hand, pile=top, voluntary_pickup=True).heuristic() == move

    def test_it_plays_far_better_than_at_random(self):
        variant = make_variant("dumb_bunny")
        states = States(variant, 400)
        states.start(np.arange(400))
        agents = [make_agent(name, variant, 0) for name in ("heuristic", "random")]
        while not states.over.all():
            for seat, agent in enumerate(agents):
                rows = np.flatnonzero(~states.over & (states.movers == seat))
                states.play(agent.choose(states, rows), rows)
        assert np.mean(states.payoffs()[:, 0] > 0) > 0.8
