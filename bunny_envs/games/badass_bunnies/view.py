"""What a seat knows in Badass Bunnies, and what it does not."""

from typing import Annotated

import numpy as np

from bunny_envs.engine import (
    UNKNOWN,
    Array,
    Axis,
    Fact,
    Grid,
    Record,
    kernel,
    piles,
    seat_after,
    steps_to,
)
from bunny_envs.engine.ledger import forget_others, remembered
from bunny_envs.games.badass_bunnies import memory
from bunny_envs.games.badass_bunnies.guessing import fill_gaps
from bunny_envs.games.badass_bunnies.rules import peek
from bunny_envs.games.badass_bunnies.state import (
    BUNNIES,
    COST,
    FOR_SALE,
    FOXES_TO_BUST,
    IN_BOX,
    KINDS,
    MAX_PLAYERS,
    PRINTED,
    SLEEPERS_TO_GIVE_OWN,
    Kind,
    Phase,
    Setup,
    State,
)

KIND = Axis("kinds", KINDS, first_card=0)
WARE = Axis("for sale", FOR_SALE, first_card=0)
PHASE = Axis("phases", Phase.DONE)
SEAT = Axis("players", MAX_PLAYERS)

COPIES = max(IN_BOX)
CARDS = sum(IN_BOX[:KINDS])
ALL_BUNNIES = sum(card.in_box * card.bunnies for card in PRINTED.values())
ALL_CARROTS = sum(card.in_box * card.carrots for card in PRINTED.values())
FOXES, GUNS, THIEVES = IN_BOX[Kind.NASTY_FOX], IN_BOX[Kind.GUN], IN_BOX[Kind.STEALING]
PERCENT = 100


class View(Record):
    """No scale depends on the target, so a policy trained on one target can play another."""

    phase: Annotated[Array[int], Fact("Revealing, stealing, buying or giving, one-hot", 1, PHASE)]
    row: Annotated[Array[int], Fact("The cards revealed this turn", COPIES, KIND)]
    bunnies: Annotated[int, Fact("Bunnies in the row", ALL_BUNNIES)]
    short: Annotated[int, Fact("Bunnies it lacks for the target or `best`, capped at 10", 10)]
    ahead: Annotated[int, Fact("Bunnies it has beyond that, capped at 5", 5)]
    carrots: Annotated[int, Fact("Carrots left to spend", ALL_CARROTS)]
    affords: Annotated[Array[int], Fact("Whether they cover each card's cost", 1, WARE)]
    live_foxes: Annotated[int, Fact("Nasty Foxes in the row under no Gun", FOXES_TO_BUST)]
    free_guns: Annotated[int, Fact("Guns in the row with no fox under them", GUNS)]
    steals: Annotated[int, Fact("Steals left to use", THIEVES)]
    scouting: Annotated[int, Fact("A Scout shows the turn's player the next card", 1)]
    top_card: Annotated[Array[int], Fact("The card that your Scout sees, one-hot", 1, KIND)]
    fewest_foxes: Annotated[int, Fact("The fewest foxes that can be left to reveal", FOXES)]
    most_foxes: Annotated[int, Fact("The most that can be, as far as you know", FOXES)]
    risk: Annotated[
        int, Fact("Your estimate that the next card busts, in percent", PERCENT, told=True)
    ]
    target: Annotated[int, Fact("The target, capped at 20", 20)]
    last_round: Annotated[int, Fact("Somebody has reached the target", 1)]
    best: Annotated[int, Fact("The best count of the last round", ALL_BUNNIES)]
    seats_to_come: Annotated[int, Fact("Turns in the round after this one", "others", told=True)]
    turns_left: Annotated[int, Fact("Turns until the game stalls", "max_turns")]
    supply: Annotated[Array[int], Fact("The supply", COPIES, KIND)]
    turn: Annotated[Array[int], Fact("Whose turn it is, one-hot", 1, SEAT)]
    deck_sizes: Annotated[Array[int], Fact("Face-down cards in each deck", CARDS, SEAT)]
    gaps: Annotated[Array[int], Fact("How many of those you cannot name", CARDS, SEAT)]
    sleeping_foxes: Annotated[
        Array[int], Fact("Each seat's Sleeping Foxes", SLEEPERS_TO_GIVE_OWN, SEAT)
    ]
    scores: Annotated[Array[int], Fact("The count of each seat's latest turn", ALL_BUNNIES, SEAT)]
    known_bunnies: Annotated[Array[int], Fact("Bunnies in `known`, capped at 30", 30, SEAT)]
    known_foxes: Annotated[Array[int], Fact("Nasty Foxes in `known`", FOXES, SEAT)]
    known_guns: Annotated[Array[int], Fact("Guns in `known`", GUNS, SEAT)]
    known: Annotated[
        Grid[int], Fact("Cards you know each seat to own, row included", COPIES, SEAT, KIND)
    ]
    doubtful: Annotated[
        Grid[int],
        Fact("Further copies that each seat may own, after steals", COPIES, SEAT, KIND, told=True),
    ]


class Secrets(Record):
    top_card: Annotated[Array[int], Fact("The next card to be revealed, one-hot", 1, KIND)]
    decks: Annotated[Grid[int], Fact("Each seat's face-down cards", COPIES, SEAT, KIND)]


@kernel
def observe(state: State, setup: Setup, viewer: int, view: View) -> None:
    observe_turn(state, setup, view)
    turn = steps_to(state, viewer, state.mover)
    view.turn[turn] = 1

    for step in range(state.players):
        seat = seat_after(state, viewer, step)
        player = state.seats[seat]
        gaps, bunnies = np.int16(memory.cards_owned(state, seat)), np.int16(0)
        for card in range(KINDS):  # in 16 bits, the kinds make one vector
            known = remembered(state.fewest, viewer, seat, card)
            view.known[step, card] = known
            gaps = np.int16(gaps - known)
            bunnies = np.int16(bunnies + known * BUNNIES[card])
        for card in range(KINDS):
            view.doubtful[step, card] = memory.doubtful(state, viewer, seat, card)
        view.gaps[step] = int(gaps)
        view.known_bunnies[step] = int(bunnies)
        view.known_foxes[step] = view.known[step, Kind.NASTY_FOX]
        view.known_guns[step] = view.known[step, Kind.GUN]
        view.deck_sizes[step] = player.deck.count
        view.sleeping_foxes[step] = player.sleeping_foxes
        view.scores[step] = player.score

    if state.phase == Phase.REVEALING:
        view.fewest_foxes = memory.known_in_deck(state, viewer, state.mover, Kind.NASTY_FOX)
        view.most_foxes = view.fewest_foxes + view.doubtful[turn, Kind.NASTY_FOX]
        view.risk = int(PERCENT * memory.bust_risk(state, viewer) + 0.5)
        if memory.sees_top_card(state, viewer):
            view.top_card[state.top_card] = 1


@kernel
def observe_turn(state: State, setup: Setup, view: View) -> None:
    """The part of the view that is the same for every seat."""
    turn = state.turn
    if state.phase != Phase.DONE:
        view.phase[state.phase] = 1
    for card in range(KINDS):
        view.row[card] = turn.row.of[card]
        view.supply[card] = state.supply.of[card]
    for card in range(FOR_SALE):
        view.affords[card] = turn.carrots >= COST[card]
    lead = turn.bunnies - max(setup.target, state.best)
    view.bunnies = turn.bunnies
    view.short = max(-lead, 0)
    view.ahead = max(lead, 0)
    view.carrots = turn.carrots
    view.live_foxes = turn.live_foxes
    view.free_guns = turn.free_guns
    view.steals = turn.steals
    view.scouting = memory.is_scouting(state)
    view.target = setup.target
    view.last_round = state.best > 0
    view.best = state.best
    view.seats_to_come = state.players - 1 - state.mover
    view.turns_left = state.turns_left


@kernel
def expose(state: State, setup: Setup, viewer: int, secrets: Secrets) -> None:
    if state.phase == Phase.REVEALING:
        secrets.top_card[state.top_card] = 1
    for step in range(state.players):
        deck = state.seats[seat_after(state, viewer, step)].deck
        for card in range(KINDS):
            secrets.decks[step, card] = deck.of[card]


@kernel
def forget(state: State, setup: Setup, viewer: int) -> None:
    forget_others(state.fewest, viewer)
    forget_others(state.most, viewer)
    for seat in range(state.players):  # its own too: a victim is not told what it lost
        for card in range(KINDS):
            state.seats[seat].deck.of[card] = memory.known_in_deck(state, viewer, seat, card)
    if state.phase == Phase.REVEALING and not memory.sees_top_card(state, viewer):
        state.top_card = UNKNOWN


@kernel
def redraw(state: State, setup: Setup, viewer: int) -> None:
    fill_gaps(state, setup, viewer)
    if state.top_card == UNKNOWN:
        state.top_card = piles.random_card(state.seats[state.mover].deck, state.rng)
        if memory.is_scouting(state):
            peek(state, setup)
