"""Evil Baby Orphanage: what a seat knows, how it is shown, and how the heuristic plays."""

import numpy as np
import pytest
from orphanage_positions import LEFT, RIGHT, Orphanages

from bunny_envs.agents import make_agent
from bunny_envs.engine.piles import pile_cards
from bunny_envs.engine.records import leaves
from bunny_envs.games import make_variant
from bunny_envs.runtime.state.states import States

AT_TARGET = "Dracula, Hydra, Hyde"


def resampled(game, seat, seed=7):
    states = game.states.take()
    states.resample(seat, seed)
    return states


def look_alike(first, second, seat):
    """Whether two games give a seat the same observation, frame and resample."""
    fields = zip(*(leaves(resampled(game, seat).records) for game in (first, second)), strict=True)
    return (
        all(np.array_equal(one, other) for (_, one), (_, other) in fields)
        and np.array_equal(first.states.observe(seats=seat), second.states.observe(seats=seat))
        and first.states.frame(seat) == second.states.frame(seat)
    )


# Hidden information


def test_a_card_drawn_by_babbling_is_seen_only_by_its_drawer():
    twins = [
        Orphanages(lines=["Iago"], nanny=f"{top}, Lullaby").play("pass")
        for top in ("Mix-Up", "Playpen")
    ]
    assert [look_alike(*twins, seat) for seat in range(3)] == [True, False, True]


def test_the_next_stream_card_is_hidden_while_an_end_is_chosen():
    twins = [
        Orphanages(["Midas"], babies=top).play("pass", "choose Iago") for top in ("Hook", "Nero")
    ]
    assert look_alike(*twins, 0)
    assert not look_alike(*(game.play("left end") for game in twins), 0)


def test_a_forced_pass_looks_like_a_chosen_one():
    twins = [Orphanages(hands=["Nap Time", held]) for held in ("Stern Look", "Playpen")]
    assert look_alike(*(game.play("play Nap Time") for game in twins), 0)
    assert look_alike(*(game.play("pass") for game in twins), 0)


def test_a_waiting_seat_cannot_tell_who_is_being_asked():
    game = Orphanages(hands=["Nap Time", "Stern Look", "Stern Look"]).play("play Nap Time")
    before = game.states.observe(seats=0), game.states.frame(0)
    assert game.play("pass").mover == 2
    assert np.array_equal(game.states.observe(seats=0), before[0])
    assert game.states.frame(0) == before[1]


def test_cards_put_under_the_baby_deck_are_remembered_in_order():
    game = Orphanages(hands=["Time Ripple"]).play("play Time Ripple")
    deck, other = game.state.baby_deck, resampled(game, 1).records[0].baby_deck
    assert pile_cards(other)[:3] == pile_cards(deck)[:3]
    assert pile_cards(other)[3:] != pile_cards(deck)[3:]
    assert game.view(1)["buried"].sum() == 3


def test_a_buried_card_is_known_when_it_reaches_the_top():
    game = Orphanages(hands=["Time Ripple"], babies="Hydra", only_these=["babies"])
    assert game.view(1)["next_card"] == 0
    pandora = game.names.index("Pandora") - game.variant.game_spec.setup.nanny_kinds + 1
    assert game.play("play Time Ripple").view(1)["next_card"] == pandora


def reshuffled(seed):
    """Seat 0 has drawn four cards from a new deck made of all the Teddy Bears and Tin Drums."""
    dealt = Orphanages()
    held = [dealt.names[kind] for kind in pile_cards(dealt.state.nanny_deck) if kind > 1]
    hands = ["", ", ".join(held[:16]), ", ".join(held[16:])]
    spent = ", ".join(["Teddy Bear"] * 12 + ["Tin Drum"] * 10)
    return Orphanages(hands=hands, spent=spent, seed=seed).play("pass").end_turn()


def test_a_reshuffled_deck_is_remembered_as_lower_bounds():
    game = reshuffled(seed=1)
    drawn = np.asarray(game.state.seats[0].hand.of[:2])
    assert game.view(0)["known_in_deck"][:2].tolist() == ([12, 10] - drawn).tolist()
    assert game.view(1)["known_in_deck"][:2].tolist() == [12 - 4, 10 - 4]
    for seed in range(10):
        deck = pile_cards(resampled(game, 1, seed).records[0].nanny_deck)
        assert deck.count(0) >= 8
        assert deck.count(1) >= 6


def test_what_a_seat_drew_after_a_reshuffle_is_private():
    games = {game.hands()[0]: game for game in map(reshuffled, range(6))}
    first, second, *_ = games.values()
    assert look_alike(first, second, 1)


def test_the_observation_is_relative_to_the_viewer():
    game = Orphanages(lines=["Hydra", "Midas, Hook", AT_TARGET], toys=["", "Jack-in-a-Box"])
    view = game.view(1)
    assert view["mischief"].tolist() == [3, 10, 4]
    assert view["at_target"].tolist() == [0, 1, 0]
    assert view["turn"].tolist() == [0, 0, 1]
    assert view["symbols"][0].tolist() == [0, 0, 2, 0, 0]
    assert view["good_toys"].tolist() == view["bad_toys"].tolist() == [1, 0, 0]


def test_the_order_of_a_line_is_observed():
    first, second = (
        Orphanages(lines=["", line]).view(0) for line in ("Midas, Hook", "Hook, Midas")
    )
    assert first["order"][1, :2].tolist() == second["order"][1, 1::-1].tolist()
    assert first["order"][1, 0] != first["order"][1, 1]


def test_a_window_shows_what_is_at_stake():
    game = Orphanages(lines=["Midas", "", "Hook, Hydra"], hands=["Mix-Up", "Playpen"])
    view = game.play("play Mix-Up", "choose Midas", RIGHT, "choose Hydra").view(1)
    assert view["focus_mischief"].tolist() == [0, 4, 1]
    assert view["focus_place"].tolist() == [0, 2, 1]
    assert (view["actor"].tolist(), view["target"].tolist()) == ([0, 0, 1], [0, 1, 0])


def test_every_move_that_names_a_card_lies_on_a_card_in_the_scene():
    states = States(make_variant("evil_baby_orphanage"), 1)
    agent = make_agent("random", states.variant, 0)
    verbs = set()
    for seed in range(12):
        states.start(seed)
        while not states.over[0]:
            scene = states.scene(int(states.movers[0]))
            zones = [zone for area in (scene.table, *scene.seats) for zone in area.zones]
            shown = {move for zone in zones for card in zone.cards for move in card.moves}
            for name in (states.variant.action_names[action] for action in states.legal()):
                if name.split()[0] in ("play", "discard", "spend", "choose", "copy"):
                    verbs.add(name.split()[0])
                    assert name in shown
            assert scene.prompt
            states.play([agent.act(states)])
    assert len(verbs) == 5


# The heuristic


def test_the_heuristic_adopts_the_most_mischief_discounting_biter_and_creepy():
    assert (
        Orphanages(stream="Yaga, Caligula, Dracula").play("pass").heuristic() == "choose Caligula"
    )
    assert Orphanages(stream="Midas, Hydra, Hook").play("pass").heuristic() == "choose Hydra"


def test_the_heuristic_takes_the_best_baby_in_reach():
    game = Orphanages(lines=["", "Midas", "Hook, Iago"], hands=["Lollipop Lure"])
    for move in ("play Lollipop Lure", RIGHT, "choose Hook"):
        assert game.heuristic() == move
        game.play(move)


@pytest.mark.parametrize(("theirs", "move"), [("Hydra", "play Mix-Up"), ("Nero", "pass")])
def test_the_heuristic_swaps_only_for_a_gain(theirs, move):
    assert Orphanages(lines=["Hook", theirs], hands=["Mix-Up"]).heuristic() == move


@pytest.mark.parametrize(("line", "move"), [("Phantom", "play Teddy Bear"), ("Goliath", "pass")])
def test_the_heuristic_keeps_toys_in_hand_until_it_needs_them(line, move):
    assert Orphanages(lines=[line], hands=["Teddy Bear"]).heuristic() == move


@pytest.mark.parametrize(("line", "move"), [("Fenrir", "spend Teddy Bear"), ("Caligula", "pass")])
def test_the_heuristic_supervises_only_biter_and_creepy(line, move):
    assert Orphanages(lines=[line], toys=["Teddy Bear"]).play("pass").heuristic() == move


@pytest.mark.parametrize("card", ["Tin Drum", "Long Time-Out"])
def test_the_heuristic_saves_bad_toys_and_burying_for_a_player_at_the_target(card):
    assert Orphanages(lines=["", "Dracula, Hydra"], hands=[card]).heuristic() == "pass"
    assert Orphanages(lines=["", AT_TARGET], hands=[card]).heuristic() == f"play {card}"


def test_the_heuristic_gives_the_least_mischief_to_the_neighbour_with_less():
    game = Orphanages(lines=["Fenrir, Hook, Midas", "Hydra", "Nero"]).play("pass")
    assert game.heuristic() == "choose Midas"
    assert game.play("choose Midas").heuristic() == RIGHT


@pytest.mark.parametrize(("side", "move"), [(LEFT, "play Stern Look"), (RIGHT, "pass")])
def test_the_heuristic_cancels_only_what_is_aimed_at_it(side, move):
    game = Orphanages(lines=["", "Hook", "Hook"], hands=["Lollipop Lure", "Stern Look"])
    assert game.play("play Lollipop Lure", side, "choose Hook").heuristic() == move
