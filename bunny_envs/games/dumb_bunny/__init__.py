"""Dumb Bunny: a shedding game for 2 to 17 players, with one loser."""

from typing import Any

from bunny_envs.engine import Game, GameSpec
from bunny_envs.engine.game import parts_in
from bunny_envs.games.dumb_bunny import heuristic, rules, view, wording
from bunny_envs.games.dumb_bunny.narrator import DumbBunnyNarrator
from bunny_envs.games.dumb_bunny.state import (
    DECK,
    MAX_PLAYERS,
    RANKS,
    SUITS,
    Options,
    Setup,
    fewest_decks,
)

TURNS_PER_DECK = 1000


def make_spec(options: Options) -> GameSpec:
    decks = options.decks or fewest_decks(options.num_players)
    copies = SUITS * decks
    setup = Setup.new()
    setup.copies = copies
    setup.tens_always = options.tens_always
    setup.voluntary_pickup = options.voluntary_pickup
    setup.pickup_takes_table_card = options.pickup_takes_table_card
    return GameSpec(
        setup,
        max_turns=TURNS_PER_DECK * decks,
        actions=wording.action_names(copies),
        cards=wording.cards(options.tens_always),
        copies=[copies] * RANKS,
        sizes={"copies": copies, "cards": DECK * decks, "ranks": RANKS},
    )


def stats(states: Any, spec: GameSpec) -> dict[str, Any]:
    seats = states.seats
    return {
        "cards": seats.hand.count + seats.face_up.count + seats.face_down.count,
        "hand": seats.hand.count,
        "face_up": seats.face_up.count,
        "face_down": seats.face_down.count,
    }


GAME = Game(
    name="dumb_bunny",
    title="Dumb Bunny",
    summary=wording.SUMMARY,
    players=range(2, MAX_PLAYERS + 1),
    benchmark_players=(2, 4),
    one_loser=True,
    options=Options,
    make_spec=make_spec,
    stats=stats,
    events=wording.EVENTS,
    unobserved=("top_card",),
    scene=wording.scene,
    narrator=DumbBunnyNarrator(),
    **parts_in(rules, view, heuristic),
)
