"""What each seat knows in Badass Bunnies, above all after steals."""

import numpy as np
import pytest
from badass_positions import LETTERS, START, Table, spell
from hypothesis import given
from hypothesis import strategies as st
from positions import same_games

from bunny_envs.agents import make_agent
from bunny_envs.games import make_variant
from bunny_envs.games.badass_bunnies.state import Kind
from bunny_envs.runtime.state.states import States


def robbed(letter):
    """Seat 0 has stolen from seat 1, and may still buy."""
    return Table("CCTF", "CHHGFF", START).turn("CCT").steal(1, letter)


def next_turn(game, first):
    """Buy nothing, and let the next turn begin with this card."""
    return game.rig("stop buying", lambda game: spell(game.state.turn.row.of) == first)


def resampled(game, seat, count=200):
    states = game.states.take([0] * count)
    states.resample(seat, np.arange(count))
    return states


def decks(states, seat):
    return {spell(deck) for deck in states.records["seats"]["deck"]["of"][:, seat]}


def assert_twins(one, other, seat):
    assert np.array_equal(one.states.observe(seats=seat), other.states.observe(seats=seat))
    assert one.states.frame(seat) == other.states.frame(seat)
    assert one.events(seat) == other.events(seat)
    assert same_games(resampled(one, seat, 20), resampled(other, seat, 20))


def test_every_deck_is_public_until_a_steal():
    game = Table("CCHF", START, "GF").turn("CC").play("buy Carrot")
    for viewer in range(3):
        known = [game.bounds(viewer, owner) for owner in range(3)]
        assert known == [("CCCHF", ""), (START, ""), ("GF", "")]


def test_nobody_may_look_through_a_deck():
    one, other = Table().scout("C", sees="F"), Table().scout("C", sees="H")
    assert_twins(one, other, 0)
    assert one.legal() == other.legal()
    assert {LETTERS[card] for card in resampled(one, 0).records["top_card"]} == set("CHF")


def test_the_thief_sees_the_stolen_card():
    game = robbed("G")
    assert (game.bounds(0, 0), game.bounds(0, 1)) == (("CCTGF", ""), ("CHHFF", ""))
    assert game.events(0)[-1] == "player_0 steals Bunny with Gun from player_1"
    assert decks(resampled(game, 0), 1) == {"CHHFF"}


@pytest.mark.parametrize("viewer", [1, 2])
def test_neither_the_victim_nor_an_onlooker_sees_it(viewer):
    game = robbed("G")
    assert (game.bounds(viewer, 0), game.bounds(viewer, 1)) == (("CCTF", "CHGF"), ("HF", "CHGF"))
    assert game.events(viewer)[-1] == "player_0 steals a card from player_1"
    assert decks(resampled(game, viewer), 1) == {"HHGFF", "CHGFF", "CHHFF", "CHHGF"}
    assert_twins(game, robbed("F"), viewer)


def test_the_victims_odds_and_its_heuristic_do_not_give_the_stolen_card_away():
    one, other = (next_turn(robbed(letter), first="F") for letter in "FG")
    assert_twins(one, other, 1)
    view = one.view(1)
    assert (view["fewest_foxes"], view["most_foxes"], view["risk"]) == (0, 1, 19)
    assert one.heuristic() == other.heuristic()
    assert (one.view(0)["risk"], other.view(0)["risk"]) == (0, 25)  # the thief knows


def test_a_revealed_card_teaches_everyone_that_it_was_not_the_one_stolen():
    game = next_turn(robbed("G"), first="C")
    for viewer in (1, 2):
        assert (game.bounds(viewer, 0), game.bounds(viewer, 1)) == (("CCTF", "HGF"), ("CHF", "HGF"))


def test_the_last_candidate_left_must_be_the_stolen_card():
    game = next_turn(robbed("G"), first="C").reveal("HHF")
    assert game.bounds(2, 0) == ("CCTF", "GF")
    assert game.reveal("F").bounds(2, 0) == ("CCTGF", "")


def test_the_thief_revealing_the_loot_tells_the_victim_its_whole_deck():
    game = next_turn(robbed("G"), first="H").play("stop")
    game.rig("stop", lambda game: spell(game.state.turn.row.of) == "G")
    assert game.bounds(1, 1) == ("CHHFF", "")


def test_a_steal_from_a_deck_of_one_kind_hides_nothing():
    assert Table("TF", "HHH").turn("T").steal(1, "H").bounds(1, 0) == ("HTF", "")


def test_cards_never_pass_between_two_victims_in_a_resample():
    game = Table("CCTTF", "CHF", "LGB").turn("CCTT").steal(1, "H").steal(2, "G")
    states = resampled(game, 1)
    assert decks(states, 1) == {"CH", "CF", "HF"}
    assert decks(states, 2) == {"LG", "LB", "GB"}


def test_only_the_scouts_owner_sees_the_top_card():
    one, other = (Table("CHSF").scout("S", sees=letter) for letter in "FH")
    assert one.events(0)[-1] == "player_0 scouts Nasty Fox"
    assert one.events(1)[-1] == "player_0 scouts a card"
    assert_twins(one, other, 1)
    assert set(resampled(one, 0).records["top_card"]) == {Kind.NASTY_FOX}
    assert len(set(resampled(one, 1).records["top_card"])) == 3


def test_a_card_scouted_and_put_back_is_remembered_by_its_owner_alone():
    def history(seen):
        game = next_turn(Table("CCTF", "CCHSGF", START).turn("CCT").steal(1, "F"), first="C")
        return game.reveal("C").scout("S", seen).play("stop")

    game = history("G")
    assert game.bounds(1, 1) == ("CCSG", "HF")
    assert game.bounds(2, 1) == ("CCS", "HGF")
    assert all("G" in deck for deck in decks(resampled(game, 1), 1))
    assert_twins(game, history("H"), 2)


def assert_bounds_hold(states):
    """Every page brackets the truth, and no seat knows less than the public."""
    records, players = states.records, states.variant.players
    owned = records["seats"]["deck"]["of"][:, :players].copy()
    owned[states.all_rows, states.movers] += records["turn"]["row"]["of"]
    fewest, most = (records[name][:, : players + 1, :players] for name in ("fewest", "most"))
    assert ((fewest <= owned[:, None]) & (owned[:, None] <= most)).all()
    assert ((fewest >= fewest[:, :1]) & (most <= most[:, :1])).all()
    assert (states.census() == states.variant.game_spec.copies).all()
    sizes = records["seats"]["deck"]
    assert np.array_equal(sizes["of"].sum(axis=2), sizes["count"])


@given(players=st.integers(2, 4), seed=st.integers(0, 2**32), steps=st.integers(20, 300))
def test_memory_stays_true_and_resamples_keep_to_it_when_thieves_run_riot(players, seed, steps):
    table = Table("CHTTSF", *["CHLSGF", "CHBTFF", "CCHTSG"][: players - 1][::-1], target=100)
    states = table.states.take([0] * 16)
    states.records["rng"]["counter"] = seed + np.arange(16)
    states.relist()
    random = np.random.default_rng(seed)
    eager = [name.startswith(("reveal", "steal")) for name in table.variant.action_names]
    for _ in range(steps):
        weights = states.masks() * random.random((16, len(eager))) * (1 + 2 * np.array(eager))
        states.play(weights.argmax(axis=1)[~states.over], ~states.over)
    assert_bounds_hold(states)

    viewer = seed % players
    once, twice = states.take(), states.take()
    once.resample(viewer, seed)
    assert_bounds_hold(once)
    assert np.array_equal(once.observe(seats=viewer), states.observe(seats=viewer))
    twice.resample(viewer, seed + 1)
    twice.resample(viewer, seed)
    assert same_games(once, twice)


@pytest.mark.parametrize(("players", "rounds"), [(2, 14), (3, 12), (4, 11)])
def test_heuristics_finish_in_about_a_dozen_rounds_with_nothing_lost(players, rounds):
    variant = make_variant("badass_bunnies", num_players=players)
    states, agent = States(variant, 200), make_agent("heuristic", variant, 0)
    states.start(np.arange(200))
    while len(rows := np.flatnonzero(~states.over)):
        states.play(agent.choose(states, rows), rows)
    assert_bounds_hold(states)
    assert not states.stalled.any()
    assert 100 - states.records["turns_left"].mean() / players == pytest.approx(rounds, abs=1)
