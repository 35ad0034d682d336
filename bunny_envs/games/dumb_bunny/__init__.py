"""Dumb Bunny: a shedding game for 2 to 17 players, with one loser."""

from typing import Any

from bunny_envs.engine import Game, GameSpec
from bunny_envs.engine.game import parts_in
from bunny_envs.games.dumb_bunny import heuristic, rules, view, wording
from bunny_envs.games.dumb_bunny.narrator import DumbBunnyNarrator
from bunny_envs.games.dumb_bunny.state import (
    HAND_CARDS,
    MAX_PLAYERS,
    RANKS,
    SUITS,
    TABLE_CARDS,
    Options,
    Setup,
    fewest_decks,
)

TURNS_PER_DECK = 1000


def make_spec(options: Options) -> GameSpec:
    decks = options.decks or fewest_decks(options.num_players)
    setup = Setup.new()
    setup.table_cards, setup.hand_cards = TABLE_CARDS, HAND_CARDS
    setup.tens_always = options.tens_always
    setup.voluntary_pickup = options.voluntary_pickup
    setup.pickup_takes_table_card = options.pickup_takes_table_card
    return spec_with(setup, [SUITS * decks] * RANKS, TURNS_PER_DECK * decks)


def spec_with(setup: Setup, copies: list[int], max_turns: int) -> GameSpec:
    """The spec of a deck that has this many `copies` of each rank."""
    for rank, count in enumerate(copies):
        setup.copies[rank] = count
    return GameSpec(
        setup,
        max_turns=max_turns,
        actions=wording.action_names(copies),
        cards=wording.cards(setup.tens_always),
        copies=copies,
        sizes={"copies": max(copies), "cards": sum(copies), "ranks": RANKS},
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
