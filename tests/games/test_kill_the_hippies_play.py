"""What a seat knows in Kill the Hippies, and how its heuristic plays."""

import numpy as np
import pytest
from hippies_positions import Hippies, same

from bunny_envs.agents import make_agent
from bunny_envs.engine.piles import hand_cards, pile_cards
from bunny_envs.games import make_variant
from bunny_envs.runtime.state.states import States

STEAL = ("play Pass the Plate", "player +1")


def test_twin_deals_resample_equally():
    first = Hippies("Zeal", "Pamphlet", deck="Megaphone, Casserole", to_come="Grand Guru")
    second = Hippies("Zeal", "Casserole", deck="Pamphlet, Kind Word", to_come="Daydreamer")
    for game in (first, second):
        game.end(3).play("draw")
    assert same(first.resampled(0, 5), second.resampled(0, 5))
    assert not same(first.resampled(1, 5), second.resampled(1, 5))


def test_twin_thefts_resample_equally_for_a_bystander_but_not_for_thief_or_victim():
    first = Hippies("Pass the Plate", "Zeal, Pamphlet", "").play(*STEAL)
    for counter in range(20):
        second = Hippies("Pass the Plate", "Zeal, Pamphlet", "")
        second.state.rng.counter = counter
        if second.play(*STEAL).hand(0) != first.hand(0):
            break
    equal = [same(first.resampled(seat, 5), second.resampled(seat, 5)) for seat in range(3)]
    assert equal == [False, False, True]


def test_a_forced_pass_looks_like_a_chosen_one():
    forced = Hippies("Pamphlet, Casserole", skip_forced=True).kill("Pamphlet")
    chosen = Hippies("Pamphlet, Zeal", skip_forced=True).kill("Pamphlet").play("end turn")
    assert same(forced.resampled(1, 5), chosen.resampled(1, 5))


def test_only_the_victim_knows_what_the_thief_now_holds():
    game = Hippies("Pass the Plate", "Zeal", "").play(*STEAL)
    assert (game.known(1, 0), game.known(2, 0)) == (["Zeal"], [])
    assert "player_0 takes Zeal from player_1" in game.events(1)
    assert "player_0 takes a card from player_1" in game.events(2)


def test_a_recovered_relic_is_remembered_until_it_is_played():
    game = Hippies("Rummage Sale, Zeal", discards="Megaphone")
    game.play("play Rummage Sale", "pick Megaphone")
    assert game.known(1, 0) == ["Megaphone"]
    for seed in range(5):
        hand = game.resampled(1, seed).records[0].seats[0].hand
        assert "Megaphone" in game.named(hand_cards(hand))
    assert game.kill("Megaphone").known(1, 0) == []


def test_cards_shuffled_back_into_the_deck_are_remembered():
    game = Hippies("Bake Sale", "Zeal", discards="Casserole, " * 4, rest=False)
    game.play("play Bake Sale")
    casserole = game.names.index("Casserole")
    assert [game.view(seat)["known_in_deck"][casserole] for seat in (0, 1)] == [2, 2]
    for seed in range(5):
        assert pile_cards(game.resampled(1, seed).records[0].deck).count(casserole) >= 2


def test_the_scene_shows_each_seat_what_it_remembers_of_the_draw_pile():
    def remembered(seat):
        zones = {zone.name: zone.cards for zone in game.states.scene(seat).table.zones}
        return [(card.name, card.copies) for card in zones.get("Known in the pile", ())]

    game = Hippies("Bake Sale", "Zeal", discards="Casserole, Pamphlet, " * 3, rest=False)
    assert remembered(0) == []
    game.play("play Bake Sale")
    assert remembered(1) == [("Pamphlet", 1), ("Casserole", 1)]
    assert sorted(name for name, copies in remembered(0) for _ in range(copies)) == game.deck


def test_which_hippies_are_in_the_game_is_hidden_but_a_swapped_one_is_not():
    game = Hippies("Wrong Van").play("play Wrong Van")
    decks = [pile_cards(game.resampled(0, seed).records[0].hippies) for seed in range(20)]
    assert {game.names[deck[-1]] for deck in decks} == {"Bongo Player"}
    assert len({deck[-2] for deck in decks}) > 4


def test_a_resample_puts_no_event_in_a_hand():
    game = Hippies("", "Zeal, Pamphlet, Casserole")
    for seed in range(20):
        states = game.resampled(0, seed)
        assert len(hand_cards(states.records[0].seats[1].hand)) == 3
        assert states.census()[0].tolist() == game.variant.game_spec.copies


def test_the_observation_does_the_sums_for_the_viewer():
    game = Hippies("Zeal, Megaphone, Hymn Book", "Lawn Mower").play("play Zeal")
    view = game.view(0)
    assert view["best"].tolist() == [3, 3]
    assert [game.named(np.flatnonzero(side)) for side in view["finishers"]] == [["Megaphone"]] * 2
    view = game.play("play Hymn Book").view(1)
    assert (view["adds"].tolist(), view["turn"].tolist()) == ([2, 4], [0, 1])


def test_a_rivals_double_does_not_make_your_relics_finishers():
    game = Hippies("Zeal, Pamphlet", "Megaphone, Lawn Mower").play("play Zeal")
    finishers = [game.named(np.flatnonzero(side)) for side in game.view(1)["finishers"]]
    assert finishers == [[], ["Lawn Mower"]]


def turn_of_heuristic(game):
    seat, moves = game.mover, []
    while game.state.turn == seat and not game.state.over:
        moves.append(game.heuristic())
        game.play(moves[-1])
    return ", ".join(moves)


@pytest.mark.parametrize(
    ("hand", "moves"),
    [
        ("Runaway Bus, Lawn Mower", "play Lawn Mower, kill side"),
        ("Lawn Mower, Sunday Best, Kind Word", "play Kind Word, play Sunday Best, convert side"),
        ("Zeal, Casserole, Pipe Organ", "play Zeal, play Casserole, convert side"),
        (
            "Stern Lecture, Garden Hose",
            "play Stern Lecture, kill side, play Garden Hose, kill side",
        ),
        (
            "Both Hands, Hymn Book, Garden Hose",
            "play Both Hands, play Hymn Book, kill side, play Garden Hose, kill side",
        ),
    ],
)
def test_the_heuristic_finishes_with_the_cheapest_combination_convert_first(hand, moves):
    assert turn_of_heuristic(Hippies(hand)) == moves


def test_the_heuristic_always_draws():
    assert Hippies().end(2).heuristic() == "draw"


def test_the_heuristic_attacks_the_leader_and_aims_its_deeds_there():
    game = Hippies(
        "Choir of Angels",
        "Lawn Mower",
        "Hymn Book, Committee Duty",
        to_come="Daydreamer, Grand Guru",
    )
    game.convert("Choir of Angels").kill("Lawn Mower")
    assert turn_of_heuristic(game) == "play Hymn Book, hippie #1, play Committee Duty, player +1"


def test_the_heuristic_weakens_the_hippie_only_from_a_full_hand_and_only_a_little():
    five = "Pamphlet, " * 4 + "Hymn Book"
    assert turn_of_heuristic(Hippies(five)) == "end turn"
    assert turn_of_heuristic(Hippies(five + ", Wrong Van")).startswith("play Hymn Book, convert")
    assert turn_of_heuristic(Hippies("Pamphlet, Church Bell, " * 3)) == "end turn"


def test_the_heuristic_averts_a_stall():
    game = Hippies("Pamphlet", rest=False)
    assert game.heuristic() == "end turn"
    assert game.end(2).heuristic() == "play Pamphlet"


def games(players, count=400):
    states = States(make_variant("kill_the_hippies", num_players=players), count)
    states.start(np.arange(count))
    return states


def play_out(states, choose):
    while len(rows := np.flatnonzero(~states.over)):
        states.play(choose(rows), rows)
    return states


@pytest.mark.parametrize(("players", "turns"), [(2, 19), (4, 38)])
def test_sensible_games_are_short_and_never_stall(players, turns):
    states = games(players)
    agent = make_agent("heuristic", states.variant, 0)
    play_out(states, lambda rows: agent.act_batch(states, rows))
    played = states.variant.max_turns - states.records["turns_left"] + 1
    assert played.mean() == pytest.approx(turns, rel=0.1)
    assert not states.stalled.any()


def test_the_heuristic_almost_always_beats_random_play():
    states = games(2)
    agents = [make_agent(name, states.variant, 0) for name in ("random", "heuristic")]
    play_out(
        states,
        lambda rows: np.choose(states.movers[rows], [a.act_batch(states, rows) for a in agents]),
    )
    assert (states.payoffs()[:, 1] == 1).mean() > 0.95
