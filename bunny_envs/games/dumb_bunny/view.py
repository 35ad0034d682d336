"""What a seat knows in Dumb Bunny, and what it does not."""

from typing import Annotated

from bunny_envs.engine import (
    Array,
    Axis,
    Fact,
    Grid,
    Record,
    Tally,
    clear,
    kernel,
    piles,
    seat_after,
    steps_to,
)
from bunny_envs.engine.ledger import erase_hand, remembered
from bunny_envs.games.dumb_bunny.rules import census
from bunny_envs.games.dumb_bunny.state import (
    HAND_CARDS,
    MAX_PLAYERS,
    RANK_SLOTS,
    RANKS,
    TABLE_CARDS,
    Deck,
    Phase,
    Setup,
    State,
)

RANK = Axis("ranks", RANK_SLOTS, first_card=0)
SEAT = Axis("players", MAX_PLAYERS)
OTHER = Axis("others", MAX_PLAYERS - 1)


class View(Record):
    hand: Annotated[Array[int], Fact("Your hand", "copies", RANK)]
    to_beat: Annotated[Array[int], Fact("The count, one-hot; 2 stands for zero", 1, RANK)]
    pile: Annotated[Array[int], Fact("The pile", "copies", RANK)]
    unseen: Annotated[
        Array[int], Fact("Cards whose place you do not know", "copies", RANK, told=True)
    ]
    pile_size: Annotated[int, Fact("Cards in the pile", "cards")]
    deck_size: Annotated[int, Fact("Cards left to draw", "cards")]
    laying: Annotated[int, Fact("Face-up cards are being chosen", 1)]
    taking: Annotated[int, Fact("A face-up card is being chosen to go with the pile", 1)]
    turns_left: Annotated[int, Fact("Turns until the game stalls", "max_turns")]
    turn: Annotated[Array[int], Fact("Whose turn it is, one-hot", 1, SEAT)]
    hand_sizes: Annotated[Array[int], Fact("Cards in each hand", "cards", SEAT)]
    face_down: Annotated[Array[int], Fact("Each seat's face-down cards", TABLE_CARDS, SEAT)]
    face_up: Annotated[Grid[int], Fact("Each seat's face-up cards", TABLE_CARDS, SEAT, RANK)]
    known: Annotated[
        Grid[int], Fact("Cards that all saw go into each hand", "copies", SEAT, RANK, told=True)
    ]


class Secrets(Record):
    next_draws: Annotated[
        Grid[int], Fact("The top of the draw pile, one-hot", 1, Axis("depth", HAND_CARDS), RANK)
    ]
    face_down: Annotated[Grid[int], Fact("Each seat's face-down cards", TABLE_CARDS, SEAT, RANK)]
    hands: Annotated[Grid[int], Fact("The other hands", "copies", OTHER, RANK)]
    picks: Annotated[Grid[int], Fact("Face-up cards not yet shown", TABLE_CARDS, OTHER, RANK)]


@kernel
def sees_face_up(state: State, viewer: int, seat: int) -> bool:
    return seat == viewer or state.phase != Phase.LAYING


@kernel
def observe(state: State, setup: Setup, viewer: int, view: View) -> None:
    hand = state.seats[viewer].hand
    for rank in range(RANK_SLOTS):
        view.hand[rank] = hand.of[rank]
        view.pile[rank] = state.pile.of[rank]
        view.unseen[rank] = (
            setup.copies[rank] - hand.of[rank] - state.pile.of[rank] - state.cleared.of[rank]
        )
    view.to_beat[state.to_beat] = 1
    view.pile_size = state.pile.count
    view.deck_size = state.deck.count
    view.laying = state.phase == Phase.LAYING
    view.taking = state.phase == Phase.TAKING
    view.turns_left = state.turns_left
    view.turn[steps_to(state, viewer, state.mover)] = 1

    for step in range(state.players):
        seat = seat_after(state, viewer, step)
        player = state.seats[seat]
        shown = sees_face_up(state, viewer, seat)
        view.hand_sizes[step] = player.hand.count
        view.face_down[step] = player.face_down.count
        for rank in range(RANK_SLOTS):
            face_up = player.face_up.of[rank] * shown
            known = remembered(state.ledger, viewer, seat, rank)
            view.face_up[step, rank] = face_up
            view.known[step, rank] = known
            view.unseen[rank] -= face_up + known * (step > 0)


@kernel
def expose(state: State, setup: Setup, viewer: int, secrets: Secrets) -> None:
    for depth in range(min(HAND_CARDS, state.deck.count)):
        secrets.next_draws[depth, piles.top(state.deck, depth)] = 1
    for step in range(state.players):
        player = state.seats[seat_after(state, viewer, step)]
        for place in range(player.face_down.count):
            secrets.face_down[step, player.face_down.cards[place]] += 1
        if step > 0:
            for rank in range(RANKS):
                secrets.hands[step - 1, rank] = player.hand.of[rank]
                if state.phase == Phase.LAYING:
                    secrets.picks[step - 1, rank] = player.face_up.of[rank]


@kernel
def forget(state: State, setup: Setup, viewer: int) -> None:
    piles.erase(state.deck)
    for seat in range(state.players):
        player = state.seats[seat]
        piles.erase(player.face_down)  # hidden from their owner too
        if seat != viewer:
            erase_hand(player.hand, state.ledger, viewer, seat)
        if not sees_face_up(state, viewer, seat):
            clear(player.face_up.of)


@kernel
def redraw(state: State, setup: Setup, viewer: int) -> None:
    placed, unseen = Tally.new(), Deck.new()
    census(state, setup, placed)
    for rank in range(RANKS):
        piles.put_copies(unseen, rank, setup.copies[rank] - placed.of[rank])

    piles.refill_pile(state.deck, unseen, state.rng)
    for seat in range(state.players):
        player = state.seats[seat]
        piles.refill_pile(player.face_down, unseen, state.rng)
        piles.refill_hand(player.hand, unseen, state.rng)
        piles.refill_hand(player.face_up, unseen, state.rng)


@kernel
def shuffle_unseen(state: State, setup: Setup) -> None:
    piles.shuffle(state.deck, state.rng)
    for seat in range(state.players):
        piles.shuffle(state.seats[seat].face_down, state.rng)
